//! The set of objects that the runtime allocated with `malloc`: a radix tree over addresses, with
//! one bit for each. It distinguishes them from instances that a program allocated itself, without
//! reading outside either. Nodes are never freed, and total about 1% of the addresses covered.
//!
//! A bit is accessed only by threads that may access its object, so bits need no ordering, and these
//! are std's atomics under loom too.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::SLOT_ALIGN;
use crate::class::Id;
use crate::sync::{AcqRel, Acquire, Relaxed};

/// The three levels cover 48-bit addresses.
const BRANCH_LEN: usize = 1 << 13;
const LEAF_LEN: usize = 1 << 12;

type Branch<T> = [AtomicPtr<T>; BRANCH_LEN];
type Leaf = [AtomicU64; LEAF_LEN];

static ROOT: Branch<Branch<Leaf>> = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// Returns the node that `link` points to. If there is none and `should_create`, allocates one.
#[inline]
fn follow_link<T>(link: &AtomicPtr<T>, should_create: bool) -> Option<&'static T> {
    // SAFETY: `T` is a `Branch` or a `Leaf`, so all-zero bytes are valid. A node that is linked is
    // never freed.
    // ORDERING: the Acquires pair with the Release of the successful compare-exchange.
    unsafe {
        if should_create && link.load(Relaxed).is_null() {
            let node = libc::calloc(1, size_of::<T>());
            if (link.compare_exchange(ptr::null_mut(), node.cast(), AcqRel, Acquire)).is_err() {
                libc::free(node);
            }
        }
        link.load(Acquire).as_ref()
    }
}

/// Returns the word and the mask of the bit for `object`.
#[inline]
fn locate_bit(object: Id, should_create: bool) -> Option<(&'static AtomicU64, u64)> {
    let bit_index = object.0.addr() / SLOT_ALIGN;
    let word_index = bit_index / 64;
    let leaf_index = word_index / LEAF_LEN;
    let branch = follow_link(&ROOT[leaf_index / BRANCH_LEN % BRANCH_LEN], should_create)?;
    let leaf = follow_link(&branch[leaf_index % BRANCH_LEN], should_create)?;
    Some((&leaf[word_index % LEAF_LEN], 1 << (bit_index % 64)))
}

#[inline]
pub fn contains(object: Id) -> bool {
    object.0.addr().is_multiple_of(SLOT_ALIGN)
        && locate_bit(object, false).is_some_and(|(word, mask)| word.load(Relaxed) & mask != 0)
}

/// Adds `object`, which is aligned to [`SLOT_ALIGN`]. Returns `false` if memory is exhausted.
pub fn insert(object: Id) -> bool {
    locate_bit(object, true)
        .map(|(word, mask)| word.fetch_or(mask, Relaxed))
        .is_some()
}

pub fn remove(object: Id) {
    locate_bit(object, false).map(|(word, mask)| word.fetch_and(!mask, Relaxed));
}
