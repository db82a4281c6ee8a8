//! One object's associations: the first inline, the rest in a hash table.
//!
//! The owner's bit lock protects the whole table. It is not a `HashMap` because it must be
//! consistent after every store (*bit-lock-consistent*). Stores use Release to prevent reordering.

use std::ptr;

use crate::class::Id;
use crate::sync::{AtomicPtr, AtomicU8, AtomicUsize, Relaxed, Release, hash_address};

/// The ownership of an entry's value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum StoredOwnership {
    /// The entry has never had a key.
    Unused,
    Unretained,
    Owned,
    /// Owned, and readers retain it.
    Atomic,
}

/// An entry with a nil value keeps its key as a tombstone, so that probing continues past it.
#[derive(Default)]
struct Entry {
    key: AtomicUsize,
    value: AtomicUsize,
    ownership: AtomicU8,
}

impl Entry {
    #[inline]
    fn value(&self) -> Id {
        Id::from_word(self.value.load(Relaxed))
    }

    #[inline]
    fn ownership(&self) -> StoredOwnership {
        match self.ownership.load(Relaxed) {
            0 => StoredOwnership::Unused,
            1 => StoredOwnership::Unretained,
            2 => StoredOwnership::Owned,
            _ => StoredOwnership::Atomic,
        }
    }

    #[inline]
    fn has_value_for(&self, key: usize) -> bool {
        self.key.load(Relaxed) == key && !self.value().is_nil()
    }

    /// Returns the value if the entry owns it, otherwise nil.
    #[inline]
    fn owned_value(&self) -> Id {
        if self.ownership() >= StoredOwnership::Owned {
            self.value()
        } else {
            Id::NIL
        }
    }

    /// Returns the reference that the entry owned, or nil.
    #[inline]
    fn replace(&self, key: usize, value: Id, ownership: StoredOwnership) -> Id {
        let old = self.owned_value();
        self.key.store(key, Release);
        // If a `fork` interrupts this sequence, the entry owns neither value.
        self.ownership
            .store(StoredOwnership::Unretained as u8, Release);
        self.value.store(value.to_word(), Release);
        self.ownership.store(ownership as u8, Release);
        old
    }
}

/// A linear-probing hash table with a power-of-two capacity and at least one unused entry.
struct OverflowTable {
    used_count: AtomicUsize,
    entries: Box<[Entry]>,
}

impl OverflowTable {
    /// Returns the entry for `key`, or the unused entry where it would be inserted.
    #[inline]
    fn find_entry(&self, key: usize) -> &Entry {
        let mut index = (hash_address(key) >> 32) as usize;
        loop {
            let entry = &self.entries[index & (self.entries.len() - 1)];
            if entry.key.load(Relaxed) == key || entry.ownership() == StoredOwnership::Unused {
                return entry;
            }
            index += 1;
        }
    }

    fn has_capacity(&self) -> bool {
        self.used_count.load(Relaxed) < self.entries.len() / 4 * 3
    }

    fn insert(&self, key: usize, value: Id, ownership: StoredOwnership) {
        let entry = self.find_entry(key);
        let used_count = self.used_count.load(Relaxed)
            + usize::from(entry.ownership() == StoredOwnership::Unused);
        self.used_count.store(used_count, Release);
        entry.replace(key, value, ownership);
    }
}

/// See the module's documentation.
pub struct AssociationTable {
    first: Entry,
    overflow: AtomicPtr<OverflowTable>,
}

impl AssociationTable {
    #[inline]
    pub fn new() -> AssociationTable {
        AssociationTable {
            first: Entry::default(),
            overflow: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// Returns `true` if [`AssociationTable::take_all`] has nothing to remove or free.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first.value().is_nil() && self.overflow().is_none()
    }

    #[inline]
    fn overflow(&self) -> Option<&OverflowTable> {
        // SAFETY: only `swap_overflow` frees the table, under the bit lock that this thread holds.
        unsafe { self.overflow.load(Relaxed).as_ref() }
    }

    #[inline]
    fn swap_overflow(&self, new: Option<Box<OverflowTable>>) -> Option<Box<OverflowTable>> {
        let old = self.overflow.load(Relaxed);
        self.overflow
            .store(new.map_or(ptr::null_mut(), Box::into_raw), Release);
        // SAFETY: `old` came from `Box::into_raw` in this function, and is now unlinked.
        (!old.is_null()).then(|| unsafe { Box::from_raw(old) })
    }

    #[inline]
    fn find_entry(&self, key: usize) -> Option<&Entry> {
        if self.first.has_value_for(key) {
            return Some(&self.first);
        }
        Some(self.overflow()?.find_entry(key)).filter(|entry| entry.has_value_for(key))
    }

    #[inline]
    pub fn get(&self, key: usize) -> Option<(Id, StoredOwnership)> {
        self.find_entry(key)
            .map(|entry| (entry.value(), entry.ownership()))
    }

    /// Stores `value` for `key`. Returns the reference that the table owned for `key`, or nil.
    #[inline]
    pub fn set(&self, key: usize, value: Id, ownership: StoredOwnership) -> Id {
        let vacant = || self.first.value().is_nil().then_some(&self.first);
        if let Some(entry) = self.find_entry(key).or_else(vacant) {
            return entry.replace(key, value, ownership);
        }
        if !value.is_nil() {
            if !self.overflow().is_some_and(OverflowTable::has_capacity) {
                self.rehash_overflow();
            }
            self.overflow()
                .expect("`rehash_overflow` allocated the overflow table")
                .insert(key, value, ownership);
        }
        Id::NIL
    }

    /// Rebuilds the overflow table with a capacity that fits its live entries.
    #[cold]
    fn rehash_overflow(&self) {
        let entries = self.overflow().map_or(&[][..], |old| &old.entries);
        let live = || entries.iter().filter(|entry| !entry.value().is_nil());
        let capacity = (2 * live().count()).next_power_of_two().max(4);
        let new = Box::new(OverflowTable {
            used_count: AtomicUsize::new(0),
            entries: (0..capacity).map(|_| Entry::default()).collect(),
        });
        live().for_each(|entry| {
            new.insert(entry.key.load(Relaxed), entry.value(), entry.ownership())
        });
        self.swap_overflow(Some(new));
    }

    /// Empties the table, and maps each owned reference through `release_or_defer`. The inline
    /// entry's result is returned separately, so that it needs no allocation.
    #[inline]
    pub fn take_all(&self, release_or_defer: impl Fn(Id) -> Id) -> (Id, Vec<Id>) {
        let first = release_or_defer(self.first.replace(0, Id::NIL, StoredOwnership::Unretained));
        let rest: Vec<Id> = self.swap_overflow(None).map_or_else(Vec::new, |old| {
            old.entries
                .iter()
                .map(|entry| release_or_defer(entry.owned_value()))
                .collect()
        });
        (first, rest)
    }
}
