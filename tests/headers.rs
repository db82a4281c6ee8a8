//! The public headers compile in every supported configuration, and match the library's exports.

mod command;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotsend_sdk::{Compiler, Language, Sdk};
use tempfile::TempDir;

use command::capture_stdout;

const STRICT_FLAGS: [&str; 5] = ["-Wall", "-Wextra", "-Wundef", "-Wpedantic", "-Werror"];

/// Exports that no header declares, because compilers call them or Foundations declare them.
const UNDECLARED: &str = include_str!("headers/undeclared.txt");

/// A source file for each header that includes it alone, and one that includes them all.
struct Sources {
    sdk: Sdk,
    single_header_sources: Vec<PathBuf>,
    all_headers_source: PathBuf,
    _dir: TempDir,
}

impl Sources {
    fn new() -> Self {
        let sdk = Sdk::unpack_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, includes: &str| {
            let path = dir.path().join(name);
            fs::write(&path, format!("{includes}extern int not_empty;\n")).unwrap();
            path
        };

        let (mut single_header_sources, mut all) = (Vec::new(), String::new());
        for (subdir, include_prefix) in [("objc", "objc/"), ("hotsend", "")] {
            for header in fs::read_dir(sdk.prefix().join("include").join(subdir)).unwrap() {
                let name = header.unwrap().file_name().into_string().unwrap();
                if !name.ends_with(".h") {
                    continue;
                }
                let include = format!("#include <{include_prefix}{name}>\n");
                single_header_sources.push(write(&format!("{name}.c"), &include));
                all += &include;
            }
        }
        let all = write("all.c", &all);
        Self {
            sdk,
            single_header_sources,
            all_headers_source: all,
            _dir: dir,
        }
    }

    /// Runs the front end of `compiler` on all the headers, and returns its stdout.
    fn parse_headers(&self, compiler: Compiler, language: Language, args: &[&str]) -> String {
        let [objc, blocks] = self.sdk.include_dirs();
        capture_stdout(
            compiler
                .create_command()
                .args([Path::new("-I"), &objc, Path::new("-I"), &blocks])
                .args(["-fsyntax-only", "-x", language.name()])
                .args(args)
                .arg(&self.all_headers_source),
        )
    }
}

#[test]
fn each_header_compiles_standalone() {
    let sources = Sources::new();
    let build = sources.sdk.new_build().args(STRICT_FLAGS);
    let build = sources
        .single_header_sources
        .iter()
        .fold(build, |build, path| build.source(path));
    assert_eq!(build.check_syntax().unwrap(), "");
}

#[test]
fn clang_compiles_headers_in_every_language() {
    let sources = Sources::new();
    for compiler in Compiler::ALL {
        for language in Language::ALL {
            for (arc, blocks) in [(false, false), (false, true), (true, true)] {
                let build = sources
                    .sdk
                    .new_build()
                    .compiler(compiler)
                    .arc(arc)
                    .blocks(blocks);
                let build = build
                    .source_with_language(&sources.all_headers_source, language)
                    .args(STRICT_FLAGS);
                assert_eq!(build.check_syntax().unwrap(), "");
            }
        }
    }
}

#[test]
fn foundation_compiles_with_and_without_arc() {
    let sdk = Sdk::unpack_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let include_directory = sdk.prefix().join("include/hotsend/Foundation");
    let warnings = [
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Wno-pragma-once-outside-header",
    ];
    for compiler in Compiler::ALL {
        for (language, arc) in [
            (Language::ObjC, false),
            (Language::ObjC, true),
            (Language::ObjCxx, true),
        ] {
            let build = sdk.new_build().compiler(compiler).arc(arc).args(warnings);
            let build =
                build.source_with_language(include_directory.join("Foundation.h"), language);
            assert_eq!(build.check_syntax().unwrap(), "");
        }
    }
}

#[test]
fn gcc_compiles_headers_as_c_and_cxx() {
    let sources = Sources::new();
    sources.parse_headers(Compiler::Gcc, Language::C, &STRICT_FLAGS);
    sources.parse_headers(
        Compiler::Gcc,
        Language::C,
        &["-std=gnu89", "-Wall", "-Werror"],
    );
    sources.parse_headers(Compiler::Gcc, Language::Cxx, &STRICT_FLAGS);
}

/// Returns the symbol of each function and variable in the headers. They are parsed as C++, so a
/// declaration without C linkage appears under its mangled name.
fn collect_declared_symbols(sources: &Sources) -> BTreeSet<String> {
    let dump = ["-fblocks", "-Xclang", "-ast-dump=json"];
    // Excludes libc's headers, and therefore their declarations.
    let freestanding = ["-ffreestanding", "-nostdlibinc"];
    let tree = sources.parse_headers(
        Compiler::Clang,
        Language::Cxx,
        &[dump.as_slice(), &freestanding].concat(),
    );
    let mut nodes = vec![serde_json::from_str::<serde_json::Value>(&tree).unwrap()];
    let mut symbols = BTreeSet::new();
    while let Some(mut node) = nodes.pop() {
        if let Some("FunctionDecl" | "VarDecl") = node["kind"].as_str() {
            symbols.insert(node["mangledName"].as_str().unwrap().to_owned());
        } else if let Some(children) = node["inner"].as_array_mut() {
            nodes.append(children);
        }
    }
    assert!(symbols.remove("not_empty"));
    symbols
}

#[test]
fn declared_symbols_match_exports() {
    let sources = Sources::new();
    let declared = collect_declared_symbols(&sources);
    let declared: BTreeSet<_> = declared.iter().map(String::as_str).collect();
    let undeclared = UNDECLARED.lines().filter(|line| !line.starts_with('#'));
    let undeclared: BTreeSet<_> = undeclared.flat_map(str::split_whitespace).collect();
    let exported = read_exported_symbols(&sources.sdk);
    let exported: BTreeSet<_> = exported.lines().collect();

    let known = &declared | &undeclared;
    let (missing, unknown) = (&known - &exported, &exported - &known);
    assert!(
        missing.is_empty() && unknown.is_empty(),
        "not exported: {missing:?}\nneither declared nor in undeclared.txt: {unknown:?}"
    );
    let both = &declared & &undeclared;
    assert!(both.is_empty(), "declared, yet in undeclared.txt: {both:?}");
}

#[test]
fn gcc_header_functions_are_exported() {
    let sources = Sources::new();
    let prototypes = sources.all_headers_source.with_extension("prototypes");
    let headers = ["runtime", "message", "objc-exception", "objc-sync", "thr"];
    capture_stdout(
        Compiler::Gcc
            .create_command()
            .args(headers.map(|name| format!("-includeobjc/{name}.h")))
            .args(["-fsyntax-only", "-xc", "/dev/null", "-aux-info"])
            .arg(&prototypes),
    );
    let prototypes = fs::read_to_string(prototypes).unwrap();
    let external = prototypes
        .lines()
        .filter(|line| line.contains("*/ extern "));
    let declared: BTreeSet<_> = external
        .filter_map(|line| line.split_once(" (")?.0.rsplit([' ', '*']).next())
        .collect();
    assert!(declared.contains("objc_thread_detach") && declared.contains("sel_getName"));
    let exported = read_exported_symbols(&sources.sdk);
    let missing = &declared - &exported.lines().collect();
    assert!(missing.is_empty(), "not exported: {missing:?}");
}

/// Returns the library's exported symbols, one per line.
fn read_exported_symbols(sdk: &Sdk) -> String {
    capture_stdout(
        Command::new("nm")
            .args(["--dynamic", "--defined-only", "--format=just-symbols"])
            .arg(sdk.library_path()),
    )
}
