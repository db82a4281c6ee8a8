//! The context of one suite run in its worker process: thread pool, deadline and race drivers.

use std::ffi::OsString;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use crossbeam_utils::Backoff;
use fastrand::Rng;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::event::{self, CheckResult, Failure, Verdict};
use crate::evidence::{Evidence, EvidenceSet};
use crate::objc;
use crate::settings::Settings;
use crate::shared_trace::ThreadTrace;
use crate::system::{read_resident_bytes, run_on_pthread};

/// The maximum number of roles in a scripted suite.
const MAX_ROLES: usize = 4;

/// The number of intervals in a timed run. After each, invariants are checked and RSS is sampled.
const INTERVAL_COUNT: u32 = 8;

/// Operations that any number of threads can repeat indefinitely, in bounded memory.
pub trait Workload: Sync {
    /// Queries the runtime and checks the result.
    fn read(&self, worker: &mut Worker) -> CheckResult;

    /// Modifies the runtime's state.
    fn write(&self, worker: &mut Worker) -> CheckResult;

    /// Checks the invariants that hold while no thread is reading or writing.
    fn check_invariants(&self) -> CheckResult {
        Ok(())
    }

    /// Returns the evidence without which a run of this workload has checked nothing.
    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[Evidence::Read, Evidence::Write]
    }
}

/// The per-thread state of a race.
pub struct Worker {
    /// The zero-based thread index.
    pub index: usize,
    pub rng: Rng,
}

impl Worker {
    /// Returns a random element of `choices`.
    pub fn choose_random<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.rng.usize(..choices.len())]
    }
}

/// The code that one thread runs in a scripted race.
pub type Role<'a> = &'a (dyn Fn() -> CheckResult + Sync);

pub struct SuiteContext {
    pub settings: Settings,
    /// See [`StressRunner::sender_library`](crate::StressRunner::sender_library).
    pub sender_library: Result<OsString, String>,
    pub evidence: EvidenceSet,
    traces: &'static [ThreadTrace],
    pool: ThreadPool,
    deadline: Instant,
    race_count: AtomicU64,
}

/// Creates a pool of `threads` threads that are registered with the runtime. Each records its calls
/// in the element of `traces` at its index, if there is one.
pub fn create_thread_pool(
    threads: usize,
    traces: &'static [ThreadTrace],
) -> io::Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(io::Error::other)?;
    pool.broadcast(|thread| {
        objc::register_thread();
        if let Some(trace) = traces.get(thread.index()) {
            trace.bind_to_current_thread();
        }
    });
    Ok(pool)
}

/// Runs `body` on a new thread that uses the caller's trace, and waits until that thread exits.
pub fn run_on_new_thread(body: impl Fn() + Sync) {
    let trace = ThreadTrace::current();
    run_on_pthread(|| {
        trace
            .into_iter()
            .for_each(ThreadTrace::bind_to_current_thread);
        body();
    });
}

impl SuiteContext {
    pub fn new(
        settings: Settings,
        sender_library: Result<OsString, String>,
        traces: &'static [ThreadTrace],
    ) -> io::Result<Self> {
        Ok(Self {
            settings,
            sender_library,
            evidence: EvidenceSet::default(),
            traces,
            pool: create_thread_pool(settings.threads.max(MAX_ROLES), traces)?,
            deadline: Instant::now() + settings.duration,
            race_count: AtomicU64::new(0),
        })
    }

    /// Returns `true` if no failure has been reported and the deadline has not passed. Missing
    /// evidence extends the deadline by up to half the timeout.
    pub fn is_running(&self) -> bool {
        let overtime = Instant::now().checked_duration_since(self.deadline);
        !event::has_failed()
            && overtime.is_none_or(|overtime| {
                overtime < self.settings.hang_timeout / 2
                    && self.evidence.needs_more_time(&self.settings)
            })
    }

    /// Registers the calling thread, which is not in the pool, and binds it to the trace at
    /// `index`. The pool's thread at `index` must be idle while this one runs.
    pub fn attach_thread(&self, index: usize) {
        objc::register_thread();
        self.traces[index].bind_to_current_thread();
    }

    /// Marks the suite as inconclusive if `settings.threads` is 1.
    pub fn require_second_thread(&self) {
        if self.settings.threads == 1 {
            self.evidence.require(Evidence::SecondThread);
        }
    }

    /// Runs `body` on `settings.threads` threads, which start simultaneously.
    pub fn race_threads(&self, body: impl Fn(&mut Worker) -> CheckResult + Sync) {
        self.require_second_thread();
        self.race_n_threads(self.settings.threads, body);
    }

