//! Dispatch queues. Each is a fair readers-writer lock whose waiters are jobs or threads.
//!
//! Barriers and all jobs on a serial queue are *exclusive*. A job that acquires a permit is
//! submitted to a [`pool`] or to the main run loop.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::{CStr, CString};
use std::mem::DropGuard;
use std::sync::Arc;
use std::{iter, ptr};

use smallvec::SmallVec;

use super::{QUEUE, Semaphore, pool};
use crate::ext::thread::fork_generation;
use crate::foundation::declare::Singleton;
use crate::foundation::lock::{Guard, Lock};
use crate::foundation::raise;
use crate::foundation::threading::job::{Job, PerProcess};
use crate::foundation::threading::run_loop::{RunLoop, RunLoopKeepAlive};
use crate::foundation::threading::thread;
use crate::foundation::threading::wait::Time;
use crate::{Instance, Result, Retained};

thread_local! {
    /// The innermost permit that this thread is running under, or null.
    static INNERMOST_FRAME: Cell<*const PermitFrame<'static>> = const { Cell::new(ptr::null()) };
}

pub struct Queue {
    pub label: CString,
    kind: Kind,
    wait_queue: Lock<PerProcess<WaitQueue>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Serial,
    Concurrent,
    /// Shared by the whole process, so a barrier is treated as an ordinary block.
    Global,
    Main,
}

#[derive(Default)]
struct WaitQueue {
    /// Each waiter, with whether it needs exclusive access.
    waiters: VecDeque<(bool, Waiter)>,
    running_count: usize,
    is_exclusive: bool,
}

enum Waiter {
    /// A job and its submission time.
    Job(Time, Job),
    Thread(Arc<Semaphore>),
}

impl WaitQueue {
    fn try_acquire(&mut self, is_exclusive: bool) -> bool {
        let can_acquire = self.running_count == 0 || !(is_exclusive || self.is_exclusive);
        if can_acquire {
            (self.running_count, self.is_exclusive) = (self.running_count + 1, is_exclusive);
        }
        can_acquire
    }

    fn admit_next_waiter(&mut self) -> Option<(bool, Waiter)> {
        let is_exclusive = self.waiters.front()?.0;
        self.try_acquire(is_exclusive)
            .then(|| self.waiters.pop_front())?
    }
}

/// A permit to run on a queue, released on drop.
struct QueuePermit {
    queue: Retained<Instance<Queue>>,
    is_exclusive: bool,
    generation: usize,
}

struct PermitFrame<'a> {
    permit: &'a QueuePermit,
    outer: *const PermitFrame<'static>,
}

impl QueuePermit {
    fn new(queue: &Instance<Queue>, is_exclusive: bool) -> QueuePermit {
        let (queue, generation) = (Retained::new(queue), fork_generation());
        QueuePermit {
            queue,
            is_exclusive,
            generation,
        }
    }

    fn run_work(self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let (permit, outer) = (&self, INNERMOST_FRAME.get());
        let frame = PermitFrame { permit, outer };
        INNERMOST_FRAME.set(ptr::from_ref(&frame).cast());
        let _restore_guard = DropGuard::new((), |()| INNERMOST_FRAME.set(outer));
        work()
    }

    /// Applies `visit` to this thread's active permits, innermost first, until it returns `Some`.
    fn find_active<R>(mut visit: impl FnMut(&QueuePermit) -> Option<R>) -> Option<R> {
        // SAFETY: `run_work` unlinks each frame from the list before the frame is dropped.
        let deref_frame = |frame: *const PermitFrame<'static>| unsafe { frame.as_ref() };
        iter::successors(deref_frame(INNERMOST_FRAME.get()), |frame| {
            deref_frame(frame.outer)
        })
        .find_map(|frame| visit(frame.permit))
    }
}

impl Drop for QueuePermit {
    fn drop(&mut self) {
        let mut wait_queue = self.queue.wait_queue.lock();
        wait_queue.get_mut().running_count -= usize::from(self.generation == fork_generation());
        Queue::start_ready_waiters(&self.queue, wait_queue);
    }
}

impl Queue {
    pub fn new(label: &CStr, kind: Kind) -> Queue {
        let (label, wait_queue) = (label.into(), Lock::default());
        Queue {
            label,
            kind,
            wait_queue,
        }
    }

