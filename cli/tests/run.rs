//! End-to-end tests of `hotsend run`.

mod test_directory;

use std::fs;
use std::os::unix::process::ExitStatusExt;

use test_directory::{TestDirectory, assert_status_and_stderr};

/// Returns the source of a program that runs `body` and prints whether ARC is enabled.
fn generate_program(body: &str) -> String {
    format!(
        "#import <Foundation/Foundation.h>\n#include <signal.h>\n\
        int main(int argc, char **argv) {{\n  {body}\n  printf(\"arc=%d\", __has_feature(objc_arc));\n}}\n"
    )
}

#[test]
fn run_defaults_to_arc_and_falls_back_to_manual_retain() {
    let directory = TestDirectory::new();
    directory
        .write_file("either.m", generate_program("(void)[NSObject new];"))
        .write_file("manual.m", generate_program("[[NSObject new] release];"))
        .write_file("cast.m", generate_program("(void)(void *)[NSObject new];"));
    assert_eq!(directory.capture_stdout(&["run", "either.m"]), "arc=1");
    assert_eq!(
        directory.capture_stdout(&["run", "--no-arc", "either.m"]),
        "arc=0"
    );
    assert_eq!(directory.capture_stdout(&["run", "manual.m"]), "arc=0");
    assert_status_and_stderr(
        directory.run_command(&["run", "--arc", "manual.m"]),
        2,
        "ARC forbids",
    );
    assert_status_and_stderr(
        directory.run_command(&["run", "cast.m"]),
        0,
        "cast.m compiles only without ARC",
    );
}

#[test]
fn compile_error_omits_arc_diagnostics_for_manual_retain_source() {
    let directory = TestDirectory::new();
    directory.write_file(
        "main.m",
        generate_program("[[NSObject new] release]; mistake;"),
    );
    let output = directory.run_command(&["run", "main.m"]);
    assert!(!String::from_utf8_lossy(&output.stderr).contains("ARC"));
    assert_status_and_stderr(output, 2, "undeclared identifier 'mistake'");
}

