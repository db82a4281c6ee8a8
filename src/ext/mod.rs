//! The unsafe extension interface: what a class library needs beyond the public API.
//!
//! A class library imports only the public API and these modules, and the runtime calls it only
//! through [`hooks`]. Each item is listed by name, so this directory is the complete interface.

pub mod class;
pub mod diagnostics;
pub mod encoding;
pub mod exception;
pub mod export;
pub mod extension_slot;
pub mod ffi;
pub mod hooks;
pub mod object;
pub mod send;
pub mod sync;
pub mod thread;
