//! Mutation testing: `make faults` injects each fault of `faults.toml` into a copy of the source,
//! and expects the listed checks to fail.
//!
//! All faults that models detect are injected into one copy, each behind a run-time switch, so one
//! build suffices. Without `--ignored`, this only checks that the list is consistent with the
//! source, the models and the documentation.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{LazyLock, Mutex};

use libtest_mimic::{Arguments, Failed, Trial};
use serde::Deserialize;
use walkdir::WalkDir;

/// See the top of `faults.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    file: String,
    at: String,
    with: String,
    #[serde(default)]
    models: Vec<String>,
    unit_test: Option<String>,
    stress_suite: Option<String>,
}

static FAULTS: LazyLock<BTreeMap<String, Fault>> =
    LazyLock::new(|| toml::from_str(include_str!("../faults.toml")).unwrap());

/// The environment variable that holds the [index](find_fault_index) of the fault to enable.
const FAULT_VARIABLE: &str = "HOTSEND_FAULT";

fn find_fault_index(name: &str) -> usize {
    FAULTS.keys().position(|key| key == name).unwrap()
}

fn get_workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

impl Fault {
    /// Returns the byte range of `source` that the fault replaces. Matching ignores whitespace.
    fn find_span(&self, source: &str) -> Result<Range<usize>, String> {
        let strip_whitespace = |text: &str| text.split_whitespace().collect::<String>();
        let (at, stripped_source) = (strip_whitespace(&self.at), strip_whitespace(source));
        let (before, rest) = at.split_once('«').ok_or("no « in the pattern")?;
        let (marked, after) = rest.split_once('»').ok_or("no » in the pattern")?;
        let pattern = [before, marked, after].concat();
        let matches = Vec::from_iter(stripped_source.match_indices(&pattern));
        let [(start, _)] = matches[..] else {
            let (count, file) = (matches.len(), &self.file);
            return Err(format!("{count} matches in {file} for `{}`", self.at));
        };
        let offsets: Vec<usize> = source
            .match_indices(|character: char| !character.is_whitespace())
            .flat_map(|(offset, character)| offset..offset + character.len())
            .collect();
        let start = start + before.len();
        Ok(offsets[start]..offsets[start + marked.len() - 1] + 1)
    }

    /// Returns `true` if a check needs a build that has only this fault.
    fn needs_own_build(&self) -> bool {
        self.unit_test.is_some() || self.stress_suite.is_some()
    }

    fn read_source(&self) -> String {
        let source = fs::read_to_string(get_workspace_root().join(&self.file));
        source.unwrap_or_else(|error| panic!("{}: {error}", self.file))
    }
}

/// A copy of the workspace. Its build artifacts are reused across runs.
struct WorkspaceCopy(PathBuf);

impl WorkspaceCopy {
    fn new(name: &str) -> WorkspaceCopy {
        let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        if copy.exists() {
            fs::remove_dir_all(&copy).unwrap();
        }
        let entries = WalkDir::new(get_workspace_root())
            .into_iter()
            .filter_entry(|entry| {
                entry.file_name() != ".git" && !entry.path().join("CACHEDIR.TAG").exists()
            });
        for entry in entries.map(Result::unwrap) {
            let destination = copy.join(entry.path().strip_prefix(get_workspace_root()).unwrap());
            if entry.file_type().is_dir() {
                fs::create_dir_all(destination).unwrap();
            } else {
                fs::copy(entry.path(), destination).unwrap();
            }
        }
        WorkspaceCopy(copy)
    }

    /// Builds the test executable that `target` selects, and returns its path.
    fn build_test_executable(&self, target: &[&str]) -> PathBuf {
        let output = Command::new(env!("CARGO"))
            .current_dir(&self.0)
            .args(["test", "--locked", "--no-run", "--target-dir", "../faults"])
            .arg("--message-format=json-render-diagnostics")
            .args(target)
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "the workspace copy failed to build: {errors}"
        );
        serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter::<serde_json::Value>()
            .find_map(|message| Some(self.0.join(message.ok()?["executable"].as_str()?)))
            .expect("Cargo's output has no `executable` field")
    }
}

