//! The error type of the Rust API.

use std::fmt;

use super::hooks::LibraryHooks;
use super::{Object, ObjectType, Retained, Shared};
use crate::class::ClassError;

/// The result of a send, a definition or a patch.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, whose message names the class, selector or file concerned.
///
/// It is one word wide, so a `Result` of a scalar is returned in registers.
pub struct Error(Box<ErrorKind>);

/// The causes of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the error messages document the variants")]
pub enum ErrorKind {
    #[error(transparent)]
    Class(#[from] ClassError),
    #[error("no class is named {0}")]
    UnknownClass(String),
    #[error("{0}: unrecognized selector")]
    Unrecognized(String),
    #[error("{0} is sent by the runtime itself, so safe code cannot define it")]
    Reserved(String),
    #[error("invalid name {name:?}: {reason}")]
    BadName { name: String, reason: &'static str },
    #[error("expected {expected}, found {found}")]
    WrongType { expected: String, found: String },
    #[error(
        "an instance of {class} has no {state}: it was created without that state, and its class has no default_state"
    )]
    NoState { class: String, state: &'static str },
    #[error("{method}: {problem}")]
    BadArguments { method: String, problem: String },
    #[error("{class} adopts {protocol} but lacks {method}")]
    Incomplete {
        class: String,
        protocol: String,
        method: String,
    },
    #[error("a protocol named {0} already exists")]
    ProtocolTaken(String),
    #[error("cannot load the plug-in {path}: {reason}")]
    Plugin { path: String, reason: String },
    /// An Objective-C exception. The thrown object may be nil.
    #[error("an exception was thrown: {}", format_exception(.0.as_deref()))]
    Exception(Option<Shared>),
    /// A custom error returned by a method.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

fn format_exception(thrown: Option<&Object>) -> String {
    match thrown.and_then(|thrown| (LibraryHooks::get()?.get_name_and_reason)(thrown)) {
        Some((name, reason)) => format!("{name}: {reason}"),
        None => format!("{thrown:?}"),
    }
}

impl Error {
    /// Wraps a custom `error` for a method to return.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        ErrorKind::Other(error.into()).into()
    }

    /// Returns an error that throws `object` when a method returns it to a compiled caller.
    pub fn throw<O: ObjectType + Sync>(object: &O) -> Self {
        // SAFETY: `O: Sync`, so `object` can be used and released on any thread.
        ErrorKind::Exception(Some(unsafe { Shared::new(Retained::new(object.object())) })).into()
    }

    /// Returns the cause of the error.
    pub fn kind(&self) -> &ErrorKind {
        &self.0
    }

    /// Returns the thrown object, if the error is a non-nil exception.
    pub fn exception(&self) -> Option<&Object> {
        match self.kind() {
            ErrorKind::Exception(object) => object.as_deref(),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn from_type_mismatch(
        expected: impl fmt::Display,
        found: impl fmt::Display,
    ) -> Self {
        #[cold]
        #[inline(never)]
        fn create_error(expected: &dyn fmt::Display, found: &dyn fmt::Display) -> Error {
            let (expected, found) = (expected.to_string(), found.to_string());
            ErrorKind::WrongType { expected, found }.into()
        }
        create_error(&expected, &found)
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    #[inline(never)]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(kind))
    }
}

impl From<ClassError> for Error {
    fn from(error: ClassError) -> Self {
        ErrorKind::from(error).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Formats the `Display` message, because `main` and `unwrap` print the `Debug` output.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source()
    }
}

/// Converts `name` to a C string. Returns an error if it is empty or contains a NUL byte.
pub(super) fn to_c_name(name: &str) -> Result<std::ffi::CString> {
    let to_error = |reason| {
        ErrorKind::BadName {
            name: name.into(),
            reason,
        }
        .into()
    };
    if name.is_empty() {
        return Err(to_error("the name is empty"));
    }
    std::ffi::CString::new(name).map_err(|_| to_error("the name contains a NUL byte"))
}
