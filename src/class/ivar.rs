//! Instance variables, and the size and alignment of instances.

use std::ffi::{CStr, CString};
use std::sync::atomic::AtomicU8;

use super::{Class, CowCStr};
use crate::abi::ClassRecord;
use crate::sync::{AppendOnlyList, AtomicU32, Relaxed};

/// Compiled code stores ivar offsets in 32-bit variables.
pub(super) const MAX_SIZE: usize = i32::MAX as usize;
pub(super) const ISA_SIZE: usize = size_of::<usize>();

/// The memory-management semantics of an ivar.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ownership {
    /// The ivar is not an object, or its class manages it manually.
    Unknown,
    /// The ivar retains the object.
    Strong,
    /// The ivar is set to nil when the object is deallocated.
    Weak,
    /// The ivar holds a pointer without retaining it.
    Unretained,
}

/// An [`Ownership`] that can change until the class is registered, which publishes it.
#[derive(Debug)]
pub struct OwnershipCell(AtomicU8);

impl OwnershipCell {
    fn get(&self) -> Ownership {
        use Ownership::{Strong, Unknown, Unretained, Weak};
        [Unknown, Strong, Weak, Unretained][usize::from(self.0.load(Relaxed))]
    }

    pub(crate) fn set(&self, ownership: Ownership) {
        self.0.store(ownership as u8, Relaxed);
    }
}

impl From<Ownership> for OwnershipCell {
    fn from(ownership: Ownership) -> Self {
        Self(AtomicU8::new(ownership as u8))
    }
}

impl Clone for OwnershipCell {
    fn clone(&self) -> Self {
        self.get().into()
    }
}

/// An instance variable.
#[derive(Clone, Debug)]
pub struct Ivar {
    pub(crate) name: CowCStr,
    pub(crate) types: CowCStr,
    /// The byte offset. For a bit-field, the offset of the byte that contains its first bit.
    pub(crate) offset: usize,
    pub(crate) size: usize,
    pub(crate) align: usize,
    pub(crate) ownership: OwnershipCell,
}

impl Ivar {
    /// Creates an ivar of type `T` at `offset`, for a built-in class.
    pub(crate) fn for_type<T>(name: &'static CStr, types: &'static CStr, offset: usize) -> Ivar {
        Ivar {
            name: name.into(),
            types: types.into(),
            offset,
            size: size_of::<T>(),
            align: align_of::<T>(),
            ownership: Ownership::Unknown.into(),
        }
    }

    /// Returns the ivar's name.
    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// Returns the ivar's type encoding.
    pub fn types(&self) -> &CStr {
        &self.types
    }

    /// Returns the ivar's memory-management semantics.
    pub fn ownership(&self) -> Ownership {
        self.ownership.get()
    }

    /// Returns the ivar's offset in bytes from the start of the object.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

/// The bounds and alignment of a class's ivars. Only writers use `start` and `end`, and `align`
/// is fixed before the class has instances, so all accesses are Relaxed.
pub(crate) struct InstanceLayout {
    /// The offset of the class's own ivars. Lower offsets belong to superclasses.
    pub(super) start: AtomicU32,
    /// The end offset of the last ivar: the instance size minus its tail padding.
    pub(super) end: AtomicU32,
    pub(super) align: AtomicU32,
    /// Owns the strings that `RuntimeLockGuard::get_ivar_layout` returns.
    pub layout_strings: AppendOnlyList<CString>,
}

impl InstanceLayout {
    /// Creates the layout of `class`, which has no ivars yet, and sets its instance size.
    pub fn from_superclass(class: Class, superclass: Option<Class>) -> InstanceLayout {
        let (size, end, align) = match superclass {
            _ if class.is_meta() => (size_of::<ClassRecord>(), size_of::<ClassRecord>(), ISA_SIZE),
            Some(parent) => (
                parent.instance_size(),
                parent.ivars_end(),
                parent.instance_align(),
            ),
            None => (ISA_SIZE, ISA_SIZE, ISA_SIZE),
        };
        class.header().instance_size.store(size, Relaxed);
        let to_atomic = |bytes: usize| AtomicU32::new(bytes as u32);
        InstanceLayout {
            start: to_atomic(size),
            end: to_atomic(end),
            align: to_atomic(align),
            layout_strings: AppendOnlyList::new(),
        }
    }

    /// Makes all offsets available to superclasses, for a class that will never have ivars.
    pub fn mark_no_ivars(&self) {
        self.start.store(u32::MAX, Relaxed);
    }
}
