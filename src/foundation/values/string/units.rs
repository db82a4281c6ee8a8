//! Sequences of UTF-16 code units, stored as one byte per unit if they are ASCII.

use std::borrow::Cow;
use std::ops::Range;
use std::slice;

use memchr::memmem;

use super::super::declare::copy_to_buffer;
use crate::Result;

/// Borrowed code units. `Wide` may contain lone surrogates, or only ASCII.
#[derive(Clone, Copy, Debug)]
pub enum Units<'a> {
    Ascii(&'a str),
    Wide(&'a [u16]),
}

impl<'a> Units<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Ascii(text) => text.len(),
            Self::Wide(units) => units.len(),
        }
    }

    #[inline]
    pub fn get_unit(self, index: usize) -> u16 {
        match self {
            Self::Ascii(text) => text.as_bytes()[index].into(),
            Self::Wide(units) => units[index],
        }
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = u16> + ExactSizeIterator {
        (0..self.len()).map(move |index| self.get_unit(index))
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Ascii(text) => Self::Ascii(&text[range]),
            Self::Wide(units) => Self::Wide(&units[range]),
        }
    }

    /// Returns the in-memory representation.
    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        match self {
            Self::Ascii(text) => text.as_bytes(),
            // SAFETY: initialized `u16`s are valid as bytes, and the length is the slice's size.
            Self::Wide(units) => unsafe {
                slice::from_raw_parts(units.as_ptr().cast(), size_of_val(units))
            },
        }
    }

    /// Converts to UTF-8, replacing each lone surrogate with U+FFFD.
    #[inline]
    pub fn to_str(self) -> Cow<'a, str> {
        match self {
            Self::Ascii(text) => text.into(),
            Self::Wide(units) => String::from_utf16_lossy(units).into(),
        }
    }

    pub fn to_wide(self) -> Cow<'a, [u16]> {
        match self {
            Self::Ascii(_) => self.iter().collect(),
            Self::Wide(units) => units.into(),
        }
    }

    /// Writes the code units to a caller-provided `buffer`.
    ///
    /// # Safety
    ///
    /// `buffer` is null, or writable for `self.len()` code units.
    pub unsafe fn copy_to_buffer(self, buffer: *mut u16) -> Result<()> {
        // SAFETY: the caller guarantees the capacity of `buffer` unless it is null.
        unsafe {
            match self {
                Self::Ascii(text) if !buffer.is_null() => {
                    for (index, byte) in text.bytes().enumerate() {
                        buffer.add(index).write(byte.into());
                    }
                    Ok(())
                }
                _ => copy_to_buffer(&self.to_wide(), buffer),
            }
        }
    }

    /// Calls `body` with these code units, converted to `Ascii` if they are all ASCII.
    #[inline]
    pub fn with_narrowed<R>(self, body: impl FnOnce(Units<'_>) -> R) -> R {
        match self {
            Self::Wide(units) if units.iter().all(|&unit| unit < 0x80) => {
                body(Units::Ascii(&self.to_str()))
            }
            _ => body(self),
        }
    }

    /// Returns the index of the first match of `needle`, or of the last if `backwards`. An empty
    /// `needle` never matches.
    pub fn find(self, needle: Units<'_>, backwards: bool) -> Option<usize> {
        let search = |bytes: &[u8], needle: &[u8]| {
            if backwards {
                memmem::rfind(bytes, needle)
            } else {
                memmem::find(bytes, needle)
            }
        };
        if needle.len() == 0 {
            return None;
        }
        if let Self::Ascii(text) = self {
            return search(text.as_bytes(), needle.to_str().as_bytes());
        }
        let needle = needle.to_wide();
        let (bytes, needle) = (self.as_bytes(), Units::Wide(&needle).as_bytes());
        let mut window = 0..bytes.len();
        loop {
            match window.start + search(&bytes[window.clone()], needle)? {
                offset if offset % 2 == 0 => return Some(offset / 2),
                // The match is not aligned to a code unit.
                offset if backwards => window.end = offset + needle.len() - 1,
                offset => window.start = offset + 1,
            }
        }
    }

    /// Returns the ranges between the occurrences of `needle`.
    pub fn split(self, needle: Units<'_>) -> impl Iterator<Item = Range<usize>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let start = next?;
            let end = self
                .slice(start..self.len())
                .find(needle, false)
                .map(|offset| start + offset);
            next = end.map(|end| end + needle.len());
            Some(start..end.unwrap_or(self.len()))
        })
    }
}

impl PartialEq for Units<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ascii(left), Self::Ascii(right)) => left == right,
            (Self::Wide(left), Self::Wide(right)) => left == right,
            _ => self.len() == other.len() && self.iter().eq(other.iter()),
        }
    }
}

/// A growable buffer of code units.
#[derive(Clone, Debug)]
pub enum Buffer {
    Ascii(String),
    Wide(Vec<u16>),
}

impl Default for Buffer {
    fn default() -> Self {
        Self::Ascii(String::new())
    }
}

impl From<Units<'_>> for Buffer {
    fn from(units: Units<'_>) -> Self {
        match units {
            Units::Ascii(text) => Self::Ascii(text.into()),
            Units::Wide(units) => Self::Wide(units.into()),
        }
    }
}

impl From<Cow<'_, str>> for Buffer {
    #[inline]
    fn from(text: Cow<'_, str>) -> Self {
        if text.is_ascii() {
            return Self::Ascii(text.into());
        }
        let mut units = Vec::with_capacity(text.len());
        units.extend(text.encode_utf16());
        Self::Wide(units)
    }
}

impl Buffer {
    pub fn concatenate(prefix: Units<'_>, suffix: Units<'_>) -> Self {
        match (prefix, suffix) {
            (Units::Ascii(prefix), Units::Ascii(suffix)) => Self::Ascii([prefix, suffix].concat()),
            _ => Self::Wide(prefix.iter().chain(suffix.iter()).collect()),
        }
    }

    #[inline]
    pub fn units(&self) -> Units<'_> {
        match self {
            Self::Ascii(text) => Units::Ascii(text),
            Self::Wide(units) => Units::Wide(units),
        }
    }

    fn widen(&mut self) -> &mut Vec<u16> {
        if let Self::Ascii(_) = self {
            *self = Self::Wide(self.units().iter().collect());
        }
        let Self::Wide(units) = self else {
            unreachable!("the buffer was just converted to `Wide`")
        };
        units
    }

    #[inline]
    pub fn push(&mut self, suffix: Units<'_>) {
        match (&mut *self, suffix) {
            (Self::Ascii(text), Units::Ascii(suffix)) => text.push_str(suffix),
            _ => self.widen().extend(suffix.iter()),
        }
    }

    #[inline]
    pub fn push_str(&mut self, suffix: &str) {
        if suffix.is_ascii() {
            self.push(Units::Ascii(suffix));
        } else {
            self.widen().extend(suffix.encode_utf16());
        }
    }

    /// Replaces the contents with `units`, reusing the allocation if its size is similar.
    pub fn assign(&mut self, units: Units<'_>) {
        match (&mut *self, units) {
            (Self::Ascii(text), Units::Ascii(new)) if text.capacity() <= 4 * new.len() + 256 => {
                new.clone_into(text)
            }
            _ => *self = units.into(),
        }
    }

    pub fn replace(&mut self, range: Range<usize>, new: Units<'_>) {
        match (&mut *self, new) {
            (Self::Ascii(text), Units::Ascii(new)) => text.replace_range(range, new),
            _ => drop(self.widen().splice(range, new.iter())),
        }
    }
}
