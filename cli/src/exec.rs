//! `hotsend exec`: replaces this process with a program that loads hotsend as its libobjc.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use elf::ElfStream;
use elf::abi::DT_RPATH;
use elf::endian::AnyEndian;
use hotsend_sdk::Sdk;

const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// The shell's exit statuses for a program that cannot be executed, and for one that is not found.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
#[command(
    after_help = "The program replaces this process, so the exit status and signals are \
    its own. If it cannot start, the status is 127 for a missing program, and otherwise 126 or 2."
)]
pub struct Args {
    /// The program and its arguments. PATH is searched unless the name contains a slash
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run_exec(args: &Args) -> Result<ExitCode> {
    let (program, arguments) = args
        .command
        .split_first()
        .context("missing PROGRAM argument")?;
    let sdk = Sdk::unpack()?;
    if let Some(file) = find_executable(program) {
        check_redirection(&file, &sdk, &build_search_path(&sdk)?)
            .with_context(|| format!("{} would not run on hotsend", file.display()))?;
    }
    replace_process(Command::new(program).args(arguments), program, &sdk)
}

/// Executes `command` with the libraries of `sdk`. Returns only if the program cannot start.
pub fn replace_process(command: &mut Command, program: &OsStr, sdk: &Sdk) -> Result<ExitCode> {
    // The lock keeps the library on disk for child processes.
    keep_open_across_exec(sdk);

    let error = command.env(SEARCH_PATH, build_search_path(sdk)?).exec();
    let status = if error.kind() == ErrorKind::NotFound {
        NOT_FOUND
    } else {
        CANNOT_RUN
    };
    crate::print_error(
        &anyhow::Error::new(error).context(format!("cannot run {}", program.display())),
    );
    Ok(status.into())
}

/// Creates a duplicate of the descriptor of `file` that is not closed on `exec`.
pub fn keep_open_across_exec(file: impl AsFd) {
    // SAFETY: `file` keeps the descriptor open during this call.
    unsafe { libc::dup(file.as_fd().as_raw_fd()) };
}

/// Returns the `LD_LIBRARY_PATH` value: the directories of `sdk`, then the inherited ones.
fn build_search_path(sdk: &Sdk) -> Result<OsString> {
    let prefix = sdk.prefix();
    ensure!(
        !prefix
            .as_os_str()
            .as_bytes()
            .iter()
            .any(|byte| b":;$".contains(byte)),
        "{SEARCH_PATH} cannot include {}, which contains `:`, `;` or `$`; set XDG_CACHE_HOME to another directory",
        prefix.display()
    );
    // An empty entry would mean the current directory.
    let inherited = env::var_os(SEARCH_PATH).filter(|path| !path.is_empty());
    let inherited = inherited.iter().flat_map(env::split_paths);
    Ok(env::join_paths(
        sdk.search_path().into_iter().chain(inherited),
    )?)
}

/// Returns the path of the file that `exec` will run for `program`.
fn find_executable(program: &OsStr) -> Option<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return Some(program.into());
    }
    let is_executable = |file: &PathBuf| {
        file.metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH")?)
        .map(|dir| dir.join(program))
        .find(is_executable)
}

/// Returns an error if the dynamic linker would load another libobjc despite `search_path`.
fn check_redirection(file: &Path, sdk: &Sdk, search_path: &OsStr) -> Result<()> {
    let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file()) else {
        return Ok(());
    };
    // SAFETY: `getuid` and `getgid` have no preconditions.
    let (user, group) = unsafe { (libc::getuid(), libc::getgid()) };
    let is_privileged = metadata.mode() & libc::S_ISUID != 0 && metadata.uid() != user
        || metadata.mode() & libc::S_ISGID != 0 && metadata.gid() != group;
    ensure!(
        !is_privileged,
        "the program is set-user-ID or set-group-ID, so {SEARCH_PATH} is ignored"
    );

    if has_rpath(file) == Some(true) {
        let ldd_output = Command::new("ldd")
            .arg("--")
            .arg(file)
            .env(SEARCH_PATH, search_path)
            .output();
        let ldd_output = ldd_output
            .context("cannot run ldd to resolve the program's RPATH")?
            .stdout;
        let sdk_prefix = sdk.prefix().to_string_lossy();
        let is_other_runtime =
            |line: &&str| line.starts_with("libobjc.so.") && !line.contains(&*sdk_prefix);
        if let Some(line) = String::from_utf8_lossy(&ldd_output)
            .lines()
            .map(str::trim)
            .find(is_other_runtime)
        {
            bail!(
                "the program's RPATH takes precedence over {SEARCH_PATH} ({line}); `chrpath --convert` converts it to a RUNPATH"
            );
        }
    }
    Ok(())
}

/// Returns whether `file` has a `DT_RPATH` entry, or `None` if it is not a dynamic ELF file.
fn has_rpath(file: &Path) -> Option<bool> {
    let mut program = ElfStream::<AnyEndian, _>::open_stream(File::open(file).ok()?).ok()?;
    Some(
        program
            .dynamic()
            .ok()??
            .iter()
            .any(|entry| entry.d_tag == DT_RPATH),
    )
}
