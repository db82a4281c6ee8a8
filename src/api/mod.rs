//! The safe Rust API.
//!
//! Safety invariants:
//!
//! - *shared-access-only*: there is no `&mut` to an object. State and closures are
//!   `Send + Sync + 'static`, because any call and the final release may run on any thread.
//! - *checked-signatures*: a safe [`Message`] calls only Rust code. Signatures are compared when a
//!   thunk is resolved, and objects of another Rust type go through a checked cast. A send by the
//!   runtime or a class library checks a Rust method's signature too; see [`signature_check`].
//! - *foreign-is-unsafe*: calling, replacing or subclassing non-Rust code requires an `unsafe`
//!   declaration.
//! - *no-cross-language-unwind*: nothing unwinds from one language into the other; see
//!   [`boundary`].

mod arguments;
pub(crate) mod block;
mod body;
mod boundary;
mod call;
mod define;
mod defined;
mod definition;
mod dynamic;
mod error;
pub(crate) mod export;
#[cfg(feature = "ffi")]
mod foreign;
mod handle;
pub(crate) mod hooks;
mod instance;
mod message;
mod object;
mod patch;
#[cfg(feature = "c-exports")]
mod plugin;
mod reflect;
mod root;
pub(crate) mod signature_check;
mod value;
pub(crate) mod variadic;

pub(crate) use {
    boundary::{catch_and_log_exception, catch_exception, throw_error, unwind_with_error},
    handle::autorelease_unless_deallocating,
    root::copy_to_autoreleased_buffer,
    value::Family,
};

pub use arguments::Arguments;
pub use body::{ClassSide, Next, Outcome, Target};
pub use define::{ClassBuilder, ClassSymbol};
pub use defined::{Defined, Inherited};
pub use dynamic::Dynamic;
pub use error::{Error, ErrorKind, Result};
pub use handle::{Retained, Shared, Weak, autoreleasepool};
pub use instance::Instance;
pub use message::Message;
pub use object::{Key, Object, ObjectType};
pub use patch::{Applied, Patch, Retired};
#[cfg(feature = "c-exports")]
pub use plugin::Plugin;
pub use reflect::ProtocolBuilder;
pub use value::{Plain, Returned, Value};
