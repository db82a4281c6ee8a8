//! Exceptions in a program that is built with `panic = "abort"`.
//!
//! Rust frames then have no cleanups, and abort if an exception leaves a function that they call.
//! The frames that throw call the unwinder as if it returned, and own nothing, so an exception can
//! still reach a compiled handler, or a [`catch_call`](super::catch_call) that directly calls
//! compiled code.

use std::mem;

use super::unwinder::{self, CONTINUE_UNWIND, Header, Personality, SEARCH_PHASE, VERSION};
use super::{lsda, personality, throw};
use crate::diagnostics::abort_with_message;

/// Aborts, and names the cause, if a Rust frame would stop `header` before its handler.
#[inline(never)]
pub(super) fn check_handler_is_reachable(header: Header) {
    let stopping_personality = unwinder::find_in_frames(|frame| {
        let address = lsda::find_personality(frame).filter(|&address| address != 0)?;
        // SAFETY: this is the call that the search phase performs for `frame`.
        let reason = unsafe {
            let personality = mem::transmute::<usize, Personality>(address);
            personality(VERSION, SEARCH_PHASE, header.class(), header, frame)
        };
        (reason != CONTINUE_UNWIND).then_some(address)
    });
    if stopping_personality.is_some_and(personality::is_rust_personality) {
        // SAFETY: an exception keeps its object allocated.
        let class = throw::get_thrown_object(header).and_then(|object| unsafe { object.isa() });
        abort_with_message(format_args!(
            "an exception{} cannot unwind through Rust code, because the program is built with \
             panic = \"abort\"",
            class.map_or(String::new(), |class| format!(" of class {class}"))
        ));
    }
}
