//! Checks that Debian's GCC-built programs behave identically on hotsend and on GCC's runtime.

mod common;
mod test_directory;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use common::{create_exec_command, get_fixture_path, run_shell_script, unpack_sdk};
use test_directory::TestDirectory;

/// Isolates the programs from the user's defaults database.
const CONFIGURATION: &str = "GNUSTEP_USER_DEFAULTS_DIR=:INTERNAL:\n";

/// The exit status, output and created files of a run.
#[derive(Debug, PartialEq)]
struct CommandOutput {
    status: Option<i32>,
    text: String,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl TestDirectory {
    /// Creates a directory with the files of `tests/debian/` in `in/`, and runs `script` there to
    /// generate additional input files. Programs run in `out/`.
    fn with_inputs(script: &str) -> Self {
        let directory = Self::new();
        fs::create_dir(directory.join_path("in")).unwrap();
        for file in fs::read_dir(get_fixture_path("debian"))
            .unwrap()
            .map(Result::unwrap)
        {
            fs::copy(
                file.path(),
                directory.join_path("in").join(file.file_name()),
            )
            .unwrap();
        }
        fs::write(directory.join_path("GNUstep.conf"), CONFIGURATION).unwrap();
        // GNUstep Base ignores a configuration file that other users can write.
        fs::set_permissions(
            directory.join_path("GNUstep.conf"),
            fs::Permissions::from_mode(0o600),
        )
        .unwrap();
        run_shell_script(&directory.join_path("in"), script);
        directory
    }

    /// Runs `command`. Returns its output and the path of the libobjc that it loaded.
    fn capture_output(&self, command: &mut Command) -> (CommandOutput, PathBuf) {
        let (out, log) = (self.join_path("out"), self.join_path("log"));
        fs::create_dir(&out).unwrap();
        fs::create_dir(&log).unwrap();
        let output = command
            .current_dir(&out)
            .env("GNUSTEP_CONFIG_FILE", self.join_path("GNUstep.conf"))
            .env("LC_ALL", "C.UTF-8")
            .env("LD_DEBUG", "libs")
            .env("LD_DEBUG_OUTPUT", log.join("linker"))
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));

        let log = String::from_utf8(take_files(&log).into_values().flatten().collect()).unwrap();
        let initialized_libraries = log
            .lines()
            .filter_map(|command_line| Some(command_line.split_once("calling init: ")?.1));
        let runtimes: Vec<_> = initialized_libraries
            .filter(|path| path.contains("libobjc"))
            .collect();
        assert_eq!(runtimes.len(), 1, "{runtimes:?}");
        let command_output = CommandOutput {
            status: output.status.code(),
            text: String::from_utf8_lossy_owned([output.stdout, output.stderr].concat()),
            files: take_files(&out),
        };
        (command_output, runtimes[0].into())
    }

    /// Runs `command_line` on both runtimes and asserts identical output. A trailing `<FILE`
    /// redirects stdin from that file in `in/`.
    fn run_on_both_runtimes(&self, command_line: &str) -> CommandOutput {
        let (arguments, input) = command_line
            .split_once(" <")
            .unwrap_or((command_line, "/dev/null"));
        let arguments: Vec<_> = arguments.split(' ').collect();
        let input = || File::open(self.join_path("in").join(input)).unwrap();
        let mut gcc_command = Command::new(arguments[0]);
        let (expected, gcc_library) = self.capture_output(
            gcc_command
                .args(&arguments[1..])
                .stdin(input())
                .env_remove("LD_LIBRARY_PATH"),
        );
        let (actual, hotsend_library) =
            self.capture_output(create_exec_command().args(&arguments).stdin(input()));
        assert_eq!(hotsend_library, unpack_sdk().gcc_library_path());
        assert_ne!(gcc_library, hotsend_library);
        assert_eq!(actual, expected, "{command_line}");
        actual
    }

    /// Runs `command_line` on both runtimes and asserts that it succeeds and prints `expected`.
    fn assert_prints(&self, command_line: &str, expected: &str) -> CommandOutput {
        let output = self.run_on_both_runtimes(command_line);
        assert!(
            output.status == Some(0) && output.text.contains(expected),
            "{command_line}: {}",
            output.text
        );
        output
    }
}

/// Removes `dir` and returns the contents of the files that it contained.
fn take_files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = WalkDir::new(dir)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        (
            path.strip_prefix(dir).unwrap().into(),
            fs::read(path).unwrap(),
        )
    };
    let files = paths.filter(|path| path.is_file()).map(read).collect();
    fs::remove_dir_all(dir).unwrap();
    files
}

#[test]
fn lsar_and_unar_match_gcc_runtime() {
    let directory = TestDirectory::with_inputs(
        "mkdir -p tree/deep; seq 50000 >tree/deep/numbers; cp foundation.m tree/naïve.m
         zip -qr a.zip tree; zip -qrP secret locked.zip tree; 7zr a a.7z tree
         tar cf a.tar tree; gzip -k a.tar; bzip2 -k a.tar; xz -k a.tar
         head -c 20000 a.zip >cut.zip",
    );
    let tree = take_files(&directory.join_path("in/tree"));
    for archive in [
        "a.zip",
        "a.7z",
        "a.tar",
        "a.tar.gz",
        "a.tar.bz2",
        "a.tar.xz",
        "locked.zip",
    ] {
        directory.assert_prints(
            &format!("lsar -p secret -l ../in/{archive}"),
            "deep/numbers",
        );
        let unpacked =
            directory.assert_prints(&format!("unar -p secret ../in/{archive}"), "Successfully");
        assert!(unpacked.files.values().eq(tree.values()), "{archive}");
    }
    // These commands throw exceptions.
    for command_line in [
        "unar ../in/cut.zip",
        "unar -p wrong ../in/locked.zip",
        "lsar ../in/Shape.h",
    ] {
        assert_eq!(
            directory.run_on_both_runtimes(command_line).status,
            Some(1),
            "{command_line}"
        );
    }
}

#[test]
fn plutil_and_plparse_match_gcc_runtime() {
    let directory = TestDirectory::with_inputs("echo '{ open = (' >broken.plist");
    directory.assert_prints("plparse ../in/settings.plist", "a dictionary");
    assert!(
        directory
            .run_on_both_runtimes("plparse ../in/broken.plist")
            .text
            .contains("line")
    );
    // Debian's plutil can read only its standard input, on GCC's runtime too.
    directory.assert_prints("plutil -p - <settings.plist", "three");
    let xml = directory.assert_prints(
        "plutil -convert xml1 -o - - <settings.plist",
        "<string>Zoë</string>",
    );
    fs::write(directory.join_path("in/settings.xml"), xml.text).unwrap();
    directory.assert_prints("plutil -convert binary1 -o - - <settings.xml", "bplist00");
}

#[test]
fn autogsdoc_matches_gcc_runtime() {
    let directory = TestDirectory::with_inputs("");
    let output = directory.assert_prints(
        "autogsdoc -Project Shapes -DocumentationDirectory . ../in/Shape.h",
        "",
    );
    let page = String::from_utf8_lossy(&output.files[Path::new("Shape.html")]);
    assert!(page.contains("Multiplies each side"), "{page}");
}

#[test]
fn gnustep_base_program_matches_gcc_runtime() {
    let directory = TestDirectory::with_inputs(
        "gcc -std=gnu11 $(gnustep-config --objc-flags) foundation.m $(gnustep-config --base-libs) -o foundation",
    );
    directory.assert_prints("../in/foundation", include_str!("debian/foundation.txt"));
}
