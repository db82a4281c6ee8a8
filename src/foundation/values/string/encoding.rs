//! Conversions between strings and encoded bytes.

use std::borrow::Cow;
use std::ffi::{CStr, CString};

use super::super::NSData;
use super::super::declare::{BorrowedCString, copy_to_buffer, slice_from_c_array};
use super::super::file::{self, ErrorOut, FileError};
use super::{Buffer, NSString, StringSnapshot, Units};
use crate::ext::export::copy_to_autoreleased_buffer;
use crate::foundation::exception::create_invalid_argument_error;
use crate::{Class, ClassBuilder, Object, Result, Retained};

const BYTE_ORDER_MARK: u16 = 0xfeff;

/// `NSStringEncoding`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Ascii,
    Utf8,
    Latin1,
    /// With a byte-order mark.
    Utf16,
    Utf16Big,
    Utf16Little,
}

impl Encoding {
    fn new(code: usize) -> Result<Self> {
        Ok(match code {
            1 => Self::Ascii,
            4 => Self::Utf8,
            5 => Self::Latin1,
            10 => Self::Utf16,
            0x9000_0100 => Self::Utf16Big,
            0x9400_0100 => Self::Utf16Little,
            _ => {
                return Err(create_invalid_argument_error(format_args!(
                    "the string encoding {code} is not supported"
                )));
            }
        })
    }

    /// Decodes `bytes`, or returns `None` if they are invalid in this encoding.
    fn decode(self, bytes: &[u8]) -> Option<Buffer> {
        let decode_utf16 = |decode_unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
            (pairs, []) => Some(Buffer::Wide(
                pairs.iter().copied().map(decode_unit).collect(),
            )),
            _ => None,
        };
        match (self, bytes) {
            (Self::Ascii, _) if !bytes.is_ascii() => None,
            (Self::Ascii | Self::Utf8, _) => str::from_utf8(bytes)
                .ok()
                .map(|text| Cow::Borrowed(text).into()),
            (Self::Latin1, _) => Some(Buffer::Wide(bytes.iter().copied().map(u16::from).collect())),
            (Self::Utf16, [0xff, 0xfe, rest @ ..]) => Self::Utf16Little.decode(rest),
            (Self::Utf16, [0xfe, 0xff, rest @ ..]) => Self::Utf16Big.decode(rest),
            (Self::Utf16 | Self::Utf16Big, _) => decode_utf16(u16::from_be_bytes),
            (Self::Utf16Little, _) => decode_utf16(u16::from_le_bytes),
        }
    }

    /// Like [`Encoding::decode`], but skips a leading UTF-8 byte-order mark, which files may have.
    fn decode_skipping_bom(self, bytes: &[u8]) -> Option<Buffer> {
        let without_bom = bytes
            .strip_prefix("\u{feff}".as_bytes())
            .filter(|_| self == Self::Utf8);
        self.decode(without_bom.unwrap_or(bytes))
    }

    /// Encodes `string`, or returns `None` if this encoding cannot represent all its characters.
    fn encode(self, string: &NSString) -> Option<Vec<u8>> {
        let text = string.snapshot();
        let units = text.units().iter();
        match self {
            Self::Ascii => units
                .map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii))
                .collect(),
            Self::Latin1 => units.map(|unit| u8::try_from(unit).ok()).collect(),
            Self::Utf8 => Some(text.units().to_str().into_owned().into()),
            Self::Utf16 => Some(
                [BYTE_ORDER_MARK]
                    .into_iter()
                    .chain(units)
                    .flat_map(u16::to_ne_bytes)
                    .collect(),
            ),
            Self::Utf16Big => Some(units.flat_map(u16::to_be_bytes).collect()),
            Self::Utf16Little => Some(units.flat_map(u16::to_le_bytes).collect()),
        }
    }

    fn encode_with_nul(self, string: &NSString) -> Option<Vec<u8>> {
        let mut bytes = self.encode(string)?;
        bytes.push(0);
        Some(bytes)
    }

    /// Returns a C string that is valid until `string` is deallocated or the pool is drained.
    fn encode_c_string(self, string: &NSString) -> BorrowedCString {
        BorrowedCString(match (self, string.snapshot()) {
            (
                Self::Ascii | Self::Utf8 | Self::Latin1,
                StringSnapshot::Literal(Units::Ascii(text)),
            ) => {
                if text.is_empty() {
                    c"".as_ptr()
                } else {
                    text.as_ptr().cast()
                }
            }
            _ => self
                .encode_with_nul(string)
                .map_or(std::ptr::null(), |bytes| {
                    copy_to_autoreleased_buffer(&bytes).cast()
                }),
        })
    }
}

