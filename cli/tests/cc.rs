//! End-to-end tests of `hotsend cc`, by itself and under build systems.

mod test_directory;

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output};
use std::{env, fs};

use test_directory::{TestDirectory, assert_status_and_stderr};

/// The output of the program in `tests/cc`.
const EXPECTED_OUTPUT: &str = "545 1";

/// Returns a directory with the sources in `tests/cc`, and `hotsend` in its `bin` directory.
fn create_project() -> TestDirectory {
    let directory = TestDirectory::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cc")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), directory.path().join(entry.file_name())).unwrap();
    }
    for name in ["bin", "tmp"] {
        fs::create_dir(directory.join_path(name)).unwrap();
    }
    let link = directory.join_path("bin/hotsend");
    symlink(env!("CARGO_BIN_EXE_hotsend"), link).unwrap();
    directory
}

impl TestDirectory {
    fn run_script(&self, script: &str) -> Output {
        let inherited_path = env::var("PATH").unwrap();
        let search_path = format!("{}:{inherited_path}", self.join_path("bin").display());
        Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.path())
            .env("PATH", search_path)
            .env("TMPDIR", self.join_path("tmp"))
            .env("XDG_CACHE_HOME", self.join_path("cache"))
            .env("XDG_DATA_HOME", self.join_path("data"))
            .env_remove("CC")
            .env_remove("LD_LIBRARY_PATH")
            .env_remove("MAKEFLAGS")
            .output()
            .unwrap()
    }

    /// Returns the stdout of `script`. Asserts that it succeeds with an empty stderr.
    #[track_caller]
    fn capture_script_stdout(&self, script: &str) -> String {
        let output = self.run_script(script);
        let stdout = String::from_utf8_lossy_owned(output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_clean = output.status.success() && stderr.is_empty();
        assert!(is_clean, "{script}: {}\n{stdout}{stderr}", output.status);
        stdout
    }

    /// Runs `script`, which builds `program`, and asserts on that program's output.
    #[track_caller]
    fn assert_builds_program(&self, script: &str) {
        self.capture_script_stdout(&format!("rm -f program; {script}"));
        let stdout = self.capture_script_stdout("./program");
        assert_eq!(stdout, EXPECTED_OUTPUT, "{script}");
    }

    /// Returns `true` if `main` in `program` has `-computeArea` of `shape.m` inlined.
    fn has_inlined_method(&self) -> bool {
        let code = self.capture_script_stdout("objdump --disassemble=main --line-numbers program");
        code.contains("shape.m:5")
    }

    fn write_script(&self, name: &str, body: &str) {
        // A descriptor that is open for writing in this process could cause `ETXTBSY`.
        self.write_file("script", format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.join_path("script"), fs::Permissions::from_mode(0o755)).unwrap();
        self.capture_script_stdout(&format!("cp script {name}"));
    }
}

#[test]
fn cc_builds_program_at_every_level_and_removes_temporary_files() {
    let project = create_project();
    for flags in ["", "-O1 -fobjc-arc", "-O3 -no-pie", "-Os", "-Oz -fobjc-arc"] {
        project.assert_builds_program(&format!(
            "hotsend cc -Werror {flags} main.m side.c shape.m -o program"
        ));
    }
    assert_eq!(project.capture_script_stdout("ls -A tmp"), "");
}

#[test]
fn cc_inlines_across_files_of_one_command_and_with_lto() {
    let project = create_project();
    let compile = "hotsend cc -O2 -gdwarf-4";
    let link = "main.o side.o shape.o -o program";
    for (script, expects_inlining) in [
        (format!("{compile} main.m side.c shape.m -o program"), true),
        (
            format!("{compile} -c main.m side.c shape.m; {compile} {link}"),
            false,
        ),
        (
            format!("{compile} -flto -c main.m side.c shape.m; {compile} -flto {link}"),
            true,
        ),
        (
            format!("{compile} -flto=thin main.m side.c shape.m -o program"),
            true,
        ),
    ] {
        project.assert_builds_program(&script);
        assert_eq!(project.has_inlined_method(), expects_inlining, "{script}");
    }
}

#[test]
fn lto_object_links_from_archive() {
    create_project().assert_builds_program(
        "hotsend cc -O2 -flto -c main.m shape.m side.c
        plugin=$(dirname $(hotsend cc -print-resource-dir))/../LLVMgold.so
        ar --plugin $plugin rcs libshape.a shape.o side.o
        hotsend cc -O2 -flto main.o -L. -lshape -o program",
    );
}

