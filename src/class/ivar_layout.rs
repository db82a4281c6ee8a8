//! Apple's ivar layout strings: a run-length encoding of the instance words that hold references.
//!
//! Each byte's high nibble counts words to skip, and its low nibble counts the following words
//! that hold a reference. A layout describes only the class's own ivars, from their first whole
//! word. Each `Ivar` stores its ownership, and layouts are computed from that.

use super::Class;

pub(super) const WORD: usize = size_of::<usize>();
const MAX_COUNT: usize = 0xf;

/// Encodes `words`, which are word indices in ascending order.
pub(super) fn encode_layout(words: impl Iterator<Item = usize>) -> Vec<u8> {
    let (mut layout, mut next) = (Vec::new(), 0);
    for word in words {
        let gap = word - next;
        match layout.last_mut() {
            Some(last) if gap == 0 && usize::from(*last) & MAX_COUNT < MAX_COUNT => *last += 1,
            _ => {
                let skip_byte_count = gap.saturating_sub(1) / MAX_COUNT;
                layout.resize(layout.len() + skip_byte_count, 0xf0);
                layout.push(((gap - skip_byte_count * MAX_COUNT) << 4 | 1) as u8);
            }
        }
        next = word + 1;
    }
    layout
}

/// Returns the word indices that `layout` marks, in ascending order.
pub(super) fn decode_layout(layout: &[u8]) -> impl Iterator<Item = usize> {
    let runs = layout.iter().scan(0, |next, &byte| {
        let start = *next + usize::from(byte >> 4);
        *next = start + (usize::from(byte) & MAX_COUNT);
        Some(start..*next)
    });
    runs.flatten()
}

/// Converts the byte `offset` to a layout word index, or `None` if a layout cannot describe it.
pub(super) fn offset_to_word_index(class: Class, offset: usize) -> Option<usize> {
    let first = class
        .superclass()
        .map_or(0, |_| class.ivars_start().div_ceil(WORD));
    (offset / WORD)
        .checked_sub(first)
        .filter(|_| offset.is_multiple_of(WORD))
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn encode_layout_splits_long_runs_and_gaps() {
        assert_eq!(encode_layout(0..17), [0x0f, 0x02]);
        assert_eq!(encode_layout([15, 32].into_iter()), [0xf1, 0xf0, 0x11]);
    }

    proptest! {
        #[test]
        fn layout_encoding_round_trips(words in btree_set(0..120_usize, 0..110)) {
            let layout = encode_layout(words.iter().copied());
            prop_assert!(!layout.contains(&0));
            prop_assert!(decode_layout(&layout).eq(words));
        }
    }
}
