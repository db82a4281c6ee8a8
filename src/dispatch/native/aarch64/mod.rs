//! The send routines for aarch64 (AAPCS64).
//!
//! A send must preserve `x0` to `x8` and `v0` to `v7` for the method. That leaves `x9` to `x17` for
//! a hit in either cache. All other cases use the [`slow_path_trampoline`].
//!
//! | Register | Holds |
//! |-|-|
//! | `x9` | the invalidation count, or a thunk |
//! | `x10` | the count's address, the countdowns, or the slow-path handler |
//! | `x11` | the class |
//! | `x12`, `w13` | the first word of the selector, and its ID |
//! | `x17` | the cache entry, and then the IMP |
//!
//! A load is `ldar` exactly where the reference implementation uses `Acquire`.
//!
//! The address of a result buffer is passed in `x8`, so each `_stret` routine is identical to the
//! routine without that suffix.

#[cfg(test)]
pub(super) mod probe;
mod slow_path;
#[cfg(feature = "c-exports")]
mod tracked_call;

use std::arch::naked_asm;
use std::mem::offset_of;

use super::{
    handle_forward, handle_method_invoke, handle_send_miss, handle_super_miss, handle_thunk_miss,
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

pub(super) const ARGUMENT_REGISTERS: usize = 8;
pub(super) const RECEIVER_AFTER_BUFFER: usize = 0;

/// Jumps to the slow path with `{handler}`. A linker veneer may clobber `x16` and `x17`.
macro_rules! jump_to_slow_path {
    () => {
        "adrp x10, {handler}
         add x10, x10, :lo12:{handler}
         b {trampoline}
         .hidden {handler}, {trampoline}"
    };
}

/// Defines exported routines with one body, whose slow path at label 9 calls `$handler`.
macro_rules! define_routines {
    ($($(#[$doc:meta])* $name:ident)+ => $body:tt) => { $(define_routines! { $(#[$doc])* $name $body })+ };
    ($(#[$doc:meta])* $name:ident { else $handler:path; [$($line:expr,)*] $($operands:tt)* }) => {
        $(#[$doc])*
        #[unsafe(naked)]
        #[cfg_attr(feature = "c-exports", unsafe(no_mangle))]
        #[allow(non_snake_case)]
        pub unsafe extern "C-unwind" fn $name() {
            naked_asm!(
                ".p2align 6",
                ".cfi_startproc",
                branch_target!(),
                $($line,)*
                "9:",
                jump_to_slow_path!(),
                ".cfi_endproc",
                handler = sym $handler,
                trampoline = sym slow_path_trampoline,
                $($operands)*
            )
        }
    };
}

/// Implements `imp_cache::find_raw_entry`. Sets the zero flag if the entry in `x17` matches the selector.
macro_rules! find_entry {
    () => {
        "ldr w15, [x11, {imp_multiplier}]
         add x14, x11, {imp_mask}
         ldar w14, [x14]
         add x16, x11, {imp_slots}
         ldar x16, [x16]
         mul w15, w13, w15
         and w14, w14, w15, lsr {hash_shift}
         add x16, x16, x14
         add x17, x16, 8
         ldar x16, [x16]
         ldar x17, [x17]
         cmp w13, w16, uxth
         csel x17, x16, x17, eq
         cmp w13, w17, uxth"
    };
}

/// Defines send routines.
///
/// `entry` loads the class into `x11`, or branches to `rare`, which may rejoin at label 2. `enter`
/// runs immediately before the jump to the method.
macro_rules! define_send {
    (
        $($(#[$doc:meta])* $name:ident)+ => else $handler:path;
        entry { $($entry:expr,)* } rare { $($rare:expr,)* } enter { $($enter:expr,)* }
        $($operands:tt)*
    ) => {
        define_routines! { $($(#[$doc])* $name)+ => { else $handler; [
            $($entry,)*

            // `Class::find_cached_direct_imp`.
            "2:",
            "ldr x12, [x1]",
            "uxth w13, w12",
            find_entry!(),
            "b.ne 3f",
            "tbnz x17, {indirect_bit}, 3f",
            "lsr x17, x17, {tag_bits}",
            $($enter,)*
            "br x17",

            $($rare,)*

            // `Class::find_cached_indirect_imp`, but a sample or a method under modification takes the
            // slow path.
            "3:",
            "adrp x10, {invalidation_count}",
            "add x10, x10, :lo12:{invalidation_count}",
            "ldar x9, [x10]",
            // The count must be loaded before the entry, so the entry is loaded again.
            find_entry!(),
            "b.ne 4f",
            "tbz x17, {indirect_bit}, 9f",
            "eor x17, x17, 1 << {indirect_bit}",
            "lsr x17, x17, {tag_bits}",
            "cmp x17, {present}",
            "b.hi 6f",
            "b 9f",

            // Probes the method cache for a `Dispatchable` entry.
            "4:",
            "ldr x11, [x11, {data}]",
            "add x11, x11, {method_cache}",
            "ldar x11, [x11]",
            "cbz x11, 9f",
            "lsr x12, x12, {tag_bits}",
            "ldr x15, 29f",
            "mul x14, x12, x15",
            "eor x14, x14, x14, lsr 32",
            "mul x14, x14, x15",
            "lsr x14, x14, {home_shift}",
            "ldr x13, [x11, {table_mask}]",
            "add x11, x11, {table_slots}",
            // At most one probe cycle.
            "add x15, x14, x13",
            "5:",
            "cmp x14, x15",
            "b.hi 9f",
            "and x16, x14, x13",
            "add x14, x14, 1",
            "add x16, x11, x16, lsl 3",
            "ldar x17, [x16]",
            "cbz x17, 9f",
            "lsr x17, x17, {fingerprint_bits}",
            "tbz x17, {dispatchable_bit}, 5b",
            "eor x17, x17, 1 << {dispatchable_bit}",
            "add x16, x17, {method_sel}",
            "ldar x16, [x16]",
            "ldr x16, [x16]",
            "cmp x12, x16, lsr {tag_bits}",
            "b.ne 5b",

            "6:",
            "add x17, x17, {method_live}",
            "ldar x17, [x17]",
            "tbnz x17, 63, 9f",
            "ldr x16, [x10]",
            "cmp x16, x9",
            "b.ne 9f",
            "mrs x14, tpidr_el0",
            "ldr w15, 30f",
            "mul w14, w14, w15",
            "lsr w14, w14, {countdown_shift}",
            "adrp x10, {countdowns}",
            "add x10, x10, :lo12:{countdowns}",
            "add x14, x10, x14, lsl {countdown_size_bits}",
            "ldr w15, [x14]",
            "subs w15, w15, 1",
            "str w15, [x14]",
            "b.mi 9f",
            $($enter,)*
            "br x17",

            ".p2align 3",
            "29: .quad {mixer}",
            "30: .word {countdown_multiplier}",
            ".hidden {invalidation_count}, {countdowns}",
        ]
            imp_slots = const offset_of!(ClassHeader, imp_slots),
            imp_multiplier = const offset_of!(ClassHeader, imp_multiplier),
            imp_mask = const offset_of!(ClassHeader, imp_mask),
            data = const offset_of!(ClassHeader, data),
            hash_shift = const imp_cache::HASH_SHIFT,
            tag_bits = const SelectorId::BITS,
            indirect_bit = const imp_cache::INDIRECT_BIT.ilog2(),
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
        } }
    };
}

/// Returns zero in every register that a result can be in.
macro_rules! return_zero {
    () => {
        "mov x0, 0
         mov x1, 0
         .irp n, 0, 1, 2, 3
         movi v\\n\\().2d, 0
         .endr
         ret"
    };
}

define_send! {
    /// Sends a message.
    objc_msgSend
    /// Sends a message whose result is returned in memory.
    objc_msgSend_stret
    /// Sends a message whose result is a `long double`.
    objc_msgSend_fpret
    => else handle_send_miss::<false>;
    entry {
        "ands x11, x0, {tag_mask}",
        "b.ne 7f",
        "cbz x0, 8f",
        "ldar x11, [x0]",
    }
    rare {
        "8:",
        return_zero!(),
        "7:",
        "adrp x12, {tagged}",
        "add x12, x12, :lo12:{tagged}",
        "add x12, x12, x11, lsl 3",
        "ldar x11, [x12]",
        "cbnz x11, 2b",
        "b 9f",
        ".hidden {tagged}",
    }
    enter {}
    tag_mask = const TAG_MASK,
    tagged = sym TAGGED_CLASSES,
}

define_send! {
    /// Sends a message to `super`.
    objc_msgSendSuper
    /// Sends a message to `super` whose result is returned in memory.
    objc_msgSendSuper_stret
    => else handle_super_miss::<false>;
    entry {
        "ldp x12, x11, [x0]",
        "cbz x12, 9f",
        "cbz x11, 9f",
    }
    rare {}
    enter { "ldr x0, [x0]", }
}

define_routines! {
    /// Calls a method, with no lookup.
    method_invoke
    /// Calls a method whose result is returned in memory.
    method_invoke_stret
    => {
        else handle_method_invoke::<false>;
        [
            "add x17, x1, {method_live}",
            "ldar x17, [x17]",
            "tbnz x17, 63, 9f",
            "add x1, x1, {method_sel}",
            "ldar x1, [x1]",
            "br x17",
        ]
        method_live = const offset_of!(Method, imp_seqcount),
        method_sel = const offset_of!(Method, sel),
    }
}

define_routines! {
    /// Forwards a message.
    _objc_msgForward
    /// Forwards a message whose result is returned in memory.
    _objc_msgForward_stret
    => { else handle_forward::<false>; [] }
}

/// The jump target of an untyped thunk that is unresolved or calls tracked code.
/// The thunk is in `x9`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn thunk_miss_entry() {
    naked_asm!(branch_target!(), jump_to_slow_path!(), handler = sym handle_thunk_miss, trampoline = sym slow_path_trampoline)
}

/// Returns the IMP for a message to nil.
pub fn get_nil_imp(_: Sel) -> Imp {
    #[unsafe(naked)]
    unsafe extern "C" fn return_zero_imp() {
        naked_asm!(branch_target!(), return_zero!())
    }
    Imp::from_function(return_zero_imp as *const ())
}
