//! The hazard pointers of one thread: a direct-mapped array for the fast path, and a stack of slots
//! for every other call.
//!
//! - *stack-top-covers*: each stack slot in use is `top` or below it, and `top` is lowered past free
//!   slots. So protecting takes constant time at any call depth, and a scan takes time linear in the
//!   current depth.
//! - *signal-reentrant*: a signal handler may protect and release addresses between any two
//!   instructions of its thread. It skips a slot that is in use but not yet `top`.

use std::{iter, ptr};

use super::system::{self, issue_light_fence};
use crate::sync::{
    Acquire, AppendOnlyList, AtomicPtr, AtomicUsize, CachePadded, MIN_SLOTS, Relaxed, Release,
    SignalSafeAllocator, current_thread_id, get_slot_selection_bits, global, repeat,
};

const SLOTS_PER_RECORD: usize = MIN_SLOTS * 4;
const FREE: usize = 0;

global! {
    static RECORDS: AppendOnlyList<CachePadded<HazardRecord>, SignalSafeAllocator> = AppendOnlyList::new();
}

/// The hazard pointers of one thread. Only that thread writes to them.
pub struct HazardRecord {
    hazard_slots: [AtomicUsize; SLOTS_PER_RECORD],
    /// The ID of the owning thread, or `FREE`.
    owner: AtomicUsize,
    bottom: SlotLink,
    pub top: SlotLink,
}

/// Null, or a stack slot. Slots are never freed.
#[repr(transparent)]
pub struct SlotLink(AtomicPtr<StackSlot>);

impl SlotLink {
    fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    fn get(&self) -> Option<&'static StackSlot> {
        // SAFETY: `set` stored null or a slot.
        // ORDERING: Acquire pairs with the Release in `set`.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    fn set(&self, slot: Option<&'static StackSlot>) {
        // ORDERING: Release pairs with the Acquire in `get`. A scan that skips a slot because `top`
        // is below it therefore happens after the accesses that the slot protected.
        (self.0).store(slot.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
    }
}

/// One hazard pointer in a thread's stack.
#[repr(C)]
pub struct StackSlot {
    pub address: AtomicUsize,
    pub below: Option<&'static StackSlot>,
    pub above: SlotLink,
    /// Storage for the slot's user, for a call that cannot use the machine stack.
    pub scratch: [std::sync::atomic::AtomicUsize; 3],
}

impl StackSlot {
    fn is_free(&self) -> bool {
        self.address.load(Relaxed) == FREE
    }

    fn allocate(below: Option<&'static StackSlot>) -> &'static StackSlot {
        let slot = StackSlot {
            address: AtomicUsize::new(FREE),
            below,
            above: SlotLink::new(),
            scratch: Default::default(),
        };
        let (slot, _) = Box::into_raw_with_allocator(Box::new_in(slot, SignalSafeAllocator));
        // SAFETY: the box is never freed.
        unsafe { &*slot }
    }
}

impl HazardRecord {
    fn new() -> Self {
        Self {
            hazard_slots: repeat!(AtomicUsize::new(FREE)),
            owner: AtomicUsize::new(FREE),
            bottom: SlotLink::new(),
            top: SlotLink::new(),
        }
    }

    /// Acquires a free hazard record for the calling thread, allocating one if necessary.
    #[cold]
    fn acquire_record() -> &'static HazardRecord {
        // ORDERING: Acquire pairs with the Release in `release_record`.
        let try_acquire = |record: &&CachePadded<HazardRecord>| {
            (record.owner)
                .compare_exchange(FREE, current_thread_id(), Acquire, Relaxed)
                .is_ok()
        };
        let new_records = iter::repeat_with(|| RECORDS.push(CachePadded::new(HazardRecord::new())));
        let record = (RECORDS.iter().chain(new_records))
            .find(try_acquire)
            .expect("`new_records` is an infinite iterator");
        system::set_current_record(record);
        record
    }

    /// Marks the hazard record of a terminated thread as free.
    pub(super) fn release_record(&self) {
        let stack = iter::successors(self.bottom.get(), |slot| slot.above.get());
        // ORDERING: Release pairs with the Acquires in `acquire_record` and `scan_hazards`.
        (self.hazard_slots.iter())
            .chain(stack.map(|slot| &slot.address))
            .for_each(|slot| slot.store(FREE, Release));
        self.top.set(None);
        self.owner.store(FREE, Release);
    }

