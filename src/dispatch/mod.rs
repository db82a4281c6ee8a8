//! Message dispatch: maps a receiver and a selector to an IMP.
//!
//! [`lookup_imp`] is the complete implementation in portable Rust. The routines in `native`
//! reimplement its cache hits in assembly, and call it on a miss.

mod forward;
pub mod hooks;
pub mod kinds;
mod miss;
#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(loom)))]
pub mod native;
mod send;

pub use forward::{ReturnConvention, call_forwarding_hooks, resolve_forwarded_message};
pub use miss::{
    MissResult, follow_forwarding_chain, get_receiver_class, lookup_class_imp, lookup_from_class,
    resolve_method, resolve_or_redirect,
};
pub use send::{SIGNATURE_CHECK, send_if_responds, send_raw};

use crate::class::{Id, Imp};
use crate::selector::Sel;

/// Returns the IMP for sending `sel` to `receiver`, or `None` if `receiver` is nil. A forwarding
/// target replaces `receiver`.
///
/// # Safety
///
/// `receiver` is nil, tagged or a live object.
#[inline]
pub unsafe fn lookup_imp(receiver: &mut Id, sel: Sel, convention: ReturnConvention) -> Option<Imp> {
    // SAFETY: `receiver` is nil, tagged, or stays allocated during this call.
    unsafe {
        let cached = receiver
            .isa()
            .and_then(|class| class.find_cached_direct_imp(sel));
        cached.or_else(|| miss::lookup_slow(receiver, sel, convention))
    }
}

/// Returns the address that the stub of an unresolved untyped thunk jumps to.
pub fn get_thunk_miss_address() -> usize {
    cfg_select! {
        all(any(target_arch = "x86_64", target_arch = "aarch64"), not(loom)) => { Imp::from_function(native::thunk_miss_entry as *const ()).address() }
        _ => { 0 }
    }
}

/// Returns `true` if `imp` is `_objc_msgForward` or `_objc_msgForward_stret`.
pub fn is_forwarder(imp: Imp) -> bool {
    cfg_select! {
        all(any(target_arch = "x86_64", target_arch = "aarch64"), not(loom)) => {
            imp == native::get_forwarding_imp() || imp == Imp::from_function(native::_objc_msgForward_stret as *const ())
        }
        _ => {
            let _ = imp;
            false
        }
    }
}
