//! `NSObject`, and the Foundation classes that programs which use the runtime API commonly need.

#[macro_use]
mod declare;

mod action;
mod boxing;
mod coding;
mod error;
mod exception;
mod invocation;
mod keyed_coding;
mod keys;
mod kvc;
mod kvo;
mod lock;
mod notification;
mod object;
mod observer_index;
mod pool;
mod raw;
mod recursion_limit;
mod signature;
mod subclass;
mod threading;
mod time;
mod values;

use std::sync::Once;

pub use coding::{DataError, Mapping, Model, read_json, unarchive_values, write_json};
pub use exception::raise;
pub use keys::{Keys, Observing};
pub use subclass::{ns_object, subclass};
pub use values::*;

use crate::Result;
use crate::ext::diagnostics::abort_with_message;
use crate::ext::hooks::LibraryHooks;

static HOOKS: LibraryHooks = LibraryHooks {
    get_exception_class: exception::get_exception_class,
    create_exception: exception::create_ns_exception,
    init_exception: exception::init_exception,
    get_name_and_reason: exception::get_name_and_reason,
    query_forwarding_interface: invocation::query_forwarding_interface,
};

/// Class definition functions, ordered so that each superclass is defined before its subclasses.
const DEFINITIONS: &[fn() -> Result<()>] = &[
    object::define_classes,
    values::define_classes,
    exception::define_class,
    error::define_class,
    pool::define_classes,
    time::define_classes,
    threading::define_classes,
    notification::define_classes,
    signature::define_class,
    invocation::define_class,
    kvo::define_classes,
    coding::define_classes,
];

/// The dynamic loader runs this before the constructors of the images that depend on this library.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array.00090"))]
static CONSTRUCTOR: extern "C" fn() = initialize_foundation;

/// Defines the Foundation classes on the first call. Later calls have no effect.
extern "C" fn initialize_foundation() {
    static INIT_ONCE: Once = Once::new();
    INIT_ONCE.call_once(|| {
        HOOKS.register();
        // Load libffi now: after a `fork` during another thread's `dlopen`, the child cannot (P7).
        crate::ext::ffi::preload_library();
        lock::register_fork_hook();
        if let Err(error) = DEFINITIONS.iter().try_for_each(|define| define()) {
            abort_with_message(format_args!("cannot initialize Foundation: {error}"));
        }
    });
}
