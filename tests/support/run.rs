//! Runs a built program, and checks its exit status and stderr.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use super::{Result, Source};

/// The status with which `timeout` reports that it stopped its command.
const TIMED_OUT: i32 = 124;

const VALGRIND: [&str; 9] = [
    "valgrind",
    "--quiet",
    "--error-exitcode=99",
    "--exit-on-first-error=yes",
    "--leak-check=full",
    "--show-leak-kinds=definite",
    "--errors-for-leak-kinds=definite",
    "--child-silent-after-fork=yes",
    // Otherwise a spinning thread can starve the one it waits for.
    "--fair-sched=yes",
];

/// Runs `executable` in its own directory, where its plug-ins are.
pub fn run_program(executable: &Path, program: &Source) -> Result<()> {
    let (seconds, wrapper) = match env::var_os("HOTSEND_VALGRIND") {
        Some(_) => ("600", &VALGRIND[..]),
        None if hotsend_sdk::detect_emulator().is_some() => ("600", &[][..]),
        None => ("60", &[][..]),
    };
    let output = Command::new("timeout")
        .args(["--kill-after=5", seconds])
        .args(wrapper)
        .args(hotsend_sdk::detect_emulator())
        .arg(executable)
        .current_dir(executable.with_file_name(""))
        // It would take precedence over the executable's run path.
        .env_remove("LD_LIBRARY_PATH")
        .output()?;

    let status = output.status;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let failure = if status.code() == Some(TIMED_OUT) {
        format!("did not finish in {seconds} s")
    } else if program.aborts && status.signal() != Some(libc::SIGABRT) {
        format!("should have aborted, but ended with {status}")
    } else if !program.aborts && !status.success() {
        format!("ended with {status}")
    } else if let Some(expected) = program
        .expected_messages
        .iter()
        .find(|message| !stderr.contains(*message))
    {
        format!("did not write `{expected}` to stderr")
    } else if program.expected_messages.is_empty() && !stderr.is_empty() {
        "wrote to stderr".into()
    } else {
        return Ok(());
    };
    let stdout = String::from_utf8_lossy(&output.stdout);
    Err(format!("{failure}\n{stdout}{stderr}").into())
}
