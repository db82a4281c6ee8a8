//! The hook table through which this module calls a class library, such as Foundation.

use std::sync::OnceLock;

use super::{Error, Object, Result, Retained};
use crate::class::Class;

/// The functions that a class library supplies.
pub struct LibraryHooks {
    /// Returns the library's exception class, which becomes the superclass of `HotsendException`.
    pub get_exception_class: fn() -> Class,
    /// Creates the library's own exception for `error`, or returns `None` if it has none.
    pub create_exception: fn(error: &Error) -> Option<Retained>,
    /// Initializes the inherited state of a `HotsendException`. `error` is `None` for a panic.
    pub init_exception: fn(exception: &Object, error: Option<&Error>, reason: &str) -> Result<()>,
    /// Returns the name and the reason of `thrown`, if it is one of the library's exceptions.
    pub get_name_and_reason: fn(thrown: &Object) -> Option<(String, String)>,
    /// Returns the signature with which `receiver`, a live object, forwards `sel`. It may throw.
    #[cfg(feature = "ffi")]
    pub query_forwarding_interface: unsafe fn(
        receiver: crate::class::Id,
        sel: crate::selector::Sel,
    ) -> Option<&'static crate::ffi::CallInterface>,
}

/// Readers call only `OnceLock::get`, which never blocks (P1).
static HOOKS: OnceLock<&LibraryHooks> = OnceLock::new();

impl LibraryHooks {
    /// Registers the table. Panics if one is already registered.
    pub fn register(&'static self) {
        assert!(
            HOOKS.set(self).is_ok(),
            "a class library is already registered"
        );
    }

    /// Returns the registered table, if any.
    pub(super) fn get() -> Option<&'static Self> {
        HOOKS.get().copied()
    }
}
