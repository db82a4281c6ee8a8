//! The production primitives. `loom-tests` replaces each with a loom equivalent.

pub use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, fence,
};
pub use std::sync::{Condvar, Mutex, MutexGuard};
pub use std::thread_local;

pub use arc_swap::{ArcSwapAny, RefCnt};
pub use seize::{Collector, Guard, OwnedGuard};

/// The number of locks in a striped lock.
pub const STRIPES: usize = if cfg!(hotsend_one_stripe) { 1 } else { 64 };

/// The number of wait queues.
pub const PARKING_BUCKETS: usize = STRIPES;

/// The number of times that a waiter spins, for twice as long each time, before it blocks.
pub const SPIN_ROUNDS: u32 = 7;

/// The number of unlocks that still fence after a wait queue becomes empty.
pub const IDLE_NOTIFY_COUNT: u32 = 1024;

/// The initial slot count of hash tables.
pub const MIN_SLOTS: usize = 8;

/// The values that trade memory for speed. Loom's are smaller, so that models reach rare paths.
pub mod tuning {
    /// After this many replacements a method is cached by `Method` pointer instead of by IMP.
    pub const INDIRECT_THRESHOLD: u8 = 4;
    /// After this many samples with no replacement in between, it is cached by IMP again.
    pub const IDLE_SAMPLE_THRESHOLD: u8 = 24;
    /// The bucket count of a class's first IMP cache table.
    pub const CLASS_BUCKET_COUNT: usize = 32;
    /// The bucket count of a metaclass's first IMP cache table, which fits in a cache line.
    pub const METACLASS_BUCKET_COUNT: usize = 4;
    /// The number of entries that a table of `METACLASS_BUCKET_COUNT` buckets accepts.
    pub const METACLASS_CAPACITY: usize = 4;
    /// The number of entries in the table that maps memory regions to selector arenas.
    pub const ARENA_HINT_COUNT: usize = 1024;
    /// The number of changes that a method list of any length accepts before it is compacted.
    pub const MIN_COMPACTION_INTERVAL: usize = 16;
}

/// Returns the bits of `address` that may select a slot. Loom's version returns 0, because
/// addresses differ between its executions.
#[inline]
pub fn get_slot_selection_bits(address: usize) -> usize {
    address
}

/// 2^64 divided by the golden ratio.
pub const ADDRESS_MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Hashes `address`. Allocations are evenly spaced, and a single multiplication would
/// cluster their hashes, so it multiplies twice.
#[inline]
pub fn hash_address(address: usize) -> u64 {
    let mixed = hash_address_fast(address);
    (mixed ^ mixed >> 32).wrapping_mul(ADDRESS_MIXER)
}

/// Hashes `address` with one multiplication. Only the high bits of the result are well mixed.
#[inline]
pub fn hash_address_fast(address: usize) -> u64 {
    (address as u64).wrapping_mul(ADDRESS_MIXER)
}

/// Declares statics. The loom version reinitializes them for each execution.
macro_rules! global {
    ($($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr;)+) => {
        $($(#[$meta])* $vis static $name: $type = $value;)+
    };
}

/// Declares a `const fn`. The loom version omits `const`, as loom's constructors are not const.
macro_rules! const_fn {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => { $(#[$meta])* $vis const fn $($rest)* };
}

/// Builds an array by evaluating `$value` once per element, in [`global`] and [`const_fn`].
macro_rules! repeat {
    ($value:expr) => {
        [const { $value }; _]
    };
}

pub(crate) use {const_fn, global, repeat};
