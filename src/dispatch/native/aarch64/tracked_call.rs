//! The frame that observes the end of a call to tracked code, whose signature is unknown.
//!
//! Arguments on the stack must stay where they are, so the frame occupies no stack. It keeps `x30`
//! and `x19` in the call's hazard slot, and describes that to the unwinder.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::super::tracked_call::{cleanup_tables, handle_tracked_return, handle_tracked_unwind};
use super::slow_path_trampoline;
use crate::arch::branch_target;
use crate::sync::hazard::StackSlot;

/// With the slot in `x19`: `DW_CFA_expression` rules for `x30` and `x19`.
macro_rules! describe_slot_frame {
    () => {
        ".cfi_escape 0x10, 30, 2, 0x83, {return_address}
         .cfi_escape 0x10, 19, 2, 0x83, {return_address} + 8"
    };
}

/// Restores `x30` and `x19`, and jumps to the slow path with the slot and `$handler`.
#[rustfmt::skip]
macro_rules! leave_slot_frame {
    ($handler:literal) => { concat!(
        "mov x9, x19\n",
        "ldp x30, x19, [x9, {return_address}]\n",
        ".cfi_restore x30; .cfi_restore x19\n",
        "adrp x10, ", $handler, "\n",
        "add x10, x10, :lo12:", $handler, "\n",
        "b {trampoline}",
    ) };
}

/// Calls the IMP of the [`TrackedCall`](crate::class::thunk::TrackedCall) in `x9`, with the
/// caller's arguments, and finishes that call when it returns or throws.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_tracked_code() {
    naked_asm!(
        "2:",
        ".cfi_startproc",
        cleanup_tables!(),
        branch_target!(),
        "stp x30, x19, [x9, {return_address}]",
        "mov x19, x9",
        describe_slot_frame!(),
        "ldr x17, [x19, {address}]",
        "ldr x17, [x17]",
        "blr x17",
        "3:",
        leave_slot_frame!("{handle_return}"),

        "4:",
        describe_slot_frame!(),
        "hint 36", // `bti j`: the unwinder may enter through an indirect branch
        leave_slot_frame!("{handle_unwind}"),
        ".cfi_endproc",
        ".hidden {handle_return}, {handle_unwind}, {trampoline}",
        address = const offset_of!(StackSlot, address),
        return_address = const offset_of!(StackSlot, scratch) + 8,
        handle_return = sym handle_tracked_return,
        handle_unwind = sym handle_tracked_unwind,
        trampoline = sym slow_path_trampoline,
    )
}
