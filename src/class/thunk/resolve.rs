//! Slow path: resolves a thunk's target and caches it in the thunk.

use std::ptr;

use super::DispatchThunk;
use crate::class::cache::sampling;
use crate::class::method_state::CacheMode;
use crate::class::patch::{self, Position, StackCursor, Target};
use crate::class::read::validated::{ValidatedRead, read_validated};
use crate::class::thunk::{Closure, RustFunction, SignatureDescriptor};
use crate::class::{Imp, Method, info};
use crate::sync::hazard::{self, StackedHazardGuard};
use crate::sync::{ReadStamp, Relaxed, Release, SeqCst, fence};

/// The cost of a call through an unresolved thunk, relative to a send through a `Method`.
const UNCACHED_CALL_WEIGHT: i32 = 32;

/// How a thunk calls its target. The entry points in the variants are Rust entry points.
#[derive(Clone, Copy)]
pub enum CallStrategy {
    /// Jump to this IMP. Used by untyped thunks.
    Jump(Imp),
    /// Call an entry point that does not read the thunk.
    Function(Imp),
    /// The caller invokes this IMP directly, with the C ABI.
    Code(Imp),
    /// Call an entry point that delegates to this other thunk.
    Delegate(Imp, &'static DispatchThunk),
    /// Call a closure that has the thunk's signature, or tracked code from an untyped thunk.
    Closure,
}

impl DispatchThunk {
    /// Returns the signature of the thunk's target, or `None` if that is not a Rust method.
    pub fn resolve_signature(&'static self) -> Option<&'static SignatureDescriptor> {
        match self.lookup_target(false)?.target {
            Target::Closure(_, signature) => Some(signature),
            Target::TrackedCode(_) => None,
            Target::Code(imp) => RustFunction::find_by_imp(imp)
                .next()
                .map(|function| function.signature)
                .or_else(|| DispatchThunk::from_imp(imp)?.resolve_signature()),
        }
    }

    /// Resolves the thunk's current target, after `+initialize`. A target that the thunk would call
    /// with [`CallStrategy::Closure`] is returned under a hazard pointer.
    pub fn resolve_target(&'static self) -> Option<ResolvedTarget> {
        self.lookup_target(true)
    }

    fn lookup_target(&'static self, protect_closure: bool) -> Option<ResolvedTarget> {
        let (class, name) = (self.expect_class(), self.sel.interned());
        let first_stamp = name.seqcount.begin_read();
        let search = |buffers| {
            let position = self
                .cursor()
                .map_or(Position::TOP, StackCursor::load_position);
            let (method, target) = patch::find_target(class, name, position, buffers)?;
            let address = match (target, self.signature) {
                (Target::Closure(closure, _), Some(_)) => Some(closure.addr()),
                (Target::TrackedCode(imp), None) => Some(imp.addr()),
                _ => None,
            };
            let closure_guard = (address.filter(|_| protect_closure))
                .map(|address| UncachedClosureGuard::new(address, first_stamp));
            Some((method, target, closure_guard))
        };
        let (resolved, read) =
            read_validated(|| class.initialize_and_begin_read(), &name.seqcount, search);
        resolved.map(|(method, target, closure_guard)| ResolvedTarget {
            thunk: self,
            method,
            target,
            read,
            closure_guard,
        })
    }
}

/// Hazard guard for a closure that the slow path resolved.
struct UncachedClosureGuard {
    hazard_guard: Option<StackedHazardGuard>,
    /// A stamp of the selector from before the lookup. The closure is linked while it is valid.
    selector_stamp: ReadStamp<'static>,
}

impl UncachedClosureGuard {
    fn new(address: usize, selector_stamp: ReadStamp<'static>) -> Self {
        let hazard_guard = Some(StackedHazardGuard::new(address));
        // ORDERING: pairs with the fence in `hazard::retire_objects`, on systems where light fences
        // are insufficient (*protect-then-validate*).
        fence(SeqCst);
        Self {
            hazard_guard,
            selector_stamp,
        }
    }
}

impl Drop for UncachedClosureGuard {
    fn drop(&mut self) {
        if self.hazard_guard.take().is_some() {
            // ORDERING: pairs with the fence in `hazard::retire_objects` (*release-then-scan*).
            fence(SeqCst);
            if !self.selector_stamp.is_valid_and_idle() {
                hazard::collect_retired();
            }
        }
    }
}

/// A thunk's target at the time of one lookup.
pub struct ResolvedTarget {
    thunk: &'static DispatchThunk,
    pub method: &'static Method,
    pub target: Target,
    read: ValidatedRead,
    closure_guard: Option<UncachedClosureGuard>,
}

impl ResolvedTarget {
    /// Returns a pointer to the whole closure allocation and a reference to its header, if the
    /// target is a protected closure.
    pub fn as_closure(&self) -> Option<(*const Closure, &Closure)> {
        match self.target {
            Target::Closure(closure, _) if self.closure_guard.is_some() => {
                // SAFETY: the hazard pointer was published while the closure's entry was present,
                // so the closure is not freed (*closure-hazard*).
                Some((closure, unsafe { &*closure }))
            }
            _ => None,
        }
    }

