//! The hook variables through which a Foundation customizes dispatch.
//!
//! C code assigns to them, usually before it starts threads, and may call the previous value. Hooks
//! that have a default are therefore never null.

use std::ffi::{c_char, c_int};
use std::ptr;

use crate::class::{Class, Id, Imp, Method};
use crate::selector::Sel;
use crate::sync::Hook;

/// `struct objc_slot`: the legacy form of a lookup result.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slot {
    pub owner: Option<Class>,
    pub cached_for: Option<Class>,
    pub types: *const c_char,
    /// Always zero: callers must not cache the slot.
    pub version: c_int,
    pub imp: Option<Imp>,
    pub sel: Option<Sel>,
}

impl Slot {
    pub const EMPTY: Slot = Slot {
        owner: None,
        cached_for: None,
        types: ptr::null(),
        version: 0,
        imp: None,
        sel: None,
    };

    pub fn from_method(method: &Method) -> Slot {
        let (types, sel) = (method.types().as_ptr(), Some(method.sel()));
        Slot {
            owner: Some(method.owner()),
            types,
            imp: Some(method.imp()),
            sel,
            ..Slot::EMPTY
        }
    }
}

type MessageHook<R> = Hook<unsafe extern "C-unwind" fn(Id, Sel) -> R>;
type MismatchHook<S, R> = Hook<unsafe extern "C-unwind" fn(Class, Sel, S) -> R>;

/// Returns a replacement receiver. If set, it replaces resolvers and forwarding targets.
#[cfg_attr(feature = "c-exports", unsafe(export_name = "objc_proxy_lookup"))]
pub static PROXY_LOOKUP: MessageHook<Id> = Hook::with_default();

/// Returns the IMP for one otherwise unhandled send.
#[cfg_attr(feature = "c-exports", unsafe(export_name = "__objc_msg_forward2"))]
pub static FORWARD: MessageHook<Option<Imp>> = Hook::with_default();

/// Like [`FORWARD`], and tried before it, for a send that is known to return its result in memory.
pub static FORWARD_IN_MEMORY: MessageHook<Option<Imp>> = Hook::new_null();

/// Like [`FORWARD`], without the receiver. It exists only in GCC's runtime.
#[cfg_attr(feature = "c-exports", unsafe(export_name = "__objc_msg_forward"))]
pub static FORWARD_SELECTOR: Hook<unsafe extern "C-unwind" fn(Sel) -> Option<Imp>> =
    Hook::new_null();

/// Like [`FORWARD`], but returns a slot.
#[cfg_attr(feature = "c-exports", unsafe(export_name = "__objc_msg_forward3"))]
pub static FORWARD_SLOT: MessageHook<*const Slot> = Hook::with_default();

/// The handlers that receive unhandled messages with their arguments: index 0 for results returned
/// in registers, index 1 for results returned in memory.
pub static FORWARD_HANDLERS: [Hook<Imp>; 2] = [Hook::new_null(), Hook::new_null()];

/// Returns the IMP for a message whose signature differs from its method's.
#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "_objc_selector_type_mismatch2")
)]
pub static MISMATCH: MismatchHook<&'static Method, Option<Imp>> = Hook::with_default();

/// Like [`MISMATCH`], with legacy slots.
#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "_objc_selector_type_mismatch")
)]
pub static MISMATCH_SLOT: MismatchHook<*mut Slot, *const Slot> = Hook::new_null();

/// The type of [`MUTATION_HANDLER`].
pub type MutationHandler = unsafe extern "C-unwind" fn(Id);

/// Receives a collection that was mutated during fast enumeration.
pub static MUTATION_HANDLER: Hook<MutationHandler> = Hook::new_null();
