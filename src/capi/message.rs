//! `message.h` and `slot.h`, apart from the routines in assembly.

use std::arch::asm;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::{hint, ptr};

use crate::class::thunk::DispatchThunk;
use crate::class::{Class, Id, Imp, Method};
use crate::dispatch::hooks::{FORWARD_HANDLERS, Slot};
use crate::dispatch::native::{Super, get_forwarding_imp, get_nil_imp};
use crate::dispatch::{self, ReturnConvention};
use crate::selector::Sel;
use crate::sync::{Acquire, COMMITTED_VERSION};

/// Aligns the calling function to a cache line, for which stable Rust has no attribute.
/// It aligns the function's section and adds no instruction to its code path.
#[inline(always)]
fn align_function() {
    // SAFETY: the assembly contains only directives and executes nothing.
    unsafe {
        asm!(
            ".subsection 1",
            ".p2align 6",
            ".previous",
            options(nomem, nostack, preserves_flags)
        )
    }
}

/// GCC compiles every send to a call of this, so the cache-hit path sets up no stack frame.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C-unwind" fn objc_msg_lookup(receiver: Id, sel: Sel) -> Imp {
    align_function();
    // SAFETY: `receiver` is nil or live, and a non-nil, untagged object has a non-null `isa`.
    unsafe {
        if receiver.is_in_memory()
            && let Some(imp) = receiver
                .isa()
                .unwrap_unchecked()
                .find_cached_direct_imp(sel)
            && DispatchThunk::from_imp(imp).is_none()
        {
            return imp;
        }
        hint::cold_path();
        if receiver.is_nil() {
            get_nil_imp(sel)
        } else {
            lookup_storable_imp(receiver, sel)
        }
    }
}

