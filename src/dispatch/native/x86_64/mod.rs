//! The send routines for x86-64 (System V).
//!
//! A send must preserve every argument register for the method, and also `al`, which counts a
//! variadic call's vector registers. That leaves `r10` and `r11` for a hit in the IMP cache, and
//! the red zone for a hit through a `Method`. All other cases use the [`slow_path_trampoline`].
//!
//! Every x86-64 load has acquire semantics, so program order satisfies the orderings that
//! `class::cache` requires.

#[cfg(test)]
pub(super) mod probe;
mod slow_path;
#[cfg(feature = "c-exports")]
mod tracked_call;

use std::arch::naked_asm;
use std::mem::offset_of;

use super::{
    Arguments, handle_forward, handle_method_invoke, handle_send_miss, handle_super_miss,
    handle_thunk_miss,
};
use crate::abi::ClassHeader;
use crate::arch::branch_target;
use crate::class::cache::{INVALIDATION_COUNT, MethodCacheEntry, imp_cache, sampling};
use crate::class::{ClassData, Imp, Method, TAG_MASK, TAGGED_CLASSES};
use crate::selector::{Sel, SelectorId};
use crate::sync::{ADDRESS_MIXER, table_layout};
use slow_path::slow_path_trampoline;
#[cfg(feature = "c-exports")]
pub(super) use tracked_call::call_tracked_code;

pub(super) const ARGUMENT_REGISTERS: usize = 6;
/// The address of a result buffer takes the first argument register.
pub(super) const RECEIVER_AFTER_BUFFER: usize = 1;

