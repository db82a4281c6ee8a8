//! Model of arc-swap's documented contract: a load acquires the current value, and a swap has
//! Release ordering. Like the real type, it owns its reference through a raw pointer.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::AtomicPtr;

/// # Safety
///
/// `from_ptr` restores the reference that `into_ptr` consumed.
pub unsafe trait RefCnt: Clone {
    type Base;

    fn into_ptr(value: Self) -> *mut Self::Base;
    fn as_ptr(value: &Self) -> *mut Self::Base;
    unsafe fn from_ptr(pointer: *const Self::Base) -> Self;
}

// SAFETY: `Arc::from_raw` is the inverse of `Arc::into_raw`.
unsafe impl<T> RefCnt for Arc<T> {
    type Base = T;

    fn into_ptr(value: Self) -> *mut T {
        Arc::into_raw(value).cast_mut()
    }

    fn as_ptr(value: &Self) -> *mut T {
        Arc::as_ptr(value).cast_mut()
    }

    unsafe fn from_ptr(pointer: *const T) -> Self {
        // SAFETY: `pointer` came from `into_ptr`.
        unsafe { Arc::from_raw(pointer) }
    }
}

// SAFETY: null represents `None`, and any other pointer a `P`.
unsafe impl<P: RefCnt> RefCnt for Option<P> {
    type Base = P::Base;

    fn into_ptr(value: Self) -> *mut P::Base {
        value.map_or(ptr::null_mut(), P::into_ptr)
    }

    fn as_ptr(value: &Self) -> *mut P::Base {
        value.as_ref().map_or(ptr::null_mut(), P::as_ptr)
    }

    unsafe fn from_ptr(pointer: *const P::Base) -> Self {
        // SAFETY: `pointer` came from `into_ptr`.
        (!pointer.is_null()).then(|| unsafe { P::from_ptr(pointer) })
    }
}

/// The runtime never drops one, so it has no destructor.
pub struct ArcSwapAny<P: RefCnt>(AtomicPtr<P::Base>);

impl<P: RefCnt> ArcSwapAny<P> {
    pub fn new(value: P) -> Self {
        Self(AtomicPtr::new(P::into_ptr(value)))
    }

    pub fn load_full(&self) -> P {
        // A read-modify-write reads the newest value, which is still allocated.
        let pointer = self.0.fetch_update(Acquire, Acquire, Some).unwrap();
        // SAFETY: `self` owns a reference, and loom runs no other thread before it is cloned.
        P::clone(&ManuallyDrop::new(unsafe { P::from_ptr(pointer) }))
    }

    pub fn swap(&self, value: P) -> P {
        // SAFETY: the swap transfers the reference that `self` owned.
        unsafe { P::from_ptr(self.0.swap(P::into_ptr(value), Release)) }
    }
}
