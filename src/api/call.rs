//! Entry points for thunks whose target is not a Rust method with the same signature, and the slow
//! path that selects a thunk's call strategy.

use std::any::TypeId;
use std::ffi::CString;
use std::{mem, ptr};

use super::arguments::Handler;
use super::boundary::{catch_exception, convert_exception};
use super::signature_check::check_call;
use super::value::{Family, ValueKind};
use super::{Arguments, Dynamic, Error, ErrorKind, Object, Result, Returned, autoreleasepool};
use crate::class::patch::{Target, are_signatures_compatible};
use crate::class::thunk::{
    CallStrategy, Closure, DispatchThunk, ResolvedTarget, RustFunction, SignatureDescriptor,
};
use crate::class::{Class, ClassError, Id, Imp, Method, MethodDisplayName};
use crate::dispatch::{self, MissResult};
use crate::encoding::Signature;
use crate::selector::Sel;
use crate::sync::Relaxed;
use crate::{exception, object};

/// The type of [`DispatchThunk::rust_entry`].
type RustEntry<'a, A, R> =
    unsafe fn(Id, &'static DispatchThunk, <A as Arguments>::Refs<'a>) -> Result<R>;
/// The type of [`Closure::run`].
type ClosureRunFn<'a, A, R> =
    unsafe fn(*const Closure, Id, <A as Arguments>::Refs<'a>) -> Result<R>;
/// The type of [`SignatureDescriptor::dynamic_entry`].
pub type DynamicEntry = unsafe fn(Id, &'static DispatchThunk, &[Dynamic]) -> Result<Dynamic>;

/// Returns the descriptor of the signature with arguments `A` and result `R`.
#[inline]
pub fn get_signature_descriptor<A: Arguments, R: Returned>() -> &'static SignatureDescriptor {
    const {
        &SignatureDescriptor {
            id: TypeId::of::<(A, R)>(),
            describe: describe_signature::<A, R>,
            returns_in_memory: size_of::<R::Abi>() > 16,
            get_miss_entry: A::get_c_entry::<R, ThunkHandler>,
            dynamic_entry: call_dynamic::<A, R> as DynamicEntry as *const (),
        }
    }
}

/// A function that appends a type encoding to a string.
pub type Encoder = fn(&mut String);

/// Returns the type encoding of a method.
#[inline(never)]
pub fn encode_signature(encode_result: Encoder, encode_arguments: &dyn Fn(&mut String)) -> CString {
    let mut types = String::new();
    encode_result(&mut types);
    types.push_str("@:");
    encode_arguments(&mut types);
    CString::new(types).expect("encodings have no NUL")
}

fn describe_signature<A: Arguments, R: Returned>() -> (CString, u32) {
    let c_string_mask = compute_c_string_mask(R::VALUE_KIND, A::VALUE_KINDS);
    (
        encode_signature(R::encode, &(A::encode as Encoder)),
        c_string_mask,
    )
}

/// Returns one bit for the result and for each argument, which is set for a C string.
fn compute_c_string_mask(result: ValueKind, arguments: &[ValueKind]) -> u32 {
    let value_kinds = [&result].into_iter().chain(arguments);
    value_kinds.fold(0, |bits, &value_kind| {
        bits << 1 | u32::from(value_kind == ValueKind::CString)
    })
}

/// Calls the target of `thunk`.
///
/// # Safety
///
/// `thunk` must have the signature `(A, R)`, and `receiver` must be a live instance of the thunk's
/// class. Every entry point in this module has the same preconditions.
#[inline]
pub unsafe fn call_thunk<A: Arguments, R: Returned>(
    receiver: Id,
    thunk: &'static DispatchThunk,
    arguments: A::Refs<'_>,
) -> Result<R> {
    // A miss is a direct call, so that the indirect call at a monomorphic call site only ever has
    // one target. Branch predictors learn such a call faster.
    // SAFETY: `RustEntry` is the entry point type for this signature, and `call_resolved_target`
    // checked the signature of `direct_imp` before caching it.
    unsafe {
        if let Some(entry) = thunk.rust_entry() {
            entry.cast::<RustEntry<'_, A, R>>()(receiver, thunk, arguments)
        } else if let Some(imp) = thunk.direct_imp() {
            call_c::<A, R>(imp, receiver, thunk.sel(), thunk.sel().address(), arguments)
        } else {
            handle_miss::<A, R>(receiver, thunk, arguments)
        }
    }
}

/// Returns the thunk that a stub passed in the `_cmd` argument.
#[inline]
pub unsafe fn thunk_from_cmd(cmd: usize) -> &'static DispatchThunk {
    // SAFETY: the caller was entered through a stub, so `cmd` is the address of a thunk.
    unsafe { &*ptr::with_exposed_provenance(cmd) }
}

