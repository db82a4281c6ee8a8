//! Test support that captures the registers of a send on aarch64.

use std::arch::{asm, naked_asm};

use super::super::tests::{CapturedCall, IMP_COUNT};

/// `x0` to `x8`.
pub const REGISTER_COUNT: usize = 9;

/// `IMP_COUNT` methods, each of which stores its own address in `x16`.
#[unsafe(naked)]
pub unsafe extern "C" fn marker_imps() {
    naked_asm!(".rept {IMPS}", "adr x16, .", "ret", ".endr", IMPS = const IMP_COUNT)
}

/// # Safety
///
/// `registers` are valid arguments for `routine`, and dispatch to one of [`marker_imps`].
pub unsafe fn call_routine(
    routine: unsafe extern "C-unwind" fn(),
    mut registers: [usize; REGISTER_COUNT],
) -> CapturedCall {
    /// Only a direct hit preserves `x10`.
    const SENTINEL: usize = 0x5eed_5eed_5eed_5eed;
    let (scratch, method);
    // SAFETY: `registers` are valid arguments for `routine`, and the method only writes `x16`.
    unsafe {
        asm!(
            "blr x16",
            inout("x0") registers[0],
            inout("x1") registers[1],
            inout("x2") registers[2],
            inout("x3") registers[3],
            inout("x4") registers[4],
            inout("x5") registers[5],
            inout("x6") registers[6],
            inout("x7") registers[7],
            inout("x8") registers[8],
            inout("x10") SENTINEL => scratch,
            inout("x16") routine as usize => method,
            clobber_abi("C"),
        );
    }
    CapturedCall {
        registers,
        method,
        path_marker: if scratch == SENTINEL { method } else { scratch },
    }
}
