//! Runs benchmarks on runtimes.
//!
//! Each round runs every benchmark in one new process per runtime, sequentially. A benchmark's
//! measurements therefore span the whole run and many address-space layouts, and its confidence
//! interval includes both sources of noise.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Error, Result, bail, ensure};
use hotsend_sdk::{Abi, Sdk};

use crate::program::capture_stdout;
use crate::results::{Benchmark, BenchmarkResult, Metric, RuntimeInfo, RuntimeResult, Section};
use crate::stats::compute_median;
use crate::{
    DeclaredWorkload, Machine, Program, ProgramBuilder, Results, Runtime, Sample, WholePrograms,
    Worker,
};

/// The number of samples per process. The process's measurement is their median.
const SAMPLES_PER_PROCESS: usize = 3;

/// The number and duration of samples.
#[derive(Clone, Copy, Debug)]
pub struct SamplingConfig {
    /// The number of processes per benchmark and runtime.
    pub rounds: usize,
    /// The duration of one sample.
    pub sample_duration: Duration,
}

impl SamplingConfig {
    /// Sufficient to detect a 20% difference on an idle machine.
    pub const QUICK: Self = Self {
        rounds: 7,
        sample_duration: Duration::from_millis(4),
    };
    /// Sufficient for published measurements.
    pub const FULL: Self = Self {
        rounds: 15,
        sample_duration: Duration::from_millis(10),
    };
}

/// A program builder and the programs that it has compiled.
#[derive(Debug)]
struct Programs<'a> {
    builder: ProgramBuilder<'a>,
    /// `None` if the compiler rejected the user's file.
    workloads: Option<Program>,
    startup: Option<Program>,
}

/// Compiles the benchmark programs and runs them on a set of runtimes.
#[derive(Debug)]
pub struct BenchmarkRunner<'a> {
    runtimes: &'a [Runtime],
    programs: HashMap<Abi, Programs<'a>>,
    has_user_workloads: bool,
    growth_workloads: Option<Program>,
    whole_programs: Option<WholePrograms<'a>>,
}

/// Accumulates the measurements of one benchmark on one runtime.
#[derive(Clone, Default)]
struct SampleAccumulator {
    /// The calibrated number of operations per sample.
    operations_per_sample: Option<u64>,
    values: Vec<f64>,
    write_rates: Vec<f64>,
    /// The absent or failed result, if any. Remaining rounds are skipped once it is set.
    early_result: Option<RuntimeResult>,
}

impl<'a> BenchmarkRunner<'a> {
    /// Creates a runner for `runtimes`. The first is the subject (the runtime under test).
    pub fn new(sdk: &'a Sdk, runtimes: &'a [Runtime]) -> Result<Self> {
        let mut programs = HashMap::new();
        for runtime in runtimes {
            if let Entry::Vacant(entry) = programs.entry(runtime.abi) {
                let builder = ProgramBuilder::new(sdk, runtime.abi)?;
                entry.insert(Programs {
                    builder,
                    workloads: None,
                    startup: None,
                });
            }
        }
        Ok(Self {
            runtimes,
            programs,
            has_user_workloads: false,
            growth_workloads: None,
            whole_programs: None,
        })
    }

    /// Provides the programs for benchmarks whose metric is [`Metric::Program`].
    pub fn set_whole_programs(&mut self, whole_programs: WholePrograms<'a>) {
        self.whole_programs = Some(whole_programs);
    }

