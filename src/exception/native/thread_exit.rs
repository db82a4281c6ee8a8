//! The forced unwinding by which `pthread_exit` and cancellation end a thread.
//!
//! glibc aborts if anything stops that unwinding, as `catch_unwind` and a C++ catch-all do.
//!
//! - *exit-as-panic*: compiled code is always called under a [`catch`](super::catch), which
//!   intercepts the unwinding. If a `catch_unwind` precedes the next compiled frame, a panic with a
//!   [`ThreadExit`] payload unwinds the Rust frames instead, and its catcher resumes the exit.

use std::any::Any;
use std::panic::resume_unwind;

use super::lsda::{self, Action};
use super::unwinder::{self, Header, Reason};
use super::{cxx, personality, throw};

/// The payload of a panic that replaces a forced unwind (*exit-as-panic*).
struct ThreadExit {
    header: Header,
    thread: libc::pthread_t,
}

// SAFETY: `header` is used only on `thread`.
unsafe impl Send for ThreadExit {}

fn get_current_thread() -> libc::pthread_t {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() }
}

/// Continues the forced unwind `header` from the caller's frame.
#[cold]
pub(super) fn resume_thread_exit(header: Header) -> ! {
    if is_inside_catch_unwind() {
        let thread = get_current_thread();
        resume_unwind(Box::new(ThreadExit { header, thread }));
    }
    throw::resume_foreign_exception(header)
}

/// Continues the calling thread's exit if the panic `payload` represents it.
pub fn resume_if_thread_exit(payload: &(dyn Any + Send)) {
    if let Some(exit) = payload.downcast_ref::<ThreadExit>()
        && exit.thread == get_current_thread()
    {
        resume_thread_exit(exit.header);
    }
}

/// Returns `true` if a `catch_unwind` is nearer than any frame with another personality.
fn is_inside_catch_unwind() -> bool {
    let result = unwinder::find_in_frames(|frame| match lsda::find_personality(frame) {
        Some(0) => None,
        Some(address) if personality::is_rust_personality(address) => {
            // SAFETY: the type table of a Rust frame contains only null entries.
            let action = unsafe { lsda::find_action(frame, |_| Some(())) };
            matches!(action, Action::Catch { .. }).then_some(true)
        }
        _ => Some(false),
    });
    cfg!(panic = "unwind") && result == Some(true)
}

/// Arranges to resume the forced unwind `header` when a C++ catch-all ends, instead of aborting.
pub(super) fn resume_after_cxx_handler(header: Header) {
    unsafe extern "C-unwind" fn resume_instead_of_deleting(_: Reason, header: Header) {
        // libc++abi still lists the exception as caught.
        if let Some(runtime) = cxx::Runtime::get_loaded() {
            runtime.mark_rethrown(header);
        }
        throw::resume_foreign_exception(header)
    }
    header.set_deleter(resume_instead_of_deleting);
}
