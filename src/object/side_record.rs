//! The side record of an object that has weak references, associations or a monitor.
//!
//! - *single-side-record*: a slot's side record is created under its bit lock, so there is only
//!   one. The slot keeps it until the object is destroyed.
//! - *side-record-refcount*: the object and each weak variable own a reference to the side record,
//!   and the last release frees it. Only `referent` is used after the object is destroyed.
//! - *side-record-lock*: the slot's bit lock protects the associations, the pending retains and the
//!   object's atomic properties.
//!
//! Orderings: `BitLockGuard::drop` (Release) -> `SideRecordSlot::side_record` (Acquire).

use std::ptr::{self, NonNull};

use super::association::AssociationTable;
use super::deferred_release::PendingRetainList;
use super::detached;
use super::header::{Header, PADDED_BIT, as_class};
use super::ref_count::RefCount;
use super::weak::WeakReferent;
use crate::class::Id;
use crate::sync::bit_lock::{BitLockGuard, PAYLOAD_MASK};
use crate::sync::{AcqRel, Acquire, AtomicBool, AtomicUsize, ElidedAtomic, RecursiveLock, Relaxed};

/// No class has this address.
const RECORD_MARKER: usize = 1;

/// See the module's documentation.
#[repr(C)]
pub struct SideRecord {
    /// `RECORD_MARKER`, at the offset of an object's `isa`.
    marker: usize,
    ref_count: AtomicUsize,
    pub referent: WeakReferent,
    pub monitor: RecursiveLock,
    pub associations: AssociationTable,
    pub pending_retains: PendingRetainList,
    /// The object that this one is a clone of, retained. Set before the clone is shared.
    pub prototype: AtomicUsize,
    /// Retained, and set at most once; see [`extension_slot`](super::extension_slot).
    pub extension: AtomicUsize,
    /// Whether the object has a hidden class.
    pub has_hidden_class: AtomicBool,
}

impl SideRecord {
    /// # Safety
    ///
    /// `word` is zero or the address of a record that outlives `'a`.
    #[inline]
    pub unsafe fn from_word<'a>(word: usize) -> Option<&'a SideRecord> {
        // SAFETY: the masked `word` is zero or the address of a side record that outlives `'a`.
        unsafe {
            ptr::with_exposed_provenance::<SideRecord>(word & PAYLOAD_MASK & !PADDED_BIT).as_ref()
        }
    }

    /// Returns the side record at `address`, or `None` if `address` points to an object.
    ///
    /// # Safety
    ///
    /// `address` points to a side record or an object that outlives `'a`.
    #[inline]
    pub unsafe fn try_from_address<'a>(address: usize) -> Option<&'a SideRecord> {
        let first_word = ptr::with_exposed_provenance_mut(address);
        // SAFETY: both begin with a word. The load is atomic because an `isa` may be changing.
        unsafe {
            let first_word = std::sync::atomic::AtomicUsize::from_ptr(first_word).load(Relaxed);
            (first_word == RECORD_MARKER).then(|| SideRecord::from_word(address))?
        }
    }

    /// Increments the reference count, and returns the side record's address.
    #[inline]
    pub fn retain(&self) -> usize {
        if !self.ref_count.try_elided_increment(|_| true) {
            self.ref_count.fetch_add(1, Relaxed);
        }
        ptr::from_ref(self).addr()
    }

    /// Returns `true` if the caller owns the only reference.
    #[inline]
    pub fn is_unique(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `release`.
        self.ref_count.load(Acquire) == 1
    }

    /// Decrements the reference count, and frees the side record if it reaches zero.
    ///
    /// # Safety
    ///
    /// `word` is zero or a side record reference that the caller owns.
    #[inline]
    pub unsafe fn release(word: usize) {
        // SAFETY: the caller's reference keeps the side record allocated, and the last reference
        // owns the box (*side-record-refcount*).
        // ORDERING: AcqRel orders every owner's accesses before the drop.
        unsafe {
            if let Some(side_record) = SideRecord::from_word(word)
                && (side_record.is_unique()
                    || side_record
                        .ref_count
                        .try_elided_decrement(|count| count > 1)
                        .is_none()
                        && side_record.ref_count.fetch_sub(1, AcqRel) == 1)
            {
                let address = ptr::from_ref(side_record).addr();
                drop(Box::from_raw(
                    ptr::with_exposed_provenance_mut::<SideRecord>(address),
                ));
            }
        }
    }
}

