//! Workload parameters.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// The parameters of a workload. `workloads/application.h` describes the generated classes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkloadParameters {
    /// The number of threads that run the workload concurrently.
    pub threads: u32,
    /// The number of classes, excluding the root class.
    pub classes: u32,
    /// The length of each chain of subclasses.
    pub depth: u32,
    /// The number of methods per class.
    pub methods: u32,
    /// The number of selectors sent to each class.
    pub selectors: u32,
    /// The number of distinct method implementations called. With more than one, the processor
    /// mispredicts the indirect jump on every runtime.
    pub bodies: u32,
    /// The Zipf exponent: the class of rank r receives sends in proportion to 1 / r^skew.
    pub skew: f64,
    /// Swizzles per second, performed by one additional thread.
    pub writes: u32,
}

impl WorkloadParameters {
    /// The parameters of a typical application.
    pub const APPLICATION: Self = Self {
        threads: 1,
        classes: 200,
        depth: 5,
        methods: 20,
        selectors: 16,
        bodies: 1,
        skew: 0.0,
        writes: 0,
    };

    /// Returns the number of CPU-bound threads, including the writer thread.
    pub fn count_busy_threads(&self) -> u32 {
        self.threads.saturating_add(u32::from(self.writes > 0))
    }

    /// Returns an error if a parameter is invalid or too large to build in reasonable time.
    pub fn validate_ranges(&self) -> Result<()> {
        check_range("threads", self.threads, 1..=4096)?;
        check_range("classes", self.classes, 1..=1_000_000)?;
        check_range("depth", self.depth, 1..=10_000)?;
        check_range("methods", self.methods, 2..=1_000_000)?;
        check_range("selectors", self.selectors, 2..=self.methods)?;
        check_range("bodies", self.bodies, 1..=16)?;
        check_range("skew", self.skew, 0.0..=10.0)?;
        let total_method_count = u64::from(self.classes) * u64::from(self.methods);
        check_range("classes times methods", total_method_count, 1..=20_000_000)
    }

    /// Returns the worker's command-line arguments.
    pub(crate) fn format_arguments(&self) -> [String; 8] {
        [
            format!("threads={}", self.threads),
            format!("classes={}", self.classes),
            format!("depth={}", self.depth),
            format!("methods={}", self.methods),
            format!("selectors={}", self.selectors),
            format!("bodies={}", self.bodies),
            format!("skew={}", self.skew),
            format!("writes={}", self.writes),
        ]
    }
}

impl Display for WorkloadParameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.format_arguments().join(" "))
    }
}

fn check_range<T: PartialOrd + Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    let (minimum, maximum) = (range.start(), range.end());
    ensure!(
        range.contains(&value),
        "{name} must be from {minimum} to {maximum}, not {value}"
    );
    Ok(())
}