/// Returns an IMP that the caller may store: Foundations return it from `methodForSelector:`.
#[inline(never)]
unsafe extern "C-unwind" fn lookup_storable_imp(receiver: Id, sel: Sel) -> Imp {
    // SAFETY: `receiver` is a live object or a tagged pointer.
    let class = unsafe { receiver.isa() };
    let indirect_imp = class.and_then(|class| class.find_cached_indirect_imp(sel));
    // SAFETY: `class` is the class of `receiver`.
    let imp = indirect_imp.unwrap_or_else(|| unsafe { Super { receiver, class }.lookup(sel) });
    class.map_or(imp, |class| class.get_saveable_imp(sel, imp))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_msg_lookup_super(target: &Super, sel: Sel) -> Imp {
    align_function();
    // SAFETY: `target.receiver` is nil or a live instance of `target.class`.
    unsafe { target.lookup(sel) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_msg_lookup2(receiver: &mut Id, sel: Sel) -> Imp {
    // SAFETY: `*receiver` is nil or a live object.
    unsafe { dispatch::lookup_imp(receiver, sel, ReturnConvention::Unknown(get_forwarding_imp)) }
        .unwrap_or_else(|| get_nil_imp(sel))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_send_initialize(object: Id) {
    // SAFETY: `object` is nil or a live object.
    if let Some(isa) = unsafe { object.isa() } {
        // Compiled code tests the class's bit, not the metaclass's.
        isa.non_meta().initialize();
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_setForwardHandler(in_registers: Option<Imp>, in_memory: Option<Imp>) {
    FORWARD_HANDLERS[0].replace(in_registers);
    FORWARD_HANDLERS[1].replace(in_memory);
}

thread_local! {
    /// The result of this thread's last lookup that returned a slot other than a `Method`.
    /// Unlike a shared slot, this copy is a consistent snapshot (P2).
    static SLOT: Cell<Slot> = const { Cell::new(Slot::EMPTY) };
}

#[inline]
fn store_thread_slot(slot: Slot) -> *mut Slot {
    SLOT.with(|cell| {
        cell.set(slot);
        cell.as_ptr()
    })
}

type OutVersion<'a> = Option<&'a mut MaybeUninit<u64>>;

#[unsafe(no_mangle)]
extern "C" fn objc_get_slot2(
    class: Option<Class>,
    sel: Option<Sel>,
    version: OutVersion<'_>,
) -> Option<&'static Method> {
    // ORDERING: Acquire pairs with the Release in `TransactionId::commit`. The version
    // is read first, so a transaction that the lookup misses has a later version.
    let committed = COMMITTED_VERSION.load(Acquire);
    let method = class.zip(sel).and_then(|(class, sel)| class.method(sel));
    if let Some(version) = version {
        let is_cacheable = method.is_some_and(Method::is_primary_imp_current);
        version.write(if is_cacheable { committed } else { 0 });
    }
    method
}

#[unsafe(no_mangle)]
extern "C" fn objc_get_slot(class: Option<Class>, sel: Option<Sel>) -> *mut Slot {
    objc_get_slot2(class, sel, None).map_or(ptr::null_mut(), |method| {
        store_thread_slot(Slot::from_method(method))
    })
}

/// Returns the `objc_slot2` for a lookup that returned `imp`: the `Method` itself if `imp` is
/// its implementation, or else the thread-local slot.
fn build_slot2(
    class: Option<Class>,
    sel: Sel,
    imp: Imp,
    version: OutVersion<'_>,
) -> *const Option<Imp> {
    let mut method_version = MaybeUninit::new(0);
    let method = objc_get_slot2(class, Some(sel), Some(&mut method_version))
        .filter(|method| method.imp() == imp);
    if let Some(version) = version {
        *version = method.map_or(MaybeUninit::new(0), |_| method_version);
    }
    method.map_or_else(
        || {
            store_thread_slot(Slot {
                imp: Some(imp),
                ..Slot::EMPTY
            })
            .wrapping_byte_add(std::mem::offset_of!(Slot, imp))
            .cast_const()
            .cast()
        },
        |method| ptr::from_ref(method).cast(),
    )
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_slot_lookup_version(
    receiver: &mut Id,
    sel: Sel,
    version: OutVersion<'_>,
) -> *const Option<Imp> {
    // SAFETY: `*receiver` is nil or a live object, before and after the lookup.
    unsafe {
        let imp = objc_msg_lookup2(receiver, sel);
        build_slot2(receiver.isa(), sel, imp, version)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_slot_lookup_super2(
    target: &Super,
    sel: Sel,
) -> *const Option<Imp> {
    // SAFETY: `target.receiver` is nil or a live instance of `target.class`.
    build_slot2(target.class, sel, unsafe { target.lookup(sel) }, None)
}

/// Returns the `objc_slot` for a lookup that returned `imp`.
#[inline]
fn build_legacy_slot(class: Option<Class>, sel: Sel, imp: Imp) -> *mut Slot {
    let method = class.and_then(|class| class.method(sel));
    store_thread_slot(Slot {
        imp: Some(imp),
        ..method.map_or(
            Slot {
                sel: Some(sel),
                ..Slot::EMPTY
            },
            Slot::from_method,
        )
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_msg_lookup_sender(
    receiver: &mut Id,
    sel: Sel,
    _sender: Id,
) -> *mut Slot {
    // SAFETY: `*receiver` is nil or a live object, before and after the lookup.
    unsafe {
        let imp = objc_msg_lookup2(receiver, sel);
        build_legacy_slot(receiver.isa(), sel, imp)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_slot_lookup_super(target: &Super, sel: Sel) -> *mut Slot {
    // SAFETY: `target.receiver` is nil or a live instance of `target.class`.
    build_legacy_slot(target.class, sel, unsafe { target.lookup(sel) })
}

/// Returns `ENOTSUP`, as libobjc2 does when it is built without tracing.
#[unsafe(no_mangle)]
extern "C" fn objc_registerTracingHook(_sel: Option<Sel>, _hook: Option<Imp>) -> std::ffi::c_int {
    libc::ENOTSUP
}
