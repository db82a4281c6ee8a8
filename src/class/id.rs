//! Object pointers, including tagged pointers.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;

use super::Class;
use crate::abi::ClassHeader;
use crate::sync::{AcqRel, Acquire, CachePadded};

/// A pointer with any of these bits set is a tagged pointer, and the bits select its class.
pub const TAG_MASK: usize = 7;

/// The class for each pointer tag. Index 0, which means untagged, stays null.
pub static TAGGED_CLASSES: CachePadded<[AtomicPtr<ClassHeader>; TAG_MASK + 1]> =
    CachePadded::new([const { AtomicPtr::new(ptr::null_mut()) }; _]);

/// C's `id`: nil, a tagged pointer, or the address of an object. It holds no reference.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Id(pub *mut c_void);

// SAFETY: an `Id` is only an address, and every operation that dereferences it is `unsafe`.
unsafe impl Send for Id {}
// SAFETY: `&Id` exposes only the address, and dereferencing that is `unsafe`.
unsafe impl Sync for Id {}

impl Id {
    /// The null object pointer.
    pub const NIL: Id = Id(ptr::null_mut());

    /// Returns `true` if the pointer is nil.
    #[inline]
    pub fn is_nil(self) -> bool {
        self.0.is_null()
    }

    /// Returns `true` if this is a tagged pointer.
    #[inline]
    pub fn is_tagged(self) -> bool {
        self.0.addr() & TAG_MASK != 0
    }

    /// Returns `true` if the pointer is neither nil nor tagged, so it can be dereferenced.
    #[inline]
    pub fn is_in_memory(self) -> bool {
        !self.is_tagged() && !self.is_nil()
    }

    /// Returns the class used for method lookup, or `None` for nil or an unregistered pointer tag.
    ///
    /// # Safety
    ///
    /// `self` must be nil, a tagged pointer or a live object.
    #[inline]
    pub unsafe fn isa(self) -> Option<Class> {
        let isa = if self.is_in_memory() {
            // SAFETY: `self` is a live object, whose first word is its `isa`.
            unsafe { AtomicPtr::from_ptr(self.0.cast()) }
        } else {
            &TAGGED_CLASSES[self.0.addr() & TAG_MASK]
        };
        // SAFETY: `isa` holds null or a linked class.
        // ORDERING: Acquire pairs with the Release in `swap_isa` and `Class::register_pointer_tag`.
        unsafe { Class::from_ptr(isa.load(Acquire)) }
    }

    /// Like [`Id::isa`], without the nil and tagged-pointer checks.
    ///
    /// # Safety
    ///
    /// `self` must be a live object, and neither nil nor tagged.
    #[inline]
    pub(crate) unsafe fn isa_unchecked(self) -> Class {
        // SAFETY: the caller guarantees that `self` is a live, untagged object, so its `isa` is
        // not null.
        unsafe {
            std::hint::assert_unchecked(self.is_in_memory());
            self.isa().unwrap_unchecked()
        }
    }

    /// Sets the `isa`, and returns the old one.
    ///
    /// # Safety
    ///
    /// `self` must be a live, untagged object whose layout is compatible with `class`.
    pub unsafe fn swap_isa(self, class: Class) -> Option<Class> {
        // SAFETY: an object starts with its `isa`, which is a linked class.
        // ORDERING: AcqRel pairs with the Acquire in `isa`, and with itself.
        unsafe {
            Class::from_ptr(AtomicPtr::from_ptr(self.0.cast()).swap(Class::as_ptr(class), AcqRel))
        }
    }
}

impl From<Class> for Id {
    #[inline]
    fn from(class: Class) -> Id {
        Id(Class::as_ptr(class).cast())
    }
}
