//! Renders benchmark results as SVG charts. Plotters escapes the text.

use anyhow::Result;
use hotsend_bench::Results;
use hotsend_bench::results::{BenchmarkResult, Section};
use hotsend_bench::stats::Ratio;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::results_table::{format_factor, select_speed_up_style};
use crate::number_format;
use crate::table::{CellStyle, escape_control_characters};

const FONT: (&str, u32) = ("sans-serif", 16);
const GRID: RGBColor = RGBColor(228, 228, 228);
const BAR_HEIGHT: u32 = 20;

/// The Okabe-Ito colour-blind-safe palette.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

fn render_svg(
    size: (u32, u32),
    draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    area.fill(&WHITE)?;
    draw(&area)?;
    area.present()?;
    drop(area);
    Ok(svg)
}

/// Renders one bar per benchmark that has a speed-up, on a logarithmic scale. Omits sweeps, which
/// have their own charts, and the variants that would duplicate other bars.
pub fn render_speed_up_chart(results: &Results) -> Result<Option<String>> {
    let bar = |result: &BenchmarkResult| match result.benchmark.section {
        Section::Floors
        | Section::TwoThreads
        | Section::Sweep(_)
        | Section::MultithreadedPrograms
        | Section::SameBinaryPrograms => None,
        Section::Programs | Section::HeldOutPrograms => Some((
            format!("program: {}", result.benchmark.title),
            result.compute_speed_up()?,
        )),
        Section::Sends => Some((
            format!("send: {}", result.benchmark.title),
            result.compute_speed_up()?,
        )),
        Section::Startup => Some((
            format!("start-up: {}", result.benchmark.title),
            result.compute_speed_up()?,
        )),
        _ => Some((result.benchmark.title.clone(), result.compute_speed_up()?)),
    };
    let bars: Vec<(String, Ratio)> = results.benchmarks.iter().rev().filter_map(bar).collect();
    if bars.is_empty() {
        return Ok(None);
    }
    let bounds = || {
        bars.iter()
            .flat_map(|(_, ratio)| [ratio.low.log2(), ratio.high.log2()])
    };
    let (minimum, maximum) = (bounds().fold(-0.5, f64::min), bounds().fold(1.0, f64::max));
    // Reserve space on the right for the longest bar's label.
    let x_range = minimum - 0.1..maximum + (maximum - minimum) / 8.0;

    let size = (900, BAR_HEIGHT * bars.len() as u32 + 70);
    let svg = render_svg(size, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .margin_left(290)
            .x_label_area_size(50)
            .build_cartesian_2d(x_range, -0.6..bars.len() as f64 - 0.4)?;
        let subject = escape_control_characters(&results.runtimes[0].name);
        chart
            .configure_mesh()
            .disable_y_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_label_formatter(&|power| format_factor(power.exp2()))
            .x_desc(format!(
                "Speed-up of {subject} over the best peer, with its 99% interval"
            ))
            .draw()?;
        let anchored_style = |side| TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
        for (index, (title, ratio)) in bars.iter().enumerate() {
            let (y, [value, low, high]) = (
                index as f64,
                [ratio.value, ratio.low, ratio.high].map(f64::log2),
            );
            let (colour, label) = match select_speed_up_style(*ratio) {
                CellStyle::Success => (COLOURS[0], format_factor(ratio.value)),
                CellStyle::Failure => (COLOURS[1], format_factor(ratio.value)),
                _ => (RGBColor(150, 150, 150), "tie".into()),
            };
            let plot = chart.plotting_area();
            plot.draw(&Rectangle::new(
                [(0.0, y - 0.35), (value, y + 0.35)],
                colour.filled(),
            ))?;
            plot.draw(&PathElement::new([(low, y), (high, y)], BLACK))?;
            let (x, y) = chart.backend_coord(&(high.max(0.0), y));
            area.draw_text(&label, &anchored_style(HPos::Left), (x + 6, y))?;
            area.draw_text(
                &escape_control_characters(title),
                &anchored_style(HPos::Right),
                (284, y),
            )?;
        }
        let baseline = [(0.0, -0.6), (0.0, bars.len() as f64 - 0.4)];
        Ok(chart
            .plotting_area()
            .draw(&PathElement::new(baseline, BLACK))?)
    });
    svg.map(Some)
}

/// Renders one line per runtime through the `benchmarks` of one sweep.
pub fn render_sweep_chart(results: &Results, benchmarks: &[BenchmarkResult]) -> Result<String> {
    let medians = || {
        benchmarks
            .iter()
            .flat_map(|result| &result.runtime_results)
            .filter_map(|result| result.median())
    };
    let y_max = medians().fold(1.0, f64::max) * 1.1;
    render_svg((460, 320), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(12)
            .x_label_area_size(28)
            .y_label_area_size(64)
            .build_cartesian_2d(-0.4..benchmarks.len() as f64 - 0.6, 0.0..y_max)?;
        let label = |&x: &f64| match benchmarks.get(x as usize) {
            Some(BenchmarkResult { benchmark, .. }) if x.fract() == 0.0 => {
                escape_control_characters(&benchmark.title)
                    + if results.is_oversubscribed(benchmark) {
                        " †"
                    } else {
                        ""
                    }
            }
            _ => String::new(),
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_labels(benchmarks.len())
            .y_labels(6)
            .x_label_formatter(&label)
            .y_label_formatter(&|&nanoseconds| number_format::format_time(nanoseconds))
            .draw()?;
        for (runtime_index, (runtime, &colour)) in results
            .runtimes
            .iter()
            .zip(COLOURS.iter().cycle())
            .enumerate()
        {
            let point = |(index, result): (usize, &BenchmarkResult)| {
                Some((
                    index as f64,
                    result.runtime_results[runtime_index].median()?,
                ))
            };
            let points = Vec::from_iter(benchmarks.iter().enumerate().filter_map(point));
            if points.is_empty() {
                continue;
            }
            let stroke = colour.filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(points, stroke).point_size(3))?
                .label(escape_control_characters(&runtime.name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], stroke));
        }
        let mut legend = chart.configure_series_labels();
        Ok(legend
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(FONT)
            .draw()?)
    })
}
