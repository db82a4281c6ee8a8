//! Compiles and loads Objective-C source strings for tests.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use hotsend::Plugin;
use hotsend_sdk::{Compiler, Language, Sdk};

/// Compiles `source` with ARC into a shared library that links against `libobjc`.
pub fn compile_plugin(name: &str, source: &str) -> PathBuf {
    compile_plugin_with_language(Language::ObjC, name, source)
}

pub fn compile_plugin_with_language(language: Language, name: &str, source: &str) -> PathBuf {
    static SDK: LazyLock<Sdk> =
        LazyLock::new(|| Sdk::unpack_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let output_directory = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("plugins");
    fs::create_dir_all(&output_directory).unwrap();
    let (source_path, library) = (
        output_directory.join(format!("{name}.m")),
        output_directory.join(format!("{name}.so")),
    );
    fs::write(
        &source_path,
        format!("{}{source}", include_str!("prelude.h")),
    )
    .unwrap();
    let build = SDK
        .new_build()
        .compiler(Compiler::Clang)
        .arc(true)
        .opt_level(2)
        .source_with_language(source_path, language);
    build
        .arg("-Wno-incomplete-implementation")
        .arg("-Wl,-z,undefs")
        .link_shared_library(&library)
        .unwrap();
    library
}

pub fn try_load_plugin(library: &PathBuf) -> hotsend::Result<Plugin> {
    // SAFETY: `library` is built from test sources, which are sound and thread-safe.
    unsafe { Plugin::load(library) }
}

pub fn compile_and_load_plugin(name: &str, source: &str) -> Plugin {
    try_load_plugin(&compile_plugin(name, source)).unwrap()
}
