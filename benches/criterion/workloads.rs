//! Runs the benchmarks of `hotsend bench` under criterion, on hotsend only.
//!
//! Under `cargo test` each benchmark runs once, which verifies its results.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use hotsend_bench::results::{Benchmark, Metric};
use hotsend_bench::{ProgramBuilder, Runtime, suite};
use hotsend_sdk::Sdk;

/// Enough operations to fill caches, and to drain an autorelease pool more than once.
const WARM_UP_OPERATIONS: u64 = 1000;

fn bench_workloads(criterion: &mut Criterion) {
    let sdk = Sdk::unpack_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let hotsend = Runtime::from_sdk(&sdk).unwrap();
    let program = ProgramBuilder::new(&sdk, hotsend.abi)
        .unwrap()
        .build_workloads()
        .unwrap();
    let start_worker = |benchmark: &Benchmark| {
        let (runtime, workload) = hotsend
            .select_subject_workload(benchmark)
            .expect("hotsend has every benchmark");
        let worker = program
            .start_worker(runtime, workload, &benchmark.parameters)
            .unwrap();
        worker.expect("clang builds every workload")
    };

    let mut group = criterion.benchmark_group("workloads");
    group.sampling_mode(SamplingMode::Flat);
    for benchmark in suite::create_quick_suite() {
        match benchmark.metric {
            Metric::SteadyState => {
                let mut worker = None;
                group.throughput(Throughput::Elements(1));
                group.bench_function(&benchmark.id, |bencher| {
                    let worker = worker.get_or_insert_with(|| {
                        let mut worker = start_worker(&benchmark);
                        worker.measure_time(WARM_UP_OPERATIONS).unwrap();
                        worker
                    });
                    bencher.iter_custom(|count| {
                        Duration::from_nanos(worker.measure_time(count).unwrap().amount)
                    });
                });
            }
            // These operations accumulate state, so each iteration is one batch in a new process.
            Metric::Batch(count) => {
                group.throughput(Throughput::Elements(count));
                group.bench_function(&benchmark.id, |bencher| {
                    let time_batch = |_| {
                        Duration::from_nanos(
                            start_worker(&benchmark).measure_time(count).unwrap().amount,
                        )
                    };
                    bencher.iter_custom(|batch_count| (0..batch_count).map(time_batch).sum());
                });
            }
            Metric::Memory | Metric::Startup | Metric::Program(_) => {}
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = bench_workloads
}
criterion_main!(benches);