#[test]
fn run_selects_language_and_arc_per_file() {
    let directory = TestDirectory::new();
    directory
        .write_file("other.h", "int other(void);\nint digits(void);\n")
        .write_file("other.m", "#import <Foundation/Foundation.h>\nint other(void) { [[NSObject new] release]; return BASE; }")
        .write_file("digits.mm", "#include <string>\nextern \"C\" int digits() { return std::to_string(123).size(); }")
        .write_file("main.m", format!("#import \"other.h\"\n{}", generate_program(r#"printf("%d ", other() + digits());"#)));
    let args = [
        "run",
        "-O2",
        "-X",
        "-DBASE=4",
        "main.m",
        "other.h",
        "other.m",
        "digits.mm",
    ];
    assert_eq!(directory.capture_stdout(&args), "7 arc=1");
}

#[test]
fn run_propagates_arguments_exit_status_and_signals() {
    let directory = TestDirectory::new();
    let echo = r#"for (int i = 0; i < argc; i++) fprintf(stderr, "[%s]", argv[i]); return 42;"#;
    directory
        .write_file("echo.m", generate_program(echo))
        .write_file("killed.m", generate_program("raise(SIGPIPE);"));
    let output = directory.run_command(&["run", "echo.m", "--", "--help", "two words", "", "--"]);
    assert_status_and_stderr(output, 42, "[echo][--help][two words][][--]");
    assert_eq!(
        directory.run_command(&["run", "killed.m"]).status.signal(),
        Some(libc::SIGPIPE)
    );
}

#[test]
fn run_accepts_bom_and_crlf_and_removes_temporary_files() {
    let directory = TestDirectory::new();
    let source =
        generate_program("#define WORD \\\n \"你好 \"\n printf(WORD);").replace('\n', "\r\n");
    directory.write_file("@my program.m", format!("\u{feff}{source}"));
    let mut command = directory.create_command(&["run", "@my program.m"]);
    let output = command
        .env("TMPDIR", directory.join_path(""))
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "你好 arc=1",
        "{output:?}"
    );
    assert_eq!(fs::read_dir(directory.join_path("")).unwrap().count(), 1);
}

#[test]
fn run_accepts_dash_prefixed_file_after_separator() {
    let directory = TestDirectory::new();
    directory.write_file(
        "-it's \"a\".m",
        generate_program(r#"printf("%s ", argv[1]);"#),
    );
    let stdout = directory.capture_stdout(&["run", "--", "-it's \"a\".m", "word"]);
    assert_eq!(stdout, "word arc=1");
}

#[test]
fn bare_option_omits_foundation() {
    let directory = TestDirectory::new();
    directory.write_file(
        "main.m",
        generate_program(r#"printf("%d ", objc_getClass("NSObject") != Nil);"#),
    );
    assert_eq!(directory.capture_stdout(&["run", "main.m"]), "1 arc=1");
    assert_eq!(
        directory.capture_stdout(&["run", "--bare", "main.m"]),
        "0 arc=1"
    );
}

#[test]
fn run_reports_invalid_inputs_and_missing_compiler() {
    let directory = TestDirectory::new();
    directory
        .write_file("main.m", generate_program(""))
        .write_file("empty.m", "")
        .write_file("data.json", "{}");
    assert_status_and_stderr(
        directory.run_command(&["run", "absent.m"]),
        2,
        "cannot read absent.m",
    );
    directory.write_file(
        "latin1.m",
        b"#import <Foundation/Foundation.h>\nid word = @\"caf\xe9\";\nint main() {}",
    );
    assert_status_and_stderr(directory.run_command(&["run", "latin1.m"]), 2, "UTF-8");
    assert_status_and_stderr(directory.run_command(&["run", "."]), 2, "is a directory");
    assert_status_and_stderr(
        directory.run_command(&["run", "empty.m"]),
        2,
        "does not link",
    );
    assert_status_and_stderr(
        directory.run_command(&["run", "main.m", "data.json"]),
        2,
        "arguments go after `--`",
    );
    let without_clang = directory
        .create_command(&["run", "main.m"])
        .env("PATH", directory.join_path(""))
        .output();
    assert_status_and_stderr(without_clang.unwrap(), 2, "sudo apt-get install clang");
}

#[test]
fn run_keeps_arc_for_errors_unrelated_to_ownership() {
    let directory = TestDirectory::new();
    let bridged_cast = "void *raw = (__bridge void *)[NSObject new];";
    for (body, expected_error) in [
        ("[[NSObject new] undeclared];", "no visible @interface"),
        ("[(id)nil undeclared];", "no known instance method"),
        (r#"NSString *text = "no at sign";"#, "prefixed by '@'"),
        ("char *bytes = 0; id text = bytes;", "disallowed with ARC"),
        ("switch (argc) { case 0:; id a = nil; case 1:; }", "jump"),
        // The quoted source line resembles an error about ARC.
        (
            "[(id)nil undeclared]; // ARC forbids implementation of",
            "undeclared",
        ),
        ("(void)(void *)[NSObject new]; [(id)nil absent];", "absent"),
        (&format!("{bridged_cast} (void)(id)raw;"), "bridged cast"),
    ] {
        directory.write_file("main.m", generate_program(body));
        let output = directory.run_command(&["run", "main.m"]);
        assert_status_and_stderr(output, 2, expected_error);
    }
}

#[test]
fn block_signature_names_parameter_classes() {
    let directory = TestDirectory::new();
    let body = r#"id block = ^(NSArray *items) {};
        printf("%s ", _Block_signature((__bridge void *)block));"#;
    let source = format!("#import <Block_private.h>\n{}", generate_program(body));
    directory.write_file("main.m", source);
    let stdout = directory.capture_stdout(&["run", "main.m"]);
    assert_eq!(stdout, r#"v16@?0@"NSArray"8 arc=1"#);
}