    /// Replaces the built-in workloads with those in `file`. Returns them, and the errors of
    /// any compiler other than the subject's that rejected `file`.
    pub fn load_user_workloads(
        &mut self,
        file: &Path,
        flags: &[OsString],
    ) -> Result<(Vec<DeclaredWorkload>, Vec<Error>)> {
        let (subject, name) = (&self.runtimes[0], file.display());
        fs::metadata(file).with_context(|| format!("cannot read {name}"))?;
        let (mut workloads, mut compile_errors) = (Vec::new(), Vec::new());
        for (&abi, programs) in &mut self.programs {
            let program = programs.builder.build_user_workloads(file, flags);
            programs.workloads = match program {
                program if abi == subject.abi => {
                    let program = program?;
                    workloads = program.list_workloads(subject)?;
                    Some(program)
                }
                Ok(program) => Some(program),
                Err(error) => {
                    let compiler = &programs.builder.compiler_version;
                    compile_errors.push(error.context(format!(
                        "{compiler} cannot build {name}, so its runtime is skipped"
                    )));
                    None
                }
            };
        }
        ensure!(
            !workloads.is_empty(),
            "{name} declares no workload: include <bench.h> and use WORKLOAD"
        );
        let mut seen = HashSet::new();
        let mut names = workloads.iter().map(|workload| &workload.name);
        if let Some(duplicate) = names.find(|name| !seen.insert(*name)) {
            bail!("{name} declares the workload {duplicate:?} twice");
        }
        self.has_user_workloads = true;
        Ok((workloads, compile_errors))
    }

    fn compile_programs(&mut self, benchmarks: &[Benchmark]) -> Result<()> {
        let needs_workloads =
            |benchmark: &Benchmark| !matches!(benchmark.metric, Metric::Program(_));
        let subject = &self.runtimes[0];
        if subject.is_built_in()
            && benchmarks
                .iter()
                .any(|benchmark| benchmark.section == Section::Growth)
        {
            self.growth_workloads = Some(
                self.programs[&subject.abi]
                    .builder
                    .build_growth_workloads()?,
            );
        }
        for programs in self.programs.values_mut() {
            if !self.has_user_workloads && benchmarks.iter().any(needs_workloads) {
                programs.workloads = Some(programs.builder.build_workloads()?);
            }
            if benchmarks
                .iter()
                .any(|benchmark| benchmark.metric == Metric::Startup)
            {
                programs.startup = Some(programs.builder.build_startup_program()?);
            }
        }
        Ok(())
    }

    /// Measures `benchmarks`, calling `progress` before each round of each benchmark.
    pub fn run_benchmarks(
        mut self,
        benchmarks: Vec<Benchmark>,
        sampling: SamplingConfig,
        mut progress: impl FnMut(&Benchmark),
    ) -> Result<Results> {
        self.compile_programs(&benchmarks)?;
        let runtime_count = self.runtimes.len();
        let mut accumulators =
            vec![vec![SampleAccumulator::default(); runtime_count]; benchmarks.len()];
        for round in 0..sampling.rounds {
            for (benchmark, accumulators) in benchmarks.iter().zip(&mut accumulators) {
                progress(benchmark);
                // Rotate the order so that no runtime always runs first.
                for runtime_index in
                    (0..runtime_count).map(|offset| (offset + round) % runtime_count)
                {
                    let accumulator = &mut accumulators[runtime_index];
                    if accumulator.early_result.is_none() {
                        accumulator.early_result = match self.measure_benchmark(
                            runtime_index,
                            benchmark,
                            sampling,
                            accumulator,
                        ) {
                            Ok(true) => None,
                            Ok(false) => Some(RuntimeResult::Absent),
                            Err(error) => Some(RuntimeResult::Failed(format!("{error:#}"))),
                        };
                    }
                }
            }
        }

        let describe_runtime = |runtime: &Runtime| RuntimeInfo {
            name: runtime.name.clone(),
            version: runtime.version.clone(),
            compiler: self.programs[&runtime.abi].builder.compiler_version.clone(),
        };
        let collect_result =
            |(benchmark, accumulators): (Benchmark, Vec<SampleAccumulator>)| BenchmarkResult {
                benchmark,
                runtime_results: accumulators
                    .into_iter()
                    .map(SampleAccumulator::into_result)
                    .collect(),
            };
        Ok(Results {
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            machine: Machine::from_procfs(),
            program_compiler: self
                .whole_programs
                .as_ref()
                .map(WholePrograms::query_compiler_version)
                .transpose()?,
            runtimes: self.runtimes.iter().map(describe_runtime).collect(),
            benchmarks: benchmarks
                .into_iter()
                .zip(accumulators)
                .map(collect_result)
                .collect(),
        })
    }

