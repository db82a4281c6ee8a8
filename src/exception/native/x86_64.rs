//! The catching frame on x86-64.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::{CatchContext, personality};

/// The offset in bytes from the return address in [`call_with_landing_pad`] to its landing pad.
pub const LANDING_PAD_OFFSET: usize = 2;

/// Calls the function in the [`CatchContext`] that is its second argument. It reads no other
/// argument, and cannot forward stack arguments. Each caller has its own instantiation, so that the
/// indirect call has few branch targets to predict.
#[unsafe(naked)]
#[allow(
    clippy::extra_unused_type_parameters,
    reason = "one instantiation per caller"
)]
pub unsafe extern "C-unwind" fn call_with_landing_pad<Caller>() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {personality}", // pc-relative, 32 bits
        crate::arch::branch_target!(),
        "push rsi",
        ".cfi_adjust_cfa_offset 8",
        "mov r11, [rsi + {imp}]",
        "mov rsi, [rsi + {argument}]",
        "call r11",
        "pop rcx",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        // The landing pad.
        ".cfi_adjust_cfa_offset 8",
        "endbr64", // the unwinder enters through an indirect branch
        "pop rcx",
        ".cfi_adjust_cfa_offset -8",
        "mov [rcx + {caught}], rax",
        "ret",
        ".cfi_endproc",
        ".hidden {personality}",
        personality = sym personality::rust_catch_personality,
        imp = const offset_of!(CatchContext, imp),
        argument = const offset_of!(CatchContext, argument),
        caught = const offset_of!(CatchContext, caught),
    )
}
