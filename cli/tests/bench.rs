//! End-to-end tests of `hotsend bench` and `hotsend compare`. No test depends on a timing.

mod test_directory;

use std::ffi::OsStr;

use hotsend_bench::results::{BenchmarkResult, RuntimeInfo, RuntimeResult};
use hotsend_bench::{Machine, Results, WorkloadParameters, suite};

use test_directory::TestDirectory;

const EXAMPLE: &str = include_str!("../../benches/example.m");
const JITTER: [f64; 7] = [1.0, 1.02, 0.99, 1.01, 1.03, 0.98, 1.0];

struct CommandOutput {
    status: i32,
    /// stdout followed by stderr, with consecutive spaces collapsed.
    text: String,
}

impl TestDirectory {
    fn load_results(&self, name: &str) -> Results {
        Results::from_json(&self.read_file(name)).unwrap()
    }

    fn run_command_line(&self, command_line: &str) -> CommandOutput {
        self.run_with_arguments(command_line.split(' '))
    }

    fn run_with_arguments(
        &self,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> CommandOutput {
        let output = self.create_command(&[]).args(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let words = Vec::from_iter(text.split(' ').filter(|word| !word.is_empty()));
        CommandOutput {
            status: output.status.code().unwrap(),
            text: words.join(" "),
        }
    }

    fn run_compare(&self, old: &Results, new: &Results) -> CommandOutput {
        self.write_file("old", old.to_json())
            .write_file("new", new.to_json())
            .run_command_line("compare old new")
    }
}

impl CommandOutput {
    #[track_caller]
    fn assert_status_and_output<const N: usize>(
        self,
        status: i32,
        expected_substrings: [&str; N],
    ) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        for expected in expected_substrings {
            assert!(
                self.text.contains(expected),
                "no {expected:?} in:\n{}",
                self.text
            );
        }
        self
    }
}

fn create_measurements(median: f64) -> RuntimeResult {
    RuntimeResult::Measurements {
        values: JITTER.map(|jitter| median * jitter).into(),
        writes_per_second: 1e6,
    }
}

/// Returns results for the full suite in which two runtimes take 10 ns in every benchmark.
fn create_uniform_results() -> Results {
    let runtime_info = |name: &str| RuntimeInfo {
        name: name.into(),
        version: "1".into(),
        compiler: "cc".into(),
    };
    let benchmark_result = |benchmark| BenchmarkResult {
        benchmark,
        runtime_results: vec![create_measurements(10.0); 2],
    };
    Results {
        date: "2027-01-01T00:00:00Z".into(),
        machine: Machine {
            cpu: "Z80".into(),
            cores: 2,
            kernel: "6".into(),
        },
        program_compiler: None,
        runtimes: vec![runtime_info("subject"), runtime_info("peer")],
        benchmarks: suite::create_full_suite(2)
            .into_iter()
            .map(benchmark_result)
            .collect(),
    }
}

fn find_benchmark_mut<'a>(results: &'a mut Results, id: &str) -> &'a mut BenchmarkResult {
    results
        .benchmarks
        .iter_mut()
        .find(|result| result.benchmark.id == id)
        .unwrap()
}

fn create_results_with_override(id: &str, result: RuntimeResult) -> Results {
    let mut results = create_uniform_results();
    find_benchmark_mut(&mut results, id).runtime_results[0] = result;
    results
}

