//! `printf`-style formatting. The C library formats floats and padded integers.

use std::ffi::{CString, VaList, c_char, c_int};
use std::fmt::{NumBuffer, Write};
use std::{ptr, slice};

use super::super::describe;
use super::format_parser::{self, ArgumentClass, Conversion, Count, Kind, MAX_NUMBER, Segment};
use super::{Buffer, NSString, Units};
use crate::ext::export::VaListExt;
use crate::ext::object::Id;
use crate::foundation::exception::create_invalid_argument_error;
use crate::{Object, Result, Retained};

unsafe extern "C" {
    fn vsnprintf(
        buffer: *mut c_char,
        size: usize,
        format: *const c_char,
        arguments: VaList,
    ) -> c_int;
}

/// Formats `arguments` according to `template`.
///
/// # Safety
///
/// `arguments` match the conversions in `template`.
pub unsafe fn format_string(
    template: &NSString,
    arguments: &mut VaList,
) -> Result<Retained<NSString>> {
    // SAFETY: the caller guarantees that `arguments` match `template`.
    NSString::from_units(unsafe { format_to_buffer(template, arguments) }?.units())
}

/// Like [`format_string`], with the same precondition, but returns a `Buffer`.
pub(super) unsafe fn format_to_buffer(template: &NSString, list: &mut VaList) -> Result<Buffer> {
    template.with_str(|text| {
        let format_error = |error| {
            create_invalid_argument_error(format_args!("invalid format string {text:?}: {error}"))
        };
        let template = format_parser::parse_format(text).map_err(format_error)?;
        // SAFETY: the caller guarantees that `list` has the arguments that the format specifies.
        let read = |class: &ArgumentClass| unsafe {
            match class {
                ArgumentClass::Word => list.read_argument::<u64>().map(u128::from),
                ArgumentClass::Double => Ok(list.next_arg::<f64>().to_bits().into()),
                ArgumentClass::LongDouble => Ok(list.read_long_double()),
            }
        };
        let arguments = template
            .arguments
            .iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        let mut out = Buffer::Ascii(String::with_capacity(text.len() + 32));
        for piece in template.segments {
            match piece {
                Segment::Text(text) => out.push_str(text),
                // SAFETY: the caller guarantees that the argument matches the conversion.
                Segment::Conversion(conversion) => unsafe {
                    FieldFormat::new(conversion, &arguments)
                        .map_err(format_error)?
                        .write_value(conversion.kind, arguments[conversion.argument], &mut out)?;
                },
            }
        }
        Ok(out)
    })
}

/// Formats `float` as `%.*g`, with `digits` significant digits.
pub fn format_general(float: f64, digits: usize) -> String {
    let field = FieldFormat {
        precision: Some(digits),
        ..FieldFormat::default()
    };
    // SAFETY: `%g` is a numeric conversion that takes a `double`.
    unsafe { field.format_with_libc("", 'g', float.to_bits().into()) }
}

/// The flags, width and precision of one conversion.
#[derive(Default, PartialEq)]
struct FieldFormat<'a> {
    flags: &'a str,
    /// Negative if a `*` argument requested left alignment.
    width: isize,
    precision: Option<usize>,
}

impl<'a> FieldFormat<'a> {
    fn new(conversion: Conversion<'a>, arguments: &[u128]) -> Result<Self, format_parser::Error> {
        let [width, precision] =
            [conversion.width, conversion.precision].map(|amount| match amount? {
                Count::Literal(amount) => Some(amount as isize),
                Count::Argument(index) => Some(arguments[index] as c_int as isize),
            });
        let (width, precision) = (
            width.unwrap_or(0),
            precision.and_then(|precision| precision.try_into().ok()),
        );
        // The precision of a string only truncates it, so it needs no limit.
        let digits = precision.filter(|_| !matches!(conversion.kind, Kind::String { .. }));
        if width.unsigned_abs().max(digits.unwrap_or(0)) > MAX_NUMBER {
            return Err(format_parser::Error::TooLarge);
        }
        Ok(Self {
            flags: conversion.flags,
            width,
            precision,
        })
    }

