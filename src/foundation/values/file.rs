//! Reading and writing whole files, and `NSFileManager`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use super::NSString;
use crate::ext::export::Out;
use crate::ext::thread::without_cancellation;
use crate::foundation::declare::Singleton;
use crate::foundation::error;
use crate::foundation::object::NS_OBJECT;
use crate::{Class, Instance, Object, Result, Retained};

/// The number of symbolic links that Linux follows in one path.
const MAX_LINK_COUNT: usize = 40;

/// `NSError **`.
pub type ErrorOut = Out<Option<Retained>>;

/// A file error, reported as an `NSError` with a code in `NSCocoaErrorDomain`.
pub struct FileError {
    code: isize,
    description: String,
}

impl FileError {
    fn new(
        code: isize,
        operation: &str,
        path: Option<&NSString>,
        cause: impl std::fmt::Display,
    ) -> Self {
        let path = path.map_or("(null)".into(), NSString::to_string);
        Self {
            code,
            description: format!("The file “{path}” couldn’t be {operation}: {cause}"),
        }
    }

    pub fn create_decoding_error(path: Option<&NSString>) -> Self {
        Self::new(
            261,
            "read",
            path,
            "its contents are invalid in the specified encoding",
        )
    }

    pub fn create_encoding_error(path: Option<&NSString>) -> Self {
        Self::new(
            517,
            "written",
            path,
            "the specified encoding cannot represent all the characters",
        )
    }
}

fn with_path<T>(
    path: Option<&NSString>,
    operation: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    path.ok_or(ErrorKind::InvalidFilename)?
        .with_str(|path| without_cancellation(|| operation(path.as_ref())))
}

pub fn read_file(path: Option<&NSString>) -> Result<Vec<u8>, FileError> {
    with_path(path, |path| fs::read(path)).map_err(|error| {
        let code = match error.kind() {
            ErrorKind::PermissionDenied => 257,
            ErrorKind::InvalidFilename => 258,
            ErrorKind::NotFound => 260,
            _ => 256,
        };
        FileError::new(code, "read", path, error)
    })
}

pub fn write_file(
    path: Option<&NSString>,
    bytes: &[u8],
    atomically: bool,
) -> Result<(), FileError> {
    with_path(path, |path| {
        if atomically {
            write_atomically(path, bytes)
        } else {
            fs::write(path, bytes)
        }
    })
    .map_err(|error| create_write_error("written", path, error))
}

/// Like [`write_file`], but fails if an item exists at `path`.
pub fn write_new_file(path: Option<&NSString>, bytes: &[u8]) -> Result<(), FileError> {
    with_path(path, |path| File::create_new(path)?.write_all(bytes))
        .map_err(|error| create_write_error("written", path, error))
}

fn create_write_error(operation: &str, path: Option<&NSString>, error: io::Error) -> FileError {
    let code = match error.kind() {
        ErrorKind::NotFound => 4,
        ErrorKind::PermissionDenied => 513,
        ErrorKind::InvalidFilename => 514,
        ErrorKind::AlreadyExists => 516,
        ErrorKind::StorageFull => 640,
        _ => 512,
    };
    FileError::new(code, operation, path, error)
}

/// Removes the item that the last component of `path` names, even if that is a symbolic link.
fn remove_item(path: &Path) -> io::Result<()> {
    // The kernel follows a link that precedes a trailing slash, `.` or `..`.
    let mut bytes = path.as_os_str().as_bytes();
    while let [rest @ .., b'/'] = bytes {
        bytes = rest;
    }
    let name = bytes.rsplit(|&byte| byte == b'/').next();
    if !path.as_os_str().is_empty() && matches!(name, Some(b"" | b"." | b"..")) {
        let cause = "the path is the root directory, or ends in `.` or `..`";
        return Err(io::Error::new(ErrorKind::InvalidFilename, cause));
    }
    let path = Path::new(OsStr::from_bytes(bytes));
    if path.symlink_metadata()?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

/// Returns the absolute path that a write to `path` would create or replace.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINK_COUNT {
        match fs::read_link(&path) {
            Ok(target) => path = path.with_file_name(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

/// Writes a temporary file in the same directory and renames it to `path`, so that `path` has the
/// old or the new contents even after a power failure. Symbolic links and permissions are
/// preserved, and so are the owner and the group if the process may set them.
fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let metadata = fs::metadata(path).ok();
    if metadata.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    let path = follow_links(path)?;
    let directory = path.parent().ok_or(ErrorKind::InvalidFilename)?;
    let mode = metadata.as_ref().map_or(0o666, MetadataExt::mode);
    let mut temporary_file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(mode))
        .tempfile_in(directory)?;
    temporary_file.write_all(bytes)?;
    let file = temporary_file.as_file();
    if let Some(old) = metadata {
        _ = fchown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file, None, Some(old.gid())));
        // The umask applies to a new file, and not to one that is replaced.
        file.set_permissions(old.permissions())?;
    }
    file.sync_all()?;
    temporary_file.persist(&path)?;
    // The file is already replaced, and not every directory can be opened and synchronized.
    _ = File::open(directory).and_then(|directory| directory.sync_all());
    Ok(())
}

/// Returns the value of `result`, or stores its error in the `error` out-parameter and returns
/// `None`.
pub fn report_error<T>(result: Result<T, FileError>, error: ErrorOut) -> Result<Option<T>> {
    if let Err(FileError { code, description }) = &result {
        error.set(Some(error::create_error(
            "NSCocoaErrorDomain",
            *code,
            description,
        )?));
    }
    Ok(result.ok())
}

/// Empty state, which lets `Singleton` create the shared instance.
#[derive(Default)]
struct FileManager;

class!(static NS_FILE_MANAGER: FileManager = "NSFileManager");

pub fn define_class() -> Result<()> {
    static DEFAULT: Singleton<FileManager> = Singleton::new();
    NS_FILE_MANAGER.define_class(NS_OBJECT.class(), |class| {
        methods! { class;
            "+defaultManager" (_: Class) -> Retained<Instance<FileManager>> { DEFAULT.get_retained(&NS_FILE_MANAGER)? }
            "-fileExistsAtPath:" (_: &Object, path: Option<Retained<NSString>>) -> bool { with_path(path, Path::metadata).is_ok() }
            "-removeItemAtPath:error:" (_: &Object, path: Option<Retained<NSString>>, error: ErrorOut) -> bool {
                report_error(with_path(path, remove_item).map_err(|cause| create_write_error("removed", path, cause)), error)?.is_some()
            }
        }
    })
}
