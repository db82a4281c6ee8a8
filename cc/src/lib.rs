//! The optimizer behind `hotsend cc`. `docs/compiler.md` explains the generated code.
//!
//! ```text
//! clang -O2 -c -emit-llvm -Xclang -disable-llvm-passes a.m      bitcode for `Llvm::optimize`
//! clang -O2 -c -Xclang -disable-llvm-passes optimized.bc        machine code from its result
//! ```
//!
//! [`Llvm::optimize`] runs LLVM's pipeline itself. Sanitizers and profile instrumentation are
//! passes of clang's own pipeline, so for those the second command omits `-disable-llvm-passes`.

#![allow(clippy::mutable_key_type, reason = "an LLVM handle hashes by address")]

mod arc;
mod control_flow;
pub mod driver;
#[allow(dead_code, reason = "only the runtime reads `GuardDescriptor`")]
#[path = "../../src/abi/inline_layout.rs"]
mod layout;
mod llvm;
mod metadata;
mod pipeline;
mod runtime;
mod selectors;
mod sends;

use std::io;
use std::path::{Path, PathBuf};

use llvm::{Library, Module};

/// The oldest supported major version of clang and LLVM.
pub const MIN_LLVM_VERSION: u32 = 19;

/// An optimization level, as in clang's `-O` option.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum OptLevel {
    /// Only canonicalizes selectors.
    O0,
    /// `-O1`.
    O1,
    /// `-O2`.
    #[default]
    O2,
    /// `-O3`.
    O3,
    /// `-Os`.
    Os,
    /// `-Oz`.
    Oz,
}

/// The settings of [`Llvm::optimize`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The level at which clang generated the bitcode.
    pub opt_level: OptLevel,
    /// Runs LLVM's verifier after each stage.
    pub verify: bool,
}

/// The reason why a clang's LLVM cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    /// The compiler was not found, or is not an ELF executable.
    #[error("cannot read {}: {source}", path.display())]
    Unreadable {
        /// The path of the compiler.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The compiler has no dependency on a shared `libLLVM`.
    #[error("{} is not linked to a shared libLLVM", .0.display())]
    NoSharedLibrary(PathBuf),
    /// `dlopen` or `dlsym` failed.
    #[error("cannot load {library}: {message}")]
    LoadFailed {
        /// The file name of the library.
        library: String,
        /// The message from `dlerror`.
        message: String,
    },
    /// The library is older than [`MIN_LLVM_VERSION`].
    #[error("{0} is too old: the optimizer needs clang {MIN_LLVM_VERSION} or later")]
    TooOld(String),
}

/// A failure of [`Llvm::optimize`]. Each variant has LLVM's message.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `inputs` is empty.
    #[error("no bitcode input to optimize")]
    NoInput,
    /// The input with this index is not bitcode that this LLVM can read.
    #[error("cannot read bitcode input {0}: {1}")]
    InvalidBitcode(usize, String),
    /// The input with this index conflicts with an earlier one.
    #[error("cannot link bitcode input {0}: {1}")]
    Link(usize, String),
    /// LLVM rejected the target or a pass pipeline.
    #[error("cannot run LLVM's passes: {0}")]
    Passes(String),
    /// The verifier rejected the module.
    #[error("the optimizer generated invalid IR: {0}")]
    InvalidIr(String),
}

/// The `libLLVM` of one clang. It stays loaded for the process lifetime, and threads can share it.
pub struct Llvm(Library);

impl Llvm {
    /// Loads the `libLLVM` that the executable `clang_path` is linked to. A path without a
    /// directory is searched for in `PATH`.
    pub fn load(clang_path: impl AsRef<Path>) -> Result<Llvm, Unsupported> {
        Library::load(clang_path.as_ref()).map(Llvm)
    }

    /// Returns LLVM's major version.
    pub fn major_version(&self) -> u32 {
        self.0.major_version
    }

    /// Returns `true` if `bitcode` is Objective-C for the gnustep-2 ABI and a supported CPU.
    /// [`Llvm::optimize`] runs only LLVM's own passes on any other module.
    pub fn is_objective_c(&self, bitcode: &[u8]) -> Result<bool, Error> {
        Ok(pipeline::is_supported(&Module::link(&self.0, &[bitcode])?))
    }

    /// Links `inputs` into one module, optimizes it, and returns its bitcode. Each input is
    /// unoptimized bitcode from clang. External symbols stay external.
    pub fn optimize(
        &self,
        inputs: &[impl AsRef<[u8]>],
        options: Options,
    ) -> Result<Vec<u8>, Error> {
        let inputs: Vec<&[u8]> = inputs.iter().map(AsRef::as_ref).collect();
        let mut module = Module::link(&self.0, &inputs)?;
        pipeline::optimize_module(&mut module, options, inputs.len() > 1)?;
        Ok(module.write_bitcode())
    }
}
