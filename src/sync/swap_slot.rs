//! An `ArcSwap` with a raw copy of its pointer, which can be replaced in constant time while no
//! thread is loading it.
//!
//! Swapping or dropping an `ArcSwap` settles its outstanding guards, by visiting one node for each
//! thread at the peak of arc-swap's use. A slot returns no guards, only counted references. So
//! while no load is in progress there is nothing to settle: the slot takes the reference back
//! through the raw copy, and overwrites the `ArcSwap` without dropping it.
//!
//! - *raw-copy-is-owned*: between calls, `raw_copy` is the pointer whose reference `swap` owns.

use std::cell::{Cell, UnsafeCell};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use super::primitive::{ArcSwapAny, RefCnt, thread_local};
use super::{Acquire, AtomicPtr, Relaxed, Release, const_fn};

thread_local! {
    static IS_THREAD_REGISTERED: Cell<bool> = const { Cell::new(false) };
}

/// Initializes arc-swap's thread-local state for the calling thread. That acquires glibc's loader
/// lock, so a thread that may call [`SwapSlot::swap_shared`] calls this before it acquires a lock.
#[inline]
pub fn register_thread() {
    #[cold]
    fn register_thread_slow() {
        IS_THREAD_REGISTERED.with(|is_registered| is_registered.set(true));
        let empty = ManuallyDrop::new(ArcSwapAny::<Option<Arc<()>>>::new(None));
        drop(empty.load_full());
    }
    if !IS_THREAD_REGISTERED.with(Cell::get) {
        register_thread_slow();
    }
}

/// Holds one optional reference `P`. See the module docs.
#[repr(C)]
pub struct SwapSlot<P: RefCnt> {
    /// The assembly that probes a hash set expects this at offset 0.
    raw_copy: AtomicPtr<P::Base>,
    /// Initialized by the first replacement.
    swap: UnsafeCell<MaybeUninit<ArcSwapAny<Option<P>>>>,
}

// SAFETY: `swap` is written only while no other thread accesses it, and `P` is `Send` and `Sync`.
unsafe impl<P: RefCnt + Send + Sync> Sync for SwapSlot<P> {}

impl<P: RefCnt> SwapSlot<P> {
    const_fn! {
        pub fn new() -> Self {
            Self { raw_copy: AtomicPtr::new(ptr::null_mut()), swap: UnsafeCell::new(MaybeUninit::uninit()) }
        }
    }

    /// Returns the raw copy of the pointer, or null. It does not keep the value allocated.
    #[inline]
    pub fn load_raw(&self) -> *mut P::Base {
        // ORDERING: Acquire pairs with the Release in `store_raw`.
        self.raw_copy.load(Acquire)
    }

    fn store_raw(&self, value: &Option<P>) {
        // ORDERING: Release pairs with the Acquire in `load_raw`.
        self.raw_copy.store(RefCnt::as_ptr(value), Release);
    }

    /// # Safety
    ///
    /// No other thread replaces the value concurrently.
    unsafe fn borrow_current(&self) -> ManuallyDrop<Option<P>> {
        // SAFETY: `swap` owns a reference to the value (*raw-copy-is-owned*).
        ManuallyDrop::new(unsafe { RefCnt::from_ptr(self.raw_copy.load(Relaxed)) })
    }

    /// Returns the current value, without using arc-swap's thread-local state.
    ///
    /// # Safety
    ///
    /// No other thread replaces the value concurrently.
    pub unsafe fn clone_current(&self) -> Option<P> {
        // SAFETY: no other thread replaces the value.
        Option::clone(&*unsafe { self.borrow_current() })
    }

    /// Replaces the value in constant time, and returns the previous one. It is async-signal-safe.
    ///
    /// # Safety
    ///
    /// No other thread concurrently calls a method other than `load_raw`.
    pub unsafe fn swap_unshared(&self, value: Option<P>) -> Option<P> {
        // SAFETY: this thread has exclusive access to `swap`. The old `ArcSwap` has no guards and is
        // not dropped, so its reference moves to `previous`.
        unsafe {
            let previous = self.borrow_current();
            self.store_raw(&value);
            (*self.swap.get()).write(ArcSwapAny::new(value));
            ManuallyDrop::into_inner(previous)
        }
    }

    /// Replaces the value while other threads may call `load_full`, and returns the previous one.
    ///
    /// # Safety
    ///
    /// `swap_unshared` has been called, and no other thread replaces the value concurrently.
    pub unsafe fn swap_shared(&self, value: Option<P>) -> Option<P> {
        self.store_raw(&value);
        // SAFETY: `swap` is initialized, and no thread overwrites it.
        unsafe { (*self.swap.get()).assume_init_ref() }.swap(value)
    }

    /// Returns the current value. A thread's first call may wait for a `dlopen`.
    ///
    /// # Safety
    ///
    /// `swap_unshared` has been called, and no thread calls it concurrently.
    pub unsafe fn load_full(&self) -> Option<P> {
        // SAFETY: `swap` is initialized, and no thread overwrites it.
        unsafe { (*self.swap.get()).assume_init_ref() }.load_full()
    }
}

impl<P: RefCnt> Drop for SwapSlot<P> {
    fn drop(&mut self) {
        // SAFETY: `self` is borrowed exclusively, and `swap` is never dropped.
        drop(ManuallyDrop::into_inner(unsafe { self.borrow_current() }));
    }
}
