//! The catching frame on aarch64.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::{CatchContext, personality};

/// The offset in bytes from the return address in [`call_with_landing_pad`] to its landing pad.
pub const LANDING_PAD_OFFSET: usize = 8;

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
        "stp x29, x30, [sp, #-32]!",
        ".cfi_def_cfa_offset 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x30, -24",
        "mov x29, sp",
        "str x1, [sp, #16]",
        "ldr x16, [x1, #{imp}]",
        "ldr x1, [x1, #{argument}]",
        "blr x16",
        "2:",
        ".cfi_remember_state",
        "ldp x29, x30, [sp], #32",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        // The landing pad.
        ".cfi_restore_state",
        "hint #36", // bti j: the unwinder enters through an indirect branch
        "ldr x16, [sp, #16]",
        "str x0, [x16, #{caught}]",
        "b 2b",
        ".cfi_endproc",
        ".hidden {personality}",
        personality = sym personality::rust_catch_personality,
        imp = const offset_of!(CatchContext, imp),
        argument = const offset_of!(CatchContext, argument),
        caught = const offset_of!(CatchContext, caught),
    )
}
