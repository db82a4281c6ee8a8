//! Prints stress results: one row per finished suite, then failure details and a summary; or JSON.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use console::{StyledObject, style};
use hotsend_stress::{LastCalls, Measurement, MemorySample, Outcome, Settings, Suite, Verdict};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::number_format;

/// Runs of at least this duration also print their memory usage over time.
const LONG_RUN_THRESHOLD: Duration = Duration::from_secs(30);

/// Limits on the length of printed lists. `--json` output is not truncated.
const MAX_THREAD_LINES: usize = 6;
const MAX_RECENT_CALLS: usize = 3;
const MAX_STDERR_LINES: usize = 40;

/// The result of one suite on one runtime.
#[derive(Serialize)]
pub struct SuiteRun {
    pub suite: &'static str,
    pub runtime: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The shell command that reruns the suite.
    pub rerun: String,
    /// The path of the saved history file, if any.
    pub saved: Option<String>,
}

pub struct Report {
    settings: Settings,
    runtimes: Vec<String>,
    runs: Vec<SuiteRun>,
    json: bool,
    bar: ProgressBar,
}

fn apply_status_style<T>(text: T, status: Verdict) -> StyledObject<T> {
    match status {
        Verdict::Pass => style(text).green(),
        Verdict::NotApplicable => style(text).dim(),
        Verdict::Inconclusive => style(text).yellow(),
        _ => style(text).red().bold(),
    }
}

fn format_mebibytes(bytes: u64) -> String {
    format!("{:.1}", bytes as f64 / f64::from(1 << 20))
}

impl Report {
    pub fn new(
        settings: Settings,
        runtimes: Vec<String>,
        suite_count: usize,
        json: bool,
    ) -> Result<Self> {
        let bar_style =
            ProgressStyle::with_template("{bar:21.cyan/black.bright} {percent:>3}%  {wide_msg}")?;
        let bar = ProgressBar::new(1000 * (suite_count * runtimes.len()) as u64)
            .with_style(bar_style.progress_chars("━╸─"))
            .with_finish(ProgressFinish::AndClear);
        let runs = Vec::new();
        let report = Self {
            settings,
            runtimes,
            runs,
            json,
            bar,
        };

        let Settings {
            threads,
            write_percent,
            seed,
            ..
        } = settings;
        let duration = humantime::format_duration(settings.duration);
        report.print_line(&format!(
            "threads: {threads}, each suite: {duration}, writes: {write_percent}%, seed: {seed}\n"
        ))?;
        let measurements = ["calls/s", "p50", "p99", "p99.9", "MiB"].map(String::from);
        report.print_line(
            &style(report.format_row("suite", "runtime", &"verdict", &measurements))
                .dim()
                .to_string(),
        )?;
        Ok(report)
    }

    /// Prints a line of the table, above the progress bar.
    fn print_line(&self, line: &str) -> io::Result<()> {
        if self.json {
            return Ok(());
        }
        self.bar.suspend(|| writeln!(io::stdout(), "{line}"))
    }

    fn format_row(
        &self,
        suite: &str,
        runtime: &str,
        status: &dyn Display,
        measurements: &[String],
    ) -> String {
        let width = self
            .runtimes
            .iter()
            .map(|name| name.chars().count())
            .fold(7, usize::max);
        let measurements: String = measurements
            .iter()
            .map(|measurement| format!("{measurement:>8}"))
            .collect();
        format!("{suite:21} {runtime:width$}  {status:12}{measurements}")
            .trim_end()
            .into()
    }

    /// Updates the progress bar with the `partial_outcome` of the running `suite`.
    pub fn update_progress(&self, suite: &Suite, partial_outcome: &Outcome) {
        let fraction = partial_outcome
            .elapsed()
            .div_duration_f64(self.settings.duration)
            .min(1.0);
        self.bar
            .set_position(1000 * self.runs.len() as u64 + (1000.0 * fraction) as u64);
        self.bar.set_message(format!(
            "{} on {}: {} calls/s",
            suite.name,
            self.runtimes[self.runs.len() % self.runtimes.len()],
            number_format::format_rate(partial_outcome.calls, partial_outcome.elapsed())
        ));
    }

