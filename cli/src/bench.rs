//! `hotsend bench`: measures the same workloads on several runtimes.

mod chart;
mod page;
pub mod results_table;

use std::env;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use hotsend_bench::results::{Benchmark, Metric, RuntimeResult};
use hotsend_bench::stats::{MAX_ROUNDS, MIN_ROUNDS};
use hotsend_bench::{
    BenchmarkRunner, Compilers, DeclaredWorkload, Results, Runtime, SamplingConfig, WholePrograms,
    WorkloadParameters, count_available_cores, suite,
};
use hotsend_sdk::Sdk;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::table::escape_control_characters;

/// The rate of a workload's writer, unless `--writes` sets it.
const DEFAULT_WRITES_PER_SECOND: u32 = 10_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    measurement: MeasurementArgs,
    #[command(flatten, next_help_heading = "Workload parameters")]
    parameters: ParameterArgs,
    #[command(flatten, next_help_heading = "Output")]
    output: OutputArgs,
    /// Report the results in an earlier run's JSON file instead of measuring
    #[arg(long, value_name = "FILE", conflicts_with_all = ["MeasurementArgs", "ParameterArgs"])]
    from: Option<PathBuf>,
}

#[derive(clap::Args)]
struct MeasurementArgs {
    /// Another libobjc to measure; may be repeated
    #[arg(long, value_name = "[NAME=]PATH")]
    runtime: Vec<String>,
    /// Use this libobjc instead of hotsend as the runtime under test
    #[arg(long, value_name = "[NAME=]PATH")]
    subject: Option<String>,
    /// Skip the system's GCC runtime
    #[arg(long)]
    no_gcc: bool,
    /// Take fewer samples, and skip the whole programs, start-up, growth and the sweeps
    #[arg(long)]
    quick: bool,
    /// Measure only these benchmarks, such as `send` or `retain,weak.load`
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    only: Vec<String>,
    /// List the benchmarks without measuring
    #[arg(long)]
    list: bool,
    /// Number of processes per benchmark and runtime [default: 15, or 7 with --quick]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(MIN_ROUNDS as u64..=MAX_ROUNDS as u64))]
    rounds: Option<usize>,
    /// Measure the workloads that this Objective-C file declares
    #[arg(long, value_name = "FILE.m", group = "input")]
    workload: Option<PathBuf>,
    /// Measure the whole ARC program that these files make up, built by `hotsend cc` and by clang
    #[arg(long, value_name = "FILE", num_args = 1.., group = "input", conflicts_with = "ParameterArgs")]
    program: Vec<PathBuf>,
    /// The gnustep-config of a GNUstep Base, to run programs that use Foundation on other runtimes
    #[arg(long, value_name = "PATH")]
    gnustep_config: Option<PathBuf>,
    /// The clang that builds whole programs [default: CC if it is a clang, or the newest on PATH]
    #[arg(long, value_name = "COMMAND")]
    compiler: Option<OsString>,
    /// Run the built-in whole programs at their smallest size, which only checks their results
    #[arg(long, hide = true)]
    smallest_size: bool,
    /// Compiler options for --workload, such as -fobjc-arc, or arguments for --program
    #[arg(last = true, value_name = "ARGS", requires = "input")]
    arguments: Vec<OsString>,
}

#[derive(Default, PartialEq, clap::Args)]
struct ParameterArgs {
    /// Number of sender threads [default: 1]
    #[arg(long, value_name = "N")]
    threads: Option<u32>,
    /// Number of classes [default: 200]
    #[arg(long, value_name = "N")]
    classes: Option<u32>,
    /// Length of each chain of subclasses [default: 5]
    #[arg(long, value_name = "N")]
    depth: Option<u32>,
    /// Number of selectors sent to each class [default: 16]
    #[arg(long, value_name = "N")]
    selectors: Option<u32>,
    /// Number of methods per class [default: 20, or --selectors if that is greater]
    #[arg(long, value_name = "N")]
    methods: Option<u32>,
    /// Number of distinct method implementations called, up to 16 [default: 1]
    #[arg(long, value_name = "N")]
    bodies: Option<u32>,
    /// Send to the class of rank r in proportion to 1/r^S [default: 0]
    #[arg(long, value_name = "S")]
    skew: Option<f64>,
    /// Swizzles per second, performed by one additional thread [default: 0, or 10,000 for a
    /// workload that declares a writer]
    #[arg(long, value_name = "N")]
    writes: Option<u32>,
}

