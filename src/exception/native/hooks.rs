//! Handler type matching, and the hooks through which programs customize exceptions.

use std::ffi::{CStr, c_int};

use super::unwinder::Header;
use crate::class::{Class, Id};
use crate::diagnostics::abort_with_message;
use crate::dispatch::kinds::{RawArgument, ValueKinds};
use crate::dispatch::send_if_responds;
use crate::selector::WellKnownSelector;
use crate::sync::Hook;

/// The type name that compilers emit for a handler of type `id`.
pub(super) const ANY_OBJECT: &CStr = c"@id";

pub type UncaughtHandler = unsafe extern "C-unwind" fn(Id);
pub type Preprocessor = unsafe extern "C-unwind" fn(Id) -> Id;
pub type Matcher = unsafe extern "C-unwind" fn(Option<Class>, Id) -> c_int;

#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "_objc_unexpected_exception")
)]
pub static UNCAUGHT: Hook<UncaughtHandler> = Hook::new_null();

#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "_objc_class_for_boxing_foreign_exception")
)]
static BOX_CLASS: Hook<unsafe extern "C-unwind" fn(u64) -> Option<Class>> = Hook::new_null();

pub static PREPROCESSOR: Hook<Preprocessor> = Hook::new_null();
pub static MATCHER: Hook<Matcher> = Hook::new_null();

/// Returns the object to throw instead of `object`.
#[cfg_attr(panic = "unwind", inline)]
#[cfg_attr(not(panic = "unwind"), inline(never))]
pub(super) fn preprocess_exception(object: Id) -> Id {
    // SAFETY: the code that set `PREPROCESSOR` guarantees that it accepts any thrown object.
    PREPROCESSOR
        .get()
        .map_or(object, |hook| unsafe { hook(object) })
}

/// Returns the class of `thrown`.
fn get_thrown_class(thrown: Id) -> Option<Class> {
    // SAFETY: `thrown` stays allocated while its exception is in flight.
    unsafe { thrown.isa() }
}

/// Returns `true` if a handler for the type `name` catches `thrown`.
pub(super) fn matches_handler(name: &CStr, thrown: Id) -> bool {
    if name == ANY_OBJECT {
        return true;
    }
    match MATCHER.get() {
        None => is_kind_of(thrown, name),
        Some(hook) => {
            // SAFETY: the code that set `MATCHER` guarantees that it accepts a class and an object.
            Class::lookup_by_name(name)
                .is_some_and(|class| unsafe { hook(Some(class), thrown) } != 0)
        }
    }
}

/// Like [`matches_handler`] for GCC's ABI, where a handler for `id` has no name, and is also
/// subject to the matcher.
pub(super) fn matches_gcc_handler(name: Option<&CStr>, thrown: Id) -> bool {
    match name {
        Some(name) => matches_handler(name, thrown),
        // SAFETY: under GCC's ABI, the code that set `MATCHER` guarantees that it accepts a null
        // class.
        None => MATCHER
            .get()
            .is_none_or(|hook| unsafe { hook(None, thrown) } != 0),
    }
}

/// Returns `true` if `thrown` is a kind of class `name`: the rule when no matcher is set.
pub fn is_kind_of(thrown: Id, name: &CStr) -> bool {
    get_thrown_class(thrown).is_some_and(|class| is_subclass_by_name(class, name))
}

/// Compares class names, so that a handler still matches when two images define its class.
pub(super) fn is_subclass_by_name(class: Class, name: &CStr) -> bool {
    class
        .find_in_superclass_chain(|class| (class.name() == name && !class.is_meta()).then_some(()))
        .is_some()
}

/// Returns the class that boxes foreign exceptions of `exception_class`.
pub(super) fn find_box_class(exception_class: u64) -> Option<Class> {
    // SAFETY: the code that set `BOX_CLASS` guarantees that it returns null or a class.
    BOX_CLASS
        .get()
        .and_then(|hook| unsafe { hook(exception_class) })
}

// SAFETY: a `Header` is a pointer.
unsafe impl RawArgument for Header {
    const KINDS: ValueKinds = ValueKinds::POINTER;
}

/// Returns an instance of `class` that takes ownership of the foreign exception `header`.
pub(super) fn box_foreign_exception(class: Class, header: Header) -> Id {
    // SAFETY: by the hook's contract, the method takes an exception header and returns an object.
    unsafe { send_if_responds(class.into(), WellKnownSelector::BoxForeignException, header) }
        .unwrap_or_else(|| {
            abort_with_message(format_args!(
                "{class} lacks +exceptionWithForeignException:"
            ))
        })
}

/// If `thrown` is a box, lets it rethrow the foreign exception that it contains.
#[cfg_attr(not(panic = "unwind"), inline(never))]
pub(super) fn rethrow_if_boxed(thrown: Id) {
    if BOX_CLASS.get().is_some() {
        // SAFETY: by the hook's contract, this method takes and returns nothing.
        unsafe { send_if_responds::<(), ()>(thrown, WellKnownSelector::Rethrow, ()) };
    }
}

/// Calls the uncaught-exception handler with `thrown`, and aborts.
pub(super) fn report_uncaught_exception(thrown: Id) -> ! {
    if let Some(hook) = UNCAUGHT.get() {
        // SAFETY: the code that set `UNCAUGHT` guarantees that it accepts any thrown object.
        unsafe { hook(thrown) };
    }
    match get_thrown_class(thrown) {
        Some(class) => abort_with_message(format_args!("uncaught exception of class {class}")),
        None => abort_with_message(format_args!("uncaught exception {:p}", thrown.0)),
    }
}
