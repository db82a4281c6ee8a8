//! `hotsend stress`: runs the suites on one runtime or several.

mod report;
mod senders;

use std::io::{self, Write};
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use hotsend_sdk::Sdk;
use hotsend_stress::history::History;
use hotsend_stress::{
    MAX_THREADS, Outcome, Runtime, SUITES, Settings, StressRunner, Suite, Verdict,
};

use self::report::{Report, SuiteRun};
use self::senders::SenderLibrary;

/// The `--runtime` value that selects the built-in hotsend library.
const BUILT_IN_RUNTIME: &str = "hotsend";

/// The hidden subcommand that runs one suite.
pub const WORKER_SUBCOMMAND: &str = "stress-worker";

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if the suites passed, 1 if a suite failed, 2 if the suites could not run, 3 if none failed but the run is inconclusive."
)]
pub struct Args {
    /// A libobjc to test, or `hotsend` for the built-in one; repeat to compare runtimes
    #[arg(long = "runtime", value_name = "PATH", default_value = BUILT_IN_RUNTIME)]
    runtimes: Vec<PathBuf>,

    /// Run only these suites (see --list)
    #[arg(long = "suite", value_name = "NAME", value_delimiter = ',', value_parser = create_suite_parser())]
    #[arg(hide_possible_values = true)]
    suites: Vec<&'static Suite>,

    /// Number of concurrent threads, up to 256 [default: one per core, and at least 4]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,

    /// How long to run each suite, such as 200ms or 30min [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,

    /// Seed for all random choices; thread scheduling still varies [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Percentage of operations that are writes [default: 20]
    #[arg(long, value_name = "PERCENT", value_parser = value_parser!(u8).range(0..=100))]
    writes: Option<u8>,

    /// Time without progress before HANG is reported; BLOCKED is reported after half [default: 6s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,

    /// Memory usage at which a suite is stopped with RUNAWAY [default: 4096]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(16..))]
    memory_limit: Option<u32>,

    /// Memory growth allowed before LEAK is reported [default: 4, plus 1 per 4 threads]
    #[arg(long, value_name = "MIB")]
    leak_allowance: Option<u32>,

    /// Save the history of the `random` suite in this directory
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    /// Check a saved history for linearizability and print its timeline, without running it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["runtimes", "suites", "replay", "save"])]
    check: Option<PathBuf>,

    /// Replay the calls of a saved history, and count the replays that fail
    #[arg(long, value_name = "FILE", conflicts_with = "suites")]
    replay: Option<PathBuf>,

    /// List the suites
    #[arg(long, conflicts_with_all = ["check", "replay"])]
    list: bool,

    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

fn create_suite_parser() -> impl TypedValueParser<Value = &'static Suite> {
    PossibleValuesParser::new(SUITES.iter().map(|suite| suite.name))
        .try_map(|name| Suite::find_by_name(&name).ok_or("unknown suite"))
}

fn parse_duration(text: &str) -> Result<Duration> {
    const ALLOWED_RANGE: RangeInclusive<Duration> =
        Duration::from_millis(10)..=Duration::from_hours(30 * 24);
    let duration = humantime::parse_duration(text)?;
    anyhow::ensure!(
        ALLOWED_RANGE.contains(&duration),
        "the duration must be from 10ms to 30days"
    );
    Ok(duration)
}

impl Args {
    fn to_settings(&self) -> Settings {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self
            .threads
            .map_or(cores.clamp(4, MAX_THREADS), usize::from);
        let (default, mib_to_bytes) = (Settings::with_threads(threads), |mib| u64::from(mib) << 20);
        Settings {
            threads,
            duration: self.duration.unwrap_or(default.duration),
            seed: self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
            write_percent: self.writes.unwrap_or(default.write_percent),
            hang_timeout: self.timeout.unwrap_or(default.hang_timeout),
            memory_limit: self.memory_limit.map_or(default.memory_limit, mib_to_bytes),
            leak_allowance: self
                .leak_allowance
                .map_or(default.leak_allowance, mib_to_bytes),
        }
    }

    /// Returns the table label for the runtime at `path`: its file name if unique, or else `path`.
    fn format_runtime_label(&self, path: &Path) -> String {
        let same_name = |other: &&PathBuf| other.file_name() == path.file_name();
        let is_unique = self.runtimes.iter().filter(same_name).count() == 1;
        let name = path
            .file_name()
            .filter(|_| is_unique)
            .unwrap_or(path.as_os_str());
        name.display().to_string()
    }
}

