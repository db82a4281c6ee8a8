//! Associated objects: values attached to an object from outside its class.
//!
//! The owner's bit lock protects its table (*side-record-lock*). Values are retained, copied and
//! released outside the lock, if necessary through a [pending retain](super::deferred_release).

mod table;

pub(super) use table::AssociationTable;

use super::SetterSemantics;
use super::ref_count::release;
use super::side_record::SideRecordSlot;
use crate::class::Id;
use crate::selector::Sel;
use crate::sync::Relaxed;
use table::StoredOwnership;

/// The ownership policy of an associated value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Policy {
    /// An unretained pointer.
    Assign,
    /// A strong reference. [`get`] returns it unretained.
    Nonatomic(SetterSemantics),
    /// A strong reference. [`get`] returns it retained.
    Atomic(SetterSemantics),
}

/// An associated value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AssociatedValue {
    /// Unretained, or nil if the key has no value.
    Borrowed(Id),
    /// The caller must release it.
    Retained(Id),
}

/// Maps all addresses of one selector to the same key. Other keys are unchanged.
#[inline]
fn canonicalize_key(key: usize) -> usize {
    Sel::try_from_address(key).map_or(key, |sel| sel.untyped().address())
}

/// Returns the value for `key`, retained if its policy is atomic.
#[inline]
pub unsafe fn get(object: Id, key: usize) -> AssociatedValue {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe { find_value(object, key, StoredOwnership::Atomic) }
}

/// Returns the value for `key`, retained unless its policy is [`Policy::Assign`].
#[inline]
pub unsafe fn get_retained(object: Id, key: usize) -> AssociatedValue {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe { find_value(object, key, StoredOwnership::Owned) }
}

#[inline]
unsafe fn find_value(
    mut object: Id,
    key: usize,
    retain_threshold: StoredOwnership,
) -> AssociatedValue {
    let key = canonicalize_key(key);
    // SAFETY: `object` is nil, tagged, or stays allocated during this call, and a clone retains its
    // prototype.
    unsafe {
        while !object.is_nil()
            && let Some(slot) = SideRecordSlot::from_object(object)
            && let Some(side_record) = slot.side_record()
        {
            let guard = slot.lock();
            match side_record.associations.get(key) {
                Some((value, ownership)) if ownership >= retain_threshold => {
                    return AssociatedValue::Retained(guard.retain_and_unlock(slot, object, value));
                }
                Some((value, _)) => return AssociatedValue::Borrowed(value),
                None => object = Id::from_word(side_record.prototype.load(Relaxed)),
            }
        }
    }
    AssociatedValue::Borrowed(Id::NIL)
}

/// Stores `value` for `key` until `object` is deallocated. A nil `value` removes the key.
///
/// # Safety
///
/// Under [`Policy::Assign`], `value` may be any pointer.
#[inline]
pub unsafe fn set(object: Id, key: usize, value: Id, policy: Policy) {
    // SAFETY: `object` and, unless `policy` is `Assign`, `value` are nil, tagged or live. The table
    // owned the reference that it returns.
    unsafe {
        if object.is_nil()
            || value.is_nil()
                && SideRecordSlot::from_object(object)
                    .and_then(SideRecordSlot::side_record)
                    .is_none()
        {
            return;
        }
        let (value, ownership) = match policy {
            Policy::Assign => (value, StoredOwnership::Unretained),
            Policy::Nonatomic(semantics) => {
                (semantics.retain_or_copy(value), StoredOwnership::Owned)
            }
            Policy::Atomic(semantics) => (semantics.retain_or_copy(value), StoredOwnership::Atomic),
        };
        let key = canonicalize_key(key);
        let mut guard = SideRecordSlot::get_or_create(object).lock();
        let old = guard
            .get_or_create_side_record(object)
            .associations
            .set(key, value, ownership);
        let old = guard.release_or_defer(old);
        drop(guard);
        release(old);
    }
}

/// Removes all associations of `object`, but not those inherited from a prototype.
pub unsafe fn remove_all(object: Id) {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    if let Some(slot) = unsafe { SideRecordSlot::from_object(object) } {
        slot.remove_associations();
    }
}

impl SideRecordSlot<'_> {
    #[inline]
    pub(super) fn remove_associations(self) {
        let guard = self.lock();
        if let Some(side_record) = guard.side_record() {
            let (first, rest) = side_record
                .associations
                .take_all(|value| guard.release_or_defer(value));
            drop(guard);
            // SAFETY: the table owned these references.
            [first]
                .into_iter()
                .chain(rest)
                .for_each(|value| unsafe { release(value) });
        }
    }
}
