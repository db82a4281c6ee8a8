//! `hotsend compare`: detects performance regressions between two benchmark runs.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use console::Alignment::{Left, Right};
use hotsend_bench::Results;
use hotsend_bench::analysis::{self, Change, Comparison};
use hotsend_bench::results::Section;

use crate::bench::results_table::{format_factor, format_interval, format_measurement};
use crate::table::{CellStyle, StyledText, Table};

/// The exit status when no benchmark regressed for certain, but one may have.
const INCONCLUSIVE_STATUS: u8 = 3;

/// Exits with status 1 if a benchmark of the first runtime regressed or no longer runs, and with
/// status 3 if noise leaves the comparison inconclusive.
#[derive(clap::Args)]
pub struct Args {
    /// The baseline results file, from `hotsend bench --json`
    old: PathBuf,
    /// The results file to compare with the baseline
    new: PathBuf,
    /// A change is significant if its whole 99% confidence interval exceeds this percentage
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0)]
    threshold: f64,
}

pub fn run_compare(args: &Args) -> Result<ExitCode> {
    let threshold = args.threshold;
    ensure!(
        (0.0..=1000.0).contains(&threshold),
        "the threshold must be from 0 to 1000, not {threshold}"
    );
    let (old, new) = (
        crate::bench::load_results(&args.old)?,
        crate::bench::load_results(&args.new)?,
    );
    let comparisons = analysis::compare_results(&old, &new, 1.0 + threshold / 100.0)?;

    let regressions = Vec::from_iter(
        comparisons
            .iter()
            .filter(|comparison| comparison.is_regression())
            .map(|comparison| &*comparison.benchmark.id),
    );
    let mut notes = collect_warnings(&old, &new, &comparisons);
    let undecided =
        Vec::from_iter(comparisons.iter().filter_map(|comparison| {
            Some((&*comparison.benchmark.id, comparison.required_rounds()?))
        }));
    let mut exit_code = ExitCode::SUCCESS;
    if let Some(rounds) = undecided.iter().map(|&(_, rounds)| rounds).max() {
        let ids = Vec::from_iter(undecided.iter().map(|&(id, _)| id)).join(", ");
        notes.push(CellStyle::Warning.style_text(format!(
            "Inconclusive: {ids} may be worse by more than {threshold}%. Measure both again with --rounds {rounds}."
        )));
        exit_code = INCONCLUSIVE_STATUS.into();
    }
    if !regressions.is_empty() {
        notes.push(
            CellStyle::Failure.style_text(format!("Regressions: {}", regressions.join(", "))),
        );
        exit_code = ExitCode::FAILURE;
    } else if undecided.is_empty() {
        notes.push(
            CellStyle::Success
                .style_text(format!("No benchmark is worse by more than {threshold}%.")),
        );
    }
    let columns = [
        ("old", Right),
        ("new", Right),
        ("new/old", Right),
        ("99% interval", Left),
        ("", Left),
    ];
    let section = |comparisons: &[Comparison]| {
        (
            CellStyle::Plain.style_text(comparisons[0].benchmark.section.heading()),
            comparisons.iter().map(build_row).collect(),
        )
    };
    let table = Table {
        columns: columns
            .map(|(name, alignment)| (CellStyle::Plain.style_text(name), alignment))
            .into(),
        sections: comparisons
            .chunk_by(|a, b| a.benchmark.section == b.benchmark.section)
            .map(section)
            .collect(),
        notes,
    };
    table.write_terminal(&mut io::stdout())?;
    Ok(exit_code)
}

fn build_row(comparison: &Comparison) -> Vec<StyledText> {
    let (ratio, label) = match comparison.change {
        Change::Better(ratio) => (Some(ratio), CellStyle::Success.style_text("better")),
        Change::Tie(ratio) => (Some(ratio), CellStyle::Dim.style_text("tie")),
        Change::Inconclusive {
            ratio,
            required_rounds,
        } => (
            Some(ratio),
            CellStyle::Warning.style_text(format!("inconclusive: needs {required_rounds} rounds")),
        ),
        Change::Worse(ratio) => (Some(ratio), CellStyle::Failure.style_text("worse")),
        Change::Broken => (None, CellStyle::Failure.style_text("no longer runs")),
        Change::NoBaseline => (None, CellStyle::Dim.style_text("no baseline")),
    };
    vec![
        CellStyle::Plain.style_text(&comparison.benchmark.title),
        format_measurement(comparison.benchmark, comparison.old),
        format_measurement(comparison.benchmark, comparison.new),
        CellStyle::Plain
            .style_text(ratio.map_or_else(String::new, |ratio| format_factor(ratio.value))),
        ratio.map_or_else(|| CellStyle::Plain.style_text(""), format_interval),
        label,
    ]
}

/// Returns warnings about conditions that make the comparison less reliable.
fn collect_warnings(old: &Results, new: &Results, comparisons: &[Comparison]) -> Vec<StyledText> {
    let mut warnings = Vec::new();
    if old.machine != new.machine {
        warnings.push(format!(
            "The machines differ: {}, then {}.",
            old.machine, new.machine
        ));
    }
    let (before, after) = (&old.runtimes[0], &new.runtimes[0]);
    if (&before.name, &before.compiler) != (&after.name, &after.compiler) {
        warnings.push(format!("The subjects differ: {before}, then {after}."));
    }
    let has_changed =
        |comparison: &Comparison| matches!(comparison.change, Change::Better(_) | Change::Worse(_));
    if comparisons.iter().any(|comparison| {
        comparison.benchmark.section == Section::Floors && has_changed(comparison)
    }) {
        warnings
            .push("A baseline changed, so the machine's speed differed between the runs.".into());
    }
    let compared: HashSet<_> = comparisons
        .iter()
        .map(|comparison| &comparison.benchmark.id)
        .collect();
    let ids = old
        .benchmarks
        .iter()
        .chain(&new.benchmarks)
        .map(|result| &result.benchmark.id);
    let mut seen = HashSet::new();
    let skipped_ids = Vec::from_iter(
        ids.filter(|&id| !compared.contains(id) && seen.insert(id))
            .map(String::as_str),
    );
    if !skipped_ids.is_empty() {
        warnings.push(format!(
            "Not in both runs with the same parameters: {}.",
            skipped_ids.join(", ")
        ));
    }
    warnings
        .iter()
        .map(|warning| CellStyle::Warning.style_text(warning))
        .collect()
}