    pub fn add_run(&mut self, run: SuiteRun) -> Result<()> {
        let outcome = &run.outcome;
        let is_first = self.runs.len().is_multiple_of(self.runtimes.len());
        let suite = if is_first { run.suite } else { "" };
        let status = apply_status_style(outcome.verdict, outcome.verdict);
        let measurements = if outcome.verdict == Verdict::NotApplicable {
            vec![format!(
                " {}",
                style(outcome.message.as_deref().unwrap_or_default()).dim()
            )]
        } else {
            let latency = outcome
                .latency_ns
                .map(|percentiles| [percentiles.p50, percentiles.p99, percentiles.p999]);
            let latency =
                latency.map(|times| times.map(|time| number_format::format_time(time as f64)));
            let [p50, p99, p999] = latency.unwrap_or_else(|| ["-"; 3].map(String::from));
            let rate = number_format::format_rate(outcome.calls, outcome.elapsed());
            let peak = Some(outcome.peak_bytes).filter(|&bytes| bytes > 0);
            vec![
                rate,
                p50,
                p99,
                p999,
                peak.map_or("-".into(), format_mebibytes),
            ]
        };
        self.print_line(&self.format_row(suite, &run.runtime, &status, &measurements))?;
        for measurement in &outcome.measurements {
            self.print_line(&format_measurement(measurement))?;
        }
        if outcome.elapsed() >= LONG_RUN_THRESHOLD && outcome.processes == 1 {
            self.print_line(&format_memory_samples(&outcome.memory))?;
        }
        self.runs.push(run);
        Ok(())
    }

    /// Returns the number of runs on the runtime at `runtime_index` whose verdict matches.
    fn count_runs(&self, runtime_index: usize, predicate: fn(Verdict) -> bool) -> usize {
        let runs = self
            .runs
            .iter()
            .skip(runtime_index)
            .step_by(self.runtimes.len());
        runs.filter(|run| predicate(run.outcome.verdict)).count()
    }