#[derive(clap::Args)]
struct OutputArgs {
    /// Save the results as JSON, for `hotsend compare` and --from
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a self-contained HTML report with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write only the speed-up chart, as SVG
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print the table as Markdown
    #[arg(long)]
    markdown: bool,
}

pub fn run_bench(args: &Args) -> Result<ExitCode> {
    args.output.validate_paths()?;
    let results = match &args.from {
        Some(path) => load_results(path)?,
        None => match measure_benchmarks(&args.measurement, &args.parameters)? {
            Some(results) => results,
            None => return Ok(ExitCode::SUCCESS),
        },
    };
    args.output.write_reports(&results)?;
    let has_failed = results
        .benchmarks
        .iter()
        .any(|result| matches!(result.runtime_results[0], RuntimeResult::Failed(_)));
    Ok(if has_failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// Runs the selected benchmarks. With `--list`, prints them and returns `None`.
fn measure_benchmarks(
    args: &MeasurementArgs,
    parameter_args: &ParameterArgs,
) -> Result<Option<Results>> {
    let parameters = parameter_args.to_parameters()?;
    let sdk = Sdk::unpack()?;
    let runtimes = args.open_runtimes(&sdk)?;
    let bar_style =
        ProgressStyle::with_template("  {bar:28.cyan/black.bright} {eta:>4}  {wide_msg}")?;
    let bar = ProgressBar::new(1)
        .with_style(bar_style.progress_chars("━╸─"))
        .with_finish(ProgressFinish::AndClear);
    bar.set_message("compiling the workloads");

    let mut runner = BenchmarkRunner::new(&sdk, &runtimes)?;
    let benchmarks = match &args.workload {
        Some(file) => {
            crate::input_file::check_regular_file(file)?;
            let (workloads, compile_errors) = runner.load_user_workloads(file, &args.arguments)?;
            for error in compile_errors {
                bar.suspend(|| eprintln!("{error:#}"));
            }
            let create_benchmark = |DeclaredWorkload { name, has_writer }| {
                let default_writes = if has_writer {
                    DEFAULT_WRITES_PER_SECOND
                } else {
                    0
                };
                let writes = parameter_args.writes.unwrap_or(default_writes);
                Benchmark::from_custom_workload(
                    &name,
                    WorkloadParameters {
                        writes,
                        ..parameters
                    },
                )
            };
            workloads.into_iter().map(create_benchmark).collect()
        }
        None if !args.program.is_empty() => suite::create_user_program_suite(),
        None if *parameter_args != ParameterArgs::default() => {
            vec![Benchmark::from_custom_parameters(parameters)]
        }
        None if args.quick && args.only.is_empty() => suite::create_quick_suite(),
        None => suite::create_full_suite(count_available_cores()),
    };
    let benchmarks = suite::filter_benchmarks(benchmarks, &args.only)?;
    if args.list {
        drop(bar);
        for Benchmark {
            id, title, section, ..
        } in &benchmarks
        {
            writeln!(
                io::stdout(),
                "{:26}{}: {}",
                escape_control_characters(id),
                section.heading(),
                escape_control_characters(title)
            )?;
        }
        return Ok(None);
    }

    if benchmarks
        .iter()
        .any(|benchmark| matches!(benchmark.metric, Metric::Program(_)))
    {
        runner.set_whole_programs(args.load_whole_programs(&sdk)?);
    }
    let mut sampling = if args.quick {
        SamplingConfig::QUICK
    } else {
        SamplingConfig::FULL
    };
    sampling.rounds = args.rounds.unwrap_or(sampling.rounds);
    bar.set_length((benchmarks.len() * sampling.rounds) as u64);
    let progress = |benchmark: &Benchmark| {
        bar.set_message(escape_control_characters(&benchmark.id));
        bar.inc(1);
    };
    runner
        .run_benchmarks(benchmarks, sampling, progress)
        .map(Some)
}

impl MeasurementArgs {
    fn load_whole_programs<'sdk>(&self, sdk: &'sdk Sdk) -> Result<WholePrograms<'sdk>> {
        let compilers = Compilers {
            hotsend: env::current_exe()?,
            clang_command: self.compiler.clone(),
            gnustep_config: self.gnustep_config.clone(),
        };
        let mut programs = WholePrograms::new(sdk, compilers, self.smallest_size)?;
        if !self.program.is_empty() {
            for file in &self.program {
                crate::input_file::check_regular_file(file)?;
            }
            programs.add_user_program(&self.program, &self.arguments)?;
        }
        Ok(programs)
    }

    /// Opens the subject runtime, followed by its peers.
    fn open_runtimes(&self, sdk: &Sdk) -> Result<Vec<Runtime>> {
        let subject = self
            .subject
            .as_deref()
            .map_or_else(|| Runtime::from_sdk(sdk), open_runtime);
        let peers = self.runtime.iter().map(|argument| open_runtime(argument));
        let mut runtimes = [subject]
            .into_iter()
            .chain(peers)
            .collect::<Result<Vec<_>>>()?;
        let is_new = |gcc: &Runtime| runtimes.iter().all(|runtime| runtime.path != gcc.path);
        let gcc = (!self.no_gcc)
            .then(Runtime::find_gcc_runtime)
            .flatten()
            .filter(is_new);
        runtimes.extend(gcc);
        Ok(runtimes)
    }
}