#[test]
fn table_reports_ratios_and_target_status() {
    let mut results = create_results_with_override("send.200", create_measurements(5.0));
    find_benchmark_mut(&mut results, "retain").runtime_results[0] = create_measurements(20.0);
    find_benchmark_mut(&mut results, "exchange.leaf").runtime_results[0] =
        create_measurements(20.0);
    find_benchmark_mut(&mut results, "program.richards").runtime_results[0] =
        create_measurements(5.0);
    find_benchmark_mut(&mut results, "block").runtime_results[1] = RuntimeResult::Absent;
    find_benchmark_mut(&mut results, "throw").runtime_results[1] =
        RuntimeResult::Failed("signal: 11".into());
    let directory = TestDirectory::new();
    directory.write_file("run", results.to_json()).run_command_line("bench --from run").assert_status_and_output(0, [
        "one class 10 ns 10 ns tie 0.97 to 1.03 1.10x: MISSED",
        "200 classes 5 ns 10 ns 2x 1.94 to 2.06 1.20x: met",
        "retain and release 20 ns 10 ns 0.50x 0.49 to 0.52 1x: MISSED; ≤ 1.50x floor.atomic: MISSED (2x)",
        "release a block 10 ns -\n",
        "peer fails throw: signal: 11",
        "Operations, 23 rows: geometric mean 0.97x, median 1x, worst 0.50x, 1 under 1x.",
        "a leaf 20 ns 10 ns 0.50x 0.49 to 0.52 0.33x: a loss, within the limit",
        "richards 5 ns 10 ns 2x 1.94 to 2.06 2x: met; ≤ 1x C++: met (0.50x)",
        "Whole programs against C++, 4 rows: geometric mean 1.19x, median 1x, worst 1x, 0 under 1x.",
        "Everything, ",
        "\n 2 10 ns",
        "\n 4 † 10 ns",
    ]);
    directory
        .run_command_line("bench --from run --markdown")
        .assert_status_and_output(
            0,
            ["| 200 classes | 5 ns | 10 ns | 2x | 1.94 to 2.06 | 1.20x: met |"],
        );
}

#[test]
fn compare_fails_only_on_regression() {
    let (directory, baseline) = (TestDirectory::new(), create_uniform_results());
    let compare_with =
        |id, result| directory.run_compare(&baseline, &create_results_with_override(id, result));
    compare_with("retain", create_measurements(10.1))
        .assert_status_and_output(0, ["No benchmark is worse by more than 5%"]);
    compare_with("retain", create_measurements(10.4)).assert_status_and_output(
        3,
        [
            "inconclusive: needs",
            "Inconclusive: retain may be worse",
            "--rounds",
        ],
    );
    compare_with("retain", create_measurements(8.0))
        .assert_status_and_output(0, ["8 ns 0.80x 0.78 to 0.82 better"]);
    compare_with("floor.send", create_measurements(12.0))
        .assert_status_and_output(0, ["A baseline changed"]);
    compare_with("block", RuntimeResult::Failed("crash".into()))
        .assert_status_and_output(1, ["no longer runs", "Regressions: block\n"]);
    compare_with("retain", create_measurements(12.0))
        .assert_status_and_output(1, ["12 ns 1.20x", "Regressions: retain\n"]);
    directory
        .run_command_line("compare old new --threshold 25")
        .assert_status_and_output(0, []);
    directory
        .run_command_line("compare old new --threshold NaN")
        .assert_status_and_output(2, ["the threshold must be"]);
}

#[test]
fn compare_reports_skipped_benchmarks() {
    let (directory, old) = (TestDirectory::new(), create_uniform_results());
    let mut new = create_results_with_override("send.200", create_measurements(50.0));
    find_benchmark_mut(&mut new, "send.200")
        .benchmark
        .parameters = WorkloadParameters {
        classes: 7,
        ..WorkloadParameters::APPLICATION
    };
    new.machine.cores = 4;
    new.benchmarks
        .retain(|result| result.benchmark.id != "block");
    directory.run_compare(&old, &new).assert_status_and_output(
        0,
        [
            "with the same parameters: send.200, block.",
            "The machines differ",
        ],
    );
    new.benchmarks
        .retain(|result| result.benchmark.id == "send.200");
    directory
        .run_compare(&old, &new)
        .assert_status_and_output(2, ["no benchmark in common"]);
}

