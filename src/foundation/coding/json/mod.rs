//! `NSJSONSerialization`.

mod number;
mod read;
mod text;
mod validate;
mod write;

use bitflags::bitflags;

pub use read::{Mutability, parse_json};
pub use write::serialize_json;

use super::collection::Collection;
use super::error::{Code, ErrorOut, require_argument, store_error};
use super::model::Target;
use super::{CodingResult, DataError};
use crate::foundation::NSData;
use crate::foundation::object::NS_OBJECT;
use crate::{Class, Object, Result, Retained};

class!(static NS_JSON_SERIALIZATION: () = "NSJSONSerialization");

/// The fragments-allowed option, which has the same bit for reading and for writing.
const FRAGMENTS_ALLOWED: usize = 4;

bitflags! {
    /// `NSJSONWritingOptions`, and a private option.
    #[derive(Clone, Copy)]
    pub struct Style: usize {
        const PRETTY = 1;
        const SORTED = 2;
        /// Writes 1.0 as `1`, as Apple's `NSJSONSerialization` does.
        const WHOLE_FLOATS_AS_INTEGERS = 1 << 32;
    }
}

/// Reads JSON as dictionaries, arrays, strings, numbers and `NSNull`.
///
/// ```
/// use hotsend::foundation::{read_json, write_json};
///
/// let value = read_json(br#"{ "id": 9007199254740993, "tags": ["\u4f60\u597d", null] }"#)?;
/// assert_eq!(write_json(&value)?, r#"{"id":9007199254740993,"tags":["你好",null]}"#);
/// # Ok::<(), hotsend::Error>(())
/// ```
pub fn read_json(json: &[u8]) -> Result<Retained, DataError> {
    parse_json(json, &Target::Any, Mutability::empty())
}

/// Serializes `value` as JSON; the inverse of [`read_json`].
pub fn write_json(value: &Object) -> Result<String, DataError> {
    let bytes = serialize_json(value, Style::empty())?;
    Ok(String::from_utf8(bytes).expect("the JSON writer produces UTF-8"))
}

fn check_top_level_value(value: &Object, options: usize) -> CodingResult<()> {
    if options & FRAGMENTS_ALLOWED == 0 && Collection::from_class(value.class()).is_none() {
        let expected = "an array or a dictionary, since fragments are not allowed";
        return Err(DataError::from_unexpected_type(expected, value));
    }
    Ok(())
}

fn read_data(data: Option<&Object>, options: usize) -> CodingResult<Retained> {
    let json = require_argument::<NSData>(data, "data")?.bytes();
    let value = parse_json(&json, &Target::Any, Mutability::from_bits_truncate(options))?;
    check_top_level_value(&value, options).map(|()| value)
}

fn write_data(value: Option<&Object>, options: usize) -> CodingResult<Retained<NSData>> {
    let value = require_argument(value, "an object")?;
    check_top_level_value(value, options)?;
    serialize_json(
        value,
        Style::from_bits_truncate(options) | Style::WHOLE_FLOATS_AS_INTEGERS,
    )
    .map(NSData::new)
}

pub fn define_class() -> Result<()> {
    NS_JSON_SERIALIZATION.define_class(NS_OBJECT.class(), |class| {
        methods! { class;
            "+JSONObjectWithData:options:error:" (
                _: Class, data: Option<Retained>, options: usize, error: ErrorOut
            ) -> Option<Retained> {
                store_error(read_data(data, options), Code::Unreadable, error)?
            }
            "+dataWithJSONObject:options:error:" (
                _: Class, value: Option<Retained>, options: usize, error: ErrorOut
            ) -> Option<Retained<NSData>> {
                store_error(write_data(value, options), Code::Unwritable, error)?
            }
            "+isValidJSONObject:" (_: Class, value: Option<Retained>) -> bool {
                value.is_some_and(|value| check_top_level_value(value, 0).is_ok() && validate::is_serializable(value))
            }
        }
    })
}