/// Reads and validates the results file at `path`.
pub fn load_results(path: &Path) -> Result<Results> {
    const MAX_MIB: u64 = 64;
    crate::input_file::read_text_file(path, MAX_MIB)
        .and_then(|json| Results::from_json(&json))
        .with_context(|| format!("cannot read results from {}", path.display()))
}

/// Opens the runtime specified as `NAME=PATH`, or as `PATH`, which is then also its name.
fn open_runtime(argument: &str) -> Result<Runtime> {
    let name_and_path = argument
        .split_once('=')
        .filter(|_| !Path::new(argument).exists());
    let (name, path) = name_and_path.unwrap_or((argument, argument));
    Runtime::open(name, path.as_ref())
}

impl ParameterArgs {
    fn to_parameters(&self) -> Result<WorkloadParameters> {
        let defaults = WorkloadParameters::APPLICATION;
        let selectors = self
            .selectors
            .unwrap_or(defaults.selectors.min(self.methods.unwrap_or(u32::MAX)));
        let parameters = WorkloadParameters {
            threads: self.threads.unwrap_or(defaults.threads),
            classes: self.classes.unwrap_or(defaults.classes),
            depth: self.depth.unwrap_or(defaults.depth),
            methods: self.methods.unwrap_or(defaults.methods.max(selectors)),
            selectors,
            bodies: self.bodies.unwrap_or(defaults.bodies),
            skew: self.skew.unwrap_or(defaults.skew),
            writes: self.writes.unwrap_or(defaults.writes),
        };
        parameters.validate_ranges()?;
        Ok(parameters)
    }
}

impl OutputArgs {
    /// Checks, before the long run, that the output paths are distinct and writable. Leaves
    /// existing files unchanged.
    fn validate_paths(&self) -> Result<()> {
        let paths = Vec::from_iter([&self.json, &self.html, &self.svg].into_iter().flatten());
        for (index, path) in paths.iter().enumerate() {
            ensure!(
                !paths[..index].contains(path),
                "{} is specified for two output options",
                path.display()
            );
            let probe = || match fs::exists(path)? {
                true => OpenOptions::new().append(true).open(path).map(drop),
                false => fs::write(path, "").and_then(|()| fs::remove_file(path)),
            };
            probe().with_context(|| format_write_error(path))?;
        }
        Ok(())
    }

    /// Writes the JSON and HTML files before the table, in case stdout is a closed pipe.
    fn write_reports(&self, results: &Results) -> Result<()> {
        write_output_file(&self.json, || Ok(results.to_json()))?;
        write_output_file(&self.html, || page::render_html(results))?;
        let table = results_table::build_table(results);
        match self.markdown {
            true => table.write_markdown(&mut io::stdout())?,
            false => table.write_terminal(&mut io::stdout())?,
        }
        write_output_file(&self.svg, || {
            chart::render_speed_up_chart(results)?
                .context("cannot write the --svg chart: no benchmark has a peer measurement")
        })
    }
}

fn write_output_file(
    path: &Option<PathBuf>,
    render: impl FnOnce() -> Result<String>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    fs::write(path, render()?).with_context(|| format_write_error(path))
}

fn format_write_error(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
