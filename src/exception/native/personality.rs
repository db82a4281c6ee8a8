//! The personality routines, which determine how each kind of frame handles an exception.

use std::ffi::{CStr, c_int};

use super::lsda::{self, Action};
use super::throw::{self, Exception};
use super::unwinder::{
    self, Actions, CLEANUP_PHASE, CONTINUE_UNWIND, FATAL_PHASE1_ERROR, FORCE_UNWIND, Frame,
    HANDLER_FOUND, HANDLER_FRAME, Header, INSTALL_CONTEXT, Personality, Reason, SEARCH_PHASE,
    VERSION,
};
use super::{cxx, hooks, thread_exit};
use crate::class::Id;

/// The exception class of a Rust panic.
const PANIC_CLASS: u64 = u64::from_ne_bytes(*b"MOZ\0RUST");

// Only the addresses of these personality routines are used.
unsafe extern "C" {
    fn rust_eh_personality();
    fn __gcc_personality_v0();
}

/// The unwinding phase in which a personality is called.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Phase 1 of a two-phase unwind.
    Search,
    /// Phase 2, before the handler frame that phase 1 found.
    Cleanup,
    /// Phase 2, at the handler frame.
    Handler,
    /// A single-phase unwind.
    Single,
    /// A forced unwind that terminates the thread.
    Forced,
}

impl Phase {
    fn from_actions(actions: Actions, header: Header) -> Phase {
        match actions & (SEARCH_PHASE | HANDLER_FRAME | FORCE_UNWIND) {
            0 => Phase::Cleanup,
            SEARCH_PHASE => Phase::Search,
            HANDLER_FRAME => Phase::Handler,
            _ if throw::is_native(header) => Phase::Single,
            _ => Phase::Forced,
        }
    }
}

/// Returns `true` if `address` is one of this module's personality routines.
pub fn is_own_personality(address: usize) -> bool {
    [
        objc_personality as Personality,
        objcxx_personality,
        gcc_personality,
        rust_catch_personality,
    ]
    .iter()
    .any(|&personality| personality as usize == address)
}

pub fn is_rust_personality(address: usize) -> bool {
    address == (rust_eh_personality as *const ()).addr()
}

pub fn is_c_personality(address: usize) -> bool {
    address == (__gcc_personality_v0 as *const ()).addr()
}

/// The personality of [`catch`](super::catch), which catches everything except a panic.
pub unsafe extern "C-unwind" fn rust_catch_personality(
    version: c_int,
    actions: Actions,
    _class: u64,
    header: Header,
    frame: Frame,
) -> Reason {
    match Phase::from_actions(actions, header) {
        _ if version != VERSION => FATAL_PHASE1_ERROR,
        _ if header.class() == PANIC_CLASS => CONTINUE_UNWIND,
        Phase::Search => HANDLER_FOUND,
        _ => {
            let end_of_call = frame.instruction_address() + 1;
            frame.install_landing_pad(
                header.as_ptr().cast(),
                end_of_call + super::cpu::LANDING_PAD_OFFSET,
                0,
            )
        }
    }
}

/// The personality of Objective-C functions. `@finally` is a catch-all that rethrows.
#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "__gnustep_objc_personality_v0")
)]
unsafe extern "C-unwind" fn objc_personality(
    version: c_int,
    actions: Actions,
    class: u64,
    header: Header,
    frame: Frame,
) -> Reason {
    if version != VERSION {
        return FATAL_PHASE1_ERROR;
    }
    let phase = Phase::from_actions(actions, header);
    let object = throw::get_thrown_object(header);
    let cxx = cxx::Exception::from_header(header);
    if let Some(exception) = cxx {
        exception.ensure_counted_as_uncaught();
    }
    // A match is `Some`, and contains a class if the exception must first be boxed in an instance.
    let matches = |name: Option<&CStr>| match (name, object) {
        (None, _) => Some(None),
        (Some(name), Some(object)) => hooks::matches_handler(name, object).then_some(None),
        (Some(_), None) if phase == Phase::Forced => None,
        (Some(name), None) => hooks::find_box_class(class)
            .filter(|box_class| box_class.name() == name)
            .map(Some),
    };
    // SAFETY: `frame` uses this Objective-C personality, so its type table contains C strings.
    match (unsafe { lsda::find_action(frame, matches) }, phase) {
        (Action::Catch { .. }, Phase::Search) => HANDLER_FOUND,
        (
            Action::Catch {
                landing_pad,
                selector,
                matched: None,
            },
            _,
        ) => frame.install_landing_pad(header.as_ptr().cast(), landing_pad, selector),
        (
            Action::Catch {
                landing_pad,
                selector,
                matched: Some(box_class),
            },
            _,
        ) => {
            if let Some(exception) = cxx {
                exception.decrement_uncaught();
            }
            // SAFETY: by the hook's contract, the box is a live object.
            let boxed =
                unsafe { Exception::allocate(hooks::box_foreign_exception(box_class, header)) };
            frame.install_landing_pad(boxed.as_ptr().cast(), landing_pad, selector)
        }
        (action, phase) => continue_unwinding(action, phase, header, frame),
    }
}

