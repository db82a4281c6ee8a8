//! A lock-free allocator for the memory that a cache miss allocates.
//!
//! A signal handler may send a message while its thread is inside `malloc`, so a send must not call
//! the global allocator. This one has a free list for each size class, and refills from `mmap`.
//!
//! - *blocks-stay-mapped*: a block of a size class is never unmapped, so a thread may read the link
//!   of a block that another thread has just popped.
//! - *tagged-head*: each push and pop increments a 22-bit tag in the list's head, so the
//!   compare-and-swap of such a thread fails (ABA).
//!
//! Leak checkers do not scan these mappings, so no block may be the only owner of `malloc` memory.
//!
//! Orderings: `FreeList::push` (Release) -> `FreeList::pop` (Acquire).

use std::alloc::{AllocError, Allocator, Layout};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicUsize;

use super::{Acquire, Relaxed, Release};

/// Every block is a whole number of cache lines, so a table shares none with an object (P6).
const LINE_BYTES: usize = 64;
const MIN_PAGE_BYTES: usize = 4096;
const CHUNK_BYTES: usize = 1 << 18;
/// Larger blocks have their own mappings.
const SIZE_CLASS_COUNT: usize = 10;
/// The width of a 48-bit address divided by `LINE_BYTES`.
const LINE_INDEX_BITS: u32 = 42;
const LINE_INDEX_MASK: usize = (1 << LINE_INDEX_BITS) - 1;

static FREE_LISTS: [FreeList; SIZE_CLASS_COUNT] = [const { FreeList(AtomicUsize::new(0)) }; _];
/// The unused end of the newest chunk: its line count, above the index of its first line.
static UNUSED_LINES: AtomicUsize = AtomicUsize::new(0);

/// An async-signal-safe allocator. See the module docs.
#[derive(Clone, Copy, Default)]
pub struct SignalSafeAllocator;

/// A Treiber stack of blocks. The head is a tag above a line index, which is zero for none.
struct FreeList(AtomicUsize);

/// Returns the first word of the block at `line_index`.
fn get_link_ptr(line_index: usize) -> *const AtomicUsize {
    ptr::with_exposed_provenance(line_index * LINE_BYTES)
}

fn compute_next_head(head: usize, line_index: usize) -> usize {
    (head | LINE_INDEX_MASK).wrapping_add(1) | line_index & LINE_INDEX_MASK
}

impl FreeList {
    fn pop(&self) -> Option<usize> {
        let unlink = |head| {
            let line_index = head & LINE_INDEX_MASK;
            // SAFETY: the block is mapped (*blocks-stay-mapped*). If another thread has popped it,
            // the value is discarded (*tagged-head*).
            let link = unsafe { get_link_ptr(line_index).as_ref() }?;
            Some(compute_next_head(head, link.load(Relaxed)))
        };
        // ORDERING: Acquire pairs with the Release in `push`.
        let head = self.0.try_update(Acquire, Acquire, unlink).ok()?;
        Some(head & LINE_INDEX_MASK)
    }

    /// # Safety
    ///
    /// The caller owns the block at `line_index`, which has this list's size class.
    unsafe fn push(&self, line_index: usize) {
        // ORDERING: Release pairs with the Acquire in `pop`.
        self.0.update(Release, Relaxed, |head| {
            // SAFETY: the caller owns the block until the update succeeds.
            unsafe { &*get_link_ptr(line_index) }.store(head, Relaxed);
            compute_next_head(head, line_index)
        });
    }
}

/// Returns the free list and the line count for `layout`, or `None` if it needs its own mapping.
/// The counts are 1 and 2^k + 1, because a table is a power of two of slots and a header.
fn find_size_class(layout: Layout) -> Option<(&'static FreeList, usize)> {
    let (index, line_count) = match layout.size().div_ceil(LINE_BYTES) {
        0 | 1 => (0, 1),
        lines => {
            let power = (lines - 1).next_power_of_two();
            (power.ilog2() as usize + 1, power + 1)
        }
    };
    (layout.align() <= LINE_BYTES).then_some((FREE_LISTS.get(index)?, line_count))
}

