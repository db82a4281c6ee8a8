//! Formats benchmark results as a table.

use console::Alignment::{Left, Right};
use hotsend_bench::Results;
use hotsend_bench::analysis::{Summary, TargetStatus};
use hotsend_bench::results::{Benchmark, BenchmarkResult, Metric, RuntimeResult, Section, Target};
use hotsend_bench::stats::Ratio;

use crate::number_format;
use crate::table::{CellStyle, StyledText, Table};

/// A warning is printed if the writer sustains less than this fraction of its requested rate.
const MIN_WRITE_RATE_FRACTION: f64 = 0.8;

pub fn build_table(results: &Results) -> Table {
    let names = results
        .runtimes
        .iter()
        .map(|runtime| (&*runtime.name, Right));
    let analysis_columns = [
        ("speed-up", Right),
        ("99% interval", Left),
        ("target", Left),
    ];
    let section = |(section, benchmarks): (&Section, &[BenchmarkResult])| {
        let rows = benchmarks
            .iter()
            .map(|benchmark_result| build_row(results, benchmark_result));
        (
            CellStyle::Plain.style_text(section.heading()),
            rows.collect(),
        )
    };
    Table {
        columns: names
            .chain(analysis_columns)
            .map(|(name, alignment)| (CellStyle::Plain.style_text(name), alignment))
            .collect(),
        sections: results.group_by_section().map(section).collect(),
        notes: [
            format_summaries(results),
            format_result_notes(results),
            format_environment_notes(results),
        ]
        .concat(),
    }
}

pub fn format_measurement(benchmark: &Benchmark, result: &RuntimeResult) -> StyledText {
    match (result, result.median()) {
        (_, Some(bytes)) if benchmark.metric == Metric::Memory => {
            CellStyle::Plain.style_text(number_format::format_size(bytes))
        }
        (_, Some(nanoseconds)) => {
            CellStyle::Plain.style_text(number_format::format_time(nanoseconds))
        }
        (RuntimeResult::Failed(_), _) => CellStyle::Failure.style_text("fails"),
        _ => CellStyle::Dim.style_text("-"),
    }
}

pub fn format_factor(ratio: f64) -> String {
    number_format::format_ratio(ratio) + "x"
}

pub fn format_interval(ratio: Ratio) -> StyledText {
    CellStyle::Dim.style_text(format!(
        "{} to {}",
        number_format::format_ratio(ratio.low),
        number_format::format_ratio(ratio.high)
    ))
}

/// Returns the style for `speed_up`: faster, within noise, or slower.
pub fn select_speed_up_style(speed_up: Ratio) -> CellStyle {
    match speed_up.value {
        _ if speed_up.is_within_noise_of(1.0) => CellStyle::Dim,
        1.0.. => CellStyle::Success,
        _ => CellStyle::Failure,
    }
}

fn build_row(results: &Results, benchmark_result: &BenchmarkResult) -> Vec<StyledText> {
    let BenchmarkResult {
        benchmark,
        runtime_results,
    } = benchmark_result;
    let footnote_marker = if results.is_oversubscribed(benchmark) {
        " †"
    } else {
        ""
    };
    let mut row =
        vec![CellStyle::Plain.style_text(format!("{}{footnote_marker}", benchmark.title))];
    row.extend(
        runtime_results
            .iter()
            .map(|result| format_measurement(benchmark, result)),
    );
    row.extend(
        match benchmark_result
            .compute_speed_up()
            .filter(|_| benchmark.section != Section::Floors)
        {
            Some(ratio) if ratio.is_within_noise_of(1.0) => {
                [CellStyle::Plain.style_text("tie"), format_interval(ratio)]
            }
            Some(ratio) => [
                select_speed_up_style(ratio).style_text(format_factor(ratio.value)),
                format_interval(ratio),
            ],
            None => [
                CellStyle::Plain.style_text(""),
                CellStyle::Plain.style_text(""),
            ],
        },
    );
    row.push(format_targets(results, benchmark_result));
    row
}