    /// Returns the guard of a protected target. Its new owner must check whether the target is
    /// still linked after dropping it (*release-then-scan*).
    pub(super) fn into_hazard_guard(self) -> Option<StackedHazardGuard> {
        self.closure_guard?.hazard_guard.take()
    }

    /// Caches `strategy` in the thunk, unless the lookup is stale.
    pub fn cache_strategy(&self, strategy: CallStrategy) {
        let (thunk, class) = (self.thunk, self.thunk.expect_class());
        // Replacing an indirectly cached method does not invalidate thunks (*indirect-entries*).
        if self.method.state.cache_mode() == CacheMode::Indirect {
            if sampling::count_send(UNCACHED_CALL_WEIGHT) {
                self.method.state.record_sample();
            }
            return;
        }
        if matches!(strategy, CallStrategy::Closure) && !hazard::is_light_fence_sufficient() {
            return;
        }
        let Some(fill_guard) = self.read.try_lock_caches(class) else {
            return;
        };
        // Until the class is initialized, every call must block in `lookup_target`
        // (*initialized-after-ancestors*).
        if !class.has_flags(info::INITIALIZED)
            || thunk.is_resolved.load(Relaxed)
            || !fill_guard.try_register_entry(thunk.sel.interned(), &self.read.methods_stamp)
        {
            return;
        }
        let imp = match self.target {
            Target::Code(imp) => Some(imp),
            _ => None,
        };
        if !fill_guard.is_imp_cacheable(self.method, imp) {
            thunk.sel.interned().cache_entry_count.fetch_sub(1, Relaxed);
            return;
        }
        class
            .get_or_create_thunk_set(thunk.sel.interned())
            .push_resolved(thunk);
        // ORDERING: each Release store pairs with the Acquire load of the same field.
        let rust_entry = match strategy {
            CallStrategy::Jump(imp) => return thunk.c_entry.store(imp.address(), Release),
            CallStrategy::Function(entry) => entry,
            CallStrategy::Code(imp) => return thunk.direct_imp.store(imp.address(), Release),
            CallStrategy::Delegate(entry, delegate) => {
                thunk
                    .delegate
                    .store(ptr::from_ref(delegate).cast_mut(), Release);
                entry
            }
            CallStrategy::Closure if let Target::TrackedCode(imp) = self.target => {
                return thunk.closure.store(imp.cast_mut().cast(), Release);
            }
            CallStrategy::Closure => {
                let (address, closure) = self
                    .as_closure()
                    .expect("CallStrategy::Closure requires a protected closure");
                thunk.closure.store(address.cast_mut(), Release);
                thunk
                    .c_entry
                    .store(closure.entry_points.c.address(), Release);
                closure.entry_points.rust
            }
        };
        thunk.rust_entry.store(rust_entry.address(), Release);
    }
}
