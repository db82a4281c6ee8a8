//! Analysis of results: speed-ups, target status, and changes between two runs.

use anyhow::{Result, ensure};

use crate::Results;
use crate::results::{
    Benchmark, BenchmarkResult, Metric, ProgramVariant, RuntimeResult, Section, Target,
};
use crate::stats::{self, Ratio};

/// Whether the runtime under test meets a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetStatus {
    /// The point estimate meets the target.
    Met,
    /// The point estimate meets a target that allows a loss to the best peer, and it is a loss.
    AllowedLoss,
    /// The point estimate misses the target, but the difference is within noise.
    Tied,
    /// The point estimate misses the target by more than noise.
    Missed,
}

/// Summary statistics of the subject's speed-ups over the best peer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// The number of benchmarks that have a speed-up.
    pub benchmark_count: usize,
    /// The number of speed-ups under 1.
    pub loss_count: usize,
    /// The geometric mean of the speed-ups.
    pub mean: f64,
    /// The median speed-up.
    pub median: f64,
    /// The minimum speed-up.
    pub worst: f64,
}

impl Summary {
    /// Returns `None` if there are fewer than two `ratios`.
    fn from_ratios(ratios: impl Iterator<Item = Ratio>) -> Option<Self> {
        let ratios: Vec<f64> = ratios.map(|ratio| ratio.value).collect();
        (ratios.len() > 1).then(|| Self {
            benchmark_count: ratios.len(),
            loss_count: ratios.iter().filter(|&&ratio| ratio < 1.0).count(),
            mean: stats::compute_geometric_mean(&ratios),
            median: stats::compute_median(ratios.iter().copied()),
            worst: ratios.iter().copied().fold(f64::INFINITY, f64::min),
        })
    }
}

impl BenchmarkResult {
    /// Returns the best peer's cost divided by the subject's, or `None` if either is unmeasured.
    pub fn compute_speed_up(&self) -> Option<Ratio> {
        let (subject, peers) = self.runtime_results.split_first()?;
        let peers = peers
            .iter()
            .filter_map(|result| result.median().zip(result.values()));
        let (_, best_values) = peers.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Ratio::from_samples(best_values, subject.values()?))
    }
}

impl Results {
    /// Returns the ratio that `target` constrains and its status, or `None` if it is unmeasured.
    pub fn evaluate_target(
        &self,
        benchmark_result: &BenchmarkResult,
        target: &Target,
    ) -> Option<(Ratio, TargetStatus)> {
        let (ratio, bound, is_met) = match *target {
            Target::Peer(minimum) => {
                let ratio = benchmark_result.compute_speed_up()?;
                (ratio, minimum, ratio.value >= minimum)
            }
            Target::Within(maximum, ref id) => {
                let ratio = Ratio::from_samples(
                    benchmark_result.runtime_results[0].values()?,
                    self.find_benchmark(id)?.runtime_results[0].values()?,
                );
                (ratio, maximum, ratio.value <= maximum)
            }
        };
        let status = match is_met {
            true if matches!(target, Target::Peer(_)) && ratio.value < 1.0 => {
                TargetStatus::AllowedLoss
            }
            true => TargetStatus::Met,
            false if ratio.is_within_noise_of(bound) => TargetStatus::Tied,
            false => TargetStatus::Missed,
        };
        Some((ratio, status))
    }

    /// Summarizes the speed-ups of the benchmarks whose section satisfies `is_included`.
    pub fn summarize_speed_ups(&self, is_included: impl Fn(&Section) -> bool) -> Option<Summary> {
        let included = self
            .benchmarks
            .iter()
            .filter(|result| is_included(&result.benchmark.section));
        Summary::from_ratios(included.filter_map(BenchmarkResult::compute_speed_up))
    }

