//! Encoding and decoding errors, with the key path at which they occurred.

use std::fmt::{self, Display};

use super::CodingResult;
use crate::foundation::recursion_limit::DepthError;
pub(super) use crate::foundation::values::ErrorOut;
use crate::foundation::{NSArray, NSDictionary, NSNull, NSNumber, NSString, error};
use crate::{Error, Object, Retained};

/// The number of segments that a message shows at each end of a long key path.
const MAX_SHOWN_SEGMENTS: usize = 8;
/// The maximum number of characters of an input string that a message shows.
const MAX_SHOWN_CHARACTERS: usize = 40;

/// An error from reading or writing JSON, an archive or a dictionary.
///
/// Example message: `friends[2].age: expected an integer from 0 to 255, found the string "old"`.
pub struct DataError(Box<Details>);

struct Details {
    cause: String,
    /// Innermost first.
    segments: Vec<PathSegment>,
}

/// A key path segment, from a collection or a model to one of its members.
pub enum PathSegment {
    Key(String),
    Index(usize),
}

impl From<&str> for PathSegment {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<&Object> for PathSegment {
    fn from(key: &Object) -> Self {
        Self::Key(NSString::of(key).map_or_else(|| describe_value(key), NSString::to_string))
    }
}

impl From<usize> for PathSegment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl DataError {
    #[cold]
    pub(super) fn new(cause: impl Display) -> Self {
        Self(Box::new(Details {
            cause: cause.to_string(),
            segments: Vec::new(),
        }))
    }

    #[cold]
    pub(super) fn from_unexpected_type(expected: impl Display, actual: &Object) -> Self {
        Self::new(format_args!(
            "expected {expected}, found {}",
            describe_value(actual)
        ))
    }

    /// Prepends `segment` to the error's key path.
    #[cold]
    pub(super) fn with_path_prefix(mut self, segment: impl Into<PathSegment>) -> Self {
        self.0.segments.push(segment.into());
        self
    }

    pub(super) fn with_position(mut self, line: usize, column: usize) -> Self {
        self.0.cause += &format!(" at line {line} column {column}");
        self
    }

    /// Returns the error message without the key path.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Returns the key path of the error, such as `friends[2].age`. It is empty for the root value.
    pub fn key_path(&self) -> String {
        format_key_path(&self.0.segments)
    }

    /// Converts the error to an `NSError` in `NSCocoaErrorDomain`.
    pub(super) fn to_ns_error(&self, code: Code) -> crate::Result<Retained> {
        error::create_error("NSCocoaErrorDomain", code as isize, &self.to_string())
    }
}

fn format_key_path(segments: &[PathSegment]) -> String {
    let mut path = String::new();
    for segment in segments.iter().rev() {
        path += &match segment {
            PathSegment::Key(key) if path.is_empty() => key.clone(),
            PathSegment::Key(key) => format!(".{key}"),
            PathSegment::Index(index) => format!("[{index}]"),
        };
    }
    path
}

fn describe_value(object: &Object) -> String {
    if let Some(string) = NSString::of(object) {
        let text = string.to_string();
        let prefix = String::from_iter(text.chars().take(MAX_SHOWN_CHARACTERS));
        let ellipsis = if prefix.len() < text.len() { "…" } else { "" };
        format!("the string {prefix:?}{ellipsis}")
    } else if let Some(number) = NSNumber::of(object) {
        format!("the number {}", number.get())
    } else if NSNull::of(object).is_some() {
        "null".into()
    } else if NSArray::of(object).is_some() {
        "an array".into()
    } else if NSDictionary::of(object).is_some() {
        "a dictionary".into()
    } else if let Some(class) = object.as_class() {
        format!("the class {class}")
    } else {
        format!("an instance of {}", object.class())
    }
}

impl Display for DataError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, segments } = &*self.0;
        match segments.len() {
            0 => f.write_str(cause),
            count if count <= 2 * MAX_SHOWN_SEGMENTS => {
                write!(f, "{}: {cause}", format_key_path(segments))
            }
            count => {
                let (outer, inner) = (
                    &segments[count - MAX_SHOWN_SEGMENTS..],
                    &segments[..MAX_SHOWN_SEGMENTS],
                );
                write!(
                    f,
                    "{}…{}: {cause}",
                    format_key_path(outer),
                    format_key_path(inner)
                )
            }
        }
    }
}

/// Same as `Display`, because `main` and `unwrap` print the `Debug` form.
impl fmt::Debug for DataError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for DataError {}

impl From<DepthError> for DataError {
    #[cold]
    fn from(
        DepthError {
            depth,
            is_stack_exhausted,
        }: DepthError,
    ) -> Self {
        let suffix = match is_stack_exhausted {
            true => ", the limit of this thread's stack",
            false => "",
        };
        Self::new(format_args!("nesting exceeds {depth} levels{suffix}"))
    }
}

/// Converts a runtime error, such as an exception from a setter or from `-initWithCoder:`.
impl From<Error> for DataError {
    #[cold]
    fn from(error: Error) -> Self {
        match error
            .name_and_reason()
            .filter(|_| error.exception().is_some())
        {
            Some((name, reason)) => Self::new(format_args!("{name}: {reason}")),
            None => Self::new(error),
        }
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        Error::other(error)
    }
}

/// Apple's `NSCocoaErrorDomain` error codes.
#[derive(Clone, Copy)]
pub enum Code {
    Unreadable = 3840,
    Unwritable = 3851,
    BadArchive = 4864,
    Unarchivable = 4866,
}

/// Returns the value of `result`, or stores its error in `out` as an `NSError` and returns `None`.
pub fn store_error<T>(
    result: CodingResult<T>,
    code: Code,
    out: ErrorOut,
) -> crate::Result<Option<T>> {
    if let Err(error) = &result {
        out.set(Some(error.to_ns_error(code)?));
    }
    Ok(result.ok())
}

/// Casts `argument` to `O`. If it is nil or of another type, returns an error that names the
/// `expected` type.
pub fn require_argument<'a, O: crate::ObjectType>(
    argument: Option<&'a Object>,
    expected: &str,
) -> CodingResult<&'a O> {
    let object =
        argument.ok_or_else(|| DataError::new(format_args!("expected {expected}, found nil")))?;
    O::cast(object).map_err(|_| DataError::from_unexpected_type(expected, object))
}
