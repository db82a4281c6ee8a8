//! Dispatch groups, which count unfinished jobs.

use std::mem;

use super::Queue;
use crate::foundation::lock::Guard;
use crate::foundation::raise;
use crate::foundation::threading::job::Job;
use crate::foundation::threading::wait::{Monitor, Time};
use crate::{Instance, Result, Retained};

#[derive(Default)]
pub struct Group(Monitor<State>);

#[derive(Default)]
struct State {
    pending_count: usize,
    /// Waiters compare this counter, because the group may become non-empty again before they wake.
    completion_count: u64,
    completion_jobs: Vec<(Retained<Instance<Queue>>, Job)>,
}

impl Group {
    pub fn enter(&self) {
        self.0.lock().pending_count += 1;
    }

    pub fn leave(&self) -> Result<()> {
        let mut state = self.0.lock();
        state.pending_count = state.pending_count.checked_sub(1).ok_or_else(|| {
            let reason = "a dispatch group was left more often than it was entered";
            raise("NSInternalInconsistencyException", reason)
        })?;
        self.complete_if_empty(state);
        Ok(())
    }

    /// If the group is empty, wakes its waiters and submits its completion jobs.
    fn complete_if_empty(&self, mut state: Guard<'_, State>) {
        if state.pending_count == 0 {
            state.completion_count += 1;
            self.0.changed.wake_all();
            let jobs = mem::take(&mut state.completion_jobs);
            drop(state);
            for (queue, job) in jobs {
                Queue::submit_job(&queue, false, job);
            }
        }
    }

    /// Waits until the group is empty. Returns `false` if `deadline` passes first.
    pub fn wait(&self, deadline: Time) -> bool {
        let mut initial_count = None;
        self.0.wait_until(deadline, |state| {
            state.pending_count == 0
                || *initial_count.get_or_insert(state.completion_count) != state.completion_count
        })
    }

    pub fn notify(&self, queue: &Instance<Queue>, job: Job) {
        let entry = (Retained::new(queue), job);
        let mut state = self.0.lock();
        state.completion_jobs.push(entry);
        self.complete_if_empty(state);
    }
}