/// The personality of GCC's ABI. Its handlers receive the object, and make no end-catch call.
/// `@finally` is a cleanup, and a foreign exception runs only cleanups.
#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "__gnu_objc_personality_v0")
)]
unsafe extern "C-unwind" fn gcc_personality(
    version: c_int,
    actions: Actions,
    _class: u64,
    header: Header,
    frame: Frame,
) -> Reason {
    if version != VERSION {
        return FATAL_PHASE1_ERROR;
    }
    let thrown = throw::get_thrown_object(header);
    let matches =
        |name: Option<&CStr>| thrown.filter(|&object| hooks::matches_gcc_handler(name, object));
    // SAFETY: `frame` uses this Objective-C personality, so its type table contains C strings.
    let action = unsafe { lsda::find_action(frame, matches) };
    match (action, Phase::from_actions(actions, header)) {
        (Action::Catch { .. }, Phase::Search) => HANDLER_FOUND,
        (
            Action::Catch {
                landing_pad,
                selector,
                matched,
            },
            _,
        ) => {
            cxx::Exception::from_header(header).inspect(|wrapper| wrapper.decrement_uncaught());
            // SAFETY: the unwinder does not read an exception after its landing pad is selected.
            unsafe { unwinder::_Unwind_DeleteException(header) };
            frame.install_landing_pad(matched.0, landing_pad, selector)
        }
        (action, phase) => continue_unwinding(action, phase, header, frame),
    }
}

/// Unwinds through a frame that does not catch the exception, running its cleanup if any.
#[inline]
fn continue_unwinding<T>(action: Action<T>, phase: Phase, header: Header, frame: Frame) -> Reason {
    match (action, phase) {
        (Action::Cleanup { .. }, Phase::Single) => throw::restart_two_phase(header),
        (Action::Cleanup { landing_pad }, _) if phase != Phase::Search => {
            frame.install_landing_pad(header.as_ptr().cast(), landing_pad, 0)
        }
        _ => CONTINUE_UNWIND,
    }
}

/// The personality of Objective-C++ functions, which delegates LSDA parsing to the C++ runtime.
#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "__gnustep_objcxx_personality_v0")
)]
unsafe extern "C-unwind" fn objcxx_personality(
    version: c_int,
    actions: Actions,
    _class: u64,
    header: Header,
    frame: Frame,
) -> Reason {
    if version != VERSION {
        return FATAL_PHASE1_ERROR;
    }
    let Some(runtime) = cxx::Runtime::find_for_address(frame.function_start()) else {
        cxx::abort_on_unsupported_runtime()
    };
    let phase = Phase::from_actions(actions, header);
    if let Some(object) = Exception::with_native(header, |exception| exception.thrown.object) {
        return handle_native_in_objcxx_frame(runtime, phase, header, object, frame);
    }
    if phase == Phase::Forced {
        thread_exit::resume_after_cxx_handler(header);
    }
    // After `@finally`, clang rethrows without notifying the C++ runtime, which would then free the
    // in-flight exception. Clang also emits no code for the case that no handler is found.
    if runtime.mark_rethrown(header) && phase == Phase::Search {
        throw::resume_foreign_exception(header);
    }
    if let Some(exception) = cxx::Exception::from_header(header) {
        exception.ensure_counted_as_uncaught();
    }
    runtime.call_personality(actions, header, frame)
}

/// Handles a native exception in an Objective-C++ frame.
///
/// It is converted to a C++ wrapper only in the frame that catches it: the search phase may have
/// found a plain C++ handler in an outer frame, which would expect cached search results in a
/// wrapper.
fn handle_native_in_objcxx_frame(
    runtime: &'static cxx::Runtime,
    phase: Phase,
    header: Header,
    object: Id,
    frame: Frame,
) -> Reason {
    let probe = |actions| runtime.probe_personality(actions, object, frame);
    match phase {
        Phase::Search => probe(SEARCH_PHASE),
        Phase::Cleanup | Phase::Forced => {
            let reason = probe(CLEANUP_PHASE);
            if reason == INSTALL_CONTEXT {
                frame.set_exception_register(header);
                Exception::with_native(header, |exception| {
                    exception.uncaught_guard = Some(runtime.count_uncaught_scoped())
                });
            }
            reason
        }
        Phase::Single if probe(SEARCH_PHASE) != HANDLER_FOUND => match probe(CLEANUP_PHASE) {
            CONTINUE_UNWIND => CONTINUE_UNWIND,
            _ => throw::restart_two_phase(header),
        },
        Phase::Single | Phase::Handler => {
            // SAFETY: the unwinder does not read an exception after its landing pad is selected,
            // and no handler references a native exception that is in flight.
            let wrapper = unsafe { throw::convert_to_wrapper(header, runtime) };
            runtime.call_personality(SEARCH_PHASE, wrapper, frame);
            runtime.call_personality(CLEANUP_PHASE | HANDLER_FRAME, wrapper, frame)
        }
    }
}
