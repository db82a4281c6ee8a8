//! Loom models of the runtime's protocols. `README.md` lists them.
//!
//! The runtime's modules are compiled here from the production source files. Only
//! `sync::primitive` and the system calls differ: they are in `primitive/` of this crate.

// The unit tests in those files are `hotsend`'s, so `--all-targets` must find nothing here.
#![cfg(not(test))]

#[allow(unused, reason = "the models need only part of the runtime")]
#[path = "../../src"]
mod shipped {
    pub mod abi;
    pub mod arch;
    pub mod cancellation;
    pub mod class;
    pub mod diagnostics;
    pub mod dispatch;
    pub mod encoding;
    pub mod object;
    pub mod selector;
    pub mod sync;
}
use shipped::*;

mod arena;
mod execution;
mod models;
mod script;

pub use models::{Model, list_models};
