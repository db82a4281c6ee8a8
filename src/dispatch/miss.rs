//! The slow path for sends that miss the IMP cache.
//!
//! It tries, in order: the class and its superclasses, the resolver, the forwarding target, and the
//! hooks and handlers in `forward`. [`PROXY_LOOKUP`], if a Foundation sets it, replaces the
//! resolver and the forwarding target. GCC's ABI has no forwarding targets: its hooks directly
//! follow the resolver.

use super::forward::{self, ReturnConvention};
use super::hooks::{MISMATCH, MISMATCH_SLOT, PROXY_LOOKUP, Slot};
use crate::abi::is_gcc;
use crate::class::{Class, Id, Imp, MethodDisplayName, TAG_MASK};
use crate::diagnostics::abort_with_message;
use crate::encoding::Signature;
use crate::selector::{Sel, WellKnownSelector};

/// The maximum length of a chain of forwarding targets. A longer chain is treated as a cycle.
const MAX_FORWARDING_HOPS: usize = 100_000;

/// A chain of forwarding targets that is too long. It contains the class of the last receiver.
#[derive(Debug, thiserror::Error)]
#[error("forwardingTargetForSelector: chain exceeded {MAX_FORWARDING_HOPS} hops (probable cycle)")]
pub struct ForwardingCycle(pub Class);

/// The result of resolving a message for one receiver.
pub enum MissResult<T = Imp> {
    Call(T),
    Redirect(Id),
    Unhandled,
}

/// The slow path of [`lookup_imp`](super::lookup_imp).
///
/// # Safety
///
/// `receiver` is nil, tagged or a live object.
#[inline(never)]
pub(super) unsafe fn lookup_slow(
    receiver: &mut Id,
    sel: Sel,
    convention: ReturnConvention,
) -> Option<Imp> {
    if receiver.is_nil() {
        return None;
    }
    // SAFETY: the first receiver is tagged or live, and each returns a live forwarding target.
    unsafe {
        let resolve = |class, receiver| resolve_or_redirect(Some(class), receiver, sel);
        match follow_forwarding_chain(receiver, sel, resolve) {
            Ok(Some(imp)) => Some(imp),
            Ok(None) => Some(forward::handle_unrecognized_selector(
                *receiver, sel, convention,
            )),
            Err(cycle) => {
                abort_with_message(format_args!("{}: {cycle}", MethodDisplayName(cycle.0, sel)))
            }
        }
    }
}

/// Calls `resolve` for `receiver` and then for each forwarding target that it returns, which
/// replaces `receiver`. Returns `None` if the last receiver does not handle `sel`.
///
/// # Safety
///
/// `receiver` and each target that `resolve` returns are tagged pointers or live objects.
#[inline]
pub unsafe fn follow_forwarding_chain<T>(
    receiver: &mut Id,
    sel: Sel,
    mut resolve: impl FnMut(Class, Id) -> MissResult<T>,
) -> Result<Option<T>, ForwardingCycle> {
    let mut hop_count = 0;
    loop {
        // SAFETY: the caller guarantees that every receiver is tagged or live.
        let class = unsafe { get_receiver_class(*receiver, sel) }.expect("`receiver` is not nil");
        match resolve(class, *receiver) {
            MissResult::Call(target) => return Ok(Some(target)),
            MissResult::Redirect(target) => *receiver = target,
            MissResult::Unhandled => return Ok(None),
        }
        hop_count += 1;
        if hop_count > MAX_FORWARDING_HOPS {
            return Err(ForwardingCycle(class));
        }
    }
}

/// Looks up `sel` in `class`, if any, then tries its resolver and then the forwarding target.
///
/// # Safety
///
/// `receiver` is a live object, and an instance of `class` if that is `Some`.
#[inline]
pub unsafe fn resolve_or_redirect(class: Option<Class>, receiver: Id, sel: Sel) -> MissResult {
    // SAFETY: `receiver` is a live object, and an instance of `class` if that is `Some`.
    unsafe {
        let redirect = || {
            forward::find_forwarding_target(receiver, sel)
                .map_or(MissResult::Unhandled, MissResult::Redirect)
        };
        class
            .and_then(|class| lookup_or_resolve(class, receiver, sel))
            .unwrap_or_else(redirect)
    }
}

