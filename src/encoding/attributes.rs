//! Property attribute strings, such as `T@"NSString",C,N,V_name`.
//!
//! ```
//! use hotsend::encoding::attributes;
//!
//! let text = b"T{pair<int, char>=ic},N,V_pair";
//! assert_eq!(attributes::value(text, b"T"), Some(&b"{pair<int, char>=ic}"[..]));
//! assert_eq!(attributes::build(attributes::parse(text)).unwrap(), text);
//! ```

use std::iter;

use super::Type;

/// One attribute of a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// One letter, such as `T` for the type or `V` for the ivar. A longer name is written in quotes.
    pub name: &'a [u8],
    /// Empty for a flag, such as `N` for `nonatomic`.
    pub value: &'a [u8],
}

/// The error for an attribute that would not round-trip through [`build`] and [`parse`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot encode property attribute `{name}`: empty name, or unexpected comma or quote")]
pub struct Unwritable {
    /// The attribute's name.
    pub name: String,
}

/// Returns the attributes in `text`, in order.
pub fn parse(mut text: &[u8]) -> impl Iterator<Item = Attribute<'_>> + Clone {
    // A failed type parse can scan to the end of `text`, so stop parsing types after one failure.
    let mut should_parse_types = true;
    iter::from_fn(move || {
        text = &text[text.iter().position(|&byte| byte != b',')?..];
        let (name, rest) = match text {
            [b'"', quoted @ ..] => {
                let (name, rest) = split_at_separator(quoted, 0, b'"');
                (name, rest.get(1..).unwrap_or_default())
            }
            _ => text.split_at(1),
        };
        // The commas of a template's name or a vector's size belong to the type.
        let mut type_len = 0;
        if should_parse_types && matches!(name, b"T" | b"t") {
            match Type::parse_prefix(rest) {
                Ok((ty, _)) => type_len = ty.as_bytes().len(),
                Err(_) => should_parse_types = false,
            }
        }
        let value;
        (value, text) = split_at_separator(rest, type_len, b',');
        Some(Attribute { name, value })
    })
}

/// Returns the value of the first attribute in `text` called `name`.
pub fn value<'a>(text: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    parse(text)
        .find(|attribute| attribute.name == name)
        .map(|attribute| attribute.value)
}

/// Builds an attribute string: the type first, the ivar last, and the others in input order.
pub fn build<'a>(
    attributes: impl IntoIterator<Item = Attribute<'a>>,
) -> Result<Vec<u8>, Unwritable> {
    let mut attributes: Vec<_> = attributes.into_iter().collect();
    attributes.sort_by_key(|attribute| (attribute.name != b"T", attribute.name == b"V"));
    let encoded: Vec<_> = attributes
        .iter()
        .map(|&Attribute { name, value }| match name {
            [_] => [name, value].concat(),
            _ => [b"\"", name, b"\"", value].concat(),
        })
        .collect();
    let text = encoded.join(&b',');
    let mut reparsed = parse(&text);
    let invalid = attributes
        .iter()
        .find(|&&attribute| attribute.name.is_empty() || reparsed.next() != Some(attribute));
    drop(reparsed);
    match invalid {
        Some(invalid) => Err(Unwritable {
            name: String::from_utf8_lossy(invalid.name).into_owned(),
        }),
        None => Ok(text),
    }
}

/// Splits `text` before the first `separator` at or after index `start`, or else at its end.
fn split_at_separator(text: &[u8], start: usize, separator: u8) -> (&[u8], &[u8]) {
    text.split_at(
        start
            + text[start..]
                .iter()
                .take_while(|&&byte| byte != separator)
                .count(),
    )
}
