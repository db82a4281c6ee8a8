//! The cost of contention: CPU time per operation, the longest stall, and the CPU time of waiters.
//!
//! Other processes distort single measurements. So each attempt has its own control, a pthread
//! mutex, and an operation fails only if every attempt exceeds its limit.

mod operations;
pub mod waiters;

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use self::operations::{OPERATIONS, Operation, Step};
use crate::context::SuiteContext;
use crate::event::{CheckResult, Event, Failure, Verdict};
use crate::outcome::Measurement;
use crate::settings::MAX_THREADS;
use crate::system::read_thread_cpu_time;

const MAX_CPU_GROWTH: f64 = 3.0;
const MAX_STALL_RATIO: f64 = 2.0;
const MAX_ATTEMPTS: usize = 9;

/// The number of consecutive operation indices that a thread claims at once.
const CHUNK_SIZE: usize = 16;

/// A `pthread_mutex_t` with default attributes.
struct PthreadMutex(UnsafeCell<libc::pthread_mutex_t>);

// SAFETY: a pthread mutex is designed for concurrent access.
unsafe impl Sync for PthreadMutex {}

impl PthreadMutex {
    fn new() -> Self {
        Self(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER))
    }

    fn run_locked(&self, body: impl FnOnce()) {
        // SAFETY: the mutex is initialized, cannot move while it is borrowed, and is unlocked by
        // the thread that locked it.
        unsafe {
            libc::pthread_mutex_lock(self.0.get());
            body();
            libc::pthread_mutex_unlock(self.0.get());
        }
    }
}

/// Distributes the indices below `operation_count` over `thread_count` new threads. Each thread
/// passes its index and its share to `body`. Returns the results of all threads.
fn distribute_operations(
    context: &SuiteContext,
    thread_count: usize,
    operation_count: usize,
    body: &(dyn Fn(usize, &mut dyn Iterator<Item = usize>) -> Duration + Sync),
) -> Vec<Duration> {
    let (next_index, barrier) = (AtomicUsize::new(0), Barrier::new(thread_count));
    let claim_chunk = || -> Option<Range<usize>> {
        let start = next_index.fetch_add(CHUNK_SIZE, Relaxed);
        (start < operation_count).then(|| start..operation_count.min(start + CHUNK_SIZE))
    };
    let run_thread = &|thread_index| {
        context.attach_thread(thread_index);
        // The two waits exclude thread creation and exit from the measurement.
        barrier.wait();
        let result = body(thread_index, &mut std::iter::from_fn(claim_chunk).flatten());
        barrier.wait();
        result
    };
    thread::scope(|scope| {
        let threads = (0..thread_count).map(|index| scope.spawn(move || run_thread(index)));
        let threads = Vec::from_iter(threads);
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    })
}

/// Returns the CPU time that `thread_count` threads use in total for `operation_count` steps.
fn measure_cpu_time(
    context: &SuiteContext,
    thread_count: usize,
    operation_count: usize,
    step: &Step,
) -> Duration {
    let times = distribute_operations(
        context,
        thread_count,
        operation_count,
        &|thread, indices| {
            let start = read_thread_cpu_time();
            indices.for_each(|index| step(thread, index));
            read_thread_cpu_time() - start
        },
    );
    times.into_iter().sum()
}

/// Returns the longest wall-clock time of one of `operation_count` steps on `MAX_THREADS` threads.
fn measure_longest_stall(context: &SuiteContext, operation_count: usize, step: &Step) -> Duration {
    let stalls =
        distribute_operations(context, MAX_THREADS, operation_count, &|thread, indices| {
            let times = indices.map(|index| {
                let start = Instant::now();
                step(thread, index);
                start.elapsed()
            });
            times.max().unwrap_or_default()
        });
    stalls.into_iter().max().unwrap_or_default()
}

