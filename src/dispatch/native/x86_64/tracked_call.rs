//! The frame that observes the end of a call to tracked code, whose signature is unknown.
//!
//! Arguments on the stack must stay where they are, so the frame occupies no stack. It keeps the
//! caller's return address and `rbx` in the call's hazard slot, and describes that to the unwinder.
//! Calls and returns stay paired, as return predictors and shadow stacks require.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::super::tracked_call::{cleanup_tables, handle_tracked_return, handle_tracked_unwind};
use super::slow_path_trampoline;
use crate::arch::branch_target;
use crate::sync::hazard::StackSlot;

/// With the slot in `rbx`: `DW_CFA_expression` rules for the return address and for `rbx`.
#[rustfmt::skip]
macro_rules! describe_slot_frame {
    () => { concat!(
        ".cfi_def_cfa_offset 0\n",
        ".cfi_escape 0x10, 16, 2, 0x73, {return_address}\n",
        ".cfi_escape 0x10, 3, 2, 0x73, {saved_register}",
    ) };
}

/// Restores the caller's return address and `rbx`, and moves the slot to `r10`.
#[rustfmt::skip]
macro_rules! leave_slot_frame {
    () => { concat!(
        "push qword ptr [rbx + {return_address}]\n",
        ".cfi_def_cfa_offset 8\n",
        ".cfi_offset rip, -8\n",
        "mov r10, rbx\n",
        "mov rbx, [rbx + {saved_register}]\n",
        ".cfi_restore rbx",
    ) };
}

/// Calls the IMP of the [`TrackedCall`](crate::class::thunk::TrackedCall) in `r10`, with the
/// caller's arguments, and finishes that call when it returns or throws.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_tracked_code() {
    naked_asm!(
        "2:",
        ".cfi_startproc",
        cleanup_tables!(),
        branch_target!(),
        "mov [r10 + {saved_register}], rbx",
        "pop r11",
        ".cfi_def_cfa_offset 0",
        ".cfi_register rip, r11",
        "mov [r10 + {return_address}], r11",
        "mov rbx, r10",
        describe_slot_frame!(),
        "mov r11, [rbx + {address}]",
        "call [r11]",
        "3:",
        leave_slot_frame!(),
        // The trampoline preserves the result registers, and the handler uses no x87 register.
        "lea r11, [rip + {handle_return}]",
        "jmp {trampoline}",

        "4:",
        describe_slot_frame!(),
        branch_target!(),
        leave_slot_frame!(),
        "mov rdi, rax",
        "lea r11, [rip + {handle_unwind}]",
        "jmp {trampoline}",
        ".cfi_endproc",
        ".hidden {handle_return}, {handle_unwind}, {trampoline}",
        address = const offset_of!(StackSlot, address),
        return_address = const offset_of!(StackSlot, scratch) + 8,
        saved_register = const offset_of!(StackSlot, scratch) + 16,
        handle_return = sym handle_tracked_return,
        handle_unwind = sym handle_tracked_unwind,
        trampoline = sym slow_path_trampoline,
    )
}
