//! Thread IDs and the fork generation, by which a lock identifies an owner lost in a `fork`.
//!
//! ORDERING: Relaxed throughout. `NEXT_THREAD_ID` publishes nothing, and the other values change
//! only while the process has one thread. So these are std's atomics under loom too.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

use super::bit_lock::PAYLOAD_MASK;
use super::{CachePadded, Relaxed, zeroed_thread_local};

/// Every thread ID is a multiple of this, which leaves its low bits for flags.
pub const THREAD_ID_STEP: usize = 8;
const FORK_GENERATION_STEP: usize = PAYLOAD_MASK + 1;

static NEXT_THREAD_ID: AtomicUsize = AtomicUsize::new(THREAD_ID_STEP);
/// Of the threads with a lower ID, only `FORKING_THREAD_ID` exists after the last `fork`.
static FIRST_ID_AFTER_FORK: AtomicUsize = AtomicUsize::new(THREAD_ID_STEP);
static FORKING_THREAD_ID: AtomicUsize = AtomicUsize::new(usize::MAX);
static FORK_GENERATION: CachePadded<AtomicUsize> =
    CachePadded::new(AtomicUsize::new(FORK_GENERATION_STEP));

// SAFETY: zero is a valid `usize`, and represents an unassigned ID.
zeroed_thread_local!(unsafe fn with_thread_id(Cell<usize>) = "hotsend_thread_id");

/// Returns the calling thread's ID, a nonzero multiple of [`THREAD_ID_STEP`]. It stays the same
/// across a `fork` and, unlike a `pthread_t`, is never reused.
#[inline]
pub fn current_thread_id() -> usize {
    with_thread_id(|thread_id| {
        if thread_id.get() == 0 {
            std::hint::cold_path();
            thread_id.set(NEXT_THREAD_ID.fetch_add(THREAD_ID_STEP, Relaxed));
        }
        thread_id.get()
    })
}

/// Returns `true` if `owner` is the ID of a thread that started in this process, or that forked
/// it. Returns `false` for the ID of a thread lost in a `fork`, and below [`THREAD_ID_STEP`].
#[inline]
pub(super) fn is_thread_of_process(owner: usize) -> bool {
    owner >= FIRST_ID_AFTER_FORK.load(Relaxed) || owner == FORKING_THREAD_ID.load(Relaxed)
}

/// Returns a value that changes in each child of a `fork`. It is nonzero and disjoint from
/// [`PAYLOAD_MASK`].
#[inline]
pub fn fork_generation() -> usize {
    FORK_GENERATION.load(Relaxed)
}

/// Records, in the child of a `fork`, that the calling thread is the only thread.
pub(super) fn reset_after_fork() {
    FORKING_THREAD_ID.store(current_thread_id(), Relaxed);
    FIRST_ID_AFTER_FORK.store(NEXT_THREAD_ID.load(Relaxed), Relaxed);
    let next_generation = fork_generation().checked_add(FORK_GENERATION_STEP);
    FORK_GENERATION.store(next_generation.unwrap_or(FORK_GENERATION_STEP), Relaxed);
}