/// Defines an exported routine whose slow path, at label 9, calls `$handler`.
macro_rules! define_routine {
    ($(#[$doc:meta])* $name:ident else $handler:path { $($line:expr,)* } $($operands:tt)*) => {
        $(#[$doc])*
        #[unsafe(naked)]
        #[cfg_attr(feature = "c-exports", unsafe(no_mangle))]
        #[allow(non_snake_case)]
        pub unsafe extern "C-unwind" fn $name() {
            naked_asm!(
                // At the start of the function's own section, this aligns it.
                ".p2align 6",
                ".cfi_startproc",
                branch_target!(),
                $($line,)*
                "9:",
                "lea r11, [rip + {handler}]",
                "jmp {trampoline}",
                ".cfi_endproc",
                ".hidden {handler}, {trampoline}",
                handler = sym $handler,
                trampoline = sym slow_path_trampoline,
                $($operands)*
            )
        }
    };
}

/// Implements `imp_cache::find_raw_entry`. Sets the zero flag if `$entry` matches the selector. Leaves the bucket in `r11`.
#[rustfmt::skip]
macro_rules! find_entry {
    ($class:literal, $sel:literal => $entry:literal as $tag:literal) => { concat!(
        "movzx r11d, word ptr [", $sel, "]\n",
        "imul r11d, [", $class, " + {imp_multiplier}]\n",
        "shr r11d, {hash_shift}\n",
        "and r11d, [", $class, " + {imp_mask}]\n",
        "add r11, [", $class, " + {imp_slots}]\n",
        "mov ", $entry, ", [r11]\n",
        "cmp ", $tag, ", [", $sel, "]\n",
        "cmovne ", $entry, ", [r11 + 8]\n",
        "cmp ", $tag, ", [", $sel, "]",
    ) };
}

/// Defines a send routine.
///
/// `entry` loads the class into `r10`, or branches to `rare`, which may rejoin at label 2. `reload`
/// loads the class into `r10` again. `enter` runs immediately before the jump to the method.
macro_rules! define_send {
    (
        $(#[$doc:meta])* $name:ident else $handler:path, sel = $sel:literal,
        entry { $($entry:expr,)* } rare { $($rare:expr,)* } reload { $($reload:expr,)* } enter { $($enter:expr,)* }
        $($operands:tt)*
    ) => {
        define_routine! {
            $(#[$doc])* $name else $handler {
                $($entry,)*

                // `Class::find_cached_direct_imp`. `INDIRECT_BIT` is the sign bit.
                "2:",
                find_entry!("r10", $sel => "r10" as "r10w"),
                "jne 31f",
                "sar r10, {tag_bits}",
                "js 3f",
                $($enter,)*
                "jmp r10",

                $($rare,)*

                // `Class::find_cached_indirect_imp`, but a sample or a method under modification takes
                // the slow path.
                "3:",
                "mov [rsp - 8], rax",
                "shl r10, {tag_bits}",
                concat!("mov r10w, [", $sel, "]"),
                "lea rax, [r11 + 8]",
                "cmp r10, [r11]",
                "cmovne r11, rax",
                // The count must be loaded before the entry, so the entry is loaded again. Using
                // the first value, which must be equal, resolves the jump target sooner.
                "mov rax, [rip + {invalidation_count}]",
                "cmp r10, [r11]",
                "jne 5f",
                "add r10, r10",
                "shr r10, {tag_bits} + 1",
                "cmp r10, {present}",
                "jbe 5f",
                "41:",
                "mov r11, [r10 + {method_live}]",
                "cmp rax, [rip + {invalidation_count}]",
                "jne 5f",
                "imul eax, dword ptr fs:[0], {countdown_multiplier}",
                "shr eax, {countdown_shift}",
                "shl eax, {countdown_size_bits}",
                "lea r10, [rip + {countdowns}]",
                "dec dword ptr [r10 + rax]",
                "mov rax, [rsp - 8]",
                "js 9f",
                "test r11, r11",
                "js 9f",
                $($enter,)*
                "jmp r11",

                // Probes the method cache for a `Dispatchable` entry.
                "31:",
                "mov [rsp - 8], rax",
                "mov [rsp - 16], rcx",
                "mov [rsp - 24], r8",
                $($reload,)*
                "mov r10, [r10 + {data}]",
                "mov rax, [rip + {invalidation_count}]",
                "mov r8, [r10 + {method_cache}]",
                "test r8, r8",
                "jz 42f",
                concat!("mov rcx, [", $sel, "]"),
                "shr rcx, {tag_bits}",
                "movabs r11, {mixer}",
                "imul rcx, r11",
                "mov r10, rcx",
                "shr r10, 32",
                "xor rcx, r10",
                "imul rcx, r11",
                "shr rcx, {home_shift}",
                "4:",
                "and rcx, [r8 + {table_mask}]",
                "mov r10, [r8 + {table_slots} + 8 * rcx]",
                "inc rcx",
                "test r10, r10",
                "jz 42f",
                "shr r10, {fingerprint_bits}",
                "btr r10, {dispatchable_bit}",
                "jnc 4b",
                "mov r11, [r10 + {method_sel}]",
                "mov r11, [r11]",
                concat!("xor r11, [", $sel, "]"),
                "shr r11, {tag_bits}",
                "jnz 4b",
                "mov rcx, [rsp - 16]",
                "mov r8, [rsp - 24]",
                "jmp 41b",
                "42:",
                "mov rcx, [rsp - 16]",
                "mov r8, [rsp - 24]",
                "5:",
                "mov rax, [rsp - 8]",
                ".hidden {invalidation_count}, {countdowns}",
            }
            imp_slots = const offset_of!(ClassHeader, imp_slots),
            imp_multiplier = const offset_of!(ClassHeader, imp_multiplier),
            imp_mask = const offset_of!(ClassHeader, imp_mask),
            data = const offset_of!(ClassHeader, data),
            hash_shift = const imp_cache::HASH_SHIFT,
            tag_bits = const SelectorId::BITS,

            present = const imp_cache::CacheEntry::PRESENT,
            method_cache = const offset_of!(ClassData, cache.method_cache),
            invalidation_count = sym INVALIDATION_COUNT,
            countdowns = sym sampling::COUNTDOWNS,
            countdown_multiplier = const sampling::INDEX_MULTIPLIER,
            countdown_shift = const u32::BITS - sampling::INDEX_BITS,
            countdown_size_bits = const size_of::<sampling::Countdown>().ilog2(),
            mixer = const ADDRESS_MIXER,
            home_shift = const table_layout::HOME_SHIFT,
            fingerprint_bits = const table_layout::FINGERPRINT_BITS,
            table_mask = const table_layout::MASK * 8,
            table_slots = const table_layout::SLOTS * 8,
            dispatchable_bit = const MethodCacheEntry::DISPATCHABLE_BIT.ilog2(),
            method_sel = const offset_of!(Method, sel),
            method_live = const offset_of!(Method, imp_seqcount),
            $($operands)*
        }
    };
}

/// Loads the class of a tagged receiver into `r10`.
#[rustfmt::skip]
macro_rules! load_tagged_class {
    ($receiver:literal) => { concat!(
        "mov r11, ", $receiver, "\n",
        "and r11d, {tag_mask}\n",
        "lea r10, [rip + {tagged}]\n",
        "mov r10, [r10 + 8 * r11]",
    ) };
}

/// Defines a routine whose receiver is an object.
macro_rules! define_object_send {
    ($(#[$doc:meta])* $name:ident($receiver:literal as $low:literal, $sel:literal) else $handler:path, nil = $nil:expr) => {
        define_send! {
            $(#[$doc])* $name else $handler, sel = $sel,
            entry {
                concat!("test ", $low, ", {tag_mask}"),
                "jnz 7f",
                concat!("test ", $receiver, ", ", $receiver),
                "jz 8f",
                concat!("mov r10, [", $receiver, "]"),
            }
            rare {
                "8:", $nil, "ret",
                "7:", load_tagged_class!($receiver), "test r10, r10", "jnz 2b", "jmp 9f",
                // A tag's class is never unregistered, so the second load needs no null check.
                "27:", load_tagged_class!($receiver), "jmp 28f",
                ".hidden {tagged}",
            }
            reload {
                concat!("test ", $low, ", {tag_mask}"),
                "jnz 27b",
                concat!("mov r10, [", $receiver, "]"),
                "28:",
            }
            enter {}
            tag_mask = const TAG_MASK,
            tagged = sym TAGGED_CLASSES,
        }
    };
}

/// Defines a routine whose receiver is in a [`Super`](super::Super).
macro_rules! define_super_send {
    ($(#[$doc:meta])* $name:ident($target:literal, $sel:literal) else $handler:path) => {
        define_send! {
            $(#[$doc])* $name else $handler, sel = $sel,
            entry {
                concat!("cmp qword ptr [", $target, "], 0"),
                "je 9f",
                concat!("mov r10, [", $target, " + 8]"),
                "test r10, r10",
                "jz 9f",
            }
            rare {}
            reload { concat!("mov r10, [", $target, " + 8]"), }
            enter { concat!("mov ", $target, ", [", $target, "]"), }
        }
    };
}

/// Defines a routine that takes a `Method` instead of the selector.
macro_rules! define_method_invoke {
    ($(#[$doc:meta])* $name:ident($method:literal) else $handler:path) => {
        define_routine! {
            $(#[$doc])* $name else $handler {
                concat!("mov r11, [", $method, " + {method_live}]"),
                "test r11, r11",
                "js 9f",
                concat!("mov ", $method, ", [", $method, " + {method_sel}]"),
                "jmp r11",
            }
            method_live = const offset_of!(Method, imp_seqcount),
            method_sel = const offset_of!(Method, sel),
        }
    };
}

/// Sets the result of a message to nil in every result register except the x87 stack. `rdi` is the
/// nil receiver, or the result buffer, which must be returned in `rax`.
macro_rules! zero_result {
    () => {
        "mov rax, rdi\n xor edx, edx\n xorps xmm0, xmm0\n xorps xmm1, xmm1"
    };
}

define_object_send! {
    /// Sends a message.
    objc_msgSend("rdi" as "dil", "rsi") else handle_send_miss::<false>, nil = zero_result!()
}
define_object_send! {
    /// Sends a message whose result is returned in memory.
    objc_msgSend_stret("rsi" as "sil", "rdx") else handle_send_miss::<true>, nil = zero_result!()
}
define_object_send! {
    /// Sends a message whose result is a `long double`.
    objc_msgSend_fpret("rdi" as "dil", "rsi") else handle_send_miss::<false>, nil = "fldz"
}
define_object_send! {
    /// Sends a message whose result is a `_Complex long double`.
    objc_msgSend_fp2ret("rdi" as "dil", "rsi") else handle_send_miss::<false>, nil = "fldz; fldz"
}
define_super_send! {
    /// Sends a message to `super`.
    objc_msgSendSuper("rdi", "rsi") else handle_super_miss::<false>
}
define_super_send! {
    /// Sends a message to `super` whose result is returned in memory.
    objc_msgSendSuper_stret("rsi", "rdx") else handle_super_miss::<true>
}
define_method_invoke! {
    /// Calls a method, with no lookup.
    method_invoke("rsi") else handle_method_invoke::<false>
}
define_method_invoke! {
    /// Calls a method whose result is returned in memory.
    method_invoke_stret("rdx") else handle_method_invoke::<true>
}
define_routine! {
    /// Forwards a message, for either return convention.
    _objc_msgForward else handle_forward_any_convention {}
}
define_routine! {
    /// Forwards a message whose result is returned in memory.
    _objc_msgForward_stret else handle_forward::<true> {}
}

/// Forwards a message with either return convention. A lookup for `super` has no signature, so it
/// cannot select a forwarder. The register that contains the selector identifies the convention.
unsafe extern "C-unwind" fn handle_forward_any_convention(arguments: &mut Arguments) -> Imp {
    // SAFETY: the second argument is the selector, or else the receiver.
    unsafe {
        if Sel::try_from_address(arguments.0[1]).is_some() {
            handle_forward::<false>(arguments)
        } else {
            handle_forward::<true>(arguments)
        }
    }
}

/// The jump target of an untyped thunk that is unresolved or calls tracked code.
/// The thunk is in `r10`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn thunk_miss_entry() {
    naked_asm!(
        branch_target!(),
        "lea r11, [rip + {handler}]",
        "jmp {trampoline}",
        ".hidden {handler}, {trampoline}",
        handler = sym handle_thunk_miss,
        trampoline = sym slow_path_trampoline,
    )
}

/// Returns the IMP for sending `sel` to nil.
pub fn get_nil_imp(sel: Sel) -> Imp {
    #[unsafe(naked)]
    unsafe extern "C" fn return_zero_imp() {
        naked_asm!(branch_target!(), zero_result!(), "ret")
    }
    #[unsafe(naked)]
    unsafe extern "C" fn return_x87_zero_imp() {
        naked_asm!(branch_target!(), "fldz", "ret")
    }
    // Only the caller of a `long double` method pops the x87 stack.
    let is_x87 = sel.return_type_code() == b'D';
    Imp::from_function(if is_x87 {
        return_x87_zero_imp as *const ()
    } else {
        return_zero_imp as *const ()
    })
}
