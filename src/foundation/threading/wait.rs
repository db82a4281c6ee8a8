//! Deadlines, and waiting for a change to locked state.

use std::ops::Deref;
use std::time::{Duration, Instant};

use libc::{c_int, timespec};

use crate::ext::exception::catch_exception;
use crate::ext::sync::EventCount;
use crate::foundation::lock::{Guard, Lock};
use crate::foundation::time::date::Timestamp;

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

/// Nanoseconds on the monotonic clock; the representation of `dispatch_time_t`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);

impl Time {
    pub const FOREVER: Time = Time(u64::MAX);

    pub fn now() -> Time {
        // SAFETY: an all-zero `timespec` is valid, and `clock_gettime` writes only to `now`.
        let now = unsafe {
            let mut now = std::mem::zeroed();
            libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now);
            now
        };
        // With the 2^62 offset, times in the past are representable.
        Time((1 << 62) + now.tv_sec as u64 * NANOSECONDS_PER_SECOND + now.tv_nsec as u64)
    }

    pub fn add_nanoseconds(self, nanoseconds: i64) -> Time {
        Time(self.0.saturating_add_signed(nanoseconds))
    }

    /// Returns the time `seconds` from now. NaN and negative values are treated as zero.
    pub fn from_seconds_after_now(seconds: f64) -> Time {
        Time::now().add_nanoseconds((seconds.max(0.0) * NANOSECONDS_PER_SECOND as f64) as i64)
    }

    pub fn from_timestamp(timestamp: Timestamp) -> Time {
        Time::from_seconds_after_now(timestamp.0 - Timestamp::now().0)
    }

    /// Returns this time as an `Instant`, or `None` for [`Time::FOREVER`].
    #[inline]
    pub fn to_deadline(self) -> Option<Instant> {
        (self != Time::FOREVER).then(|| {
            let remaining = Duration::from_nanos(self.0.saturating_sub(Time::now().0));
            Instant::now() + remaining
        })
    }

    /// Sleeps until this time. It is a cancellation point, like `sleep`.
    pub fn sleep_until(self) -> crate::Result<()> {
        unsafe extern "C-unwind" {
            safe fn nanosleep(duration: &timespec, remaining: Option<&mut timespec>) -> c_int;
        }
        loop {
            let nanoseconds = self.0.saturating_sub(Time::now().0);
            let duration = timespec {
                tv_sec: (nanoseconds / NANOSECONDS_PER_SECOND) as _,
                tv_nsec: (nanoseconds % NANOSECONDS_PER_SECOND) as _,
            };
            // A signal can end the sleep early.
            catch_exception(|| nanosleep(&duration, None))?;
            if Time::now() >= self {
                return Ok(());
            }
        }
    }
}

/// A lock with an event count for changes to the state that it protects.
///
/// Wake waiters before unlocking: after the unlock, a waiter may free the monitor.
#[derive(Default)]
pub struct Monitor<T> {
    state: Lock<T>,
    pub changed: EventCount,
}

impl<T> Deref for Monitor<T> {
    type Target = Lock<T>;

    fn deref(&self) -> &Lock<T> {
        &self.state
    }
}

impl<T> Monitor<T> {
    pub const fn new(state: T) -> Self {
        Monitor {
            state: Lock::new(state),
            changed: EventCount::new(),
        }
    }

    /// Unlocks `state`, blocks until woken or until `deadline`, and locks again.
    pub fn wait_for_change<'a>(&'a self, state: Guard<'a, T>, deadline: Time) -> Guard<'a, T> {
        let waiter = self.changed.register_waiter();
        drop(state);
        waiter.wait(deadline.to_deadline());
        self.lock()
    }

    /// Calls `attempt` after each change until it returns `true`. Returns `false` if `deadline`
    /// passes first.
    pub fn wait_until(&self, deadline: Time, mut attempt: impl FnMut(&mut T) -> bool) -> bool {
        let mut state = self.lock();
        while !attempt(&mut state) {
            if Time::now() >= deadline {
                return false;
            }
            state = self.wait_for_change(state, deadline);
        }
        true
    }
}