/// Returns the IMP for a lookup that starts at `class`, as for a send to `super`. The receiver
/// cannot be replaced here, so a message that needs redirection returns `None`, and the caller
/// substitutes a forwarding IMP.
///
/// # Safety
///
/// `receiver` is a live instance of `class`.
#[inline(never)]
pub unsafe fn lookup_from_class(class: Class, receiver: Id, sel: Sel) -> Option<Imp> {
    // SAFETY: `receiver` is a live instance of `class`.
    unsafe {
        match lookup_or_resolve(class, receiver, sel)? {
            MissResult::Call(imp) => Some(imp),
            MissResult::Redirect(_) => None,
            MissResult::Unhandled => forward::call_forwarding_hooks(receiver, sel),
        }
    }
}

/// Looks up `sel` in `class`, and then tries the resolver or the hook that replaces it. Returns
/// `None` if the forwarding target must be tried next.
///
/// # Safety
///
/// `receiver` is a live instance of `class`.
#[inline]
unsafe fn lookup_or_resolve(class: Class, receiver: Id, sel: Sel) -> Option<MissResult> {
    if let Some(imp) = find_imp(class, sel) {
        return Some(MissResult::Call(imp));
    }
    let Some(hook) = PROXY_LOOKUP.get() else {
        let resolved = resolve_method(class, sel).map(MissResult::Call);
        return resolved.or_else(|| is_gcc().then_some(MissResult::Unhandled));
    };
    // SAFETY: `receiver` is a live object, as the hook requires.
    Some(match unsafe { hook(receiver, sel) } {
        Id::NIL => MissResult::Unhandled,
        same if same == receiver => class
            .lookup_imp(sel)
            .map_or(MissResult::Unhandled, MissResult::Call),
        other => MissResult::Redirect(other),
    })
}

/// Returns the class of `receiver`, or `None` for nil. Aborts for an unregistered pointer tag.
///
/// # Safety
///
/// `receiver` is nil, tagged or a live object.
#[inline]
pub unsafe fn get_receiver_class(receiver: Id, sel: Sel) -> Option<Class> {
    // SAFETY: `receiver` is nil, tagged, or stays allocated during this call.
    let class = unsafe { receiver.isa() };
    if class.is_none() && !receiver.is_nil() {
        let tag = receiver.0.addr() & TAG_MASK;
        abort_with_message(format_args!(
            "{sel} was sent to {:p}, but no class is registered for pointer tag {tag}",
            receiver.0
        ));
    }
    class
}

/// Returns the IMP of `class` for `sel`, after running `+initialize` and the resolver.
#[inline]
pub fn lookup_class_imp(class: Class, sel: Sel) -> Option<Imp> {
    let imp = class
        .lookup_imp(sel)
        .or_else(|| resolve_method(class, sel))?;
    Some(class.get_saveable_imp(sel, imp))
}

/// Calls the resolver of `class` for `sel`, and repeats the lookup.
#[cold]
pub fn resolve_method(class: Class, sel: Sel) -> Option<Imp> {
    let resolver = if class.is_meta() {
        WellKnownSelector::ResolveClassMethod
    } else {
        WellKnownSelector::ResolveInstanceMethod
    };
    // SAFETY: a class is an object, and resolvers take a selector and return a `BOOL`.
    unsafe {
        super::send_if_responds::<Sel, u8>(class.non_meta().into(), resolver, sel.to_image_local())
    }?;
    // The resolver's result is ignored: it may have lost a race to add the method.
    class.lookup_imp(sel)
}

#[inline]
fn find_imp(class: Class, sel: Sel) -> Option<Imp> {
    let is_checked = MISMATCH.get().is_some() || MISMATCH_SLOT.get().is_some();
    if is_checked && sel.typed_variants().len() > 1 {
        find_imp_checked(class, sel)
    } else {
        class.lookup_imp(sel)
    }
}

/// Looks up `sel`, and lets a hook substitute another IMP if the signatures differ. Caches are
/// keyed by selector name, so this function caches no IMP.
#[cold]
fn find_imp_checked(class: Class, sel: Sel) -> Option<Imp> {
    class.initialize();
    let method = class.method(sel)?;
    let signature = |sel: Sel| Signature::parse(sel.types()?.to_bytes()).ok();
    let signatures_match = signature(sel)
        .zip(signature(method.sel()))
        .is_none_or(|(caller, callee)| caller.abi_eq(callee));
    // SAFETY: the hooks have their declared signatures, and `MISMATCH_SLOT` returns null or a slot.
    let hook_imp = (!signatures_match).then(|| unsafe {
        match MISMATCH_SLOT.get() {
            Some(hook) => {
                hook(class, sel, &mut Slot::from_method(method))
                    .as_ref()?
                    .imp
            }
            None => MISMATCH.get()?(class, sel, method),
        }
    });
    Some(hook_imp.flatten().unwrap_or_else(|| method.imp()))
}
