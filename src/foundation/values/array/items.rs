//! Array storage. An insertion or removal moves only the elements between it and the nearer end,
//! so an array is also a queue.

use std::ops::{Deref, DerefMut, Range};
use std::{fmt, iter, mem};

use super::super::NSNull;
use super::super::cow_storage::ContainsObjects;
use crate::ext::exception::catch_and_log_exception;
use crate::ext::object::release;
use crate::foundation::recursion_limit;
use crate::{ObjectType, Retained};

/// The elements of an array. It dereferences to a slice of them.
#[derive(Default)]
pub struct Items {
    slots: Vec<Retained>,
    /// Number of leading slots that contain a placeholder from [`create_placeholder`]. It does
    /// not exceed the length of `slots`.
    gap: usize,
}

/// Spares a short queue from moving its elements on every operation.
const MIN_GAP: usize = 4;

/// Returns `NSNull`, a tagged pointer, so creating and dropping it runs no user code.
#[inline]
fn create_placeholder() -> Retained {
    Retained::new(NSNull::null().object())
}

/// Releases `objects` under one exception handler, instead of one for each.
fn release_all(mut objects: impl ExactSizeIterator<Item = Retained>) {
    while objects.len() != 0 {
        catch_and_log_exception(|| {
            // SAFETY: each `Retained` transfers its reference.
            (&mut objects).for_each(|object| unsafe { release(Retained::into_id(object)) })
        });
    }
}

impl Items {
    pub(in crate::foundation) fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    #[inline]
    pub(in crate::foundation) fn push(&mut self, item: Retained) {
        self.slots.push(item);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Retained> {
        let item = (self.slots.len() > self.gap).then(|| self.slots.pop())?;
        self.limit_gap();
        item
    }

    #[inline]
    pub(super) fn insert(&mut self, index: usize, item: Retained) {
        if 2 * index >= self.len() {
            return self.slots.insert(self.gap + index, item);
        }
        if self.gap == 0 {
            self.create_gap();
        }
        self.gap -= 1;
        mem::forget(mem::replace(&mut self[0], item));
        if index != 0 {
            self[..=index].rotate_left(1);
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, index: usize) -> Retained {
        let item = if 2 * index >= self.len() {
            self.slots.remove(self.gap + index)
        } else {
            if index != 0 {
                self[..=index].rotate_right(1);
            }
            self.take_first()
        };
        self.limit_gap();
        item
    }

    pub(super) fn remove_range(&mut self, range: Range<usize>) -> Items {
        let removed = if range.start >= self.len() - range.end {
            let slot_range = self.gap + range.start..self.gap + range.end;
            self.slots.drain(slot_range).collect()
        } else {
            self[..range.end].rotate_right(range.len());
            range.map(|_| self.take_first()).collect()
        };
        self.limit_gap();
        removed
    }

    /// Removes the elements at `indices`, which are in ascending order.
    pub(super) fn remove_indices(&mut self, indices: &[usize]) -> Items {
        let (mut indices, mut counter) = (indices.iter().copied().peekable(), 0..);
        self.compact_slots()
            .extract_if(.., |_| {
                let index = counter.next();
                indices.next_if(|&next| Some(next) == index).is_some()
            })
            .collect()
    }

    #[inline]
    fn take_first(&mut self) -> Retained {
        let item = mem::replace(&mut self[0], create_placeholder());
        self.gap += 1;
        item
    }

    #[cold]
    fn create_gap(&mut self) {
        let gap = self.slots.len() / 2 + MIN_GAP;
        self.slots
            .splice(..0, iter::repeat_with(create_placeholder).take(gap));
        self.gap = gap;
    }

    #[inline]
    fn limit_gap(&mut self) {
        if self.gap > self.len() + 2 * MIN_GAP {
            self.compact_slots();
        }
    }

    pub(super) fn append(&mut self, other: &mut Items) {
        self.slots.append(other.compact_slots());
    }

    /// Removes the leading gap and returns the underlying vector.
    #[inline(never)]
    fn compact_slots(&mut self) -> &mut Vec<Retained> {
        self.slots.drain(..mem::take(&mut self.gap));
        &mut self.slots
    }
}

impl Deref for Items {
    type Target = [Retained];

    #[inline]
    fn deref(&self) -> &[Retained] {
        // SAFETY: `gap` does not exceed the length of `slots`.
        unsafe { self.slots.get_unchecked(self.gap..) }
    }
}

impl DerefMut for Items {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Retained] {
        &mut self.slots[self.gap..]
    }
}

impl Clone for Items {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl Drop for Items {
    #[inline]
    fn drop(&mut self) {
        if !self.slots.is_empty() {
            let slots = mem::take(&mut self.slots);
            recursion_limit::drop_with_depth_limit(|| release_all(slots.into_iter()));
        }
    }
}

impl From<Vec<Retained>> for Items {
    #[inline]
    fn from(slots: Vec<Retained>) -> Self {
        Self { slots, gap: 0 }
    }
}

impl<O: ObjectType> FromIterator<Retained<O>> for Items {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Retained<O>>>(items: I) -> Self {
        Vec::from_iter(items.into_iter().map(Retained::erase)).into()
    }
}

impl IntoIterator for Items {
    type Item = Retained;
    type IntoIter = std::vec::IntoIter<Retained>;

    fn into_iter(mut self) -> Self::IntoIter {
        mem::take(self.compact_slots()).into_iter()
    }
}

impl ContainsObjects for Items {
    fn iter_objects(&self) -> impl Iterator<Item = &Retained> {
        self.iter()
    }
}

impl fmt::Debug for Items {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
