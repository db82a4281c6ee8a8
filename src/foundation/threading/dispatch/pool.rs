//! The thread pools that run queue jobs. Workers are spawned on demand and exit when idle.
//!
//! Every worker may be blocked, in any system call, on a job that is still queued. So while a pool
//! is at its thread limit, a watchdog thread raises that limit whenever no job has started recently.

use std::time::Duration;

use crate::ext::diagnostics::abort_with_message;
use crate::ext::thread::fork_generation;
use crate::foundation::lock::Guard;
use crate::foundation::raw::unwrap_or_throw;
use crate::foundation::threading::job::{Job, PerProcess, TimerQueue};
use crate::foundation::threading::thread::spawn_detached;
use crate::foundation::threading::wait::{Monitor, Time};

/// Runs blocks that may execute concurrently with others on their queue.
pub static SHARED: Pool = Pool::new(64, true);
/// Runs blocks with exclusive access to their queue. It is a separate pool because every [`SHARED`]
/// worker may be waiting for such a block.
pub static EXCLUSIVE: Pool = Pool::new(256, true);
/// Submits delayed blocks to their queues. Its single thread preserves their order.
pub static DELAYED: Pool = Pool::new(1, false);

/// How long an idle worker waits for a job before it exits.
const IDLE_TIMEOUT_SECONDS: f64 = 1.0;

/// The time between two checks by a watchdog.
const WATCHDOG_INTERVAL: Duration = Duration::from_millis(10);
/// The number of checks without a started job after which a pool gets one more thread, even though
/// the process is using the CPU and so its workers may not be blocked.
const BUSY_CHECK_COUNT: usize = 10;

/// Invariant: while a job is queued, some worker is idle, or the thread limit has been reached and
/// a pool that can grow has a watchdog.
pub struct Pool {
    base_limit: usize,
    can_grow: bool,
    state: Monitor<State>,
}

struct State {
    timer_queue: TimerQueue,
    threads: PerProcess<WorkerCounts>,
}

#[derive(Default)]
struct WorkerCounts {
    total: usize,
    /// Includes workers that are still starting.
    idle: usize,
    /// The thread limit that the watchdog has set, or `None` if there is no watchdog.
    watchdog_limit: Option<usize>,
    started_job_count: u64,
}

/// Returns the CPU time that this process has used.
fn measure_cpu_time() -> Duration {
    // SAFETY: an all-zero `timespec` is valid, and `clock_gettime` writes only to `time`.
    unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

impl Pool {
    const fn new(base_limit: usize, can_grow: bool) -> Pool {
        let state = Monitor::new(State {
            timer_queue: TimerQueue::new(),
            threads: PerProcess::new(),
        });
        Pool {
            base_limit,
            can_grow,
            state,
        }
    }

    pub fn schedule_job(&'static self, deadline: Time, job: Job) {
        let mut state = self.state.lock();
        state.timer_queue.insert(deadline, job);
        self.wake_or_spawn_worker(state);
    }

    /// Wakes or spawns a worker, unless the timer queue is empty.
    fn wake_or_spawn_worker(&'static self, mut state: Guard<'_, State>) {
        if state.timer_queue.next_deadline().is_none() {
            return;
        }
        let threads = state.threads.get_mut();
        if threads.idle > 0 {
            return self.state.changed.wake_one();
        }
        if threads.total >= threads.watchdog_limit.unwrap_or(self.base_limit) {
            if self.can_grow && threads.watchdog_limit.is_none() {
                threads.watchdog_limit = Some(self.base_limit);
                drop(state);
                if spawn_detached(|| self.run_watchdog()).is_err() {
                    self.state.lock().threads.get_mut().watchdog_limit = None;
                }
            }
            return;
        }
        threads.total += 1;
        threads.idle += 1;
        drop(state);
        if let Err(error) = spawn_detached(|| self.run_worker())
            && self.state.lock().threads.get_mut().remove_idle_worker() == 0
        {
            abort_with_message(format_args!(
                "cannot start a thread for dispatch queues: {error}"
            ));
        }
    }

    /// Raises the thread limit whenever the workers make no progress, until no job is queued.
    fn run_watchdog(&'static self) {
        let (mut previous_job_count, mut stalled_check_count) = (0, 0);
        loop {
            let cpu_time = measure_cpu_time();
            std::thread::sleep(WATCHDOG_INTERVAL);
            let is_cpu_idle = measure_cpu_time() - cpu_time < WATCHDOG_INTERVAL / 20;
            let mut state = self.state.lock();
            let has_jobs = state.timer_queue.next_deadline().is_some();
            let threads = state.threads.get_mut();
            if !has_jobs {
                threads.watchdog_limit = None;
                return;
            }
            let is_stalled = threads.idle == 0 && threads.started_job_count == previous_job_count;
            previous_job_count = threads.started_job_count;
            stalled_check_count = if is_stalled {
                stalled_check_count + 1
            } else {
                0
            };
            if is_stalled && (is_cpu_idle || stalled_check_count >= BUSY_CHECK_COUNT) {
                let added_count = if is_cpu_idle { threads.total / 2 } else { 1 };
                threads.watchdog_limit = Some(threads.total + added_count);
                self.wake_or_spawn_worker(state);
            }
        }
    }

    fn run_worker(&'static self) {
        let (start_generation, mut idle_deadline) = (
            fork_generation(),
            Time::from_seconds_after_now(IDLE_TIMEOUT_SECONDS),
        );
        let mut state = self.state.lock();
        loop {
            let now = Time::now();
            if let Some(job) = state.timer_queue.pop_expired(now) {
                let threads = state.threads.get_mut();
                threads.idle -= 1;
                threads.started_job_count += 1;
                self.wake_or_spawn_worker(state);
                unwrap_or_throw(job.run());
                // The job called `fork` and this is the child, whose pool does not count this
                // thread.
                if fork_generation() != start_generation {
                    return;
                }
                idle_deadline = Time::from_seconds_after_now(IDLE_TIMEOUT_SECONDS);
                state = self.state.lock();
                state.threads.get_mut().idle += 1;
            } else if let Some(next) = state
                .timer_queue
                .next_deadline()
                .or(Some(idle_deadline).filter(|&deadline| deadline > now))
            {
                state = self.state.wait_for_change(state, next);
            } else {
                state.threads.get_mut().remove_idle_worker();
                return;
            }
        }
    }
}

impl WorkerCounts {
    /// Removes one idle worker from the counts, and returns the number of remaining workers.
    fn remove_idle_worker(&mut self) -> usize {
        self.idle -= 1;
        self.total -= 1;
        self.total
    }
}
