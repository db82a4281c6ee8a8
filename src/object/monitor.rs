//! The recursive locks behind `@synchronized` and atomic C++ properties.
//!
//! An object with an inline side record slot has a [`RecursiveLock`] in its side record. Anything
//! else is locked by address, through a lock in its shard's [`AddressLockTable`].
//!
//! - *address-lock-lifetime*: an address has a table entry while its lock is held or awaited. Each
//!   waiter owns a reference to the lock, which it clones and drops with the shard locked.

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::shard::Shard;
use super::side_record::SideRecordSlot;
use crate::class::Id;
use crate::sync::RecursiveLock;

/// Whether to block when another thread holds the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Yes,
    No,
}

/// The locks of one shard's addresses (*address-lock-lifetime*).
pub struct AddressLockTable {
    locks: FxHashMap<Id, Arc<RecursiveLock>>,
    /// An unused lock, which saves the next entry an allocation.
    spare_lock: Option<Arc<RecursiveLock>>,
}

impl AddressLockTable {
    pub const fn new() -> AddressLockTable {
        AddressLockTable {
            locks: FxHashMap::with_hasher(FxBuildHasher),
            spare_lock: None,
        }
    }

    /// Removes the locks that no thread of this process holds, in the child of a `fork`.
    pub fn remove_unlocked(&mut self) {
        self.locks.retain(|_, lock| lock.is_locked());
    }
}

/// Locks `address`, which need not point to an object. Returns `true` if the lock was acquired.
#[inline(never)]
pub(super) fn enter_address(address: Id, wait: Wait) -> bool {
    let shard = Shard::from_address(address);
    let mut tables = shard.lock();
    let AddressLockTable { locks, spare_lock } = &mut tables.address_locks;
    let lock = (locks.entry(address)).or_insert_with(|| spare_lock.take().unwrap_or_default());
    if lock.try_lock() {
        return true;
    } else if wait == Wait::No {
        return false;
    }
    let awaited_lock = Arc::clone(lock);
    drop(tables);
    awaited_lock.lock_until(None);
    let _tables = shard.lock();
    drop(awaited_lock);
    true
}

/// Balances one [`enter_address`]. Returns `false` if this thread does not hold the lock.
#[inline(never)]
pub(super) fn exit_address(address: Id) -> bool {
    let mut tables = Shard::from_address(address).lock();
    let AddressLockTable { locks, spare_lock } = &mut tables.address_locks;
    let Some(lock) = locks.get(&address).filter(|lock| lock.unlock()) else {
        return false;
    };
    if Arc::strong_count(lock) == 1 && !lock.is_locked() {
        *spare_lock = locks.remove(&address);
    }
    true
}

/// Locks the monitor of `object`. Returns `true` if it was acquired, and always for nil.
#[inline]
pub unsafe fn enter_object(object: Id, wait: Wait) -> bool {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe {
        match SideRecordSlot::from_inline_storage(object) {
            Some(slot) => {
                let monitor = &slot.get_or_create_side_record(object).monitor;
                match wait {
                    Wait::Yes => monitor.lock_until(None),
                    Wait::No => monitor.try_lock(),
                }
            }
            None => object.is_nil() || enter_address(object, wait),
        }
    }
}

/// Balances one [`enter_object`]. Returns `false` if this thread does not hold the monitor.
#[inline]
pub unsafe fn exit_object(object: Id) -> bool {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    match unsafe { SideRecordSlot::from_inline_storage(object) } {
        Some(slot) => slot
            .side_record()
            .is_some_and(|side_record| side_record.monitor.unlock()),
        None => object.is_nil() || exit_address(object),
    }
}
