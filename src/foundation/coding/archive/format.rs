//! The binary archive format, specified in `docs/archives.md`.

use std::ops::Range;

use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::{NSData, NSNull, NSNumber, NSString, Number};
use crate::{Object, Retained};

const MAGIC: &[u8] = b"\x89HSA\r\n";
const VERSION: usize = 1;

/// The number of the record that holds the top-level keys. It is the last record in the archive.
pub const TOP: usize = 0;

/// The encoded value of a key or of a collection element.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Nil,
    Null,
    Number(Number),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// The number of a record.
    Reference(usize),
    /// The number of a record; decodes as nil if that record does not exist.
    Conditional(usize),
}

impl Item<'_> {
    /// Returns the object for an item that contains its value, or `None` for nil or a reference.
    #[inline]
    pub fn to_inline_object(self) -> Option<Retained> {
        Some(match self {
            Item::Nil | Item::Reference(_) | Item::Conditional(_) => return None,
            Item::Null => Retained::<Object>::new(NSNull::null()),
            Item::Number(number) => Retained::erase(NSNumber::new(number)),
            Item::Text(text) => Retained::erase(NSString::new(text)),
            Item::Bytes(bytes) => Retained::erase(NSData::new(bytes)),
        })
    }
}

/// Returns the top-level key that lists the classes to decode if `class_name` does not exist.
pub fn format_fallbacks_key(class_name: &str) -> String {
    format!("$fallbacks:{class_name}")
}

/// The type of a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Top,
    Object,
    Value,
    Utf8 { is_mutable: bool },
    Utf16 { is_mutable: bool },
    Data { is_mutable: bool },
    Collection(Collection),
}

impl Kind {
    fn to_code(self) -> u8 {
        let code_for = |first, is_mutable| first + u8::from(is_mutable);
        match self {
            Kind::Top => 0,
            Kind::Object => 1,
            Kind::Value => 2,
            Kind::Utf8 { is_mutable } => code_for(4, is_mutable),
            Kind::Utf16 { is_mutable } => code_for(6, is_mutable),
            Kind::Data { is_mutable } => code_for(8, is_mutable),
            Kind::Collection(kind) => {
                code_for(10 + 2 * kind.collection_type as u8, kind.is_mutable)
            }
        }
    }

    fn from_code(code: u8) -> CodingResult<Kind> {
        let is_mutable = code % 2 == 1;
        Ok(match code {
            0 => Kind::Top,
            1 => Kind::Object,
            2 => Kind::Value,
            4 | 5 => Kind::Utf8 { is_mutable },
            6 | 7 => Kind::Utf16 { is_mutable },
            8 | 9 => Kind::Data { is_mutable },
            10..16 => Kind::Collection(
                CollectionType::ALL[usize::from(code - 10) / 2].with_mutability(is_mutable),
            ),
            _ => {
                return Err(create_corruption_error(format_args!(
                    "unknown record kind {code}"
                )));
            }
        })
    }
}

#[cold]
pub fn create_corruption_error(detail: impl std::fmt::Display) -> DataError {
    DataError::new(format_args!("the archive is corrupt: {detail}"))
}

#[cold]
fn create_truncation_error() -> DataError {
    DataError::new("the archive is truncated or corrupt")
}

/// An output buffer for archive bytes.
#[derive(Default)]
pub struct Output(pub Vec<u8>);

