//! Assembly macros for x86-64 (System V).

#[cfg(hotsend_branch_targets)]
macro_rules! branch_target {
    () => {
        "endbr64"
    };
}

#[cfg(not(hotsend_branch_targets))]
macro_rules! branch_target {
    () => {
        ""
    };
}

macro_rules! pass_return_address {
    (1, $target:path) => { $crate::arch::pass_return_address!(in "rsi", $target) };
    (2, $target:path) => { $crate::arch::pass_return_address!(in "rdx", $target) };
    (4, $target:path) => { $crate::arch::pass_return_address!(in "r8", $target) };
    (5, $target:path) => { $crate::arch::pass_return_address!(in "r9", $target) };
    (in $register:literal, $target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            $crate::arch::branch_target!(),
            concat!("mov ", $register, ", [rsp]"),
            "jmp {0}",
            ".cfi_endproc",
            ".hidden {0}",
            sym $target,
        )
    };
}

macro_rules! call_block {
    (false, $($offsets:tt)+) => { $crate::arch::call_block!(in "rdi", "rsi", $($offsets)+) };
    (true, $($offsets:tt)+) => { $crate::arch::call_block!(in "rsi", "rdx", $($offsets)+) };
    (in $receiver:literal, $selector:literal, $block:expr, $invoke:expr) => {
        std::arch::naked_asm!(
            $crate::arch::branch_target!(),
            concat!("mov ", $selector, ", ", $receiver),
            concat!("mov ", $receiver, ", [r10 + {block}]"),
            concat!("jmp [", $receiver, " + {invoke}]"),
            block = const $block,
            invoke = const $invoke,
        )
    };
}

pub(crate) use {branch_target, call_block, pass_return_address};
