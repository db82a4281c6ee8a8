//! Merge sort for comparators that may fail or be inconsistent.
//!
//! The standard library's sorts may panic on an inconsistent comparator, and programs use random
//! comparators to shuffle.

use std::cmp::Ordering;

use crate::Result;

/// Returns a stably sorted copy of `items`.
pub fn merge_sort<T: Clone>(
    items: &[T],
    mut compare: impl FnMut(&T, &T) -> Result<Ordering>,
) -> Result<Vec<T>> {
    let mut runs: Vec<&T> = items.iter().collect();
    let mut merged = Vec::with_capacity(runs.len());
    let mut width = 1;
    while width < runs.len() {
        for pair in runs.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            while let ([first, ..], [second, ..]) = (left, right) {
                let side = if compare(first, second)?.is_gt() {
                    &mut right
                } else {
                    &mut left
                };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut runs, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(runs.into_iter().cloned().collect())
}
