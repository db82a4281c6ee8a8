//! Suspends one thread at a random instruction, and checks that another thread makes progress.
//!
//! The probing thread signals the target thread, whose signal handler suspends it. The handler
//! suspends only in the runtime's code, never in the system allocator, which any runtime may block
//! on.
//!
//! `STATE` changes to `REQUESTED` (prober), `SUSPENDED` or `RESUMED` (handler), then `RESUMED`
//! (prober). On timeout the handler sets `TIMED_OUT` and returns. `STATE` only schedules the two
//! threads, and the runtime must synchronize the data that they share, so every access is `Relaxed`
//! except those that publish `BLOCKED_FUNCTIONS`.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use fastrand::Rng;

use super::associations::{ShortLivedObjects, get_association_key};
use super::churn::Churn;
use super::tracked::ObjectTracker;
use crate::context::{OneShotEvent, SuiteContext, run_on_new_thread};
use crate::event::{self, CheckResult, Failure, Verdict};
use crate::objc::{self, Policy, Pool, Weak};
use crate::shared_trace::ThreadTrace;

const RESUMED: u8 = 0;
const REQUESTED: u8 = 1;
const SUSPENDED: u8 = 2;
const TIMED_OUT: u8 = 3;

/// The factor by which the target thread may exceed its step count if it has not been suspended.
const MAX_STEP_FACTOR: usize = 20;

static STATE: AtomicU8 = AtomicU8::new(RESUMED);

/// The functions that the target thread and the prober were in when the handler timed out.
static BLOCKED_FUNCTIONS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

static SUSPENDER: OnceLock<Suspender> = OnceLock::new();

struct Suspender {
    code_range: Range<usize>,
    timeout: Duration,
    prober_trace: Option<&'static ThreadTrace>,
}

extern "C" fn handle_suspend_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a handler with `SA_SIGINFO` the interrupted context.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    let instruction = cfg_select! {
        target_arch = "x86_64" => { registers.gregs[libc::REG_RIP as usize] as usize }
        target_arch = "aarch64" => { registers.pc as usize }
    };
    let Some(suspender) = SUSPENDER
        .get()
        .filter(|suspender| suspender.code_range.contains(&instruction))
    else {
        return STATE.store(RESUMED, Relaxed);
    };

    let start = Instant::now();
    STATE.store(SUSPENDED, Relaxed);
    while STATE.load(Relaxed) == SUSPENDED {
        if start.elapsed() > suspender.timeout {
            for (function_index, trace) in BLOCKED_FUNCTIONS
                .iter()
                .zip([ThreadTrace::current(), suspender.prober_trace])
            {
                function_index.store(
                    trace
                        .and_then(ThreadTrace::active_function)
                        .unwrap_or(usize::MAX),
                    Relaxed,
                );
            }
            // ORDERING: pairs with the Acquire swap in `probe_while_suspended`.
            let _ = STATE.compare_exchange(SUSPENDED, TIMED_OUT, Release, Relaxed);
        }
        thread::yield_now();
    }
}

pub fn install_suspend_handler(context: &SuiteContext) {
    SUSPENDER.get_or_init(|| {
        // SAFETY: `action` is fully initialized, and its handler is async-signal-safe.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = handle_suspend_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(libc::SIGUSR1, &action, ptr::null_mut());
        }
        Suspender {
            code_range: objc::find_code_range().expect("the runtime's code is not mapped"),
            timeout: context.settings.hang_timeout / 2,
            prober_trace: ThreadTrace::current(),
        }
    });
}

/// Tries to suspend `target_thread`, and on success runs `probe`. Returns `true` if `probe` ran.
pub fn probe_while_suspended(
    context: &SuiteContext,
    target_thread: libc::pthread_t,
    probe: impl FnOnce() -> CheckResult,
) -> CheckResult<bool> {
    STATE.store(REQUESTED, Relaxed);
    // SAFETY: `target_thread` belongs to the pool, which outlives the suite.
    unsafe { libc::pthread_kill(target_thread, libc::SIGUSR1) };
    context.wait_until("the target thread did not handle SIGUSR1", || {
        STATE.load(Relaxed) != REQUESTED
    });
    if STATE.load(Relaxed) == RESUMED {
        return Ok(false);
    }
    let result = probe();
    // ORDERING: pairs with the Release compare-exchange in `handle_suspend_signal`.
    if STATE.swap(RESUMED, Acquire) == TIMED_OUT {
        let name = |index: usize| {
            objc::NAMES
                .get(BLOCKED_FUNCTIONS[index].load(Relaxed))
                .unwrap_or(&"a call")
        };
        let message = format!("{} waited for a thread suspended in {}", name(1), name(0));
        return Err(Failure::new(Verdict::Blocked, message));
    }
    result.map(|()| true)
}

