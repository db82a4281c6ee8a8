//! Error conversion between Rust and compiled code. Nothing unwinds across this boundary.
//!
//! - An exception thrown during a Rust send becomes an `Err`.
//! - An `Err` or a panic that reaches a compiled caller is thrown. A wrapped exception is rethrown
//!   unchanged; any other failure is wrapped in a `HotsendException`. A class library supplies
//!   the superclass of that class, and its own exceptions for its own errors; see [`LibraryHooks`].
//! - A `HotsendException` that is caught in Rust is converted back to the `Err` or the panic.
//! - Another language's exception is also stored in an `Err`, and is rethrown unchanged.
//! - A thread exit unwinds Rust code as a panic, and continues as a thread exit in compiled code.

use std::any::Any;
use std::ffi::CString;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

use super::hooks::LibraryHooks;
use super::root::LazyClass;
use super::value::Family;
use super::{
    ClassBuilder, Defined, Error, ErrorKind, Instance, Message, Object, ObjectType, Result,
    Retained, Returned, Shared,
};
use crate::class::{Class, Id};
use crate::diagnostics::log_warning;
use crate::exception::Caught;
use crate::{exception, object};

enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// A caught exception that has no object.
#[derive(thiserror::Error)]
#[error("a {language} exception was thrown")]
struct ForeignException {
    language: &'static str,
    /// Moved out when it is rethrown to a compiled caller.
    caught: Mutex<Option<Caught>>,
}

// SAFETY: the unwinding ABI allows any thread to destroy or rethrow an exception that has no active
// handler, and the `unsafe` declaration of the foreign code guarantees that its exceptions are
// thread-safe.
unsafe impl Send for ForeignException {}
// SAFETY: the exception is accessed only under the mutex.
unsafe impl Sync for ForeignException {}

impl fmt::Debug for ForeignException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    fn as_foreign_exception(&self) -> Option<&ForeignException> {
        match self.kind() {
            ErrorKind::Other(error) => error.downcast_ref(),
            _ => None,
        }
    }
}

/// The state of a `HotsendException`.
struct ErrorPayload {
    /// Moved out by the first Rust caller that catches the exception.
    failure: Mutex<Option<Failure>>,
    reason: CString,
    is_panic: bool,
}

static EXCEPTION_CLASS: LazyClass = LazyClass::new("HotsendException", |name| {
    let superclass =
        LibraryHooks::get().map_or_else(Class::root, |hooks| (hooks.get_exception_class)());
    ClassBuilder::<ErrorPayload>::new_builtin(name, Some(superclass))
        .method(&Message::<(), CString>::new("message"), |exception, ()| {
            exception.reason.clone()
        })
        .method(&Message::<(), bool>::new("isPanic"), |exception, ()| {
            exception.is_panic
        })
        .register()
        .map(|class| *class)
});

/// Calls `body` and converts any exception that it throws into an `Err`.
#[inline]
pub fn catch_exception<T>(body: impl FnOnce() -> T) -> Result<T> {
    exception::catch(body).map_err(convert_exception)
}

#[cold]
#[inline(never)]
pub fn convert_exception(caught: Caught) -> Error {
    let Some(thrown) = caught.get_object() else {
        return Error::other(ForeignException {
            language: if caught.is_cxx() { "C++" } else { "foreign" },
            caught: Mutex::new(Some(caught)),
        });
    };
    // SAFETY: `thrown` is nil, or stays allocated until `caught` is dropped.
    let object = unsafe { Object::from_id(thrown) };
    let wrapper = object.and_then(|object| Instance::<ErrorPayload>::cast(object).ok());
    match wrapper.and_then(|wrapper| wrapper.failure.lock().ok()?.take()) {
        Some(Failure::Error(error)) => error,
        Some(Failure::Panic(payload)) => resume_unwind(payload),
        None => {
            // SAFETY: the `unsafe` declaration of the foreign code guarantees that the objects it
            // throws are thread-safe.
            let to_shared = |object| unsafe { Shared::new(Retained::new(object)) };
            ErrorKind::Exception(object.map(to_shared)).into()
        }
    }
}

/// Calls `body`, which releases objects, and logs any exception. For callers that cannot return an
/// error.
#[inline]
pub fn catch_and_log_exception(body: impl FnOnce()) {
    if let Err(caught) = exception::catch(body) {
        log_ignored_exception(caught);
    }
}

#[cold]
#[inline(never)]
fn log_ignored_exception(caught: Caught) {
    drop(caught);
    log_warning("an exception thrown by a deallocating object was ignored");
}

/// Runs `method` for a compiled caller, and throws any error or panic as an exception.
///
/// # Safety
///
/// If `family` is `Init`, the caller must transfer one reference to `receiver`.
#[inline]
pub unsafe fn call_from_c<R: Returned>(
    receiver: Id,
    family: Family,
    method: impl FnOnce() -> Result<R>,
) -> R::Abi {
    // This function is instantiated for every method, so its logic is in less generic functions.
    unwrap_outcome(catch_panic(move || {
        // SAFETY: for `Family::Init`, the caller transferred one reference to `receiver`.
        let _consumed = unsafe { take_consumed_receiver(receiver, family) };
        convert_result(method(), family)
    }))
}

