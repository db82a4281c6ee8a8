//! Benchmark definitions and hotsend's performance target for each.

mod programs;

use anyhow::{Result, ensure};

pub use programs::create_user_program_suite;

use crate::WorkloadParameters;
use crate::results::{Benchmark, Metric, Section, Target};

const APP: WorkloadParameters = WorkloadParameters::APPLICATION;
const LARGE: WorkloadParameters = WorkloadParameters {
    classes: 2000,
    ..APP
};

/// The minimum speed-up over the best peer that every operation must reach.
const MIN_SPEED_UP: f64 = 1.0;

impl Benchmark {
    fn new(id: &str, title: &str) -> Self {
        Self {
            id: id.into(),
            title: title.into(),
            section: Section::Custom,
            workload: id.into(),
            rust_workload: None,
            parameters: APP,
            metric: Metric::SteadyState,
            targets: Vec::new(),
        }
    }

    /// Creates a benchmark for a user-defined workload.
    pub fn from_custom_workload(workload: &str, parameters: WorkloadParameters) -> Self {
        Self::new(workload, workload).with_parameters(parameters)
    }

    /// Creates a message-send benchmark with user-defined `parameters`.
    pub fn from_custom_parameters(parameters: WorkloadParameters) -> Self {
        create_traffic_benchmark("shape", "sends in your shape", parameters)
    }

    fn with_workload(self, with_workload: &str) -> Self {
        Self {
            workload: with_workload.into(),
            ..self
        }
    }

    fn with_parameters(self, with_parameters: WorkloadParameters) -> Self {
        Self {
            parameters: with_parameters,
            ..self
        }
    }

    fn with_metric(self, with_metric: Metric) -> Self {
        Self {
            metric: with_metric,
            ..self
        }
    }

    fn with_min_speed_up(mut self, factor: f64) -> Self {
        self.targets.push(Target::Peer(factor));
        self
    }

    fn with_max_cost_ratio(mut self, factor: f64, id: &str) -> Self {
        self.targets.push(Target::Within(factor, id.into()));
        self
    }
}

fn create_traffic_benchmark(id: &str, title: &str, parameters: WorkloadParameters) -> Benchmark {
    Benchmark::new(id, title)
        .with_workload("send.many")
        .with_parameters(parameters)
}

/// Creates a benchmark that compares a typed Rust send with the peers' `objc_msgSend`.
fn create_typed_send_benchmark(id: &str, title: &str) -> Benchmark {
    Benchmark {
        rust_workload: Some(id.into()),
        ..Benchmark::new(id, title).with_workload("send.one")
    }
}

fn create_floor_benchmarks() -> Vec<Benchmark> {
    vec![
        Benchmark::new("floor.call", "indirect call"),
        Benchmark::new("floor.send", "send with no lookup"),
        Benchmark::new("floor.alloc", "calloc, two such sends, free"),
        Benchmark::new("floor.atomic", "two calls, an atomic add each"),
    ]
}

fn create_send_benchmarks() -> Vec<Benchmark> {
    let simple_send = |id, title| Benchmark::new(id, title).with_min_speed_up(1.1);
    vec![
        simple_send("send.one", "one class"),
        simple_send("send.class", "class method"),
        simple_send("send.eight", "8 classes"),
        create_traffic_benchmark("send.200", "200 classes", APP).with_min_speed_up(1.2),
        create_traffic_benchmark(
            "send.swizzled",
            "200 classes, 10,000 swizzles/s",
            WorkloadParameters {
                writes: 10_000,
                ..APP
            },
        )
        .with_min_speed_up(1.0),
        Benchmark::new("send.after-swizzles", "200 classes, after ten swizzles")
            .with_min_speed_up(1.2),
        create_traffic_benchmark(
            "send.bodies",
            "200 classes, 16 method bodies",
            WorkloadParameters { bodies: 16, ..APP },
        ),
        create_traffic_benchmark("send.2000", "2,000 classes", LARGE).with_min_speed_up(2.5),
        Benchmark::new("send.super", "super, and the send before it").with_min_speed_up(1.2),
        create_typed_send_benchmark("send.rust.function", "from Rust, to a function")
            .with_max_cost_ratio(1.25, "floor.call"),
        create_typed_send_benchmark("send.rust.closure", "from Rust, to a closure")
            .with_max_cost_ratio(1.25, "floor.call"),
        // The wrapper may cost one additional send; the peers' workload is a single send.
        create_typed_send_benchmark("send.rust.wrapper", "from Rust, through a wrapper")
            .with_min_speed_up(2.0 / 3.0),
        create_typed_send_benchmark("send.rust.compiled", "from Rust, to a compiled method")
            .with_min_speed_up(1.0),
    ]
}

