//! Native exceptions, from the throw to the handler.
//!
//! Two-phase unwinding walks the stack twice, to find a handler and then to run the cleanups before
//! it, and decoding frames is nearly the entire cost of a throw. One walk suffices when there are
//! no such cleanups. A throw therefore first tries a *single-phase* unwind: forced unwinding, with
//! a stop function that inspects each frame before its personality runs.
//!
//! - *single-phase-no-cleanup*: a single-phase unwind runs no code of any frame except the handler.
//!   At a cleanup, another language's frame or the end of the stack, the stack is still intact, and
//!   the throw restarts as a two-phase unwind.
//! - *single-phase-own-personality*: only this runtime's personalities observe a single-phase
//!   unwind. They distinguish it from thread termination by the exception being native.
//! - *two-phase-wrapper*: if the process has a C++ runtime, a two-phase unwind throws a C++ wrapper.
//!   Plain C++ can neither nest handlers for a foreign exception nor keep one in an `exception_ptr`.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;

use super::cxx::{self, UncaughtCountGuard};
use super::thrown::ThrownObject;
use super::unwinder::{
    self, Actions, END_OF_STACK, Frame, Header, NO_REASON, Reason, UnwindException,
};
use super::{hooks, lsda, panic_abort, personality};
use crate::class::Id;
use crate::diagnostics::abort_with_message;

/// Differs from the exception class of libobjc2, which may be in the process and has another
/// layout.
const EXCEPTION_CLASS: u64 = u64::from_be_bytes(*b"HOTSOBJC");

/// The number of throws that use two-phase unwinding after a single-phase unwind fails. This bounds
/// the wasted stack walks in a program that always has cleanups.
const TWO_PHASE_BACKOFF_THROWS: u8 = 15;

thread_local! {
    static TWO_PHASE_THROWS_REMAINING: Cell<u8> = const { Cell::new(0) };
    /// The last personality whose image was searched for a C++ runtime.
    static SEARCHED_PERSONALITY: Cell<usize> = const { Cell::new(0) };
}

/// A native exception: one thrown by this runtime.
#[repr(C)]
pub struct Exception {
    common: UnwindException,
    pub thrown: ThrownObject,
    /// Present from the first Objective-C++ cleanup until a handler begins.
    pub(super) uncaught_guard: Option<UncaughtCountGuard>,
}

impl Exception {
    /// # Safety
    ///
    /// `object` is nil, tagged or a live object.
    #[inline(never)]
    pub(super) unsafe fn allocate(object: Id) -> Header {
        unsafe extern "C-unwind" fn delete_exception(_: Reason, header: Header) {
            // SAFETY: `allocate` boxed the exception, and its last handler deletes it, once.
            drop(unsafe { Box::from_raw(header.as_ptr().cast::<Exception>()) });
        }
        let exception = Exception {
            common: UnwindException::new(EXCEPTION_CLASS, Some(delete_exception)),
            // SAFETY: `object` is nil, tagged or a live object.
            thrown: unsafe { ThrownObject::new(object) },
            uncaught_guard: None,
        };
        // SAFETY: the box stays allocated until `delete_exception` runs.
        unsafe { Header::new(Box::into_raw(Box::new(exception)).cast()) }
    }

    /// Calls `visit` if `header` is a native exception.
    pub(super) fn with_native<T>(
        header: Header,
        visit: impl FnOnce(&mut Exception) -> T,
    ) -> Option<T> {
        // SAFETY: the exception class identifies an `Exception`, which only this thread accesses.
        is_native(header).then(|| visit(unsafe { &mut *header.as_ptr().cast() }))
    }
}

/// Replaces the native exception `header` with an in-flight C++ wrapper.
///
/// # Safety
///
/// `header` is native, no handler references it, and it is not used again.
pub(super) unsafe fn convert_to_wrapper(header: Header, runtime: &cxx::Runtime) -> Header {
    // SAFETY: `Exception::allocate` boxed the exception, and nothing else references it.
    let exception = unsafe { Box::from_raw(header.as_ptr().cast::<Exception>()) };
    runtime.create_wrapper_exception(exception.thrown)
}

pub(super) fn is_native(header: Header) -> bool {
    header.class() == EXCEPTION_CLASS
}