    /// Returns `top` and the stack slots below it.
    fn iter_stack(&self) -> impl Iterator<Item = &'static StackSlot> + use<> {
        iter::successors(self.top.get(), |slot| slot.below)
    }

    /// Returns the first free slot above `top` (*signal-reentrant*).
    fn find_free_slot(&self) -> &'static StackSlot {
        let mut below = self.top.get();
        loop {
            let link = below.map_or(&self.bottom, |slot| &slot.above);
            match link.get() {
                Some(slot) if slot.is_free() => return slot,
                Some(slot) => below = Some(slot),
                None => link.set(Some(StackSlot::allocate(below))),
            }
        }
    }
}

/// A guard that keeps an address from being reclaimed, if it was still linked after the guard was
/// created (*protect-then-validate*). After dropping it, the owner must check whether the address
/// is still linked (*release-then-scan*).
pub struct HazardGuard(&'static AtomicUsize);

impl HazardGuard {
    /// Protects `address` without making a call. Returns `None` if the calling thread has no hazard
    /// record or the home slot of `address` is in use.
    #[inline]
    pub fn try_protect_fast(address: usize) -> Option<Self> {
        let home_index = get_slot_selection_bits(address) / 64 % SLOTS_PER_RECORD;
        let slot = &system::get_current_record()?.hazard_slots[home_index];
        (slot.load(Relaxed) == FREE).then(|| {
            slot.store(address, Relaxed);
            // ORDERING: pairs with the `issue_heavy_fence` in `retire` (*protect-then-validate*).
            issue_light_fence();
            HazardGuard(slot)
        })
    }
}

impl Drop for HazardGuard {
    #[inline]
    fn drop(&mut self) {
        // ORDERING: Release pairs with the Acquire in `scan_hazards`, so this thread's
        // accesses to the value happen before it is dropped.
        self.0.store(FREE, Release);
        // ORDERING: pairs with the `issue_heavy_fence` in `retire` (*release-then-scan*).
        issue_light_fence();
    }
}

/// Like [`HazardGuard`], in a slot of the thread's stack, which is always available.
#[repr(transparent)]
pub struct StackedHazardGuard(&'static StackSlot);

impl StackedHazardGuard {
    /// Protects `address`. It is async-signal-safe.
    pub fn new(address: usize) -> Self {
        let record = system::get_current_record().unwrap_or_else(HazardRecord::acquire_record);
        let slot = record.find_free_slot();
        slot.address.store(address, Relaxed);
        record.top.set(Some(slot));
        // ORDERING: pairs with the `issue_heavy_fence` in `retire` (*protect-then-validate*).
        issue_light_fence();
        Self(slot)
    }

    #[inline]
    pub fn slot(&self) -> &'static StackSlot {
        self.0
    }
}

impl Drop for StackedHazardGuard {
    fn drop(&mut self) {
        // ORDERING: Release pairs with the Acquire in `scan_hazards`.
        self.0.address.store(FREE, Release);
        // A coroutine may have moved to another thread, so this need not be the slot's record.
        if let Some(record) = system::get_current_record() {
            record
                .top
                .set(record.iter_stack().find(|slot| !slot.is_free()));
        }
        // ORDERING: pairs with the `issue_heavy_fence` in `retire` (*release-then-scan*).
        issue_light_fence();
    }
}

/// Returns the protected addresses, sorted.
pub(super) fn scan_hazards() -> Vec<usize> {
    // ORDERING: the Acquires pair with the Releases in `release_record` and the guards' `drop`.
    let slots = (RECORDS.iter())
        .filter(|record| record.owner.load(Acquire) != FREE)
        .flat_map(|record| {
            let stack = record.iter_stack().map(|slot| &slot.address);
            record.hazard_slots.iter().chain(stack)
        });
    let mut protected: Vec<usize> = slots
        .map(|slot| slot.load(Acquire))
        .filter(|&address| address != FREE)
        .collect();
    protected.sort_unstable();
    protected
}

/// Releases the hazard records of all other threads. Called in the child of a `fork`, where
/// those threads no longer exist.
pub fn release_other_thread_records() {
    for record in RECORDS.iter() {
        if ![FREE, current_thread_id()].contains(&record.owner.load(Relaxed)) {
            record.release_record();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scan_visits_only_slots_up_to_current_depth() {
        system::initialize();
        let mut guards = Vec::from_iter((1..=1000).map(|index| StackedHazardGuard::new(index * 8)));
        let count_visited_slots = || system::get_current_record().unwrap().iter_stack().count();
        assert_eq!(count_visited_slots(), 1000);
        // Releasing out of order leaves the higher slots protected.
        guards.drain(1..999);
        assert!(scan_hazards().contains(&8000) && !scan_hazards().contains(&16));
        guards.pop();
        assert_eq!(count_visited_slots(), 1);
    }
}
