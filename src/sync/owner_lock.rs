//! Locks that record their owner's thread ID, and so may be held across user code and `fork`.
//!
//! - *owner-lock-fork-reset*: a lock whose owner was lost in a `fork` is treated as unlocked.
//! - *recursion-owner-only*: only the owner accesses a recursive lock's `recursion_count`.
//!
//! Orderings: `OwnerLock::unlock` (Release) -> `OwnerLock::try_lock_as` (Acquire).

use std::time::Instant;

use super::thread_id::is_thread_of_process;
use super::{Acquire, AtomicUsize, ElidedAtomic, Relaxed, Release, current_thread_id, parking};

const UNLOCKED: usize = 0;

/// A non-recursive lock without a guard, which any thread may unlock.
#[derive(Default)]
pub struct OwnerLock(AtomicUsize);

impl OwnerLock {
    /// Returns the ID of the owning thread, which may have been lost in a `fork`.
    #[inline]
    pub fn get_owner(&self) -> Option<usize> {
        Some(self.0.load(Relaxed)).filter(|&owner| owner != UNLOCKED)
    }

    #[inline]
    fn is_locked(&self) -> bool {
        is_thread_of_process(self.0.load(Relaxed))
    }

    /// Acquires the lock for `thread_id` if the word equals `expected`.
    #[inline]
    fn try_lock_as(&self, thread_id: usize, expected: usize) -> bool {
        // ORDERING: Acquire pairs with the Release in `unlock`.
        self.0.elided_compare_exchange(expected, thread_id, Acquire)
    }

    /// Acquires the lock without blocking. Returns `false` if it is already locked.
    #[inline]
    pub fn try_lock(&self) -> bool {
        let owner = self.0.load(Relaxed);
        !is_thread_of_process(owner) && self.try_lock_as(current_thread_id(), owner)
    }

    /// Acquires the lock. Returns `false` if `deadline` passes first.
    #[inline]
    pub fn lock_until(&self, deadline: Option<Instant>) -> bool {
        let attempt = move || self.try_lock().then_some(());
        let is_blocked = move || self.is_locked();
        self.try_lock() || {
            let _released = super::fork::release_locks_scoped();
            parking::retry_until_deadline(&self.0, deadline, is_blocked, attempt).is_some()
        }
    }

    #[inline]
    pub fn unlock(&self) {
        // ORDERING: Release pairs with the Acquire in `try_lock_as`.
        self.0.store(UNLOCKED, Release);
        parking::notify(&raw const self.0);
    }
}

/// A lock that its owner may acquire again.
#[derive(Default)]
pub struct RecursiveLock {
    lock: OwnerLock,
    /// The number of acquisitions after the first.
    recursion_count: AtomicUsize,
}

impl RecursiveLock {
    /// Returns `true` if a thread of this process holds the lock.
    pub fn is_locked(&self) -> bool {
        self.lock.is_locked()
    }

    /// Acquires the lock without blocking. Returns `false` if another thread holds it.
    #[inline]
    pub fn try_lock(&self) -> bool {
        self.lock.try_lock_as(current_thread_id(), UNLOCKED) || self.lock_slow(OwnerLock::try_lock)
    }

    /// Acquires the lock. Returns `false` if `deadline` passes first.
    #[inline]
    pub fn lock_until(&self, deadline: Option<Instant>) -> bool {
        self.lock.try_lock_as(current_thread_id(), UNLOCKED)
            || self.lock_slow(move |lock| lock.lock_until(deadline))
    }

    #[inline(never)]
    fn lock_slow(&self, acquire: impl FnOnce(&OwnerLock) -> bool) -> bool {
        let recursion_count = if self.is_held_by_current_thread() {
            self.recursion_count.load(Relaxed) + 1
        } else if acquire(&self.lock) {
            // An owner that was lost in a `fork` may have left a nonzero count.
            0
        } else {
            return false;
        };
        self.recursion_count.store(recursion_count, Relaxed);
        true
    }

    #[inline]
    fn is_held_by_current_thread(&self) -> bool {
        self.lock.get_owner() == Some(current_thread_id())
    }

    /// Balances one acquisition. Returns `false` if the calling thread does not hold the lock.
    #[inline]
    pub fn unlock(&self) -> bool {
        if !self.is_held_by_current_thread() {
            return false;
        }
        match self.recursion_count.load(Relaxed) {
            0 => self.lock.unlock(),
            count => self.recursion_count.store(count - 1, Relaxed),
        }
        true
    }
}
