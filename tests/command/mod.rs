//! Runs external commands that must succeed.

use std::process::Command;

/// Runs `command` and returns its stdout. Panics with its stderr if it fails.
pub fn capture_stdout(command: &mut Command) -> String {
    let output = command.output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
    assert!(status.success(), "{command:?}: {status}\n{errors}");
    String::from_utf8(output.stdout).unwrap()
}