/// Maps `size` bytes, and returns the index of their first line.
fn map_lines(size: usize) -> Option<usize> {
    let (protection, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
    );
    // SAFETY: the call creates a new mapping, and changes no other.
    let start = unsafe { libc::mmap(ptr::null_mut(), size, protection, flags, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start.expose_provenance() / LINE_BYTES)
}

/// # Safety
///
/// `map_lines(size)` returned `line_index`, and the memory is not used again.
unsafe fn unmap_lines(line_index: usize, size: usize) {
    // SAFETY: the caller owns the mapping.
    unsafe { libc::munmap(get_link_ptr(line_index).cast_mut().cast(), size) };
}

/// Takes `line_count` lines from the newest chunk, or from a new one.
fn allocate_lines(line_count: usize) -> Option<usize> {
    let take_lines = |unused: usize| {
        (unused >> LINE_INDEX_BITS >= line_count)
            .then(|| unused + line_count - (line_count << LINE_INDEX_BITS))
    };
    loop {
        // ORDERING: Relaxed, as nothing has been written to unused lines.
        let exhausted = match UNUSED_LINES.try_update(Relaxed, Relaxed, take_lines) {
            Ok(unused) => return Some(unused & LINE_INDEX_MASK),
            Err(exhausted) => exhausted,
        };
        let first_line = map_lines(CHUNK_BYTES)?;
        let chunk = (CHUNK_BYTES / LINE_BYTES) << LINE_INDEX_BITS | first_line;
        if (UNUSED_LINES.compare_exchange(exhausted, chunk, Relaxed, Relaxed)).is_err() {
            // SAFETY: the chunk was not published.
            unsafe { unmap_lines(first_line, CHUNK_BYTES) };
        }
    }
}

// SAFETY: a block is removed from its free list or chunk atomically, so it has one owner. It stays
// mapped until it is deallocated, and all instances share their state.
unsafe impl Allocator for SignalSafeAllocator {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let line_index = match find_size_class(layout) {
            Some((free_list, line_count)) => free_list.pop().or_else(|| allocate_lines(line_count)),
            None if layout.align() <= MIN_PAGE_BYTES => map_lines(layout.size()),
            None => None,
        };
        let block = get_link_ptr(line_index.ok_or(AllocError)?).cast_mut();
        NonNull::new(ptr::slice_from_raw_parts_mut(block.cast(), layout.size())).ok_or(AllocError)
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        let line_index = block.addr().get() / LINE_BYTES;
        // SAFETY: `allocate` returned `block` for `layout`, and the caller no longer uses it.
        unsafe {
            match find_size_class(layout) {
                Some((free_list, _)) => free_list.push(line_index),
                None => unmap_lines(line_index, layout.size()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn size_class_holds_every_size() {
        for size in 0..40_000 {
            let size_class = find_size_class(Layout::array::<u8>(size).unwrap());
            match size_class.map(|(_, line_count)| line_count * LINE_BYTES) {
                Some(capacity) => assert!((size..=2 * size + LINE_BYTES).contains(&capacity)),
                None => assert!(size > 16_384, "{size} bytes have no size class"),
            }
        }
    }

    #[test]
    fn concurrent_blocks_are_disjoint() {
        let churn_blocks = |marker: usize| {
            let mut random = fastrand::Rng::with_seed(marker as u64);
            let mut blocks = Vec::new();
            for _ in 0..20_000 {
                let len = 1 << random.usize(..13);
                let mut block = Vec::with_capacity_in(len, SignalSafeAllocator);
                block.resize(len.min(64), marker);
                blocks.push(block);
                if blocks.len() > 50 {
                    let block = blocks.swap_remove(random.usize(..blocks.len()));
                    assert!(block.iter().all(|&word| word == marker));
                }
            }
        };
        thread::scope(|scope| {
            (1..=4).for_each(|marker| _ = scope.spawn(move || churn_blocks(marker)))
        });
    }
}
