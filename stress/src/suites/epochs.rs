//! Online check that a sequence of changes appears atomic, without recording a history.
//!
//! After change number `n`, reads return `n % period`. Changes are serialized, and each runs
//! between a store to `started` and a store to `finished`.
//!
//! - *epoch-lower-bound*: after loading `finished`, a reader observes that change or a later one.
//! - *epoch-upper-bound*: before loading `started`, a reader observed that change or an earlier
//!   one.
//! - *monotonic-reads*: the changes that one reader observes never decrease.
//!
//! A reader's samples must therefore match a non-decreasing sequence of change numbers between its
//! two loads. Choosing the smallest number that matches each sample finds such a sequence if one
//! exists, so there are no false positives.

use std::array;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicUsize, fence};

use crossbeam_utils::CachePadded;

use crate::event::{CheckResult, Failure, Verdict};

/// The number of samples that are checked together.
pub const SAMPLE_COUNT: usize = 32;

pub struct EpochChecker {
    started: CachePadded<AtomicUsize>,
    finished: CachePadded<AtomicUsize>,
    /// A power of two.
    period: usize,
    /// The name of the operation, for failure messages.
    change_name: &'static str,
}

impl EpochChecker {
    pub fn new(change_name: &'static str, period: usize) -> Self {
        assert!(period.is_power_of_two());
        Self {
            started: CachePadded::default(),
            finished: CachePadded::default(),
            period,
            change_name,
        }
    }

    /// Returns the number of finished changes.
    pub fn change_count(&self) -> usize {
        self.finished.load(Relaxed)
    }

    /// Calls `change` with the value that reads currently return and the value that they must
    /// return next. Does nothing if another thread's change is in progress.
    pub fn try_apply_change(
        &self,
        change: impl FnOnce(usize, usize) -> CheckResult,
    ) -> CheckResult {
        // ORDERING: Acquire pairs with the previous change's Release store to `finished`.
        let last = self.finished.load(Acquire);
        if self
            .started
            .compare_exchange(last, last + 1, Relaxed, Relaxed)
            .is_err()
        {
            return Ok(());
        }
        // ORDERING: pairs with the fence in `check_reads`, so a reader that observes the change
        // also observes `started` (*epoch-upper-bound*).
        fence(Release);
        let result = change(last % self.period, (last + 1) % self.period);
        // ORDERING: pairs with the Acquire loads here and in `check_reads` (*epoch-lower-bound*).
        self.finished.store(last + 1, Release);
        result
    }

    /// Calls `read` [`SAMPLE_COUNT`] times, and checks the returned values.
    #[inline]
    pub fn check_reads(&self, read: impl FnMut(usize) -> usize) -> CheckResult {
        // ORDERING: pairs with the Release store in `try_apply_change` (*epoch-lower-bound*).
        let earliest = self.finished.load(Acquire);
        let samples: [usize; SAMPLE_COUNT] = array::from_fn(read);
        // ORDERING: pairs with the fence in `try_apply_change` (*epoch-upper-bound*).
        fence(Acquire);
        let latest = self.started.load(Relaxed);

        let mut observed = earliest;
        for sample in samples {
            let next = observed + (sample.wrapping_sub(observed) & (self.period - 1));
            if next > latest || sample >= self.period {
                return Err(self.describe_failure(sample, earliest, observed));
            }
            observed = next;
        }
        Ok(())
    }

    #[cold]
    fn describe_failure(&self, sample: usize, earliest: usize, observed: usize) -> Failure {
        let change_name = self.change_name;
        let message = if sample >= self.period {
            format!("near {change_name} {observed}, a call resolved to an unexpected method")
        } else if observed == earliest {
            format!(
                "{change_name} {earliest} had returned, but a later call resolved to a stale method"
            )
        } else {
            format!(
                "torn {change_name} {observed}: a call observed it, but a later one on that thread did not"
            )
        };
        Failure::new(Verdict::Wrong, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks `samples`, repeating the last one, while change 3 of period 4 is in progress.
    fn check_during_third_change(samples: &[usize]) -> Result<(), String> {
        let epochs = EpochChecker::new("change", 4);
        for _ in 0..2 {
            epochs.try_apply_change(|_, _| Ok(())).unwrap();
        }
        let read = |index: usize| samples[index.min(samples.len() - 1)];
        let result = epochs.try_apply_change(|_, _| epochs.check_reads(read));
        result.map_err(|failure| failure.message)
    }

    #[test]
    fn check_reads_accepts_old_or_new_value_during_change() {
        for samples in [&[2][..], &[3], &[2, 2, 3]] {
            assert_eq!(check_during_third_change(samples), Ok(()));
        }
    }

    #[test]
    fn check_reads_classifies_stale_torn_and_unexpected_values() {
        let failure_message = |samples| check_during_third_change(samples).unwrap_err();
        assert!(failure_message(&[1]).contains("stale"));
        assert!(failure_message(&[2, 3, 2, 3]).starts_with("torn change 3"));
        assert!(failure_message(&[2, 6]).contains("unexpected method"));
    }
}