/// The models, built with `if switched_on { fault } else { original }` at every fault.
static SWITCHED_MODELS: LazyLock<PathBuf> = LazyLock::new(|| {
    let workspace_copy = WorkspaceCopy::new("faulty-models");
    let mut files = BTreeMap::<_, (String, Vec<_>)>::new();
    for (name, fault) in FAULTS.iter().filter(|entry| !entry.1.models.is_empty()) {
        let entry = files.entry(&fault.file);
        let (source, insertions) = entry.or_insert_with(|| (fault.read_source(), Vec::new()));
        let span = fault.find_span(source).unwrap();
        let prefix = format!(
            "(if crate::fault({}) {{ use crate::sync::Relaxed; {} }} else {{ ",
            find_fault_index(name),
            fault.with
        );
        // If two faults start at the same offset, the wider one must enclose the other.
        insertions.push((span.start, usize::MAX - span.end, prefix));
        insertions.push((span.end, 0, " })".to_owned()));
    }
    for (file, (mut source, mut insertions)) in files {
        insertions.sort();
        for (offset, _, text) in insertions.iter().rev() {
            source.insert_str(*offset, text);
        }
        fs::write(workspace_copy.0.join(file), source).unwrap();
    }
    let root = workspace_copy.0.join("loom-tests/src/lib.rs");
    // Caches an index, because a string would be allocated in one execution's arena.
    let switch = format!(
        "fn fault(index: usize) -> bool {{
            static ON: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
            *ON.get_or_init(|| std::env::var({FAULT_VARIABLE:?}).ok()?.parse().ok()) == Some(index)
        }}"
    );
    fs::write(&root, fs::read_to_string(&root).unwrap() + &switch).unwrap();
    workspace_copy.build_test_executable(&["--package", "loom-tests", "--test", "models"])
});

fn run_test_with_fault(program: &Path, test: &str, fault: &str) -> Output {
    let mut command = Command::new(program);
    command.args(["--exact", test, "--nocapture"]);
    command
        .env(FAULT_VARIABLE, find_fault_index(fault).to_string())
        .env("RUST_BACKTRACE", "0");
    command.output().unwrap()
}

/// Returns the failure message of `check`, or an error if it did not detect the fault.
fn extract_failure_message(check: &str, output: &Output) -> Result<String, String> {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = stderr.lines().skip_while(|line| !line.contains("panicked"));
    match lines.skip(1).find(|line| !line.is_empty()) {
        _ if output.status.success() => Err(format!("{check} does not detect the fault")),
        // A vacuous or nondeterministic model fails for a reason other than the fault.
        Some(line) if line.starts_with("vacuous") || line.contains("deterministic") => {
            Err(format!("{check}: {line}"))
        }
        Some(line) => Ok(format!("{check}: {line:.90}")),
        None => Ok(format!("{check}: {}", output.status)),
    }
}

/// Runs `suite` on the runtime of `workspace_copy`. Returns its message if it reports `WRONG`.
fn run_stress_suite(workspace_copy: &WorkspaceCopy, suite: &str) -> Result<String, Failed> {
    let status = Command::new(env!("CARGO"))
        .current_dir(&workspace_copy.0)
        .args(["build", "--quiet", "--locked", "--target-dir", "../faults"])
        .args(["--package", "hotsend-objc"])
        .status()?;
    assert!(status.success(), "the workspace copy failed to build");
    // Only the runtime is faulty, so the command reuses the workspace's own build.
    let output = Command::new(env!("CARGO"))
        .current_dir(get_workspace_root())
        .args(["run", "--quiet", "--locked", "--package", "hotsend-cli"])
        .args(["--", "stress", "--json", "--suite", suite, "--runtime"])
        .arg(workspace_copy.0.join("../faults/debug/libobjc.so"))
        .output()?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr))?;
    let run = &report["runs"][0];
    if run["verdict"] != "wrong" {
        return Err(format!("{suite} does not detect the fault: {run:#}").into());
    }
    Ok(format!("{suite}: {}", run["message"]))
}

