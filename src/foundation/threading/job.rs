//! Jobs that run later or on another thread.

use std::collections::BTreeMap;

use super::wait::Time;
use crate::ext::send::{Block, HeapBlock};
use crate::ext::thread::fork_generation;
use crate::foundation::object::retain_as_shared;
use crate::foundation::raw::Performable;
use crate::foundation::require_non_nil;
use crate::{Object, Result, Retained, autoreleasepool};

/// The parameter type for [`Job::from_block`].
pub type JobBlock = Option<Retained<Block<()>>>;

/// A unit of work. It may own the last reference to an object, so it is never dropped under a lock.
pub struct Job(Box<dyn FnOnce() -> Result<()> + Send>);

impl Job {
    pub fn new(work: impl FnOnce() -> Result<()> + Send + 'static) -> Job {
        Job(Box::new(work))
    }

    pub fn from_block(block: Option<&Block<()>>) -> Result<Job> {
        let block = HeapBlock::new(require_non_nil(block, "the block")?)?;
        Ok(Job::new(move || block.call(())))
    }

    pub fn from_message(
        target: &Object,
        sel: Performable,
        argument: Option<&Object>,
    ) -> Result<Job> {
        let (target, argument) = (retain_as_shared(target), argument.map(retain_as_shared));
        let sel = sel.require_non_null()?;
        Ok(Job::new(move || sel.perform(&target, argument.as_deref())))
    }

    pub fn run(self) -> Result<()> {
        autoreleasepool(self.0)
    }
}

/// The key of a job in a [`TimerQueue`]: its deadline and sequence number.
pub type JobKey = (Time, u64);

/// Jobs ordered by deadline and then by insertion order.
#[derive(Default)]
pub struct TimerQueue {
    last_sequence: u64,
    jobs: BTreeMap<JobKey, Job>,
}

impl TimerQueue {
    pub const fn new() -> TimerQueue {
        TimerQueue {
            last_sequence: 0,
            jobs: BTreeMap::new(),
        }
    }

    pub fn insert(&mut self, deadline: Time, job: Job) -> JobKey {
        self.last_sequence += 1;
        self.jobs.insert((deadline, self.last_sequence), job);
        (deadline, self.last_sequence)
    }

    pub fn remove(&mut self, key: JobKey) -> Option<Job> {
        self.jobs.remove(&key)
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.jobs.keys().next().map(|&(deadline, _)| deadline)
    }

    pub fn pop_expired(&mut self, now: Time) -> Option<Job> {
        let first = self.jobs.first_entry()?;
        (first.key().0 <= now).then(|| first.remove())
    }
}

/// Thread-related state that is reset to its default in the child of a `fork`.
#[derive(Default)]
pub struct PerProcess<T>(Option<(usize, T)>);

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(None)
    }

    pub fn get_mut(&mut self) -> &mut T {
        // Leak the parent's value: dropping it could run user code while the caller holds a lock.
        std::mem::forget(
            self.0
                .take_if(|(created_generation, _)| *created_generation != fork_generation()),
        );
        &mut self
            .0
            .get_or_insert_with(|| (fork_generation(), T::default()))
            .1
    }
}
