//! Runs `+initialize` once for each class, superclass first.
//!
//! - *initialize-states*: a class's `initialize_state` is `IDLE`, then the ID of the thread
//!   that runs `+initialize`, then `DONE`, whether the method returned or threw.
//! - *initialize-lock-free*: starting and finishing acquire no lock. Only a thread that must
//!   wait for this particular class locks [`WAITERS`] (P1).
//! - *no-wait-cycle*: a thread does not wait if that would complete a cycle in the wait-for
//!   graph. It proceeds as a recursive send on one thread does, which is the shortest such cycle.
//! - *initialized-after-ancestors*: a class is not `INITIALIZED` until it and all its ancestors
//!   are `DONE`. Until then no IMP is cached for it, so every send takes this path.
//!
//! Orderings: `InitializeGuard::drop` (Release) -> `is_initialize_done` and
//! `wait_for_initialize` (Acquire).

use std::iter;

use crate::class::{Class, Id};
use crate::selector::WellKnownSelector;
use crate::sync::{
    Acquire, AtomicUsize, Condvar, Mutex, ReadStamp, Relaxed, Release, current_thread_id, global,
};

pub(crate) const IDLE: usize = 0;
pub(crate) const DONE: usize = 1;
/// Set in the thread ID in `initialize_state` when that thread must notify waiters.
const HAS_WAITERS: usize = 2;

global! {
    /// The waiting threads, each with the class that it waits for.
    pub static WAITERS: Mutex<Vec<(usize, Class)>> = Mutex::new(Vec::new());
    static FINISHED: Condvar = Condvar::new();
    /// An upper bound on the number of `+initialize` calls in progress, for the `fork` handler.
    static IN_PROGRESS_COUNT: AtomicUsize = AtomicUsize::new(0);
}

/// Marks a class's initialization as done when dropped, on both return and unwinding.
struct InitializeGuard(Class);

impl Drop for InitializeGuard {
    fn drop(&mut self) {
        // ORDERING: Release pairs with the Acquire in `is_initialize_done` and
        // `wait_for_initialize`.
        if self.0.data().initialize_state.swap(DONE, Release) & HAS_WAITERS != 0 {
            // A waiter holds the lock from setting the bit until it sleeps.
            drop(WAITERS.lock());
            FINISHED.notify_all();
        }
        IN_PROGRESS_COUNT.fetch_sub(1, Release);
    }
}

impl Class {
    fn is_initialize_done(self) -> bool {
        // ORDERING: Acquire pairs with the Release in `InitializeGuard::drop`.
        self.data().initialize_state.load(Acquire) & DONE != 0
    }

    /// Returns `true` if the class's own `+initialize` is running or has finished.
    pub(crate) fn has_begun_initializing(self) -> bool {
        self.data().initialize_state.load(Relaxed) != IDLE
    }

    /// Returns the ID of the thread that is running `+initialize`, if any.
    fn initializing_thread(self) -> Option<usize> {
        let state = self.data().initialize_state.load(Relaxed);
        (state != IDLE && state & DONE == 0).then_some(state & !HAS_WAITERS)
    }

    /// Initializes the class and its ancestors. Returns `true` if all of them are `DONE`
    /// (*no-wait-cycle*).
    #[cold]
    pub(crate) fn initialize_superclass_chain(self, hierarchy_stamp: &ReadStamp<'_>) -> bool {
        let superclass_chain = self.non_meta().superclass_chain(hierarchy_stamp.buffer);
        let pending: Vec<Class> = superclass_chain
            .filter(|class| !class.is_initialize_done())
            .collect();
        // If the stamp is invalid, `pending` may mix two hierarchies, and the caller retries.
        let initialize_and_count_unfinished = || {
            pending
                .iter()
                .rev()
                .filter(|class| !class.initialize_once())
                .count()
        };
        hierarchy_stamp.is_valid() && initialize_and_count_unfinished() == 0
    }

    fn initialize_once(self) -> bool {
        let current_thread = current_thread_id();
        IN_PROGRESS_COUNT.fetch_add(1, Relaxed);
        // ORDERING: Release orders the count's increment before the state change, for `fork`.
        if self
            .data()
            .initialize_state
            .compare_exchange(IDLE, current_thread, Release, Relaxed)
            .is_err()
        {
            IN_PROGRESS_COUNT.fetch_sub(1, Relaxed);
            return self.is_initialize_done()
                || (self.initializing_thread() != Some(current_thread)
                    && self.wait_for_initialize(current_thread));
        }
        let _guard = InitializeGuard(self);
        if let Some(sel) = WellKnownSelector::Initialize.find()
            && let Some(imp) = self.meta().lookup_imp_uncached(sel)
        {
            let (imp, cmd) = imp.resolve_entry_point(sel);
            // SAFETY: `imp` implements `+initialize`, whose signature is `void (id, SEL)`.
            unsafe { imp.cast::<unsafe extern "C-unwind" fn(Id, usize)>()(self.into(), cmd) };
        }
        true
    }

    fn wait_for_initialize(self, current_thread: usize) -> bool {
        let mut waiters = WAITERS.lock();
        // ORDERING: Acquire pairs with the Release in `InitializeGuard::drop`.
        while self.data().initialize_state.fetch_or(HAS_WAITERS, Acquire) & DONE == 0 {
            let find_blocking_thread = |thread: &usize| {
                waiters
                    .iter()
                    .find(|waiter| waiter.0 == *thread)?
                    .1
                    .initializing_thread()
            };
            if iter::successors(self.initializing_thread(), find_blocking_thread)
                .any(|thread| thread == current_thread)
            {
                return false;
            }
            waiters.push((current_thread, self));
            waiters = FINISHED.wait(waiters);
            waiters.retain(|waiter| waiter.0 != current_thread);
        }
        true
    }
}

/// Marks the `+initialize` calls that other threads run on `classes` as done.
pub(crate) fn abandon_other_threads(classes: impl Iterator<Item = Class>) {
    if IN_PROGRESS_COUNT.load(Relaxed) > 0 {
        let is_abandoned = |class: &Class| {
            class
                .initializing_thread()
                .is_some_and(|thread| thread != current_thread_id())
        };
        for class in classes.filter(is_abandoned) {
            class.data().initialize_state.store(DONE, Relaxed);
        }
    }
}