/// A runtime that is ready to be tested.
struct RuntimeUnderTest<'a> {
    runtime: Runtime,
    /// The path as specified on the command line.
    path: &'a Path,
    label: String,
    /// Keeps the built-in library on disk.
    _sdk: Option<Sdk>,
}

impl<'a> RuntimeUnderTest<'a> {
    fn new(args: &Args, runner: &StressRunner, path: &'a Path) -> Result<Self> {
        let sdk = (path.as_os_str() == BUILT_IN_RUNTIME)
            .then(Sdk::unpack)
            .transpose()?;
        Ok(Self {
            runtime: runner.probe_runtime(&sdk.as_ref().map_or(path.into(), Sdk::library_path))?,
            path,
            label: args.format_runtime_label(path),
            _sdk: sdk,
        })
    }
}

pub fn run_stress(args: &Args) -> Result<ExitCode> {
    let verdict = if args.list {
        list_suites(args.json).map(|()| Verdict::Pass)?
    } else if let Some(file) = &args.check {
        check_history(file, args.json)?
    } else {
        run_suites(args)?
    };
    Ok(ExitCode::from(match verdict {
        Verdict::Pass => 0,
        Verdict::Inconclusive => 3,
        _ => 1,
    }))
}

fn list_suites(json: bool) -> Result<()> {
    let out = &mut io::stdout();
    if json {
        return Ok(writeln!(out, "{:#}", serde_json::to_value(SUITES)?)?);
    }
    for Suite {
        name,
        promise,
        claim,
        ..
    } in SUITES
    {
        writeln!(out, "{name:21} {promise}  {claim}")?;
    }
    Ok(())
}

fn load_history(file: &Path) -> Result<History> {
    /// About 20 times the size of the largest history.
    const MAX_MIB: u64 = 1;
    crate::input_file::read_text_file(file, MAX_MIB)
        .and_then(|json| Ok(History::from_json(&json)?))
        .with_context(|| format!("cannot use {}", file.display()))
}

fn check_history(file: &Path, json: bool) -> Result<Verdict> {
    let history = load_history(file)?;
    let (out, calls) = (&mut io::stdout(), history.call_count());
    let (verdict, conclusion) = match history.is_linearizable() {
        _ if calls == 0 => (Verdict::Inconclusive, "has nothing to check".into()),
        Ok(true) => (Verdict::Pass, "is linearizable".into()),
        Ok(false) => (Verdict::Wrong, "is not linearizable".into()),
        Err(error) => (Verdict::Inconclusive, format!("needs fewer calls: {error}")),
    };
    if json {
        let is_linearizable =
            (verdict != Verdict::Inconclusive).then_some(verdict == Verdict::Pass);
        let document = serde_json::json!({ "linearizable": is_linearizable, "calls": calls });
        writeln!(out, "{document:#}")?;
    } else {
        writeln!(
            out,
            "{history}\n\n{verdict}: this history of {calls} calls {conclusion}"
        )?;
    }
    Ok(verdict)
}

