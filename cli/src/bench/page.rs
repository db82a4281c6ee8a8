//! Renders benchmark results as one HTML page with no external resources or scripts.

use anyhow::Result;
use hotsend_bench::Results;
use hotsend_bench::results::Section;
use maud::{DOCTYPE, Html, html};

use super::{chart, results_table};

pub fn render_html(results: &Results) -> Result<String> {
    let names = Vec::from_iter(results.runtimes.iter().map(|runtime| &*runtime.name));
    let title = format!("Benchmarks: {}", names.join(", "));
    let speed_ups = chart::render_speed_up_chart(results)?;
    let mut sweeps = Vec::new();
    for (section, benchmarks) in results.group_by_section() {
        if let Section::Sweep(heading) = section {
            sweeps.push((heading, chart::render_sweep_chart(results, benchmarks)?));
        }
    }
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (Html::from_already_escaped_const(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                p.dim { (results.machine) "; " (results.date) }
                @if let Some(svg) = speed_ups {
                    figure { (Html::from_already_escaped(svg)) }
                }
                @if !sweeps.is_empty() {
                    h2 { "Sweeps" }
                    p.dim { "Time per operation and thread; lower is better. † marks more threads than cores." }
                    div.sweeps {
                        @for (heading, svg) in sweeps {
                            figure { figcaption { (heading) } (Html::from_already_escaped(svg)) }
                        }
                    }
                }
                h2 { "All measurements" }
                (results_table::build_table(results).to_html())
            }
        }
    };
    Ok(page.into_string())
}
