//! `NSRange` and bounds checks.

use std::fmt;
use std::ops::Range;

use super::NSString;
use crate::foundation::exception::raise;
use crate::{Error, Result, Retained};

/// `NSNotFound`.
pub const NOT_FOUND: usize = isize::MAX as usize;

crate::plain_struct! {
    #[derive(Debug, Default, PartialEq, Eq, Hash)]
    /// A contiguous range of indices.
    pub struct _NSRange {
        /// The first index.
        pub location: usize,
        /// The number of indices.
        pub length: usize,
    }
}

/// A contiguous range of indices. The struct is named `_NSRange` to match its type encoding.
pub type NSRange = _NSRange;

impl NSRange {
    pub(super) const NOT_FOUND: NSRange = NSRange {
        location: NOT_FOUND,
        length: 0,
    };

    /// Converts to a `Range`, or returns an `NSRangeException` if the end exceeds `length`.
    #[inline]
    pub fn within(self, length: usize) -> Result<Range<usize>> {
        match self.location.checked_add(self.length) {
            Some(end) if end <= length => Ok(self.location..end),
            _ => Err(create_out_of_bounds_error(
                format_args!("range {self}"),
                length,
            )),
        }
    }
}

impl From<Range<usize>> for NSRange {
    fn from(range: Range<usize>) -> Self {
        Self {
            location: range.start,
            length: range.len(),
        }
    }
}

impl fmt::Display for NSRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}, {}}}", self.location, self.length)
    }
}

#[cold]
fn create_out_of_bounds_error(subject: fmt::Arguments<'_>, length: usize) -> Error {
    match length.checked_sub(1) {
        Some(last) => raise(
            "NSRangeException",
            format_args!("{subject} beyond bounds [0 .. {last}]"),
        ),
        None => raise(
            "NSRangeException",
            format_args!("{subject} beyond bounds for empty receiver"),
        ),
    }
}

#[cold]
#[inline(never)]
fn create_index_error(index: usize, length: usize) -> Error {
    create_out_of_bounds_error(format_args!("index {index}"), length)
}

/// Returns `index` if `index < length`, and otherwise an `NSRangeException`.
#[inline]
pub fn check_element_index(index: usize, length: usize) -> Result<usize> {
    if index < length {
        Ok(index)
    } else {
        Err(create_index_error(index, length))
    }
}

/// Returns `index` if `index <= length`, and otherwise an `NSRangeException`.
#[inline]
pub fn check_insertion_index(index: usize, length: usize) -> Result<usize> {
    if index == length {
        Ok(index)
    } else {
        check_element_index(index, length)
    }
}

functions! {
    fn NSStringFromRange(range: NSRange) -> Retained<NSString> {
        NSString::new(&range.to_string())
    }

    fn NSRangeFromString(text: Option<Retained<NSString>>) -> NSRange {
        let text = text.map(NSString::to_string).unwrap_or_default();
        let mut numbers = text.split(|character: char| !character.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        let [location, length] = [(); 2].map(|()| numbers.next().unwrap_or(0));
        NSRange { location, length }
    }
}