#[test]
fn version_1_results_file_loads_completely() {
    const VERSION_1: &str = include_str!("bench/version-1.json");
    let migrated_json = Results::from_json(VERSION_1).unwrap().to_json();
    assert_eq!(
        migrated_json,
        VERSION_1.replacen(r#""version": 1"#, r#""version": 2"#, 1)
    );
}

#[test]
fn compare_rejects_malformed_results_files() {
    let valid_json = create_uniform_results().to_json();
    let with_values = |values: &[f64]| {
        create_results_with_override(
            "block",
            RuntimeResult::Measurements {
                values: values.into(),
                writes_per_second: 0.0,
            },
        )
        .to_json()
    };
    let mut missing_results = create_uniform_results();
    find_benchmark_mut(&mut missing_results, "block")
        .runtime_results
        .clear();
    let directory = TestDirectory::new();
    for (text, expected_error) in [
        (String::new(), "not valid JSON"),
        (valid_json[..valid_json.len() / 2].into(), "not valid JSON"),
        ("[".repeat(100_000), "not valid JSON"),
        ("[1, 2]".into(), "`format` field is not"),
        (r#"{"benchmarks": []}"#.into(), "`format` field is not"),
        (
            valid_json.replacen(r#""version": 2"#, r#""version": 3"#, 1),
            "has version 3",
        ),
        (
            valid_json.replacen(r#""cores": 2"#, r#""cores": "two""#, 1),
            "at line 7",
        ),
        (
            valid_json.replace(r#""id": "throw""#, r#""id": "block""#),
            r#""block" appears twice"#,
        ),
        (with_values(&[1.0]), "has 1 values"),
        (
            with_values(&[1.0, 1.0, -1.0, 1.0, 1.0]),
            "out-of-range value -1.0",
        ),
        (missing_results.to_json(), "has 0 results for 2 runtimes"),
    ] {
        directory
            .write_file("good", &valid_json)
            .write_file("bad", text);
        directory
            .run_command_line("compare good bad")
            .assert_status_and_output(2, ["cannot read results from bad", expected_error]);
    }
    directory
        .run_command_line("compare missing good")
        .assert_status_and_output(2, ["missing", "No such file"]);
}

#[test]
fn results_file_accepts_bom_crlf_and_utf16() {
    let text = format!(
        "\u{feff}{}",
        create_uniform_results().to_json().replace('\n', "\r\n")
    );
    let utf16_bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.into_bytes(), utf16_bytes] {
        let directory = TestDirectory::new();
        directory
            .write_file("run", bytes)
            .run_command_line("bench --from run --json copy")
            .assert_status_and_output(0, []);
        assert_eq!(directory.load_results("copy"), create_uniform_results());
    }
}

#[test]
fn reports_escape_special_characters_in_names() {
    const NAME: &str = "</svg><script>x</script>|*\"\u{1b}[2J\n";
    let mut results = create_uniform_results();
    results.machine.cpu = NAME.into();
    results.runtimes[0].name = NAME.into();
    for id in ["block", "sweep.classes.10"] {
        find_benchmark_mut(&mut results, id).benchmark.title = NAME.into();
    }
    find_benchmark_mut(&mut results, "throw").runtime_results[1] =
        RuntimeResult::Failed(NAME.into());
    let directory = TestDirectory::new();
    directory.write_file("run", results.to_json());

    let terminal = directory
        .run_command_line("bench --from run --html page --svg chart")
        .assert_status_and_output(0, [r"\u{1b}[2J\n"]);
    assert!(!terminal.text.contains('\u{1b}'));
    for file in ["page", "chart"] {
        let text = directory.read_file(file);
        assert!(
            text.contains("&lt;script&gt;") && !text.contains("<script"),
            "{file}"
        );
    }
    let page = directory.read_file("page");
    assert_eq!(page.matches("</svg>").count(), 5);
    assert!(!page.contains("src=") && !page.contains("href="));
    let markdown = directory
        .run_command_line("bench --from run --markdown")
        .assert_status_and_output(0, [r"\<script\>x\</script\>\|\*"]);
    assert!(!markdown.text.contains("<script>"));
}

#[test]
fn bench_measures_every_metric_on_hotsend_and_gcc() {
    let directory = TestDirectory::new();
    directory.run_command_line(
        "bench --quick --rounds 5 --only send.one,send.rust.function,make-class,retain --json run",
    )
    .assert_status_and_output(0, []);
    let results = directory.load_results("run");
    assert_eq!(results.runtimes[1].name, "GCC", "gobjc is not installed");
    for BenchmarkResult {
        benchmark,
        runtime_results,
    } in &results.benchmarks
    {
        assert_eq!(
            runtime_results[0].values().map(<[_]>::len),
            Some(5),
            "{}",
            benchmark.id
        );
        assert_eq!(
            runtime_results[1] == RuntimeResult::Absent,
            benchmark.workload.starts_with("retain"),
            "{}",
            benchmark.id
        );
    }

    directory
        .run_command_line(
            "bench --quick --rounds 5 --only startup,build.memory --no-gcc --json run",
        )
        .assert_status_and_output(0, []);
    let memory = directory
        .load_results("run")
        .find_benchmark("build.memory")
        .unwrap()
        .runtime_results[0]
        .median()
        .unwrap();
    // Lower bound: each method stores at least a selector and an IMP.
    assert!(memory > 2000.0 * 20.0 * 16.0, "{memory}");
}

#[test]
fn built_in_programs_print_expected_output_in_every_build() {
    let directory = TestDirectory::new();
    directory
        .run_command_line("bench --only program --smallest-size --rounds 5 --no-gcc --json run")
        .assert_status_and_output(0, ["Whole programs against C++"]);
    for BenchmarkResult {
        benchmark,
        runtime_results,
    } in &directory.load_results("run").benchmarks
    {
        let needs_gnustep =
            ["program.word_index.same", "program.inventory.same"].contains(&&*benchmark.id);
        assert_eq!(
            runtime_results[0].values().is_none(),
            needs_gnustep,
            "{}",
            benchmark.id
        );
    }
}

#[test]
fn user_program_is_built_from_several_files_and_receives_arguments() {
    let directory = TestDirectory::new();
    directory
        .write_file("main.m", "#import <Foundation/Foundation.h>\nint parse(NSString *);\nint main(int argc, char **argv) { return parse(@(argv[1])); }")
        .write_file("parse.m", "#import <Foundation/Foundation.h>\nint parse(NSString *text) { return text.intValue; }")
        .write_file("broken.m", "nonsense");
    let run = |arguments| {
        directory.run_command_line(&format!(
            "bench --rounds 5 --no-gcc --json run --program {arguments}"
        ))
    };
    run("main.m parse.m -- 0").assert_status_and_output(0, ["Whole programs"]);
    assert!(
        directory.load_results("run").benchmarks[0].runtime_results[0]
            .values()
            .is_some()
    );
    run("main.m parse.m -- 7")
        .assert_status_and_output(1, ["hotsend fails program.own", "exit status: 7"]);
    run("broken.m").assert_status_and_output(2, ["unknown type name 'nonsense'"]);
    run("missing.m").assert_status_and_output(2, ["missing.m"]);
}

#[test]
fn growth_workloads_pass_their_checks() {
    let ids = [
        "patches",
        "observers",
        "notifications",
        "collections",
        "archives",
    ]
    .map(|subject| format!("growth.{subject}.1"));
    let directory = TestDirectory::new();
    directory
        .run_command_line(&format!(
            "bench --rounds 5 --no-gcc --json run --only {}",
            ids.join(",")
        ))
        .assert_status_and_output(0, []);
    let results = directory.load_results("run");
    for id in ids {
        assert!(
            results.find_benchmark(&id).unwrap().runtime_results[0]
                .values()
                .is_some(),
            "{id}"
        );
    }
}

#[test]
fn declared_writer_runs_unless_writes_is_zero() {
    let directory = TestDirectory::new();
    let source = "#include <bench.h>\nstatic void run(long count) { for (volatile long i = 0; i < count; i++); }\nstatic void fail(void) { CHECK(0); }\nWORKLOAD(\"f\", .run = run, .write = fail)";
    let run = |options| {
        directory
            .write_file("w.m", source)
            .run_command_line(&format!("bench --quick --no-gcc --workload w.m{options}"))
    };
    run("").assert_status_and_output(1, ["check failed: 0", "writes=10000"]);
    run(" --writes 0").assert_status_and_output(0, ["writes=0"]);
}

#[test]
fn bench_measures_and_records_custom_parameters() {
    let directory = TestDirectory::new();
    let options =
        "--classes 7 --depth 3 --selectors 30 --bodies 4 --skew 1.5 --writes 100 --threads 2";
    directory
        .run_command_line(&format!("bench --quick --no-gcc --json run {options}"))
        .assert_status_and_output(0, ["classes=7 depth=3 methods=30"]);
    assert!(
        directory.load_results("run").benchmarks[0].runtime_results[0]
            .median()
            .is_some()
    );
}

#[test]
fn custom_workload_runs_on_each_runtime_that_compiles_it() {
    let directory = TestDirectory::new();
    directory.write_file("my work.m", EXAMPLE);
    let run = |extra: &[&str]| {
        let output = directory.run_with_arguments(
            [
                &[
                    "bench",
                    "--quick",
                    "--json",
                    "run",
                    "--workload",
                    "my work.m",
                ],
                extra,
            ]
            .concat(),
        );
        let has_measurements = Vec::from_iter(
            directory.load_results("run").benchmarks[0]
                .runtime_results
                .iter()
                .map(|result| result.values().is_some()),
        );
        (output, has_measurements)
    };
    assert_eq!(run(&[]).1, [true, true]);
    let (output, has_measurements) = run(&["--", "-fobjc-arc"]);
    output.assert_status_and_output(0, ["its runtime is skipped"]);
    assert_eq!(has_measurements, [true, false]);
}

#[test]
fn failing_workload_reports_error_cause() {
    let directory = TestDirectory::new();
    let run = |source: &str| {
        directory
            .write_file("w.m", source)
            .run_command_line("bench --quick --no-gcc --workload w.m")
    };
    let with_body = |body| {
        run(&format!(
            "#include <bench.h>\nstatic void f(long count) {{ {body} }}\nWORKLOAD(\"f\", .run = f)"
        ))
    };
    with_body("CHECK(count < 0);")
        .assert_status_and_output(1, ["hotsend fails f: w.m:2: check failed: count < 0"]);
    with_body("__builtin_trap();").assert_status_and_output(1, ["hotsend fails f: signal"]);
    with_body("nonsense").assert_status_and_output(2, ["undeclared identifier 'nonsense'"]);
    run("int unused;").assert_status_and_output(2, ["w.m declares no workload"]);
}

#[test]
fn bench_rejects_invalid_options_before_measuring() {
    let directory = TestDirectory::new();
    directory
        .write_file("text", "not a library")
        .write_file("kept", "earlier results");
    for (options, expected_error) in [
        ("--runtime missing", "cannot use missing as a runtime"),
        ("--runtime peer=text", "not an ELF library"),
        ("--runtime .", "specify the path of libobjc.so"),
        (
            "--runtime /bin/sh",
            "exports neither __objc_load nor __objc_exec_class",
        ),
        ("--only nothing", "no benchmark matches \"nothing\""),
        ("--classes 0", "classes must be from 1"),
        ("--selectors 9 --methods 4", "selectors must be from 2 to 4"),
        ("--classes 1000000 --methods 1000", "classes times methods"),
        ("--workload missing.m", "cannot read missing.m"),
        ("--html no/such/page", "cannot write no/such/page"),
        ("--html kept", "specified for two output options"),
        ("--rounds 2", "5..=1000"),
    ] {
        directory
            .run_command_line(&format!("bench --json kept {options}"))
            .assert_status_and_output(2, [expected_error]);
    }
    assert_eq!(directory.read_file("kept"), "earlier results");
}
