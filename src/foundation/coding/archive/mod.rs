//! Keyed archives.

mod archiver;
mod classes;
mod coder;
mod coder_state;
mod collections;
mod decoder;
mod encoder;
mod fixups;
mod format;
mod keys;
mod overrides;
mod placeholder;
mod substitution;
mod unarchiver;

pub use archiver::Archiver;
pub use coder::define_classes;
pub use overrides::add_default_methods;
pub use unarchiver::Unarchiver;

use decoder::NS_KEYED_UNARCHIVER;
use encoder::NS_KEYED_ARCHIVER;

use super::error::require_argument;
use super::model::Numeric;
use super::{CodingResult, DataError};
use crate::ext::encoding::Type;
use crate::foundation::{NSArray, NSData};
use crate::{Class, Message, Object, Retained, autoreleasepool};

// SAFETY: a compiled `encodeWithCoder:` has this signature by convention.
static ENCODE: Message<Option<Retained>> = unsafe { Message::foreign("encodeWithCoder:") };
// SAFETY: a compiled `initWithCoder:` has this signature by convention.
static DECODE: Message<Option<Retained>, Option<Retained>> =
    unsafe { Message::foreign("initWithCoder:") };

/// The key of the root object.
const ROOT: &str = "root";

pub fn archive_to_bytes(root: Option<&Object>, is_secure: bool) -> CodingResult<Vec<u8>> {
    archive_to_data(NS_KEYED_ARCHIVER.class(), root, is_secure).map(|data| data.bytes().to_vec())
}

/// Archives `root` with an instance of `coder_class`.
fn archive_to_data(
    coder_class: Class,
    root: Option<&Object>,
    is_secure: bool,
) -> CodingResult<Retained<NSData>> {
    autoreleasepool(|| {
        let archiver = encoder::create_archiver(coder_class, is_secure)?;
        archiver.encode_object(ROOT, root)?;
        encoder::finish_archive(&archiver)
    })
}

/// Creates an instance of `coder_class` for `archive` and returns the result of calling `read` on it.
fn with_unarchiver<T>(
    coder_class: Class,
    archive: &[u8],
    is_secure: bool,
    read: impl FnOnce(&Unarchiver) -> CodingResult<T>,
) -> CodingResult<T> {
    let unarchiver = decoder::create_unarchiver(coder_class, archive, is_secure)?;
    // The pool is drained first, and then each object is released before the objects it references,
    // so deallocation does not recurse.
    autoreleasepool(|| unarchiver.run_with_cleanup(|| read(&unarchiver)))
}

/// Decodes the root object without restricting its class.
fn unarchive_root(coder_class: Class, archive: &[u8]) -> CodingResult<Option<Retained>> {
    with_unarchiver(coder_class, archive, false, |unarchiver| {
        unarchiver.decode_object(ROOT, None)
    })
}

fn decode_root(unarchiver: &Unarchiver, classes: Option<&[Class]>) -> CodingResult<Retained> {
    let root = unarchiver.decode_object(ROOT, classes)?;
    root.ok_or_else(|| DataError::new("the archive has no root object"))
}

/// Decodes the root object, which must be an instance of one of `classes`.
fn unarchive_of_classes(
    coder_class: Class,
    archive: &[u8],
    classes: &[Class],
) -> CodingResult<Retained> {
    with_unarchiver(coder_class, archive, true, |unarchiver| {
        decode_root(unarchiver, Some(classes))
    })
}

/// Decodes the root object, which must be an instance of `class`.
pub fn unarchive_of_class(archive: &[u8], class: Class) -> CodingResult<Retained> {
    unarchive_of_classes(NS_KEYED_UNARCHIVER.class(), archive, &[class])
}

/// Decodes the root object, which must be an array of instances of `class`.
fn unarchive_array(
    coder_class: Class,
    archive: &[u8],
    class: Option<Class>,
) -> CodingResult<Retained> {
    let allowed = Vec::from_iter(class.into_iter().chain([NSArray::class()]));
    with_unarchiver(coder_class, archive, true, |unarchiver| {
        let root = decode_root(unarchiver, Some(&allowed))?;
        let items = require_argument::<NSArray>(Some(&root), "an array")?.items()?;
        match items.iter().position(|item| !item.is_kind_of(allowed[0])) {
            Some(index) => Err(DataError::from_unexpected_type(allowed[0], &items[index])
                .with_path_prefix(index)
                .with_path_prefix(ROOT)),
            None => Ok(root.clone()),
        }
    })
}

/// Decodes an archive that contains only Foundation's value classes, such as strings, collections
/// and dates. Runs only Foundation's code, for any input. Use [`Model::unarchive`](super::Model::unarchive) for other
/// classes.
pub fn unarchive_values(archive: &[u8]) -> Result<Retained, DataError> {
    with_unarchiver(NS_KEYED_UNARCHIVER.class(), archive, true, |unarchiver| {
        decode_root(unarchiver, None)
    })
}

/// Parses the type encoding of an `NSValue`. Rejects non-numeric components, such as pointers,
/// which are invalid in another process.
fn parse_numeric_value_type(types: &[u8]) -> CodingResult<Type<'_>> {
    let ty = Type::parse(types).map_err(DataError::new)?;
    let unsupported_error = || {
        DataError::new(format_args!(
            "an NSValue of type `{ty}` has non-numeric components"
        ))
    };
    Numeric::is_numeric_type(ty)
        .then_some(ty)
        .ok_or_else(unsupported_error)
}
