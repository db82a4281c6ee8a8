//! The results of a benchmark run and their JSON format.

use std::collections::HashSet;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stats::{self, MAX_ROUNDS, MIN_ROUNDS};
use crate::{Machine, WorkloadParameters};

const FORMAT: &str = "hotsend-bench";
/// Version 2 adds sections and a metric to version 1, so one parser reads both.
const VERSION: u64 = 2;

/// All measurements of a run. The first runtime is the subject (the runtime under test), and the
/// others are its peers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// The time at which the run ended, in RFC 3339 format.
    pub date: String,
    /// The machine that ran the benchmarks.
    pub machine: Machine,
    /// The compiler that built the whole programs, if any were measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program_compiler: Option<String>,
    /// The measured runtimes.
    pub runtimes: Vec<RuntimeInfo>,
    /// The result of each benchmark.
    #[serde(rename = "rows")]
    pub benchmarks: Vec<BenchmarkResult>,
}

/// The runtime metadata that reports display.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuntimeInfo {
    /// The name, used as the column heading.
    pub name: String,
    /// The version and build ID.
    pub version: String,
    /// The compiler that built the workloads for this runtime.
    pub compiler: String,
}

impl fmt::Display for RuntimeInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({}) under {}",
            self.name, self.version, self.compiler
        )
    }
}

/// A benchmark and its result on each runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BenchmarkResult {
    /// The benchmark's definition.
    #[serde(rename = "row")]
    pub benchmark: Benchmark,
    /// One result per runtime, in the order of [`Results::runtimes`].
    #[serde(rename = "cells")]
    pub runtime_results: Vec<RuntimeResult>,
}

/// The definition of a benchmark, displayed as one table row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Benchmark {
    /// The identifier that selects the benchmark and matches it across runs.
    pub id: String,
    /// A description of one operation.
    pub title: String,
    /// The report section that contains the benchmark.
    pub section: Section,
    /// The workload's name in the compiled program.
    pub workload: String,
    /// The workload that the subject runs instead, if the benchmark sends from Rust.
    pub rust_workload: Option<String>,
    /// The parameters passed to the workload.
    #[serde(rename = "shape")]
    pub parameters: WorkloadParameters,
    /// The measured quantity.
    #[serde(rename = "gauge")]
    pub metric: Metric,
    /// The performance targets for hotsend.
    pub targets: Vec<Target>,
}

/// A group of benchmarks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// Whole programs, built by `hotsend cc` for hotsend and by clang for its peers.
    Programs,
    /// The same, for programs that were written after the optimizer was tuned.
    HeldOutPrograms,
    /// Both sets of programs in a process that has a second thread.
    MultithreadedPrograms,
    /// Both sets of programs, with one executable built by clang for every runtime.
    SameBinaryPrograms,
    /// The cost per element of jobs of increasing size.
    Growth,
    /// Baselines that use no runtime.
    Floors,
    /// Message sends.
    Sends,
    /// All other runtime operations.
    Operations,
    /// The same operations on two threads that share no object.
    TwoThreads,
    /// Exchanges of method implementations.
    Swizzles,
    /// Writers on far more threads than cores.
    ManyThreads,
    /// Program start-up.
    Startup,
    /// User-defined benchmarks.
    Custom,
    /// A parameter sweep of one workload, with its heading. Each title is a parameter value.
    Sweep(String),
}

impl Section {
    /// Returns the section's heading in reports.
    pub fn heading(&self) -> &str {
        match self {
            Self::Programs => "Whole programs",
            Self::HeldOutPrograms => "Whole programs written after tuning",
            Self::MultithreadedPrograms => "Whole programs with a second thread",
            Self::SameBinaryPrograms => "Whole programs, one binary",
            Self::Growth => "Growth, per element",
            Self::Floors => "Baselines",
            Self::Sends => "Sends",
            Self::Operations => "Operations",
            Self::TwoThreads => "Operations on two threads",
            Self::Swizzles => "Swizzles",
            Self::ManyThreads => "Contended writers",
            Self::Startup => "Start-up",
            Self::Custom => "Your workload",
            Self::Sweep(heading) => heading,
        }
    }
}

/// The quantity that a benchmark measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// Nanoseconds per operation and thread, after warm-up.
    #[serde(rename = "steady")]
    SteadyState,
    /// The same, for operations that accumulate state: one batch of this size per process.
    Batch(u64),
    /// Bytes by which one operation increases the process's memory usage.
    Memory,
    /// Nanoseconds from spawning the generated program to its exit.
    Startup,
    /// Nanoseconds from spawning the whole program that the workload names to its exit.
    Program(ProgramVariant),
}