fn decode_c_string(text: Option<&CStr>, encoding: Encoding) -> Result<Option<Buffer>> {
    let text = text.ok_or_else(|| create_invalid_argument_error("the C string is NULL"))?;
    Ok(encoding.decode(text.to_bytes()))
}

pub fn add_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    let class = constructors! { class, NSString;
        "+stringWithCString:encoding:" "-initWithCString:encoding:" (text: Option<CString>, encoding: usize) {
            let Some(text) = decode_c_string(text, Encoding::new(encoding)?)? else { return Ok(None) };
            text
        }
        "+stringWithContentsOfFile:encoding:error:" "-initWithContentsOfFile:encoding:error:"
        (path: Option<Retained<NSString>>, encoding: usize, error: ErrorOut) {
            let encoding = Encoding::new(encoding)?;
            let text = file::read_file(path).and_then(|bytes| encoding.decode_skipping_bom(&bytes).ok_or_else(|| FileError::create_decoding_error(path)));
            let Some(text) = file::report_error(text, error)? else { return Ok(None) };
            text
        }
    };
    methods! { class;
        "+stringWithUTF8String:" (class: Class, text: Option<CString>) -> Option<Retained> {
            match text.map(CStr::to_str) {
                // Fast path with no intermediate buffer: every boxed C string uses this method.
                Some(Ok(text)) if class == NSString::class() => Some(Retained::erase(NSString::try_new(text)?)),
                _ => decode_c_string(text, Encoding::Utf8)?.map(|text| NSString::create_instance(class, text)).transpose()?,
            }
        }
        "-initWithUTF8String:" (receiver: &Object, text: Option<CString>) -> Option<Retained> {
            decode_c_string(text, Encoding::Utf8)?.map(|text| NSString::initialize_instance(receiver, text)).transpose()?
        }
        "-initWithData:encoding:" (receiver: &Object, data: Option<Retained<NSData>>, encoding: usize) -> Option<Retained> {
            let encoding = Encoding::new(encoding)?;
            let text = data.map_or_else(|| Some(Buffer::default()), |data| encoding.decode_skipping_bom(&data.bytes()));
            text.map(|text| NSString::initialize_instance(receiver, text)).transpose()?
        }
        "-initWithBytes:length:encoding:" (receiver: &Object, start: *const u8, length: usize, encoding: usize) -> Option<Retained> {
            // SAFETY: the caller passes `length` readable bytes at `start`.
            let text = Encoding::new(encoding)?.decode_skipping_bom(unsafe { slice_from_c_array(start, length) }?);
            text.map(|text| NSString::initialize_instance(receiver, text)).transpose()?
        }
        "-UTF8String" (receiver: &NSString) -> BorrowedCString { Encoding::Utf8.encode_c_string(receiver) }
        "-cStringUsingEncoding:" (receiver: &NSString, encoding: usize) -> BorrowedCString { Encoding::new(encoding)?.encode_c_string(receiver) }
        "-getCString:maxLength:encoding:" (receiver: &NSString, buffer: *mut u8, capacity: usize, encoding: usize) -> bool {
            let bytes = Encoding::new(encoding)?.encode_with_nul(receiver).filter(|bytes| bytes.len() <= capacity);
            // SAFETY: the caller passes a `buffer` of `capacity` bytes, and `bytes` fits in it.
            bytes.map(|bytes| unsafe { copy_to_buffer(&bytes, buffer) }).transpose()?.is_some()
        }
        "-lengthOfBytesUsingEncoding:" (receiver: &NSString, encoding: usize) -> usize {
            match Encoding::new(encoding)? {
                Encoding::Utf16 => 2 * receiver.len(),
                encoding => encoding.encode(receiver).map_or(0, |bytes| bytes.len()),
            }
        }
        "-dataUsingEncoding:" (receiver: &NSString, encoding: usize) -> Option<Retained<NSData>> {
            Encoding::new(encoding)?.encode(receiver).map(NSData::new)
        }
        "-writeToFile:atomically:encoding:error:" (receiver: &NSString, path: Option<Retained<NSString>>, atomically: bool, encoding: usize, error: ErrorOut) -> bool {
            let bytes = Encoding::new(encoding)?.encode(receiver).ok_or_else(|| FileError::create_encoding_error(path));
            file::report_error(bytes.and_then(|bytes| file::write_file(path, &bytes, atomically)), error)?.is_some()
        }
    }
}