fn create_operation_benchmarks() -> Vec<Benchmark> {
    let benchmark = |id, title| Benchmark::new(id, title).with_min_speed_up(MIN_SPEED_UP);
    let build = |id, title| {
        Benchmark::new(id, title)
            .with_workload("build")
            .with_parameters(LARGE)
    };
    vec![
        benchmark("responds.yes", "responds to selector: yes"),
        benchmark("responds.no", "responds to selector: no"),
        benchmark("get-method", "class_getInstanceMethod"),
        Benchmark::new("get-method.random", "class_getInstanceMethod, 200 classes")
            .with_min_speed_up(1.2),
        benchmark("get-class", "objc_getClass"),
        benchmark("get-class.short", "objc_getClass, a short name"),
        benchmark("selector", "register a known selector"),
        benchmark("synchronized", "@synchronized"),
        benchmark("throw", "throw and catch"),
        Benchmark::new("add-method", "add a method above 2,000 classes")
            .with_parameters(LARGE)
            .with_metric(Metric::Batch(32))
            .with_min_speed_up(20.0),
        benchmark("first-swizzle", "first swizzle above 2,000 classes")
            .with_parameters(LARGE)
            .with_metric(Metric::Batch(32)),
        benchmark("override", "override a cached selector above 2,000 classes")
            .with_parameters(LARGE)
            .with_metric(Metric::Batch(32)),
        benchmark("make-class", "make a class and send to it").with_metric(Metric::Batch(500)),
        benchmark("alloc", "alloc and release").with_max_cost_ratio(1.5, "floor.alloc"),
        benchmark("retain", "retain and release").with_max_cost_ratio(1.5, "floor.atomic"),
        benchmark("autorelease", "retain, autorelease, drain"),
        benchmark("weak.load", "weak load"),
        benchmark("weak.life", "life with a weak reference"),
        benchmark("association.get", "get an association"),
        Benchmark::new("association.life", "life with an association").with_min_speed_up(10.0),
        Benchmark::new("synchronized.life", "life with @synchronized").with_min_speed_up(10.0),
        benchmark("property", "atomic property, set and get"),
        benchmark("block", "copy, call and release a block"),
        build("build.memory", "memory for 2,000 classes")
            .with_metric(Metric::Memory)
            .with_min_speed_up(3.0),
        build("build.time", "time to build them")
            .with_metric(Metric::Batch(1))
            .with_min_speed_up(2.0),
    ]
}

fn create_two_thread_benchmarks() -> Vec<Benchmark> {
    let parallelizable = create_operation_benchmarks()
        .into_iter()
        .filter(|benchmark| benchmark.parameters == APP);
    let benchmarks = parallelizable.map(|single_thread| {
        let two_threads = Benchmark::new(&format!("{}@2", single_thread.id), &single_thread.title)
            .with_workload(&single_thread.workload)
            .with_parameters(WorkloadParameters { threads: 2, ..APP })
            .with_metric(single_thread.metric)
            .with_min_speed_up(MIN_SPEED_UP);
        match &*single_thread.id {
            // No scaling target: writers are serialized, and throwing uses the system unwinder.
            "make-class" | "throw" => two_threads,
            id => two_threads.with_max_cost_ratio(1.15, id),
        }
    });
    let adjacent_objects =
        Benchmark::new("retain.adjacent@2", "retain and release, adjacent objects")
            .with_workload("retain.adjacent")
            .with_parameters(WorkloadParameters { threads: 2, ..APP })
            .with_min_speed_up(MIN_SPEED_UP);
    benchmarks.chain([adjacent_objects]).collect()
}

