//! Substring search and replacement with `NSStringCompareOptions`.

use std::ops::Range;

use super::{Buffer, Units};
use crate::Result;
use crate::foundation::exception::create_invalid_argument_error;

bitflags::bitflags! {
    /// `NSStringCompareOptions`.
    #[derive(Clone, Copy)]
    pub struct Options: usize {
        const CASE_INSENSITIVE = 1;
        const LITERAL = 2;
        const BACKWARDS = 4;
        const ANCHORED = 8;
        const NUMERIC = 64;
    }
}

impl Options {
    pub fn new(bits: usize) -> Result<Self> {
        Self::from_bits(bits).ok_or_else(|| {
            create_invalid_argument_error(format_args!(
                "the string options {:#x} are not supported",
                bits & !Self::all().bits()
            ))
        })
    }

    /// Returns `true` if only identical code units match.
    pub fn is_exact(self) -> bool {
        self.contains(Self::LITERAL) && !self.contains(Self::CASE_INSENSITIVE)
    }

    /// Returns the range of the first match of `needle`, or of the last if `BACKWARDS` is set. An
    /// empty `needle` never matches.
    #[inline]
    pub fn find_substring(self, text: Units<'_>, needle: Units<'_>) -> Option<Range<usize>> {
        let is_ascii = matches!((text, needle), (Units::Ascii(_), Units::Ascii(_)));
        let options = self
            | if is_ascii {
                Self::LITERAL
            } else {
                Self::empty()
            };
        if !options.is_exact() {
            return options.find_folded(text, needle);
        }
        let backwards = self.contains(Self::BACKWARDS);
        let start = if self.contains(Self::ANCHORED) {
            let excluded_length = text.len().checked_sub(needle.len())?;
            let start = if backwards { excluded_length } else { 0 };
            (needle.len() != 0 && text.slice(start..start + needle.len()) == needle)
                .then_some(start)?
        } else {
            text.find(needle, backwards)?
        };
        Some(start..start + needle.len())
    }

    /// Searches windows of doubling length at one end of `text`. Folding the whole of `text` would
    /// make iterating over the matches quadratic.
    #[inline(never)]
    fn find_folded(self, text: Units<'_>, needle: Units<'_>) -> Option<Range<usize>> {
        // Of the ASCII characters, only these three are the decomposition of another character.
        if let Units::Ascii(ascii) = needle
            && !self.contains(Self::CASE_INSENSITIVE)
            && !ascii.contains(['K', ';', '`'])
        {
            return self.find_accepted(text, needle, |found| {
                self.is_boundary(text, found.end).then_some(found)
            });
        }
        let needle = self.fold_text(needle).units;
        // Folding at most halves the number of code units.
        let mut window_length = 2 * needle.len() + 16;
        loop {
            let excluded_length = text.len().saturating_sub(window_length);
            let is_boundary = |&offset: &usize| self.is_boundary(text, offset);
            let window = match self.contains(Self::BACKWARDS) {
                true => (0..=excluded_length).rfind(is_boundary)?..text.len(),
                false => 0..(text.len() - excluded_length..=text.len()).find(is_boundary)?,
            };
            let found = self.find_in_window(text.slice(window.clone()), &needle);
            if found.is_some() || self.contains(Self::ANCHORED) || window.len() == text.len() {
                return found.map(|range| window.start + range.start..window.start + range.end);
            }
            window_length = 2 * window.len();
        }
    }

    fn find_in_window(self, window: Units<'_>, folded_needle: &[u16]) -> Option<Range<usize>> {
        let folded = self.fold_text(window);
        self.find_accepted(
            Units::Wide(&folded.units),
            Units::Wide(folded_needle),
            |found| Some(folded.source_offsets[found.start]?..folded.source_offsets[found.end]?),
        )
    }

    /// Returns the first `Some` that `accept` returns for an exact match of `needle`.
    fn find_accepted(
        self,
        text: Units<'_>,
        needle: Units<'_>,
        accept: impl Fn(Range<usize>) -> Option<Range<usize>>,
    ) -> Option<Range<usize>> {
        let exact_options = self.difference(Self::CASE_INSENSITIVE) | Self::LITERAL;
        let mut rest = 0..text.len();
        loop {
            let candidate = exact_options.find_substring(text.slice(rest.clone()), needle)?;
            let (start, end) = (rest.start + candidate.start, rest.start + candidate.end);
            match accept(start..end) {
                Some(found) => return Some(found),
                _ if self.contains(Self::ANCHORED) => return None,
                _ if self.contains(Self::BACKWARDS) => rest.end = end - 1,
                _ => rest.start = start + 1,
            }
        }
    }
}

/// Replaces each occurrence of `old` in `range` with `new`, and returns the replacement count.
pub fn replace_all(
    text: &mut Buffer,
    old: Units<'_>,
    new: Units<'_>,
    options: Options,
    range: Range<usize>,
) -> usize {
    let (mut matches, mut rest) = (Vec::new(), range.clone());
    while let Some(found) = options.find_substring(text.units().slice(rest.clone()), old) {
        let found = rest.start + found.start..rest.start + found.end;
        match options.contains(Options::BACKWARDS) {
            true => rest.end = found.start,
            false => rest.start = found.end,
        }
        matches.push(found);
        if options.contains(Options::ANCHORED) {
            break;
        }
    }
    if matches.is_empty() {
        return 0;
    } else if options.contains(Options::BACKWARDS) {
        matches.reverse();
    }
    let (mut result, mut start) = (
        Buffer::Ascii(String::with_capacity(range.len())),
        range.start,
    );
    for found in &matches {
        result.push(text.units().slice(start..found.start));
        result.push(new);
        start = found.end;
    }
    text.replace(range.start..start, result.units());
    matches.len()
}