    pub fn get_main_queue() -> &'static Instance<Queue> {
        static MAIN: Singleton<Queue> = Singleton::new();
        MAIN.get_or_create(&QUEUE, || Queue::new(c"main", Kind::Main))
    }

    pub fn get_global_queue() -> &'static Instance<Queue> {
        static GLOBAL: Singleton<Queue> = Singleton::new();
        GLOBAL.get_or_create(&QUEUE, || Queue::new(c"global", Kind::Global))
    }

    pub fn get_current_queue() -> Retained<Instance<Queue>> {
        let default_queue = || {
            if thread::is_main_thread() {
                Queue::get_main_queue()
            } else {
                Queue::get_global_queue()
            }
        };
        QueuePermit::find_active(|permit| Some(permit.queue.clone()))
            .unwrap_or_else(|| Retained::new(default_queue()))
    }

    pub fn is_serial(&self) -> bool {
        matches!(self.kind, Kind::Serial | Kind::Main)
    }

    fn requires_exclusive_access(&self, is_barrier: bool) -> bool {
        self.is_serial() || is_barrier && self.kind == Kind::Concurrent
    }

    /// Starts the waiters that can now acquire a permit.
    fn start_ready_waiters(
        queue: &Instance<Queue>,
        mut wait_queue: Guard<'_, PerProcess<WaitQueue>>,
    ) {
        let admitted: SmallVec<_, 2> =
            iter::from_fn(|| wait_queue.get_mut().admit_next_waiter()).collect();
        drop(wait_queue);
        for (is_exclusive, waiter) in admitted {
            match waiter {
                Waiter::Thread(semaphore) => _ = semaphore.signal(),
                Waiter::Job(submitted_at, job) => {
                    let permit = QueuePermit::new(queue, is_exclusive);
                    let job = Job::new(|| permit.run_work(|| job.run()));
                    match queue.kind {
                        Kind::Main => _ = RunLoop::main().schedule_job(submitted_at, job),
                        _ if is_exclusive => pool::EXCLUSIVE.schedule_job(submitted_at, job),
                        _ => pool::SHARED.schedule_job(submitted_at, job),
                    }
                }
            }
        }
    }

    /// Implements `dispatch_async`.
    pub fn submit_job(queue: &Instance<Queue>, is_barrier: bool, job: Job) {
        let waiter = Waiter::Job(Time::now(), RunLoopKeepAlive::wrap_job(job));
        let mut wait_queue = queue.wait_queue.lock();
        wait_queue
            .get_mut()
            .waiters
            .push_back((queue.requires_exclusive_access(is_barrier), waiter));
        Queue::start_ready_waiters(queue, wait_queue);
    }

    /// Implements `dispatch_sync`. `work` runs on the calling thread, unless `queue` is the main
    /// queue.
    pub fn run_sync(
        queue: &Instance<Queue>,
        is_barrier: bool,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let is_exclusive = queue.requires_exclusive_access(is_barrier);
        let would_deadlock = |permit: &QueuePermit| {
            (ptr::eq(&*permit.queue, queue) && (is_exclusive || permit.is_exclusive)).then_some(())
        };
        if QueuePermit::find_active(would_deadlock).is_some()
            || queue.kind == Kind::Main && thread::is_main_thread()
        {
            let label = &queue.label;
            let reason = format_args!(
                "deadlock: synchronous dispatch to the queue {label:?} from a thread that is running on it"
            );
            return Err(raise("NSInternalInconsistencyException", reason));
        }
        if queue.kind == Kind::Main {
            Queue::run_on_main_thread_and_wait(Job::new(work));
            return Ok(());
        }
        let mut wait_queue = queue.wait_queue.lock();
        if wait_queue.get_mut().waiters.is_empty() && wait_queue.get_mut().try_acquire(is_exclusive)
        {
            drop(wait_queue);
        } else {
            let semaphore = Arc::new(Semaphore::default());
            wait_queue
                .get_mut()
                .waiters
                .push_back((is_exclusive, Waiter::Thread(semaphore.clone())));
            drop(wait_queue);
            semaphore.wait(Time::FOREVER);
        }
        QueuePermit::new(queue, is_exclusive).run_work(work)
    }

    /// Runs `job` on the main thread and waits for it. An exception is thrown on the main thread.
    pub fn run_on_main_thread_and_wait(job: Job) {
        let done = Arc::new(Semaphore::default());
        let signal = done.clone();
        let signal = DropGuard::new((), move |()| _ = signal.signal());
        let job = Job::new(|| {
            let _signal = signal;
            job.run()
        });
        Queue::submit_job(Queue::get_main_queue(), false, job);
        done.wait(Time::FOREVER);
    }
}