/// Returns the number of steps that take one thread 1/50 of the suite's duration, within bounds.
fn calibrate_operation_count(context: &SuiteContext, create_step: fn(usize) -> Step) -> usize {
    const SAMPLE_COUNT: usize = 256;
    let target_time = context.settings.duration / 50;
    let target_time = target_time.clamp(Duration::from_millis(10), Duration::from_millis(100));
    // The first sample includes one-time initialization.
    let [_, sample_time] =
        [(); 2].map(|()| measure_cpu_time(context, 1, SAMPLE_COUNT, &create_step(SAMPLE_COUNT)));
    let operation_count = SAMPLE_COUNT as f64 * target_time.div_duration_f64(sample_time);
    (operation_count as usize).clamp(MAX_THREADS * CHUNK_SIZE, 500_000)
}

/// Returns the CPU time of `operation_count` steps on `MAX_THREADS` threads, divided by that on two.
fn measure_cpu_growth(
    context: &SuiteContext,
    operation_count: usize,
    create_step: fn(usize) -> Step,
) -> f64 {
    let [baseline, contended] = [2, MAX_THREADS].map(|thread_count| {
        measure_cpu_time(
            context,
            thread_count,
            operation_count,
            &create_step(operation_count),
        )
    });
    contended.div_duration_f64(baseline)
}

/// Reports each measurement. Returns [`Verdict::Slow`] with `description` if any exceeds its limit.
fn check_measurements(
    description: &str,
    measurements: impl Iterator<Item = Measurement>,
) -> CheckResult {
    let mut failed_names = Vec::new();
    for measurement in measurements {
        if !measurement.is_within_limit() {
            failed_names.push(measurement.name.clone());
        }
        Event::Measured(measurement).send();
    }
    if failed_names.is_empty() {
        return Ok(());
    }
    let message = format!("{description}: {}", failed_names.join(", "));
    Err(Failure::new(Verdict::Slow, message))
}

/// For each operation, repeats `attempt`, which returns a ratio and its limit, until the ratio is
/// within the limit, and at most `MAX_ATTEMPTS` times.
fn check_operations(
    context: &SuiteContext,
    description: &str,
    attempt: impl Fn(&Operation, usize) -> (f64, f64),
) -> CheckResult {
    let operations = OPERATIONS.iter();
    let operations = operations.filter(|operation| operation.required_function.is_exported());
    let measurements = operations.map(|operation| {
        let operation_count = calibrate_operation_count(context, operation.create_step);
        Measurement::repeat_until_within_limit(operation.name, "x", MAX_ATTEMPTS, || {
            attempt(operation, operation_count)
        })
    });
    check_measurements(description, measurements)
}

/// Checks the growth of the CPU time per operation from 2 to `MAX_THREADS` threads.
pub fn check_cpu_growth(context: &SuiteContext) -> CheckResult {
    let create_control_step: fn(usize) -> Step = |_| {
        let mutex = PthreadMutex::new();
        Box::new(move |_, _| mutex.run_locked(|| ()))
    };
    let control_count = calibrate_operation_count(context, create_control_step);
    let description = "CPU time per operation grew beyond the limit from 2 to 256 threads";
    check_operations(context, description, |operation, operation_count| {
        let growth = measure_cpu_growth(context, operation_count, operation.create_step);
        if growth <= MAX_CPU_GROWTH {
            return (growth, MAX_CPU_GROWTH);
        }
        // On a loaded machine two threads rarely run in parallel, which lowers any lock's baseline.
        let control_growth = measure_cpu_growth(context, control_count, create_control_step);
        (growth, MAX_CPU_GROWTH * control_growth.max(1.0))
    })
}

/// Compares the longest stall of each operation with that of the same operations, on as many
/// threads, when a pthread mutex serializes them.
pub fn check_stalls(context: &SuiteContext) -> CheckResult {
    let description = "an operation stalled for over twice as long as under a pthread mutex";
    check_operations(context, description, |operation, operation_count| {
        let [step, inner_step] = [(); 2].map(|()| (operation.create_step)(operation_count));
        let mutex = PthreadMutex::new();
        let control_step: Step =
            Box::new(move |thread, index| mutex.run_locked(|| inner_step(thread, index)));
        let [stall, control_stall] =
            [step, control_step].map(|step| measure_longest_stall(context, operation_count, &step));
        (stall.div_duration_f64(control_stall), MAX_STALL_RATIO)
    })
}