/// Creates jobs of 1,000, 10,000 and 100,000 elements. From the first to the last, the cost per
/// element of an n log n algorithm grows 1.7x, plus cache misses; that of a quadratic one 100x.
fn create_growth_benchmarks() -> Vec<Benchmark> {
    let create_series = |subject: &str| {
        let workload = format!("growth.{subject}");
        [(1, 1000), (10, 10_000), (100, 100_000)].map(|(scale, element_count)| {
            let benchmark = Benchmark::new(
                &format!("{workload}.{scale}"),
                &format!("{subject}, {scale}x"),
            )
            .with_workload(&workload)
            .with_metric(Metric::Batch(element_count));
            match scale {
                1 => benchmark,
                _ => benchmark.with_max_cost_ratio(3.0, &format!("{workload}.1")),
            }
        })
    };
    let subjects = [
        "patches",
        "observers",
        "notifications",
        "collections",
        "archives",
    ];
    subjects.into_iter().flat_map(create_series).collect()
}

/// Creates the swizzle benchmarks. An atomic exchange may cost three times a pair of plain stores.
fn create_swizzle_benchmarks() -> Vec<Benchmark> {
    let benchmark = |id, title, parameters| {
        Benchmark::new(id, title)
            .with_parameters(parameters)
            .with_min_speed_up(1.0 / 3.0)
    };
    vec![
        benchmark(
            "exchange.leaf",
            "exchange and send: a leaf",
            WorkloadParameters { classes: 5, ..APP },
        ),
        benchmark("exchange.root", "exchange and send: above 2,000", LARGE),
    ]
}

fn assign_sections(groups: impl IntoIterator<Item = (Section, Vec<Benchmark>)>) -> Vec<Benchmark> {
    let assign_section = |(section, benchmarks): (Section, Vec<Benchmark>)| {
        benchmarks.into_iter().map(move |benchmark| Benchmark {
            section: section.clone(),
            ..benchmark
        })
    };
    groups.into_iter().flat_map(assign_section).collect()
}

/// Returns the benchmarks of a `--quick` run.
pub fn create_quick_suite() -> Vec<Benchmark> {
    assign_sections([
        (Section::Floors, create_floor_benchmarks()),
        (Section::Sends, create_send_benchmarks()),
        (Section::Operations, create_operation_benchmarks()),
        (Section::TwoThreads, create_two_thread_benchmarks()),
        (Section::Swizzles, create_swizzle_benchmarks()),
    ])
}

fn create_sweep(
    id: &str,
    heading: &str,
    workload: &str,
    values: &[u32],
    create_parameters: impl Fn(u32) -> WorkloadParameters,
) -> (Section, Vec<Benchmark>) {
    let point = |&n: &u32| {
        Benchmark::new(&format!("sweep.{id}.{n}"), &n.to_string())
            .with_workload(workload)
            .with_parameters(create_parameters(n))
    };
    (
        Section::Sweep(heading.into()),
        values.iter().map(point).collect(),
    )
}