#[test]
fn merged_sources_keep_link_order() {
    let project = create_project();
    for name in ["A", "B", "C"] {
        let source = format!(
            "#import <Foundation/Foundation.h>
            @interface {name} : NSObject @end
            @implementation {name} + (void)load {{ printf(\"{name}\"); }} @end
            __attribute__((weak)) int main(void) {{}}"
        );
        project.write_file(&format!("{name}.m"), source);
    }
    let stdout = project.capture_script_stdout(
        "hotsend cc -O2 -c B.m
        for inputs in 'A.m B.o C.m' 'C.m B.m A.m'; do hotsend cc -O2 $inputs; ./a.out; done",
    );
    assert_eq!(stdout, "ABCCBA");
}

#[test]
fn cc_supports_each_output_mode() {
    let project = create_project();
    for script in [
        "hotsend cc -O2 -S shape.m; hotsend cc main.m shape.s side.c -o program",
        "hotsend cc -O2 -S -o - shape.m > piped.s; hotsend cc main.m piped.s side.c -o program",
        "hotsend cc -E shape.m > shape.mi; hotsend cc -O2 main.m shape.mi side.c -o program",
        "hotsend cc -O2 -c -emit-llvm shape.m; hotsend cc main.m shape.bc side.c -o program",
        "hotsend cc -O2 -fPIC -shared -Wl,-z,defs shape.m side.c -o libshape.so
        hotsend cc -O2 main.m ./libshape.so -lobjc -o program",
        "hotsend cc -O2 -r shape.m side.c -o partial.o; hotsend cc main.m partial.o -o program",
        "hotsend cc -O2 -x objective-c-header shape.h -o shape.pch
        hotsend cc -O2 -include-pch shape.pch main.m shape.m side.o -o program",
        "hotsend cc -O2 -save-temps main.m shape.m side.c -o program; test -f main.mi",
        "hotsend cc -O2 -fno-integrated-as main.m shape.m side.c -o program",
    ] {
        project.assert_builds_program(&format!("hotsend cc -c side.c; {script}"));
    }
}

#[test]
fn cc_writes_auxiliary_files() {
    let project = create_project();
    project.capture_script_stdout(
        "hotsend cc -O2 -g -gsplit-dwarf -MMD -MP -MF deps -MJ entry.json -c shape.m -o out.o
        test -s out.dwo",
    );
    let dependencies = project.read_file("deps");
    assert!(dependencies.starts_with("out.o: shape.m shape.h\n"));
    assert!(project.read_file("entry.json").contains("\"shape.m\""));
    let lines = project.capture_script_stdout("readelf --debug-dump=decodedline out.o");
    assert!(lines.contains("shape.m"), "{lines}");
}

#[test]
fn cc_keeps_instrumentation_passes() {
    let project = create_project();
    for (flag, symbol) in [
        ("-fsanitize=address", "__asan_init"),
        ("-fprofile-instr-generate", "__llvm_prf_cnts"),
        ("--coverage", "llvm_gcov_init"),
    ] {
        let assembly =
            project.capture_script_stdout(&format!("hotsend cc -O2 {flag} -S -o - shape.m"));
        assert!(assembly.contains(symbol), "{flag}");
    }
}

#[test]
fn cc_reads_stdin_and_response_files() {
    let project = create_project();
    project.assert_builds_program(
        "hotsend cc -O2 shape.m side.c -o program -x objective-c - < main.m",
    );
    // The arguments exceed the kernel's limit of 128 KiB for one string.
    let long_flag = format!("-DUNUSED={}", "x".repeat(200_000));
    project
        .write_file("outer", "-O2 'my $main.m' @inner\r\n-o program")
        .write_file("inner", format!("shape.m\nside.c {long_flag}"));
    project.assert_builds_program("cp main.m 'my $main.m'; hotsend cc @outer");
}

#[test]
fn cc_links_cxx_and_objective_cxx() {
    let project = create_project();
    project.write_file(
        "side.mm",
        r#"#include <string>
        #import <Foundation/Foundation.h>
        extern "C" int get_default_side() {
          try { throw std::string([@"abc" UTF8String]); }
          catch (std::string &text) { return text.size(); }
        }"#,
    );
    project.assert_builds_program("hotsend cc -O2 main.m shape.m side.mm -o program");
    project.assert_builds_program(
        "hotsend c++ -O2 -c side.mm main.m shape.m; hotsend c++ side.o main.o shape.o -o program",
    );
}

#[test]
fn user_options_override_defaults() {
    let project = create_project();
    project.write_file(
        "features.m",
        "arc=__has_feature(objc_arc) blocks=__has_extension(blocks)",
    );
    let preprocess = |flags| {
        let script = format!("hotsend cc -E -P {flags} features.m");
        project.capture_script_stdout(&script).trim().to_owned()
    };
    assert_eq!(preprocess(""), "arc=0 blocks=1");
    assert_eq!(preprocess("-fobjc-arc -fno-blocks"), "arc=1 blocks=0");
    assert_eq!(preprocess("-fobjc-runtime=gcc"), "arc=0 blocks=0");

    project.capture_script_stdout("mkdir -p own/objc; echo own header > own/objc/runtime.h");
    project.write_file("features.m", "#include <objc/runtime.h>");
    assert_eq!(preprocess("-isystem own"), "own header");
}

#[test]
fn link_options_select_library() {
    let project = create_project();
    project.write_file("empty.c", "int main(void) {}");
    let list_libraries = |flags| {
        let script = format!("hotsend cc empty.c {flags}; readelf --dynamic a.out");
        let entries = project.capture_script_stdout(&script);
        ["libhotsend.so", "libobjc.so"].map(|name| entries.contains(name))
    };
    assert_eq!(list_libraries("-lobjc"), [true, false]);
    assert_eq!(list_libraries("--bare -lobjc"), [false, true]);
    assert_eq!(list_libraries("-fobjc-runtime=gcc"), [false, false]);
    let output = project.run_script("hotsend cc -static empty.c");
    assert_status_and_stderr(output, 2, "a static link requires `--bare`");
}

#[test]
fn program_runs_after_cache_is_removed() {
    create_project().assert_builds_program(
        "hotsend exec true; hotsend cc main.m shape.m side.c -o program; rm -r cache",
    );
}

#[test]
fn diagnostics_and_status_match_clang() {
    let project = create_project();
    project
        .write_file("bad.m", "int value = undeclared;")
        .write_file("warns.m", "#warning once\nint value;");
    for args in [
        "",
        "--version",
        "-dumpmachine",
        "absent.m",
        "@absent",
        "-o",
        "--no-such-option -c warns.m",
        "-O2 -c bad.m warns.m",
        "-O2 bad.m warns.m",
        "-O2 -c -lm -Wno-such-warning warns.m",
        "-c warns.m bad.m -o both.o",
        "-Werror -c -lm warns.m",
    ] {
        let [actual, expected] = ["hotsend cc --compiler clang-19", "clang-19"].map(|compiler| {
            let output = project.run_script(&format!("{compiler} {args}"));
            let text = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
            (output.status.code(), text)
        });
        assert_eq!(actual, expected, "{args}");
    }
}

#[test]
fn failed_build_reports_cause_and_leaves_no_output() {
    let project = create_project();
    project.write_file("bad.m", "int value = undeclared;");
    for (args, expected_error) in [
        ("-c bad.m", "undeclared identifier"),
        ("main.m shape.m", "get_default_side"),
        ("main.m shape.m shape.m side.c", "multiple definition"),
    ] {
        project.write_file("output", "stale");
        let output = project.run_script(&format!("hotsend cc -O2 {args} -o output"));
        assert_status_and_stderr(output, 1, expected_error);
        assert!(!project.join_path("output").exists(), "{args}");
    }
}

#[test]
fn compiler_is_selected_by_option_then_environment_then_version() {
    let project = create_project();
    for version in [98, 99, 100] {
        let body = format!("echo clang version {version}.0.0");
        project.write_script(&format!("bin/clang-{version}"), &body);
    }
    project.write_script("bin/wrapper", "exec hotsend cc \"$@\"");
    for (script, expected_version) in [
        ("hotsend cc --version", 100),
        ("CC=clang-99 hotsend cc --version", 99),
        ("CC='env clang-99' hotsend cc --version", 99),
        ("CC=clang-99 hotsend cc --version --compiler=clang-98", 98),
        ("CC=gcc hotsend cc --version", 100),
        ("CC='hotsend cc' hotsend cc --version", 100),
        ("CC=wrapper wrapper --version", 100),
    ] {
        let expected = format!("clang version {expected_version}.0.0\n");
        assert_eq!(project.capture_script_stdout(script), expected, "{script}");
    }
    for (script, expected_error) in [
        ("hotsend cc --compiler wrapper main.m", "`hotsend cc` again"),
        ("hotsend cc --compiler absent main.m", "cannot run absent"),
        ("hotsend run --compiler absent main.m", "cannot run absent"),
        ("CC=clang-0 hotsend run main.m", "cannot run clang-0"),
        ("hotsend cc main.m --compiler", "requires a value"),
    ] {
        assert_status_and_stderr(project.run_script(script), 2, expected_error);
    }
}

/// The wrapper names itself as the executable of each job, and has no `libLLVM`.
#[test]
fn unsupported_clang_compiles_without_optimizer_and_prints_one_note() {
    let project = create_project();
    project.write_script(
        "bin/wrapper",
        r#"[ "$1" = '-###' ] || exec clang-19 "$@"
        clang-19 "$@" 2>&1 | sed 's|^ "[^"]*" "-cc1"| "wrapper" "-cc1"|' >&2"#,
    );
    for script in [
        "hotsend cc --compiler wrapper -O2 main.m shape.m side.c; ./a.out",
        "hotsend run --compiler wrapper main.m shape.m side.c",
    ] {
        let output = project.run_script(script);
        assert!(output.stdout.starts_with(b"545 "), "{output:?}");
        let line_count = output.stderr.split_inclusive(|&byte| byte == b'\n').count();
        assert_eq!(line_count, 1, "{output:?}");
        assert_status_and_stderr(output, 0, "compiling without the optimizer");
    }
}

#[test]
fn run_optimizes_sources_together_into_persistent_executable() {
    let project = create_project();
    project.write_file(
        "side.m",
        r#"#include <stdio.h>
        #include <unistd.h>
        int get_default_side(void) {
          char path[4096] = {};
          return readlink("/proc/self/exe", path, sizeof path - 1) && !symlink(path, "program") ? 3 : 0;
        }"#,
    );
    let script = "hotsend run -O2 -X -gdwarf-4 main.m shape.m side.m";
    assert_eq!(project.capture_script_stdout(script), EXPECTED_OUTPUT);
    assert!(project.has_inlined_method());
}

#[test]
fn make_builds_with_cc_and_tracks_headers() {
    let project = create_project();
    project.write_file(
        "Makefile",
        "CFLAGS = -O2 -MMD\nOBJCFLAGS = $(CFLAGS) -fobjc-arc\n\
        program: main.o shape.o side.o\n\t$(CC) $^ -o $@\n-include *.d\n",
    );
    let make = "CC='hotsend cc' make -j2 OBJC='hotsend cc'";
    project.assert_builds_program(make);
    let script = format!("{make} --question; {make} --dry-run --what-if=shape.h");
    let commands = project.capture_script_stdout(&script);
    assert!(commands.contains("main.m") && !commands.contains("side.c"));
}

#[test]
fn cmake_identifies_clang_and_builds_with_cc() {
    let project = create_project();
    project.write_file(
        "CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.16)
        project(shapes C OBJC)
        if(NOT CMAKE_OBJC_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
          message(FATAL_ERROR "identified ${CMAKE_OBJC_COMPILER_ID}")
        endif()
        # CMake 3.25 has no such flag for Objective-C on Linux, with any compiler.
        set(CMAKE_EXECUTABLE_RUNTIME_OBJC_FLAG -Wl,-rpath,)
        set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
        add_library(shape SHARED shape.m side.c)
        add_executable(program main.m)
        target_link_libraries(program shape)"#,
    );
    for c_compiler in ["hotsend cc", "gcc"] {
        project.assert_builds_program(&format!(
            "rm -rf build
            CC='{c_compiler}' OBJC='hotsend cc' cmake -B build -DCMAKE_BUILD_TYPE=Release
            cmake --build build; ln -s build/program ."
        ));
    }
}

#[test]
fn autoconf_accepts_cc() {
    let project = create_project();
    project.write_file(
        "configure.ac",
        "AC_INIT([shapes], [1])
        AC_PROG_CC
        AC_PROG_OBJC
        AC_CHECK_FUNC([objc_getClass], [], [AC_MSG_ERROR([no runtime])])
        AC_CHECK_FUNC([absent_function], [AC_MSG_ERROR([linked an absent function])])
        AC_LANG([Objective C])
        AC_CHECK_HEADER([Foundation/Foundation.h], [], [AC_MSG_ERROR([no Foundation])])
        $OBJC $OBJCFLAGS main.m shape.m side.c -o program
        AC_OUTPUT",
    );
    project.assert_builds_program("autoconf; ./configure CC='hotsend cc' OBJC='hotsend cc'");
}
