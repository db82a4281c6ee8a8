//! The sends that the runtime and a class library make with C values. Exceptions propagate.
//!
//! The sender guarantees the signature of a compiled method. Safe Rust can define a method with any
//! signature under almost any selector, so that signature is checked here.
//!
//! - *rust-kinds-recorded*: before a Rust method is published, the kinds of its signature are added
//!   to its selector's, which never shrink. A send that accepts all of those needs no other check,
//!   so compiled methods cost one test.

use super::kinds::{RawArgument, RawResult, SignatureKinds, ValueKinds};
use super::{ReturnConvention, lookup_imp};
use crate::class::{Id, Imp};
use crate::selector::{Sel, WellKnownSelector};
use crate::sync::Hook;

/// Takes a live receiver, a selector, its IMP and the accepted signatures. Returns the IMP to call,
/// and whether it is a `void` Rust method. Throws if the signature of Rust code is not accepted.
pub type SignatureCheck = unsafe fn(Id, Sel, Imp, SignatureKinds) -> (Imp, bool);

/// Set before the first Rust method is published.
pub static SIGNATURE_CHECK: Hook<SignatureCheck> = Hook::new_null();

/// The arguments after `self` and `_cmd`: a tuple of up to two C values.
pub trait RawArguments {
    /// The kinds of parameters that accept each argument.
    const KINDS: [ValueKinds; 2];

    /// Calls `imp` with the C ABI.
    ///
    /// # Safety
    ///
    /// `imp` is safe to call with `receiver`, `cmd` and these arguments, and returns an `R`.
    unsafe fn call_imp<C, R>(self, imp: Imp, receiver: Id, cmd: C) -> R;
}

macro_rules! impl_raw_arguments {
    ($($name:ident: $type:ident),*) => {
        impl<$($type: RawArgument),*> RawArguments for ($($type,)*) {
            const KINDS: [ValueKinds; 2] = {
                let [first, second, ..] = [$($type::KINDS,)* ValueKinds::empty(), ValueKinds::empty()];
                [first, second]
            };

            #[inline]
            unsafe fn call_imp<C, R>(self, imp: Imp, receiver: Id, cmd: C) -> R {
                let ($($name,)*) = self;
                // SAFETY: the caller guarantees that `imp` has this signature.
                unsafe {
                    imp.cast::<unsafe extern "C-unwind" fn(Id, C $(, $type)*) -> R>()(receiver, cmd $(, $name)*)
                }
            }
        }
    };
}

impl_raw_arguments!();
impl_raw_arguments!(first: A);
impl_raw_arguments!(first: A, second: B);

/// Sends `sel` to `receiver`, as `objc_msgSend` does. Returns `None` if `receiver` is nil.
///
/// # Safety
///
/// `receiver` is nil, tagged or a live object. If its method for `sel` is compiled, that takes
/// `arguments` or a prefix of them, and returns an `R` in registers.
#[inline]
pub unsafe fn send_raw<R: RawResult>(
    receiver: Id,
    sel: Sel,
    arguments: impl RawArguments,
) -> Option<R> {
    // SAFETY: `receiver` is nil, tagged or live. `imp` is its method for `sel`, and is either
    // compiled or has an accepted signature (*rust-kinds-recorded*).
    unsafe {
        if let Some(imp) = receiver
            .isa()
            .and_then(|class| class.find_cached_direct_imp(sel))
            && get_accepted_kinds::<R, _>(&arguments)
                .contains(SignatureKinds::from_rust_methods(sel))
        {
            return Some(arguments.call_imp(imp, receiver, sel));
        }
        send_uncached(receiver, sel, arguments)
    }
}

#[inline(always)]
fn get_accepted_kinds<R: RawResult, A: RawArguments>(_: &A) -> SignatureKinds {
    const { SignatureKinds::from_call::<R>(A::KINDS) }
}

/// The slow path of [`send_raw`], with the same preconditions.
#[cold]
#[inline(never)]
unsafe fn send_uncached<R: RawResult>(
    mut receiver: Id,
    sel: Sel,
    arguments: impl RawArguments,
) -> Option<R> {
    // SAFETY: `receiver` is nil, tagged or live, and `lookup_imp` replaces it with a live object
    // whose method is `imp`.
    unsafe {
        let imp = lookup_imp(&mut receiver, sel, ReturnConvention::InRegisters)?;
        Some(check_and_call(receiver, sel, imp, arguments))
    }
}

/// # Safety
///
/// `imp` is the method of `receiver`, a live object, for `sel`. If it is compiled, it takes
/// `arguments` or a prefix of them, and returns an `R` in registers.
unsafe fn check_and_call<R: RawResult>(
    receiver: Id,
    sel: Sel,
    imp: Imp,
    arguments: impl RawArguments,
) -> R {
    let mut accepted = get_accepted_kinds::<R, _>(&arguments);
    if R::VOID_VALUE.is_some() {
        accepted = accepted.with_void_result();
    }
    // SAFETY: the check throws unless `imp` is compiled or has an accepted signature.
    unsafe {
        let (imp, is_void) = (SIGNATURE_CHECK.get())
            .map_or((imp, false), |check| check(receiver, sel, imp, accepted));
        let (imp, cmd) = imp.resolve_entry_point(sel);
        match R::VOID_VALUE {
            Some(value) if is_void => {
                arguments.call_imp::<_, ()>(imp, receiver, cmd);
                value
            }
            _ => arguments.call_imp(imp, receiver, cmd),
        }
    }
}

/// Sends a message with one argument, if the receiver has a method for it.
///
/// # Safety
///
/// `receiver` is a live object. If its method for `message` is compiled, that takes `A` and returns
/// `R`.
pub unsafe fn send_if_responds<A: RawArgument, R: RawResult>(
    receiver: Id,
    message: WellKnownSelector,
    argument: A,
) -> Option<R> {
    let sel = message.find()?;
    // SAFETY: `receiver` is a live object, and `imp` is its method for `sel`.
    unsafe {
        let imp = receiver.isa()?.lookup_imp(sel)?;
        Some(check_and_call(receiver, sel, imp, (argument,)))
    }
}
