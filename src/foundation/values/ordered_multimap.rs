//! Hash multimap that backs `NSCache` and `NSHashTable`.
//!
//! It never compares values. Callers compare and drop them without holding the lock (P5).

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use super::elided_lock::ElidedLock;

/// An entry's hash and its insertion sequence number.
pub type EntryKey = (usize, u64);

/// The entries that have one hash, oldest first.
pub type Bucket<T> = SmallVec<(EntryKey, Arc<T>), 1>;

/// Values indexed by hash and by insertion order.
pub struct OrderedMultimap<T>(ElidedLock<MultimapState<T>>);

struct MultimapState<T> {
    buckets: HashMap<usize, Bucket<T>, RandomState>,
    hashes_by_sequence: BTreeMap<u64, usize>,
    next_sequence: u64,
}

impl<T> MultimapState<T> {
    fn remove(&mut self, key: EntryKey) -> Option<Arc<T>> {
        let hash = self.hashes_by_sequence.remove(&key.1)?;
        let bucket = self.buckets.get_mut(&hash)?;
        let (_, value) = bucket.remove(find_index(bucket, key)?);
        if bucket.is_empty() {
            self.buckets.remove(&hash);
        }
        Some(value)
    }
}

fn find_index<T>(bucket: &Bucket<T>, key: EntryKey) -> Option<usize> {
    bucket.binary_search_by_key(&key, |entry| entry.0).ok()
}

impl<T> Default for OrderedMultimap<T> {
    fn default() -> Self {
        Self(ElidedLock::new(MultimapState {
            buckets: HashMap::default(),
            hashes_by_sequence: BTreeMap::new(),
            next_sequence: 0,
        }))
    }
}

impl<T> OrderedMultimap<T> {
    fn read_state(&self) -> impl Deref<Target = MultimapState<T>> {
        // SAFETY: this module drops no value under the lock, and does not lock recursively.
        unsafe { self.0.read() }
    }

    fn lock_state(&self) -> impl DerefMut<Target = MultimapState<T>> {
        // SAFETY: this module drops no value under the lock, and does not lock recursively.
        unsafe { self.0.lock() }
    }

    pub fn len(&self) -> usize {
        self.read_state().hashes_by_sequence.len()
    }

    /// Inserts `value`, and returns the older entries that have the same `hash`.
    pub fn insert(&self, hash: usize, value: T) -> Bucket<T> {
        let (value, mut state) = (Arc::new(value), self.lock_state());
        let sequence = state.next_sequence;
        state.next_sequence += 1;
        state.hashes_by_sequence.insert(sequence, hash);
        let bucket = state.buckets.entry(hash).or_default();
        let older_entries = bucket.clone();
        bucket.push(((hash, sequence), value));
        older_entries
    }

    /// Returns the entries whose sequence number is at least `first_sequence`, oldest first.
    pub fn get_since(&self, first_sequence: u64) -> Vec<(EntryKey, Arc<T>)> {
        let state = self.read_state();
        let find_entry = |(&sequence, &hash)| {
            let bucket = state.buckets.get(&hash)?;
            Some(bucket[find_index(bucket, (hash, sequence))?].clone())
        };
        let keys = state.hashes_by_sequence.range(first_sequence..);
        keys.filter_map(find_entry).collect()
    }

    #[inline]
    pub fn get_by_hash(&self, hash: usize) -> Bucket<T> {
        let state = self.read_state();
        state.buckets.get(&hash).cloned().unwrap_or_default()
    }

    pub fn remove(&self, key: EntryKey) -> Option<Arc<T>> {
        self.lock_state().remove(key)
    }

    /// Removes and returns the oldest value, if there are more than `limit` entries.
    pub fn evict_oldest(&self, limit: usize) -> Option<Arc<T>> {
        let mut state = self.lock_state();
        let (&sequence, &hash) = state.hashes_by_sequence.first_key_value()?;
        (state.hashes_by_sequence.len() > limit).then(|| state.remove((hash, sequence)))?
    }

    /// Removes and returns all values.
    pub fn take_all(&self) -> impl Iterator<Item = Arc<T>> + use<T> {
        let mut state = self.lock_state();
        state.hashes_by_sequence.clear();
        let buckets = mem::take(&mut state.buckets);
        buckets.into_values().flatten().map(|(_, value)| value)
    }
}