    /// Runs `write` once on one thread. All the others repeat `read` until it has finished.
    pub fn race_single_writer(
        &self,
        write: impl Fn() -> CheckResult + Sync,
        read: impl Fn(&mut Worker) -> CheckResult + Sync,
    ) {
        let written = OneShotEvent::default();
        self.evidence.require(Evidence::ConcurrentRead);
        self.race_threads(|worker| {
            if worker.index == 0 {
                let result = write();
                written.set();
                return result;
            }
            if !written.is_set() {
                self.evidence.record(Evidence::ConcurrentRead);
            }
            loop {
                for _ in 0..16 {
                    read(worker)?;
                }
                // The writer may hang. Readers stop at the deadline, so the watchdog detects it.
                if written.is_set() || !self.is_running() {
                    return Ok(());
                }
                // With more threads than cores, the writer would otherwise be starved.
                thread::yield_now();
            }
        });
    }

    /// Runs each of `roles` on its own thread. The threads start simultaneously.
    pub fn run_roles(&self, roles: &[Role]) {
        self.race_n_threads(roles.len(), |worker| roles[worker.index]());
    }

    /// Like [`Self::race_threads`], but uses the first `threads` threads of the pool.
    pub fn race_n_threads(&self, threads: usize, body: impl Fn(&mut Worker) -> CheckResult + Sync) {
        self.broadcast_race(threads, &body);
    }

    /// Not generic over `body`, so that the thread pool's code is instantiated only once.
    #[inline(never)]
    fn broadcast_race(&self, threads: usize, body: &(dyn Fn(&mut Worker) -> CheckResult + Sync)) {
        assert!(threads <= self.pool.current_num_threads());
        let race_index = self.race_count.fetch_add(1, Relaxed);
        let barrier = SpinBarrier::new(threads);
        self.pool.broadcast(|thread| {
            let index = thread.index();
            if index < threads {
                let stream = Rng::with_seed(race_index << 16 | index as u64).u64(..);
                let rng = Rng::with_seed(self.settings.seed ^ stream);
                barrier.wait();
                event::report_failure(body(&mut Worker { index, rng }));
            }
        });
    }

    /// Repeats `round` while the suite is running, at least once and at most `max_rounds` times.
    ///
    /// `max_rounds` bounds the memory of races that leak classes. If time remains, the suite is
    /// restarted in a new process.
    pub fn run_rounds(
        &self,
        max_rounds: usize,
        mut round: impl FnMut() -> CheckResult,
    ) -> CheckResult {
        self.evidence.require(Evidence::Round);
        for _ in 0..max_rounds {
            round()?;
            self.evidence.record(Evidence::Round);
            if !self.is_running() {
                break;
            }
        }
        Ok(())
    }

    /// Writes to `workload` with a probability of `settings.write_percent`, and otherwise reads.
    pub fn run_step(&self, workload: &dyn Workload, worker: &mut Worker) -> CheckResult {
        if worker.rng.u8(..100) < self.settings.write_percent {
            workload.write(worker)?;
            self.evidence.record(Evidence::Write);
        } else {
            workload.read(worker)?;
            self.evidence.record(Evidence::Read);
        }
        Ok(())
    }

    fn require_workload_evidence(&self, workload: &dyn Workload) {
        for &evidence in workload.list_required_evidence() {
            self.evidence.require(evidence);
        }
    }

    /// In each round, runs `step_count` steps per thread on a new workload from `create_workload`,
    /// then checks its invariants.
    pub fn run_batches<W: Workload>(
        &self,
        max_rounds: usize,
        step_count: usize,
        create_workload: impl Fn() -> W,
    ) -> CheckResult {
        self.run_rounds(max_rounds, || {
            self.run_batch(&create_workload(), step_count)
        })
    }

    fn run_batch(&self, workload: &dyn Workload, step_count: usize) -> CheckResult {
        self.require_workload_evidence(workload);
        self.race_threads(|worker| {
            (0..step_count).try_for_each(|_| self.run_step(workload, worker))
        });
        workload.check_invariants()
    }

