//! A condition variable that works with any lock. std's needs a [`Mutex`](super::Mutex), which a
//! `fork` could leave locked.

use std::time::Instant;

use super::{AtomicU32, Relaxed, const_fn, futex};

/// A futex-based event count that wakes registered waiters.
///
/// ORDERING: a waiter registers under the lock that protects the awaited condition, and that lock
/// provides the ordering for the Relaxed accesses.
#[derive(Default)]
pub struct EventCount {
    sequence: AtomicU32,
    waiter_count: AtomicU32,
}

pub struct Waiter<'a> {
    event_count: &'a EventCount,
    observed_sequence: u32,
}

impl EventCount {
    const_fn! {
        pub fn new() -> EventCount {
            EventCount {
                sequence: AtomicU32::new(0),
                waiter_count: AtomicU32::new(0),
            }
        }
    }

    pub fn register_waiter(&self) -> Waiter<'_> {
        self.waiter_count.fetch_add(1, Relaxed);
        Waiter {
            event_count: self,
            observed_sequence: self.sequence.load(Relaxed),
        }
    }

    pub fn wake_one(&self) {
        self.wake_waiters(1);
    }

    pub fn wake_all(&self) {
        self.wake_waiters(i32::MAX);
    }

    fn wake_waiters(&self, max_count: i32) {
        if self.waiter_count.load(Relaxed) != 0 {
            self.sequence.fetch_add(1, Relaxed);
            futex::wake(&raw const self.sequence, max_count);
        }
    }
}

impl Waiter<'_> {
    /// Blocks until woken. Returns `false` if `deadline` passes first.
    pub fn wait(self, deadline: Option<Instant>) -> bool {
        let _released = super::fork::release_locks_scoped();
        while self.event_count.sequence.load(Relaxed) == self.observed_sequence {
            if !futex::wait(&self.event_count.sequence, self.observed_sequence, deadline) {
                return false;
            }
        }
        true
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.event_count.waiter_count.fetch_sub(1, Relaxed);
    }
}
