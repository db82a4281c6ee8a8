//! Assembly macros for aarch64 (AAPCS64).

#[cfg(hotsend_branch_targets)]
macro_rules! branch_target {
    () => {
        "hint #34" // bti c
    };
}

#[cfg(not(hotsend_branch_targets))]
macro_rules! branch_target {
    () => {
        ""
    };
}

macro_rules! pass_return_address {
    ($arguments:literal, $target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            $crate::arch::branch_target!(),
            concat!("mov x", $arguments, ", x30"),
            "b {0}",
            ".cfi_endproc",
            ".hidden {0}",
            sym $target,
        )
    };
}

/// The result buffer is passed in `x8`, so it does not shift the other arguments.
macro_rules! call_block {
    ($after_buffer:literal, $block:expr, $invoke:expr) => {
        std::arch::naked_asm!(
            $crate::arch::branch_target!(),
            "mov x1, x0",
            "ldr x0, [x9, {block}]",
            "ldr x17, [x0, {invoke}]",
            "br x17",
            block = const $block,
            invoke = const $invoke,
        )
    };
}

pub(crate) use {branch_target, call_block, pass_return_address};
