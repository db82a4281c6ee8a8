//! Helpers for tests of `hotsend exec`.

use std::path::{Path, PathBuf};
use std::process::Command;

use hotsend_sdk::Sdk;

const TEMP_DIRECTORY: &str = env!("CARGO_TARGET_TMPDIR");

/// Returns the command `hotsend exec --`, to which the caller appends the program.
pub fn create_exec_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hotsend"));
    command
        .args(["exec", "--"])
        .env("XDG_CACHE_HOME", TEMP_DIRECTORY)
        .env_remove("LD_LIBRARY_PATH");
    command
}

/// Returns the SDK prefix that [`create_exec_command`] uses.
pub fn unpack_sdk() -> Sdk {
    Sdk::unpack_in(Path::new(TEMP_DIRECTORY).join("hotsend")).unwrap()
}

/// Returns the path of the file `name` under `tests/`.
pub fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(name)
}

/// Runs the shell `script` in `dir` and asserts that it succeeds.
pub fn run_shell_script(dir: &Path, script: &str) {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(dir)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{script}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
