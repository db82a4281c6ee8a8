//! `@try { … } @catch (...)`, with the tables that a compiler would emit, so that the runtime's own
//! personality routine decides the catch.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::{Object, is_gcc, objc_begin_catch, objc_end_catch};

/// The indirect pointer from which the unwinder loads the personality of [`call_in_catch_frame`].
static PERSONALITY: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Runs `body`, and returns the address of the object that it throws, if any.
pub fn catch_exception(body: &dyn Fn()) -> Option<*const Object> {
    extern "C-unwind" fn run_body(body: &&dyn Fn()) {
        body();
    }
    static PERSONALITY_INIT: Once = Once::new();
    PERSONALITY_INIT.call_once(|| {
        let name = if is_gcc() {
            "__gnu_objc_personality_v0"
        } else {
            "__gnustep_objc_personality_v0"
        };
        PERSONALITY.store(super::require_symbol(name), Relaxed);
    });

    let caught = call_in_catch_frame(&body, run_body);
    if caught.is_null() {
        None
    } else if is_gcc() {
        Some(caught.cast())
    } else {
        // SAFETY: `caught` is the exception header that the personality routine passed to the
        // landing pad, and `objc_end_catch` balances `objc_begin_catch`.
        unsafe {
            let object = objc_begin_catch(caught);
            objc_end_catch();
            Some(object)
        }
    }
}

/// Calls `run(body)`. Returns null, or the landing pad's exception pointer if `run` throws.
#[unsafe(naked)]
extern "C-unwind" fn call_in_catch_frame(
    body: &&dyn Fn(),
    run: extern "C-unwind" fn(&&dyn Fn()),
) -> *mut c_void {
    naked_asm!(
        ".Lguarded:",
        ".cfi_startproc",
        ".cfi_personality 0x9b, {personality}", // indirect, PC-relative, four bytes
        ".cfi_lsda 0x1b, .Lguarded_table",
        cfg_select! {
            target_arch = "x86_64" => {
                "push rax; .cfi_def_cfa_offset 16
                 call rsi; xor eax, eax
                 .Lguarded_pad: pop rcx; .cfi_def_cfa_offset 8; ret"
            }
            target_arch = "aarch64" => {
                "stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16
                 .cfi_offset x29, -16; .cfi_offset x30, -8
                 blr x1; mov x0, #0
                 .Lguarded_pad: ldp x29, x30, [sp], #16; .cfi_def_cfa_offset 0; ret"
            }
        },
        ".cfi_endproc",
        ".pushsection .gcc_except_table.call_in_catch_frame, \"a\"",
        ".balign 4",
        ".Lguarded_table:",
        ".byte 0xff",       // landing pads are relative to the function
        ".byte 0x9b, 13",   // type table encoding, and offset to its end
        ".byte 0x01, 4",    // call sites are ULEB128, and take four bytes
        ".byte 0, .Lguarded_pad - .Lguarded, .Lguarded_pad - .Lguarded, 1", // start, length, pad, action
        ".byte 1, 0",       // action record: catch type 1, no next action
        ".byte 0",          // padding
        ".long 0",          // type 1: null, which catches all
        ".popsection",
        personality = sym PERSONALITY,
    )
}
