//! Path manipulation methods of `NSString`.

use std::path::Path;

use super::super::declare::require_non_nil;
use super::NSString;
use crate::{ClassBuilder, Retained};

type RetainedString = Retained<NSString>;

/// Removes trailing slashes. A `path` of only slashes becomes `/`.
fn trim_trailing_slashes(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" => &path[..path.len().min(1)],
        rest => rest,
    }
}

/// Splits `path` into its directory and its last component.
fn split_last_component(path: &str) -> (&str, &str) {
    match trim_trailing_slashes(path) {
        "/" => ("/", "/"),
        path => path.rfind('/').map_or(("", path), |slash| {
            (trim_trailing_slashes(&path[..=slash]), &path[slash + 1..])
        }),
    }
}

/// Splits `path` into the part before the extension, and the extension.
fn split_extension(path: &str) -> (&str, &str) {
    let path = trim_trailing_slashes(path);
    match split_last_component(path).1.rsplit_once('.') {
        Some((stem, extension)) if !stem.is_empty() => {
            (&path[..path.len() - extension.len() - 1], extension)
        }
        _ => (path, ""),
    }
}

fn join_path(directory: &str, name: &str) -> String {
    let root = if directory.starts_with('/') || directory.is_empty() && name.starts_with('/') {
        "/"
    } else {
        ""
    };
    let components: Vec<_> = directory
        .split('/')
        .chain(name.split('/'))
        .filter(|component| !component.is_empty())
        .collect();
    format!("{root}{}", components.join("/"))
}

fn path_to_ns_string(path: &Path) -> RetainedString {
    NSString::new(&path.to_string_lossy())
}

pub fn add_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    methods! { class;
        "-lastPathComponent" (receiver: &NSString) -> RetainedString { receiver.with_str(|path| NSString::new(split_last_component(path).1)) }
        "-stringByDeletingLastPathComponent" (receiver: &NSString) -> RetainedString { receiver.with_str(|path| NSString::new(split_last_component(path).0)) }
        "-pathExtension" (receiver: &NSString) -> RetainedString { receiver.with_str(|path| NSString::new(split_extension(path).1)) }
        "-stringByDeletingPathExtension" (receiver: &NSString) -> RetainedString { receiver.with_str(|path| NSString::new(split_extension(path).0)) }
        "-stringByAppendingPathComponent:" (receiver: &NSString, name: Option<RetainedString>) -> RetainedString {
            NSString::new(&join_path(&receiver.to_string(), &name.map(NSString::to_string).unwrap_or_default()))
        }
        "-stringByAppendingPathExtension:" (receiver: &NSString, extension: Option<RetainedString>) -> RetainedString {
            NSString::new(&format!("{}.{}", trim_trailing_slashes(&receiver.to_string()), require_non_nil(extension, "the extension")?))
        }
    }
}

functions! {
    fn NSTemporaryDirectory() -> RetainedString {
        // End with a slash, because programs append file names directly.
        path_to_ns_string(&std::env::temp_dir().join(""))
    }

    fn NSHomeDirectory() -> Option<RetainedString> {
        std::env::home_dir().as_deref().map(path_to_ns_string)
    }
}