/// Returns the thrown object, or `None` for a foreign exception.
pub(super) fn get_thrown_object(header: Header) -> Option<Id> {
    Exception::with_native(header, |exception| exception.thrown.object)
        .or_else(|| cxx::Exception::from_header(header)?.as_object())
}

/// Throws `object`.
///
/// It never returns, but is not declared `-> !`: a call to a diverging function is never compiled
/// as a tail call, and the extra frame would have to be decoded.
///
/// # Safety
///
/// `object` is nil, tagged or a live object.
#[inline(always)]
pub unsafe fn throw(object: Id) {
    // SAFETY: `object` is nil, tagged or live, and so is the result of the preprocessor.
    let header = unsafe { Exception::allocate(hooks::preprocess_exception(object)) };
    let remaining = TWO_PHASE_THROWS_REMAINING.get();
    if remaining == 0 && cfg!(panic = "unwind") {
        // SAFETY: the exception is live, and the stop function ignores its argument.
        unsafe {
            unwinder::_Unwind_ForcedUnwind(header, check_single_phase_frame, ptr::null_mut())
        };
    } else {
        TWO_PHASE_THROWS_REMAINING.set(remaining.saturating_sub(1));
        raise_two_phase(header);
    }
}

unsafe extern "C-unwind" fn check_single_phase_frame(
    _version: c_int,
    actions: Actions,
    _class: u64,
    header: Header,
    frame: Frame,
    _argument: *mut c_void,
) -> Reason {
    match lsda::find_personality(frame).filter(|_| actions & END_OF_STACK == 0) {
        Some(address) if address == 0 || personality::is_own_personality(address) => NO_REASON,
        other => {
            other.inspect(|&address| search_for_cxx_runtime(address));
            restart_two_phase(header)
        }
    }
}

/// Finds a C++ runtime that was loaded after this library, if `personality` belongs to one
/// (*two-phase-wrapper*). The search takes the loader lock, so it skips other known personalities.
fn search_for_cxx_runtime(personality: usize) {
    if !personality::is_rust_personality(personality)
        && !personality::is_c_personality(personality)
        && SEARCHED_PERSONALITY.replace(personality) != personality
    {
        cxx::Runtime::find_for_address(personality);
    }
}

/// Restarts the throw as a two-phase unwind (*single-phase-no-cleanup*). The unwinder's own frames
/// are unwound like any others.
#[cold]
pub(super) fn restart_two_phase(header: Header) -> ! {
    TWO_PHASE_THROWS_REMAINING.set(TWO_PHASE_BACKOFF_THROWS);
    raise_two_phase(header)
}

/// Raises a native exception, which no handler references, with two-phase unwinding.
#[inline(always)]
pub(super) fn raise_two_phase(header: Header) -> ! {
    let header = prepare_two_phase(header);
    // SAFETY: the exception is live.
    unsafe { unwinder::_Unwind_RaiseException(header) };
    terminate_on_uncaught_exception(header)
}

/// Returns the exception to raise for the native exception `header` (*two-phase-wrapper*).
#[inline(never)]
fn prepare_two_phase(header: Header) -> Header {
    let header = match cxx::Runtime::get_loaded() {
        // SAFETY: `raise_two_phase` received a native exception that no handler references.
        Some(runtime) => unsafe { convert_to_wrapper(header, runtime) },
        None => header,
    };
    if cfg!(not(panic = "unwind")) {
        panic_abort::check_handler_is_reachable(header);
    }
    header
}

/// Rethrows another runtime's exception.
pub(super) fn resume_foreign_exception(header: Header) -> ! {
    // SAFETY: the exception is live.
    unsafe { unwinder::_Unwind_Resume_or_Rethrow(header) };
    terminate_on_uncaught_exception(header)
}

#[cold]
#[inline(never)]
fn terminate_on_uncaught_exception(header: Header) -> ! {
    if let Some(object) = get_thrown_object(header) {
        hooks::report_uncaught_exception(object);
    }
    if let Some(exception) = cxx::Exception::from_header(header) {
        exception.terminate();
    }
    abort_with_message(format_args!(
        "uncaught foreign exception of class {:#018x}",
        header.class()
    ))
}
