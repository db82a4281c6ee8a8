//! A lock in the high bits of a pointer word, which adds no space to an object.
//!
//! - *bit-lock-short*: a bit lock is never held across user code.
//! - *bit-lock-plain-unlock*: unlocking is one Release store, and is the last access to the word.
//!   Waiters block in [`parking`], which keeps their state outside the word.
//! - *bit-lock-fork-generation*: `fork` cannot acquire every bit lock. A held lock therefore stores
//!   the fork generation, which changes in each child, and a lock with another generation is
//!   treated as unlocked.
//! - *bit-lock-consistent*: the protected data must be consistent, apart from leaks, after every
//!   single store, because a forked child may lose the lock owner at any point.
//!
//! Orderings: `BitLockGuard::drop` (Release) -> `try_lock` (Acquire).

use std::any::Any;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem;
use std::ops::{Deref, DerefMut};

use super::fork::{self, ForkLock};
use super::{
    AcqRel, Acquire, AtomicUsize, ElidedAtomic, Relaxed, Release, const_fn, fork_generation,
    parking,
};

/// The payload bits of the word: a 48-bit address and one flag bit above it.
pub const PAYLOAD_MASK: usize = (1 << 49) - 1;

/// Returns `true` if `word` is the value of a lock held by a thread of this process.
#[inline]
pub fn is_held(word: usize) -> bool {
    word & !PAYLOAD_MASK == fork_generation()
}

/// Calls `attempt` until it returns `Some`, and waits between calls while `word` is locked.
#[inline]
pub fn retry_while_held<R>(word: &AtomicUsize, attempt: impl FnMut() -> Option<R>) -> R {
    parking::retry_until_success(word, move || is_held(word.load(Relaxed)), attempt)
}

/// The guard of a held bit lock.
pub struct BitLockGuard<'a> {
    word: &'a AtomicUsize,
    /// The value stored in the word on unlock.
    pub payload: usize,
}

impl<'a> BitLockGuard<'a> {
    #[inline]
    pub fn lock(word: &'a AtomicUsize) -> Self {
        retry_while_held(word, move || Self::try_lock(word, word.load(Relaxed)))
    }

    /// Acquires the lock if it is unlocked and `word` still equals `expected`.
    #[inline]
    pub fn try_lock(word: &'a AtomicUsize, expected: usize) -> Option<Self> {
        let payload = expected & PAYLOAD_MASK;
        // ORDERING: Acquire pairs with the Release in `drop`.
        let acquire =
            || word.elided_compare_exchange(expected, payload | fork_generation(), Acquire);
        (!is_held(expected) && acquire()).then(|| Self { word, payload })
    }
}

impl Drop for BitLockGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        // ORDERING: Release pairs with the Acquire in `try_lock`.
        self.word.store(self.payload, Release);
        parking::notify(self.word);
    }
}

/// A value that is protected by a bit lock.
#[derive(Default)]
pub struct Lock<T> {
    word: AtomicUsize,
    value: UnsafeCell<T>,
}

// SAFETY: the lock restricts access to `value` to one thread at a time, and `T: Send`.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    const_fn! {
        #[inline]
        pub fn new(value: T) -> Self {
            Self {
                word: AtomicUsize::new(0),
                value: UnsafeCell::new(value),
            }
        }
    }

    #[inline]
    pub fn lock(&self) -> LockGuard<'_, T> {
        self.try_lock()
            .unwrap_or_else(|| LockGuard(self, self.lock_contended(), PhantomData))
    }

    /// Acquires the lock, and returns the value that its guard stores on drop.
    #[cold]
    #[inline(never)]
    fn lock_contended(&self) -> usize {
        if fork::can_reenter(self) {
            return fork_generation();
        }
        std::mem::forget(self.retry_while_locked(move || self.try_lock()));
        0
    }

    /// Acquires the lock without blocking. Returns `None` if it is already locked.
    #[inline]
    pub fn try_lock(&self) -> Option<LockGuard<'_, T>> {
        // `LockGuard::drop` recreates the guard, so that a `LockGuard` is one word.
        mem::forget(BitLockGuard::try_lock(&self.word, self.word.load(Relaxed))?);
        Some(LockGuard(self, 0, PhantomData))
    }

    /// Returns `true` if the lock is unlocked. The call then happens after every earlier critical
    /// section and before every later one, as if it had locked and unlocked. It never blocks.
    pub fn synchronize_if_unlocked(&self) -> bool {
        let keep_unlocked = |word| (!is_held(word)).then_some(word);
        // ORDERING: AcqRel pairs with the Release and the Acquire of `BitLockGuard`.
        self.word.try_update(AcqRel, Relaxed, keep_unlocked).is_ok()
    }

    /// Calls `attempt` until it returns `Some`, and waits between calls while the lock is held.
    #[inline]
    pub fn retry_while_locked<R>(&self, attempt: impl FnMut() -> Option<R>) -> R {
        retry_while_held(&self.word, attempt)
    }
}

impl<T> ForkLock for Lock<T> {
    fn lock_boxed(&'static self) -> Box<dyn Any> {
        Box::new(self.lock())
    }
}

/// Exclusive access to the value of a [`Lock`]. Dropping the guard stores its second field in the
/// lock: zero, or the locked value for *fork-reentry*.
pub struct LockGuard<'a, T>(&'a Lock<T>, usize, PhantomData<&'a mut T>);

impl<T> Deref for LockGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock, so no other thread accesses `value`.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for LockGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock and is borrowed mutably, so access is exclusive.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for LockGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        drop(BitLockGuard {
            word: &self.0.word,
            payload: self.1,
        });
    }
}
