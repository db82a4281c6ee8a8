//! End-to-end tests of `hotsend inspect`.

mod test_directory;

use std::fs;

use hotsend_sdk::{Abi, Compiler, Sdk};
use serde_json::{Value, json};

use test_directory::{TestDirectory, assert_status_and_stderr};

fn create_fixture_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("zoo.m", include_str!("inspect/zoo.m"));
    directory
}

fn unpack_sdk() -> Sdk {
    Sdk::unpack_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Builds the fixture as `libzoo.so`. Returns the directory and the library's contents.
fn build_fixture_library() -> (TestDirectory, Vec<u8>) {
    let (directory, sdk) = (create_fixture_directory(), unpack_sdk());
    let build = sdk
        .new_build()
        .arc(true)
        .foundation(true)
        .source(directory.join_path("zoo.m"));
    build
        .link_shared_library(directory.join_path("libzoo.so"))
        .unwrap();
    let bytes = fs::read(directory.join_path("libzoo.so")).unwrap();
    (directory, bytes)
}

fn inspect_as_json(directory: &TestDirectory, file: &str) -> Value {
    serde_json::from_str(&directory.capture_stdout(&["inspect", "--format", "json", file])).unwrap()
}

#[test]
fn text_output_lists_every_member_kind() {
    let text = create_fixture_directory().capture_stdout(&["inspect", "zoo.m"]);
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    for expected in [
        "@interface Animal : NSObject <Named> ivar keeper @ weak ivar _name @\"NSString\" strong",
        "property name T@\"NSString\",C,V_name",
        "method +load v16@0:8",
        "method -setName: v24@0:8@16",
        "@interface 猫 : Animal",
        "@interface Dog (Tricks) property height Td,R method +whistle v16@0:8 method -height d16@0:8",
        "@protocol Named property letters Ti,R method -rename: v20@0:8i16",
        "optional method +nobody @16@0:8",
    ] {
        assert!(words.contains(expected), "no {expected:?} in\n{text}");
    }
}

#[test]
fn json_output_matches_for_sources_libraries_and_programs() {
    let ((directory, _), sdk) = (build_fixture_library(), unpack_sdk());
    let expected = inspect_as_json(&directory, "zoo.m");
    assert_eq!(expected["version"], 1);
    let keeper = json!({"name": "keeper", "encoding": "@", "size": 8, "ownership": "weak"});
    assert_eq!(expected["classes"][0]["ivars"][0], keeper);
    assert_eq!(expected["classes"][1]["superclass"], "Animal");
    assert_eq!(expected["categories"][0]["class"], "Dog");
    assert_eq!(inspect_as_json(&directory, "libzoo.so"), expected);

    let build = sdk
        .new_build()
        .arc(true)
        .foundation(true)
        .source(directory.join_path("zoo.m"));
    let newer = build
        .clone()
        .compiler(Compiler::Clang19)
        .abi(Abi::Gnustep2_2);
    for build in [
        build.pie(false),
        newer.opt_level(2).args(["-s", "-fuse-ld=lld"]),
    ] {
        build
            .link_executable(directory.join_path("program"))
            .unwrap();
        let actual = inspect_as_json(&directory, "program");
        assert_eq!(actual["classes"][0]["superclass"], "NSObject");
        assert_eq!(
            actual["classes"][0]["ivars"],
            expected["classes"][0]["ivars"]
        );
        assert_eq!(actual["categories"], expected["categories"]);
    }
}

#[test]
fn svg_output_contains_isa_and_superclass_arrows() {
    let svg = create_fixture_directory().capture_stdout(&["inspect", "--format", "svg", "zoo.m"]);
    for name in ["NSObject", "Animal", "Dog", "猫"] {
        assert!(svg.contains(&format!(">{name}<")) && svg.contains(&format!(">{name} meta<")));
    }
    // One isa arrow per instance, class and metaclass; one superclass arrow per class and metaclass
    // except the root class; and one of each in the legend.
    let isa = svg.matches("stroke-dasharray").count();
    assert_eq!(
        (isa, svg.matches("<polyline").count() - isa),
        (4 * 3 + 1, 4 * 2 - 1 + 1)
    );
}

#[test]
fn inspect_escapes_special_characters_in_names() {
    let (directory, mut bytes) = build_fixture_library();
    while let Some(offset) = bytes.windows(7).position(|window| window == b"Animal\0") {
        bytes[offset..offset + 6].copy_from_slice(b"<a>&\x1b\"");
    }
    directory.write_file("odd.so", bytes);
    assert_eq!(
        inspect_as_json(&directory, "odd.so")["classes"][0]["name"],
        "<a>&\x1b\""
    );
    assert!(
        directory
            .capture_stdout(&["inspect", "odd.so"])
            .contains("Dog : <a>&\u{fffd}\"")
    );
    let svg = directory.capture_stdout(&["inspect", "--format", "svg", "odd.so"]);
    assert!(svg.contains(">&lt;a&gt;&amp;\u{fffd}&quot; meta<") && !svg.contains("<a>"));
}

#[test]
fn inspect_reports_unsupported_input_files() {
    let (directory, bytes) = build_fixture_library();
    directory
        .write_file("cut.so", &bytes[..bytes.len() / 2])
        .write_file("notes.txt", "hello")
        .write_file("plain.c", "int answer;")
        .write_file(
            "gcc.m",
            "@interface A { Class isa; } @end\n@implementation A @end",
        );
    let sdk = unpack_sdk();
    let build = sdk
        .new_build()
        .compiler(Compiler::Gcc)
        .source(directory.join_path("gcc.m"));
    build
        .link_shared_library(directory.join_path("gcc.so"))
        .unwrap();
    for (file, expected) in [
        ("cut.so", "truncated"),
        ("notes.txt", "neither a source"),
        ("absent.so", "cannot read absent.so"),
        ("gcc.so", "GCC's ABI"),
    ] {
        assert_status_and_stderr(directory.run_command(&["inspect", file]), 2, expected);
    }
    assert!(
        directory
            .capture_stdout(&["inspect", "plain.c"])
            .starts_with("There are no classes")
    );
}