/// The C entry point handler for a thunk that has no cached closure.
struct ThunkHandler;

impl<A: Arguments, R: Returned> Handler<A, R> for ThunkHandler {
    unsafe fn get_family(cmd: usize) -> Family {
        // SAFETY: only stubs jump to this entry point, so `cmd` is a thunk.
        R::get_family(|| unsafe { thunk_from_cmd(cmd) }.sel())
    }

    unsafe fn handle_call(receiver: Id, cmd: usize, arguments: A::Refs<'_>) -> Result<R> {
        // SAFETY: the stub passed its thunk in `cmd`, and that thunk has this signature.
        unsafe { call_thunk::<A, R>(receiver, thunk_from_cmd(cmd), arguments) }
    }
}

unsafe fn call_dynamic<A: Arguments, R: Returned>(
    receiver: Id,
    thunk: &'static DispatchThunk,
    values: &[Dynamic],
) -> Result<Dynamic> {
    let arguments =
        A::from_dynamic(values).map_err(|problem| create_arguments_error(thunk, problem))?;
    // SAFETY: the caller guarantees that `thunk` has this signature and that `receiver` is a live
    // instance of its class.
    unsafe { call_thunk::<A, R>(receiver, thunk, arguments.as_args()) }.map(R::into_dynamic)
}

#[cold]
fn create_arguments_error(thunk: &DispatchThunk, problem: String) -> Error {
    let method = thunk.class().map_or_else(
        || thunk.sel().to_string(),
        |class| MethodDisplayName(class, thunk.sel()).to_string(),
    );
    ErrorKind::BadArguments { method, problem }.into()
}

const fn is_all_in_registers<A: Arguments, R: Returned>() -> bool {
    A::IN_REGISTERS && size_of::<R::Abi>() <= 16
}

/// Calls `imp` with the C ABI, applying the ownership conventions of `sel`.
#[inline]
unsafe fn call_c<A: Arguments, R: Returned>(
    imp: Imp,
    receiver: Id,
    sel: Sel,
    cmd: usize,
    arguments: A::Refs<'_>,
) -> Result<R> {
    let family = R::get_family(|| sel);
    // SAFETY: the caller has checked the signature of `imp` and keeps `receiver` alive.
    unsafe {
        if family == Family::Init {
            object::retain(receiver);
        }
        let result = if const { is_all_in_registers::<A, R>() } {
            let call = |imp, cmd| A::call_c(imp, receiver, cmd, arguments);
            exception::catch_call(imp, cmd, call).map_err(convert_exception)?
        } else {
            catch_exception(move || A::call_c(imp, receiver, cmd, arguments))?
        };
        R::from_return_abi(result, family)
    }
}

/// The entry point for [`CallStrategy::Delegate`].
unsafe fn call_cached_delegate<A: Arguments, R: Returned>(
    receiver: Id,
    thunk: &'static DispatchThunk,
    arguments: A::Refs<'_>,
) -> Result<R> {
    // SAFETY: `call_resolved_target` checked the delegate's signature before caching it.
    unsafe {
        match thunk.delegate() {
            Some(delegate) => call_delegate::<A, R>(receiver, delegate, arguments),
            None => handle_miss::<A, R>(receiver, thunk, arguments),
        }
    }
}

