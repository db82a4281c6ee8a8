//! Forwarding of messages that no method implements.

use super::hooks::{
    FORWARD, FORWARD_HANDLERS, FORWARD_IN_MEMORY, FORWARD_SELECTOR, FORWARD_SLOT, PROXY_LOOKUP,
};
use super::{get_receiver_class, send_if_responds};
use crate::class::{Id, Imp, MethodDisplayName};
use crate::diagnostics::abort_with_message;
use crate::selector::{Sel, WellKnownSelector};

/// How a method returns its result.
#[derive(Clone, Copy)]
pub enum ReturnConvention {
    InRegisters,
    /// In a caller-provided buffer, as for `objc_msgSend_stret`.
    InMemory,
    /// Unknown, because the message is only being looked up. The function returns a forwarding IMP
    /// that determines the convention when it is called.
    Unknown(fn() -> Imp),
}

/// Returns the IMP for a message that is forwarded without a lookup, as by `_objc_msgForward`.
/// Returns `None` if `receiver` is nil.
///
/// # Safety
///
/// `receiver` is nil, tagged or a live object.
pub unsafe fn resolve_forwarded_message(
    receiver: &mut Id,
    sel: Sel,
    convention: ReturnConvention,
) -> Option<Imp> {
    // SAFETY: `receiver` is nil, tagged or live, and it returns a live forwarding target.
    unsafe {
        get_receiver_class(*receiver, sel)?;
        let Some(target) = find_forwarding_target(*receiver, sel) else {
            return Some(handle_unrecognized_selector(*receiver, sel, convention));
        };
        *receiver = target;
        super::lookup_imp(receiver, sel, convention)
    }
}

/// Returns the object to which `receiver` forwards `sel`, unless that is nil or `receiver`.
///
/// # Safety
///
/// `receiver` is a live object.
pub(super) unsafe fn find_forwarding_target(receiver: Id, sel: Sel) -> Option<Id> {
    // SAFETY: `receiver` is live. The hook and the method take a selector and return an object.
    let target = unsafe {
        match PROXY_LOOKUP.get() {
            Some(hook) => hook(receiver, sel),
            None => send_if_responds(
                receiver,
                WellKnownSelector::ForwardingTarget,
                sel.to_image_local(),
            )?,
        }
    };
    (!target.is_nil() && target != receiver).then_some(target)
}

/// Returns the IMP that a Foundation's hooks provide for this send. It is never cached.
///
/// # Safety
///
/// `receiver` is a live object, or under GCC's ABI nil.
pub unsafe fn call_forwarding_hooks(receiver: Id, sel: Sel) -> Option<Imp> {
    // SAFETY: the hooks have their declared signatures, and `FORWARD_SLOT` returns null or a slot.
    unsafe {
        let hook_imp = FORWARD.get().and_then(|hook| hook(receiver, sel));
        hook_imp
            .or_else(|| FORWARD_SLOT.get()?(receiver, sel).as_ref()?.imp)
            .or_else(|| FORWARD_SELECTOR.get()?(sel))
    }
}

/// Returns the IMP from a forwarding hook or handler. If there is none, sends
/// `doesNotRecognizeSelector:`, and aborts unless that throws.
///
/// # Safety
///
/// `receiver` is a live object.
#[cold]
pub(super) unsafe fn handle_unrecognized_selector(
    receiver: Id,
    sel: Sel,
    convention: ReturnConvention,
) -> Imp {
    // SAFETY: `receiver` is a live object, and `doesNotRecognizeSelector:` takes a selector.
    unsafe {
        if let ReturnConvention::InMemory = convention
            && let Some(imp) = FORWARD_IN_MEMORY.get().and_then(|hook| hook(receiver, sel))
        {
            return imp;
        }
        let handler = || match convention {
            ReturnConvention::InRegisters => FORWARD_HANDLERS[0].get(),
            ReturnConvention::InMemory => FORWARD_HANDLERS[1].get(),
            ReturnConvention::Unknown(forwarder) => Some(forwarder()),
        };
        if let Some(imp) = call_forwarding_hooks(receiver, sel).or_else(handler) {
            return imp;
        }
        let method_name =
            MethodDisplayName(receiver.isa().expect("a live object has a class"), sel);
        let returned = send_if_responds::<Sel, ()>(
            receiver,
            WellKnownSelector::DoesNotRecognize,
            sel.to_image_local(),
        );
        let detail = returned.map_or("", |()| ", and doesNotRecognizeSelector: returned");
        abort_with_message(format_args!(
            "{method_name}: unrecognized selector sent to {:p}{detail}",
            receiver.0
        ))
    }
}