    /// Runs `workload` on every thread until the deadline, and checks that the RSS stabilizes.
    pub fn run_until_deadline(&self, workload: &dyn Workload) -> CheckResult {
        self.require_workload_evidence(workload);
        let mut rss_samples = Vec::new();
        for remaining_intervals in (1..=INTERVAL_COUNT).rev() {
            let now = Instant::now();
            let interval_end =
                now + self.deadline.saturating_duration_since(now) / remaining_intervals;
            self.race_threads(|worker| {
                loop {
                    (0..16).try_for_each(|_| self.run_step(workload, worker))?;
                    let is_finished = match remaining_intervals {
                        1 => !self.is_running(),
                        _ => event::has_failed() || Instant::now() >= interval_end,
                    };
                    if is_finished {
                        return Ok(());
                    }
                }
            });
            if event::has_failed() {
                return Ok(());
            }
            workload.check_invariants()?;
            // SAFETY: `malloc_trim` has no preconditions. It excludes free memory from the RSS.
            unsafe { libc::malloc_trim(0) };
            rss_samples.extend(read_resident_bytes(process::id()));
        }
        check_memory_growth(&rss_samples, self.settings.leak_allowance)
    }

    /// Waits for another thread to make `condition` true. On timeout, reports `message` as
    /// [`Verdict::Blocked`] and returns, so that the caller releases what blocks that thread.
    pub fn wait_until(&self, message: &str, condition: impl Fn() -> bool) {
        let (start, backoff) = (Instant::now(), Backoff::new());
        while !condition() && !event::has_failed() {
            if start.elapsed() > self.settings.hang_timeout / 2 && !condition() {
                event::report_failure(Err(Failure::new(Verdict::Blocked, message)));
            } else if backoff.is_completed() {
                thread::sleep(Duration::from_micros(20));
            }
            backoff.snooze();
        }
    }
}

/// Single-use barrier. It spins, because sleeping threads wake too far apart to race.
///
/// It only aligns start times, and establishes no happens-before relation.
struct SpinBarrier(AtomicUsize);

impl SpinBarrier {
    fn new(threads: usize) -> Self {
        Self(AtomicUsize::new(threads))
    }

    fn wait(&self) {
        self.0.fetch_sub(1, Relaxed);
        let backoff = Backoff::new();
        while self.0.load(Relaxed) > 0 {
            backoff.snooze();
        }
    }
}

/// An event that is set once. Setting it publishes the setter's earlier writes.
#[derive(Default)]
pub struct OneShotEvent(AtomicBool);

impl OneShotEvent {
    /// Sets the event. Returns `true` if it was not already set.
    pub fn set(&self) -> bool {
        // ORDERING: pairs with the Acquire load in `is_set`.
        !self.0.swap(true, Release)
    }

    pub fn is_set(&self) -> bool {
        // ORDERING: pairs with the Release swap in `set`.
        self.0.load(Acquire)
    }
}

/// Reports a leak if `rss_samples` grows by more than `allowance` bytes, and over a fifth of that
/// growth is in the last three intervals. The first two intervals are excluded as warm-up for
/// caches and per-thread state.
fn check_memory_growth(rss_samples: &[u64], allowance: u64) -> CheckResult {
    let [_, baseline, .., late, _, _, last] = *rss_samples else {
        let message = format!(
            "the leak check has {} of the 6 RSS samples that it needs; make /proc readable",
            rss_samples.len()
        );
        return Err(Failure::new(Verdict::Inconclusive, message));
    };
    let growth = last.saturating_sub(baseline);
    if growth > allowance && last.saturating_sub(late) > growth / 5 {
        let rss_samples: Vec<_> = rss_samples
            .iter()
            .map(|size| (size >> 20).to_string())
            .collect();
        let message = format!("RSS grew continuously: {} MiB", rss_samples.join(", "));
        return Err(Failure::new(Verdict::Leak, message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leak_check_needs_six_samples() {
        for sample_count in 0..6 {
            let failure = check_memory_growth(&vec![1; sample_count], 10).unwrap_err();
            assert_eq!(failure.verdict, Verdict::Inconclusive);
        }
        assert_eq!(check_memory_growth(&[1; 6], 10), Ok(()));
    }

    #[test]
    fn leak_check_reports_only_sustained_growth() {
        let is_leak = |rss_samples: [u64; 8]| check_memory_growth(&rss_samples, 10).is_err();
        assert!(is_leak([10, 20, 30, 40, 50, 60, 70, 80]));
        assert!(
            is_leak([10, 10, 20, 20, 20, 40, 40, 40]),
            "a table that doubles"
        );
        assert!(
            !is_leak([10, 11, 12, 13, 14, 15, 16, 17]),
            "within the allowance"
        );
        assert!(!is_leak([10, 40, 60, 70, 71, 71, 72, 71]), "growth stops");
        assert!(!is_leak([90, 80, 70, 60, 50, 40, 30, 20]), "shrinks");
    }
}
