//! The trampoline that calls a Rust slow-path handler and then resumes the original call.

use std::arch::naked_asm;

/// Applies `$first_two_mut` and `$single` to the argument registers and their slots in the frame.
#[rustfmt::skip]
macro_rules! transfer_arguments {
    ($pair:literal, $single:literal) => { concat!(
        $pair, " x0, x1, [sp, 16]\n",
        $pair, " x2, x3, [sp, 32]\n",
        $pair, " x4, x5, [sp, 48]\n",
        $pair, " x6, x7, [sp, 64]\n",
        $single, " x8, [sp, 80]\n",
        $pair, " q0, q1, [sp, 96]\n",
        $pair, " q2, q3, [sp, 128]\n",
        $pair, " q4, q5, [sp, 160]\n",
        $pair, " q6, q7, [sp, 192]",
    ) };
}

/// Saves every argument register, calls the handler in `x10` with the saved
/// [`Arguments`](super::super::Arguments) and `x9`, restores the registers, and jumps to the
/// address that the handler returned, with its second result word in `x9`. Exceptions can unwind
/// through it.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn slow_path_trampoline() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -224]!",
        ".cfi_def_cfa_offset 224; .cfi_offset x29, -224; .cfi_offset x30, -216",
        "mov x29, sp",
        transfer_arguments!("stp", "str"),
        "add x0, sp, 16",
        "mov x1, x9",
        "blr x10",
        "mov x17, x0",
        "mov x9, x1",
        transfer_arguments!("ldp", "ldr"),
        "ldp x29, x30, [sp], 224",
        ".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
        "br x17",
        ".cfi_endproc",
    )
}
