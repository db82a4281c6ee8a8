//! Embeds hotsend's C library and headers, and compiles programs against them.
//!
//! The library is built from the workspace in this crate's own profile and embedded, so a
//! program that uses this crate needs nothing installed but clang.
//!
//! ```
//! use hotsend_sdk::Sdk;
//!
//! let dir = tempfile::tempdir()?;
//! let (source, program) = (dir.path().join("main.c"), dir.path().join("main"));
//! std::fs::write(&source, "int main(void) { return 7; }")?;
//!
//! let sdk = Sdk::unpack_in(dir.path())?;
//! sdk.new_build().source(&source).opt_level(2).link_executable(&program)?;
//! assert_eq!(hotsend_sdk::create_target_command(&program).status()?.code(), Some(7));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(unsafe_code)]

mod build;
mod cache;
mod cc;
mod emulator;
mod error;
mod prefix;
mod temporary_directory;
mod toolchain;

pub use build::Build;
pub use emulator::{create_target_command, detect_emulator};
pub use error::Error;
pub use hotsend_cc::driver::Clang;
pub use hotsend_cc::driver::response_file::expand_arguments;
pub use prefix::Sdk;
pub use temporary_directory::TemporaryDirectory;
pub use toolchain::{Abi, Compiler, Language, Toolchain};
