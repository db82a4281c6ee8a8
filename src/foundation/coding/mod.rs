//! JSON, archives, and models.

mod archive;
mod collection;
mod error;
mod json;
mod model;
mod tree_walk;

pub use archive::unarchive_values;
pub use error::DataError;
pub use json::{read_json, write_json};
pub use model::{Mapping, Model};

use super::NSString;
use crate::{ClassBuilder, Message, Retained};

// SAFETY: a compiled `mutableCopy` has this signature by convention.
static MUTABLE_COPY: Message<(), Retained> = unsafe { Message::foreign("mutableCopy") };

/// The result of reading or writing data.
type CodingResult<T> = Result<T, DataError>;

/// Adds the methods for archiving and for models to `NSObject`.
pub(super) fn add_root_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    model::add_model_methods(archive::add_default_methods(class))
}

pub(super) fn define_classes() -> crate::Result<()> {
    json::define_class()?;
    archive::define_classes()?;
    model::define_classes()
}

/// Calls `callback` with `string` as UTF-8. Returns `None` if `string` contains an unpaired
/// surrogate, which UTF-8 cannot represent.
#[inline]
fn with_utf8<R>(string: &NSString, callback: impl FnOnce(&str) -> R) -> Option<R> {
    string.with_str(|text| {
        let is_exact = text.is_ascii() || !text.contains('\u{fffd}') || *string == *text;
        is_exact.then(|| callback(text))
    })
}

/// Like [`with_utf8`], but an unpaired surrogate is an error.
#[inline]
fn with_exact_text<R>(string: &NSString, callback: impl FnOnce(&str) -> R) -> CodingResult<R> {
    with_utf8(string, callback)
        .ok_or_else(|| DataError::new("a string contains an unpaired surrogate"))
}
