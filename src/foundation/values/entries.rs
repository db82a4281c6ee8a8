//! The hash table that backs dictionaries and sets.

use std::{fmt, mem};

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;

use super::cow_storage::{ContainsObjects, CowStorage, MutableStorage};
use super::equality::{BuiltinKey, compute_seeded_hash};
use super::{UnretainedId, equal};
use crate::foundation::object::{COPY, HASH};
use crate::foundation::recursion_limit;
use crate::{Object, Result, Retained};

/// A lookup key with its precomputed hash.
#[derive(Clone, Copy)]
pub struct LookupKey<'a> {
    key: &'a Object,
    builtin: Option<BuiltinKey<'a>>,
    hash: u64,
}

impl<'a> LookupKey<'a> {
    #[inline]
    pub fn new(key: &'a Object) -> Result<Self> {
        let builtin = BuiltinKey::from_object(key);
        let hash = builtin.map_or_else(|| key.send(&HASH, ()), |builtin| Ok(builtin.hash()))?;
        // Rehash, because user classes return poorly distributed hashes such as addresses.
        Ok(Self {
            key,
            builtin,
            hash: compute_seeded_hash(hash),
        })
    }

    /// Compares with a stored `key`. Returns `None` if that would run user code.
    #[inline]
    fn try_equals(self, key: &Object) -> Option<bool> {
        if self.key == key {
            return Some(true);
        }
        self.builtin?.try_equals(key)
    }
}

/// Returns the key for a dictionary to store: a copy of `key`, unless it is known to be immutable.
#[inline]
pub fn copy_key(key: Retained) -> Result<Retained> {
    if BuiltinKey::from_object(&key).is_some() {
        Ok(key)
    } else {
        key.send(&COPY, ())
    }
}

/// The keys and values of a dictionary, in insertion order, except that
/// removal moves the last entry to the removed entry's index.
#[derive(Clone)]
pub struct Entries(IndexMap<Retained, Retained, ()>);

impl Entries {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self(IndexMap::with_capacity_and_hasher(capacity, ()))
    }

    /// Builds a table from `pairs`, copying the keys. For equal keys, the last value is stored.
    #[inline]
    pub(super) fn from_pairs(pairs: impl Iterator<Item = (Retained, Retained)>) -> Result<Self> {
        let mut entries = Self::with_capacity(pairs.size_hint().0);
        for (key, value) in pairs {
            entries.insert(copy_key(key)?, value)?;
        }
        Ok(entries)
    }

    /// Builds a set: each object is its own key, uncopied. Of equal objects, the first is stored.
    pub(super) fn from_set_members(objects: impl IntoIterator<Item = Retained>) -> Result<Self> {
        let objects = objects.into_iter();
        let mut entries = Self::with_capacity(objects.size_hint().0);
        for object in objects {
            if let location @ (None, _) = entries.locate_key(LookupKey::new(&object)?)? {
                entries.insert_at(location, &mut Some((object.clone(), object)));
            }
        }
        entries.limit_capacity();
        Ok(entries)
    }

    /// Like [`Entries::from_pairs`], but does not copy the keys.
    pub(super) fn from_stored_pairs(pairs: Vec<(Retained, Retained)>) -> Result<Self> {
        let mut entries = Self::with_capacity(pairs.len());
        for (key, value) in pairs {
            entries.insert(key, value)?;
        }
        Ok(entries)
    }

    /// Returns the number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns `true` if there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns an iterator over the key-value pairs.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Retained, &Retained)> + Clone {
        self.0.iter()
    }

    /// Returns an iterator over the keys.
    #[inline]
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Retained> + Clone {
        self.0.keys()
    }

    /// Returns an iterator over the values.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = &Retained> + Clone {
        self.0.values()
    }

    /// Returns the value for `key`.
    #[inline]
    pub fn get(&self, key: &Object) -> Result<Option<&Retained>> {
        self.find_value(LookupKey::new(key)?)
    }

    #[inline]
    pub(super) fn find_value(&self, lookup_key: LookupKey<'_>) -> Result<Option<&Retained>> {
        Ok(self.find_index(lookup_key)?.map(|index| &self.0[index]))
    }

    pub(super) fn get_key_at(&self, index: usize) -> Option<&Retained> {
        Some(self.0.get_index(index)?.0)
    }

    pub(super) fn get_value_at(&self, index: usize) -> Option<&Retained> {
        Some(self.0.get_index(index)?.1)
    }

    #[inline]
    pub(super) fn keys_from(&self, index: usize) -> impl ExactSizeIterator<Item = &Retained> {
        self.0.get_range(index..).unwrap_or_default().keys()
    }

    /// Like [`Entries::find_index`], but returns `None` instead of running user code.
    #[inline]
    fn try_find_index(&self, lookup_key: LookupKey<'_>) -> Option<Option<usize>> {
        let mut is_decided = true;
        let is_match = |key: &Retained| {
            let is_equal = lookup_key.try_equals(key);
            is_decided = is_equal.is_some();
            is_equal != Some(false)
        };
        let index = (self.0.raw_entry_v1()).index_from_hash(lookup_key.hash, is_match);
        is_decided.then_some(index)
    }

    #[inline]
    fn find_index(&self, lookup_key: LookupKey<'_>) -> Result<Option<usize>> {
        self.try_find_index(lookup_key)
            .map_or_else(|| self.find_index_by_sending(lookup_key), Ok)
    }

    #[inline(never)]
    fn find_index_by_sending(&self, lookup_key: LookupKey<'_>) -> Result<Option<usize>> {
        let (table, mut first_error) = (self.0.raw_entry_v1(), None);
        let index = table.index_from_hash(lookup_key.hash, |key| {
            equal(lookup_key.key, key).unwrap_or_else(|error| first_error.replace(error).is_none())
        });
        first_error.map_or(Ok(index), Err)
    }

    #[inline]
    fn insert(&mut self, key: Retained, value: Retained) -> Result<()> {
        let lookup_key = LookupKey::new(&key)?;
        let location = self.locate_key(lookup_key)?;
        self.insert_at(location, &mut Some((key, value)));
        Ok(())
    }

    /// Returns the location of `lookup_key`, for [`Entries::insert_at`] and [`Entries::remove_at`].
    #[inline]
    pub(super) fn locate_key(&self, lookup_key: LookupKey<'_>) -> Result<EntryLocation> {
        Ok((self.find_index(lookup_key)?, lookup_key.hash))
    }

    /// Moves `pair` into the table or, if the key exists, swaps the values. Runs no user code.
    #[inline]
    pub(super) fn insert_at(
        &mut self,
        (index, hash): EntryLocation,
        pair: &mut Option<(Retained, Retained)>,
    ) {
        if let (Some(index), Some((_, value))) = (index, &mut *pair) {
            mem::swap(&mut self.0[index], value);
        } else if let Some((key, value)) = pair.take()
            && let RawEntryMut::Vacant(vacant_entry) =
                self.0.raw_entry_mut_v1().from_hash(hash, |_| false)
        {
            vacant_entry.insert_hashed_nocheck(hash, key, value);
        }
    }

    pub(super) fn remove_at(&mut self, (index, _): EntryLocation) -> Option<(Retained, Retained)> {
        let pair = self.0.swap_remove_index(index?);
        self.limit_capacity();
        pair
    }

    /// Shrinks a mostly empty table, because copying one costs time in proportion to its capacity.
    #[inline]
    fn limit_capacity(&mut self) {
        if self.0.capacity() > 8 * self.len() + 256 {
            self.0.shrink_to(2 * self.len());
        }
    }
}

