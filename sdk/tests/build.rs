//! Tests that each builder option is passed to the compiler, and that each error names its cause.

#[path = "../../tests/test_directory/mod.rs"]
mod test_directory;

use std::path::PathBuf;
use std::process::Command;

use hotsend_sdk::{Error, Sdk};

use test_directory::TestDirectory;

impl TestDirectory {
    fn unpack_sdk(&self) -> Sdk {
        Sdk::unpack_in(self.path()).unwrap()
    }

    fn write_source(&self, name: &str, source: &str) -> PathBuf {
        self.write_file(name, source).join_path(name)
    }

    fn run_program(&self, program: &str) -> Option<i32> {
        hotsend_sdk::create_target_command(self.join_path(program))
            .status()
            .unwrap()
            .code()
    }
}

#[test]
fn build_passes_options_to_compiler() {
    let directory = TestDirectory::new();
    let sdk = directory.unpack_sdk();
    let source = directory.write_source(
        "options.m",
        "int main(void) {
           return __has_feature(objc_arc) | __has_extension(blocks) << 1
         #ifdef __OPTIMIZE__
             | 4
         #endif
         #ifdef __PIC__
             | 8
         #endif
             | EXTRA;
         }",
    );
    let build = sdk.new_build().source(source).arg("-DEXTRA=16");
    build
        .link_executable(directory.join_path("default"))
        .unwrap();
    assert_eq!(directory.run_program("default"), Some(2 | 8 | 16));

    let build = build.arc(true).blocks(false).opt_level(2).pie(false);
    build
        .link_executable(directory.join_path("opposite"))
        .unwrap();
    assert_eq!(directory.run_program("opposite"), Some(1 | 4 | 16));
}

#[test]
fn build_links_mixed_languages_objects_and_libraries() {
    let directory = TestDirectory::new();
    let sdk = directory.unpack_sdk();
    let (object, library) = (
        directory.join_path("one.o"),
        directory.join_path("libtwo.so"),
    );
    let one = directory.write_source("one.c", "int one(void) { int new = 1; return new; }");
    let two = directory.write_source("two.c", "int two = 2;");
    let main = directory.write_source(
        "main.cc",
        r#"extern "C" { int one(); extern int two; }
           int main() { try { throw one() + two; } catch (int sum) { return sum; } }"#,
    );
    sdk.new_build().source(one).compile_object(&object).unwrap();
    sdk.new_build()
        .source(two)
        .link_shared_library(&library)
        .unwrap();
    let build = sdk.new_build().source(main).source(object).source(library);
    build.link_executable(directory.join_path("main")).unwrap();
    assert_eq!(directory.run_program("main"), Some(3));
}

#[test]
fn check_syntax_returns_compiler_diagnostics() {
    let directory = TestDirectory::new();
    let sdk = directory.unpack_sdk();
    let check = |source| {
        sdk.new_build()
            .source(directory.write_source("main.c", source))
            .check_syntax()
    };
    assert!(
        check("#warning mind the gap")
            .unwrap()
            .contains("mind the gap")
    );
    let error = check("#error no way").unwrap_err();
    std::assert_matches!(error, Error::Compile { .. });
    assert!(error.to_string().contains("main.c:1:2: error: no way"));
}

#[test]
fn unpack_error_names_unusable_directory() {
    let directory = TestDirectory::new();
    let file = directory.write_source("file", "");
    let error = Sdk::unpack_in(&file).unwrap_err().to_string();
    assert!(error.contains(file.to_str().unwrap()), "{error}");
}

/// Re-executes this test with an empty `PATH`.
#[test]
fn missing_compiler_error_names_package() {
    let directory = TestDirectory::new();
    let sdk = directory.unpack_sdk();
    if std::env::var_os("PATH").is_some_and(|path| !path.is_empty()) {
        let status = Command::new(std::env::current_exe().unwrap())
            .arg("missing_compiler_error_names_package")
            .env("PATH", "")
            .status();
        return assert!(status.unwrap().success());
    }
    let error = sdk.new_build().check_syntax().unwrap_err().to_string();
    assert!(error.contains("apt-get install clang"), "{error}");
}
