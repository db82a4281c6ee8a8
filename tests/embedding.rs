//! The crate inside another library, and inside a program that is built with `panic = "abort"`.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, mem, thread};

use hotsend_sdk::{Sdk, create_target_command};

const TEMP_DIRECTORY: &str = env!("CARGO_TARGET_TMPDIR");

/// The directory of the artifacts of `tests/embedder`.
static OUTPUT_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = format!("{}-unknown-linux-gnu", env::consts::ARCH);
    let target_directory = Path::new(TEMP_DIRECTORY).join("embedder");
    let status = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--locked", "--target", &target])
        .args(["--package", "hotsend-test-embedder"])
        .env("CARGO_PROFILE_DEV_PANIC", "abort")
        .env("CARGO_TARGET_DIR", &target_directory)
        .env("CARGO_BUILD_BUILD_DIR", &target_directory)
        .status();
    assert!(status.unwrap().success());
    target_directory.join(target).join("debug")
});

#[test]
fn library_with_large_thread_locals_can_be_opened_and_closed() {
    let path = OUTPUT_DIRECTORY.join("libembedder.so").into_os_string();
    let path = CString::new(path.into_vec()).unwrap();
    // The library's thread-exit destructors run after `dlclose`.
    // SAFETY: the library is built from `tests/embedder`, and the function has this signature.
    let thread = thread::spawn(move || unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "dlopen failed");
        let function = libc::dlsym(library, c"send_patched_message".as_ptr());
        let result = mem::transmute::<*mut libc::c_void, extern "C" fn() -> i64>(function)();
        assert_eq!(libc::dlclose(library), 0);
        result
    });
    assert_eq!(thread.join().unwrap(), 42);
}

#[test]
fn exceptions_work_or_name_the_cause_with_panic_abort() {
    let plugin = OUTPUT_DIRECTORY.join("plugin.so");
    let sdk = Sdk::unpack_in(TEMP_DIRECTORY).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/embedder/plugin.m");
    sdk.new_build()
        .source(source)
        .link_shared_library(&plugin)
        .unwrap();

    let output = create_target_command(OUTPUT_DIRECTORY.join("embedder-program"))
        .arg(plugin)
        .args([
            "catchOwnException",
            "catchRustError",
            "throwToRust",
            "throwThroughRuntime",
        ])
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "1\n2\nhas exception: true\n",
        "{stderr}"
    );
    assert!(stderr.contains("built with panic = \"abort\""), "{stderr}");
    assert_eq!(output.status.signal(), Some(libc::SIGABRT));
}
