//! `hotsend cc` and `hotsend c++`: clang's command line, for this runtime and its optimizer.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use hotsend_sdk::{Clang, Sdk, expand_arguments};

/// The shell's exit status for a process that a signal ended is this plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;

// Clap would parse only the options that precede clang's, so `run_cc` extracts these two.
#[derive(clap::Args)]
#[command(after_help = "\
Options among ARGS that are not passed to clang:
      --bare                Link the runtime without Foundation
      --compiler <COMMAND>  The clang to run [default: CC if it is a clang, or the newest on PATH]

The diagnostics and the exit status are clang's.")]
pub struct Args {
    /// Clang's arguments, as in `-O2 -fobjc-arc main.m -o main`
    #[arg(
        value_name = "ARGS",
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    arguments: Vec<OsString>,
}

/// Runs clang, as `clang++` if `is_cxx` is `true`.
pub fn run_cc(args: &Args, is_cxx: bool) -> Result<ExitCode> {
    let (mut clang_args, mut compiler, mut foundation) = (Vec::new(), None, true);
    let mut arguments = expand_arguments(args.arguments.iter().cloned()).into_iter();
    while let Some(arg) = arguments.next() {
        if arg == "--bare" {
            foundation = false;
        } else if arg == "--compiler" {
            compiler = Some(arguments.next().context("--compiler requires a value")?);
        } else if let Some(value) = arg.as_bytes().strip_prefix(b"--compiler=") {
            compiler = Some(OsStr::from_bytes(value).into());
        } else {
            clang_args.push(arg);
        }
    }
    let clang = Clang::select(compiler.as_deref())?;
    let clang = clang.with_args(is_cxx.then_some("--driver-mode=g++"));
    let status = Sdk::open_persistent()?.run_cc(&clang, &clang_args, foundation)?;
    let signal_status = SIGNAL_STATUS_BASE + status.signal().unwrap_or_default();
    Ok((status.code().unwrap_or(signal_status) as u8).into())
}
