//! An Objective-C runtime whose classes can be changed while every core is sending messages.
//!
//! Start with [`Class::define`], [`Message`] and [`Patch`].
//!
#![doc = include_str!("../docs/embedding.md")]
// The parts of the core that only Foundation or the C entry points use are dead code without them.
#![cfg_attr(not(feature = "foundation"), allow(dead_code, unused_imports))]

// The architectural layers, highest first. Each depends only on those listed after it.
#[cfg(feature = "foundation")]
pub mod foundation;

#[cfg(feature = "foundation")]
mod ext;

#[cfg(feature = "c-exports")]
mod capi;

mod api;

#[cfg(feature = "c-exports")]
mod load;

mod process;

mod exception;
mod object;

mod dispatch;

#[cfg(feature = "ffi")]
mod ffi;

mod class;

mod abi;
pub mod encoding;
mod selector;

mod arch;
mod diagnostics;
mod sync;

mod cancellation;

#[cfg(feature = "c-exports")]
pub use api::Plugin;
pub use api::{
    Applied, Arguments, ClassBuilder, ClassSide, ClassSymbol, Defined, Dynamic, Error, ErrorKind,
    Inherited, Instance, Key, Message, Next, Object, ObjectType, Outcome, Patch, Plain,
    ProtocolBuilder, Result, Retained, Retired, Returned, Shared, Target, Value, Weak,
    autoreleasepool,
};
pub use class::{
    Class, ClassError, Description, Imp, Ivar, Method, Ownership, Property, Protocol, Requirement,
};
pub use selector::Sel;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
