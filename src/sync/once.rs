//! One-time initialization whose state is one word in the caller's memory.
//!
//! - *once-states*: the word is unclaimed (below `THREAD_ID_STEP`), then the ID of the initializing
//!   thread, then [`COMPLETE`]. If the initializer fails, or its thread is lost in a `fork`, the
//!   word is unclaimed again.
//!
//! Orderings: `OnceGuard::drop` (Release) -> `claim_initialization` (Acquire).

use super::thread_id::is_thread_of_process;
use super::{Acquire, AtomicUsize, ElidedAtomic, Relaxed, Release, current_thread_id, parking};

const UNCLAIMED: usize = 0;
/// The state after a successful initialization.
pub const COMPLETE: usize = usize::MAX;

/// The result of [`claim_initialization`].
pub enum Claim<'a> {
    /// The calling thread must run the initializer.
    Acquired(OnceGuard<'a>),
    /// The calling thread is already running the initializer.
    Reentered,
    Complete,
}

/// Claims the initialization that `word` tracks. Waits while another thread runs it.
#[inline]
pub fn claim_initialization(word: &AtomicUsize) -> Claim<'_> {
    let is_running = move || {
        let state = word.load(Relaxed);
        state != COMPLETE && is_thread_of_process(state)
    };
    // ORDERING: each Acquire pairs with the Release in `OnceGuard::drop`.
    let attempt = move || match word.load(Acquire) {
        COMPLETE => Some(Claim::Complete),
        owner if is_thread_of_process(owner) => {
            (owner == current_thread_id()).then_some(Claim::Reentered)
        }
        state => {
            word.elided_compare_exchange(state, current_thread_id(), Acquire)
                .then_some(())?;
            let final_state = UNCLAIMED;
            Some(Claim::Acquired(OnceGuard { word, final_state }))
        }
    };
    attempt().unwrap_or_else(|| {
        let _released = super::fork::release_locks_scoped();
        parking::retry_until_success(word, is_running, attempt)
    })
}

/// The claim on an initialization. Dropping it lets another thread run the initializer.
pub struct OnceGuard<'a> {
    word: &'a AtomicUsize,
    final_state: usize,
}

impl OnceGuard<'_> {
    #[inline]
    pub fn mark_complete(mut self) {
        self.final_state = COMPLETE;
    }
}

impl Drop for OnceGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        // ORDERING: Release pairs with the Acquires in `claim_initialization`.
        self.word.store(self.final_state, Release);
        parking::notify(self.word);
    }
}