/// Returns the whole programs, the quick suite, start-up, growth, and the sweeps for `cores` CPUs.
pub fn create_full_suite(cores: u32) -> Vec<Benchmark> {
    let mut thread_counts: Vec<u32> = (0..)
        .map(|power| 1 << power)
        .take_while(|&n| n < cores)
        .collect();
    thread_counts.extend([cores, 2 * cores, 4 * cores]);
    let threads = |threads| WorkloadParameters { threads, ..APP };
    let (sizes, rates) = (
        [1, 10, 100, 1000, 10_000],
        [0, 1000, 10_000, 100_000, 1_000_000],
    );
    let startup = Benchmark::new("startup", "10,000 compiled classes")
        .with_metric(Metric::Startup)
        .with_min_speed_up(1.2);
    let contended_writers = Benchmark::new(
        "dispose-class@128",
        "create and dispose of a class, 128 threads",
    )
    .with_workload("dispose-class")
    .with_parameters(threads(128))
    .with_metric(Metric::Batch(50))
    .with_min_speed_up(MIN_SPEED_UP);
    let mut benchmarks = programs::create_program_suite();
    benchmarks.extend(create_quick_suite());
    benchmarks.extend(assign_sections([
        (Section::ManyThreads, vec![contended_writers]),
        (Section::Startup, vec![startup]),
        (Section::Growth, create_growth_benchmarks()),
        create_sweep(
            "classes",
            "Sends, by number of classes",
            "send.many",
            &sizes,
            |classes| WorkloadParameters { classes, ..APP },
        ),
        create_sweep(
            "writes",
            "Sends, by swizzles a second",
            "send.many",
            &rates,
            |writes| WorkloadParameters { writes, ..APP },
        ),
        create_sweep(
            "threads.send",
            "Sends, by number of threads",
            "send.many",
            &thread_counts,
            threads,
        ),
        create_sweep(
            "threads.weak",
            "Weak loads, by number of threads",
            "weak.load",
            &thread_counts,
            threads,
        ),
    ]));
    benchmarks
}

/// Returns the benchmarks whose ID equals one of `patterns` or extends one with `.` or `@`, and the
/// benchmarks that their targets refer to. Returns all benchmarks if `patterns` is empty.
pub fn filter_benchmarks(
    benchmarks: Vec<Benchmark>,
    patterns: &[String],
) -> Result<Vec<Benchmark>> {
    if patterns.is_empty() {
        return Ok(benchmarks);
    }
    let matches = |benchmark: &Benchmark, pattern: &str| {
        let rest = benchmark.id.strip_prefix(pattern);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '@']))
    };
    let mut selected_ids = Vec::new();
    for pattern in patterns {
        let previous_count = selected_ids.len();
        for benchmark in benchmarks
            .iter()
            .filter(|benchmark| matches(benchmark, pattern))
        {
            selected_ids.push(&benchmark.id);
            selected_ids.extend(benchmark.targets.iter().filter_map(|target| match target {
                Target::Within(_, id) => Some(id),
                Target::Peer(_) => None,
            }));
        }
        ensure!(
            selected_ids.len() > previous_count,
            "no benchmark matches {pattern:?}; use --list to print the IDs"
        );
    }
    Ok(benchmarks
        .iter()
        .filter(|benchmark| selected_ids.contains(&&benchmark.id))
        .cloned()
        .collect())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn suite_has_unique_ids_and_valid_target_references() {
        for cores in [1, 2, 6, 64] {
            let benchmarks = create_full_suite(cores);
            let ids: HashSet<_> = benchmarks.iter().map(|benchmark| &benchmark.id).collect();
            assert_eq!(ids.len(), benchmarks.len());
            for target in benchmarks.iter().flat_map(|benchmark| &benchmark.targets) {
                assert!(!matches!(target, Target::Within(_, id) if !ids.contains(id)));
            }
        }
    }

    #[test]
    fn filter_matches_whole_id_segments_and_includes_baselines() {
        let ids = |pattern: &str| {
            let benchmarks = filter_benchmarks(create_quick_suite(), &[pattern.into()])?;
            anyhow::Ok(Vec::from_iter(
                benchmarks.into_iter().map(|benchmark| benchmark.id),
            ))
        };
        assert_eq!(ids("send.200").unwrap(), ["send.200"]);
        assert_eq!(
            ids("retain").unwrap(),
            ["floor.atomic", "retain", "retain@2", "retain.adjacent@2"]
        );
        assert!(ids("ret").is_err());
    }
}