fn run_suites(args: &Args) -> Result<Verdict> {
    let (worker, worker_args) = match hotsend_sdk::detect_emulator() {
        // Unlike its target path, this symlink stays valid if a build replaces the executable.
        None => ("/proc/self/exe".into(), vec![WORKER_SUBCOMMAND.into()]),
        Some(emulator) => (
            emulator.into(),
            vec![env::current_exe()?.into(), WORKER_SUBCOMMAND.into()],
        ),
    };
    let mut runner = StressRunner {
        worker,
        worker_args,
        settings: args.to_settings(),
        sender_library: Err("the sender library was not compiled".into()),
    };
    // Validate all inputs before running any suite.
    let replay_history = args.replay.as_deref().map(load_history).transpose()?;
    let subjects = args
        .runtimes
        .iter()
        .map(|path| RuntimeUnderTest::new(args, &runner, path));
    let subjects = subjects.collect::<Result<Vec<_>>>()?;
    if let Some(dir) = &args.save {
        fs::create_dir_all(dir).with_context(|| format!("cannot save in {}", dir.display()))?;
    }
    let suites = match (&replay_history, &args.suites[..]) {
        (Some(_), _) => Suite::find_by_name("random").into_iter().collect(),
        (None, []) => SUITES.iter().collect(),
        (None, selected) => selected.to_vec(),
    };
    let needs_senders = suites.iter().any(|suite| suite.name == "optimized-sends");
    let sender_library = needs_senders.then(SenderLibrary::compile);
    match &sender_library {
        Some(Ok(library)) => runner.sender_library = Ok(library.path.clone()),
        Some(Err(error)) => runner.sender_library = Err(format!("{error:#}")),
        None => {}
    }

    let labels = subjects
        .iter()
        .map(|subject| subject.label.clone())
        .collect();
    let mut report = Report::new(runner.settings, labels, suites.len(), args.json)?;
    for suite in suites {
        for subject in &subjects {
            let outcome = match &replay_history {
                Some(history) => runner.replay_history(&subject.runtime, history)?,
                None => runner.run_suite(&subject.runtime, suite, |partial_outcome| {
                    report.update_progress(suite, partial_outcome)
                })?,
            };
            let saved_path = args.save.as_deref().map(|dir| save_history(dir, &outcome));
            let saved_path = saved_path.transpose()?.flatten();
            let rerun = format_rerun_command(args, runner.settings, suite, subject.path, &outcome)?;
            report.add_run(SuiteRun {
                suite: suite.name,
                runtime: subject.label.clone(),
                rerun,
                saved: saved_path,
                outcome,
            })?;
        }
    }
    report.print_summary()
}

/// Saves the history of `outcome`, if any, to a new file in `dir`, and returns the file's path.
fn save_history(dir: &Path, outcome: &Outcome) -> Result<Option<String>> {
    let Some(evidence) = &outcome.evidence else {
        return Ok(None);
    };
    let mut number = 0;
    loop {
        number += 1;
        let path = dir.join(format!("history-{number}.json"));
        let write_result = fs::File::create_new(&path)
            .and_then(|mut file| file.write_all(evidence.history.to_json().as_bytes()));
        if !write_result
            .as_ref()
            .is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
        {
            write_result.with_context(|| format!("cannot write {}", path.display()))?;
            return Ok(Some(path.display().to_string()));
        }
    }
}

/// Returns the shell command that reruns `suite` on `runtime`.
fn format_rerun_command(
    args: &Args,
    settings: Settings,
    suite: &Suite,
    runtime: &Path,
    outcome: &Outcome,
) -> Result<String> {
    let mut arguments = vec!["hotsend".to_owned(), "stress".to_owned()];
    let mut push_option = |name: &str, value: Option<String>| {
        arguments.extend(
            value
                .into_iter()
                .flat_map(|value| [format!("--{name}"), value]),
        );
    };
    let format_path = |path: &Path| path.display().to_string();
    let time = |time| humantime::format_duration(time).to_string();
    push_option(
        "runtime",
        (runtime.as_os_str() != BUILT_IN_RUNTIME).then(|| format_path(runtime)),
    );
    if args.replay.is_some() {
        push_option("replay", args.replay.as_deref().map(format_path));
    } else {
        // Prefer the seed of the failing program, so that the `random` suite starts with it.
        let seed = outcome
            .evidence
            .as_ref()
            .filter(|_| outcome.verdict.is_failure());
        let seed = seed
            .and_then(|evidence| evidence.seed)
            .unwrap_or(settings.seed);
        push_option("suite", Some(suite.name.into()));
        push_option("threads", Some(settings.threads.to_string()));
        push_option("seed", Some(seed.to_string()));
    }
    push_option("duration", args.duration.map(time));
    push_option("writes", args.writes.map(|percent| percent.to_string()));
    push_option("timeout", args.timeout.map(time));
    push_option("memory-limit", args.memory_limit.map(|mib| mib.to_string()));
    push_option(
        "leak-allowance",
        args.leak_allowance.map(|mib| mib.to_string()),
    );
    Ok(shlex::try_join(arguments.iter().map(String::as_str))?)
}

/// Runs one suite on behalf of the parent `hotsend stress` process.
pub fn run_worker(job: &str) -> Result<ExitCode> {
    // SAFETY: the library in `job` is hotsend or a runtime that the user specified, and this
    // process has loaded no other runtime.
    match unsafe { hotsend_stress::run_worker(job) }? {}
}
