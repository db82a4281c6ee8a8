//! Support for running under an emulator, where the host's tools target a different architecture.

use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;

/// Returns the emulator that runs this process: the value of `HOTSEND_EMULATOR`, for example
/// `qemu-aarch64`.
///
/// If it is set, a [`Build`](crate::Build) cross-compiles for this process's architecture.
pub fn detect_emulator() -> Option<OsString> {
    env::var_os("HOTSEND_EMULATOR")
}

/// Returns a command that runs the program at `path`, which is built for this process's
/// architecture. The command uses the emulator if [`detect_emulator`] returns one.
pub fn create_target_command(path: impl AsRef<OsStr>) -> Command {
    let Some(emulator) = detect_emulator() else {
        return Command::new(path);
    };
    let mut command = Command::new(emulator);
    command.arg(path);
    command
}

/// Returns the target triple to cross-compile for, or `None` to use the compiler's default.
pub(crate) fn detect_cross_target() -> Option<String> {
    detect_emulator().map(|_| format!("{}-linux-gnu", env::consts::ARCH))
}
