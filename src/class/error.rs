//! Errors from class mutations.

use std::ffi::CStr;

/// The reason why a class mutation was rejected. The class is left unmodified.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the error messages document the variants")]
pub enum ClassError {
    #[error("a class named {0} already exists")]
    NameTaken(String),
    #[error("{0} is a metaclass")]
    Metaclass(String),
    #[error("cannot add an ivar to {0}, because it is registered or has subclasses")]
    LayoutFixed(String),
    #[error("{class} already has an ivar named {ivar}")]
    DuplicateIvar { class: String, ivar: String },
    #[error("instances of {0} would be larger than 2 GiB")]
    TooLarge(String),
    #[error("{0} cannot be disposed of, because it has subclasses")]
    HasSubclasses(String),
    #[error(
        "{0} cannot be disposed of, because it is compiled, built in or a tagged-pointer class"
    )]
    Permanent(String),
    #[error("{class} cannot inherit from {superclass}: that would create an inheritance cycle")]
    Cycle { class: String, superclass: String },
    #[error("{class} cannot inherit from {superclass}: their ivars would overlap or be misaligned")]
    LayoutConflict { class: String, superclass: String },
    #[error("pointer tag {0} is already registered, or is outside the range 1 to 7")]
    TagUnavailable(usize),
    #[error("{0} cannot be disposed of, because it has closures or patches that can be reverted")]
    Patched(String),
    #[error("{0} does not exist")]
    NoSuchMethod(String),
    #[error("{0} already exists")]
    DuplicateMethod(String),
    #[error("{method} has the signature {expected}, not {given}")]
    Signature {
        method: String,
        expected: String,
        given: String,
    },
    #[error("{0} is not written in Rust, so its message must be declared with `Message::foreign`")]
    Foreign(String),
    #[error("{0} is already wrapped by that function")]
    WrappedTwice(String),
}

impl ClassError {
    pub(crate) fn from_signature_mismatch(
        method: impl ToString,
        expected: &CStr,
        actual: &CStr,
    ) -> Self {
        let [expected, actual] = [expected, actual].map(|types| types.to_string_lossy().into());
        Self::Signature {
            method: method.to_string(),
            expected,
            given: actual,
        }
    }
}
