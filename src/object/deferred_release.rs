//! Loads of a strong reference that another thread may be replacing.
//!
//! The reader must retain the value before the writer releases it. If the runtime maintains the
//! count, the reader retains under the owner's bit lock. A custom `-retain` must not run under that
//! lock (P5), and the writer must not wait for it. Therefore:
//!
//! - *retain-outside-lock*: the reader registers a [`PendingRetain`] for the value under the lock,
//!   and sends `-retain` after unlocking.
//! - *release-deferred*: a writer that replaces a value with a `PendingRetain` increments its
//!   `deferred_release_count` instead of calling `release`.
//! - *deferred-handoff*: a completed `PendingRetain` transfers its deferred releases to another one
//!   for the same value, or performs them if there is none.

use std::{iter, ptr};

use super::ref_count::{RefCountMode, release, send_retain};
use super::side_record::{SideRecordGuard, SideRecordSlot};
use crate::class::Id;
use crate::sync::{AtomicPtr, AtomicUsize, Relaxed, Release};

/// A linked list of pending retains, protected by the owner's bit lock. Stores use Release only to
/// keep their order for a `fork` (*bit-lock-consistent*).
pub struct PendingRetainList(AtomicPtr<PendingRetain>);

/// A `-retain` in progress. Heap-allocated, because a forked child reuses other threads' stacks.
struct PendingRetain {
    value: Id,
    deferred_release_count: AtomicUsize,
    next: PendingRetainList,
}

impl PendingRetainList {
    #[inline]
    pub fn new() -> PendingRetainList {
        PendingRetainList(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    fn first(&self) -> Option<&PendingRetain> {
        // SAFETY: a `PendingRetain` is unlinked before it is freed.
        unsafe { self.0.load(Relaxed).as_ref() }
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = &PendingRetain> {
        iter::successors(self.first(), |pending_retain| pending_retain.next.first())
    }

    /// Defers `release_count` releases to a pending retain of `value`. Returns `false` if it has
    /// none.
    #[inline]
    fn defer_release(&self, value: Id, release_count: usize) -> bool {
        let pending_retain = self
            .iter()
            .find(|pending_retain| pending_retain.value == value);
        pending_retain
            .map(|pending_retain| {
                pending_retain
                    .deferred_release_count
                    .fetch_add(release_count, Release)
            })
            .is_some()
    }
}

/// Completes a pending retain, on return or on unwinding (*deferred-handoff*).
struct PendingRetainGuard<'a> {
    slot: SideRecordSlot<'a>,
    pending_retains: &'a PendingRetainList,
    pending_retain: *mut PendingRetain,
}

impl Drop for PendingRetainGuard<'_> {
    fn drop(&mut self) {
        let guard = self.slot.lock();
        let mut links = iter::once(self.pending_retains).chain(
            self.pending_retains
                .iter()
                .map(|pending_retain| &pending_retain.next),
        );
        let link = links.find(|link| link.0.load(Relaxed) == self.pending_retain);
        // SAFETY: `send_retain_unlocked` boxed the node, and this guard is its only owner once it
        // is unlinked.
        let pending_retain = unsafe {
            let next = (*self.pending_retain).next.0.load(Relaxed);
            link.expect("a pending retain stays linked until its guard drops")
                .0
                .store(next, Release);
            Box::from_raw(self.pending_retain)
        };
        let release_count = pending_retain.deferred_release_count.load(Relaxed);
        if !self
            .pending_retains
            .defer_release(pending_retain.value, release_count)
        {
            drop(guard);
            // SAFETY: writers transferred these references to the node (*release-deferred*).
            (0..release_count).for_each(|_| unsafe { release(pending_retain.value) });
        }
    }
}

impl<'a> SideRecordGuard<'a> {
    /// Retains `value` and releases the bit lock.
    ///
    /// # Safety
    ///
    /// `self` locks `slot`, which belongs to `owner`, and the lock protects a reference to `value`.
    #[inline]
    pub unsafe fn retain_and_unlock(self, slot: SideRecordSlot<'a>, owner: Id, value: Id) -> Id {
        // SAFETY: `value` stays allocated while the bit lock is held.
        match unsafe { RefCountMode::from_object(value) } {
            RefCountMode::Immortal => {}
            RefCountMode::Runtime(header) => header.count.retain(),
            RefCountMode::Custom => {
                // SAFETY: `slot` belongs to `owner`, and its held lock keeps `value` allocated.
                return unsafe { self.send_retain_unlocked(slot, owner, value) };
            }
        }
        value
    }

    #[cold]
    unsafe fn send_retain_unlocked(mut self, slot: SideRecordSlot<'a>, owner: Id, value: Id) -> Id {
        // SAFETY: `self` locks the slot of `owner`, which stays allocated during this call.
        let pending_retains = &unsafe { self.get_or_create_side_record(owner) }.pending_retains;
        let next = PendingRetainList(AtomicPtr::new(pending_retains.0.load(Relaxed)));
        let pending_retain = Box::into_raw(Box::new(PendingRetain {
            value,
            deferred_release_count: AtomicUsize::new(0),
            next,
        }));
        pending_retains.0.store(pending_retain, Release);
        drop(self);
        let _guard = PendingRetainGuard {
            slot,
            pending_retains,
            pending_retain,
        };
        // SAFETY: `value` stays allocated while its retain is pending (*release-deferred*).
        unsafe { send_retain(value) }
    }

    /// Returns the object to release after unlocking, for a replaced reference: `value`, or nil if
    /// the release was deferred to a pending retain (*release-deferred*).
    #[inline]
    pub fn release_or_defer(&self, value: Id) -> Id {
        let is_deferred = self
            .side_record()
            .is_some_and(|side_record| side_record.pending_retains.defer_release(value, 1));
        if is_deferred { Id::NIL } else { value }
    }
}