    /// Returns the verdict of all suites on the runtime at `runtime_index`.
    fn combine_verdicts(&self, runtime_index: usize) -> Verdict {
        let has_run = |predicate| self.count_runs(runtime_index, predicate) > 0;
        if has_run(Verdict::is_failure) {
            Verdict::Wrong
        } else if has_run(|verdict| verdict == Verdict::Inconclusive)
            || !has_run(|verdict| verdict == Verdict::Pass)
        {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    /// Prints the failure details and the summary. Returns the verdict of the whole run.
    pub fn print_summary(self) -> Result<Verdict> {
        self.bar.finish_and_clear();
        let out = &mut io::stdout().lock();
        let verdicts =
            Vec::from_iter((0..self.runtimes.len()).map(|index| self.combine_verdicts(index)));
        let verdict = [Verdict::Wrong, Verdict::Inconclusive]
            .into_iter()
            .find(|verdict| verdicts.contains(verdict))
            .unwrap_or(Verdict::Pass);
        if self.json {
            let document = serde_json::json!({
                "version": 2,
                "threads": self.settings.threads,
                "seconds_per_suite": self.settings.duration.as_secs_f64(),
                "write_percent": self.settings.write_percent,
                "seed": self.settings.seed,
                "passed": verdict == Verdict::Pass,
                "runs": self.runs,
            });
            writeln!(out, "{document:#}")?;
            return Ok(verdict);
        }

        for run in &self.runs {
            write_run_details(out, run)?;
        }
        writeln!(out)?;
        for (index, name) in self.runtimes.iter().enumerate() {
            let passed = self.count_runs(index, |verdict| verdict == Verdict::Pass);
            let failed = self.count_runs(index, Verdict::is_failure);
            let inconclusive = self.count_runs(index, |verdict| verdict == Verdict::Inconclusive);
            let skipped = self.count_runs(index, |verdict| verdict == Verdict::NotApplicable);
            let line = format!(
                "{name}: {passed} passed, {failed} failed, {inconclusive} inconclusive, {skipped} not applicable"
            );
            writeln!(out, "{}", apply_status_style(line, verdicts[index]))?;
        }
        Ok(verdict)
    }
}

fn format_measurement(measurement: &Measurement) -> String {
    let Measurement {
        name,
        value,
        limit,
        unit,
        attempt_count,
    } = measurement;
    let line =
        format!("  {name:28}{value:8.2}{unit}  limit {limit:.2}{unit}, attempt {attempt_count}");
    if measurement.is_within_limit() {
        line
    } else {
        apply_status_style(line, Verdict::Slow).to_string()
    }
}

/// Formats up to ten evenly spaced `samples`, ending with the last.
fn format_memory_samples(samples: &[MemorySample]) -> String {
    let selected_samples = samples
        .iter()
        .rev()
        .step_by(samples.len().div_ceil(10).max(1))
        .rev();
    let (times, sizes): (String, String) = selected_samples
        .map(|sample| {
            (
                format!("{:>7.0}", sample.seconds),
                format!("{:>7}", format_mebibytes(sample.bytes)),
            )
        })
        .unzip();
    format!("  seconds{times}\n  MiB    {sizes}")
}

/// Writes the details of `run` that its table row omits.
fn write_run_details(out: &mut impl Write, run: &SuiteRun) -> io::Result<()> {
    let SuiteRun {
        suite,
        runtime,
        outcome,
        ..
    } = run;
    let is_failure = outcome.verdict.is_failure();
    let evidence = outcome.evidence.as_ref();
    let replayed = evidence.filter(|evidence| evidence.replays > 0);
    if !is_failure
        && outcome.verdict != Verdict::Inconclusive
        && replayed.is_none()
        && run.saved.is_none()
    {
        return Ok(());
    }

    let status = apply_status_style(outcome.verdict, outcome.verdict);
    writeln!(out, "\n{status} {} on {runtime}", style(suite).bold())?;
    let mut lines: Vec<String> = outcome.message.iter().cloned().collect();
    lines.extend(format_thread_traces(&outcome.threads));
    lines.extend(
        outcome
            .stderr
            .lines()
            .take(MAX_STDERR_LINES)
            .map(|line| format!("| {line}")),
    );
    // After a crash, the last history received is not the one that caused the failure.
    if let Some(evidence) = evidence.filter(|_| outcome.verdict == Verdict::Wrong) {
        let timeline = format!("\n{}\n\n", evidence.history);
        lines.extend(timeline.lines().map(|line| format!("  {line}")));
        let (before, after) = (evidence.original_calls, evidence.history.call_count());
        lines.extend((after < before).then(|| format!("shrunk from {before} calls to {after}")));
    }
    lines.extend(replayed.map(|evidence| {
        format!(
            "failed in {} of {} replays",
            evidence.recurrences, evidence.replays
        )
    }));
    lines.extend(run.saved.iter().map(|path| format!("saved: {path}")));
    lines.extend(is_failure.then(|| format!("rerun: {}", run.rerun)));
    lines
        .iter()
        .try_for_each(|line| writeln!(out, "{}", format!("  {line}").trim_end()))
}

/// Formats each thread's last calls. Threads inside the runtime come first, and threads with
/// identical calls share a line.
fn format_thread_traces(threads: &[LastCalls]) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for LastCalls {
        thread,
        recent,
        inside,
    } in threads
    {
        let latest = &recent[recent.len().saturating_sub(MAX_RECENT_CALLS)..];
        groups
            .entry((inside.is_none(), *inside, latest))
            .or_default()
            .push(thread);
    }
    let mut lines: Vec<_> = (groups.iter().take(MAX_THREAD_LINES))
        .map(|((_, inside, latest), threads)| {
            let thread_label = match threads[..] {
                [only] => format!("thread {only}"),
                _ => format!("thread {} and {} more", threads[0], threads.len() - 1),
            };
            let location = inside.map_or("outside the runtime".into(), |call| format!("in {call}"));
            format!(
                "{thread_label}: {location}; last calls: {}",
                latest.join(", ")
            )
        })
        .collect();
    let omitted_count: usize = groups.values().skip(MAX_THREAD_LINES).map(Vec::len).sum();
    lines.extend(
        (omitted_count > 0)
            .then(|| format!("other threads: {omitted_count} (use --json to list all)")),
    );
    lines
}
