//! `hotsend demo`: sends on every core while other threads modify classes. The default subcommand.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use console::style;
use hotsend_sdk::Sdk;
use hotsend_stress::demo::{CheckSummary, Demo, RunStats, WRITER_COUNT};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use crate::number_format;

const DURATION_WITHOUT_WRITERS: Duration = Duration::from_millis(1500);
const DURATION_WITH_WRITERS: Duration = Duration::from_millis(2500);

#[derive(Default, clap::Args)]
pub struct Args {
    /// Run on this libobjc instead of hotsend's
    #[arg(long, value_name = "PATH")]
    runtime: Option<PathBuf>,
}

pub fn run_demo(args: &Args) -> Result<ExitCode> {
    let sdk;
    let (name, library) = match &args.runtime {
        Some(path) => (path.display().to_string(), path::absolute(path)?),
        None => {
            sdk = Sdk::unpack()?;
            (
                format!("hotsend {}", env!("CARGO_PKG_VERSION")),
                sdk.library_path(),
            )
        }
    };
    let sender_count = thread::available_parallelism().map_or(1, NonZero::get);
    // SAFETY: `library` is hotsend or a runtime that the user specified, and this process has
    // loaded no other runtime.
    let demo = unsafe { Demo::new(&library, sender_count) }?;

    let out = &mut io::stdout();
    writeln!(
        out,
        "\n  {}: changing classes while every core is sending\n",
        style(name).bold()
    )?;
    writeln!(
        out,
        "  A thread on each core ({sender_count}) sends messages and checks every result."
    )?;
    writeln!(
        out,
        "  Then {WRITER_COUNT} more threads swizzle and add the same methods continuously.\n"
    )?;
    if cfg!(debug_assertions) {
        writeln!(
            out,
            "  {}\n",
            style("This is a debug build; --release is far faster.").yellow()
        )?;
    }

    let heading = format!(
        "{:16}{:>12}{:>16}{:>14}",
        "", "sends/s", "CPU per send", "changes/s"
    );
    writeln!(out, "  {}", style(heading).dim())?;
    let without_writers = run_phase(
        out,
        &demo,
        "without writers",
        DURATION_WITHOUT_WRITERS,
        false,
    )?;
    let with_writers = run_phase(out, &demo, "with writers", DURATION_WITH_WRITERS, true)?;
    let check_results = demo.finish();

    writeln!(out)?;
    let violations =
        print_check_result(
            out,
            &check_results.replacements,
            "replacements",
            "stale methods",
        )? + print_check_result(
            out,
            &check_results.exchanges,
            "exchanges",
            "torn or stale pairs",
        )? + print_check_result(out, &check_results.additions, "additions", "lost methods")?;
    let summary = format!(
        "{} sends checked, violations: {}",
        HumanCount(without_writers.send_count + with_writers.send_count),
        HumanCount(violations)
    );
    if violations > 0 {
        writeln!(out, "\n  {}\n", style(summary).red().bold())?;
        return Ok(ExitCode::FAILURE);
    }
    writeln!(out, "\n  {}\n", style(summary).green().bold())?;
    Ok(ExitCode::SUCCESS)
}

/// Runs one phase with a progress bar, then replaces the bar with the phase's table row.
fn run_phase(
    out: &mut impl Write,
    demo: &Demo,
    label: &'static str,
    duration: Duration,
    has_writers: bool,
) -> Result<RunStats> {
    let bar_style =
        ProgressStyle::with_template("  {prefix:16}{msg:>12}  {bar:28.cyan/black.bright}")?;
    let bar = ProgressBar::new(duration.as_millis() as u64)
        .with_style(bar_style.progress_chars("━╸─"))
        .with_prefix(label)
        .with_finish(ProgressFinish::AndClear);
    let throughput = demo.run_senders(duration, has_writers, move |throughput| {
        bar.set_message(number_format::format_rate(
            throughput.send_count,
            throughput.elapsed,
        ));
        bar.set_position(throughput.elapsed.as_millis() as u64);
    });

    let sends = style(number_format::format_rate(
        throughput.send_count,
        throughput.elapsed,
    ))
    .cyan()
    .bold();
    let cost = number_format::format_time(
        throughput.sender_time.as_nanos() as f64 / throughput.send_count.max(1) as f64,
    );
    let changes = number_format::format_rate(throughput.change_count, throughput.elapsed);
    writeln!(out, "  {label:16}{sends:>12}{cost:>16}{changes:>14}")?;
    Ok(throughput)
}

/// Prints the result for one kind of change and returns its violation count.
fn print_check_result(
    out: &mut impl Write,
    result: &CheckSummary,
    change_label: &str,
    violation_label: &str,
) -> Result<u64> {
    let status = match result.violation_count {
        0 => style("ok  ").green(),
        _ => style("FAIL").red().bold(),
    };
    let (change_count, violation_count) = (
        HumanCount(result.change_count).to_string(),
        HumanCount(result.violation_count),
    );
    writeln!(
        out,
        "  {status}{change_count:>12} {change_label:14}{violation_count} {violation_label}"
    )?;
    if let Some(first) = &result.first_violation {
        writeln!(out, "        {}", style(first).red())?;
    }
    Ok(result.violation_count)
}
