//! Read-copy-update of one value, in time independent of the number of threads.
//!
//! A store that races with a load swaps the value with arc-swap, which visits one node for each
//! thread. Any other store fills a second [`SwapSlot`] and activates it, which visits
//! none.
//!
//! - *counted-loads*: a load increments the count in `state`, which also returns the active slot,
//!   and decrements it when it holds its own reference.
//! - *switch-when-idle*: the active slot changes only while that count is zero, so no load accesses
//!   the inactive slot.
//!
//! A thread's first load may wait for a `dlopen`: see [`register_thread`](super::register_thread).

use std::sync::Arc;

use super::swap_slot::SwapSlot;
use super::{AcqRel, Acquire, AtomicUsize, Relaxed, Release};

const ACTIVE_INDEX: usize = 1;
const INITIALIZED: usize = 2;
const ONE_LOAD: usize = 4;

/// Publishes immutable values. A value is freed when it has been replaced and its last reader
/// has dropped it.
pub struct RcuCell<T> {
    /// The number of loads in progress, above `INITIALIZED` and `ACTIVE_INDEX`.
    state: AtomicUsize,
    slots: [SwapSlot<Arc<T>>; 2],
}

impl<T> RcuCell<T> {
    pub fn new() -> Self {
        Self {
            state: AtomicUsize::new(0),
            slots: [SwapSlot::new(), SwapSlot::new()],
        }
    }

    /// Returns `true` after the first store.
    pub fn is_initialized(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `store`.
        self.state.load(Acquire) & INITIALIZED != 0
    }

    /// Returns the last value stored, with Acquire ordering.
    pub fn load_full(&self) -> Option<Arc<T>> {
        if !self.is_initialized() {
            return None;
        }
        // ORDERING: Acquire pairs with the Release in `store`.
        let state = self.state.fetch_add(ONE_LOAD, Acquire);
        // SAFETY: `store` filled the active slot, which stays active (*switch-when-idle*).
        let value = unsafe { self.slots[state & ACTIVE_INDEX].load_full() };
        // ORDERING: Release pairs with the Acquire in `store`, which then overwrites the slot.
        self.state.fetch_sub(ONE_LOAD, Release);
        value
    }

    /// Returns the last value stored, for the thread that stores the next.
    ///
    /// # Safety
    ///
    /// No other thread calls `store` concurrently.
    pub unsafe fn clone_current(&self) -> Option<Arc<T>> {
        // SAFETY: only `store` replaces the value of a slot.
        unsafe { self.slots[self.state.load(Relaxed) & ACTIVE_INDEX].clone_current() }
    }

    /// Publishes `value`, with Release ordering.
    ///
    /// # Safety
    ///
    /// No other thread calls `store` or `clone_current` concurrently.
    pub unsafe fn store(&self, value: Option<Arc<T>>) {
        let idle_state = self.state.load(Relaxed) % ONE_LOAD;
        let next_state = (idle_state ^ ACTIVE_INDEX) | INITIALIZED;
        let [active, inactive] =
            [idle_state, next_state].map(|state| &self.slots[state & ACTIVE_INDEX]);
        // SAFETY: `swap_unshared` is called only on the inactive slot (*switch-when-idle*). If a
        // load is in progress, the cell is initialized, and so is the active slot.
        unsafe {
            inactive.swap_unshared(value);
            // ORDERING: AcqRel pairs with the Acquires and the Release in `load_full`.
            match self
                .state
                .compare_exchange(idle_state, next_state, AcqRel, Relaxed)
            {
                Ok(_) => active.swap_unshared(None),
                Err(_) => active.swap_shared(inactive.swap_unshared(None)),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn store_uses_arc_swap_only_during_a_load() {
        let (cell, value) = (RcuCell::new(), Arc::new(()));
        let store_and_check_switch = || {
            let state = cell.state.load(Relaxed);
            // SAFETY: no other thread has the cell.
            unsafe { cell.store(Some(value.clone())) };
            assert!(cell.load_full().is_some());
            assert_eq!(Arc::strong_count(&value), 2);
            (state ^ cell.state.load(Relaxed)) & ACTIVE_INDEX != 0
        };
        assert!((0..3).all(|_| store_and_check_switch()));
        cell.state.fetch_add(ONE_LOAD, Relaxed);
        assert!(!store_and_check_switch());
        cell.state.fetch_sub(ONE_LOAD, Relaxed);
        assert!(store_and_check_switch());
        drop(cell);
        assert_eq!(Arc::strong_count(&value), 1);
    }
}
