//! In-process demo: every core sends messages while other threads modify the target methods.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use fastrand::Rng;
use rayon_core::ThreadPool;

use crate::context::{Worker, Workload, create_thread_pool};
use crate::event::CheckResult;
use crate::suites::add::Additions;
use crate::suites::class_chain::{ClassChain, LookupPaths};
use crate::suites::epochs::SAMPLE_COUNT;
use crate::suites::swizzle::{Exchanges, Replacements};
use crate::system::read_thread_cpu_time;
use crate::{Error, objc};

/// The number of threads that modify methods.
pub const WRITER_COUNT: usize = 2;

/// One change in this many adds a method, because additions allocate memory.
const ADD_INTERVAL: usize = 64;

/// The demo's workloads, their violation counts, and its thread pool.
pub struct Demo {
    replacements: CheckedWorkload<Replacements>,
    exchanges: CheckedWorkload<Exchanges>,
    additions: CheckedWorkload<Additions>,
    sender_count: usize,
    pool: ThreadPool,
}

/// Statistics of one call to [`Demo::run_senders`].
#[derive(Clone, Copy, Debug, Default)]
pub struct RunStats {
    /// The time since the run started.
    pub elapsed: Duration,
    /// Messages sent and checked.
    pub send_count: u64,
    /// Methods replaced, exchanged or added.
    pub change_count: u64,
    /// The total CPU time of the sender threads; zero until the run ends.
    pub sender_time: Duration,
}

/// The check results for one kind of change.
#[derive(Clone, Debug)]
pub struct CheckSummary {
    /// The number of changes applied.
    pub change_count: u64,
    /// The number of failed checks.
    pub violation_count: u64,
    /// The message of the first failed check.
    pub first_violation: Option<String>,
}

/// The check results for the three kinds of change.
#[derive(Clone, Debug)]
pub struct DemoResults {
    /// A send that starts after a replacement has returned never runs the old method.
    pub replacements: CheckSummary,
    /// No thread observes a partially applied exchange.
    pub exchanges: CheckSummary,
    /// No added method is lost.
    pub additions: CheckSummary,
}

/// A workload, and a count of its violations.
struct CheckedWorkload<W> {
    workload: W,
    violation_count: AtomicU64,
    first_violation: OnceLock<String>,
}

impl<W> CheckedWorkload<W> {
    fn new(workload: W) -> Self {
        Self {
            workload,
            violation_count: AtomicU64::new(0),
            first_violation: OnceLock::new(),
        }
    }

    fn run_check(&self, step: impl FnOnce(&W) -> CheckResult) {
        if let Err(failure) = step(&self.workload) {
            self.violation_count.fetch_add(1, Relaxed);
            self.first_violation.get_or_init(|| failure.message);
        }
    }

    fn summarize_checks(&self, change_count: fn(&W) -> usize) -> CheckSummary {
        CheckSummary {
            change_count: change_count(&self.workload) as u64,
            violation_count: self.violation_count.load(Relaxed),
            first_violation: self.first_violation.get().cloned(),
        }
    }
}

impl Demo {
    /// Loads the runtime at `path`, and creates the classes, `sender_count` sender threads and the
    /// writer threads.
    ///
    /// # Safety
    ///
    /// The library runs in this process, which must load no other runtime. What it exports under
    /// libobjc's names must have libobjc's signatures.
    pub unsafe fn new(path: &Path, sender_count: usize) -> Result<Self, Error> {
        // SAFETY: the caller guarantees that this is the only runtime in the process, and that its
        // exports have libobjc's signatures.
        unsafe { objc::load_runtime(path) }?;
        Ok(Self {
            replacements: CheckedWorkload::new(Replacements::new(LookupPaths::Sends)),
            exchanges: CheckedWorkload::new(Exchanges::new(
                ClassChain::with_new_root,
                LookupPaths::Sends,
            )),
            additions: CheckedWorkload::new(Additions::new(512, 256)),
            sender_count,
            pool: create_thread_pool(sender_count + WRITER_COUNT, &[])?,
        })
    }

    /// Sends messages for `duration`, with concurrent writers if `run_writers` is set. Calls
    /// `progress` every 50 ms.
    pub fn run_senders(
        &self,
        duration: Duration,
        run_writers: bool,
        mut progress: impl FnMut(RunStats),
    ) -> RunStats {
        // `Relaxed` suffices: the final counts are read after the scope has joined the threads.
        let send_counts: Vec<CachePadded<AtomicU64>> =
            (0..self.sender_count).map(|_| <_>::default()).collect();
        let (sender_nanos, stop) = (AtomicU64::new(0), AtomicBool::new(false));
        let (start, changes_before) = (Instant::now(), self.change_count());
        let collect_stats = || RunStats {
            elapsed: start.elapsed(),
            send_count: send_counts.iter().map(|count| count.load(Relaxed)).sum(),
            change_count: self.change_count() - changes_before,
            sender_time: Duration::from_nanos(sender_nanos.load(Relaxed)),
        };

        self.pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, thread| {
                let (index, rng) = (thread.index(), Rng::new());
                let worker = &mut Worker { index, rng };
                if let Some(send_count) = send_counts.get(index) {
                    let time_before = read_thread_cpu_time();
                    // Every thread completes one batch, even if it is first scheduled after `stop`.
                    while send_count.load(Relaxed) == 0 || !stop.load(Relaxed) {
                        send_count
                            .store(send_count.load(Relaxed) + self.send_batch(worker), Relaxed);
                    }
                    sender_nanos.fetch_add(
                        (read_thread_cpu_time() - time_before).as_nanos() as u64,
                        Relaxed,
                    );
                } else if run_writers {
                    self.apply_changes(worker);
                    while !stop.load(Relaxed) {
                        self.apply_changes(worker);
                    }
                }
            });
            while let Some(remaining) = duration.checked_sub(start.elapsed()) {
                thread::sleep(remaining.min(Duration::from_millis(50)));
                progress(collect_stats());
            }
            stop.store(true, Relaxed);
        });
        collect_stats()
    }

    /// Checks that every added method still exists, and returns the results.
    pub fn finish(self) -> DemoResults {
        self.additions.run_check(Workload::check_invariants);
        DemoResults {
            replacements: self
                .replacements
                .summarize_checks(Replacements::change_count),
            exchanges: self.exchanges.summarize_checks(Exchanges::change_count),
            additions: self.additions.summarize_checks(Additions::change_count),
        }
    }

    /// Sends to each kind of changing method, and returns the number of sends.
    fn send_batch(&self, worker: &mut Worker) -> u64 {
        const BATCHES: usize = 4;
        for _ in 0..BATCHES {
            self.replacements.run_check(|methods| methods.read(worker));
            self.exchanges.run_check(|methods| methods.read(worker));
        }
        self.additions.run_check(|methods| methods.read(worker));
        ((2 * BATCHES + 1) * SAMPLE_COUNT) as u64
    }

    fn apply_changes(&self, worker: &mut Worker) {
        for _ in 0..ADD_INTERVAL / 2 {
            self.replacements.run_check(|methods| methods.write(worker));
            self.exchanges.run_check(|methods| methods.write(worker));
        }
        self.additions.run_check(|methods| methods.write(worker));
    }

    fn change_count(&self) -> u64 {
        let swizzles =
            self.replacements.workload.change_count() + self.exchanges.workload.change_count();
        (swizzles + self.additions.workload.change_count()) as u64
    }
}
