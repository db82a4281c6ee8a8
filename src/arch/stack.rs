//! The stack pointer, and calls on another stack.

use std::ffi::c_void;

/// Returns the approximate stack pointer. Unlike the address of a local, it permits tail calls.
#[inline(always)]
pub fn get_stack_pointer() -> usize {
    let address: usize;
    cfg_select! {
        all(target_arch = "x86_64", not(miri)) => {
            // SAFETY: the instruction only copies a register.
            unsafe { std::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags)) };
        }
        all(target_arch = "aarch64", not(miri)) => {
            // SAFETY: the instruction only copies a register.
            unsafe { std::arch::asm!("mov {}, sp", out(reg) address, options(nomem, nostack, preserves_flags)) };
        }
        _ => {
            address = usize::MAX;
        }
    }
    address
}

/// A function that [`call_on_stack`] calls.
pub type StackFunction = unsafe extern "C-unwind" fn(*mut c_void);

cfg_select! {
    target_arch = "x86_64" => {
        /// Calls `function(argument)` with `stack_top` as the stack pointer. Exceptions propagate.
        ///
        /// # Safety
        ///
        /// `stack_top` is the 16-byte aligned end of unused memory that suffices for the call.
        #[unsafe(naked)]
        pub unsafe extern "C-unwind" fn call_on_stack(argument: *mut c_void, function: StackFunction, stack_top: *mut c_void) {
            std::arch::naked_asm!(
                ".cfi_startproc",
                super::branch_target!(),
                "push rbp",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset rbp, -16",
                "mov rbp, rsp",
                ".cfi_def_cfa_register rbp",
                "mov rsp, rdx",
                "call rsi",
                "leave",
                ".cfi_def_cfa rsp, 8",
                "ret",
                ".cfi_endproc",
            )
        }
    }
    target_arch = "aarch64" => {
        /// Calls `function(argument)` with `stack_top` as the stack pointer. Exceptions propagate.
        ///
        /// # Safety
        ///
        /// `stack_top` is the 16-byte aligned end of unused memory that suffices for the call.
        #[unsafe(naked)]
        pub unsafe extern "C-unwind" fn call_on_stack(argument: *mut c_void, function: StackFunction, stack_top: *mut c_void) {
            std::arch::naked_asm!(
                ".cfi_startproc",
                super::branch_target!(),
                "stp x29, x30, [sp, #-16]!",
                "mov x29, sp",
                ".cfi_def_cfa x29, 16",
                ".cfi_offset x29, -16",
                ".cfi_offset x30, -8",
                "mov sp, x2",
                "blr x1",
                "mov sp, x29",
                "ldp x29, x30, [sp], #16",
                ".cfi_def_cfa sp, 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
            )
        }
    }
    _ => {
        /// Calls `function(argument)` on the current stack, which this architecture cannot leave.
        ///
        /// # Safety
        ///
        /// `argument` is valid for `function`.
        pub unsafe fn call_on_stack(argument: *mut c_void, function: StackFunction, _: *mut c_void) {
            // SAFETY: `argument` is valid for `function`.
            unsafe { function(argument) }
        }
    }
}
