//! Chunks of slots, and the arenas that own them.
//!
//! Each thread takes slots from one arena, so objects that different threads allocate are in
//! different chunks (P6).
//!
//! - *arena-lock*: an arena's lock protects its lists and the [`ChunkState`] of its chunks.
//! - *chunk-listed*: a chunk is in its arena's list exactly while it has both an available slot and
//!   a used one. A slot in a thread's cache counts as used. An unused chunk returns to the region.
//! - *slots-interleaved*: new slots are handed out [`INTERLEAVE_STRIDE`] apart, so that objects that
//!   are allocated consecutively share no cache line (P6). A batch fills one page, so it costs
//!   neither memory nor locality.

use std::cell::Cell;
use std::ptr;

use super::region::{self, CHUNK_SIZE};
use super::{SIZE_CLASS_COUNT, SizeClass};
use crate::sync::fork::HeldLocks;
use crate::sync::{CachePadded, Mutex, STRIPES, THREAD_ID_STEP, current_thread_id, global, repeat};

/// The total size of the slots that a thread takes at once.
const BATCH_BYTES: usize = 4096;
/// The distance in slots between consecutive allocations.
const INTERLEAVE_STRIDE: usize = 4;

global! {
    static ARENAS: [CachePadded<Mutex<Arena>>; STRIPES] = repeat!(CachePadded::new(Mutex::new(Arena {
        first_chunks: [const { Cell::new(None) }; _],
    })));
}

type ChunkLink = Cell<Option<&'static Chunk>>;

struct Arena {
    /// The head of each size class's list (*chunk-listed*).
    first_chunks: [ChunkLink; SIZE_CLASS_COUNT],
}

// SAFETY: the listed chunks are accessed only through the locked arena (*arena-lock*).
unsafe impl Send for Arena {}

/// The header of a chunk. Every `free` reads it, so the mutable part has its own cache line.
#[repr(C)]
struct Chunk {
    size_class: SizeClass,
    arena_index: usize,
    state: ChunkState,
}

#[repr(align(64))]
struct ChunkState {
    /// The returned slots, linked through their first words.
    free_list: Cell<*mut u8>,
    /// The offset of the first slot that has never been used.
    unused_offset: Cell<usize>,
    used_count: Cell<usize>,
    previous: ChunkLink,
    next: ChunkLink,
}

impl Chunk {
    /// # Safety
    ///
    /// `slot` is used. The result is valid until the chunk has no used slot.
    #[inline]
    unsafe fn from_slot(slot: *mut u8) -> &'static Chunk {
        // SAFETY: chunks are aligned to their size, and one with a used slot has a header.
        unsafe { &*ptr::with_exposed_provenance(slot.addr() & !(CHUNK_SIZE - 1)) }
    }

    fn create(size_class: SizeClass, arena_index: usize) -> Option<&'static Chunk> {
        let chunk = ptr::with_exposed_provenance_mut::<Chunk>(region::take_chunk()?);
        let state = ChunkState {
            free_list: Cell::new(ptr::null_mut()),
            unused_offset: Cell::new(size_of::<Chunk>()),
            used_count: Cell::new(0),
            previous: Cell::new(None),
            next: Cell::new(None),
        };
        // SAFETY: the region transferred the chunk's memory to this call.
        unsafe {
            chunk.write(Chunk {
                size_class,
                arena_index,
                state,
            });
            Some(&*chunk)
        }
    }

    fn is_full(&self) -> bool {
        self.state.free_list.get().is_null()
            && self.state.unused_offset.get() + self.size_class.slot_size() > CHUNK_SIZE
    }

    /// Passes one batch to `push`, in the reverse of the order in which to use its slots.
    fn take_batch(&self, mut push: impl FnMut(*mut u8)) {
        let (state, slot_size) = (&self.state, self.size_class.slot_size());
        let batch_len = BATCH_BYTES / slot_size;
        let (mut slot, mut slot_count) = (state.free_list.get(), 0);
        while !slot.is_null() && slot_count < batch_len {
            // SAFETY: `return_slot` wrote the first word of each slot in the free list.
            let next = unsafe { slot.cast::<*mut u8>().read() };
            push(slot);
            (slot, slot_count) = (next, slot_count + 1);
        }
        state.free_list.set(slot);
        if slot_count == 0 {
            let offset = state.unused_offset.get();
            // The last batch includes the remainder, which would be too short to interleave.
            slot_count = match (CHUNK_SIZE - offset) / slot_size {
                remaining_count if remaining_count < 2 * batch_len => remaining_count,
                _ => batch_len,
            };
            state.unused_offset.set(offset + slot_count * slot_size);
            let start = ptr::from_ref(self).addr() + offset;
            // The last slot to be used is not adjacent to the first of the next batch.
            for first_index in 0..INTERLEAVE_STRIDE {
                for index in (first_index..slot_count).step_by(INTERLEAVE_STRIDE).rev() {
                    push(ptr::with_exposed_provenance_mut(start + index * slot_size));
                }
            }
        }
        state.used_count.update(|count| count + slot_count);
    }
}

