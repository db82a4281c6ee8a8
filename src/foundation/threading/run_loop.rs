//! `NSRunLoop`, which runs timers, delayed messages and the main queue.

use std::cell::OnceCell;

use super::job::{Job, JobKey, PerProcess, TimerQueue};
use super::thread;
use super::wait::{Monitor, Time};
use crate::ext::thread::fork_generation;
use crate::foundation::declare::Singleton;
use crate::foundation::object::NS_OBJECT;
use crate::foundation::time::date::{self, Timestamp};
use crate::{Class, Instance, Result, Retained};

class!(static NS_RUN_LOOP: RunLoop = "NSRunLoop");

#[derive(Default)]
pub struct RunLoop(Monitor<State>);

#[derive(Default)]
struct State {
    timer_queue: TimerQueue,
    /// The number of live [`RunLoopKeepAlive`] guards. Used only by the main loop.
    keep_alive_count: PerProcess<usize>,
}

impl RunLoop {
    pub fn main() -> &'static Instance<RunLoop> {
        static MAIN: Singleton<RunLoop> = Singleton::new();
        MAIN.get_or_default(&NS_RUN_LOOP)
    }

    pub fn current() -> Result<Retained<Instance<RunLoop>>> {
        thread_local!(static THREAD_RUN_LOOP: thread::ThreadLocalInstance<RunLoop> = const { OnceCell::new() });
        thread::get_thread_instance(&THREAD_RUN_LOOP, RunLoop::main, &NS_RUN_LOOP)
    }

    pub fn schedule_job(&self, deadline: Time, job: Job) -> JobKey {
        let mut state = self.0.lock();
        self.0.changed.wake_all();
        state.timer_queue.insert(deadline, job)
    }

    pub fn cancel_job(&self, key: JobKey) {
        let mut state = self.0.lock();
        self.0.changed.wake_all();
        let _job = state.timer_queue.remove(key);
        drop(state);
    }

    /// Runs the jobs that are due by `deadline`. Unless `waits_when_idle`, returns as soon as there
    /// are no scheduled jobs and no keep-alive guards.
    pub fn run_until(&self, deadline: Time, waits_when_idle: bool) -> Result<()> {
        let mut state = self.0.lock();
        loop {
            let now = Time::now();
            if let Some(job) = state.timer_queue.pop_expired(now.min(deadline)) {
                drop(state);
                job.run()?;
                state = self.0.lock();
                continue;
            }
            let next = state.timer_queue.next_deadline();
            if now >= deadline
                || !waits_when_idle && next.is_none() && *state.keep_alive_count.get_mut() == 0
            {
                return Ok(());
            }
            state = self
                .0
                .wait_for_change(state, next.map_or(deadline, |next| next.min(deadline)));
        }
    }
}

/// A guard for pending work that may still submit a job to the main loop. It prevents `-run` from
/// returning.
pub struct RunLoopKeepAlive {
    fork_generation: usize,
}

impl RunLoopKeepAlive {
    pub fn new() -> RunLoopKeepAlive {
        *RunLoop::main().0.lock().keep_alive_count.get_mut() += 1;
        RunLoopKeepAlive {
            fork_generation: fork_generation(),
        }
    }

    /// Wraps `job` so that it holds a keep-alive guard. A job that has not started at a `fork` runs
    /// only in the parent.
    pub fn wrap_job(job: Job) -> Job {
        let keep_alive = RunLoopKeepAlive::new();
        Job::new(move || {
            if keep_alive.is_from_current_process() {
                job.run()
            } else {
                Ok(())
            }
        })
    }

    fn is_from_current_process(&self) -> bool {
        self.fork_generation == fork_generation()
    }
}

impl Drop for RunLoopKeepAlive {
    fn drop(&mut self) {
        let main = &RunLoop::main().0;
        let mut state = main.lock();
        *state.keep_alive_count.get_mut() -= usize::from(self.is_from_current_process());
        if *state.keep_alive_count.get_mut() == 0 {
            main.changed.wake_all();
        }
    }
}

pub fn define_class() -> Result<()> {
    NS_RUN_LOOP.define_class(NS_OBJECT.class(), |class| {
        type Receiver = Instance<RunLoop>;
        methods! { class;
            "+currentRunLoop" (_: Class) -> Retained<Receiver> { RunLoop::current()? }
            "+mainRunLoop" (_: Class) -> Retained<Receiver> { Retained::new(RunLoop::main()) }
            "-run" (receiver: &Receiver) { receiver.run_until(Time::FOREVER, false)? }
            "-runUntilDate:" (receiver: &Receiver, deadline: date::OptionalDate) {
                receiver.run_until(Time::from_timestamp(Timestamp::from_date(deadline)?), std::ptr::eq(receiver, RunLoop::main()))?
            }
        }
    })
}
