//! Function pointer variables, through which a lower module calls an upper one or C code.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::atomic::AtomicPtr;
use std::{mem, ptr};

use super::{AcqRel, Acquire};

/// A C variable that holds null or a function of type `F`.
#[repr(transparent)]
pub struct Hook<F>(AtomicPtr<c_void>, PhantomData<F>);

/// The default for hooks that C code may call before they are set. It is never inlined, so that it
/// has a single address.
#[inline(never)]
extern "C" fn default_hook() -> usize {
    0
}

impl<F: Copy> Hook<F> {
    pub const fn new_null() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// Creates a hook that is unset, but that C code can call.
    pub const fn with_default() -> Self {
        Self(AtomicPtr::new(default_hook as *mut c_void), PhantomData)
    }

    /// Returns the function, if one has been set.
    #[inline]
    pub fn get(&self) -> Option<F> {
        // ORDERING: Acquire pairs with the Release in `replace`.
        Self::decode_function(self.0.load(Acquire))
    }

    /// Sets the function, and returns the previous one.
    pub fn replace(&self, function: Option<F>) -> Option<F> {
        // SAFETY: `F` is a function pointer, so `None` is null.
        let address = unsafe { mem::transmute_copy(&function) };
        // ORDERING: AcqRel pairs with the Acquire in `get`, and with itself.
        Self::decode_function(self.0.swap(address, AcqRel))
    }

    #[inline]
    fn decode_function(address: *mut c_void) -> Option<F> {
        const { assert!(size_of::<Option<F>>() == size_of::<*mut c_void>()) };
        if address == default_hook as *mut c_void {
            return None;
        }
        // SAFETY: the C headers declare each variable with the function pointer type `F`.
        unsafe { mem::transmute_copy(&address) }
    }
}
