//! Type encodings: the strings that `@encode` produces, which describe methods, ivars and
//! properties.
//!
//! A [`Type`] or [`Signature`] is a validated slice of the caller's string. Only
//! [`attributes::build`] allocates. Validating a type, or computing its [`kind`](Type::kind) or
//! [`layout`](Type::layout), is one pass over its encoding, so traversing a whole type reads each
//! byte once per nesting level, of which there are at most [`MAX_DEPTH`].
//!
//! ```
//! use hotsend::encoding::{Kind, Signature};
//!
//! let method = Signature::parse(b"{Range=QQ}24@0:8@\"NSString\"16")?;
//! assert_eq!(method.return_type().layout()?.size(), 16);
//! assert!(method.abi_eq(Signature::parse(b"{?=qq}@:@")?));
//!
//! let Some(Kind::Object(object)) = method.arguments().nth(2).map(|ty| ty.kind()) else {
//!     unreachable!()
//! };
//! assert_eq!(object.class_name(), Some(&b"NSString"[..]));
//! # Ok::<(), hotsend::encoding::Error>(())
//! ```
//!
//! # What an encoding omits
//!
//! No compiler encodes `packed`, `aligned`, or (without field names) that a bitfield is unnamed.
//! Clang also emits `i` for any enum with no fixed type, and nothing for a vector or a member
//! pointer. A detectable omission parses as [`Kind::Unknown`]. Between the fields of a struct it
//! is undetectable, and the layout is computed from the remaining fields.

pub mod attributes;
mod compare;
mod kind;
mod layout;
mod parse;
mod record;
mod signature;
#[cfg(test)]
mod tests;

use std::alloc::Layout;
use std::fmt;

pub use kind::{BitField, Float, Integer, Kind, Object, Qualifier};
use parse::{ParsedType, Parser};
pub use record::{Field, Fields, Record};
pub(crate) use signature::skip_frame_offset;
pub use signature::{Arguments, Signature};

/// The maximum nesting depth of pointers, arrays, records and block signatures.
pub const MAX_DEPTH: usize = 128;

/// An error in parsing an encoding or computing its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The encoding is empty.
    #[error("the type encoding is empty")]
    Empty,
    /// The encoding ends inside a type.
    #[error("the type encoding ends in the middle of a type")]
    Truncated,
    /// A byte is invalid at its position.
    #[error("unexpected `{}` at byte {at} of the type encoding", byte.escape_ascii())]
    Unexpected {
        /// The invalid byte.
        byte: u8,
        /// The byte's index in the encoding.
        at: usize,
    },
    /// The nesting depth exceeds [`MAX_DEPTH`].
    #[error("the type encoding nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    /// A count or size exceeds `isize::MAX`.
    #[error("the encoded type is too large for the address space")]
    TooLarge,
    /// The type contains an opaque record or a [`Kind::Unknown`] by value.
    #[error("the type encoding has no size: it contains an opaque struct or an unknown type")]
    Unsized,
}

/// One well-formed type.
///
/// `==` compares the encoded bytes; [`abi_eq`](Self::abi_eq) tests ABI compatibility.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type<'a> {
    text: &'a [u8],
    /// Whether this is an argument type, in which an array decays to a pointer.
    is_argument: bool,
}

impl<'a> Type<'a> {
    /// Parses `text` as exactly one type.
    pub fn parse(text: &'a [u8]) -> Result<Self, Error> {
        let mut parser = Parser::new(text);
        let ty = parser.parse_nonempty_type()?.ty;
        match parser.peek() {
            None => Ok(ty),
            Some(_) => Err(parser.create_unexpected_input_error()),
        }
    }

    /// Parses the type that `text` starts with, and returns it with the remaining bytes.
    pub fn parse_prefix(text: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let mut parser = Parser::new(text);
        Ok((parser.parse_nonempty_type()?.ty, parser.remaining_input()))
    }

    /// Wraps `text`, which the parser has already validated.
    const fn from_validated(text: &'a [u8]) -> Self {
        Self {
            text,
            is_argument: false,
        }
    }

    /// Returns the type's encoding, including qualifiers.
    pub fn as_bytes(self) -> &'a [u8] {
        self.text
    }

    /// Returns the qualifiers that precede the type.
    pub fn qualifiers(self) -> impl Iterator<Item = Qualifier> {
        Qualifier::leading(self.text)
    }

    /// Returns the type's kind. A method argument encoded as an array is a [`Kind::Pointer`].
    pub fn kind(self) -> Kind<'a> {
        self.decode().kind
    }

    /// Returns the type's size and alignment. `void` has size 0, and a bitfield has the size of
    /// its declared type.
    pub fn layout(self) -> Result<Layout, Error> {
        self.decode().layout
    }

    fn decode(self) -> ParsedType<'a> {
        let parsed = Parser::new(self.text)
            .parse_type()
            .expect("a `Type` contains a validated encoding");
        if self.is_argument {
            parsed.decay_to_pointer()
        } else {
            parsed
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self.text).fmt(f)
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Type({self})")
    }
}
