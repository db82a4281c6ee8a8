//! Decides from clang's errors whether a source was written for manual reference counting.
//!
//! Under ARC, clang also rejects ordinary mistakes, such as an undeclared method or a missing `@`.
//! A program with such a mistake depends on ARC, and would use freed memory without it.

use std::fs;
use std::path::Path;

use hotsend_sdk::{Build, Error};

/// Errors for code that manages reference counts itself.
const MANUAL_RETAIN_ERRORS: [&str; 3] = [
    "ARC forbids explicit message send",
    "ARC forbids implementation of",
    "'NSAutoreleasePool' is unavailable",
];

/// Errors for correct code that lacks only the annotations that ARC requires.
const OWNERSHIP_ERRORS: [&str; 9] = [
    "ARC forbids",
    "requires a bridged cast",
    "not available in automatic reference counting mode",
    "with no explicit ownership",
    "must be __unsafe_unretained",
    "changes retain/release properties of pointer",
    "__autoreleasing parameter for write-back",
    "an indirect pointer to an Objective-C pointer",
    "non-Objective-C pointer type 'void *'",
];

/// Without ARC, these diagnostics show that a source depends on it, or has another mistake.
const ARC_DEPENDENCE_FLAGS: [&str; 2] = [
    "-Werror=objc-missing-super-calls",
    "-Werror=objc-method-access",
];

/// A source that has one of these annotations was written for ARC. Clang ignores them without it.
const ARC_KEYWORDS: [&str; 3] = ["__bridge", "__strong", "__autoreleasing"];

/// How a source manages reference counts.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MemoryModel {
    /// It is compiled with ARC.
    Arc,
    /// It sends or implements `retain`, `release` or a related method.
    Manual,
    /// It has no such code, but ARC rejects its casts or declarations.
    Unannotated,
}

/// Calls `compile` on the `build` of `source` with ARC, and again without it if the errors are
/// about ARC. Returns the model that applies, and the result for it.
pub fn detect_and_compile(
    build: &Build,
    source: &Path,
    compile: impl Fn(Build) -> Result<String, Error>,
) -> (MemoryModel, Result<String, Error>) {
    let arc_result = compile(build.clone().arc(true));
    let model = match &arc_result {
        Err(Error::Compile { diagnostics, .. }) => classify_errors(diagnostics),
        _ => MemoryModel::Arc,
    };
    let manual_build = build.clone().arc(false);
    match model {
        MemoryModel::Arc => (model, arc_result),
        MemoryModel::Manual => (model, compile(manual_build)),
        MemoryModel::Unannotated if has_arc_keyword(source) => (MemoryModel::Arc, arc_result),
        MemoryModel::Unannotated => match compile(manual_build.args(ARC_DEPENDENCE_FLAGS)) {
            Ok(warnings) => (model, Ok(warnings)),
            Err(_) => (MemoryModel::Arc, arc_result),
        },
    }
}

fn has_arc_keyword(source: &Path) -> bool {
    let text = String::from_utf8_lossy_owned(fs::read(source).unwrap_or_default());
    ARC_KEYWORDS.iter().any(|keyword| text.contains(keyword))
}

fn classify_errors(diagnostics: &str) -> MemoryModel {
    let diagnostics = console::strip_ansi_codes(diagnostics);
    // Quoted source lines and warnings can contain any text.
    let errors = diagnostics.lines().filter_map(|line| {
        let (location, message) = line.split_once(": error: ")?;
        let has_line_number = location.ends_with(|character: char| character.is_ascii_digit());
        has_line_number.then_some(message)
    });
    let errors = Vec::from_iter(errors);
    let contains_any =
        |error: &str, patterns: &[&str]| patterns.iter().any(|pattern| error.contains(pattern));
    let is_manual_retain_error = |error: &&str| contains_any(error, &MANUAL_RETAIN_ERRORS);
    let is_ownership_error = |error: &&str| {
        contains_any(error, &OWNERSHIP_ERRORS)
            || error.starts_with("cast of") && error.contains("is disallowed with ARC")
    };
    if errors.iter().any(is_manual_retain_error) {
        MemoryModel::Manual
    } else if !errors.is_empty() && errors.iter().all(is_ownership_error) {
        MemoryModel::Unannotated
    } else {
        MemoryModel::Arc
    }
}