/// How a whole program is built and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgramVariant {
    /// Built by `hotsend cc` for hotsend, and by clang for other runtimes.
    Compiled,
    /// The same, in a process that has a second, idle thread.
    Multithreaded,
    /// Built by clang for every runtime.
    SameBinary,
    /// The same algorithm with C++ virtual calls.
    Cxx,
}

/// A performance target for the subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The minimum speed-up over the best peer.
    Peer(f64),
    /// The maximum cost, as a multiple of the subject's cost in the benchmark with this ID.
    Within(f64, String),
}

/// The result of one benchmark on one runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuntimeResult {
    /// The runtime or its compiler lacks the feature.
    Absent,
    /// The process crashed, hung or computed an incorrect result. Contains the error message.
    Failed(String),
    /// The benchmark succeeded.
    #[serde(rename = "figures")]
    Measurements {
        /// One measurement per process.
        values: Vec<f64>,
        /// The rate that the writer thread sustained.
        writes_per_second: f64,
    },
}

impl RuntimeResult {
    /// Returns the measurement of each process, or `None` unless the benchmark succeeded.
    pub fn values(&self) -> Option<&[f64]> {
        match self {
            Self::Measurements { values, .. } => Some(values),
            _ => None,
        }
    }

    /// Returns the median measurement, which is the reported value.
    pub fn median(&self) -> Option<f64> {
        Some(stats::compute_median(self.values()?.iter().copied()))
    }
}

#[derive(Serialize)]
struct Envelope<'a> {
    format: &'a str,
    version: u64,
    #[serde(flatten)]
    results: &'a Results,
}

impl Results {
    /// Returns the result of the benchmark with `id`.
    pub fn find_benchmark(&self, id: &str) -> Option<&BenchmarkResult> {
        self.benchmarks
            .iter()
            .find(|result| result.benchmark.id == id)
    }

    /// Returns the benchmark results grouped by section.
    pub fn group_by_section(&self) -> impl Iterator<Item = (&Section, &[BenchmarkResult])> {
        let sections = self
            .benchmarks
            .chunk_by(|a, b| a.benchmark.section == b.benchmark.section);
        sections.map(|results| (&results[0].benchmark.section, results))
    }

    /// Serializes the results in the results file format.
    pub fn to_json(&self) -> String {
        let envelope = Envelope {
            format: FORMAT,
            version: VERSION,
            results: self,
        };
        serde_json::to_string_pretty(&envelope).expect("every key is a string") + "\n"
    }

    /// Parses and validates the contents of a results file.
    pub fn from_json(json: &str) -> Result<Self> {
        let value: Value = serde_json::from_str(json).context("the file is not valid JSON")?;
        ensure!(
            value["format"] == FORMAT,
            "the file is not `hotsend bench --json` output: its `format` field is not {FORMAT:?}"
        );
        let version = &value["version"];
        ensure!(
            (1..=VERSION).any(|supported| version == supported),
            "the file format has version {version}, but only versions 1 to {VERSION} are supported"
        );
        // Parse `json` again instead of converting `value`, so that errors have a line number.
        let results: Self = serde_json::from_str(json).context("malformed results")?;
        results
            .validate_measurements()
            .context("malformed results")?;
        Ok(results)
    }

    fn validate_measurements(&self) -> Result<()> {
        let runtime_count = self.runtimes.len();
        ensure!(
            runtime_count > 0 && !self.benchmarks.is_empty(),
            "`runtimes` or `rows` is empty"
        );
        let mut ids = HashSet::new();
        for BenchmarkResult {
            benchmark,
            runtime_results,
        } in &self.benchmarks
        {
            let id = &benchmark.id;
            ensure!(ids.insert(id), "benchmark {id:?} appears twice");
            ensure!(
                runtime_results.len() == runtime_count,
                "benchmark {id:?} has {} results for {runtime_count} runtimes",
                runtime_results.len()
            );
            for values in runtime_results.iter().filter_map(RuntimeResult::values) {
                ensure!(
                    (MIN_ROUNDS..=MAX_ROUNDS).contains(&values.len()),
                    "benchmark {id:?} has {} values for a runtime; expected {MIN_ROUNDS} to {MAX_ROUNDS}",
                    values.len()
                );
                if let Some(value) = values.iter().find(|value| !(1e-9..1e18).contains(*value)) {
                    bail!("benchmark {id:?} has the out-of-range value {value:?}");
                }
            }
        }
        Ok(())
    }
}
