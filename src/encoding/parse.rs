//! The encoding parser. One pass validates a type, and computes its kind and layout.

use std::alloc::Layout;

use super::layout::{self, RecordLayoutBuilder};
use super::{
    BitField, Error, Float, Integer, Kind, MAX_DEPTH, Object, Qualifier, Record, Signature, Type,
};

/// A parsed type with its kind and layout.
pub(super) struct ParsedType<'a> {
    pub ty: Type<'a>,
    pub kind: Kind<'a>,
    /// A well-formed type may have no layout. A pointer to such a type still has one.
    pub layout: Result<Layout, Error>,
}

impl ParsedType<'_> {
    /// Converts an array to a pointer to its first element, as C does for arguments.
    pub fn decay_to_pointer(self) -> Self {
        match self.kind {
            Kind::Array { element, .. } => Self {
                kind: Kind::Pointer(element),
                layout: Ok(layout::POINTER),
                ..self
            },
            _ => self,
        }
    }
}

type KindAndLayout<'a> = (Kind<'a>, Result<Layout, Error>);

/// The token that may follow the type being parsed.
#[derive(Clone, Copy, PartialEq)]
enum NextToken {
    /// The quoted name of the next field, which has the same syntax as an object's class name.
    FieldName,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Parser<'a> {
    text: &'a [u8],
    position: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            position: 0,
            depth: 0,
        }
    }

    pub fn remaining_input(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.position).copied()
    }

    /// Returns the error for an unexpected byte or end of input at the current position.
    pub fn create_unexpected_input_error(&self) -> Error {
        match self.peek() {
            Some(byte) => Error::Unexpected {
                byte,
                at: self.position,
            },
            None if self.text.is_empty() => Error::Empty,
            None => Error::Truncated,
        }
    }

    fn consume_byte(&mut self, byte: u8) -> bool {
        let is_match = self.peek() == Some(byte);
        self.position += usize::from(is_match);
        is_match
    }

    fn expect_byte(&mut self, byte: u8) -> Result<(), Error> {
        if self.consume_byte(byte) {
            Ok(())
        } else {
            Err(self.create_unexpected_input_error())
        }
    }

    fn slice_from(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.position]
    }

    fn take_while(&mut self, predicate: impl Fn(u8) -> bool) -> &'a [u8] {
        let start = self.position;
        self.position += self
            .remaining_input()
            .iter()
            .take_while(|&&byte| predicate(byte))
            .count();
        self.slice_from(start)
    }

    fn parse_digits(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    fn parse_number(&mut self) -> Result<usize, Error> {
        match self.parse_digits() {
            [] => Err(self.create_unexpected_input_error()),
            digits => parse_decimal(digits).ok_or(Error::TooLarge),
        }
    }

    fn parse_quoted_string(&mut self) -> Result<Option<&'a [u8]>, Error> {
        if !self.consume_byte(b'"') {
            return Ok(None);
        }
        let text = self.take_while(|byte| byte != b'"');
        self.expect_byte(b'"')?;
        Ok(Some(text))
    }

    /// Parses a type, which may be empty where clang omits an encoding.
    pub fn parse_type(&mut self) -> Result<ParsedType<'a>, Error> {
        self.parse_qualified_type(NextToken::Other)
    }

    /// Parses a type of at least one byte.
    pub fn parse_nonempty_type(&mut self) -> Result<ParsedType<'a>, Error> {
        let parsed = self.parse_type()?;
        if parsed.ty.text.is_empty() {
            Err(self.create_unexpected_input_error())
        } else {
            Ok(parsed)
        }
    }

    /// Parses one field of a record, with its name if it has one.
    pub fn parse_field(&mut self) -> Result<(Option<&'a [u8]>, ParsedType<'a>), Error> {
        Ok(match self.parse_quoted_string()? {
            None => (None, self.parse_nonempty_type()?),
            name => (name, self.parse_qualified_type(NextToken::FieldName)?),
        })
    }

    /// Parses a return type and arguments, up to the byte `end`, or the end of input for `None`.
    pub fn parse_signature(&mut self, end: Option<u8>) -> Result<Signature<'a>, Error> {
        let start = self.position;
        let return_type = self.parse_type()?.ty;
        self.parse_frame_offset();
        while self.peek() != end {
            self.parse_nonempty_type()?;
            self.parse_frame_offset();
        }
        match self.slice_from(start) {
            [] => Err(self.create_unexpected_input_error()),
            text => Ok(Signature {
                text,
                return_len: return_type.text.len(),
            }),
        }
    }

    /// Parses the frame offset after a type. Old compilers prefix a register argument's with `+`.
    pub fn parse_frame_offset(&mut self) -> &'a [u8] {
        self.consume_byte(b'+');
        self.consume_byte(b'-');
        self.parse_digits()
    }

    fn parse_qualified_type(&mut self, next: NextToken) -> Result<ParsedType<'a>, Error> {
        if self.depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let start = self.position;
        let mut is_atomic = false;
        for qualifier in Qualifier::leading(self.remaining_input()) {
            is_atomic |= qualifier == Qualifier::Atomic;
            self.position += 1;
        }
        self.depth += 1;
        let (kind, mut layout) = self.parse_unqualified_type(next)?;
        self.depth -= 1;
        if is_atomic {
            layout = layout.and_then(layout::compute_atomic_layout);
        }
        Ok(ParsedType {
            ty: Type::from_validated(self.slice_from(start)),
            kind,
            layout,
        })
    }

    fn parse_unqualified_type(&mut self, next: NextToken) -> Result<KindAndLayout<'a>, Error> {
        let code = match self.peek() {
            None | Some(b'0'..=b'9' | b'"' | b']' | b'}' | b')' | b'>') => {
                return Ok((Kind::Unknown, Err(Error::Unsized)));
            }
            Some(code) => code,
        };
        let position = self.position;
        self.position += 1;
        let kind = match code {
            b'{' => return self.parse_record(b'}'),
            b'(' => return self.parse_record(b')'),
            b'[' => return self.parse_array(),
            b'!' => return self.parse_vector(),
            b'j' => return self.parse_complex(),
            b'^' => Kind::Pointer(self.parse_qualified_type(next)?.ty),
            b'@' if self.consume_byte(b'?') => Kind::Block(self.parse_block_signature()?),
            b'@' => Kind::Object(self.parse_object(next)?),
            b'b' => Kind::BitField(self.parse_bit_field()?),
            b'#' => Kind::Class,
            b':' => Kind::Selector,
            b'*' | b'%' => Kind::CString,
            b'v' => Kind::Void,
            b'B' => Kind::Bool,
            b'f' => Kind::Float(Float::Single),
            b'd' => Kind::Float(Float::Double),
            b'D' => Kind::Float(Float::LongDouble),
            b'?' | b' ' => Kind::Unknown,
            byte => Kind::Integer(
                Integer::from_code(byte).ok_or(Error::Unexpected { byte, at: position })?,
            ),
        };
        Ok((kind, layout::compute_leaf_layout(kind)))
    }

    fn parse_object(&mut self, next: NextToken) -> Result<Object<'a>, Error> {
        let start = self.position;
        let mut annotation = self.parse_quoted_string()?.unwrap_or_default();
        // A field name is followed by a type; a class name by the next field name, or the end.
        if next == NextToken::FieldName && !matches!(self.peek(), None | Some(b'"' | b'}' | b')')) {
            self.position = start;
            annotation = b"";
        }
        Ok(Object { annotation })
    }

    fn parse_block_signature(&mut self) -> Result<Option<Signature<'a>>, Error> {
        if !self.consume_byte(b'<') {
            return Ok(None);
        }
        let signature = self.parse_signature(Some(b'>'))?;
        self.expect_byte(b'>')?;
        Ok(Some(signature))
    }

    fn parse_bit_field(&mut self) -> Result<BitField, Error> {
        let position = self.position;
        let first = self.parse_number()?;
        // In NeXT's form an integer field can follow, but that is never followed by a digit.
        let storage = match *self.remaining_input() {
            [b'B', b'0'..=b'9', ..] => Integer::from_code(b'C'),
            [code, b'0'..=b'9', ..] => Integer::from_code(code),
            _ => None,
        };
        let field = if let Some(storage) = storage {
            self.position += 1;
            BitField {
                position: Some(first),
                storage,
                width: self.parse_number()?,
            }
        } else {
            let size = first.div_ceil(8).clamp(4, 16).next_power_of_two();
            BitField {
                position: None,
                storage: Integer {
                    size,
                    signed: false,
                },
                width: first,
            }
        };
        if field.width > u128::BITS as usize {
            return Err(Error::Unexpected {
                byte: self.text[position],
                at: position,
            });
        }
        Ok(field)
    }

    fn parse_complex(&mut self) -> Result<KindAndLayout<'a>, Error> {
        let part = self.parse_nonempty_type()?;
        Ok((
            Kind::Complex(part.ty),
            part.layout
                .and_then(|part| layout::compute_array_layout(part, 2)),
        ))
    }

    fn parse_array(&mut self) -> Result<KindAndLayout<'a>, Error> {
        let len = self.parse_number()?;
        let element = self.parse_type()?;
        self.expect_byte(b']')?;
        let layout = element
            .layout
            .and_then(|element| layout::compute_array_layout(element, len));
        Ok((
            Kind::Array {
                len,
                element: element.ty,
            },
            layout,
        ))
    }

    fn parse_vector(&mut self) -> Result<KindAndLayout<'a>, Error> {
        self.expect_byte(b'[')?;
        let size = self.parse_number()?;
        self.expect_byte(b',')?;
        let bad_alignment = self.create_unexpected_input_error();
        let align = self.parse_number()?;
        if !align.is_power_of_two() {
            return Err(bad_alignment);
        }
        let lane = self.parse_nonempty_type()?.ty;
        self.expect_byte(b']')?;
        Ok((Kind::Vector(lane), layout::create_layout(size, align)))
    }

    fn parse_record(&mut self, close: u8) -> Result<KindAndLayout<'a>, Error> {
        let is_union = close == b')';
        let name = self.parse_record_name(close);
        let mut record = Record {
            name,
            is_union,
            body: None,
        };
        let mut layout_builder = Err(Error::Unsized);
        if self.consume_byte(b'=') {
            let start = self.position;
            layout_builder = Ok(RecordLayoutBuilder::new(is_union));
            while self.peek() != Some(close) {
                let (name, field) = self.parse_field()?;
                layout_builder = layout_builder.and_then(|mut layout_builder| {
                    layout_builder.add_field(name, field.kind, field.layout?)?;
                    Ok(layout_builder)
                });
            }
            record.body = Some(self.slice_from(start));
        }
        self.expect_byte(close)?;
        Ok((
            Kind::Record(record),
            layout_builder.and_then(RecordLayoutBuilder::finish),
        ))
    }

    /// Parses a record's tag. In C++ it includes template arguments, as in
    /// `function<void (int)>` and `Token<'='>`.
    fn parse_record_name(&mut self, close: u8) -> &'a [u8] {
        let start = self.position;
        let mut template_depth = 0_usize;
        loop {
            self.position += match *self.remaining_input() {
                [] => break,
                [byte, ..] if template_depth == 0 && (byte == b'=' || byte == close) => break,
                [b'\'', b'\\', _, b'\'', ..] => 4,
                [b'\'', _, b'\'', ..] => 3,
                [b'-', b'>', ..] => 2,
                [byte, ..] => {
                    template_depth += usize::from(byte == b'<');
                    template_depth = template_depth.saturating_sub(usize::from(byte == b'>'));
                    1
                }
            };
        }
        self.slice_from(start)
    }
}

/// Parses ASCII `digits` as a decimal number. Returns `None` if empty or on overflow.
pub(super) fn parse_decimal(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}
