//! The loop of `dispatch_apply`.

use std::mem::DropGuard;
use std::num::NonZero;
use std::sync::Arc;

use once_cell::race::OnceNonZeroUsize;

use super::pool;
use crate::Result;
use crate::ext::sync::{AtomicUsize, Relaxed};
use crate::foundation::threading::job::Job;
use crate::foundation::threading::run_loop::RunLoopKeepAlive;
use crate::foundation::threading::wait::{Monitor, Time};

struct ParallelLoop<F> {
    body: F,
    count: usize,
    next_index: AtomicUsize,
    /// The number of threads inside [`ParallelLoop::run_iterations`].
    worker_count: Monitor<usize>,
}

impl<F: Fn(usize) -> Result<()>> ParallelLoop<F> {
    /// Claims and runs indices until none remain. A failure cancels the remaining indices.
    fn run_iterations(&self) -> Result<()> {
        *self.worker_count.lock() += 1;
        // ORDERING: the `worker_count` lock orders the calls to `body` before the end of the loop,
        // and this store before any worker that starts later.
        let _exit_guard = DropGuard::new((), |()| {
            self.next_index.store(self.count, Relaxed);
            let mut worker_count = self.worker_count.lock();
            *worker_count -= 1;
            self.worker_count.changed.wake_all();
        });
        let increment = |next| (next < self.count).then(|| next + 1);
        std::iter::from_fn(|| self.next_index.try_update(Relaxed, Relaxed, increment).ok())
            .try_for_each(&self.body)
    }
}

fn get_cpu_count() -> usize {
    // Cached, because `available_parallelism` reads files.
    static CPU_COUNT: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let find = || std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
    CPU_COUNT.get_or_init(find).get()
}

/// Calls `body` with each index in `0..count`; all calls finish before this returns. The calling
/// thread participates and waits only for workers that have started, so a saturated pool cannot
/// block it.
pub fn apply_in_parallel(
    count: usize,
    body: impl Fn(usize) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let (next_index, worker_count) = Default::default();
    let shared = Arc::new(ParallelLoop {
        body,
        count,
        next_index,
        worker_count,
    });
    for _ in 1..get_cpu_count().min(count) {
        let shared = shared.clone();
        pool::SHARED.schedule_job(
            Time::now(),
            RunLoopKeepAlive::wrap_job(Job::new(move || shared.run_iterations())),
        );
    }
    let result = shared.run_iterations();
    shared
        .worker_count
        .wait_until(Time::FOREVER, |worker_count| *worker_count == 0);
    result
}
