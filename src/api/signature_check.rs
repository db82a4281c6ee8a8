//! Checks the signature of Rust code that is called through an IMP (*checked-signatures*).
//!
//! That code is a Rust method, or the closure that turns a send into an invocation for a receiver
//! whose forwarding methods are written in Rust. Each check applies to the IMP that is then called,
//! so a concurrent patch cannot invalidate it.

use std::ffi::CStr;

use super::{Error, ErrorKind, throw_error};
use crate::class::thunk::{DispatchThunk, RustFunction, SignatureDescriptor};
use crate::class::{Id, Imp, MethodDisplayName};
use crate::dispatch::SIGNATURE_CHECK;
use crate::dispatch::kinds::SignatureKinds;
use crate::selector::Sel;

/// Records that `sel` may get a Rust method with one of `kinds` (*rust-kinds-recorded*).
pub fn record_rust_method(sel: Sel, kinds: SignatureKinds) {
    if SIGNATURE_CHECK.get().is_none() {
        SIGNATURE_CHECK.replace(Some(check_raw_send));
    }
    sel.interned().add_rust_signature_kinds(kinds.0);
}

/// Follows untyped thunks, whose targets can change, to the IMP that they currently jump to.
fn resolve_untyped_thunks(mut imp: Imp) -> Imp {
    while let Some(thunk) = DispatchThunk::from_imp(imp).filter(|thunk| thunk.signature().is_none())
    {
        match thunk.resolve_imp() {
            Some(target) => imp = target,
            None => break,
        }
    }
    imp
}

/// Returns the signatures of `imp` if it is a Rust method. The linker may merge several into one.
fn iter_rust_signatures(imp: Imp) -> impl Iterator<Item = &'static SignatureDescriptor> {
    let functions = RustFunction::find_by_imp(imp).map(|function| function.signature);
    functions.chain(DispatchThunk::from_imp(imp).and_then(DispatchThunk::signature))
}

/// Returns the signature of `imp`, if it forwards a message to `receiver` as an invocation and Rust
/// code chose that signature or handles the invocation.
///
/// # Safety
///
/// `receiver` is a live object.
#[cfg(feature = "ffi")]
unsafe fn find_rust_forwarding_types(receiver: Id, imp: Imp) -> Option<&'static CStr> {
    let interface = crate::ffi::CallInterface::from_imp(imp)?;
    // SAFETY: the caller guarantees that `receiver` is live.
    let class = unsafe { receiver.isa() }?;
    let is_rust = |name: &&CStr| {
        let sel = Sel::find(name).filter(|&sel| SignatureKinds::from_rust_methods(sel).0 != 0);
        sel.is_some_and(|sel| {
            class
                .get_untyped_thunk(sel, false)
                .resolve_signature()
                .is_some()
        })
    };
    let names = [c"forwardInvocation:", c"methodSignatureForSelector:"];
    names.iter().any(is_rust).then_some(interface.types)
}

#[cfg(not(feature = "ffi"))]
unsafe fn find_rust_forwarding_types(_: Id, _: Imp) -> Option<&'static CStr> {
    None
}

/// Returns the IMP to call for `imp`, and the signature of its Rust code that satisfies
/// `is_accepted`. The signature is `None` for compiled code.
///
/// # Safety
///
/// `receiver` is a live object.
unsafe fn check_imp(
    receiver: Id,
    sel: Sel,
    imp: Imp,
    is_accepted: impl Fn(&CStr) -> bool,
) -> Result<(Imp, Option<Box<CStr>>), Error> {
    let imp = resolve_untyped_thunks(imp);
    let mut candidates =
        Vec::from_iter(iter_rust_signatures(imp).map(SignatureDescriptor::encode_types));
    if candidates.is_empty() {
        // SAFETY: the caller guarantees that `receiver` is live.
        candidates.extend(unsafe { find_rust_forwarding_types(receiver, imp) }.map(Box::from));
    }
    match candidates.iter().position(|types| is_accepted(types)) {
        Some(index) => Ok((imp, Some(candidates.swap_remove(index)))),
        None if candidates.is_empty() => Ok((imp, None)),
        None => {
            // SAFETY: the caller guarantees that `receiver` is live.
            let class = unsafe { receiver.isa() }.expect("a live object has a class");
            let method = MethodDisplayName(class, sel).to_string();
            let problem = format!(
                "its signature {:?} does not match the arguments and result of this send",
                candidates[0]
            );
            Err(ErrorKind::BadArguments { method, problem }.into())
        }
    }
}

/// The value of [`SIGNATURE_CHECK`].
unsafe fn check_raw_send(
    receiver: Id,
    sel: Sel,
    imp: Imp,
    accepted: SignatureKinds,
) -> (Imp, bool) {
    let defined = SignatureKinds::from_rust_methods(sel);
    // SAFETY: the hook is called with a live `receiver`.
    unsafe {
        if accepted.contains(defined)
            && !defined.has_void_result()
            && find_rust_forwarding_types(receiver, imp).is_none()
        {
            return (imp, false);
        }
        let is_accepted = |types: &CStr| accepted.contains(SignatureKinds::from_types(types));
        let (imp, types) =
            check_imp(receiver, sel, imp, is_accepted).unwrap_or_else(|error| throw_error(error));
        (
            imp,
            types.is_some_and(|types| SignatureKinds::from_types(&types).has_void_result()),
        )
    }
}

/// Returns the IMP to call for `imp`, the method of `receiver` for `sel`, or an error if that is
/// Rust code which cannot be called with the signature `caller_types`.
///
/// # Safety
///
/// `receiver` is a live object.
#[inline]
pub unsafe fn check_call(
    receiver: Id,
    sel: Sel,
    imp: Imp,
    caller_types: &CStr,
) -> Result<Imp, Error> {
    // SAFETY: the caller guarantees that `receiver` is live.
    unsafe {
        if SignatureKinds::from_rust_methods(sel).0 == 0
            && find_rust_forwarding_types(receiver, imp).is_none()
        {
            return Ok(imp);
        }
        let is_accepted = |types: &CStr| is_call_compatible(caller_types, types);
        Ok(check_imp(receiver, sel, imp, is_accepted)?.0)
    }
}

/// Returns `true` if the signatures are ABI-compatible, and no raw pointer is read as a C string.
pub fn is_call_compatible(caller_types: &CStr, callee_types: &CStr) -> bool {
    use crate::encoding::{Kind, Signature, Type};
    let is_valid = |source: Type<'_>, destination: Type<'_>| {
        source.kind() == Kind::CString || destination.kind() != Kind::CString
    };
    let parse = |types| Signature::parse(CStr::to_bytes(types)).ok();
    caller_types == callee_types
        || parse(caller_types)
            .zip(parse(callee_types))
            .is_some_and(|(caller, callee)| {
                let mut arguments = caller.arguments().zip(callee.arguments());
                caller.abi_eq(callee)
                    && is_valid(callee.return_type(), caller.return_type())
                    && arguments.all(|(source, destination)| is_valid(source, destination))
            })
}
