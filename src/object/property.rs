//! Support functions for synthesized property accessors.
//!
//! The owner's bit lock protects an atomic object property (*side-record-lock*). Struct and C++
//! properties are identified only by address.

use std::ffi::c_void;
use std::mem::DropGuard;

use super::SetterSemantics;
use super::monitor::{Wait, enter_address, exit_address};
use super::ref_count::release;
use super::shard::Shard;
use super::side_record::SideRecordSlot;
use crate::class::Id;
use crate::sync::{AtomicUsize, Relaxed, Release};

/// Returns the slot whose lock protects the properties of `owner`. An owner without an inline slot
/// uses its shard's, because a newly allocated one might never be freed.
#[inline]
unsafe fn select_lock_slot<'a>(owner: Id) -> SideRecordSlot<'a> {
    // SAFETY: `owner` is nil, tagged, or stays allocated during this call.
    unsafe { SideRecordSlot::from_inline_storage(owner) }
        .unwrap_or_else(|| SideRecordSlot(&Shard::from_address(owner).fallback_slot))
}

/// Returns the value of an atomic property, retained.
///
/// # Safety
///
/// `ivar` is a strong variable of `owner`.
#[inline]
pub unsafe fn get_atomic(owner: Id, ivar: &AtomicUsize) -> Id {
    // SAFETY: `owner` is live, and its bit lock protects the reference in `ivar`.
    unsafe {
        let slot = select_lock_slot(owner);
        let guard = slot.lock();
        guard.retain_and_unlock(slot, owner, Id::from_word(ivar.load(Relaxed)))
    }
}

/// Assigns to an atomic property.
///
/// # Safety
///
/// `ivar` is a strong variable of `owner`.
#[inline]
pub unsafe fn set_atomic(owner: Id, ivar: &AtomicUsize, value: Id, semantics: SetterSemantics) {
    // SAFETY: `owner` and `value` are nil, tagged or live, and `ivar` owned its old value.
    unsafe {
        let value = semantics.retain_or_copy(value);
        let guard = select_lock_slot(owner).lock();
        let old = Id::from_word(ivar.load(Relaxed));
        // ORDERING: Release is for the owner's methods, which read `ivar` without the bit lock.
        ivar.store(value.to_word(), Release);
        let old = guard.release_or_defer(old);
        drop(guard);
        release(old);
    }
}

/// Assigns to a nonatomic property.
///
/// # Safety
///
/// `ivar` is a strong variable that no other thread is using.
#[inline]
pub unsafe fn set_nonatomic(ivar: *mut Id, value: Id, semantics: SetterSemantics) {
    // SAFETY: `ivar` is valid, unshared and owns its contents. `value` is nil, tagged or live.
    unsafe {
        let value = semantics.retain_or_copy(value);
        release(ivar.replace(value));
    }
}

/// Runs the bytewise `copy`, excluding other copies that lock either of `lock_addresses`.
#[inline]
pub fn copy_bytes(lock_addresses: [*mut c_void; 2], copy: impl FnOnce()) {
    let _shards = Shard::lock_both(Id(lock_addresses[0]), Id(lock_addresses[1]));
    copy();
}

/// Runs the C++ `copy`, excluding other copies that lock either of `lock_addresses`. The locks are
/// recursive, so `copy` may access this or any other property.
pub fn copy_exclusively(mut lock_addresses: [*mut c_void; 2], copy: impl FnOnce()) {
    lock_addresses.sort_unstable();
    let addresses = &lock_addresses[usize::from(lock_addresses[0] == lock_addresses[1])..];
    for &address in addresses {
        enter_address(Id(address), Wait::Yes);
    }
    let _exit = DropGuard::new((), |()| {
        addresses
            .iter()
            .for_each(|&address| _ = exit_address(Id(address)))
    });
    copy();
}
