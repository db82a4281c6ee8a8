//! Threads, locks, run loops, timers and dispatch queues.

mod dispatch;
mod job;
mod locks;
mod run_loop;
mod thread;
mod timer;
mod wait;

pub(super) use thread::add_perform_selector_methods;

use crate::Result;

pub(super) fn define_classes() -> Result<()> {
    dispatch::define_classes()?;
    locks::define_classes()?;
    run_loop::define_class()?;
    thread::define_class()?;
    timer::define_class()
}
