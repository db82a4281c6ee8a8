//! Tests `hotsend demo` and `hotsend stress` on hotsend and on runtimes with an injected fault.

mod test_directory;

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use hotsend_sdk::Sdk;
use serde_json::Value;

use test_directory::TestDirectory;

impl TestDirectory {
    /// Creates a directory in which `faulty.so` is a runtime with `fault` injected.
    fn with_fault(fault: &str) -> Self {
        let directory = Self::new();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faulty.c");
        let sdk = Sdk::unpack_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let build = sdk.new_build().source(source).arg(format!("-D{fault}"));
        let build = build.args(["-w", "-Wl,--no-as-needed"]);
        build
            .link_shared_library(directory.join_path("faulty.so"))
            .unwrap();
        directory
    }

    /// Runs the command, asserts `expected_status`, and returns stdout followed by stderr.
    fn run_command_line(&self, args: &str, expected_status: i32) -> String {
        let output = self.run_command(&Vec::from_iter(args.split_whitespace()));
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(
            output.status.code(),
            Some(expected_status),
            "{args}\n{text}"
        );
        text
    }

    fn run_stress_json(&self, args: &str, expected_status: i32) -> Value {
        let report = self.run_command_line(&format!("stress --json {args}"), expected_status);
        serde_json::from_str::<Value>(&report).unwrap()["runs"].take()
    }
}

#[test]
fn demo_passes_and_omits_escape_codes_when_piped() {
    let text = TestDirectory::new().run_command_line("", 0);
    assert!(
        text.contains("violations: 0") && !text.contains(['\x1b', '\r']),
        "{text}"
    );
}

#[test]
fn demo_detects_each_injected_fault() {
    for (fault, row) in [
        ("STALE", "replacements"),
        ("TORN", "exchanges"),
        ("LOST_ADD", "additions"),
    ] {
        let text = TestDirectory::with_fault(fault).run_command_line("demo --runtime faulty.so", 1);
        let failed = |line: &str| line.contains("FAIL") && line.contains(row);
        assert!(text.lines().any(failed), "{text}");
    }
}

#[test]
fn every_suite_passes_on_hotsend() {
    let runs = TestDirectory::new().run_stress_json("--duration 50ms", 0);
    assert_eq!(runs.as_array().unwrap().len(), hotsend_stress::SUITES.len());
    for run in runs.as_array().unwrap() {
        assert!(run["verdict"] == "pass" && run["calls"] != 0, "{run:#}");
    }
}

#[test]
fn run_without_evidence_is_inconclusive() {
    let directory = TestDirectory::new();
    for (args, required_option) in [
        ("--suite exchange --writes 0", "--writes 1 or more"),
        ("--suite exchange --writes 100", "--writes 99 or less"),
        ("--suite random --writes 0", "--writes 1 or more"),
        ("--suite synchronized --threads 1", "--threads 2 or more"),
    ] {
        let run = &directory.run_stress_json(&format!("--duration 10ms {args}"), 3)[0];
        assert_eq!(run["verdict"], "inconclusive", "{run:#}");
        let message = run["message"].as_str().unwrap();
        assert!(message.ends_with(required_option), "{run:#}");
    }
}

#[test]
fn contention_suites_detect_polling_waiters() {
    let args = "--runtime faulty.so --suite contention-waiters --timeout 2s";
    let run = &TestDirectory::with_fault("POLLING").run_stress_json(args, 1)[0];
    assert_eq!(run["verdict"], "slow", "{run:#}");
    assert_eq!(
        run["message"],
        "blocked threads used CPU time: @synchronized"
    );
}

#[test]
fn stress_reports_crash_hang_and_leak() {
    for (fault, options, expected_status) in [
        ("CRASH", "", "crash"),
        ("HANG", "--duration 10ms --timeout 2s", "hang"),
        ("LEAK", "--duration 2s --leak-allowance 1", "leak"),
    ] {
        let args = format!("--runtime faulty.so --suite exchange --writes 100 {options}");
        let run = &TestDirectory::with_fault(fault).run_stress_json(&args, 1)[0];
        assert_eq!(run["verdict"], expected_status, "{run:#}");
        let is_in_exchange = |thread: &Value| thread["inside"] == "method_exchangeImplementations";
        assert_eq!(
            run["threads"]
                .as_array()
                .unwrap()
                .iter()
                .any(is_in_exchange),
            fault != "LEAK"
        );
    }
}

#[test]
fn stress_shrinks_saves_checks_and_replays_violation() {
    let directory = TestDirectory::with_fault("STALE");
    let args = "--runtime faulty.so --suite random --threads 1 --seed 1 --duration 60s --save .";
    let evidence = &directory.run_stress_json(args, 1)[0]["evidence"];
    assert!(
        evidence["history"]["calls"].as_array().unwrap().len() <= 4,
        "{evidence:#}"
    );
    assert!(evidence["recurrences"] != 0 && evidence["recurrences"] == evidence["replays"]);

    assert!(
        directory
            .run_command_line("stress --check history-1.json", 1)
            .contains("• set ")
    );
    directory.run_command_line(
        "stress --replay history-1.json --duration 50ms --runtime faulty.so",
        1,
    );
    directory.run_command_line("stress --replay history-1.json --duration 50ms", 0);
}

#[test]
fn stress_reports_invalid_arguments() {
    let directory = TestDirectory::new();
    fs::write(
        directory.join_path("notes.txt"),
        "not a library\n".repeat(20),
    )
    .unwrap();
    for (args, expected_error) in [
        ("--runtime missing.so", "No such file"),
        (
            "--runtime notes.txt",
            "notes.txt is not an Objective-C runtime",
        ),
        ("--suite exchang", "'exchange"),
        ("--threads 0", "1..=256"),
        ("--threads 257", "1..=256"),
        ("--writes 101", "0..=100"),
        ("--duration 100years", "from 10ms to 30days"),
        ("--check notes.txt", "malformed, or not a history"),
        ("--save notes.txt", "cannot save in notes.txt"),
    ] {
        let text = directory.run_command_line(&format!("stress {args}"), 2);
        assert!(text.contains(expected_error), "{args}: {text}");
    }
}

#[test]
fn killing_runner_terminates_worker() {
    fn poll_until_some<T>(mut poll: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(value) = poll() {
                return value;
            }
            assert!(start.elapsed() < Duration::from_secs(60));
            thread::sleep(Duration::from_millis(10));
        }
    }
    let directory = TestDirectory::new();
    let mut command =
        directory.create_command(&["stress", "--suite", "exchange", "--duration", "10min"]);
    let mut runner = command.stdout(Stdio::null()).spawn().unwrap();
    let read_cmdline =
        |worker: &str| fs::read_to_string(format!("/proc/{worker}/cmdline")).unwrap_or_default();
    let worker = poll_until_some(|| {
        let children =
            fs::read_to_string(format!("/proc/{0}/task/{0}/children", runner.id())).ok()?;
        Some(children.trim().to_owned()).filter(|worker| read_cmdline(worker).contains("Suite"))
    });
    runner.kill().unwrap();
    runner.wait().unwrap();
    poll_until_some(|| read_cmdline(&worker).is_empty().then_some(()));
}

#[test]
fn documentation_lists_every_suite() {
    let (manual, list) = (
        include_str!("../../docs/stress.md"),
        TestDirectory::new().run_command_line("stress --list", 0),
    );
    assert!(
        manual.contains(&list),
        "docs/stress.md must contain:\n{list}"
    );
}
