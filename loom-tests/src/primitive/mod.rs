//! Loom replacements for the primitives in `src/sync/primitive.rs`.

mod arc_swap;
mod atomic;

mod seize;

use std::sync::{LockResult, TryLockResult};

pub use arc_swap::{ArcSwapAny, RefCnt};
pub use atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};
pub use loom::sync::atomic::{AtomicBool, fence};
pub use loom::sync::{Condvar, MutexGuard};

pub use seize::{Collector, Guard, OwnedGuard};

/// Large enough that no two classes of a model share a stripe, which would serialise their fills.
pub const STRIPES: usize = 8;

/// So small that a second entry makes a table grow.
pub const MIN_SLOTS: usize = 2;

/// See the production module for the meaning of each value.
pub mod tuning {
    pub const INDIRECT_THRESHOLD: u8 = 2;
    pub const IDLE_SAMPLE_THRESHOLD: u8 = 1;
    pub const CLASS_BUCKET_COUNT: usize = 2;
    pub const METACLASS_BUCKET_COUNT: usize = 2;
    pub const METACLASS_CAPACITY: usize = 1;
    pub const ARENA_HINT_COUNT: usize = 2;
    pub const MIN_COMPACTION_INTERVAL: usize = 1;
}

/// Returns 0, because addresses differ between executions.
pub fn get_slot_selection_bits(_: usize) -> usize {
    0
}

/// Maps every address to 0: the worst case for collisions, and deterministic across runs.
pub fn hash_address(_: usize) -> u64 {
    0
}

pub use hash_address as hash_address_fast;

/// All addresses hash to the first wait queue.
pub const PARKING_BUCKETS: usize = 2;

/// Spinning only repeats loads, so waiters block at once.
pub const SPIN_ROUNDS: u32 = 0;

/// So small that a model sees notifiers stop fencing.
pub const IDLE_NOTIFY_COUNT: u32 = 1;

/// Loom's mutex, which also asserts that readers never block (P1).
#[derive(Default)]
pub struct Mutex<T> {
    lock: loom::sync::Mutex<T>,
    /// Loom does not preempt at an unlock, so `try_lock` would never see the lock held. `lock` and
    /// `try_lock` both notify this, which adds a preemption point but no ordering.
    conflict_point: Condvar,
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self {
            lock: loom::sync::Mutex::new(value),
            conflict_point: Condvar::new(),
        }
    }

    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        if !crate::execution::can_block() {
            return Ok(self.try_lock().expect("a reader would block on a lock"));
        }
        self.lock
            .lock()
            .inspect(|_| self.conflict_point.notify_one())
    }

    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        self.conflict_point.notify_one();
        self.lock.try_lock()
    }
}

macro_rules! global {
    ($($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr;)+) => {$(
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        $vis struct $name {}
        $(#[$meta])* $vis static $name: $name = $name {};

        impl std::ops::Deref for $name {
            type Target = $type;

            fn deref(&self) -> &$type {
                use $crate::execution::Global;
                // Never dropped, like a real static.
                static GLOBAL: Global<std::mem::ManuallyDrop<$type>> =
                    Global(loom::lazy_static::Lazy {
                        init: || std::mem::ManuallyDrop::new($value),
                        _p: std::marker::PhantomData,
                    });
                GLOBAL.get()
            }
        }
    )+};
}

macro_rules! const_fn {
    ($function:item) => {
        $function
    };
}

macro_rules! repeat {
    ($value:expr) => {
        std::array::from_fn(|_| $value)
    };
}

/// Loom's `thread_local!`, which takes no `const` block.
macro_rules! local {
    ($($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = const $value:block;)+) => {
        loom::thread_local! { $($(#[$meta])* $vis static $name: $type = $value;)+ }
    };
}

pub(crate) use {const_fn, global, local as thread_local, repeat};
