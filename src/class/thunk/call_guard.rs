//! Fast path for calling the closure that a thunk has cached.

use std::mem::ManuallyDrop;

use super::DispatchThunk;
use crate::class::Imp;
use crate::class::thunk::Closure;
use crate::sync::hazard::{self, HazardGuard, StackedHazardGuard};
use crate::sync::{Acquire, Relaxed};

impl DispatchThunk {
    /// Protects the thunk's closure with a hazard pointer, if `entry` is its Rust entry point.
    #[inline]
    pub fn enter_closure(&self, entry: Imp) -> Option<ClosureCallGuard<'_, StackedHazardGuard>> {
        let call_guard = self.protect_closure(|address| Some(StackedHazardGuard::new(address)))?;
        call_guard.is_valid_for(entry).then_some(call_guard)
    }

    /// Publishes the hazard pointer without validating it, for callers whose fast path must be free
    /// of calls. They continue with [`ClosureCallGuard::is_valid_for`] and
    /// [`ClosureCallGuard::exit_closure`].
    #[inline]
    pub fn protect_closure<G>(
        &self,
        protect_closure: impl FnOnce(usize) -> Option<G>,
    ) -> Option<ClosureCallGuard<'_, G>> {
        let closure = self.closure.load(Relaxed);
        Some(ClosureCallGuard {
            thunk: self,
            closure,
            hazard_guard: ManuallyDrop::new(protect_closure(closure.addr())?),
        })
    }
}

/// Hazard guard for a call to the closure that a thunk has cached.
pub struct ClosureCallGuard<'a, G = HazardGuard> {
    thunk: &'a DispatchThunk,
    closure: *mut Closure,
    hazard_guard: ManuallyDrop<G>,
}

impl<G> ClosureCallGuard<'_, G> {
    /// Returns `true` if the closure is still linked (*protect-then-validate*) and `entry` is its
    /// Rust entry point. The closure may be called only in that case.
    #[inline]
    pub fn is_valid_for(&self, entry: Imp) -> bool {
        // ORDERING: Acquire pairs with the Release store in `ResolvedTarget::cache_strategy`.
        let closure = self.thunk.closure.load(Acquire);
        // SAFETY: `closure` is either protected and linked, or the static sentinel. The first word
        // of both is the Rust entry point.
        closure == self.closure && unsafe { closure.cast::<usize>().read() } == entry.address()
    }

    #[inline]
    pub fn closure(&self) -> *const Closure {
        self.closure
    }

    /// Releases the guard. Returns `true` if the caller must call [`hazard::collect_retired`]
    /// (*release-then-scan*).
    #[inline]
    #[must_use]
    pub fn exit_closure(self) -> bool {
        // SAFETY: `ManuallyDrop` prevents a second `release_hazard` call from `Drop`.
        unsafe { ManuallyDrop::new(self).release_hazard() }
    }

    #[inline]
    unsafe fn release_hazard(&mut self) -> bool {
        // SAFETY: the caller does not use or drop `self.hazard_guard` after this call.
        unsafe { ManuallyDrop::drop(&mut self.hazard_guard) };
        self.thunk.closure.load(Relaxed) != self.closure
    }
}

impl<G> Drop for ClosureCallGuard<'_, G> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `self` is being dropped, so `hazard_guard` is not used again.
        if unsafe { self.release_hazard() } {
            hazard::collect_retired();
        }
    }
}