fn check_fault_is_detected(name: &str, fault: &Fault) -> Result<(), Failed> {
    let mut results = Vec::new();
    for model in &fault.models {
        results.push(extract_failure_message(
            model,
            &run_test_with_fault(&SWITCHED_MODELS, model, name),
        ));
    }
    if fault.needs_own_build() {
        static COPY_LOCK: Mutex<()> = Mutex::new(());
        let _guard = COPY_LOCK.lock();
        let (workspace_copy, mut source) =
            (WorkspaceCopy::new("faulty-source"), fault.read_source());
        source.replace_range(fault.find_span(&source)?, &fault.with);
        fs::write(workspace_copy.0.join(&fault.file), source)?;
        if let Some(test) = &fault.unit_test {
            let program = workspace_copy.build_test_executable(&["--package", "hotsend", "--lib"]);
            let output = run_test_with_fault(&program, test, name);
            results.push(extract_failure_message(test, &output));
        }
        if let Some(suite) = &fault.stress_suite {
            results.push(Ok(run_stress_suite(&workspace_copy, suite)?));
        }
    }
    let messages = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    println!("\n    {}", messages.join("\n    "));
    Ok(())
}

/// Control test: the models pass when every switch is off.
fn models_pass_with_no_fault() -> Result<(), Failed> {
    let output = Command::new(&*SWITCHED_MODELS)
        .env_remove(FAULT_VARIABLE)
        .output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    Ok(())
}

fn fail_on_any_message(messages: impl Iterator<Item = String>) -> Result<(), Failed> {
    match Vec::from_iter(messages).join("\n") {
        messages if messages.is_empty() => Ok(()),
        messages => Err(messages.into()),
    }
}

fn every_pattern_matches_once() -> Result<(), Failed> {
    fail_on_any_message(FAULTS.iter().filter_map(|(name, fault)| {
        let error = fault.find_span(&fault.read_source()).err()?;
        Some(format!("{name}: {error}"))
    }))
}

fn faults_and_models_reference_each_other() -> Result<(), Failed> {
    let models = Vec::from_iter(loom_tests::list_models().iter().map(|model| model.name));
    let referenced = FAULTS.values().flat_map(|fault| &fault.models);
    let referenced = Vec::from_iter(referenced.map(String::as_str));
    let uncovered = models.iter().filter(|model| !referenced.contains(model));
    let unknown = referenced.iter().filter(|model| !models.contains(model));
    let unchecked = FAULTS
        .iter()
        .filter(|(_, fault)| fault.models.is_empty() && !fault.needs_own_build());
    fail_on_any_message(
        (uncovered.map(|model| format!("no fault makes {model} fail")))
            .chain(unknown.map(|model| format!("there is no model {model}")))
            .chain(unchecked.map(|(name, _)| format!("{name} names no check"))),
    )
}

fn readme_lists_every_model_and_fault() -> Result<(), Failed> {
    let inventory = fs::read_to_string(get_workspace_root().join("loom-tests/README.md"))?;
    let models = loom_tests::list_models()
        .into_iter()
        .map(|model| model.name);
    let names = models.chain(FAULTS.keys().map(String::as_str));
    let missing = names.filter(|name| !inventory.contains(&format!("`{name}`")));
    fail_on_any_message(missing.map(|name| format!("loom-tests/README.md lacks {name}")))
}

fn main() {
    macro_rules! trial {
        ($test:ident) => {
            Trial::test(stringify!($test), $test)
        };
    }
    let mut trials = vec![
        trial!(every_pattern_matches_once),
        trial!(faults_and_models_reference_each_other),
        trial!(readme_lists_every_model_and_fault),
        trial!(models_pass_with_no_fault).with_ignored_flag(true),
    ];
    trials.extend(FAULTS.iter().map(|(name, fault)| {
        Trial::test(name, move || check_fault_is_detected(name, fault)).with_ignored_flag(true)
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