    /// Adds one process's measurement to `accumulator`. Returns `false` if the runtime does not
    /// support `benchmark`.
    fn measure_benchmark(
        &mut self,
        runtime_index: usize,
        benchmark: &Benchmark,
        sampling: SamplingConfig,
        accumulator: &mut SampleAccumulator,
    ) -> Result<bool> {
        let runtime = &self.runtimes[runtime_index];
        if let Metric::Program(variant) = benchmark.metric {
            let programs = self
                .whole_programs
                .as_mut()
                .context("no whole programs were provided")?;
            let elapsed =
                programs.measure_run(&benchmark.workload, variant, runtime, runtime_index == 0)?;
            return Ok(elapsed
                .map(|elapsed| accumulator.record_run_time(elapsed))
                .is_some());
        }
        let runtime_and_workload = match runtime_index {
            0 => runtime.select_subject_workload(benchmark),
            _ => Some((runtime, &*benchmark.workload)),
        };
        let Some((runtime, workload)) = runtime_and_workload else {
            return Ok(false);
        };
        let programs = &self.programs[&runtime.abi];
        if let (Metric::Startup, Some(program)) = (benchmark.metric, &programs.startup) {
            let (mut command, start) = (program.create_command(runtime)?, Instant::now());
            capture_stdout(&mut command)?;
            accumulator.record_run_time(start.elapsed());
            return Ok(true);
        }

        let start_worker =
            |program: &Program| program.start_worker(runtime, workload, &benchmark.parameters);
        let program = match benchmark.section {
            Section::Growth if runtime_index == 0 => &self.growth_workloads,
            _ => &programs.workloads,
        };
        let Some(mut worker) = program.as_ref().map_or(Ok(None), start_worker)? else {
            return Ok(false);
        };
        match benchmark.metric {
            Metric::Memory => accumulator.record_samples(&[worker.measure_memory(1)?], 1),
            Metric::Batch(count) => {
                accumulator.record_samples(&[worker.measure_time(count)?], count)
            }
            Metric::SteadyState | Metric::Startup | Metric::Program(_) => {
                let count = accumulator.operations_per_sample.map_or_else(
                    || calibrate_operation_count(&mut worker, sampling.sample_duration),
                    Ok,
                )?;
                accumulator.operations_per_sample = Some(count);
                let _warm_up = worker.measure_time(count)?;
                let samples: Result<Vec<_>> = (0..SAMPLES_PER_PROCESS)
                    .map(|_| worker.measure_time(count))
                    .collect();
                accumulator.record_samples(&samples?, count);
            }
        }
        Ok(true)
    }
}

/// Returns the number of operations that take approximately `sample_duration`.
fn calibrate_operation_count(worker: &mut Worker, sample_duration: Duration) -> Result<u64> {
    let target_nanoseconds = sample_duration.as_nanos() as f64;
    for count in (0..20).map(|step| 4u64.pow(step)) {
        // Use the minimum of two timings; otherwise one preemption would shorten every sample.
        let time = worker
            .measure_time(count)?
            .amount
            .min(worker.measure_time(count)?.amount) as f64;
        if time >= target_nanoseconds / 4.0 {
            return Ok((count as f64 * target_nanoseconds / time).ceil() as u64);
        }
    }
    bail!("the workload takes no measurable time; check that it performs `count` operations")
}

impl SampleAccumulator {
    fn record_run_time(&mut self, elapsed: Duration) {
        let amount = elapsed.as_nanos() as u64;
        self.record_samples(&[Sample { amount, writes: 0 }], 1);
    }

    fn record_samples(&mut self, samples: &[Sample], count: u64) {
        let amount = |sample: &Sample| sample.amount.max(1) as f64;
        self.values
            .push(compute_median(samples.iter().map(amount)) / count as f64);
        let rate = |sample: &Sample| sample.writes as f64 * 1e9 / amount(sample);
        self.write_rates.extend(samples.iter().map(rate));
    }

    fn into_result(self) -> RuntimeResult {
        self.early_result
            .unwrap_or_else(|| RuntimeResult::Measurements {
                values: self.values,
                writes_per_second: compute_median(self.write_rates).round(),
            })
    }
}
