//! Lock-free append-only linked list whose items have stable addresses.

use std::alloc::{Allocator, Global};
use std::marker::PhantomData;
use std::{iter, ptr};

use super::{Acquire, AtomicPtr, Relaxed, Release, const_fn};

/// A lock-free list that owns its items until it is dropped.
pub struct AppendOnlyList<T, A: Allocator + Default = Global> {
    head: AtomicPtr<Node<T>>,
    items: PhantomData<(T, A)>,
}

struct Node<T> {
    item: T,
    next: *mut Node<T>,
}

// SAFETY: a shared list returns `&T` (which requires `T: Sync`), and accepts items that
// another thread may drop (which requires `T: Send`).
unsafe impl<T: Send + Sync, A: Allocator + Default> Sync for AppendOnlyList<T, A> {}

impl<T, A: Allocator + Default> AppendOnlyList<T, A> {
    const_fn! {
        pub fn new() -> Self {
            Self { head: AtomicPtr::new(ptr::null_mut()), items: PhantomData }
        }
    }

    /// Inserts `item`, and returns a reference to it. Its address never changes.
    pub fn push(&self, item: T) -> &T {
        let next = self.head.load(Relaxed);
        let (node, _) =
            Box::into_raw_with_allocator(Box::new_in(Node { item, next }, A::default()));
        // SAFETY: this thread owns `node` exclusively until the compare-exchange succeeds.
        // Afterwards `node` stays allocated until the list is dropped.
        unsafe {
            // ORDERING: Release pairs with the Acquire in `iter`. Older nodes are
            // visible too, as each compare-exchange extends the release sequence.
            while let Err(current_head) =
                self.head
                    .compare_exchange((*node).next, node, Release, Relaxed)
            {
                (*node).next = current_head;
            }
            &(*node).item
        }
    }

    /// Returns an iterator over the items, newest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        // ORDERING: Acquire pairs with the Release in `push`.
        let mut next = self.head.load(Acquire);
        iter::from_fn(move || {
            // SAFETY: a published node is immutable, and lives as long as the list.
            let node = unsafe { next.as_ref() }?;
            next = node.next;
            Some(&node.item)
        })
    }

    /// Returns the items, oldest first.
    pub fn to_vec(&self) -> Vec<&T> {
        let mut items: Vec<&T> = self.iter().collect();
        items.reverse();
        items
    }
}

impl<T, A: Allocator + Default> Default for AppendOnlyList<T, A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, A: Allocator + Default> Drop for AppendOnlyList<T, A> {
    fn drop(&mut self) {
        let mut next = self.head.load(Relaxed);
        while !next.is_null() {
            // SAFETY: `push` boxed each node, and no borrow of the list remains.
            next = unsafe { Box::from_raw_in(next, A::default()) }.next;
        }
    }
}