/// With `panic = "abort"`, a frame that calls compiled code stops every exception, so `body` must
/// not share the frame that throws.
#[cfg_attr(panic = "unwind", inline(always))]
#[cfg_attr(not(panic = "unwind"), inline(never))]
fn catch_panic<T>(body: impl FnOnce() -> T) -> std::thread::Result<T> {
    catch_unwind(AssertUnwindSafe(body))
}

/// Takes ownership of the reference to `receiver` that a method of `family` consumes, if any.
///
/// # Safety
///
/// If `family` is `Init`, the caller must transfer one reference to `receiver`.
#[inline(always)]
unsafe fn take_consumed_receiver(receiver: Id, family: Family) -> Option<Retained> {
    match family {
        // SAFETY: the caller transferred one reference to `receiver`.
        Family::Init => unsafe { Retained::from_id(receiver) },
        Family::Plain | Family::Owned => None,
    }
}

#[inline(always)]
fn convert_result<R: Returned>(result: Result<R>, family: Family) -> Result<R::Abi> {
    Ok(result?.into_return_abi(family))
}

#[inline(always)]
fn unwrap_outcome<T>(outcome: std::thread::Result<Result<T>>) -> T {
    match outcome {
        Ok(Ok(result)) => result,
        Ok(Err(error)) => throw_returned_error(error),
        Err(payload) => throw_panic(payload),
    }
}

/// Throws `error` to a compiled caller, through Rust frames that may own resources.
#[cold]
#[inline(never)]
pub fn throw_error(error: Error) -> ! {
    if cfg!(not(panic = "unwind")) {
        crate::diagnostics::abort_with_message(format_args!(
            "cannot throw \"{error}\" through Rust code, because the program is built with \
             panic = \"abort\""
        ));
    }
    throw_failure(Failure::Error(error))
}

#[cold]
#[inline(never)]
fn throw_returned_error(error: Error) -> ! {
    throw_failure(Failure::Error(error))
}

#[cold]
#[inline(never)]
fn throw_panic(payload: Box<dyn Any + Send>) -> ! {
    throw_failure(match payload.downcast::<UnwindingError>() {
        Ok(unwinding) => Failure::Error(unwinding.0),
        Err(payload) => Failure::Panic(payload),
    })
}

/// The panic payload of [`unwind_with_error`].
struct UnwindingError(Error);

/// Unwinds like a panic, from a function that cannot return `error`. A compiled caller receives
/// `error` as an exception.
#[cold]
pub fn unwind_with_error(error: Error) -> ! {
    resume_unwind(Box::new(UnwindingError(error)))
}

fn throw_failure(failure: Failure) -> ! {
    match prepare_exception(failure) {
        // SAFETY: `thrown` is nil, or the autorelease pool keeps it allocated.
        Ok(thrown) => unsafe { exception::throw(thrown) },
        Err(foreign) => foreign.rethrow(),
    }
}

/// Returns the autoreleased object to throw for `failure`, or the foreign exception to rethrow.
#[inline(never)]
fn prepare_exception(failure: Failure) -> Result<Id, Caught> {
    match &failure {
        Failure::Panic(payload) => exception::resume_if_thread_exit(&**payload),
        Failure::Error(error) => {
            let foreign = error.as_foreign_exception();
            if let Some(caught) = foreign.and_then(|foreign| foreign.caught.lock().ok()?.take()) {
                return Err(caught);
            }
        }
    }
    let thrown = create_exception_object(failure).map_or(Id::NIL, Retained::into_id);
    // SAFETY: this function owns a reference to `thrown`.
    Ok(unsafe { object::autorelease(thrown) })
}

fn create_exception_object(failure: Failure) -> Option<Retained> {
    let reason = match &failure {
        Failure::Error(error) if matches!(error.kind(), ErrorKind::Exception(_)) => {
            return error.exception().map(Retained::new);
        }
        Failure::Error(error) => error.to_string(),
        Failure::Panic(payload) => {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            message
                .or_else(|| payload.downcast_ref::<&str>().copied())
                .unwrap_or("a panic")
                .to_owned()
        }
    };
    let error = match &failure {
        Failure::Error(error) => Some(error),
        Failure::Panic(_) => None,
    };
    let hooks = LibraryHooks::get();
    if let Some(exception) = error.and_then(|error| (hooks?.create_exception)(error)) {
        return Some(exception);
    }
    let class = Defined::<ErrorPayload>::of(EXCEPTION_CLASS.get_or_register()).ok()?;
    let payload = ErrorPayload {
        failure: Mutex::new(None),
        reason: CString::new(reason.replace('\0', "\\0"))
            .expect("NUL bytes in `reason` were escaped"),
        is_panic: error.is_none(),
    };
    let wrapper = class.create(payload).ok()?;
    if let Some(hooks) = hooks {
        // This fails only if `class` was registered before `hooks`, and so has no inherited state.
        let _ = (hooks.init_exception)(wrapper.object(), error, &reason);
    }
    *wrapper.failure.lock().ok()? = Some(failure);
    Some(Retained::erase(wrapper))
}
