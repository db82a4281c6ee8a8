//! The runtime in the child of a `fork`, and in a thread that is exiting.

use std::ffi::c_void;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use super::associations::ShortLivedObjects;
use super::churn::Churn;
use super::objects::Pools;
use super::tracked::ObjectTracker;
use crate::context::{OneShotEvent, SuiteContext, Worker, Workload, run_on_new_thread};
use crate::event::{self, CheckResult, Failure, Verdict, ensure};
use crate::objc::{self, Function, Pool};
use crate::shared_trace::ThreadTrace;
use crate::system::set_parent_death_signal;

/// One thread forks while others change classes and use objects. The child does the same.
pub fn race_fork_with_writers(context: &SuiteContext) -> CheckResult {
    let objects = Function::objc_storeWeak
        .is_exported()
        .then(|| ShortLivedObjects(ObjectTracker::new()));
    let use_objects = || {
        objects
            .as_ref()
            .map_or(Ok(()), ShortLivedObjects::run_lifecycle)
    };
    context.require_second_thread();
    context.run_rounds(100, || {
        let (churn, forked) = (Churn::new(), OneShotEvent::default());
        context.race_n_threads(context.settings.threads.min(4), |worker| {
            match worker.index {
                0 => {
                    thread::sleep(Duration::from_micros(worker.rng.u64(..200)));
                    run_in_child(context, &forked, || {
                        churn.apply_all_changes();
                        churn.check_lookups(1).and_then(|()| use_objects())
                    })
                }
                // Only one writer, so that fork is tested even if concurrent writers are unsafe.
                1 => {
                    for kind in (0..500).take_while(|_| !forked.is_set()) {
                        churn.apply_change(kind, &mut worker.rng);
                    }
                    Ok(())
                }
                _ => (0..500)
                    .take_while(|_| !forked.is_set())
                    .try_for_each(|_| use_objects()),
            }
        });
        Ok(())
    })
}

/// Runs `body` in the child of a `fork`, which records its calls in the calling thread's trace.
fn run_in_child(
    context: &SuiteContext,
    forked: &OneShotEvent,
    body: impl FnOnce() -> CheckResult,
) -> CheckResult {
    let parent_pid = process::id();
    // SAFETY: the child uses only the allocator, which is fork-safe, and the runtime under test.
    let child = unsafe { libc::fork() };
    if child == 0 {
        set_parent_death_signal(parent_pid);
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(body().is_err().into()) }
    }
    assert!(child > 0, "fork failed: {}", io::Error::last_os_error());
    forked.set();

    let active_function = || {
        ThreadTrace::current()
            .and_then(ThreadTrace::active_function)
            .map_or("the runtime", |n| objc::NAMES[n])
    };
    let (start, mut status) = (Instant::now(), 0);
    // SAFETY: `child` is an unreaped child of this process, and `status` is writable.
    while unsafe { libc::waitpid(child, &mut status, libc::WNOHANG) } == 0 {
        if start.elapsed() > context.settings.hang_timeout / 2 {
            let message = format!("the child of a fork hung in {}", active_function());
            // SAFETY: `child` has not been reaped, so its PID cannot have been reused.
            unsafe {
                libc::kill(child, libc::SIGKILL);
                libc::waitpid(child, &mut status, 0);
            }
            return Err(Failure::new(Verdict::Hang, message));
        }
        thread::sleep(Duration::from_micros(200));
    }
    let status = ExitStatus::from_raw(status);
    if status.signal().is_some() {
        let message = format!(
            "the child of a fork crashed in {}, with {status}",
            active_function()
        );
        return Err(Failure::new(Verdict::Crash, message));
    }
    ensure!(status.success(), "the child of a fork failed a check");
    Ok(())
}

/// Threads that exit: writers with a pool open, readers with a destructor that uses the runtime.
pub struct ThreadExits {
    tracker: &'static ObjectTracker,
    churn: Churn,
    key: libc::pthread_key_t,
}

impl ThreadExits {
    pub fn new() -> Self {
        extern "C" fn run_key_destructor(workload: *mut c_void) {
            // SAFETY: the key's value is always a `ThreadExits`, which outlives the thread.
            event::report_failure(unsafe { &*workload.cast::<ThreadExits>() }.exercise_runtime());
        }
        let mut workload = Self {
            tracker: ObjectTracker::new(),
            churn: Churn::new(),
            key: 0,
        };
        // Make the runtime create its pthread keys first, so that their destructors run first.
        event::report_failure(workload.exercise_runtime());
        assert!(
            // SAFETY: the key is writable, and the destructor expects the pointer that `read` stores.
            unsafe { libc::pthread_key_create(&mut workload.key, Some(run_key_destructor)) } == 0
        );
        workload
    }

    fn exercise_runtime(&self) -> CheckResult {
        Pool::with_new(|_| Pools(self.tracker).autorelease_objects(2, &Arc::new(())));
        self.churn.apply_change(0, &mut fastrand::Rng::with_seed(0));
        self.churn.check_lookups(0)?;
        ShortLivedObjects(self.tracker).run_lifecycle()
    }
}

impl Workload for ThreadExits {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let used_before = worker.rng.bool();
        run_on_new_thread(|| {
            if used_before {
                event::report_failure(self.exercise_runtime());
            }
            // SAFETY: `self.key` is a valid key, and its destructor expects a pointer to `self`.
            unsafe { libc::pthread_setspecific(self.key, ptr::from_ref(self).cast()) };
        });
        Ok(())
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        let token = Arc::new(());
        run_on_new_thread(|| {
            objc::objc_autoreleasePoolPush();
            Pools(self.tracker).autorelease_objects(8, &token);
            let (tracker, token) = (self.tracker, token.clone());
            objc::objc_autorelease(tracker.create_with_callback(move |_| {
                event::report_failure(ShortLivedObjects(tracker).run_lifecycle());
                drop(token);
            }));
        });
        let unreleased_count = Arc::strong_count(&token) - 1;
        ensure!(
            unreleased_count == 0,
            "a thread that exited without popping its pool left objects unreleased: {unreleased_count}"
        );
        Ok(())
    }

    fn check_invariants(&self) -> CheckResult {
        self.tracker.check_live_count(0)
    }
}
