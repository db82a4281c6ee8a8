//! `hotsend run`: compiles a program and replaces this process with it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use hotsend_sdk::{Sdk, TemporaryDirectory};

use crate::{compile, exec};

#[derive(clap::Args)]
#[command(
    after_help = "The program replaces this process, so the exit status and signals are \
    its own. If it does not compile, the status is 2."
)]
pub struct Args {
    /// The program's sources, and any object files or libraries
    #[arg(value_name = "FILE", required_unless_present = "arguments")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: compile::Options,
    /// The program's arguments. If FILE is omitted, the first argument is the source file
    #[arg(value_name = "ARGS", last = true)]
    arguments: Vec<OsString>,
}

pub fn run_program(args: &Args) -> Result<ExitCode> {
    let sdk = Sdk::unpack()?;
    let (files, arguments) = match (&args.files[..], &args.arguments[..]) {
        // A file whose name starts with a dash can only follow `--`.
        ([], [file, arguments @ ..]) => (vec![file.into()], arguments),
        (files, arguments) => (files.to_vec(), arguments),
    };
    let name = files[0].file_stem().unwrap_or("program".as_ref());
    let (path, file) = build_program(&files, name, &args.options, &sdk)?;
    exec::keep_open_across_exec(&file);
    exec::replace_process(Command::new(path).arg0(name).args(arguments), name, &sdk)
}

/// Returns the path of the executable, and a file that must stay open while it runs.
fn build_program(
    files: &[PathBuf],
    name: &OsStr,
    options: &compile::Options,
    sdk: &Sdk,
) -> Result<(PathBuf, File)> {
    let dir = TemporaryDirectory::new()?;
    let path = dir.path().join("program");
    let build = options.create_build(sdk)?.optimizer(true);
    let link = options.compile_sources(build, files, dir.path())?;
    // With `-rdynamic`, plug-ins can use the program's classes.
    let link_result = link.arg("-rdynamic").link_executable(&path);
    compile::report_diagnostics(link_result, "the program does not link")?;
    // A profiler reads the executable after the program has ended, so it is kept in the cache.
    sdk.store_program(&path, name)
        .or_else(|_| copy_to_memory(&path))
}

/// Copies the executable `path` to a memfd, for a cache that is read-only or full.
fn copy_to_memory(path: &Path) -> Result<(PathBuf, File)> {
    // The descriptor stays open in the program, so a debugger can read it from `/proc/self/fd`.
    // SAFETY: the name is a null-terminated string.
    let descriptor = unsafe { libc::memfd_create(c"program".as_ptr(), 0) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error()).context("memfd_create failed for the program");
    }
    // SAFETY: `descriptor` is open, was just created, and has no other owner.
    let mut program = unsafe { File::from_raw_fd(descriptor) };
    io::copy(&mut File::open(path)?, &mut program)?;
    Ok((
        format!("/proc/self/fd/{}", program.as_raw_fd()).into(),
        program,
    ))
}