/// The word that points from an object to its side record, and contains its bit lock.
#[derive(Clone, Copy)]
pub struct SideRecordSlot<'a>(pub &'a AtomicUsize);

impl<'a> SideRecordSlot<'a> {
    /// Returns the slot of a class, or of an object that a header precedes.
    #[inline]
    pub unsafe fn from_inline_storage(object: Id) -> Option<Self> {
        // SAFETY: `object` is nil, tagged, or stays allocated for `'a`.
        unsafe {
            let class_slot = || Some(SideRecordSlot(as_class(object)?.side_record_slot()));
            Header::find_inline(object)
                .map(Header::side_record_slot)
                .or_else(class_slot)
        }
    }

    /// Returns the slot of `object`, inline or in a shard, if it has one.
    #[inline]
    pub unsafe fn from_object(object: Id) -> Option<Self> {
        // SAFETY: `object` is nil, tagged, or stays allocated for `'a`.
        unsafe {
            SideRecordSlot::from_inline_storage(object)
                .or_else(|| Some(detached::find(object)?.side_record_slot()))
        }
    }

    /// Returns the slot of the non-nil `object`, creating one in a shard if necessary.
    #[inline]
    pub unsafe fn get_or_create(object: Id) -> Self {
        // SAFETY: `object` is tagged or stays allocated for `'a`.
        unsafe {
            SideRecordSlot::from_inline_storage(object)
                .unwrap_or_else(|| detached::get_or_create(object).side_record_slot())
        }
    }

    #[inline]
    pub fn side_record(self) -> Option<&'a SideRecord> {
        // SAFETY: a slot owns a reference to its side record (*side-record-refcount*).
        // ORDERING: Acquire pairs with the Release in `BitLockGuard::drop`.
        unsafe { SideRecord::from_word(self.0.load(Acquire)) }
    }

    /// # Safety
    ///
    /// `self` is the slot of `object`.
    #[inline]
    pub unsafe fn get_or_create_side_record(self, object: Id) -> &'a SideRecord {
        // SAFETY: `self` is the slot of `object`, which stays allocated for `'a`.
        self.side_record()
            .unwrap_or_else(|| unsafe { self.lock().get_or_create_side_record(object) })
    }

    #[inline]
    pub fn lock(self) -> SideRecordGuard<'a> {
        SideRecordGuard(BitLockGuard::lock(self.0))
    }

    /// Clears the slot and releases its side record.
    ///
    /// # Safety
    ///
    /// No other thread uses the object again.
    #[inline]
    pub unsafe fn detach_side_record(self) {
        let word = self.0.load(Relaxed);
        self.0.store(word & PADDED_BIT, Relaxed);
        // SAFETY: `word` is zero or the object's reference to its side record.
        unsafe { SideRecord::release(word) }
    }
}

/// The guard of a locked side record slot (*side-record-lock*).
pub struct SideRecordGuard<'a>(BitLockGuard<'a>);

impl<'a> SideRecordGuard<'a> {
    #[inline]
    pub fn side_record(&self) -> Option<&'a SideRecord> {
        // SAFETY: a slot owns a reference to its side record (*side-record-refcount*).
        unsafe { SideRecord::from_word(self.0.payload) }
    }

    /// # Safety
    ///
    /// `self` locks the slot of `object`.
    #[inline]
    pub unsafe fn get_or_create_side_record(&mut self, object: Id) -> &'a SideRecord {
        self.side_record().unwrap_or_else(|| {
            // SAFETY: `object` owns the locked slot, and stays allocated for `'a`.
            let count = unsafe { Header::get_or_create(object) }
                .map(|header| NonNull::<RefCount>::from(&header.count));
            let side_record = Box::into_raw(Box::new(SideRecord {
                marker: RECORD_MARKER,
                ref_count: AtomicUsize::new(1),
                referent: WeakReferent::new(object, count),
                monitor: RecursiveLock::default(),
                associations: AssociationTable::new(),
                pending_retains: PendingRetainList::new(),
                prototype: AtomicUsize::new(0),
                extension: AtomicUsize::new(0),
                has_hidden_class: AtomicBool::new(false),
            }));
            self.0.payload |= side_record.expose_provenance();
            // SAFETY: the slot now owns the side record, and keeps it for `'a`.
            unsafe { &*side_record }
        })
    }
}
