//! The safe Rust API.

mod classes;
#[cfg(feature = "c-exports")]
mod compiled;
#[cfg(feature = "c-exports")]
mod compiler;
mod dynamic;
#[cfg(all(feature = "ffi", feature = "c-exports"))]
mod foreign;
mod forks;
#[cfg(feature = "foundation")]
mod foundation;
mod guards;
mod handles;
mod metaclasses;
#[cfg(feature = "foundation")]
mod models;
mod patches;
#[cfg(feature = "c-exports")]
mod plugins;
#[cfg(feature = "c-exports")]
mod races;
#[cfg(feature = "foundation")]
mod signatures;
mod support;
#[cfg(feature = "c-exports")]
mod unwinding;
