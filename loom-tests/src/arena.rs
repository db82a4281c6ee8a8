//! Arena allocator for loom executions.
//!
//! The runtime never frees selectors or classes, and a model restarts it thousands of times. So
//! each execution allocates from an arena that the next one reuses. No address is reused within
//! an execution, so an atomic can detect a use after free.
//!
//! The low bits of an address depend only on the schedule. The runtime branches on them, and loom
//! requires deterministic replay.
//!
//! Loom runs all threads of a model on one OS thread, and preallocates the state that it keeps
//! between executions before the first one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

const ARENA_BYTES: usize = 4 << 20;
/// The size of the region at the start that is reserved for [`with_reserved_region`].
const RESERVED_BYTES: usize = ARENA_BYTES / 4;

thread_local! {
    /// Null until the thread runs a model. Never freed: a panic's message may be in it.
    static START: Cell<*mut u8> = const { Cell::new(ptr::null_mut()) };
    /// The allocation offset while an execution runs, or `None`.
    static USED_BYTES: Cell<Option<usize>> = const { Cell::new(None) };
    static USED_RESERVED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Runs `execution` with an empty arena for its heap.
pub fn with_empty_arena(execution: impl FnOnce()) {
    if START.get().is_null() {
        let layout = Layout::from_size_align(ARENA_BYTES, ARENA_BYTES).unwrap();
        // SAFETY: `layout` has a nonzero size.
        let start = unsafe { System.alloc(layout) };
        assert!(!start.is_null(), "out of memory: cannot allocate the arena");
        START.set(start);
    }
    USED_BYTES.set(Some(RESERVED_BYTES));
    USED_RESERVED_BYTES.set(0);
    execution();
    use_system_allocator();
}

/// Runs `operation` with allocations served from the reserved region. Executions run it at
/// different points, so it must not shift other addresses.
pub fn with_reserved_region<R>(operation: impl FnOnce() -> R) -> R {
    let Some(used) = USED_BYTES.get().filter(|&used| used >= RESERVED_BYTES) else {
        return operation();
    };
    USED_BYTES.set(Some(USED_RESERVED_BYTES.get()));
    let result = operation();
    USED_RESERVED_BYTES.set(USED_BYTES.replace(Some(used)).unwrap_or(0));
    assert!(USED_RESERVED_BYTES.get() < RESERVED_BYTES);
    result
}

/// Switches this thread back to the system allocator.
pub fn use_system_allocator() {
    USED_BYTES.set(None);
}

struct Arena;

#[global_allocator]
static ARENA: Arena = Arena;

// SAFETY: arena blocks are aligned and disjoint, and all other blocks come from `System`.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(used) = USED_BYTES.get() else {
            // SAFETY: the caller of `GlobalAlloc::alloc` guarantees that `layout` has a nonzero size.
            return unsafe { System.alloc(layout) };
        };
        let offset = used + START.get().wrapping_add(used).align_offset(layout.align());
        if offset + layout.size() > ARENA_BYTES {
            return ptr::null_mut();
        }
        USED_BYTES.set(Some(offset + layout.size()));
        START.get().wrapping_add(offset)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let start = START.get();
        if start.is_null() || !(start..start.wrapping_add(ARENA_BYTES)).contains(&block) {
            // SAFETY: `block` is outside the arena, so `System` allocated it with `layout`.
            unsafe { System.dealloc(block, layout) };
        }
    }
}
