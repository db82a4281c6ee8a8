//! Open-addressing hash set of pointer-sized entries whose readers need no lock or guard.
//!
//! It stores method tables, lookup caches, selectors, classes and protocols.
//!
//! - *set-single-writer*: only one thread at a time modifies a set. Its owner enforces this.
//! - *whole-entries*: a slot is one word, so a reader never sees a torn entry.
//! - *stable-probe-sequence*: an entry never moves, and no slot between it and its home slot
//!   is empty, so a reader finds every entry that is present throughout its search.
//! - *superseded-is-frozen*: an array is superseded only by a larger one, and is immutable
//!   afterwards. A reader still probing it sees the set as of the resize, which happened
//!   during the reader's own call.
//!
//! Orderings: `insert` and `reserve` (Release) -> `find` (Acquire).

use std::marker::PhantomData;
use std::slice;

use super::{
    Acquire, AtomicUsize, MIN_SLOTS, RcuArray, Relaxed, Release, SignalSafeAllocator, const_fn,
};

/// The array layout, for the assembly that probes a set.
pub mod layout {
    /// Index of the word that holds the slot count minus one.
    pub const MASK: usize = 0;
    /// Index of the word that counts the non-empty slots.
    pub(super) const USED: usize = 1;
    /// Index of the first slot.
    pub const SLOTS: usize = 2;
    /// The number of low bits of a slot that hold the fingerprint. The entry is above them.
    pub const FINGERPRINT_BITS: u32 = 16;
    /// An entry's home slot index is its hash shifted right by this many bits, then masked.
    pub const HOME_SHIFT: u32 = 32;
}
use layout::{FINGERPRINT_BITS, HOME_SHIFT, MASK, SLOTS, USED};

const EMPTY: usize = 0;
/// Marks a removed entry that probes must skip (*stable-probe-sequence*).
const TOMBSTONE: usize = 1;

/// An element of a [`ConcurrentHashSet`].
pub trait Entry: Copy {
    /// Encodes the entry as a nonzero number below 2^48.
    fn pack(self) -> usize;

    /// # Safety
    ///
    /// `bits` must come from `pack`, and the entry's referent must still be allocated.
    unsafe fn unpack(bits: usize) -> Self;

    /// Returns a hash that is constant while the entry is in a set.
    fn hash(self) -> u64;
}

/// Single-writer hash set with lock-free readers. The module documents its invariants.
#[repr(C)]
pub struct ConcurrentHashSet<E> {
    /// The assembly expects the pointer to the newest array at offset 0.
    versions: RcuArray,
    entries: PhantomData<E>,
}

/// Returns the 16 bits of `hash` that filter out most key comparisons. The top bit is set to
/// distinguish the result from `EMPTY` and `TOMBSTONE`.
#[inline]
fn compute_fingerprint(hash: u64) -> u16 {
    (hash >> FINGERPRINT_BITS) as u16 | 0x8000
}

/// Returns the infinite linear probe sequence that starts at the home slot of `hash`.
#[inline]
fn probe_indices(hash: u64, len: usize) -> impl Iterator<Item = usize> {
    ((hash >> HOME_SHIFT) as usize..).map(move |index| index & (len - 1))
}

impl<E: Entry> ConcurrentHashSet<E> {
    const_fn! {
        pub fn new() -> Self {
            Self {
                versions: RcuArray::new(),
                entries: PhantomData,
            }
        }
    }

    /// Returns the used-slot counter and the slots, or `None` before the first allocation.
    #[inline]
    fn load_slots(&self) -> Option<(&AtomicUsize, &[AtomicUsize])> {
        let words = self.versions.load_ptr();
        // SAFETY: `reserve` wrote the array in this layout, and `versions` keeps it allocated
        // for the lifetime of `self` (*predecessors-retained*).
        (!words.is_null()).then(|| unsafe {
            let len = (*words.add(MASK)).load(Relaxed) + 1;
            (
                &*words.add(USED),
                slice::from_raw_parts(words.add(SLOTS), len),
            )
        })
    }

    #[inline]
    fn decode_entry(word: usize) -> Option<E> {
        // SAFETY: a `word` above `TOMBSTONE` came from `encode_entry`, and the set's owner
        // keeps an entry's referent allocated while a reader can reach it.
        (word > TOMBSTONE).then(|| unsafe { E::unpack(word >> FINGERPRINT_BITS) })
    }

    fn encode_entry(entry: E) -> usize {
        let bits = entry.pack();
        assert!(
            bits.leading_zeros() >= FINGERPRINT_BITS,
            "entry address {bits:#x} exceeds 48 bits"
        );
        bits << FINGERPRINT_BITS | usize::from(compute_fingerprint(entry.hash()))
    }

    /// Returns the first `Some` from `matcher` over the entries with the fingerprint of `hash`.
    #[inline(always)]
    pub fn find<R>(&self, hash: u64, mut matcher: impl FnMut(E) -> Option<R>) -> Option<R> {
        let (_, slots) = self.load_slots()?;
        // At most one probe cycle: a reader racing with removals may never see an empty slot.
        for index in probe_indices(hash, slots.len()).take(slots.len()) {
            // ORDERING: Acquire pairs with the Release in `insert`.
            let word = slots[index].load(Acquire);
            if word as u16 == compute_fingerprint(hash) {
                if let Some(result) = Self::decode_entry(word).and_then(&mut matcher) {
                    return Some(result);
                }
            } else if word == EMPTY {
                break;
            }
        }
        None
    }

