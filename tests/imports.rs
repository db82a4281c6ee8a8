//! Checks that the modules of `src/` depend on each other in one direction.
//!
//! The checker reads tokens rather than syntax trees, so it also sees paths in macro bodies and in
//! code that `cfg` disables.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

/// The top-level modules. Each may import only those before it.
const MODULE_ORDER: &[&str] = &[
    "cancellation",
    "sync",
    "diagnostics",
    "arch",
    "encoding",
    "selector",
    "abi",
    "class",
    "ffi",
    "dispatch",
    "object",
    "exception",
    "process",
    "load",
    "api",
    "capi",
    "ext",
    "foundation",
];

/// The modules that `foundation` may import, in addition to the re-exports of the crate root.
const FOUNDATION_IMPORTS: &[&str] = &["api", "ext", "foundation"];

type Segments = Vec<String>;

/// The facts about one source file that the rules depend on.
#[derive(Default)]
struct FileSummary {
    /// The paths that start with `crate`, `self` or `super`, resolved from the crate root.
    paths: Vec<Segments>,
    /// The macros that `#[macro_export]` defines at the crate root.
    exported_macros: Vec<String>,
    has_foundation_cfg: bool,
}

fn is_path_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(first), TokenTree::Punct(second), ..]
        if first.as_char() == ':' && second.as_char() == ':')
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

/// Parses the path or use tree at the start of `tokens`, relative to `prefix`, and appends each leaf
/// to `paths`. Returns the remaining tokens.
fn parse_use_tree<'a>(
    mut tokens: &'a [TokenTree],
    mut prefix: Segments,
    paths: &mut Vec<Segments>,
) -> &'a [TokenTree] {
    while let [token, rest @ ..] = tokens {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let members = Vec::from_iter(group.stream());
                let is_comma =
                    |token: &_| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
                for member in members.split(is_comma).filter(|member| !member.is_empty()) {
                    parse_use_tree(member, prefix.clone(), paths);
                }
                return rest;
            }
            TokenTree::Ident(ident) if ident == "crate" => prefix.clear(),
            TokenTree::Ident(ident) if ident == "super" => drop(prefix.pop()),
            TokenTree::Ident(ident) if ident == "self" => {}
            TokenTree::Ident(ident) => prefix.push(ident.to_string()),
            // A glob, generic arguments or a macro variable.
            _ => break,
        }
        tokens = rest;
        if !is_path_separator(tokens) {
            break;
        }
        tokens = &tokens[2..];
    }
    paths.push(prefix);
    tokens
}

impl FileSummary {
    fn scan_tokens(&mut self, stream: TokenStream, module: &[String]) {
        let tokens = Vec::from_iter(stream);
        let mut remaining = &tokens[..];
        let mut is_macro_exported = false;
        while let [token, rest @ ..] = remaining {
            let is_path_start = ["crate", "self", "super"]
                .iter()
                .any(|word| is_word(token, word))
                && (is_path_separator(rest)
                    || rest.first().is_some_and(|next| is_word(next, "as")));
            remaining = match (token, rest) {
                _ if is_path_start => parse_use_tree(remaining, module.to_vec(), &mut self.paths),
                // In the crate root, a `use` path can start with the name of a module.
                _ if module.is_empty() && is_word(token, "use") => {
                    parse_use_tree(rest, Vec::new(), &mut self.paths)
                }
                (_, [TokenTree::Ident(name), TokenTree::Group(body), rest @ ..])
                    if is_word(token, "mod") =>
                {
                    self.scan_tokens(body.stream(), &[module, &[name.to_string()]].concat());
                    rest
                }
                (_, [_, name, ..]) if is_macro_exported && is_word(token, "macro_rules") => {
                    self.exported_macros.push(name.to_string());
                    is_macro_exported = false;
                    rest
                }
                (TokenTree::Group(group), _) => {
                    let first = group.stream().into_iter().next();
                    is_macro_exported |= first.is_some_and(|first| is_word(&first, "macro_export"));
                    self.scan_tokens(group.stream(), module);
                    rest
                }
                (_, [_, TokenTree::Literal(value), ..]) if is_word(token, "feature") => {
                    self.has_foundation_cfg |= value.to_string() == "\"foundation\"";
                    rest
                }
                _ => rest,
            };
        }
    }
}

/// Returns the module that `file`, a path relative to `src/`, defines.
fn get_module_path(file: &str) -> Segments {
    let stem = file.trim_end_matches(".rs").trim_end_matches("/mod");
    match stem {
        "lib" => Vec::new(),
        _ => stem.split('/').map(String::from).collect(),
    }
}

