//! `NSTimer`.

use std::sync::Arc;

use super::job::{Job, JobKey};
use super::run_loop::RunLoop;
use super::wait::Time;
use crate::foundation::action::{Action, ActionBlock};
use crate::foundation::exception::retain_shared_object;
use crate::foundation::lock::Lock;
use crate::foundation::object::{NS_OBJECT, retain_as_shared};
use crate::foundation::raw::Performable;
use crate::foundation::require_non_nil;
use crate::{Class, Instance, Result, Retained, Shared, Weak, autoreleasepool};

class!(static NS_TIMER: TimerState = "NSTimer");

type Timer = Instance<TimerState>;

struct TimerState {
    /// In nanoseconds.
    interval: i64,
    repeats: bool,
    run_loop: Weak<Instance<RunLoop>>,
    /// The timer's action and its job key in the run loop. `None` once the timer is invalidated.
    registration: Lock<Option<(Arc<TimerAction>, Option<JobKey>)>>,
}

struct TimerAction {
    action: Action,
    target: Option<Shared>,
    info: Option<Shared>,
}

impl TimerState {
    fn get_action(&self) -> Option<Arc<TimerAction>> {
        self.registration
            .lock()
            .as_ref()
            .map(|(timer_action, _)| timer_action.clone())
    }

    fn invalidate(&self) {
        let registration = self.registration.lock().take();
        if let (Some((_, Some(job_key))), Some(run_loop)) = (registration, self.run_loop.upgrade())
        {
            run_loop.cancel_job(job_key);
        }
    }
}

fn fire_timer(timer: &Timer) -> Result<()> {
    let Some(timer_action) = timer.get_action() else {
        return Ok(());
    };
    // Retain the timer, because invalidation releases the run loop's reference.
    let timer = Retained::new(timer);
    let target = timer_action.target.as_deref().unwrap_or(timer.object());
    let result = autoreleasepool(|| timer_action.action.invoke(target, timer.object()));
    if !timer.repeats {
        timer.invalidate();
    }
    result
}

/// Schedules `timer` to fire at `deadline`. The next firing is scheduled after the callback
/// returns, so a nested run loop does not fire the timer again.
fn schedule_firing(timer: &Timer, deadline: Time) {
    let (Some(run_loop), retained_timer) = (timer.run_loop.upgrade(), Retained::new(timer)) else {
        return;
    };
    let job = Job::new(move || {
        let result = fire_timer(&retained_timer);
        // Missed firings are skipped.
        let now = Time::now();
        schedule_firing(
            &retained_timer,
            now.add_nanoseconds(
                retained_timer.interval - (now.0 - deadline.0) as i64 % retained_timer.interval,
            ),
        );
        result
    });
    let job_key = run_loop.schedule_job(deadline, job);
    let is_valid = (timer.registration.lock().as_mut())
        .map(|registration| registration.1 = Some(job_key))
        .is_some();
    if !is_valid {
        run_loop.cancel_job(job_key);
    }
}

fn create_scheduled_timer(
    seconds: f64,
    repeats: bool,
    timer_action: TimerAction,
) -> Result<Retained<Timer>> {
    let timer = NS_TIMER.get().create(TimerState {
        // The minimum interval is 100 µs.
        interval: ((seconds * 1e9) as i64).max(100_000),
        repeats,
        run_loop: Weak::new(&*RunLoop::current()?),
        registration: Lock::new(Some((Arc::new(timer_action), None))),
    })?;
    schedule_firing(&timer, Time::now().add_nanoseconds(timer.interval));
    Ok(timer)
}

pub fn define_class() -> Result<()> {
    NS_TIMER.define_class(NS_OBJECT.class(), |class| {
        methods! { class;
            "+scheduledTimerWithTimeInterval:target:selector:userInfo:repeats:" (
                _: Class, seconds: f64, target: Option<Retained>, sel: Performable, info: Option<Retained>, repeats: bool
            ) -> Retained<Timer> {
                let target = Some(retain_as_shared(require_non_nil(target, "the target")?));
                create_scheduled_timer(seconds, repeats, TimerAction { action: Action::from_selector(sel)?, target, info: info.map(retain_as_shared) })?
            }
            "+scheduledTimerWithTimeInterval:repeats:block:" (_: Class, seconds: f64, repeats: bool, block: ActionBlock) -> Retained<Timer> {
                create_scheduled_timer(seconds, repeats, TimerAction { action: Action::from_block(block)?, target: None, info: None })?
            }
            "-fire" (receiver: &Timer) { fire_timer(receiver)? }
            "-invalidate" (receiver: &Timer) { receiver.invalidate() }
            "-isValid" (receiver: &Timer) -> bool { receiver.get_action().is_some() }
            "-userInfo" (receiver: &Timer) -> Option<Retained> { receiver.get_action().and_then(|timer_action| retain_shared_object(&timer_action.info)) }
        }
    })
}
