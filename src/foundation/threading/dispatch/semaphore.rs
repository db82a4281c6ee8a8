//! Semaphores.

use crate::foundation::threading::wait::{Monitor, Time};

#[derive(Default)]
pub struct Semaphore(Monitor<Counts>);

#[derive(Default)]
struct Counts {
    permits: usize,
    waiters: usize,
}

impl Semaphore {
    pub fn new(permits: usize) -> Semaphore {
        Semaphore(Monitor::new(Counts {
            permits,
            waiters: 0,
        }))
    }

    /// Acquires a permit. Returns `false` if `deadline` passes first.
    pub fn wait(&self, deadline: Time) -> bool {
        let mut counts = self.0.lock();
        counts.waiters += 1;
        while counts.permits == 0 && Time::now() < deadline {
            counts = self.0.wait_for_change(counts, deadline);
        }
        counts.waiters -= 1;
        let remaining = counts.permits.checked_sub(1);
        remaining
            .map(|remaining| counts.permits = remaining)
            .is_some()
    }

    /// Adds a permit. Returns `true` if a thread was waiting for it.
    pub fn signal(&self) -> bool {
        let mut counts = self.0.lock();
        counts.permits += 1;
        self.0.changed.wake_one();
        counts.waiters >= counts.permits
    }
}