impl Output {
    /// Creates a buffer that holds the header: magic number, version, name table and
    /// `record_count`.
    pub fn with_header<'a>(
        names: impl ExactSizeIterator<Item = &'a str>,
        record_count: usize,
    ) -> Self {
        let mut out = Output(MAGIC.into());
        out.write_usize(VERSION);
        out.write_usize(names.len());
        names.for_each(|name| out.write_length_prefixed(name.as_bytes()));
        out.write_usize(record_count);
        out
    }

    #[inline]
    pub fn write_usize(&mut self, value: usize) {
        self.write_varint(value as u64);
    }

    #[inline]
    fn write_varint(&mut self, value: u64) {
        leb128::write::unsigned(&mut self.0, value).expect("writing to a `Vec` cannot fail");
    }

    #[inline]
    pub fn write_length_prefixed(&mut self, bytes: &[u8]) {
        self.write_usize(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    fn write_tag(&mut self, tag: u8) -> &mut Self {
        self.0.push(tag);
        self
    }

    #[inline]
    pub fn write_record(&mut self, number: usize, kind: Kind, body: &[u8]) {
        self.write_usize(number);
        self.write_tag(kind.to_code()).write_length_prefixed(body);
    }

    #[inline]
    pub fn write_item(&mut self, item: Item<'_>) {
        match item {
            Item::Nil => self.0.push(0),
            Item::Null => self.0.push(1),
            Item::Number(Number::Bool(flag)) => self.0.push(2 + u8::from(flag)),
            Item::Number(Number::Int(integer @ 0..)) => {
                self.write_tag(4).write_varint(integer as u64)
            }
            Item::Number(Number::UInt(integer)) => self.write_tag(4).write_varint(integer),
            Item::Number(Number::Int(integer)) => self.write_tag(5).write_varint(!integer as u64),
            Item::Number(Number::Float(float)) => self.write_tag(6).0.extend(float.to_le_bytes()),
            Item::Number(Number::Double(float)) => self.write_tag(7).0.extend(float.to_le_bytes()),
            Item::Text(text) => self.write_tag(8).write_length_prefixed(text.as_bytes()),
            Item::Bytes(bytes) => self.write_tag(9).write_length_prefixed(bytes),
            Item::Reference(number) => self.write_tag(10).write_usize(number),
            Item::Conditional(number) => self.write_tag(11).write_usize(number),
        }
    }
}

/// A cursor over the unread bytes of an archive.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    fn read_array<const N: usize>(&mut self) -> CodingResult<[u8; N]> {
        let array;
        (array, self.0) = self
            .0
            .split_first_chunk()
            .ok_or_else(create_truncation_error)?;
        Ok(*array)
    }

    #[inline]
    fn read_varint(&mut self) -> CodingResult<u64> {
        if let [byte @ ..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok((*byte).into());
        }
        leb128::read::unsigned(&mut self.0).map_err(|_| create_truncation_error())
    }

    #[inline]
    pub fn read_usize(&mut self) -> CodingResult<usize> {
        self.read_varint()?
            .try_into()
            .map_err(create_corruption_error)
    }

    #[inline]
    pub fn read_length_prefixed(&mut self) -> CodingResult<&'a [u8]> {
        let count = self.read_usize()?;
        self.0
            .split_off(..count)
            .ok_or_else(create_truncation_error)
    }

    #[inline]
    pub fn read_item(&mut self) -> CodingResult<Item<'a>> {
        Ok(match self.read_array()? {
            [0] => Item::Nil,
            [1] => Item::Null,
            [tag @ (2 | 3)] => Item::Number(Number::Bool(tag == 3)),
            [4] => {
                let integer = self.read_varint()?;
                Item::Number(
                    integer
                        .try_into()
                        .map_or(Number::UInt(integer), Number::Int),
                )
            }
            [5] => Item::Number(Number::Int(
                !i64::try_from(self.read_varint()?).map_err(create_corruption_error)?,
            )),
            [6] => Item::Number(Number::Float(f32::from_le_bytes(self.read_array()?))),
            [7] => Item::Number(Number::Double(f64::from_le_bytes(self.read_array()?))),
            [8] => Item::Text(decode_utf8(self.read_length_prefixed()?)?),
            [9] => Item::Bytes(self.read_length_prefixed()?),
            [10] => Item::Reference(self.read_usize()?),
            [11] => Item::Conditional(self.read_usize()?),
            [tag] => {
                return Err(create_corruption_error(format_args!(
                    "unknown item tag {tag}"
                )));
            }
        })
    }
}

#[inline]
pub fn decode_utf8(bytes: &[u8]) -> CodingResult<&str> {
    str::from_utf8(bytes).map_err(create_corruption_error)
}

/// An archive with its name table parsed and its records indexed.
pub struct Archive {
    pub bytes: Box<[u8]>,
    pub names: Vec<Box<str>>,
    /// Indexed by record number.
    records: Vec<Option<(Kind, Range<usize>)>>,
}

impl Archive {
    pub fn parse(bytes: &[u8]) -> CodingResult<Archive> {
        let mut input = Input(match bytes.strip_prefix(MAGIC) {
            Some(rest) => rest,
            None if MAGIC.starts_with(bytes) => return Err(create_truncation_error()),
            None => return Err(DataError::new("not a hotsend archive: bad magic number")),
        });
        let version = input.read_usize()?;
        if version != VERSION {
            return Err(DataError::new(format_args!(
                "unsupported archive version {version}; expected version {VERSION}"
            )));
        }
        let names = (0..input.read_usize()?)
            .map(|_| Ok(decode_utf8(input.read_length_prefixed()?)?.into()));
        let names = names.collect::<CodingResult<_>>()?;
        // Each record number occupies at least one byte, which bounds the allocation for a forged
        // count.
        let record_count = Some(input.read_usize()?).filter(|&count| count <= input.0.len());
        let mut records = vec![None; record_count.ok_or_else(create_truncation_error)?];
        loop {
            let (number, [code]) = (input.read_usize()?, input.read_array()?);
            let (kind, length) = (Kind::from_code(code)?, input.read_length_prefixed()?.len());
            let end = bytes.len() - input.0.len();
            let is_top = number == TOP;
            match records.get_mut(number) {
                Some(record @ None) if is_top == (kind == Kind::Top) => {
                    *record = Some((kind, end - length..end))
                }
                _ => {
                    return Err(create_corruption_error(format_args!(
                        "invalid record number {number}"
                    )));
                }
            }
            match (is_top, input.0.len()) {
                (false, _) => {}
                (true, 0) => {
                    return Ok(Archive {
                        bytes: bytes.into(),
                        names,
                        records,
                    });
                }
                (true, trailing_count) => {
                    return Err(create_corruption_error(format_args!(
                        "{trailing_count} trailing bytes"
                    )));
                }
            }
        }
    }

    /// Returns the exclusive upper bound of record numbers.
    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn get_record(&self, number: usize) -> Option<(Kind, Input<'_>)> {
        let (kind, range) = self.records.get(number)?.clone()?;
        Some((kind, Input(&self.bytes[range])))
    }

    /// Reads a name table index from `input` and checks its bounds.
    #[inline]
    pub fn read_name_index(&self, input: &mut Input<'_>) -> CodingResult<usize> {
        let index = Some(input.read_usize()?).filter(|&index| index < self.names.len());
        index.ok_or_else(|| create_corruption_error("name index out of bounds"))
    }
}