/// Returns the violations in `sources`, which are pairs of a path relative to `src/` and its text.
fn find_violations(sources: &[(&str, &str)]) -> BTreeSet<String> {
    let summarize = |&(file, text): &(&str, &str)| {
        let (module, mut summary) = (get_module_path(file), FileSummary::default());
        summary.scan_tokens(text.parse().expect(file), &module);
        (file.to_owned(), module.into_iter().next(), summary)
    };
    let files: Vec<_> = sources.iter().map(summarize).collect();

    // Maps each item of the crate root to the top-level module that defines it.
    let mut root_items = HashMap::new();
    for (_, module, summary) in &files {
        match module {
            Some(module) => {
                root_items.extend(summary.exported_macros.iter().map(|name| (name, module)))
            }
            None => root_items.extend(
                summary
                    .paths
                    .iter()
                    .filter_map(|path| path.last().zip(path.first())),
            ),
        }
    }

    let get_rank = |module: &str| MODULE_ORDER.iter().position(|&other| other == module);
    let mut violations = BTreeSet::new();
    for (file, module, summary) in &files {
        let Some(module) = module else { continue };
        let mut report = |problem: &str| violations.insert(format!("{file}: {problem}"));
        let Some(rank) = get_rank(module) else {
            report("is not in MODULE_ORDER");
            continue;
        };
        if summary.has_foundation_cfg {
            report("tests the foundation feature");
        }
        for path in &summary.paths {
            let Some(name) = path.first() else {
                report("imports the whole crate root");
                continue;
            };
            let target = root_items.get(name).copied().unwrap_or(name);
            let is_allowed = match module.as_str() {
                "foundation" => {
                    root_items.contains_key(name) || FOUNDATION_IMPORTS.contains(&target.as_str())
                }
                _ => get_rank(target).is_some_and(|target_rank| target_rank <= rank),
            };
            if !is_allowed {
                report(&format!("imports {target}"));
            }
        }
    }
    violations
}

#[test]
fn source_tree_has_no_violations() {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files: Vec<_> = WalkDir::new(&source_directory)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(|path| (fs::read_to_string(&path).unwrap(), path))
        .collect();
    let sources: Vec<_> = files
        .iter()
        .map(|(text, path)| {
            let file = path.strip_prefix(&source_directory).unwrap();
            (file.to_str().unwrap(), text.as_str())
        })
        .collect();
    for &module in MODULE_ORDER {
        let exists = sources
            .iter()
            .any(|(file, _)| get_module_path(file) == [module]);
        assert!(exists, "MODULE_ORDER lists {module}, which does not exist");
    }
    let violations = find_violations(&sources);
    assert!(violations.is_empty(), "{violations:#?}");
}

/// Asserts the problems that are reported for `file`, in a crate with a few root items.
#[track_caller]
fn assert_problems(file: &str, text: &str, expected: &[&str]) {
    let actual = find_violations(&[
        (
            "lib.rs",
            "pub mod foundation; pub use api::{Object, Patch}; pub use class::Class;",
        ),
        (
            "api/define.rs",
            "#[macro_export] macro_rules! export_class { () => {} }",
        ),
        (file, text),
    ]);
    let expected = expected.iter().map(|problem| format!("{file}: {problem}"));
    assert_eq!(actual, expected.collect(), "{text}");
}

#[test]
fn detects_imports_of_later_modules() {
    for text in [
        "use crate::api::Object;",
        "use crate::{sync::{Trie, hazard}, api::{self as upper}};",
        "use {std::fmt, crate::api};",
        "fn call() { crate::api::run::<u8>() }",
        "fn call(object: &Vec<crate::api::Object>) {}",
        "macro_rules! call { () => { $crate::api::run() } }",
        "use super::super::super::api;",
        "use self::super::super::{super::api, method};",
        "#[cfg(test)] mod tests { use super::super::super::super::api::*; }",
        "use crate::{Class, Patch};",
        "crate::export_class!();",
    ] {
        assert_problems("class/read/lookup.rs", text, &["imports api"]);
    }
    assert_problems(
        "class/mod.rs",
        "use super::dispatch;",
        &["imports dispatch"],
    );
    assert_problems("api/call.rs", "use crate::ext::send;", &["imports ext"]);
}

#[test]
fn accepts_imports_of_earlier_modules() {
    for text in [
        "use crate::{Class, class::Id, sync::Trie};",
        "use super::super::api;",
        "mod tests { use super::super::super::api; }",
        "pub(crate) fn call(self) -> u8 { self as u8 }",
        "/// See `crate::api`.\nconst TEXT: &str = \"crate::api\"; // crate::api",
    ] {
        assert_problems("class/read/lookup.rs", text, &[]);
    }
}

#[test]
fn detects_imports_that_hide_their_target() {
    for text in [
        "use crate::*;",
        "use crate as root;",
        "use super::{self as root};",
    ] {
        assert_problems("class/mod.rs", text, &["imports the whole crate root"]);
    }
    assert_problems("unlisted.rs", "", &["is not in MODULE_ORDER"]);
}

#[test]
fn restricts_foundation_to_api_and_ext() {
    let file = "foundation/pool.rs";
    assert_problems(
        file,
        "use crate::{Class, Object, api, ext::send, foundation::raise};",
        &[],
    );
    assert_problems(
        file,
        "use crate::{capi, class::Class};",
        &["imports capi", "imports class"],
    );
    assert_problems(file, "use super::super::sync::Trie;", &["imports sync"]);
}

#[test]
fn detects_references_to_foundation() {
    assert_problems(
        "ext/mod.rs",
        "use crate::foundation::raise;",
        &["imports foundation"],
    );
    for text in [
        "#[cfg(all(unix, feature = \"foundation\"))] mod block;",
        "cfg_select! { feature = \"foundation\" => {} _ => {} }",
    ] {
        assert_problems("api/mod.rs", text, &["tests the foundation feature"]);
    }
}
