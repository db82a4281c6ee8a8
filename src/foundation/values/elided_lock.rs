//! A lock that is skipped while the process has one thread.
//!
//! No user code runs under it (P5), so no thread starts between the check and the unlock.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};

use crate::ext::sync::{AtomicUsize, Relaxed, is_single_threaded};
use crate::foundation::lock::{Guard, Lock};

/// Atomically increments `counter`, and returns its previous value.
#[inline]
pub fn increment_counter(counter: &AtomicUsize) -> usize {
    if !is_single_threaded() {
        return counter.fetch_add(1, Relaxed);
    }
    let previous = counter.load(Relaxed);
    counter.store(previous.wrapping_add(1), Relaxed);
    previous
}

#[derive(Default)]
pub struct ElidedLock<T> {
    lock: Lock<()>,
    value: UnsafeCell<T>,
}

// SAFETY: a thread accesses `value` only while it holds `lock` or is the only thread.
unsafe impl<T: Send> Sync for ElidedLock<T> {}

impl<T> ElidedLock<T> {
    #[inline]
    pub const fn new(value: T) -> Self {
        Self {
            lock: Lock::new(()),
            value: UnsafeCell::new(value),
        }
    }

    /// Returns the value if the calling thread is the only one.
    ///
    /// # Safety
    ///
    /// While it uses the value, the caller neither locks `self` nor runs user code.
    #[inline(always)]
    pub unsafe fn get_if_single_threaded(&self) -> Option<&T> {
        // SAFETY: no other thread exists, and the caller creates no guard meanwhile.
        is_single_threaded().then(|| unsafe { &*self.value.get() })
    }

    /// Like [`Lock::lock`].
    ///
    /// # Safety
    ///
    /// Until the guard is dropped, the caller neither locks `self` again nor runs user code.
    #[inline]
    pub unsafe fn lock(&self) -> WriteGuard<'_, T> {
        #[inline(never)]
        fn acquire(lock: &Lock<()>) -> Guard<'_, ()> {
            lock.lock()
        }
        ElidedGuard {
            value: &self.value,
            _guard: (!is_single_threaded()).then(|| acquire(&self.lock)),
        }
    }

    /// Like [`Lock::read`].
    ///
    /// # Safety
    ///
    /// Until the guard is dropped, the caller neither locks `self` again nor runs user code.
    #[inline]
    pub unsafe fn read(&self) -> impl Deref<Target = T> {
        #[inline(never)]
        fn acquire(lock: &Lock<()>) -> impl Sized {
            lock.read()
        }
        ElidedGuard {
            value: &self.value,
            _guard: (!is_single_threaded()).then(|| acquire(&self.lock)),
        }
    }
}

pub type WriteGuard<'a, T> = ElidedGuard<'a, T, Guard<'a, ()>>;

pub struct ElidedGuard<'a, T, G> {
    value: &'a UnsafeCell<T>,
    _guard: Option<G>,
}

impl<T, G> Deref for ElidedGuard<'_, T, G> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard of `value`.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for WriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard of `value`, and it is borrowed exclusively.
        unsafe { &mut *self.value.get() }
    }
}
