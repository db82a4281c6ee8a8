//! The parts of `call_tracked_code` that every CPU shares: its unwind tables and its handlers.

use std::arch::naked_asm;

use super::Arguments;
use crate::arch::branch_target;
use crate::class::Imp;
use crate::class::thunk::TrackedCall;

/// Sets the C personality for the routine at label 2, with a cleanup at label 4 for the
/// call that ends at label 3.
macro_rules! cleanup_tables {
    () => {
        ".cfi_personality 0x9b, .Ltracked_call_personality
         .cfi_lsda 0x1b, .Ltracked_call_lsda
         .pushsection .data.rel.ro.hotsend_tracked_call, \"aw\"
         .balign 8
         .Ltracked_call_personality: .quad __gcc_personality_v0
         .popsection
         .pushsection .gcc_except_table.hotsend_tracked_call, \"a\"
         .Ltracked_call_lsda:
         .byte 0xff, 0xff, 0x01, 4
         .byte 0, 3f - 2b, 4f - 2b, 0
         .popsection"
    };
}
pub(super) use cleanup_tables;

unsafe extern "C-unwind" {
    fn _Unwind_Resume();
}

/// Finishes `call`, and returns code that returns to its caller.
pub(super) extern "C" fn handle_tracked_return(_: &mut Arguments, call: TrackedCall) -> Imp {
    #[unsafe(naked)]
    unsafe extern "C" fn return_to_caller() {
        naked_asm!(".cfi_startproc", branch_target!(), "ret", ".cfi_endproc")
    }
    call.finish_call();
    Imp::from_function(return_to_caller as *const ())
}

/// Finishes `call`, and returns code that resumes unwinding from its caller.
pub(super) extern "C" fn handle_tracked_unwind(_: &mut Arguments, call: TrackedCall) -> Imp {
    call.finish_call();
    Imp::from_function(_Unwind_Resume as *const ())
}