fn format_targets(results: &Results, benchmark_result: &BenchmarkResult) -> StyledText {
    let mut worst = TargetStatus::Met;
    let describe = |target: &Target| {
        let (ratio, status) = results.evaluate_target(benchmark_result, target)?;
        worst = worst.max(status);
        let status_label = match status {
            TargetStatus::Met => "met",
            TargetStatus::AllowedLoss => "a loss, within the limit",
            TargetStatus::Tied => "within noise",
            TargetStatus::Missed => "MISSED",
        };
        Some(match target {
            Target::Peer(minimum) => format!("{}: {status_label}", format_factor(*minimum)),
            Target::Within(maximum, id) => {
                let base = match benchmark_result.benchmark.section {
                    Section::Programs => "C++",
                    Section::Growth => "1x",
                    Section::TwoThreads => "1 thread",
                    _ => id,
                };
                format!(
                    "≤ {} {base}: {status_label} ({})",
                    format_factor(*maximum),
                    format_factor(ratio.value)
                )
            }
        })
    };
    let text = Vec::from_iter(
        benchmark_result
            .benchmark
            .targets
            .iter()
            .filter_map(describe),
    )
    .join("; ");
    match worst {
        TargetStatus::Met => CellStyle::Dim.style_text(text),
        TargetStatus::AllowedLoss | TargetStatus::Tied => CellStyle::Warning.style_text(text),
        TargetStatus::Missed => CellStyle::Failure.style_text(text),
    }
}

/// Returns a summary of each section, and one of every row that has a peer.
fn format_summaries(results: &Results) -> Vec<StyledText> {
    let format_summary = |title: &str, summary: Option<Summary>, target: &str| {
        let summary = summary?;
        Some(CellStyle::Plain.style_text(format!(
            "{title}, {} rows: geometric mean {}, median {}, worst {}, {} under 1x.{target}",
            summary.benchmark_count,
            format_factor(summary.mean),
            format_factor(summary.median),
            format_factor(summary.worst),
            summary.loss_count,
        )))
    };
    let summarize_section = |(section, _): (&Section, _)| {
        let target = match section {
            Section::Floors => return None,
            Section::Programs | Section::HeldOutPrograms => " Target: mean 3x, worst 2x.",
            Section::SameBinaryPrograms => " Target: mean 1.6x.",
            Section::Operations => " Target: median 3x, worst 1x.",
            _ => "",
        };
        let summary = results.summarize_speed_ups(|other| other == section);
        format_summary(section.heading(), summary, target)
    };
    let cxx_summary = results.summarize_speed_ups_over_cxx();
    let total_summary = results.summarize_speed_ups(|section| *section != Section::Floors);
    results
        .group_by_section()
        .map(summarize_section)
        .chain([
            format_summary(
                "Whole programs against C++",
                cxx_summary,
                " Target: mean 1x.",
            ),
            format_summary("Everything", total_summary, ""),
        ])
        .flatten()
        .collect()
}

/// Returns notes on individual results: custom parameters, failures and warnings.
fn format_result_notes(results: &Results) -> Vec<StyledText> {
    let mut notes = Vec::new();
    for BenchmarkResult {
        benchmark,
        runtime_results,
    } in &results.benchmarks
    {
        if benchmark.section == Section::Custom {
            notes.push(
                CellStyle::Dim.style_text(format!("{}: {}", benchmark.id, benchmark.parameters)),
            );
        }
        for (result, runtime) in runtime_results.iter().zip(&results.runtimes) {
            let (name, id) = (&runtime.name, &benchmark.id);
            match *result {
                RuntimeResult::Failed(ref cause) => {
                    notes.push(CellStyle::Failure.style_text(format!("{name} fails {id}: {cause}")))
                }
                RuntimeResult::Measurements {
                    writes_per_second: rate,
                    ..
                } if rate < MIN_WRITE_RATE_FRACTION * f64::from(benchmark.parameters.writes) => {
                    notes.push(CellStyle::Warning.style_text(format!(
                        "{name} sustained only {rate} writes per second in {id}."
                    )));
                }
                _ => {}
            }
        }
    }
    if results
        .benchmarks
        .iter()
        .any(|benchmark_result| results.is_oversubscribed(&benchmark_result.benchmark))
    {
        notes.push(
            CellStyle::Warning.style_text(
                "† More threads than cores: the measurement includes waiting for a CPU.",
            ),
        );
    }
    notes
}

fn format_environment_notes(results: &Results) -> Vec<StyledText> {
    let mut lines = vec![
        "Times are per operation and thread. A speed-up is the best peer's measurement divided by the first column's.".into(),
        format!("{}; {}.", results.machine, results.date),
    ];
    lines.extend(results.runtimes.iter().map(|runtime| format!("{runtime}.")));
    let program_compiler = results.program_compiler.iter();
    lines.extend(program_compiler.map(|compiler| format!("Whole programs under {compiler}.")));
    lines
        .iter()
        .map(|line| CellStyle::Dim.style_text(line))
        .collect()
}