    /// # Safety
    ///
    /// `value` is a valid argument for a conversion of `kind`.
    unsafe fn write_value(&self, kind: Kind, value: u128, out: &mut Buffer) -> Result<()> {
        let word = value as u64;
        let zero_extend = |bits: u32| word << (64 - bits) >> (64 - bits);
        let sign_extend = |bits: u32| (word << (64 - bits)) as i64 >> (64 - bits);
        let is_default_format = *self == FieldFormat::default();
        // SAFETY: the caller guarantees that `value` is valid for `kind`, and each length modifier
        // passed to the C library matches the size of the value.
        unsafe {
            match kind {
                Kind::Integer {
                    letter: 'd' | 'i',
                    bits,
                } if is_default_format => {
                    out.push_str(sign_extend(bits).format_into(&mut NumBuffer::new()))
                }
                Kind::Integer { letter: 'u', bits } if is_default_format => {
                    out.push_str(zero_extend(bits).format_into(&mut NumBuffer::new()))
                }
                Kind::Integer {
                    letter: 'd' | 'i',
                    bits,
                } => out.push_str(&self.format_with_libc("ll", 'd', sign_extend(bits) as u128)),
                Kind::Integer { letter, bits } => {
                    out.push_str(&self.format_with_libc("ll", letter, zero_extend(bits).into()))
                }
                // Rust also rounds the exact value to nearest, with ties to even.
                Kind::Float {
                    letter: 'f',
                    is_long: false,
                } if self.flags.is_empty()
                    && self.precision.is_none_or(|precision| precision <= 32)
                    && f64::from_bits(word).is_finite() =>
                {
                    let text = format!("{:.*}", self.precision.unwrap_or(6), f64::from_bits(word));
                    self.write_padded(Units::Ascii(&text), out)
                }
                Kind::Float { letter, is_long } => out.push_str(&self.format_with_libc(
                    if is_long { "L" } else { "" },
                    letter,
                    value,
                )),
                Kind::Pointer => self.write_padded(Units::Ascii(&format!("{word:#x}")), out),
                Kind::Character { bits } => {
                    self.write_padded(encode_code_points(&[zero_extend(bits) as u32]).units(), out)
                }
                Kind::String { .. } | Kind::Object if word == 0 => {
                    self.write_padded(Units::Ascii("(null)"), out)
                }
                Kind::String { bits: 8 } => {
                    let text = String::from_utf8_lossy(self.read_null_terminated(word));
                    self.write_padded(Buffer::from(text).units(), out);
                }
                Kind::String { bits: 16 } => {
                    self.write_padded(Units::Wide(self.read_null_terminated(word)), out)
                }
                Kind::String { .. } => self.write_padded(
                    encode_code_points(self.read_null_terminated(word)).units(),
                    out,
                ),
                Kind::Object => {
                    let object = Object::from_id(Id::from_word(word as usize))
                        .expect("the previous null check handles nil");
                    let description = describe(object)?;
                    let text = description.snapshot();
                    let length = text.units().len();
                    self.write_padded(
                        text.units()
                            .slice(0..self.precision.unwrap_or(length).min(length)),
                        out,
                    );
                }
            }
        }
        Ok(())
    }

    fn write_padded(&self, text: Units<'_>, out: &mut Buffer) {
        if self.width == 0 {
            return text.with_narrowed(|text| out.push(text));
        }
        let spaces = " ".repeat(self.width.unsigned_abs().saturating_sub(text.len()));
        let mut parts = [Units::Ascii(&spaces), text];
        if self.width < 0 || self.flags.contains('-') {
            parts.reverse();
        }
        parts
            .into_iter()
            .for_each(|part| part.with_narrowed(|part| out.push(part)));
    }

    /// Returns the code units at `address`, up to the first zero or the precision.
    ///
    /// # Safety
    ///
    /// Those code units are readable for `'s`.
    unsafe fn read_null_terminated<'s, T: Copy + Default + PartialEq>(
        &self,
        address: u64,
    ) -> &'s [T] {
        let start = ptr::with_exposed_provenance::<T>(address as usize);
        // SAFETY: the caller guarantees that `start` is readable up to a zero or the precision.
        unsafe {
            let indices = 0..self.precision.unwrap_or(usize::MAX);
            slice::from_raw_parts(
                start,
                indices
                    .take_while(|&index| start.add(index).read() != T::default())
                    .count(),
            )
        }
    }

    /// Formats a number with `vsnprintf` in the C locale, regardless of the program's locale.
    ///
    /// # Safety
    ///
    /// `length_modifier` and `specifier` form a numeric conversion.
    unsafe fn format_with_libc(
        &self,
        length_modifier: &str,
        specifier: char,
        value: u128,
    ) -> String {
        let mut specification = format!("%{}", self.flags);
        if self.width != 0 {
            _ = write!(specification, "{}", self.width);
        }
        if let Some(precision) = self.precision {
            _ = write!(specification, ".{precision}");
        }
        _ = write!(specification, "{length_modifier}{specifier}");
        let specification =
            CString::new(specification).expect("a conversion specification contains no NUL");
        let mut bytes = vec![0_u8; 64];
        // SAFETY: the `va_list` contains the one argument, and `vsnprintf` receives the size of
        // `bytes`. The C locale always exists, and is no longer in use when it is freed.
        unsafe {
            let c_locale = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), ptr::null_mut());
            let previous_locale = libc::uselocale(c_locale);
            loop {
                let capacity = bytes.len();
                let length = vsnprintf(
                    bytes.as_mut_ptr().cast(),
                    capacity,
                    specification.as_ptr(),
                    VaList::from_single_argument(&value),
                );
                let length = length.try_into().unwrap_or(0);
                if length < capacity {
                    bytes.truncate(length);
                    break;
                }
                bytes.resize(length + 1, 0);
            }
            libc::uselocale(previous_locale);
            libc::freelocale(c_locale);
        }
        String::from_utf8(bytes).expect("numbers are ASCII")
    }
}

/// Encodes `code_points` as UTF-16. Surrogates are preserved, so `%C%C` can write a pair.
fn encode_code_points(code_points: &[u32]) -> Buffer {
    let mut units = Vec::new();
    for &code in code_points {
        match u16::try_from(code) {
            Ok(unit) => units.push(unit),
            Err(_) => units.extend_from_slice(
                char::from_u32(code)
                    .unwrap_or(char::REPLACEMENT_CHARACTER)
                    .encode_utf16(&mut [0; 2]),
            ),
        }
    }
    Buffer::Wide(units)
}
