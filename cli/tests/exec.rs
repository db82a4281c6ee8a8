//! End-to-end tests of `hotsend exec`.

mod common;
mod test_directory;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Output;

use hotsend_sdk::{Compiler, Sdk};

use common::{create_exec_command, get_fixture_path, run_shell_script, unpack_sdk};
use test_directory::TestDirectory;

fn extract_stdout(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

fn assert_stderr_contains(output: &Output, expected_substrings: &[&str]) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        expected_substrings
            .iter()
            .all(|expected| stderr.contains(expected)),
        "{stderr}"
    );
}

#[test]
fn exec_loads_hotsend_for_both_abis() {
    let (dir, exec_sdk) = (TestDirectory::new(), unpack_sdk());
    // The programs are linked with this second prefix as their library search path.
    let link_sdk = Sdk::unpack_in(dir.path()).unwrap();
    let program = dir.join_path("program");
    for (compiler, library) in [
        (Compiler::Clang, exec_sdk.library_path()),
        (Compiler::Gcc, exec_sdk.gcc_library_path()),
    ] {
        let build = link_sdk
            .new_build()
            .compiler(compiler)
            .source(get_fixture_path("exec/which.m"));
        build.link_executable(&program).unwrap();
        assert_eq!(
            Path::new(&extract_stdout(
                create_exec_command().arg(&program).output().unwrap()
            )),
            library
        );
        let child_output = create_exec_command()
            .args(["sh", "-c", r#""$0"; exit"#])
            .arg(&program)
            .output();
        assert_eq!(Path::new(&extract_stdout(child_output.unwrap())), library);
    }
}

#[test]
fn exec_rejects_rpath_only_if_it_resolves_to_another_runtime() {
    let dir = TestDirectory::new();
    fs::copy(get_fixture_path("exec/which.m"), dir.join_path("which.m")).unwrap();
    run_shell_script(
        dir.path(),
        "gcc -std=gnu11 which.m -lobjc -Wl,--disable-new-dtags,-rpath,'$ORIGIN' -o program",
    );
    let run = || {
        create_exec_command()
            .arg(dir.join_path("program"))
            .output()
            .unwrap()
    };
    assert_eq!(
        Path::new(&extract_stdout(run())),
        unpack_sdk().gcc_library_path()
    );

    run_shell_script(
        dir.path(),
        r#"cp "$(gcc -print-file-name=libobjc.so)" libobjc.so.4"#,
    );
    let output = run();
    assert_eq!(output.status.code(), Some(2));
    assert_stderr_contains(&output, &["would not run on hotsend", "RPATH"]);
}

#[test]
fn loading_both_abis_in_one_process_aborts() {
    let (dir, sdk) = (TestDirectory::new(), unpack_sdk());
    let (program, plug_in) = (dir.join_path("program"), dir.join_path("plug-in.so"));
    let build = |compiler| {
        sdk.new_build()
            .compiler(compiler)
            .source(get_fixture_path("exec/which.m"))
    };
    for [program_compiler, plug_in_compiler] in [
        [Compiler::Gcc, Compiler::Clang],
        [Compiler::Clang, Compiler::Gcc],
    ] {
        build(program_compiler).link_executable(&program).unwrap();
        build(plug_in_compiler)
            .arg("-DNAME=PlugIn")
            .link_shared_library(&plug_in)
            .unwrap();
        let output = create_exec_command()
            .args([&program, &plug_in])
            .output()
            .unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGABRT));
        assert_stderr_contains(
            &output,
            &["plug-in.so was built for", "GCC's ABI", "the gnustep-2 ABI"],
        );
    }
}

#[test]
fn exec_propagates_exit_status_and_signals() {
    let status = |script| {
        create_exec_command()
            .args(["sh", "-c", script])
            .status()
            .unwrap()
    };
    assert_eq!(status("exit 37").code(), Some(37));
    assert_eq!(status("kill -TERM $$").signal(), Some(libc::SIGTERM));
    // Rust ignores SIGPIPE; the program must not inherit that disposition.
    assert_eq!(status("kill -PIPE $$").signal(), Some(libc::SIGPIPE));
}

#[test]
fn exec_preserves_arguments_and_library_search_path() {
    let script = r#"echo "$1|$2|${LD_LIBRARY_PATH##*:}""#;
    let mut command = create_exec_command();
    command
        .args(["sh", "-c", script, "sh", "--help", "a b"])
        .env("LD_LIBRARY_PATH", "/mine");
    assert_eq!(
        extract_stdout(command.output().unwrap()),
        "--help|a b|/mine"
    );
}

#[test]
fn exec_failure_returns_shell_exit_status() {
    for (program, status) in [
        (get_fixture_path("exec/absent"), 127),
        (get_fixture_path("exec/which.m"), 126),
    ] {
        let output = create_exec_command().arg(&program).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert_stderr_contains(&output, &["cannot run", program.to_str().unwrap()]);
    }
}
