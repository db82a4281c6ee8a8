//! Calls through an untyped thunk that has no jump target: it is unresolved, or its target is
//! [tracked code](Target::TrackedCode).

use super::{CallStrategy, DispatchThunk};
use crate::class::Imp;
use crate::class::patch::{self, Target};
use crate::sync::hazard::{self, StackedHazardGuard};
use crate::sync::{Acquire, Relaxed};

/// How a call through an untyped thunk continues.
pub enum UntypedCall {
    Jump(Imp),
    Tracked(TrackedCall),
}

/// A call in progress to tracked code. A revert waits until it is finished.
///
/// The address in its hazard slot points to the IMP to call. The slot's first scratch word is the
/// thunk, and the caller may use the others.
#[repr(transparent)]
pub struct TrackedCall(StackedHazardGuard);

impl TrackedCall {
    fn new(hazard_guard: StackedHazardGuard, thunk: &'static DispatchThunk) -> Self {
        hazard_guard.slot().scratch[0]
            .store(std::ptr::from_ref(thunk).expose_provenance(), Relaxed);
        Self(hazard_guard)
    }

    /// Returns the code to call.
    #[cfg(loom)]
    pub fn imp(&self) -> Imp {
        // SAFETY: the slot protects the boxed IMP (*closure-hazard*).
        unsafe { *std::ptr::with_exposed_provenance(self.0.slot().address.load(Relaxed)) }
    }

    /// Ends the call, and releases a revert that waits for it (*release-then-scan*).
    pub fn finish_call(self) {
        let slot = self.0.slot();
        let (address, thunk) = (slot.address.load(Relaxed), slot.scratch[0].load(Relaxed));
        drop(self);
        // SAFETY: `new` stored the address of a thunk, and thunks are never freed.
        let thunk = unsafe { &*std::ptr::with_exposed_provenance::<DispatchThunk>(thunk) };
        if thunk.closure.load(Relaxed).addr() != address {
            hazard::collect_retired();
        }
    }
}

impl DispatchThunk {
    /// Begins a call through this untyped thunk. Returns `None` if there is no method.
    pub fn begin_untyped_call(&'static self) -> Option<UntypedCall> {
        if let Some(call) = self.begin_cached_tracked_call() {
            return Some(UntypedCall::Tracked(call));
        }
        let resolved = self.resolve_target()?;
        if let Target::TrackedCode(_) = resolved.target {
            resolved.cache_strategy(CallStrategy::Closure);
            return Some(UntypedCall::Tracked(TrackedCall::new(
                resolved.into_hazard_guard()?,
                self,
            )));
        }
        let imp = patch::get_imp_for_target(
            self.expect_class(),
            resolved.target,
            self.sel,
            self.cursor(),
        );
        resolved.cache_strategy(CallStrategy::Jump(imp));
        Some(UntypedCall::Jump(imp))
    }

    /// Resolves this untyped thunk and returns the IMP that it jumps to. Returns `None` if there is
    /// no method, or if it is tracked code, which must be called through the thunk.
    pub fn resolve_imp(&'static self) -> Option<Imp> {
        match self.begin_untyped_call()? {
            UntypedCall::Jump(imp) => Some(imp),
            UntypedCall::Tracked(call) => {
                call.finish_call();
                None
            }
        }
    }

    #[inline]
    fn begin_cached_tracked_call(&'static self) -> Option<TrackedCall> {
        let cached = self.closure.load(Relaxed);
        if cached == super::closure::get_sentinel_closure() {
            return None;
        }
        let call = TrackedCall::new(StackedHazardGuard::new(cached.addr()), self);
        // ORDERING: Acquire pairs with the Release in `ResolvedTarget::cache_strategy`
        // (*protect-then-validate*).
        if self.closure.load(Acquire) == cached {
            return Some(call);
        }
        call.finish_call();
        None
    }

    /// Returns the untyped thunk with the same class, selector and stack cursor as `self`.
    pub fn to_untyped(&self) -> &'static DispatchThunk {
        self.expect_class()
            .get_or_create_thunk(self.sel, self.cursor(), None, true)
    }
}