/// One thread calls `work` `step_count` times, while another repeatedly suspends it and runs
/// `probe`. Returns the number of suspensions.
fn suspend_and_probe(
    context: &SuiteContext,
    step_count: usize,
    work: impl Fn(&mut Rng) -> CheckResult + Sync,
    probe: impl Fn(&mut Rng) -> CheckResult + Sync,
) -> usize {
    let (target_thread, done, suspension_count) = (
        OnceLock::new(),
        OneShotEvent::default(),
        AtomicUsize::new(0),
    );
    context.race_n_threads(2, |worker| {
        if worker.index == 0 {
            // SAFETY: `pthread_self` has no preconditions.
            target_thread.get_or_init(|| unsafe { libc::pthread_self() });
            // If both threads share a core, all the steps can fit in one time slice.
            let should_continue =
                |&step: &usize| step < step_count || suspension_count.load(Relaxed) == 0;
            let mut remaining_steps = (0..step_count * MAX_STEP_FACTOR).take_while(should_continue);
            let result = remaining_steps.try_for_each(|_| work(&mut worker.rng));
            done.set();
            return result;
        }
        install_suspend_handler(context);
        let deadline = Instant::now() + context.settings.hang_timeout;
        while !done.is_set() && !event::has_failed() && Instant::now() < deadline {
            let was_suspended =
                probe_while_suspended(context, *target_thread.wait(), || probe(&mut worker.rng))?;
            suspension_count.fetch_add(was_suspended.into(), Relaxed);
            // Let the target advance, or the next signal would interrupt the same instruction.
            thread::sleep(Duration::from_micros(worker.rng.u64(..20)));
        }
        Ok(())
    });
    suspension_count.into_inner()
}

/// Repeats `round`, which returns its number of suspensions. A run with no suspension tests
/// nothing, so up to 100 rounds run regardless of the deadline until one occurs.
fn run_suspension_rounds(
    context: &SuiteContext,
    max_rounds: usize,
    round: impl Fn() -> usize,
) -> CheckResult {
    if !(0..100).any(|_| round() > 0 || event::has_failed()) {
        let message = "no signal interrupted the thread in the runtime's code; use two idle cores";
        return Err(Failure::new(Verdict::Inconclusive, message));
    }
    context.run_rounds(max_rounds, || {
        round();
        Ok(())
    })
}

/// Performs lookups, on an existing thread or a new one, while a writer is suspended.
pub fn probe_suspended_writer(context: &SuiteContext) -> CheckResult {
    run_suspension_rounds(context, 40, || {
        let churn = Churn::new();
        let change = |rng: &mut Rng| {
            // Prefer the kinds of change that allocate no memory.
            let kind_count = if rng.u8(..8) == 0 {
                Churn::CHANGE_KIND_COUNT
            } else {
                2
            };
            churn.apply_change(rng.usize(..kind_count), rng);
            Ok(())
        };
        suspend_and_probe(context, 4000, change, |rng| {
            let random_bits = rng.u64(..);
            if rng.u8(..8) == 0 {
                run_on_new_thread(|| event::report_failure(churn.check_lookups(!random_bits)));
            }
            churn.check_lookups(random_bits)
        })
    })
}

/// Operates on one thread's objects while a thread that uses unrelated objects is suspended.
pub fn probe_suspended_unrelated_thread(context: &SuiteContext) -> CheckResult {
    let tracker = ObjectTracker::new();
    let work = |_: &mut Rng| {
        let (property, value) = (tracker.create_property(), tracker.create_object());
        property.set(Some(&value));
        property
            .owner
            .set_associated(get_association_key(0), Some(&value), Policy::Retain);
        Pool::with_new(|pool| _ = (property.get(pool), Weak::from_object(&value).load()));
        ShortLivedObjects(tracker).run_lifecycle()
    };
    // Warm up: a thread's first call may register it with the runtime, which is not under test.
    context.race_n_threads(2, |worker| work(&mut worker.rng));
    run_suspension_rounds(context, usize::MAX, || {
        suspend_and_probe(context, 2000, work, work)
    })
}
