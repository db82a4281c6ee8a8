//! A set of characters as sorted ranges.

use std::sync::Arc;

use crate::foundation::lock::Lock;

/// The first and the last scalar value of each range. Ranges are neither overlapping nor adjacent,
/// so equal sets have equal ranges.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct CharacterRanges(Arc<[[u32; 2]]>);

impl CharacterRanges {
    pub fn from_sorted(characters: impl IntoIterator<Item = char>) -> Self {
        let mut ranges = Vec::<[u32; 2]>::new();
        for value in characters.into_iter().map(u32::from) {
            match ranges.last_mut() {
                Some([_, last]) if value <= *last + 1 => *last = value,
                _ => ranges.push([value; 2]),
            }
        }
        if ranges.is_empty() {
            return Self::default();
        }
        Self(ranges.into())
    }

    /// Tests every character with `predicate`, on the first call for that function.
    pub fn from_predicate(predicate: fn(char) -> bool) -> Self {
        static CACHE: Lock<Vec<(usize, CharacterRanges)>> = Lock::new(Vec::new());
        let address = predicate as usize;
        let cached = (CACHE.read().iter())
            .find_map(|(key, ranges)| (*key == address).then(|| ranges.clone()));
        cached.unwrap_or_else(|| {
            let ranges = Self::from_sorted(
                (char::MIN..=char::MAX).filter(|&character| predicate(character)),
            );
            CACHE.lock().push((address, ranges.clone()));
            ranges
        })
    }

    /// The inverse of [`Self::to_bytes`]. Returns `None` if `bytes` is not a result of it.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (values, []) = bytes.as_chunks() else {
            return None;
        };
        let values = Vec::from_iter(values.iter().copied().map(u32::from_le_bytes));
        let (ranges, []) = values.as_chunks() else {
            return None;
        };
        let is_valid = ranges
            .iter()
            .all(|&[first, last]| first <= last && last <= char::MAX.into())
            && ranges.is_sorted_by(|[_, last], [next, _]| last + 1 < *next);
        is_valid.then(|| Self(ranges.into()))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0
            .as_flattened()
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn contains(&self, character: char) -> bool {
        let value = u32::from(character);
        let index = self.0.partition_point(|&[_, last]| last < value);
        self.0.get(index).is_some_and(|&[first, _]| first <= value)
    }
}