unsafe fn call_delegate<A: Arguments, R: Returned>(
    receiver: Id,
    delegate: &'static DispatchThunk,
    arguments: A::Refs<'_>,
) -> Result<R> {
    // SAFETY: the signature of `delegate` is `(A, R)` or is ABI-compatible with it.
    unsafe {
        if delegate
            .signature()
            .is_some_and(|other| other.id == get_signature_descriptor::<A, R>().id)
        {
            call_thunk::<A, R>(receiver, delegate, arguments)
        } else {
            let (imp, cmd) = (
                delegate.c_entry(),
                ptr::from_ref(delegate).expose_provenance(),
            );
            with_optional_pool(delegate.allows_foreign(), || {
                call_c::<A, R>(imp, receiver, delegate.sel(), cmd, arguments)
            })
        }
    }
}

/// Runs `call` in its own autorelease pool, unless `uses_caller_pool` is set. Compiled code may
/// return autoreleased objects or memory through pointers, and those must stay valid until the
/// caller's pool is drained.
pub fn with_optional_pool<T>(uses_caller_pool: bool, call: impl FnOnce() -> T) -> T {
    if uses_caller_pool {
        call()
    } else {
        autoreleasepool(call)
    }
}

/// Slow path for a call through an unresolved thunk.
#[cold]
#[inline(never)]
pub unsafe fn handle_miss<A: Arguments, R: Returned>(
    receiver: Id,
    thunk: &'static DispatchThunk,
    arguments: A::Refs<'_>,
) -> Result<R> {
    // SAFETY: the caller guarantees that `thunk` has this signature and that `receiver` is a live
    // instance of its class. `resolve_forwarding` returns a pair with the same properties.
    unsafe {
        match try_resolve_target(thunk)? {
            Some(resolved) => call_resolved_target::<A, R>(receiver, thunk, resolved, arguments),
            // The autorelease pool keeps forwarding targets alive.
            None => with_optional_pool(thunk.allows_foreign(), || {
                match resolve_forwarding(receiver, thunk)? {
                    (receiver, thunk, Ok(resolved)) => {
                        call_resolved_target::<A, R>(receiver, thunk, resolved, arguments)
                    }
                    (receiver, thunk, Err(imp)) => {
                        call_c::<A, R>(imp, receiver, thunk.sel(), thunk.sel().address(), arguments)
                    }
                }
            }),
        }
    }
}

/// Returns the target of `thunk`, unless it is a forwarding IMP. `+initialize` may throw.
fn resolve_non_forwarding_target(thunk: &'static DispatchThunk) -> Option<ResolvedTarget> {
    thunk.resolve_target().filter(
        |resolved| !matches!(resolved.target, Target::Code(imp) if dispatch::is_forwarder(imp)),
    )
}

/// Like [`resolve_non_forwarding_target`], but returns an exception as an error.
fn try_resolve_target(thunk: &'static DispatchThunk) -> Result<Option<ResolvedTarget>> {
    catch_exception(|| resolve_non_forwarding_target(thunk))
}

