//! The allocator of small objects.
//!
//! A *slot* is the memory of one object and its header. Slots of one size class are carved from
//! the chunks of a [`region`] at a fixed address, so an object's address shows that the runtime
//! allocated it. Each thread caches free slots, and exchanges them in batches with an [`arena`].
//! Objects that have no slot come from `malloc`, and are recorded in the [`registry`].
//!
//! - *slot-cache-bounded*: a thread caches at most [`CACHE_BYTES`] per size class, and returns them
//!   when it exits (P4). The child of a `fork` loses the caches of the other threads.

mod arena;
mod region;
pub mod registry;

use std::cell::Cell;
use std::{iter, ptr};

use super::thread_exit;
use crate::sync::fork::HeldLocks;
use crate::sync::zeroed_thread_local;
pub use region::contains;

/// The alignment of a slot, and the difference between consecutive size classes.
pub const SLOT_ALIGN: usize = 16;
pub const MAX_SLOT_SIZE: usize = 512;
const SIZE_CLASS_COUNT: usize = MAX_SLOT_SIZE / SLOT_ALIGN;
const CACHE_BYTES: usize = 16 << 10;

/// The slot size divided by [`SLOT_ALIGN`], minus one.
#[derive(Clone, Copy)]
struct SizeClass(usize);

impl SizeClass {
    #[inline]
    fn index(self) -> usize {
        self.0 % SIZE_CLASS_COUNT
    }

    fn slot_size(self) -> usize {
        (self.0 + 1) * SLOT_ALIGN
    }

    fn cache_capacity(self) -> usize {
        CACHE_BYTES / self.slot_size()
    }
}

/// A stack of free slots in one word: the top slot's address, and above it the unused capacity.
/// The first word of each slot is the stack's previous value. All-zero bytes are both empty and
/// full, so a thread's first use takes a slow path.
struct SlotStack(Cell<usize>);

impl SlotStack {
    const CAPACITY_UNIT: usize = 1 << 48;

    #[inline]
    fn pop(&self) -> Option<*mut u8> {
        let slot = ptr::with_exposed_provenance_mut::<usize>(self.0.get() % Self::CAPACITY_UNIT);
        // SAFETY: a non-null `slot` is free, and `try_push` wrote its first word.
        self.0.set(*unsafe { slot.as_ref() }?);
        Some(slot.cast())
    }

    /// Returns `false` if the stack is full.
    ///
    /// # Safety
    ///
    /// `slot` is a free slot of this stack's size class, which the caller owns.
    #[inline]
    unsafe fn try_push(&self, slot: *mut u8) -> bool {
        let word = self.0.get();
        let Some(decremented) = word.checked_sub(Self::CAPACITY_UNIT) else {
            return false;
        };
        // SAFETY: the caller owns `slot`, which is aligned and larger than a word.
        unsafe { slot.cast::<usize>().write(word) };
        self.0
            .set(decremented & !(Self::CAPACITY_UNIT - 1) | slot.expose_provenance());
        true
    }

    /// Sets the stack's capacity, if it has none yet.
    fn initialize(&self, size_class: SizeClass) {
        if self.0.get() == 0 {
            thread_exit::register_destructor();
            self.0
                .set(size_class.cache_capacity() * Self::CAPACITY_UNIT);
        }
    }

    /// Returns up to `slot_count` slots to their arenas.
    fn flush(&self, slot_count: usize) {
        // SAFETY: the stack owned each slot that it pops.
        unsafe { arena::return_slots(iter::from_fn(|| self.pop()).take(slot_count)) };
    }
}

// SAFETY: all-zero bytes are a valid `SlotStack`.
zeroed_thread_local!(unsafe fn with_slot_cache([SlotStack; SIZE_CLASS_COUNT]) = "hotsend_slot_cache");

/// Returns a cached slot of at least `size` bytes, if there is one. `size` is not zero.
#[inline]
pub fn allocate_from_cache(size: usize) -> Option<*mut u8> {
    with_slot_cache(|cache| cache.get((size - 1) / SLOT_ALIGN)?.pop())
}

/// Returns a slot of at least `size` bytes, or `None` if the caller must use `malloc`. `size` is
/// not zero.
pub fn allocate_slot(size: usize) -> Option<*mut u8> {
    if size > MAX_SLOT_SIZE || !region::is_enabled() {
        return None;
    }
    let size_class = SizeClass((size - 1) / SLOT_ALIGN);
    with_slot_cache(|cache| {
        let stack = &cache[size_class.index()];
        stack.pop().or_else(|| {
            stack.initialize(size_class);
            // SAFETY: the arena transfers free slots of `size_class`. A batch is smaller than the
            // capacity of the stack, which is empty.
            arena::take_slots(size_class, |slot| _ = unsafe { stack.try_push(slot) });
            stack.pop()
        })
    })
}

/// # Safety
///
/// `slot` came from [`allocate_slot`] or [`allocate_from_cache`], and is not used again.
#[inline]
pub unsafe fn free_slot(slot: *mut u8) {
    /// Has the C ABI so that it cannot unwind, which keeps landing pads out of deallocation.
    #[cold]
    unsafe extern "C" fn flush_and_push(stack: &SlotStack, slot: *mut u8) {
        // SAFETY: `slot` is an unused slot of the size class of `stack`, which has capacity after
        // the flush.
        unsafe {
            let size_class = arena::get_size_class(slot);
            stack.initialize(size_class);
            stack.flush(size_class.cache_capacity() / 2);
            stack.try_push(slot);
        }
    }

    // SAFETY: `slot` is an unused slot, and `stack` has its size class.
    with_slot_cache(|cache| unsafe {
        let stack = &cache[arena::get_size_class(slot).index()];
        if !stack.try_push(slot) {
            flush_and_push(stack, slot);
        }
    });
}

/// Returns all cached slots of the calling thread to their arenas (*slot-cache-bounded*).
pub(super) fn flush_thread_cache() {
    with_slot_cache(|cache| {
        for stack in cache {
            stack.flush(usize::MAX);
            stack.0.set(0);
        }
    });
}

pub fn acquire_heap_for_fork(locks: &mut HeldLocks) {
    arena::acquire_for_fork(locks);
    region::acquire_for_fork(locks);
}
