//! Polymorphic inline cache: a small array of thunks, indexed by a hash of the receiver's class.
//!
//! The cache stores only thunk pointers. Each thunk records its own class and is invalidated like
//! any other cache entry. Readers therefore cannot see a torn (class, target) pair, and writers do
//! not need to track call sites.

use std::ptr;

use super::DispatchThunk;
use crate::class::Class;
use crate::sync::{
    Acquire, AtomicPtr, MIN_SLOTS, Release, const_fn, get_slot_selection_bits, repeat,
};

const SLOT_COUNT: usize = MIN_SLOTS * 2;

/// Caches thunks that share one selector, signature and `allows_foreign` value.
pub struct InlineCache([AtomicPtr<DispatchThunk>; SLOT_COUNT]);

impl InlineCache {
    const_fn! {
        pub fn new() -> Self {
            Self(repeat!(AtomicPtr::new(ptr::null_mut())))
        }
    }

    #[inline]
    fn select_slot(&self, class: Class) -> &AtomicPtr<DispatchThunk> {
        let address = get_slot_selection_bits(Class::as_ptr(class).addr()) as u32;
        &self.0[(address.wrapping_mul(0x9e37_79b1) >> (u32::BITS - SLOT_COUNT.ilog2())) as usize]
    }

    /// Returns the thunk for `class`. Calls `find_thunk` on a cache miss.
    #[inline]
    pub fn get_or_insert_with(
        &self,
        class: Class,
        find_thunk: impl FnOnce() -> &'static DispatchThunk,
    ) -> &'static DispatchThunk {
        // SAFETY: the slot is null or points to a thunk, and thunks are never freed.
        // ORDERING: Acquire pairs with the Release store in `handle_miss`.
        let cached = unsafe { self.select_slot(class).load(Acquire).as_ref() };
        match cached {
            Some(thunk) if thunk.class() == Some(class) => thunk,
            _ => self.handle_miss(class, cached, find_thunk),
        }
    }

    #[cold]
    #[inline(never)]
    fn handle_miss(
        &self,
        class: Class,
        cached: Option<&DispatchThunk>,
        find_thunk: impl FnOnce() -> &'static DispatchThunk,
    ) -> &'static DispatchThunk {
        let thunk = find_thunk();
        // Never evict: classes that alternate in one slot would cause cache-line contention (P6).
        let is_occupied = cached
            .and_then(DispatchThunk::class)
            .is_some_and(|other| ptr::eq(self.select_slot(other), self.select_slot(class)));
        if !is_occupied {
            self.select_slot(class)
                .store(ptr::from_ref(thunk).cast_mut(), Release);
        }
        thunk
    }
}
