//! Sharded tables for state that is keyed by address.
//!
//! The reference counts, weak references, associations and uncontended monitors of ordinary objects
//! never use these tables (P6).

use std::ptr;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::detached::HeaderTable;
use super::monitor::AddressLockTable;
use crate::class::{Class, Id};
use crate::sync::fork::HeldLocks;
use crate::sync::{
    AtomicUsize, CachePadded, Mutex, MutexGuard, STRIPES, global, hash_address, repeat,
};

global! {
    static SHARDS: [CachePadded<Shard>; STRIPES] = repeat!(CachePadded::new(Shard {
        tables: Mutex::new(ShardTables {
            headers: HeaderTable::new(),
            hidden_classes: FxHashMap::with_hasher(FxBuildHasher),
            address_locks: AddressLockTable::new(),
        }),
        fallback_slot: AtomicUsize::new(0),
    }));
}

/// The tables for the addresses that hash to one shard.
pub struct Shard {
    tables: Mutex<ShardTables>,
    /// Its bit lock protects the atomic properties of objects without an inline side record slot.
    pub fallback_slot: AtomicUsize,
}

/// See [`Shard`].
pub struct ShardTables {
    /// The headers of objects that are not preceded by one.
    pub headers: HeaderTable,
    /// The hidden classes of objects that have per-object methods.
    pub hidden_classes: FxHashMap<Id, Class>,
    /// The addresses that are locked.
    pub address_locks: AddressLockTable,
}

impl Shard {
    #[inline]
    pub fn from_address(address: Id) -> &'static Shard {
        &SHARDS[(hash_address(address.0.addr()) >> 32) as usize % STRIPES]
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, ShardTables> {
        self.tables.lock()
    }

    /// Locks the shards of `first` and `second`, in the same order as the `fork` handler.
    pub fn lock_both(first: Id, second: Id) -> impl Sized {
        let mut pair = [first, second].map(Shard::from_address);
        pair.sort_by_key(|&shard| ptr::from_ref(shard));
        let [low, high] = pair;
        (low.lock(), (!ptr::eq(low, high)).then(|| high.lock()))
    }
}

pub fn acquire_shards_for_fork(locks: &mut HeldLocks) {
    SHARDS.iter().for_each(|shard| locks.acquire(&shard.tables));
}

/// Removes, in the child, the address locks of the threads that were lost in the `fork`.
pub fn remove_lost_address_locks() {
    for shard in SHARDS.iter() {
        shard.lock().address_locks.remove_unlocked();
    }
}