/// The final receiver and its thunk, with the resolved target or a Foundation forwarding IMP.
pub type ForwardingResult = (Id, &'static DispatchThunk, Result<ResolvedTarget, Imp>);

/// Tries the method resolver and forwarding targets, for a thunk that has no target.
///
/// # Safety
///
/// `receiver` must be a live instance of the class of `thunk`.
pub unsafe fn resolve_forwarding(
    mut receiver: Id,
    mut thunk: &'static DispatchThunk,
) -> Result<ForwardingResult> {
    let sel = thunk.sel();
    let mut is_redirected = false;
    let resolve = |class, receiver| {
        if mem::take(&mut is_redirected) {
            thunk = thunk.with_class(class);
            if let Some(resolved) = resolve_non_forwarding_target(thunk) {
                return MissResult::Call(resolved);
            }
        }
        // Skip the resolver if the method exists and was deliberately bypassed.
        let class = thunk.class().filter(|class| {
            thunk.is_entry_thunk()
                && class
                    .method(sel)
                    .is_none_or(|method| !dispatch::is_forwarder(method.imp()))
        });
        // SAFETY: `receiver` is a live instance of the class of `thunk`.
        match unsafe { dispatch::resolve_or_redirect(class, receiver, sel) } {
            // If another thread has removed the method, retry with the same receiver and thunk.
            MissResult::Call(_) => resolve_non_forwarding_target(thunk)
                .map_or(MissResult::Redirect(receiver), MissResult::Call),
            MissResult::Redirect(target) => {
                is_redirected = true;
                MissResult::Redirect(target)
            }
            MissResult::Unhandled => MissResult::Unhandled,
        }
    };
    // SAFETY: the caller keeps the first `receiver` alive, and each forwarding target is a live
    // object returned by the previous receiver.
    unsafe {
        let resolved =
            catch_exception(|| dispatch::follow_forwarding_chain(&mut receiver, sel, resolve))?
                .map_err(|cycle| create_arguments_error(thunk, cycle.to_string()))?;
        if let Some(resolved) = resolved {
            return Ok((receiver, thunk, Ok(resolved)));
        }
        let forwarding_imp = catch_exception(|| {
            thunk
                .allows_foreign()
                .then(|| dispatch::call_forwarding_hooks(receiver, sel))?
        })?;
        let imp =
            forwarding_imp.ok_or_else(|| create_unrecognized_selector_error(receiver, sel))?;
        let imp = match thunk.signature() {
            Some(caller) => {
                catch_exception(|| check_call(receiver, sel, imp, &caller.encode_types()))??
            }
            None => imp,
        };
        Ok((receiver, thunk, Err(imp)))
    }
}

unsafe fn create_unrecognized_selector_error(receiver: Id, sel: Sel) -> ErrorKind {
    // SAFETY: the caller keeps `receiver` alive.
    let class: Option<Class> = unsafe { Object::from_id(receiver) }.map(Object::class);
    ErrorKind::Unrecognized(class.map_or_else(
        || sel.to_string(),
        |class| MethodDisplayName(class, sel).to_string(),
    ))
}

/// Selects a call strategy for `resolved`, caches it in `thunk`, and calls the target.
unsafe fn call_resolved_target<A: Arguments, R: Returned>(
    receiver: Id,
    thunk: &'static DispatchThunk,
    resolved: ResolvedTarget,
    arguments: A::Refs<'_>,
) -> Result<R> {
    let strategy = select_strategy(
        thunk,
        &resolved,
        Imp::from_function(call_cached_delegate::<A, R> as *const ()),
    )?;
    resolved.cache_strategy(strategy);
    // SAFETY: `select_strategy` checked that the target is compatible with this signature.
    unsafe {
        if let (CallStrategy::Closure, Some((address, closure))) = (strategy, resolved.as_closure())
        {
            return closure.run.cast::<ClosureRunFn<'_, A, R>>()(address, receiver, arguments);
        }
        drop(resolved);
        match strategy {
            CallStrategy::Function(entry) => {
                entry.cast::<RustEntry<'_, A, R>>()(receiver, thunk, arguments)
            }
            CallStrategy::Code(imp) => {
                call_c::<A, R>(imp, receiver, thunk.sel(), thunk.sel().address(), arguments)
            }
            CallStrategy::Delegate(_, delegate) => {
                call_delegate::<A, R>(receiver, delegate, arguments)
            }
            CallStrategy::Closure | CallStrategy::Jump(_) => {
                unreachable!("select_strategy returned a strategy that does not match the target")
            }
        }
    }
}

/// Selects the call strategy, after checking the signatures (*checked-signatures*) and
/// `allows_foreign` (*foreign-is-unsafe*).
fn select_strategy(
    thunk: &'static DispatchThunk,
    resolved: &ResolvedTarget,
    delegate_entry: Imp,
) -> Result<CallStrategy> {
    let caller = thunk
        .signature()
        .expect("select_strategy requires a typed thunk");
    let mismatch_error = |expected: &std::ffi::CStr| {
        ClassError::from_signature_mismatch(
            format!("{:?}", resolved.method),
            expected,
            &caller.encode_types(),
        )
    };
    let check_signature = |callee: &'static SignatureDescriptor| {
        let ((expected, callee_string_mask), (actual, caller_string_mask)) =
            ((callee.describe)(), (caller.describe)());
        // Unlike compiler-generated encodings, unparsable Rust encodings must be byte-identical.
        let [first, second] =
            [&expected, &actual].map(|encoding| Signature::parse(encoding.to_bytes()).ok());
        let is_compatible = first
            .zip(second)
            .map_or(expected == actual, |(first, second)| first.abi_eq(second));
        if is_compatible && callee_string_mask == caller_string_mask {
            Ok(callee)
        } else {
            Err(mismatch_error(&expected))
        }
    };
    let imp = match resolved.target {
        Target::Closure(_, callee) if callee.id == caller.id => return Ok(CallStrategy::Closure),
        Target::Closure(_, callee) => {
            check_signature(callee)?;
            return Ok(CallStrategy::Delegate(
                delegate_entry,
                thunk.with_signature(callee, thunk.allows_foreign()),
            ));
        }
        Target::TrackedCode(_) => {
            check_foreign_call(thunk, resolved.method)?;
            return Ok(CallStrategy::Code(thunk.to_untyped().imp()));
        }
        Target::Code(imp) => imp,
    };
    let same_signature =
        RustFunction::find_by_imp(imp).find(|function| function.signature.id == caller.id);
    if let Some(entry) = same_signature.and_then(|function| function.rust_entry) {
        return Ok(CallStrategy::Function(entry));
    }
    if let Some(other) = DispatchThunk::from_imp(imp) {
        return Ok(CallStrategy::Delegate(
            delegate_entry,
            other.with_signature(caller, thunk.allows_foreign()),
        ));
    }
    if let Some(check_result) = RustFunction::find_by_imp(imp)
        .map(|function| check_signature(function.signature))
        .reduce(Result::or)
    {
        let callee = check_result?;
        let has_entry = |function: RustFunction| {
            function.signature.id == callee.id && function.rust_entry.is_some()
        };
        if !thunk.allows_foreign() && RustFunction::find_by_imp(imp).any(has_entry) {
            // Delegate, as for a closure, so that the result is not added to the caller's pool.
            return Ok(CallStrategy::Delegate(
                delegate_entry,
                thunk.with_signature(callee, false),
            ));
        }
    } else {
        check_foreign_call(thunk, resolved.method)?;
    }
    Ok(CallStrategy::Code(imp))
}

/// Returns an error unless the typed `thunk` may call `method`, which is compiled code.
fn check_foreign_call(thunk: &DispatchThunk, method: &Method) -> Result<()> {
    if !thunk.allows_foreign() {
        return Err(ClassError::Foreign(format!("{method:?}")).into());
    }
    let sel = method.sel();
    if let Some(caller) = thunk.signature()
        && thunk.checked_sel.load(Relaxed) != sel.address()
    {
        let (expected, actual) = (sel.types().unwrap_or_default(), caller.encode_types());
        if !are_signatures_compatible(expected, &actual) {
            return Err(ClassError::from_signature_mismatch(
                format!("{method:?}"),
                expected,
                &actual,
            )
            .into());
        }
        thunk.checked_sel.store(sel.address(), Relaxed);
    }
    Ok(())
}
