//! Runs the `hotsend` command in a temporary directory.

#![allow(dead_code, reason = "each test program uses a subset of these helpers")]

#[path = "../../../tests/test_directory/mod.rs"]
mod fixture;

use std::process::{Command, Output};

pub use fixture::TestDirectory;

impl TestDirectory {
    pub fn create_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hotsend"));
        command.args(args).current_dir(self.path());
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.env("XDG_DATA_HOME", self.join_path("data"));
        command.env_remove("CC");
        command
    }

    pub fn run_command(&self, args: &[&str]) -> Output {
        self.create_command(args).output().unwrap()
    }

    /// Runs the command and returns its stdout. Asserts that it succeeds with an empty stderr.
    #[track_caller]
    pub fn capture_stdout(&self, args: &[&str]) -> String {
        let output = self.run_command(args);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && stderr.is_empty(),
            "{args:?}: {}\n{stderr}",
            output.status
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Asserts that `output` has `expected_status` and that its stderr contains `expected_message`.
#[track_caller]
pub fn assert_status_and_stderr(output: Output, expected_status: i32, expected_message: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(expected_status), "{stderr}");
    assert!(stderr.contains(expected_message), "{stderr}");
}
