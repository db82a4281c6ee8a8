//! The result and the measurements of a suite run.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::event::{Failure, Verdict};
use crate::history::HistoryReport;

/// The result of one suite on one runtime.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The suite's status.
    pub verdict: Verdict,
    /// The failure message, or `None` if the suite passed.
    pub message: Option<String>,
    /// The elapsed time.
    pub seconds: f64,
    /// The number of calls into the runtime.
    pub calls: u64,
    /// Latency percentiles of the sampled calls, or `None` if no call was sampled.
    pub latency_ns: Option<Latency>,
    /// Periodic samples of the resident size, which resets with each new worker process.
    pub memory: Vec<MemorySample>,
    /// The largest resident size seen, in bytes.
    pub peak_bytes: u64,
    /// The number of worker processes, which ran sequentially.
    pub processes: u64,
    /// Each thread's last calls, if the process crashed or was killed.
    pub threads: Vec<LastCalls>,
    /// The start of what the process wrote to standard error.
    pub stderr: String,
    /// The recorded history, for the `random` suite.
    pub evidence: Option<HistoryReport>,
    /// The measured costs, for the contention suites.
    pub measurements: Vec<Measurement>,
}

/// A measured cost and its upper limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// The name of the operation.
    pub name: String,
    /// The result of the last attempt.
    pub value: f64,
    /// The largest value that passes.
    pub limit: f64,
    /// `x` for a ratio, or `%` for a percentage of one core.
    pub unit: String,
    /// The number of attempts. All but the last exceeded their limit.
    pub attempt_count: usize,
}

impl Measurement {
    /// Returns `true` if the value does not exceed the limit.
    pub fn is_within_limit(&self) -> bool {
        self.value <= self.limit
    }

    /// Calls `attempt`, which returns a value and its limit, until the value is within the limit:
    /// at least once, and at most `max_attempts` times.
    pub(crate) fn repeat_until_within_limit(
        name: &str,
        unit: &str,
        max_attempts: usize,
        attempt: impl Fn() -> (f64, f64),
    ) -> Self {
        let mut attempt_count = 0;
        loop {
            let (value, limit) = attempt();
            attempt_count += 1;
            if value <= limit || attempt_count >= max_attempts {
                let (name, unit) = (name.into(), unit.into());
                return Self {
                    name,
                    value,
                    limit,
                    unit,
                    attempt_count,
                };
            }
        }
    }
}

/// Percentiles of call latency, which includes the cost of one clock read.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    /// The median.
    pub p50: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The 99.9th percentile.
    pub p999: u64,
}

/// One sample of a process's resident size.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MemorySample {
    /// The time since the suite started.
    pub seconds: f64,
    /// The resident size.
    pub bytes: u64,
}

/// The last calls that one thread made into the runtime.
#[derive(Clone, Debug, Serialize)]
pub struct LastCalls {
    /// A worker thread's index, or `main`.
    pub thread: String,
    /// The last functions that it called, oldest first.
    pub recent: Vec<&'static str>,
    /// The function that had not returned, if any.
    pub inside: Option<&'static str>,
}

impl Outcome {
    pub(crate) fn new() -> Self {
        Self {
            verdict: Verdict::Pass,
            message: None,
            seconds: 0.0,
            calls: 0,
            latency_ns: None,
            memory: Vec::new(),
            peak_bytes: 0,
            processes: 0,
            threads: Vec::new(),
            stderr: String::new(),
            evidence: None,
            measurements: Vec::new(),
        }
    }

    /// Returns the elapsed time.
    pub fn elapsed(&self) -> Duration {
        Duration::from_secs_f64(self.seconds)
    }

    /// Sets the verdict and the message from `failure`, unless the verdict is already final.
    pub(crate) fn record_failure(&mut self, failure: Failure) {
        if !self.verdict.is_final() {
            (self.verdict, self.message) = (failure.verdict, Some(failure.message));
        }
    }
}

impl Latency {
    pub(crate) fn from_histogram(timings: &Histogram<u64>) -> Option<Self> {
        let [p50, p99, p999] =
            [0.5, 0.99, 0.999].map(|quantile| timings.value_at_quantile(quantile));
        (!timings.is_empty()).then_some(Self { p50, p99, p999 })
    }
}
