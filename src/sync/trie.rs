//! Lock-free insert-only hash trie, keyed by address.
//!
//! Each node holds one entry, and the next bits of a key's hash select the child to descend
//! into. No entry is moved or removed until the map is dropped.

use std::alloc::{Allocator, Global};
use std::marker::PhantomData;
use std::ptr;

use super::{Acquire, AtomicPtr, Relaxed, Release, const_fn, hash_address};

const BITS_PER_LEVEL: u32 = 2;

/// A lock-free insert-only map from addresses to `T`.
pub struct Trie<T, A: Allocator + Default = Global> {
    node: AtomicPtr<Node<T, A>>,
    values: PhantomData<T>,
}

struct Node<T, A: Allocator + Default> {
    key: usize,
    value: T,
    children: [Trie<T, A>; 1 << BITS_PER_LEVEL],
}

// SAFETY: a shared map returns `&T` (which requires `T: Sync`), and accepts values that
// another thread may drop (which requires `T: Send`).
unsafe impl<T: Send + Sync, A: Allocator + Default> Sync for Trie<T, A> {}

impl<T, A: Allocator + Default> Trie<T, A> {
    const_fn! {
        pub fn new() -> Self {
            Self { node: AtomicPtr::new(ptr::null_mut()), values: PhantomData }
        }
    }

    #[inline]
    fn load_node(&self) -> Option<&Node<T, A>> {
        // SAFETY: a published node lives as long as the map.
        // ORDERING: Acquire pairs with the Release in `get_or_insert_with`.
        unsafe { self.node.load(Acquire).as_ref() }
    }

    /// Returns the value for `key`, or the empty subtrie in which to insert it.
    #[inline]
    fn search_key(&self, key: usize) -> Result<&T, &Self> {
        let (mut subtrie, mut hash) = (self, hash_address(key));
        loop {
            let node = subtrie.load_node().ok_or(subtrie)?;
            if node.key == key {
                return Ok(&node.value);
            }
            hash = hash.rotate_left(BITS_PER_LEVEL);
            subtrie = &node.children[hash as usize % node.children.len()];
        }
    }

    #[inline]
    pub fn get(&self, key: usize) -> Option<&T> {
        self.search_key(key).ok()
    }

    /// Returns the value for `key`, inserting `create_value()` if absent. If threads race to
    /// insert, one value is kept and the others are dropped.
    #[inline]
    pub fn get_or_insert_with(&self, key: usize, create_value: impl Fn() -> T) -> &T {
        loop {
            let subtrie = match self.search_key(key) {
                Ok(value) => return value,
                Err(subtrie) => subtrie,
            };
            let children = std::array::from_fn(|_| Trie::new());
            let node = Node {
                key,
                value: create_value(),
                children,
            };
            let (node, _) = Box::into_raw_with_allocator(Box::new_in(node, A::default()));
            // ORDERING: Release pairs with the Acquire in `load_node`.
            if subtrie
                .node
                .compare_exchange(ptr::null_mut(), node, Release, Relaxed)
                .is_err()
            {
                // SAFETY: the compare-exchange failed, so this thread still owns the boxed `node`.
                drop(unsafe { Box::from_raw_in(node, A::default()) });
            }
        }
    }

    pub fn for_each(&self, visit: &mut impl FnMut(&T)) {
        if let Some(node) = self.load_node() {
            visit(&node.value);
            node.children.iter().for_each(|child| child.for_each(visit));
        }
    }
}

impl<T, A: Allocator + Default> Drop for Trie<T, A> {
    fn drop(&mut self) {
        let node = self.node.load(Relaxed);
        if !node.is_null() {
            // SAFETY: `get_or_insert_with` boxed `node`, and no borrow of the map remains.
            drop(unsafe { Box::from_raw_in(node, A::default()) });
        }
    }
}
