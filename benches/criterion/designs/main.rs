//! Compares hotsend's dispatch with alternative designs that a Rust program might use.
//!
//! Every design receives the same messages, with the workload parameters of the send benchmarks of
//! `hotsend bench`. All run in this process, so no call goes through the PLT.

mod baseline_designs;
mod hotsend_designs;

use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use hotsend_bench::WorkloadParameters;

/// A dispatch design, initialized with classes that each respond to every selector.
trait DispatchDesign: Sync {
    const NAME: &str;

    /// A receiver and a selector, as a call site would hold them.
    type Message: Copy + Sync;

    fn new(class_count: usize, selector_count: usize) -> Self;
    fn create_message(&self, class_index: usize, selector_index: usize) -> Self::Message;
    /// Returns `n + 1`.
    fn send_message(&self, message: Self::Message, n: i64) -> i64;
}

/// A dispatch design whose methods can be replaced at run time.
trait SwizzlableDesign: DispatchDesign {
    /// Replaces the method for selector index 0, in all classes, with an equivalent one.
    fn swizzle_method(&self);
}

const MESSAGE_COUNT: usize = 1 << 15;
const APP: WorkloadParameters = WorkloadParameters::APPLICATION;
const PARAMETER_SETS: [(&str, WorkloadParameters); 5] = [
    (
        "1 class",
        WorkloadParameters {
            classes: 1,
            selectors: 1,
            ..APP
        },
    ),
    (
        "8 classes",
        WorkloadParameters {
            classes: 8,
            selectors: 1,
            ..APP
        },
    ),
    ("200 classes", APP),
    (
        "200 classes, 2 threads",
        WorkloadParameters { threads: 2, ..APP },
    ),
    (
        "2000 classes",
        WorkloadParameters {
            classes: 2000,
            ..APP
        },
    ),
];
const SWIZZLED_PARAMETERS: (&str, WorkloadParameters) = (
    "200 classes, swizzled",
    WorkloadParameters {
        writes: 10_000,
        ..APP
    },
);

struct SendWorkload<D: DispatchDesign> {
    design: D,
    messages: Vec<D::Message>,
}

impl<D: DispatchDesign> SendWorkload<D> {
    fn new(parameters: &WorkloadParameters) -> Self {
        let (class_count, selector_count) =
            (parameters.classes as usize, parameters.selectors as usize);
        let design = D::new(class_count, selector_count);
        let mut random = fastrand::Rng::with_seed(1);
        let random_message =
            |_| design.create_message(random.usize(..class_count), random.usize(..selector_count));
        let messages = (0..MESSAGE_COUNT).map(random_message).collect();
        let workload = Self { design, messages };
        workload.send_messages(MESSAGE_COUNT);
        workload
    }

    fn send_messages(&self, count: usize) {
        let mut n = 0;
        for start in (0..count).step_by(MESSAGE_COUNT) {
            for &message in &self.messages[..MESSAGE_COUNT.min(count - start)] {
                n = self.design.send_message(message, n);
            }
        }
        assert_eq!(n, count as i64);
    }

    /// Sends `count` messages on each sender thread and returns the slowest thread's elapsed time.
    fn time_sends(
        &self,
        parameters: &WorkloadParameters,
        count: u64,
        write: impl Fn(&D) + Sync,
    ) -> Duration {
        let (start_barrier, is_done) = (
            Barrier::new(parameters.count_busy_threads() as usize),
            AtomicBool::new(false),
        );
        let sender = || {
            start_barrier.wait();
            let start_time = Instant::now();
            self.send_messages(count as usize);
            let elapsed = start_time.elapsed();
            is_done.store(true, Relaxed);
            elapsed
        };
        let writer = || {
            start_barrier.wait();
            let mut next_write_time = Instant::now();
            while !is_done.load(Relaxed) {
                if Instant::now() >= next_write_time {
                    write(&self.design);
                    next_write_time += Duration::from_secs(1) / parameters.writes;
                }
            }
        };
        thread::scope(|scope| {
            if parameters.writes > 0 {
                scope.spawn(writer);
            }
            let senders = Vec::from_iter((0..parameters.threads).map(|_| scope.spawn(sender)));
            senders
                .into_iter()
                .map(|sender| sender.join().unwrap())
                .max()
                .unwrap()
        })
    }
}

fn register_benchmark<D: DispatchDesign>(
    criterion: &mut Criterion,
    (name, parameters): (&str, WorkloadParameters),
    write: impl Fn(&D) + Sync,
) {
    let mut workload = None;
    let mut group = criterion.benchmark_group("designs");
    group.bench_function(BenchmarkId::new(name, D::NAME), |bencher| {
        let workload = workload.get_or_insert_with(|| SendWorkload::<D>::new(&parameters));
        bencher.iter_custom(|count| workload.time_sends(&parameters, count, &write));
    });
}

fn bench_without_swizzling<D: DispatchDesign>(criterion: &mut Criterion) {
    for parameters in PARAMETER_SETS {
        register_benchmark::<D>(criterion, parameters, |_| {});
    }
}

fn bench_with_swizzling<D: SwizzlableDesign>(criterion: &mut Criterion) {
    bench_without_swizzling::<D>(criterion);
    register_benchmark(criterion, SWIZZLED_PARAMETERS, D::swizzle_method);
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(500));
    targets =
        bench_with_swizzling::<hotsend_designs::MsgSend>,
        bench_with_swizzling::<hotsend_designs::TypedSend>,
        bench_with_swizzling::<baseline_designs::MethodTables<baseline_designs::MutexMap>>,
        bench_with_swizzling::<baseline_designs::MethodTables<baseline_designs::RwLockMap>>,
        bench_with_swizzling::<baseline_designs::MethodTables<baseline_designs::ArcSwapMap>>,
        bench_with_swizzling::<baseline_designs::MethodTables<baseline_designs::SeizeMap>>,
        bench_with_swizzling::<baseline_designs::MethodTables<baseline_designs::EpochMap>>,
        bench_without_swizzling::<baseline_designs::TraitObjects>
}
criterion_main!(benches);
