//! Tests of every subcommand with special files, signals and a read-only cache.

mod test_directory;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use test_directory::{TestDirectory, assert_status_and_stderr};

const NOBODY_ID: u32 = 65534;

fn create_named_pipe(directory: &TestDirectory, name: &str) {
    let status = Command::new("mkfifo")
        .arg(directory.join_path(name))
        .status();
    assert!(status.unwrap().success());
}

#[test]
fn commands_reject_devices_and_pipes_without_writer() {
    let directory = TestDirectory::new();
    create_named_pipe(&directory, "pipe");
    create_named_pipe(&directory, "pipe.m");
    let (device_error, pipe_error) = ("neither a regular file nor a pipe", "has no writer");
    for (command_line, expected_error) in [
        ("inspect /dev/zero", device_error),
        ("compare /dev/zero /dev/zero", device_error),
        ("stress --check /dev/zero", device_error),
        ("inspect pipe", pipe_error),
        ("compare pipe pipe", pipe_error),
        ("stress --check pipe", pipe_error),
        ("run pipe.m", "pipe.m is not a regular file"),
        ("inspect pipe.m", "pipe.m is not a regular file"),
        ("bench --workload pipe.m", "pipe.m is not a regular file"),
        ("bench --runtime pipe", "not a regular file"),
        ("stress --runtime pipe", "not a regular file"),
    ] {
        let args = Vec::from_iter(command_line.split(' '));
        assert_status_and_stderr(directory.run_command(&args), 2, expected_error);
    }
}

#[test]
fn commands_reject_oversized_libraries() {
    let directory = TestDirectory::new();
    let sparse_file = File::create(directory.join_path("huge.so")).unwrap();
    sparse_file.set_len((1 << 30) + 1).unwrap();
    for args in [
        &["inspect", "huge.so"][..],
        &["bench", "--runtime", "huge.so"],
    ] {
        assert_status_and_stderr(directory.run_command(args), 2, "larger than 1024 MiB");
    }
}

#[test]
fn inspect_reads_pipe_that_has_writer() {
    let directory = TestDirectory::new();
    create_named_pipe(&directory, "pipe");
    let mut command = directory.create_command(&["inspect", "pipe"]);
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    directory.write_file("pipe", "\x7fELF");
    assert_status_and_stderr(child.wait_with_output().unwrap(), 2, "truncated");
}

/// The source includes a named pipe, so the compiler is running when the signal is sent.
#[test]
fn termination_signal_removes_temporary_files() {
    for (command_line, signal) in [
        ("run main.m", libc::SIGINT),
        ("run main.m", libc::SIGTERM),
        ("inspect main.m", libc::SIGHUP),
        ("cc -O2 main.m", libc::SIGINT),
        ("bench --no-gcc --workload main.m", libc::SIGINT),
    ] {
        let directory = TestDirectory::new();
        directory.write_file("main.m", "#include \"pipe.h\"\n");
        create_named_pipe(&directory, "pipe.h");
        let temp_directory = directory.join_path("tmp");
        fs::create_dir(&temp_directory).unwrap();
        let mut command = directory.create_command(&Vec::from_iter(command_line.split(' ')));
        // SAFETY: `signal` is async-signal-safe. A background job inherits ignored signals.
        unsafe { command.pre_exec(move || Ok(_ = libc::signal(signal, libc::SIG_DFL))) };
        let mut child = command
            .env("TMPDIR", &temp_directory)
            .process_group(0)
            .spawn()
            .unwrap();

        let pipe_path = directory.join_path("pipe.h");
        let _writer = File::options().write(true).open(pipe_path).unwrap();
        assert_ne!(fs::read_dir(&temp_directory).unwrap().count(), 0);
        // SAFETY: the process group is that of `child`, which has not been reaped.
        unsafe { libc::killpg(child.id() as i32, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        let remaining_count = fs::read_dir(&temp_directory).unwrap().count();
        assert_eq!(remaining_count, 0, "{command_line}");
    }
}

#[test]
fn run_preserves_ignored_signal() {
    let directory = TestDirectory::new();
    let source = "#include <signal.h>\nint main(void) { raise(SIGHUP); return 7; }";
    directory.write_file("main.c", source);
    let mut command = directory.create_command(&["run", "main.c"]);
    // SAFETY: `signal` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_IGN))) };
    assert_eq!(command.status().unwrap().code(), Some(7));
}

#[test]
fn commands_use_complete_read_only_cache() {
    let directory = TestDirectory::new();
    directory.write_file("main.m", "int main(void) { return 7; }");
    directory.write_file("other.m", "int main(void) { return 8; }");
    directory.write_file(
        "workload.m",
        "#include <bench.h>\nstatic void run(long count) { for (volatile long i = 0; i < count; i++); }\n\
        WORKLOAD(\"loop\", .run = run)",
    );
    // Another user may have no access to the target directory. A child process copies the file,
    // because a descriptor that is open for writing here would cause `ETXTBSY`.
    let run_tool = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        let status = command.args(args).current_dir(directory.path()).status();
        assert!(status.unwrap().success());
    };
    run_tool("cp", &[env!("CARGO_BIN_EXE_hotsend"), "hotsend"]);
    fs::set_permissions(directory.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let create_command = |args: &[&str]| {
        let mut command = Command::new(directory.join_path("hotsend"));
        command.args(args).current_dir(directory.path());
        command.env("XDG_CACHE_HOME", directory.join_path("cache"));
        command
    };
    let status = create_command(&["run", "main.m"]).status().unwrap();
    assert_eq!(status.code(), Some(7));

    run_tool("chmod", &["-R", "a+rX,a-w", "cache"]);
    let statuses = [
        &["run", "main.m"][..],
        &["run", "other.m"],
        &["exec", "true"],
        &["inspect", "main.m"],
        &["bench", "--quick", "--no-gcc", "--workload", "workload.m"],
    ]
    .map(|args| {
        let mut command = create_command(args);
        // SAFETY: `getuid` has no preconditions.
        if unsafe { libc::getuid() } == 0 {
            command.uid(NOBODY_ID).gid(NOBODY_ID);
        }
        command.stdout(Stdio::null()).status().unwrap().code()
    });
    run_tool("chmod", &["-R", "u+w", "cache"]);
    assert_eq!(statuses, [7, 8, 0, 0, 0].map(Some));
}
