//! The whole-program benchmarks and their targets.

use super::assign_sections;
use crate::results::{Benchmark, Metric, ProgramVariant, Section};
use crate::whole_program::USER_PROGRAM;

/// The programs whose time is mostly dispatch. Each has a C++ version.
const DISPATCH_BOUND: &[&str] = &["richards", "deltablue", "nbody", "parser"];
const OTHER: &[&str] = &["binary_trees", "event_graph", "word_index", "inventory"];
/// The programs that were written after the optimizer was tuned.
const HELD_OUT: &[&str] = &["ray_tracer", "spreadsheet"];

/// The speed-up that every program built by `hotsend cc` must reach.
const MIN_SPEED_UP: f64 = 2.0;

fn create_benchmark(name: &str, variant: ProgramVariant) -> Benchmark {
    let benchmark = match variant {
        ProgramVariant::Compiled => Benchmark::new(&format!("program.{name}"), name),
        ProgramVariant::Multithreaded => Benchmark::new(&format!("program.{name}.threaded"), name),
        ProgramVariant::SameBinary => Benchmark::new(&format!("program.{name}.same"), name),
        ProgramVariant::Cxx => {
            Benchmark::new(&format!("floor.cxx.{name}"), &format!("{name} in C++"))
        }
    };
    benchmark
        .with_workload(name)
        .with_metric(Metric::Program(variant))
}

fn create_benchmarks(names: &[&str], variant: ProgramVariant) -> Vec<Benchmark> {
    names
        .iter()
        .map(|name| create_benchmark(name, variant))
        .collect()
}

fn create_benchmarks_with_targets(names: &[&str]) -> Vec<Benchmark> {
    let create = |name: &&str| {
        let benchmark =
            create_benchmark(name, ProgramVariant::Compiled).with_min_speed_up(MIN_SPEED_UP);
        match DISPATCH_BOUND.contains(name) {
            true => {
                benchmark.with_max_cost_ratio(1.0, &create_benchmark(name, ProgramVariant::Cxx).id)
            }
            false => benchmark,
        }
    };
    names.iter().map(create).collect()
}

/// Returns the benchmarks of the built-in programs. The last ones are baselines.
pub(super) fn create_program_suite() -> Vec<Benchmark> {
    let tuned = [DISPATCH_BOUND, OTHER].concat();
    let all = [&tuned, HELD_OUT].concat();
    assign_sections([
        (Section::Programs, create_benchmarks_with_targets(&tuned)),
        (
            Section::HeldOutPrograms,
            create_benchmarks_with_targets(HELD_OUT),
        ),
        (
            Section::MultithreadedPrograms,
            create_benchmarks(&all, ProgramVariant::Multithreaded),
        ),
        (
            Section::SameBinaryPrograms,
            create_benchmarks(&all, ProgramVariant::SameBinary),
        ),
        (
            Section::Floors,
            create_benchmarks(DISPATCH_BOUND, ProgramVariant::Cxx),
        ),
    ])
}

/// Returns the benchmarks of the user's program.
pub fn create_user_program_suite() -> Vec<Benchmark> {
    assign_sections([
        (
            Section::Programs,
            create_benchmarks(&[USER_PROGRAM], ProgramVariant::Compiled),
        ),
        (
            Section::SameBinaryPrograms,
            create_benchmarks(&[USER_PROGRAM], ProgramVariant::SameBinary),
        ),
    ])
}
