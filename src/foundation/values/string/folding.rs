//! Case folding and canonical decomposition, for comparisons that are not literal.

use std::cmp::Ordering;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;

use super::search::Options;
use super::{Units, scan};

/// The code units below this value are complete characters, and none is a combining mark.
const FIRST_COMBINING_MARK: u16 = 0x300;

/// Decodes `text`. Lone surrogates map to distinct characters of the last private use area.
fn decode_characters(text: Units<'_>) -> impl Iterator<Item = char> {
    char::decode_utf16(text.iter()).map(|result| {
        result.unwrap_or_else(|error| {
            char::from_u32(0x10_2000 + u32::from(error.unpaired_surrogate()))
                .expect("the sum is in plane 16")
        })
    })
}

fn encode_characters(characters: impl Iterator<Item = char>) -> impl Iterator<Item = u16> {
    characters.flat_map(|character| {
        let mut units = [0; 2];
        let length = character.encode_utf16(&mut units).len();
        units.into_iter().take(length)
    })
}

/// Returns `transformed` if it is `Some`, and otherwise `original`.
fn choose_characters(
    transformed: Option<impl Iterator<Item = char>>,
    original: impl Iterator<Item = char>,
) -> impl Iterator<Item = char> {
    let original = transformed.is_none().then_some(original);
    (transformed.into_iter().flatten()).chain(original.into_iter().flatten())
}

/// Maps the case variants of `character` to one sequence, for example `ß` and `ẞ` to `ss`.
fn fold_case(character: char) -> impl Iterator<Item = char> {
    let uppercase = character.to_lowercase().flat_map(char::to_uppercase);
    // The dotless `ı` is not a variant of `i`, although both have the uppercase form `I`.
    let folded = (character != 'ı').then(|| uppercase.flat_map(char::to_lowercase));
    choose_characters(folded, std::iter::once(character))
}

/// A folded copy of a string, with the offsets of its characters in that string.
pub struct FoldedText {
    pub units: Vec<u16>,
    /// For each offset in `units` and for its end: the offset in the original, or `None` inside a
    /// combining sequence.
    pub source_offsets: Vec<Option<usize>>,
}

impl Options {
    /// Returns the characters of `text` in the form in which these options compare them.
    fn fold_characters(self, text: Units<'_>) -> impl Iterator<Item = char> {
        let decompose = move || {
            let decomposed = (!self.contains(Self::LITERAL)).then(|| decode_characters(text).nfd());
            choose_characters(decomposed, decode_characters(text))
        };
        let folded =
            (self.contains(Self::CASE_INSENSITIVE)).then(|| decompose().flat_map(fold_case));
        choose_characters(folded, decompose())
    }

    /// Returns `true` if a match may start or end at `offset`: it splits no surrogate pair and,
    /// unless the search is literal, separates no combining mark from its base.
    pub fn is_boundary(self, text: Units<'_>, offset: usize) -> bool {
        if offset == 0 || offset >= text.len() || text.get_unit(offset) < FIRST_COMBINING_MARK {
            return true;
        }
        let decode_at = |offset| decode_characters(text.slice(offset..text.len())).next();
        let is_in_pair = matches!(
            [offset - 1, offset].map(|offset| text.get_unit(offset)),
            [0xd800..0xdc00, 0xdc00..0xe000]
        );
        !is_in_pair
            && (self.contains(Self::LITERAL)
                || decode_at(offset).is_some_and(|next| canonical_combining_class(next) == 0))
    }

    pub fn fold_text(self, text: Units<'_>) -> FoldedText {
        let mut units = Vec::with_capacity(text.len() + 8);
        let (mut source_offsets, mut start) = (Vec::with_capacity(units.capacity()), 0);
        for end in (1..=text.len()).filter(|&offset| self.is_boundary(text, offset)) {
            match (end - start, u8::try_from(text.get_unit(start))) {
                (1, Ok(byte @ ..0x80)) => units.push(self.fold_ascii(byte).into()),
                _ => units.extend(encode_characters(
                    self.fold_characters(text.slice(start..end)),
                )),
            }
            source_offsets.push(Some(start));
            source_offsets.resize(units.len(), None);
            start = end;
        }
        source_offsets.push(Some(text.len()));
        FoldedText {
            units,
            source_offsets,
        }
    }

    #[inline]
    fn fold_ascii(self, byte: u8) -> u8 {
        match self.contains(Self::CASE_INSENSITIVE) {
            true => byte.to_ascii_lowercase(),
            false => byte,
        }
    }

    #[inline]
    pub fn compare(self, left: Units<'_>, right: Units<'_>) -> Ordering {
        match (left, right) {
            (Units::Ascii(left), Units::Ascii(right)) if !self.contains(Self::NUMERIC) => {
                if !self.contains(Self::CASE_INSENSITIVE) {
                    return left.cmp(right);
                }
                let [left, right] = [left, right].map(str::bytes);
                (left.map(|byte| self.fold_ascii(byte)))
                    .cmp(right.map(|byte| self.fold_ascii(byte)))
            }
            _ => self.compare_folded(left, right),
        }
    }

    #[inline(never)]
    fn compare_folded(self, left: Units<'_>, right: Units<'_>) -> Ordering {
        if self.contains(Self::NUMERIC) {
            let [left, right] = [left, right].map(|text| match text {
                Units::Ascii(text) if !self.contains(Self::CASE_INSENSITIVE) => text.into(),
                _ => std::borrow::Cow::from_iter(self.fold_characters(text)),
            });
            return scan::compare_numerically(&left, &right);
        }
        if self.is_exact() {
            return left.iter().cmp(right.iter());
        }
        let pairs = left.iter().zip(right.iter());
        let mut prefix_length = pairs.take_while(|(left, right)| left == right).count();
        while !(self.is_boundary(left, prefix_length) && self.is_boundary(right, prefix_length)) {
            prefix_length -= 1;
        }
        let [left, right] = [left, right].map(|text| {
            encode_characters(self.fold_characters(text.slice(prefix_length..text.len())))
        });
        left.cmp(right)
    }

    /// Compares the base characters, and breaks a tie by their combining marks.
    pub fn collate(self, left: Units<'_>, right: Units<'_>) -> Ordering {
        if let (Units::Ascii(_), Units::Ascii(_)) = (left, right) {
            return self.compare(left, right);
        }
        let [left_bases, right_bases] = [left, right].map(|text| {
            let characters = self.fold_characters(text);
            characters.filter(|&character| canonical_combining_class(character) == 0)
        });
        (left_bases.cmp(right_bases)).then_with(|| self.compare(left, right))
    }
}
