//! Detects the Unicode encoding of JSON, and decodes it.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::foundation::coding::{CodingResult, DataError};

/// Decodes UTF-8, UTF-16 or UTF-32. JSON starts with a byte-order mark or an ASCII character, so
/// the zero bytes at its start identify the encoding (RFC 4627).
pub fn decode_text(json: &[u8]) -> CodingResult<Cow<'_, str>> {
    let decode = |default: &'static encoding_rs::Encoding| {
        let (text, encoding, is_malformed) = default.decode(json);
        ((!is_malformed).then_some(text), encoding.name())
    };
    let (text, encoding_name) = match json {
        [0, 0, _, _, ..] => (decode_utf32(json, u32::from_be_bytes), "UTF-32BE"),
        [_, 0, 0, 0, ..] | [0xff, 0xfe, 0, 0, ..] => {
            (decode_utf32(json, u32::from_le_bytes), "UTF-32LE")
        }
        [0, _, ..] => decode(UTF_16BE),
        [_, 0, ..] => decode(UTF_16LE),
        _ => decode(UTF_8),
    };
    text.ok_or_else(|| DataError::new(format_args!("the JSON is not valid {encoding_name}")))
}

fn decode_utf32(json: &[u8], decode_unit: fn([u8; 4]) -> u32) -> Option<Cow<'static, str>> {
    let (units, []) = json.as_chunks() else {
        return None;
    };
    let mut units = units.iter().copied().map(decode_unit).peekable();
    units.next_if_eq(&0xfeff);
    units.map(char::from_u32).collect()
}
