//! Runs the examples, behaviour tests and tutorial programs through `hotsend run`.

mod test_directory;

use std::fs;
use std::path::{Path, PathBuf};

use test_directory::TestDirectory;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn list_sources(dir: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(Path::new(ROOT).join(dir)).unwrap();
    let files = files.map(|file| file.unwrap().path());
    let sources = Vec::from_iter(files.filter(|path| path.extension() == Some("m".as_ref())));
    assert!(!sources.is_empty());
    sources
}

fn mask_addresses(text: &str) -> String {
    let mut parts = text.split("0x");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        text + "0x…" + part.trim_start_matches(|character: char| character.is_ascii_hexdigit())
    })
}

#[test]
fn example_stdout_matches_output_comment() {
    for path in list_sources("examples") {
        let source = fs::read_to_string(&path).unwrap();
        let (_, expected) = source
            .split_once("\n// Output:")
            .expect("the example has an `// Output:` comment");
        let stdout = TestDirectory::new().capture_stdout(&["run", path.to_str().unwrap()]);
        assert_eq!(
            mask_addresses(&stdout),
            expected.replace("\n// ", "\n")[1..],
            "{path:?}"
        );
    }
}

#[test]
fn nsobject_subclasses_match_apple_runtime_behaviour() {
    let include_flag = format!("-I{ROOT}/tests/objc");
    for path in list_sources("cli/tests/behaviour") {
        for arc_flag in ["--arc", "--no-arc"] {
            TestDirectory::new().capture_stdout(&[
                "run",
                arc_flag,
                "-X",
                &include_flag,
                path.to_str().unwrap(),
            ]);
        }
    }
}

/// Each benchmark program verifies its own results.
#[test]
fn foundation_benchmarks_run_successfully() {
    let count_output_lines = |file: &str, arguments: &[&str]| {
        let source = format!("{ROOT}/benches/foundation/{file}");
        let command = [&["run", "--no-arc", &source, "--"], arguments].concat();
        TestDirectory::new()
            .capture_stdout(&command)
            .lines()
            .count()
    };
    assert_eq!(count_output_lines("workloads.m", &["--check"]), 103);
    assert_eq!(count_output_lines("json_sizes.m", &["1"]), 2);
}

/// Removes the `NSLog` prefix from `line`: the date, the time, and `program[process:thread]`.
fn strip_nslog_prefix<'a>(line: &'a str, program: &str) -> &'a str {
    let after_name = line.split_once(&format!(" {program}["));
    after_name
        .and_then(|parts| parts.1.split_once("] "))
        .map_or(line, |parts| parts.1)
}

/// Runs the tutorial `program`, written for Apple's Foundation, and asserts it logs `expected`.
fn check_tutorial(program: &str, expected: &str) {
    let source = format!("{ROOT}/cli/tests/tutorials/{program}.m");
    let output = TestDirectory::new().run_command(&["run", &source]);
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{}\n{log}", output.status);
    let log = mask_addresses(&log);
    let lines = Vec::from_iter(log.lines().map(|line| strip_nslog_prefix(line, program)));
    let expected = mask_addresses(expected);
    assert_eq!(lines, Vec::from_iter(expected.lines()));
}

macro_rules! tutorials {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_tutorial(stringify!($name), include_str!(concat!("tutorials/", stringify!($name), ".expected")));
        }
    )*};
}

tutorials! {
    associated_objects auto_coding dynamic_class forwarding introspection
    json_model kvc_kvo proxies safe_collections swizzle_tracking threads
}