/// The index of a key, if it is present, and its hash.
pub type EntryLocation = (Option<usize>, u64);

impl CowStorage<Entries> {
    /// Returns the value for `key` at +0, for a compiled caller.
    #[inline]
    pub fn get_value_unretained(&self, key: &Object) -> Result<UnretainedId> {
        let lookup_key = LookupKey::new(key)?;
        let try_get_value = |entries: &Entries| {
            let index = entries.try_find_index(lookup_key)?;
            Some(UnretainedId::from_element(
                index.map(|index| &entries.0[index]),
            ))
        };
        match self.try_borrow_elements(try_get_value).flatten() {
            Some(value) => Ok(value),
            None => self.find_unretained(move |entries| entries.find_value(lookup_key)),
        }
    }

    /// Returns `true` if a key equals `key`.
    #[inline]
    pub fn contains_key(&self, key: &Object) -> Result<bool> {
        let lookup_key = LookupKey::new(key)?;
        let index = match self.with_value(|entries| entries.try_find_index(lookup_key)) {
            Some(index) => index,
            None => self.snapshot().find_index_by_sending(lookup_key)?,
        };
        Ok(index.is_some())
    }
}

impl MutableStorage<Entries> {
    /// Looks up `key` and calls `edit` with its location, atomically.
    #[inline]
    pub fn update_entry<R>(
        &self,
        key: &Object,
        mut edit: impl FnMut(&mut Entries, EntryLocation) -> R,
    ) -> Result<R> {
        let lookup_key = LookupKey::new(key)?;
        let try_edit = |entries: &mut Entries| {
            let index = entries.try_find_index(lookup_key)?;
            Some(edit(entries, (index, lookup_key.hash)))
        };
        if let Some(result) = self.try_mutate(try_edit) {
            return Ok(result);
        }
        std::hint::cold_path();
        self.mutate_optimistically(
            |entries| entries.locate_key(lookup_key),
            |entries, location| edit(entries, *location),
        )
    }
}

impl ContainsObjects for Entries {
    fn iter_objects(&self) -> impl Iterator<Item = &Retained> {
        self.iter().flat_map(<[_; 2]>::from)
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        let entries = mem::replace(&mut self.0, IndexMap::with_hasher(()));
        recursion_limit::drop_with_depth_limit(|| drop(entries));
    }
}

impl fmt::Debug for Entries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