impl Arena {
    fn link(&self, chunk: &'static Chunk) {
        let next = self.first_chunks[chunk.size_class.index()].replace(Some(chunk));
        chunk.state.previous.set(None);
        chunk.state.next.set(next);
        next.inspect(|next| next.state.previous.set(Some(chunk)));
    }

    fn unlink(&self, chunk: &Chunk) {
        let (previous, next) = (chunk.state.previous.get(), chunk.state.next.get());
        let head = &self.first_chunks[chunk.size_class.index()];
        previous
            .map_or(head, |previous| &previous.state.next)
            .set(next);
        next.inspect(|next| next.state.previous.set(previous));
    }

    /// # Safety
    ///
    /// `slot` is a used slot of `chunk`, which belongs to this arena, and is not used again.
    #[inline]
    unsafe fn return_slot(&self, chunk: &'static Chunk, slot: *mut u8) {
        if chunk.is_full() {
            self.link(chunk);
        }
        let state = &chunk.state;
        // SAFETY: the caller transfers `slot`, which is aligned and larger than a word.
        unsafe { slot.cast::<*mut u8>().write(state.free_list.replace(slot)) };
        state.used_count.update(|count| count - 1);
        if state.used_count.get() == 0 {
            self.unlink(chunk);
            // SAFETY: the chunk is unlinked, and has no used slot.
            unsafe { region::return_chunk(ptr::from_ref(chunk).addr()) };
        }
    }
}

/// # Safety
///
/// `slot` is a used slot.
#[inline]
pub(super) unsafe fn get_size_class(slot: *mut u8) -> SizeClass {
    // SAFETY: `slot` is used, so its chunk keeps its size class during this call.
    unsafe { Chunk::from_slot(slot) }.size_class
}

/// Passes a batch of free slots to `push`, or none if the region is exhausted.
pub(super) fn take_slots(size_class: SizeClass, push: impl FnMut(*mut u8)) {
    let arena_index = current_thread_id() / THREAD_ID_STEP % STRIPES;
    let arena = ARENAS[arena_index].lock();
    let create = || Chunk::create(size_class, arena_index).inspect(|chunk| arena.link(chunk));
    if let Some(chunk) = arena.first_chunks[size_class.index()].get().or_else(create) {
        chunk.take_batch(push);
        if chunk.is_full() {
            arena.unlink(chunk);
        }
    }
}

/// # Safety
///
/// Each of `slots` is a used slot that is not used again.
pub(super) unsafe fn return_slots(mut slots: impl Iterator<Item = *mut u8>) {
    // SAFETY: each slot is used until it is returned here.
    let mut next_slot = || (slots.next()).map(|slot| (unsafe { Chunk::from_slot(slot) }, slot));
    let mut pending = next_slot();
    while let Some(arena_index) = pending.map(|(chunk, _)| chunk.arena_index) {
        let arena = ARENAS[arena_index].lock();
        while let Some((chunk, slot)) = pending
            && chunk.arena_index == arena_index
        {
            // SAFETY: `slot` is a used slot of `chunk`, whose arena is locked.
            unsafe { arena.return_slot(chunk, slot) };
            pending = next_slot();
        }
    }
}

pub(super) fn acquire_for_fork(locks: &mut HeldLocks) {
    ARENAS.iter().for_each(|arena| locks.acquire(&**arena));
}
