//! The CPU time of threads that wait for a monitor, for `+initialize` or for an internal lock.

use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use super::check_measurements;
use super::operations::{OPERATIONS, Operation};
use crate::context::{OneShotEvent, SuiteContext};
use crate::event::{self, CheckResult, ensure};
use crate::objc::{self, Callback, Class, Function};
use crate::outcome::Measurement;
use crate::suites::initialize::{create_uninitialized_class, send_class_ping, set_initialize};
use crate::suites::suspended::{install_suspend_handler, probe_while_suspended};
use crate::system::ThreadCpuClock;

const WAITER_COUNT: usize = 4;

/// The lower thread indices belong to the lock holder and to the thread that suspends it.
const FIRST_WAITER_INDEX: usize = 2;

/// One function for each internal lock. Their operations can repeat indefinitely.
const LOCKING_FUNCTIONS: [Function; 5] = [
    Function::class_replaceMethod,
    Function::objc_setProperty_atomic,
    Function::objc_setPropertyStruct,
    Function::objc_storeWeak,
    Function::objc_setAssociatedObject,
];

/// The period for which every waiter must use no CPU time.
const SAMPLE_PERIOD: Duration = Duration::from_millis(100);

/// The number of signals after which an operation is assumed to take no lock.
const MAX_SIGNAL_COUNT: usize = 100;

/// Calls `hold`, which acquires a resource and runs its argument before it releases the resource.
/// That argument starts threads that call `wait` with their index, and measures their CPU time in
/// percent of a core. Returns `None` if any of them did not block.
fn measure_waiters(
    context: &SuiteContext,
    name: &str,
    hold: impl FnOnce(&(dyn Fn() + Sync)),
    wait: impl Fn(usize) + Sync,
) -> Option<Measurement> {
    let (clocks, measurement) = (Mutex::new(Vec::new()), OnceLock::new());
    let has_returned = OneShotEvent::default();
    let run_waiter = &|thread_index| {
        clocks.lock().unwrap().push(ThreadCpuClock::current());
        context.attach_thread(thread_index);
        wait(thread_index);
        has_returned.set();
    };
    let read_total_time = || -> Option<Duration> {
        let clocks = clocks.lock().unwrap();
        clocks.iter().map(ThreadCpuClock::read_time).sum()
    };
    let sample_usage = || {
        let (start_cpu_time, start) = (read_total_time()?, Instant::now());
        while start.elapsed() < SAMPLE_PERIOD {
            if has_returned.is_set() {
                return None;
            }
            thread::sleep(Duration::from_millis(1));
        }
        Some(100.0 * (read_total_time()? - start_cpu_time).div_duration_f64(start.elapsed()))
    };
    // A waiter may spin before it blocks, so sampling continues for up to a quarter of the timeout.
    let max_samples = (context.settings.hang_timeout / 4).div_duration_f64(SAMPLE_PERIOD) as usize;
    thread::scope(|scope| {
        hold(&|| {
            for index in 0..WAITER_COUNT {
                scope.spawn(move || run_waiter(FIRST_WAITER_INDEX + index));
            }
            context.wait_until("a waiter never started", || {
                clocks.lock().unwrap().len() == WAITER_COUNT
            });
            let usage = Measurement::repeat_until_within_limit(name, "%", max_samples, || {
                (sample_usage().unwrap_or_default(), 0.0)
            });
            if !has_returned.is_set() {
                measurement.get_or_init(|| usage);
            }
        });
    });
    measurement.into_inner()
}

/// Suspends a thread that repeats `operation` until it is suspended with a lock held, and measures
/// the threads that wait for that lock. Returns `None` if no suspension blocked them.
fn measure_lock_waiters(context: &SuiteContext, operation: &Operation) -> Option<Measurement> {
    let step = (operation.create_step)(0);
    let (holder, done, measurement) = (OnceLock::new(), OneShotEvent::default(), OnceLock::new());
    let repeat_operation = || {
        // SAFETY: `pthread_self` has no preconditions.
        holder.get_or_init(|| unsafe { libc::pthread_self() });
        let indices = (0..).take_while(|_| !done.is_set());
        indices.for_each(|index| step(0, index));
        Ok(())
    };
    let suspend_holder = |body: &(dyn Fn() + Sync)| {
        let result = probe_while_suspended(context, *holder.wait(), || {
            body();
            Ok(())
        });
        event::report_failure(result.map(drop));
    };
    context.run_roles(&[&repeat_operation, &|| {
        install_suspend_handler(context);
        measurement.get_or_init(|| {
            let attempts = (0..MAX_SIGNAL_COUNT).take_while(|_| !event::has_failed());
            attempts.into_iter().find_map(|_| {
                // Let the holder advance, or the signal would interrupt the same instruction.
                thread::sleep(Duration::from_micros(20));
                measure_waiters(context, operation.name, suspend_holder, |thread| {
                    step(thread, 0)
                })
            })
        });
        done.set();
        Ok(())
    }]);
    measurement.into_inner().flatten()
}

/// Checks that blocked threads use no CPU time.
pub fn check_idle_waiters(context: &SuiteContext) -> CheckResult {
    let object = Class::new(None).create_instance();
    let run_synchronized = |body: &(dyn Fn() + Sync)| {
        objc::objc_sync_enter(object);
        body();
        objc::objc_sync_exit(object);
    };
    let monitor = measure_waiters(context, "@synchronized", run_synchronized, |_| {
        run_synchronized(&|| ())
    });
    ensure!(
        monitor.is_some(),
        "a thread entered a monitor that another thread owned"
    );

    let class = create_uninitialized_class(None);
    let run_in_initialize = |body: &(dyn Fn() + Sync)| {
        let initialize = Callback::new_void(body);
        set_initialize(class, &initialize);
        send_class_ping(class);
    };
    let initialize = measure_waiters(context, "+initialize", run_in_initialize, |_| {
        send_class_ping(class)
    });
    ensure!(
        initialize.is_some(),
        "a class method ran before +initialize had finished"
    );

    let locks = OPERATIONS
        .iter()
        .filter(|operation| LOCKING_FUNCTIONS.contains(&operation.required_function))
        .filter(|operation| operation.required_function.is_exported())
        .filter_map(|operation| measure_lock_waiters(context, operation));
    let measurements = monitor.into_iter().chain(initialize).chain(locks);
    check_measurements("blocked threads used CPU time", measurements)
}
