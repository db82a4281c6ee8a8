//! Test support that captures the registers of a send on x86-64.

use std::arch::{asm, naked_asm};

use super::super::tests::{CapturedCall, IMP_COUNT};

/// The six argument registers and `rax`.
pub const REGISTER_COUNT: usize = 7;

/// `IMP_COUNT` methods, each of which stores its own address in `r11`.
#[unsafe(naked)]
pub unsafe extern "C" fn marker_imps() {
    naked_asm!(".rept {IMPS}", "lea r11, [rip - 7]", "ret", ".endr", IMPS = const IMP_COUNT)
}

/// # Safety
///
/// `registers` are valid arguments for `routine`, and dispatch to one of [`marker_imps`].
pub unsafe fn call_routine(
    routine: unsafe extern "C-unwind" fn(),
    mut registers: [usize; REGISTER_COUNT],
) -> CapturedCall {
    let (path_marker, method);
    // SAFETY: `registers` are valid arguments for `routine`, and the method only writes `r11`.
    unsafe {
        asm!(
            "call {routine}",
            routine = in(reg) routine,
            inout("rdi") registers[0],
            inout("rsi") registers[1],
            inout("rdx") registers[2],
            inout("rcx") registers[3],
            inout("r8") registers[4],
            inout("r9") registers[5],
            inout("rax") registers[6],
            out("r10") path_marker,
            out("r11") method,
            clobber_abi("C"),
        );
    }
    CapturedCall {
        registers,
        method,
        path_marker,
    }
}
