//! Facade for atomics, locks, RCU-style publication and deferred reclamation.
//!
//! All higher modules import their primitives from here, so `loom-tests` can check the
//! production source by replacing [`primitive`] and the system calls in [`futex`] and
//! [`membarrier`].
//!
//! | Lock | Use | In the child of a `fork` |
//! |-|-|-|
//! | [`bit_lock`], [`Lock`] | Short critical sections | Unlocked |
//! | [`RecursiveLock`], [`once`] | Held across user code | Unlocked if its owner was lost |
//! | [`Mutex`] | Global tables | Unchanged, so the `fork` handler acquires it |
//!
//! No waiter polls: each spins briefly and then blocks on a futex.

#[cfg_attr(loom, path = "../../loom-tests/src/primitive/mod.rs")]
mod primitive;

#[cfg_attr(loom, path = "../../loom-tests/src/primitive/futex.rs")]
mod futex;
#[cfg_attr(loom, path = "../../loom-tests/src/primitive/membarrier.rs")]
mod membarrier;

mod append_list;
pub mod bit_lock;
mod elision;
mod event_count;
pub mod fork;
mod hash_set;
pub mod hazard;
mod hook;
mod lock;
pub mod once;
mod owner_lock;
pub mod parking;
mod rcu_array;
mod rcu_cell;
pub mod reclaim;
mod seqcount;
#[cfg(not(any(loom, miri)))]
mod signal_safe_allocator;
pub(crate) mod static_tls;
mod swap_slot;
mod thread_id;
mod trie;

// Loom and Miri detect a use after free only in the global allocator.
#[cfg(any(loom, miri))]
pub use std::alloc::Global as SignalSafeAllocator;
pub use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

pub use append_list::AppendOnlyList;
pub use bit_lock::{Lock, LockGuard};
pub use crossbeam_utils::CachePadded;
pub use elision::{ElidedAtomic, is_single_threaded};
pub use event_count::EventCount;
pub use hash_set::{ConcurrentHashSet, Entry};
pub use hook::Hook;
pub use lock::{Condvar, Mutex, MutexGuard};
pub use owner_lock::{OwnerLock, RecursiveLock};
#[allow(
    unused_imports,
    reason = "some platforms access thread-local storage through assembly"
)]
pub(crate) use primitive::thread_local;
pub use primitive::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, MIN_SLOTS,
    STRIPES, fence, hash_address,
};
pub(crate) use primitive::{const_fn, global, repeat};
pub use primitive::{get_slot_selection_bits, tuning};
pub use rcu_array::RcuArray;
pub use rcu_cell::RcuCell;
pub use seqcount::{
    Buffer, COMMITTED_VERSION, ReadStamp, SeqCount, TransactionId, VersionedFlag, VersionedWord,
};
#[cfg(not(any(loom, miri)))]
pub use signal_safe_allocator::SignalSafeAllocator;
pub(crate) use static_tls::zeroed_thread_local;
pub use swap_slot::register_thread;
pub use thread_id::{THREAD_ID_STEP, current_thread_id, fork_generation};
pub use trie::Trie;
#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(loom)))]
pub use {hash_set::layout as table_layout, primitive::ADDRESS_MIXER};

/// Unlocks, in the child of a `fork`, the locks and hazard pointers of the threads that were lost.
///
/// # Safety
///
/// The calling thread is the only thread, and holds no lock of [`parking`].
unsafe fn reset_after_fork() {
    thread_id::reset_after_fork();
    // SAFETY: the calling thread is the only thread, and holds no lock of `parking`.
    unsafe { parking::reset_after_fork() };
    hazard::release_other_thread_records();
}
