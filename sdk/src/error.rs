//! Errors from unpacking the runtime and from compiling.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::{fmt, io};

use crate::Compiler;

/// A failure to unpack the runtime or to compile against it.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The user has no cache directory.
    #[error("cannot unpack the runtime: no cache directory; set HOME or XDG_CACHE_HOME")]
    NoCacheDir,
    /// The user has no data directory.
    #[error("cannot unpack the runtime: no data directory; set HOME or XDG_DATA_HOME")]
    NoDataDir,
    /// The runtime could not be written.
    #[error("cannot unpack the runtime in {dir}: {cause}")]
    Unpack {
        /// The directory that holds the prefixes.
        dir: PathBuf,
        /// The underlying I/O error.
        cause: io::Error,
    },
    /// A temporary directory could not be created.
    #[error("cannot create a temporary directory in {parent}: {cause}")]
    TemporaryDirectory {
        /// The directory that would contain it.
        parent: PathBuf,
        /// The underlying I/O error.
        cause: io::Error,
    },
    /// The compiler is not on the `PATH`.
    #[error("{0} is not installed; on Debian or Ubuntu, run `sudo apt-get install {package}`", package = .0.package_name())]
    MissingCompiler(Compiler),
    /// The compiler could not be spawned.
    #[error("cannot start {compiler}: {cause}")]
    Spawn {
        /// The name or path of the compiler's executable.
        compiler: String,
        /// The underlying I/O error.
        cause: io::Error,
    },
    /// The compiler driver failed to find or start a tool, or to optimize.
    #[error(transparent)]
    Driver(#[from] hotsend_cc::driver::Error),
    /// The optimizer was requested under an emulator, without a driver for the host.
    #[error("under an emulator, the optimizer requires HOTSEND_HOST_DRIVER; see .ci/test-aarch64")]
    NoHostDriver,
    /// A static link was requested, and the prefix has no archive for it.
    #[error("a static link requires `--bare` and the libobjc.a that `make install` installs")]
    NoStaticLibrary,
    /// The directory of the libraries cannot be expressed as a run path.
    #[error("a run path cannot include {0}, which contains `:` or `$`; set XDG_DATA_HOME")]
    InvalidRunPath(PathBuf),
    /// The compiler or the linker exited with an error.
    #[error("compilation failed ({status}): {command}\n{diagnostics}")]
    Compile {
        /// The command line.
        command: String,
        /// The compiler's exit status.
        status: ExitStatus,
        /// The compiler's standard error output.
        diagnostics: String,
    },
}

/// Delegates to `Display`, so that `unwrap` prints compiler diagnostics with their line breaks.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
