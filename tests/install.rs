//! `make install` installs the documented files, and programs built with pkg-config run.
//!
//! It installs the `dev` profile, unless `PROFILE` names another, as it does under `make test`.

mod command;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use command::capture_stdout;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn run_make_install(destdir: &Path, prefix: &Path) {
    capture_stdout(
        Command::new("make")
            .args(["-C", ROOT, "install"])
            .env("PROFILE", env::var_os("PROFILE").unwrap_or("dev".into()))
            .env("DESTDIR", destdir)
            .env("PREFIX", prefix),
    );
}

/// Builds a program in `tests/install/` with the shell `command_line`, and returns its stdout.
fn build_and_run(prefix: &Path, command_line: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    let program = dir.path().join("program");
    capture_stdout(
        Command::new("sh")
            // `eval` undoes pkg-config's escapes, as a Makefile's recipe would.
            .args(["-c", &format!(r#"eval "{command_line} -o \"\$0\"""#)])
            .arg(&program)
            .current_dir(Path::new(ROOT).join("tests/install"))
            .env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")),
    );
    capture_stdout(Command::new(program).env_remove("LD_LIBRARY_PATH"))
}

/// One test, since two runs of `make` must not overlap.
#[test]
fn installed_prefix_builds_c_and_objective_c_programs() {
    let dir = tempfile::tempdir().unwrap();
    let (destdir, prefix) = (dir.path().join("staging"), dir.path().join("my prefix"));
    run_make_install(&destdir, &prefix);
    // Installs over the previous installation, as an upgrade does.
    run_make_install(&destdir, &prefix);
    assert!(!prefix.exists());
    // Moves the files as a package manager would, so that any reference to DESTDIR dangles.
    fs::rename(destdir.join(prefix.strip_prefix("/").unwrap()), &prefix).unwrap();

    assert_documented_files_exist(&prefix);
    assert_library_linkage(&prefix);

    let objc = "clang $(pkg-config --variable=objcflags libobjc) greeter.m";
    for compile in ["gcc greeter.c", objc] {
        for link in [
            "$(pkg-config --cflags --libs libobjc)",
            "-Wl,-Bstatic $(pkg-config --cflags --libs libobjc) -Wl,-Bdynamic",
            "-static $(pkg-config --static --cflags --libs libobjc)",
        ] {
            let output = build_and_run(&prefix, &format!("{compile} {link}"));
            assert_eq!(output, "hello\ngoodbye\n", "{compile} {link}");
        }
    }
    let with_foundation = "clang -fobjc-arc observer.m $(pkg-config --cflags --libs hotsend)";
    assert_eq!(build_and_run(&prefix, with_foundation), "hello\ngoodbye\n");

    // With an unusable data directory, only the installed files can be found.
    let cc = format!(
        "XDG_DATA_HOME=/dev/null '{}/bin/hotsend' cc",
        prefix.display()
    );
    for args in [
        "-O2 -fobjc-arc observer.m",
        "-O2 --bare greeter.m",
        "-O2 --bare -static greeter.m",
    ] {
        let output = build_and_run(&prefix, &format!("{cc} {args}"));
        assert_eq!(output, "hello\ngoodbye\n", "{args}");
    }
}

fn assert_documented_files_exist(prefix: &Path) {
    let version = capture_stdout(Command::new(prefix.join("bin/hotsend")).arg("--version"));
    assert_eq!(
        version.trim(),
        concat!("hotsend ", env!("CARGO_PKG_VERSION"))
    );
    let link = fs::read_link(prefix.join("lib/libobjc.so")).unwrap();
    assert_eq!(link, Path::new("libobjc.so.4.6"));
    let [library, gcc_library] = ["lib/libobjc.so.4.6", "lib/hotsend/gcc/libobjc.so.4"];
    assert!(fs::read(prefix.join(library)).unwrap() == fs::read(prefix.join(gcc_library)).unwrap());
    // At that path it would override the system's libobjc for every program.
    assert!(!prefix.join("lib/libobjc.so.4").exists());
    for header in fs::read_dir(Path::new(ROOT).join("include/objc")).unwrap() {
        let name = header.unwrap().file_name();
        assert!(
            prefix.join("include/objc").join(&name).is_file(),
            "{name:?}"
        );
    }
    // That name belongs to libdispatch.
    assert!(!prefix.join("include/Block.h").exists());
}

fn assert_library_linkage(prefix: &Path) {
    let [shared, archive] = ["lib/libobjc.so.4.6", "lib/libobjc.a"].map(|file| prefix.join(file));
    let dynamic = capture_stdout(Command::new("readelf").arg("--dynamic").arg(&shared));
    assert!(dynamic.contains("[libobjc.so.4.6]") && dynamic.contains("NODELETE"));
    assert!(!dynamic.contains("SYMBOLIC") && !dynamic.contains("libstdc++"));
    for library in [shared, archive] {
        let symbols = capture_stdout(
            Command::new("readelf")
                .args(["--syms", "--wide"])
                .arg(library),
        );
        assert!(!symbols.contains(" __cxa_thread_atexit_impl"));
    }
}
