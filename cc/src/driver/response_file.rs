//! Reads and writes response files (`@FILE` arguments) in the GNU syntax.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

/// Replaces each `@FILE` in `args` by the arguments in that file. An argument stays as it is if
/// its file is unreadable, includes itself or is in UTF-16, so that clang handles it.
pub fn expand_arguments(args: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut expanded = Vec::new();
    for arg in args {
        expand_argument(arg, &mut Vec::new(), &mut expanded);
    }
    expanded
}

fn expand_argument(arg: OsString, open_paths: &mut Vec<PathBuf>, expanded: &mut Vec<OsString>) {
    let name = arg.as_bytes().strip_prefix(b"@");
    if let Some(path) = name.map(|name| PathBuf::from(OsStr::from_bytes(name)))
        && !open_paths.contains(&path)
        && fs::metadata(&path).is_ok_and(|file| !is_device(&file))
        && let Ok(contents) = fs::read(&path)
        && !contents.contains(&0)
    {
        open_paths.push(path);
        for arg in split_arguments(contents.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&contents)) {
            expand_argument(arg, open_paths, expanded);
        }
        open_paths.pop();
    } else {
        expanded.push(arg);
    }
}

fn is_device(file: &fs::Metadata) -> bool {
    file.file_type().is_char_device() || file.file_type().is_block_device()
}

/// Splits `text` at unquoted whitespace. A backslash escapes the next byte, within quotes too.
fn split_arguments(text: &[u8]) -> Vec<OsString> {
    let (mut args, mut current, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => current.push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => current.push(byte),
            b'"' | b'\'' => quote = Some(byte),
            _ if byte.is_ascii_whitespace() => args.push(mem::take(&mut current)),
            _ => current.push(byte),
        }
    }
    args.push(current);
    let nonempty_args = args.into_iter().filter(|arg| !arg.is_empty());
    nonempty_args.map(OsString::from_vec).collect()
}

/// Writes `args` to `path`, and returns the argument that refers to the file.
pub(super) fn write_arguments(path: &Path, args: &[impl AsRef<OsStr>]) -> io::Result<OsString> {
    fs::write(path, quote_arguments(args))?;
    Ok(OsString::from_iter(["@".as_ref(), path.as_os_str()]))
}

/// Formats `args` as `clang -###` does: each in double quotes, after a space.
pub(super) fn quote_arguments(args: &[impl AsRef<OsStr>]) -> Vec<u8> {
    let mut text = Vec::new();
    for arg in args {
        text.extend(b" \"");
        for &byte in arg.as_ref().as_bytes() {
            text.extend(b"\"\\$".contains(&byte).then_some(b'\\'));
            text.push(byte);
        }
        text.push(b'"');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_arguments_follows_gnu_quoting() {
        let args = split_arguments(b" -DA='x \"y' a\\ b\r\n\"c\\\\d\"e #f");
        assert_eq!(args, ["-DA=x \"y", "a b", "c\\de", "#f"]);
    }

    #[test]
    fn split_arguments_inverts_quote_arguments() {
        let args = ["two words", "it's", "\"$\\", "line\nbreak"];
        assert_eq!(split_arguments(&quote_arguments(&args)), args);
    }
}
