//! A set-once slot for an object that Foundation attaches to another for the latter's lifetime.
//!
//! Unlike an association, it is read without a lock, and programs cannot remove it.

use super::ref_count::release;
use super::side_record::SideRecordSlot;
use crate::class::Id;
use crate::sync::{Acquire, Relaxed, Release};

/// Returns the extension of `object`, or nil.
#[inline]
pub unsafe fn get(object: Id) -> Id {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    let side_record =
        unsafe { SideRecordSlot::from_object(object) }.and_then(SideRecordSlot::side_record);
    // ORDERING: Acquire pairs with the Release in `set_if_absent`.
    side_record.map_or(Id::NIL, |side_record| {
        Id::from_word(side_record.extension.load(Acquire))
    })
}

/// Consumes a reference to `extension`. Stores it if `object` has none, otherwise releases it.
pub unsafe fn set_if_absent(object: Id, extension: Id) {
    // SAFETY: `object` stays allocated during this call, and the caller transfers its reference to
    // `extension`.
    unsafe {
        let slot = &SideRecordSlot::get_or_create(object)
            .get_or_create_side_record(object)
            .extension;
        // ORDERING: Release pairs with the Acquire in `get`, which a thread calls after a failed
        // compare-exchange.
        if slot
            .compare_exchange(0, extension.to_word(), Release, Relaxed)
            .is_err()
        {
            release(extension);
        }
    }
}
