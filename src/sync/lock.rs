//! std's mutex and condition variable, without poisoning. The `fork` handler must acquire each
//! global mutex, because one that a lost thread holds stays locked.

use std::any::Any;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{PoisonError, TryLockError};
use std::thread;
use std::time::Duration;

use super::fork::{self, ForkLock};
use super::{const_fn, primitive};
use crate::cancellation::without_cancellation;

/// A mutual-exclusion lock.
#[derive(Default)]
pub struct Mutex<T> {
    lock: primitive::Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: the lock restricts access to `value` to one thread at a time, and `T: Send`.
unsafe impl<T: Send> Sync for Mutex<T> {}
impl<T> std::panic::RefUnwindSafe for Mutex<T> {}

/// Exclusive access to the value of a [`Mutex`].
pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    /// `None` if the thread already holds the mutex for a `fork` (*fork-reentry*).
    inner: Option<primitive::MutexGuard<'a, ()>>,
    value: PhantomData<&'a mut T>,
}

impl<T> Mutex<T> {
    const_fn! {
        pub fn new(value: T) -> Self {
            Self {
                lock: primitive::Mutex::new(()),
                value: UnsafeCell::new(value),
            }
        }
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        // The models never fork, so there the attempt would only add interleavings.
        let uncontended = if cfg!(loom) { None } else { self.try_lock() };
        uncontended.unwrap_or_else(|| self.create_guard(self.lock_contended()))
    }

    #[cold]
    fn lock_contended(&self) -> Option<primitive::MutexGuard<'_, ()>> {
        (!fork::can_reenter(self)).then(|| self.lock.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Acquires the lock without blocking. Returns `None` if it is already locked.
    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let inner = match self.lock.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(error)) => error.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(self.create_guard(Some(inner)))
    }

    #[inline]
    fn create_guard<'a>(
        &'a self,
        inner: Option<primitive::MutexGuard<'a, ()>>,
    ) -> MutexGuard<'a, T> {
        MutexGuard {
            mutex: self,
            inner,
            value: PhantomData,
        }
    }
}

impl<T> ForkLock for Mutex<T> {
    fn lock_boxed(&'static self) -> Box<dyn Any> {
        Box::new(self.lock())
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this thread holds the lock, and no other guard accesses `value`.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this thread holds the lock, and no other guard accesses `value`.
        unsafe { &mut *self.mutex.value.get() }
    }
}

/// A condition variable for [`Mutex`].
pub struct Condvar(primitive::Condvar);

impl Condvar {
    const_fn! {
        pub fn new() -> Self {
            Self(primitive::Condvar::new())
        }
    }

    /// Blocks until a notification or a spurious wake-up.
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        let Some(inner) = guard.inner else {
            // A notification could be missed while the locks are released, so a `fork` handler polls.
            let released = fork::release_locks_scoped();
            without_cancellation(|| thread::sleep(Duration::from_millis(1)));
            drop(released);
            return guard.mutex.lock();
        };
        let inner = self.0.wait(inner).unwrap_or_else(PoisonError::into_inner);
        guard.mutex.create_guard(Some(inner))
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::Mutex;

    #[test]
    fn try_lock_ignores_poisoning() {
        let mutex = Mutex::new(7);
        let result = std::panic::catch_unwind(|| {
            let _guard = mutex.lock();
            panic!("poisons the mutex");
        });
        assert!(result.is_err());
        let guard = mutex.try_lock().expect("the mutex is unlocked");
        assert_eq!(*guard, 7);
        assert!(mutex.try_lock().is_none());
    }
}
