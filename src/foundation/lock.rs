//! Per-object lock that remains usable in the child of a `fork` (P7).
//!
//! - *free-after-fork*: the lock is a bit lock, so it is unlocked in the child
//!   (*bit-lock-fork-generation*).
//! - *mutation-blocks-fork*: a thread that mutates the protected value also holds one of the
//!   `FORK_LOCKS`, and `fork` acquires them all. So the child sees no partial mutation.
//! - *striped-fork-locks*: any one stripe suffices, so threads do not wait for each other (P6).
//!
//! `docs/architecture.md` has the lock order. No user code runs under these locks (P5).

use std::ops::{Deref, DerefMut};

use crate::ext::sync::{self, CachePadded, LockGuard, STRIPES, repeat};
use crate::ext::thread::{self, THREAD_ID_STEP};

static FORK_LOCKS: [CachePadded<sync::Lock<()>>; STRIPES] =
    repeat!(CachePadded::new(sync::Lock::new(())));

/// Blocks `fork` in other threads until the guard is dropped. A thread may hold only one guard.
#[inline]
pub fn block_fork() -> LockGuard<'static, ()> {
    #[cold]
    fn lock_any_stripe(home_index: usize) -> LockGuard<'static, ()> {
        (1..STRIPES)
            .find_map(|offset| FORK_LOCKS[(home_index + offset) % STRIPES].try_lock())
            .unwrap_or_else(|| FORK_LOCKS[home_index].lock())
    }
    let home_index = thread::current_thread_id() / THREAD_ID_STEP % STRIPES;
    (FORK_LOCKS[home_index].try_lock()).unwrap_or_else(|| lock_any_stripe(home_index))
}

/// Blocks `fork` during mutations (*mutation-blocks-fork*).
pub fn register_fork_hook() {
    thread::register_fork_hook(|locks| {
        FORK_LOCKS
            .iter()
            .for_each(|stripe| locks.acquire(&**stripe))
    });
}

#[derive(Default)]
pub struct Lock<T>(sync::Lock<T>);

impl<T> Lock<T> {
    #[inline]
    pub const fn new(value: T) -> Self {
        Self(sync::Lock::new(value))
    }

    /// Locks for mutation, and blocks `fork` until the guard is dropped.
    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        // A waiter holds no fork lock, so one contended object cannot use up the stripes.
        self.0.retry_while_locked(move || {
            let fork_guard = block_fork();
            Some(Guard {
                value: self.0.try_lock()?,
                _fork_guard: fork_guard,
            })
        })
    }

    /// Locks for reading. This does not block `fork`, so a `Cell` in the value must be consistent
    /// after each store (*bit-lock-consistent*).
    #[inline]
    pub fn read(&self) -> impl Deref<Target = T> {
        self.0.lock()
    }
}

pub struct Guard<'a, T> {
    value: LockGuard<'a, T>,
    _fork_guard: LockGuard<'static, ()>,
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
