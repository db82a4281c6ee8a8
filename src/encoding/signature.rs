//! The signatures of methods and blocks.

use std::fmt;

use super::parse::{Parser, parse_decimal};
use super::{Error, Type};

/// A well-formed return type and argument list, with or without frame offsets.
///
/// `self` and `_cmd` are not required, so `"v@"` is a valid signature with one argument.
/// `==` compares the encoded bytes; [`abi_eq`](Self::abi_eq) tests ABI compatibility.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signature<'a> {
    pub(super) text: &'a [u8],
    pub(super) return_len: usize,
}

impl<'a> Signature<'a> {
    /// Parses all of `text` as a signature.
    pub fn parse(text: &'a [u8]) -> Result<Self, Error> {
        Parser::new(text).parse_signature(None)
    }

    /// Returns the signature's encoding.
    pub fn as_bytes(self) -> &'a [u8] {
        self.text
    }

    /// Returns the return type.
    pub fn return_type(self) -> Type<'a> {
        Type::from_validated(&self.text[..self.return_len])
    }

    /// Returns the argument types, starting with a method's `self` and `_cmd`, or a block's self.
    pub fn arguments(self) -> Arguments<'a> {
        let mut parser = Parser::new(&self.text[self.return_len..]);
        let frame_size = parse_decimal(parser.parse_frame_offset());
        Arguments {
            parser,
            frame_size,
            last_offset: None,
            min_offset: 0,
            unread_offsets: b"",
        }
    }

    /// Returns the size that the compiler recorded for each argument, as the difference between its
    /// frame offset and the next. An integer has at least the size of `int`.
    ///
    /// This reveals a packed struct or a wide enum, whose encoding implies another size. Returns
    /// `None` if the offsets are absent, or contradict a type whose encoding is exact.
    #[cfg(feature = "ffi")]
    pub(crate) fn compute_declared_sizes(self) -> Option<Vec<usize>> {
        use super::Kind;

        let (mut arguments, mut offsets) = (self.arguments(), Vec::new());
        while arguments.next().is_some() {
            offsets.push(arguments.last_offset?);
        }
        offsets.push(arguments.frame_size?);
        let check_size = |(ty, [start, end]): (Type<'_>, &[usize; 2])| {
            let (size, encoded_size) = (end.checked_sub(*start)?, ty.layout().ok()?.size());
            let is_consistent = match ty.kind() {
                Kind::Record(_) => true,
                Kind::Integer(_) if ty.as_bytes().ends_with(b"i") => size == 4 || size == 8,
                Kind::Integer(_) | Kind::Bool => size == encoded_size.max(4),
                _ => size == encoded_size,
            };
            is_consistent.then_some(size)
        };
        (self.arguments().zip(offsets.array_windows()))
            .map(check_size)
            .collect()
    }
}

impl fmt::Display for Signature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self.text).fmt(f)
    }
}

impl fmt::Debug for Signature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signature({self})")
    }
}

/// Returns `text` without its leading frame offset, if it has one.
pub(crate) fn skip_frame_offset(text: &[u8]) -> &[u8] {
    let mut parser = Parser::new(text);
    parser.parse_frame_offset();
    parser.remaining_input()
}

/// The arguments of a [`Signature`].
///
/// Clang emits no type for a vector argument, so its offset is concatenated with the previous one:
/// `v32@0:816` has arguments at 0, 8 and 16. The iterator detects this by an offset that exceeds
/// the frame size, and yields a [`Kind::Unknown`](super::Kind::Unknown) with an empty encoding.
#[derive(Clone, Debug)]
pub struct Arguments<'a> {
    parser: Parser<'a>,
    frame_size: Option<usize>,
    /// The frame offset of the argument that was returned last.
    last_offset: Option<usize>,
    /// The lower bound of the next argument's offset.
    min_offset: usize,
    /// The concatenated offsets of the following arguments that have no encoded type.
    unread_offsets: &'a [u8],
}

impl<'a> Arguments<'a> {
    /// The maximum number of digits in an offset.
    const MAX_DIGITS: usize = usize::MAX.ilog10() as usize + 1;

    /// Splits the first offset from `digits`, which may be several concatenated offsets.
    fn split_offset(&self, digits: &'a [u8]) -> Option<(usize, &'a [u8])> {
        let frame_size = self.frame_size?;
        let parse_offset = |digits: &[u8]| match digits {
            [b'0', _, ..] => None,
            _ if digits.len() > Self::MAX_DIGITS => None,
            _ => parse_decimal(digits).filter(|&offset| offset <= frame_size),
        };
        let split_shortest_offset = |digits: &'a [u8], min_offset| {
            (1..=digits.len().min(Self::MAX_DIGITS)).find_map(|len| {
                Some((
                    parse_offset(&digits[..len]).filter(|&offset| offset >= min_offset)?,
                    &digits[len..],
                ))
            })
        };
        if let Some(offset) = parse_offset(digits) {
            return Some((offset, b""));
        }
        split_shortest_offset(digits, self.min_offset)
            .filter(|&(first, rest)| split_shortest_offset(rest, first).is_some())
    }
}

impl<'a> Iterator for Arguments<'a> {
    type Item = Type<'a>;

    fn next(&mut self) -> Option<Type<'a>> {
        let (text, size, digits) = if self.unread_offsets.is_empty() {
            // The encoding is validated, so an error means the end of the input.
            let argument = self.parser.parse_nonempty_type().ok()?.decay_to_pointer();
            let size = argument.layout.map_or(0, |layout| layout.size());
            (argument.ty.text, size, self.parser.parse_frame_offset())
        } else {
            (&b""[..], 1, self.unread_offsets)
        };
        let split = self.split_offset(digits);
        self.last_offset = split.map(|(offset, _)| offset);
        let (offset, unread) = split.unwrap_or_default();
        self.min_offset = offset.saturating_add(size);
        self.unread_offsets = unread;
        Some(Type {
            text,
            is_argument: true,
        })
    }
}
