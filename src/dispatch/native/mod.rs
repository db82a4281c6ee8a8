//! The entry points that tail-call with the caller's arguments unmodified, and so need assembly.
//! This file contains their slow-path handlers: each may rewrite the saved arguments, and returns
//! the IMP to jump to.

#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
mod cpu;
#[cfg(test)]
mod tests;
#[cfg(feature = "c-exports")]
mod tracked_call;

use std::mem::MaybeUninit;

pub use cpu::*;

use super::ReturnConvention;
use crate::class::thunk::{DispatchThunk, TrackedCall, UntypedCall};
use crate::class::{Class, Id, Imp, Method};
use crate::selector::Sel;

/// `struct objc_super`: the receiver of a message, and the class at which the lookup starts.
#[repr(C)]
pub struct Super {
    pub receiver: Id,
    pub class: Option<Class>,
}

impl Super {
    /// Returns the IMP for `sel`.
    ///
    /// # Safety
    ///
    /// The receiver is nil or a live instance of the class.
    #[inline]
    pub unsafe fn lookup(&self, sel: Sel) -> Imp {
        let class = self.class.filter(|_| !self.receiver.is_nil());
        // SAFETY: `self.receiver` is nil or a live instance of `self.class`.
        class
            .and_then(|class| class.find_cached_direct_imp(sel))
            .unwrap_or_else(|| unsafe { self.lookup_slow(sel) })
    }

    #[cold]
    unsafe fn lookup_slow(&self, sel: Sel) -> Imp {
        if self.receiver.is_nil() {
            return get_nil_imp(sel);
        }
        // SAFETY: `self.receiver` is not nil here, so it is a live instance of `class`.
        let imp = self
            .class
            .and_then(|class| unsafe { super::lookup_from_class(class, self.receiver, sel) });
        imp.unwrap_or_else(get_forwarding_imp)
    }
}

/// Returns `_objc_msgForward` as an IMP.
#[inline]
pub fn get_forwarding_imp() -> Imp {
    Imp::from_function(_objc_msgForward as *const ())
}

/// The integer argument registers, in order.
#[repr(C)]
struct Arguments([usize; ARGUMENT_REGISTERS]);

impl Arguments {
    /// Returns the receiver and the argument after it, skipping any result buffer address.
    ///
    /// # Safety
    ///
    /// Those two arguments have the word-sized types `A` and `B`.
    unsafe fn first_two_mut<A, B>(&mut self, in_memory: bool) -> (&mut A, &mut B) {
        let words = self.0[if in_memory { RECEIVER_AFTER_BUFFER } else { 0 }..].as_mut_ptr();
        // SAFETY: the two words are distinct, and contain a valid `A` and `B`.
        unsafe { (&mut *words.cast(), &mut *words.add(1).cast()) }
    }
}

fn select_return_convention(in_memory: bool) -> ReturnConvention {
    if in_memory {
        ReturnConvention::InMemory
    } else {
        ReturnConvention::InRegisters
    }
}

unsafe extern "C-unwind" fn handle_send_miss<const IN_MEMORY: bool>(
    arguments: &mut Arguments,
) -> Imp {
    // SAFETY: a send's arguments begin with a receiver and a selector.
    unsafe {
        let (receiver, &mut sel) = arguments.first_two_mut(IN_MEMORY);
        super::lookup_imp(receiver, sel, select_return_convention(IN_MEMORY))
            .unwrap_or_else(|| get_nil_imp(sel))
    }
}

unsafe extern "C-unwind" fn handle_super_miss<const IN_MEMORY: bool>(
    arguments: &mut Arguments,
) -> Imp {
    // SAFETY: the arguments of a send to `super` begin with a `Super` pointer and a selector.
    unsafe {
        let (&mut target, &mut sel) = arguments.first_two_mut::<&Super, Sel>(IN_MEMORY);
        *arguments.first_two_mut::<Id, Sel>(IN_MEMORY).0 = target.receiver;
        target.lookup(sel)
    }
}

unsafe extern "C-unwind" fn handle_forward<const IN_MEMORY: bool>(
    arguments: &mut Arguments,
) -> Imp {
    // SAFETY: a method's arguments begin with a receiver and a selector.
    unsafe {
        let (receiver, &mut sel) = arguments.first_two_mut(IN_MEMORY);
        super::resolve_forwarded_message(receiver, sel, select_return_convention(IN_MEMORY))
            .unwrap_or_else(|| get_nil_imp(sel))
    }
}

unsafe extern "C-unwind" fn handle_method_invoke<const IN_MEMORY: bool>(
    arguments: &mut Arguments,
) -> Imp {
    // SAFETY: the arguments of `method_invoke` begin with a receiver and a method.
    unsafe {
        let method = *arguments.first_two_mut::<Id, &Method>(IN_MEMORY).1;
        *arguments.first_two_mut::<Id, Sel>(IN_MEMORY).1 = method.sel();
        method.imp()
    }
}

/// The code to jump to, and the value that the trampoline passes to it in the thunk's register.
#[repr(C)]
struct Continuation(Imp, MaybeUninit<TrackedCall>);

extern "C-unwind" fn handle_thunk_miss(
    _: &mut Arguments,
    thunk: &'static DispatchThunk,
) -> Continuation {
    match thunk.begin_untyped_call() {
        Some(UntypedCall::Jump(imp)) => Continuation(imp, MaybeUninit::uninit()),
        Some(UntypedCall::Tracked(_call)) => cfg_select! {
            feature = "c-exports" => {
                Continuation(Imp::from_function(call_tracked_code as *const ()), MaybeUninit::new(_call))
            }
            _ => { unreachable!("only the C API and plug-ins create tracked code") }
        },
        None => Continuation(get_forwarding_imp(), MaybeUninit::uninit()),
    }
}