    /// Reserves capacity for `additional` more entries.
    pub fn reserve(&self, additional: usize) {
        let (used, old_slots) = self.load_slots().map_or((0, &[][..]), |(used, old_slots)| {
            (used.load(Relaxed), old_slots)
        });
        let required_slots = ((used + additional) * 4).div_ceil(3);
        if required_slots <= old_slots.len() {
            return;
        }
        // Most sets grow far beyond the minimum size, so the first resize quadruples it.
        let min_slots = if old_slots.is_empty() {
            MIN_SLOTS
        } else {
            MIN_SLOTS * 4
        };
        let len = required_slots.next_power_of_two().max(min_slots);
        let mut words = Vec::with_capacity_in(SLOTS + len, SignalSafeAllocator);
        words.resize(SLOTS + len, EMPTY);
        words[MASK] = len - 1;
        for entry in old_slots
            .iter()
            .filter_map(|slot| Self::decode_entry(slot.load(Relaxed)))
        {
            let free_index =
                probe_indices(entry.hash(), len).find(|index| words[SLOTS + index] == EMPTY);
            words[SLOTS + free_index.expect("the load factor is below 1")] =
                Self::encode_entry(entry);
            words[USED] += 1;
        }
        // SAFETY: one thread at a time modifies the set (*set-single-writer*).
        unsafe { self.versions.publish(&words) };
    }

    /// Inserts `entry`, which must not already be in the set.
    pub fn insert(&self, entry: E) {
        self.reserve(1);
        let (used, slots) = self.load_slots().expect("`reserve` allocated the array");
        for index in probe_indices(entry.hash(), slots.len()) {
            match slots[index].load(Relaxed) {
                EMPTY => used.store(used.load(Relaxed) + 1, Relaxed),
                TOMBSTONE => {}
                _ => continue,
            }
            // ORDERING: Release pairs with the Acquire in `find`.
            return slots[index].store(Self::encode_entry(entry), Release);
        }
    }

    /// Removes `entry`, which must be in the set.
    ///
    /// The stores are Relaxed: the owner must order them before the store that publishes the
    /// removal to readers.
    pub fn remove(&self, entry: E) {
        let (used, slots) = self.load_slots().expect("`entry` is in the set");
        let (mask, word) = (slots.len() - 1, Self::encode_entry(entry));
        let mut indices = probe_indices(entry.hash(), slots.len());
        let index = indices.find(|&index| slots[index].load(Relaxed) == word);
        slots[index.expect("the probe sequence is infinite")].store(TOMBSTONE, Relaxed);

        // Clear the tombstones of this cluster that no probe sequence crosses, or they would
        // fill the array (P4). `home_distance` is the distance from `index` back to the
        // earliest home slot of the entries visited so far.
        let end = indices.find(|&index| slots[index].load(Relaxed) == EMPTY);
        let (mut index, mut home_distance) = (end.expect("the load factor is below 1"), 0_usize);
        loop {
            index = index.wrapping_sub(1) & mask;
            let word = slots[index].load(Relaxed);
            if word == EMPTY {
                return;
            }
            if word == TOMBSTONE && home_distance == 0 {
                slots[index].store(EMPTY, Relaxed);
                used.store(used.load(Relaxed) - 1, Relaxed);
            }
            let home = Self::decode_entry(word)
                .map_or(index, |entry| (entry.hash() >> HOME_SHIFT) as usize);
            home_distance = home_distance
                .saturating_sub(1)
                .max(index.wrapping_sub(home) & mask);
        }
    }

    /// Removes every entry. Concurrent readers may miss entries, so use this only for caches.
    pub fn clear(&self) {
        if let Some((used, slots)) = self.load_slots() {
            slots.iter().for_each(|slot| slot.store(EMPTY, Relaxed));
            used.store(0, Relaxed);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::sync::hash_address;

    /// A test entry. Each group of four consecutive numbers has the same hash.
    #[derive(Clone, Copy)]
    struct Number(usize);

    impl Entry for Number {
        fn pack(self) -> usize {
            self.0
        }
        unsafe fn unpack(bits: usize) -> Self {
            Self(bits)
        }
        fn hash(self) -> u64 {
            hash_address(self.0 / 4)
        }
    }

    fn contains_number(table: &ConcurrentHashSet<Number>, number: usize) -> bool {
        table
            .find(Number(number).hash(), |entry| {
                (entry.0 == number).then_some(())
            })
            .is_some()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn insert_and_remove_match_btree_set(toggles in prop::collection::vec(1..60_usize, 0..200)) {
            let (table, mut model) = (ConcurrentHashSet::new(), BTreeSet::new());
            for number in toggles {
                if model.remove(&number) {
                    table.remove(Number(number));
                } else {
                    model.insert(number);
                    table.insert(Number(number));
                }
                for number in 1..60 {
                    prop_assert_eq!(contains_number(&table, number), model.contains(&number));
                }
            }
        }
    }

    #[test]
    fn repeated_insert_and_remove_keeps_capacity_bounded() {
        let table = ConcurrentHashSet::<Number>::new();
        for number in 1..100_000 {
            table.insert(Number(number * 4));
            if number > 100 {
                table.remove(Number((number - 100) * 4));
            }
        }
        assert!(table.load_slots().unwrap().1.len() <= 512);
    }
}