    /// Summarizes the subject's speed-ups over the C++ versions of the whole programs.
    pub fn summarize_speed_ups_over_cxx(&self) -> Option<Summary> {
        let find_values = |name: &str, variant| {
            let mut results = self.benchmarks.iter();
            let result = results.find(|BenchmarkResult { benchmark, .. }| {
                benchmark.workload == name && benchmark.metric == Metric::Program(variant)
            });
            result?.runtime_results[0].values()
        };
        let compute_ratio = |BenchmarkResult {
                                 benchmark,
                                 runtime_results,
                             }: &BenchmarkResult| {
            (benchmark.metric == Metric::Program(ProgramVariant::Cxx)).then_some(())?;
            let subject_values = find_values(&benchmark.workload, ProgramVariant::Compiled)?;
            Some(Ratio::from_samples(
                runtime_results[0].values()?,
                subject_values,
            ))
        };
        Summary::from_ratios(self.benchmarks.iter().filter_map(compute_ratio))
    }

    /// Returns `true` if `benchmark` uses more threads than the machine has cores.
    pub fn is_oversubscribed(&self, benchmark: &Benchmark) -> bool {
        benchmark.parameters.count_busy_threads() > self.machine.cores
    }
}

/// The change in a benchmark between two runs. A ratio is the new cost divided by the old.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// The cost decreased by more than the threshold.
    Better(Ratio),
    /// The cost did not increase by more than the threshold.
    Tie(Ratio),
    /// The confidence interval includes costs on both sides of the threshold.
    Inconclusive {
        /// The estimated change.
        ratio: Ratio,
        /// The estimated number of rounds that would decide it.
        required_rounds: usize,
    },
    /// The cost increased by more than the threshold.
    Worse(Ratio),
    /// The benchmark succeeded in the old run, and fails or is absent in the new run.
    Broken,
    /// The old run has no measurements for the benchmark.
    NoBaseline,
}

/// The results of a benchmark that has the same parameters and metric in both runs.
#[derive(Clone, Copy, Debug)]
pub struct Comparison<'a> {
    /// The benchmark's definition.
    pub benchmark: &'a Benchmark,
    /// The subject's result in the old run.
    pub old: &'a RuntimeResult,
    /// The subject's result in the new run.
    pub new: &'a RuntimeResult,
    /// The change from `old` to `new`.
    pub change: Change,
}

impl Comparison<'_> {
    /// Returns `true` if the subject regressed. Floors are excluded: they measure only the machine.
    pub fn is_regression(&self) -> bool {
        matches!(self.change, Change::Worse(_) | Change::Broken)
            && self.benchmark.section != Section::Floors
    }

    /// Returns the number of rounds that would decide whether the subject regressed, if these runs
    /// do not.
    pub fn required_rounds(&self) -> Option<usize> {
        match self.change {
            Change::Inconclusive {
                required_rounds, ..
            } if self.benchmark.section != Section::Floors => Some(required_rounds),
            _ => None,
        }
    }
}

/// Compares the subjects of `old` and `new`. A change is significant if its whole confidence
/// interval lies beyond a factor of `threshold`.
pub fn compare_results<'a>(
    old: &'a Results,
    new: &'a Results,
    threshold: f64,
) -> Result<Vec<Comparison<'a>>> {
    let compare_benchmark = |BenchmarkResult {
                                 benchmark,
                                 runtime_results,
                             }: &'a BenchmarkResult| {
        let baseline = old.find_benchmark(&benchmark.id)?;
        let (old, new) = (&baseline.runtime_results[0], &runtime_results[0]);
        let change = match (old.values(), new.values()) {
            (None, _) => Change::NoBaseline,
            (_, None) => Change::Broken,
            (Some(old), Some(new)) => match Ratio::from_samples(new, old) {
                ratio if ratio.is_above(threshold) => Change::Worse(ratio),
                ratio if ratio.is_below(1.0 / threshold) => Change::Better(ratio),
                ratio if ratio.high <= threshold => Change::Tie(ratio),
                ratio => Change::Inconclusive {
                    ratio,
                    required_rounds: ratio
                        .estimate_required_rounds(threshold, old.len().min(new.len())),
                },
            },
        };
        let is_comparable = (baseline.benchmark.parameters, baseline.benchmark.metric)
            == (benchmark.parameters, benchmark.metric);
        is_comparable.then_some(Comparison {
            benchmark,
            old,
            new,
            change,
        })
    };
    let comparisons: Vec<_> = new
        .benchmarks
        .iter()
        .filter_map(compare_benchmark)
        .collect();
    ensure!(
        !comparisons.is_empty(),
        "the two runs have no benchmark in common with the same parameters and metric"
    );
    Ok(comparisons)
}
