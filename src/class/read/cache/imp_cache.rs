//! The IMP cache: the table that a send probes first.
//!
//! An entry is one word: a 48-bit IMP above a 16-bit [`SelectorId`]. It is stored in its home
//! slot or the next, so a probe is two loads and a conditional move, with no branch to
//! mispredict. An entry with [`INDIRECT_BIT`] set holds something other than an IMP: see
//! [`CacheEntry`].
//!
//! An entry is read atomically and contains its own selector ID, so it is valid in any slot.
//! A reader with a stale multiplier or mask can only miss. A bucket overflow can therefore be
//! resolved by rehashing in place with another multiplier, which keeps tables small.
//!
//! - *superseded-is-cleared*: a table is cleared when it is superseded, so an entry that a reader
//!   finds through an old table pointer was still in the cache at that instant.
//!
//! Orderings: the table pointer is stored before the mask and loaded after it, so a mask never
//! exceeds its table. Entries are Release -> Acquire, or two sends could observe a method
//! exchange out of order. Removals are Relaxed, and published by the commit that follows them.

use std::{ptr, slice};

use crate::abi::ClassHeader;
use crate::class::{Imp, Method, info};
use crate::selector::SelectorId;
use crate::sync::tuning::{CLASS_BUCKET_COUNT, METACLASS_BUCKET_COUNT, METACLASS_CAPACITY};
use crate::sync::{
    Acquire, AtomicPtr, AtomicU32, AtomicUsize, MIN_SLOTS, RcuArray, Relaxed, Release,
    SignalSafeAllocator, global, repeat,
};

/// A slot's offset in bytes is `selector_id * multiplier >> HASH_SHIFT & mask`.
pub const HASH_SHIFT: u32 = 8;
const SLOT_BYTES: usize = size_of::<u64>();
const EMPTY: usize = 0;

/// An entry bit that is clear for every code or method address: the kernel-space bit on
/// x86-64, and the lowest alignment bit elsewhere.
pub const INDIRECT_BIT: usize = if cfg!(target_arch = "x86_64") {
    1 << 63
} else {
    1 << SelectorId::BITS
};

/// Tables with at most this many buckets are rehashed when a bucket overflows. Larger ones use
/// a lower load factor instead, as rehashing them would cost O(n^2).
const MAX_REHASH_BUCKET_COUNT: usize = 256;
/// The number of multipliers to try before growing the table.
const MAX_REHASH_ATTEMPTS: u64 = 24;

global! {
    /// The table of every class that has no cache entries yet.
    static EMPTY_IMP_TABLE: [AtomicUsize; 2] = repeat!(AtomicUsize::new(EMPTY));
}

/// The fields through which readers locate a table.
pub trait TableHeader {
    fn slots(&self) -> &AtomicPtr<AtomicUsize>;
    fn multiplier(&self) -> &AtomicU32;
    fn mask(&self) -> &AtomicU32;
    /// Returns `true` if the table should start at the smallest size.
    fn is_usually_small(&self) -> bool;
}

impl TableHeader for ClassHeader {
    #[inline]
    fn slots(&self) -> &AtomicPtr<AtomicUsize> {
        &self.imp_slots
    }

    #[inline]
    fn multiplier(&self) -> &AtomicU32 {
        &self.imp_multiplier
    }

    #[inline]
    fn mask(&self) -> &AtomicU32 {
        &self.imp_mask
    }

    /// A metaclass receives fewer selectors than a class.
    fn is_usually_small(&self) -> bool {
        self.info.load(Relaxed) & info::META != 0
    }
}

/// A decoded IMP cache entry.
#[derive(Clone, Copy)]
pub enum CacheEntry {
    /// A send jumps to this IMP.
    Direct(Imp),
    /// A send loads the IMP from this indirectly cached method (*invalidation-recheck*).
    Indirect(&'static Method),
    /// The cached result of `responds_to`. A send treats it as a miss.
    Responds(bool),
}

impl CacheEntry {
    /// The encoding of `Responds(true)`; zero encodes `false`. Method addresses are higher.
    pub const PRESENT: usize = 2;

    /// Encodes the entry for `selector_id`. Returns `None` if its address does not fit.
    fn pack(self, selector_id: SelectorId) -> Option<usize> {
        let (bits, indirect_bit) = match self {
            CacheEntry::Direct(imp) => (imp.address(), 0),
            CacheEntry::Indirect(method) => {
                (ptr::from_ref(method).expose_provenance(), INDIRECT_BIT)
            }
            CacheEntry::Responds(responds) => {
                (usize::from(responds) * CacheEntry::PRESENT, INDIRECT_BIT)
            }
        };
        let fits = bits.leading_zeros() >= SelectorId::BITS
            && bits << SelectorId::BITS & INDIRECT_BIT == 0;
        fits.then_some(bits << SelectorId::BITS | indirect_bit | usize::from(selector_id.0))
    }

    /// # Safety
    ///
    /// `entry` must come from `pack`, and its class must still be allocated.
    #[inline]
    unsafe fn unpack(entry: usize) -> Self {
        // SAFETY: `INDIRECT_BIT` records whether `pack` stored an IMP or a method's address.
        unsafe {
            match (entry & !INDIRECT_BIT) >> SelectorId::BITS {
                _ if entry & INDIRECT_BIT == 0 => {
                    CacheEntry::Direct(Imp::from_address(entry >> SelectorId::BITS))
                }
                bits @ ..=CacheEntry::PRESENT => CacheEntry::Responds(bits != 0),
                bits => CacheEntry::Indirect(&*ptr::with_exposed_provenance(bits)),
            }
        }
    }
}

/// Points the `header` of a new class at the shared empty table.
pub fn initialize_header(header: &impl TableHeader) {
    header
        .slots()
        .store(EMPTY_IMP_TABLE.as_ptr().cast_mut(), Relaxed);
}

/// Returns the byte offset of the home slot of `selector_id`.
#[inline]
fn compute_home_offset(selector_id: SelectorId, multiplier: u32, mask: u32) -> usize {
    (u32::from(selector_id.0).wrapping_mul(multiplier) >> HASH_SHIFT & mask) as usize
}

fn compute_mask(bucket_count: usize) -> u32 {
    ((bucket_count - 1) * SLOT_BYTES) as u32
}

/// Returns the two slots that can hold the entry for `selector_id`.
#[inline]
pub fn find_bucket(header: &impl TableHeader, selector_id: SelectorId) -> &[AtomicUsize; 2] {
    // ORDERING: both Acquires pair with the Releases in `ImpCache::rehash`.
    let home = compute_home_offset(
        selector_id,
        header.multiplier().load(Relaxed),
        header.mask().load(Acquire),
    );
    // Loom's atomics are wider than a word.
    let home = home * (size_of::<AtomicUsize>() / SLOT_BYTES);
    // SAFETY: the table is at least as new as the mask, has one slot past its last home slot,
    // and lives as long as the class (*predecessors-retained*).
    unsafe { &*header.slots().load(Acquire).byte_add(home).cast() }
}

/// Returns all slots of the table. The caller must hold the class's stripe lock.
fn load_slots(header: &impl TableHeader) -> &[AtomicUsize] {
    let bucket_count = header.mask().load(Relaxed) as usize / SLOT_BYTES + 1;
    // SAFETY: the stripe lock keeps the mask and the table consistent. The table has
    // `bucket_count + 1` slots and lives as long as the class (*predecessors-retained*).
    unsafe { slice::from_raw_parts(header.slots().load(Relaxed), bucket_count + 1) }
}

/// Returns the entry for `selector_id` if present, and otherwise a word with a different ID.
#[inline]
fn probe_bucket(bucket: &[AtomicUsize; 2], selector_id: SelectorId) -> usize {
    // ORDERING: Acquire pairs with the Release in `ImpCache::insert` and `ImpCache::rehash`.
    let [first, second] = bucket.each_ref().map(|slot| slot.load(Acquire));
    std::hint::select_unpredictable(first as u16 == selector_id.0, first, second)
}

#[inline]
fn find_raw_entry(bucket: &[AtomicUsize; 2], selector_id: SelectorId) -> Option<usize> {
    Some(probe_bucket(bucket, selector_id)).filter(|&entry| entry as u16 == selector_id.0)
}

/// Like [`find_entry`], for [`CacheEntry::Direct`] only. After the rotation a mismatched ID is
/// above any address, as is `INDIRECT_BIT` on x86-64, so one comparison suffices.
#[inline]
pub fn find_direct_imp(header: &impl TableHeader, selector_id: SelectorId) -> Option<Imp> {
    const SHIFTED_INDIRECT_BIT: usize = INDIRECT_BIT >> SelectorId::BITS;
    const ADDRESS_LIMIT: usize = if SHIFTED_INDIRECT_BIT == 1 {
        1 << (usize::BITS - SelectorId::BITS)
    } else {
        SHIFTED_INDIRECT_BIT
    };
    let address = (probe_bucket(find_bucket(header, selector_id), selector_id)
        ^ usize::from(selector_id.0))
    .rotate_right(SelectorId::BITS);
    let is_code = (1..ADDRESS_LIMIT).contains(&address)
        && (SHIFTED_INDIRECT_BIT == ADDRESS_LIMIT || address & SHIFTED_INDIRECT_BIT == 0);
    // SAFETY: the ID matches and `INDIRECT_BIT` is clear, so `insert` stored this IMP address.
    is_code.then(|| unsafe { Imp::from_address(address) })
}

#[inline]
pub fn find_entry(header: &impl TableHeader, selector_id: SelectorId) -> Option<CacheEntry> {
    find_bucket_entry(find_bucket(header, selector_id), selector_id)
}

/// Like [`find_entry`], for a `bucket` from [`find_bucket`].
#[inline]
pub fn find_bucket_entry(bucket: &[AtomicUsize; 2], selector_id: SelectorId) -> Option<CacheEntry> {
    // SAFETY: no selector has the ID of an empty slot, so `insert` packed this entry.
    find_raw_entry(bucket, selector_id).map(|entry| unsafe { CacheEntry::unpack(entry) })
}

/// Returns whether the class has a method for `selector_id`, or `None` on a cache miss. Unlike
/// `find_entry`, it does not branch on the entry's variant.
#[inline]
pub fn find_responds_to(header: &impl TableHeader, selector_id: SelectorId) -> Option<bool> {
    find_raw_entry(find_bucket(header, selector_id), selector_id)
        .map(|entry| entry >> SelectorId::BITS != INDIRECT_BIT >> SelectorId::BITS)
}

/// A candidate table: the entries hashed with one multiplier.
struct TableLayout {
    multiplier: u32,
    words: Vec<usize, SignalSafeAllocator>,
    entry_count: u32,
    has_overflowed: bool,
}

impl TableLayout {
    fn new(entries: impl Iterator<Item = usize>, bucket_count: usize, attempt: u64) -> Self {
        // The home offset is the top of this many bits of the product. The first multiplier
        // is the golden ratio, which distributes consecutive IDs evenly.
        let bits = HASH_SHIFT + (bucket_count * SLOT_BYTES).ilog2();
        let multiplier =
            (0x9e37_79b9_7f4a_7c15_u64.wrapping_pow(attempt as u32 + 1) >> (64 - bits)) as u32 | 1;
        let mut words = Vec::with_capacity_in(bucket_count + 1, SignalSafeAllocator);
        words.resize(bucket_count + 1, EMPTY);
        let (mut entry_count, mut has_overflowed) = (0, false);
        for entry in entries {
            let home = compute_home_offset(
                SelectorId(entry as u16),
                multiplier,
                compute_mask(bucket_count),
            ) / SLOT_BYTES;
            match words[home..home + 2]
                .iter_mut()
                .find(|word| **word == EMPTY)
            {
                Some(word) => (*word, entry_count) = (entry, entry_count + 1),
                None => has_overflowed = true,
            }
        }
        Self {
            multiplier,
            words,
            entry_count,
            has_overflowed,
        }
    }
}

/// The writer-side state of the IMP cache, protected by the class's stripe lock.
pub struct ImpCache {
    versions: RcuArray,
    len: AtomicU32,
}

impl ImpCache {
    pub fn new() -> Self {
        Self {
            versions: RcuArray::new(),
            len: AtomicU32::new(0),
        }
    }

    /// Inserts an entry for `selector_id`, which must have none. Returns `true` on success.
    pub fn insert(
        &self,
        header: &impl TableHeader,
        selector_id: SelectorId,
        cache_entry: CacheEntry,
    ) -> bool {
        let Some(entry) = cache_entry.pack(selector_id) else {
            return false;
        };
        let (len, bucket_count) = (self.len.load(Relaxed), load_slots(header).len() - 1);
        let capacity = match bucket_count {
            METACLASS_BUCKET_COUNT => METACLASS_CAPACITY,
            ..=MAX_REHASH_BUCKET_COUNT => bucket_count / 2,
            _ => bucket_count / 4,
        };
        if len as usize >= capacity {
            // Most tables grow far beyond the minimum size, so the first resize is large.

            let new_bucket_count = match bucket_count {
                1 if header.is_usually_small() => METACLASS_BUCKET_COUNT,
                1 => CLASS_BUCKET_COUNT,
                _ => (bucket_count * 2).max(MIN_SLOTS * 4),
            };
            self.rehash(header, entry, new_bucket_count);
        } else if let Some(slot) = find_bucket(header, selector_id)
            .iter()
            .find(|slot| slot.load(Relaxed) == EMPTY)
        {
            // ORDERING: Release pairs with the Acquire in `probe_bucket`.
            slot.store(entry, Release);
            self.len.store(len + 1, Relaxed);
        } else if bucket_count <= MAX_REHASH_BUCKET_COUNT {
            self.rehash(header, entry, bucket_count);
        }
        find_entry(header, selector_id).is_some()
    }

    /// Rehashes the table with `new_entry` added, into at least `bucket_count` buckets.
    /// A large table may drop entries, which only causes cache misses.
    fn rehash(&self, header: &impl TableHeader, new_entry: usize, mut bucket_count: usize) {
        let old_slots = load_slots(header);
        let create_layout = |bucket_count, attempt| {
            let words = old_slots.iter().map(|slot| slot.load(Relaxed));
            let entries = words.filter(|&word| word != EMPTY).chain([new_entry]);
            TableLayout::new(entries, bucket_count, attempt)
        };
        let layout = loop {
            let mut attempts =
                (0..MAX_REHASH_ATTEMPTS).map(|attempt| create_layout(bucket_count, attempt));
            match attempts
                .find(|layout| !layout.has_overflowed || bucket_count > MAX_REHASH_BUCKET_COUNT)
            {
                Some(layout) => break layout,
                None => bucket_count = (bucket_count * 2).max(MIN_SLOTS * 4),
            }
        };
        // ORDERING: the Releases pair with the Acquires in `probe_bucket` and `find_bucket`.
        if layout.words.len() == old_slots.len() {
            old_slots
                .iter()
                .zip(layout.words.iter())
                .for_each(|(slot, &word)| slot.store(word, Release));
        } else {
            // SAFETY: the stripe lock excludes other publishers.
            unsafe { self.versions.publish(&layout.words) };
            header.slots().store(self.versions.load_ptr(), Release);
            header.mask().store(compute_mask(bucket_count), Release);
            // The shared empty table is never written (*superseded-is-cleared*).
            let is_used = |slot: &&AtomicUsize| slot.load(Relaxed) != EMPTY;
            old_slots
                .iter()
                .filter(is_used)
                .for_each(|slot| slot.store(EMPTY, Relaxed));
        }
        header.multiplier().store(layout.multiplier, Relaxed);
        self.len.store(layout.entry_count, Relaxed);
    }

    /// Removes the entry for `selector_id`. Returns `true` if there was one.
    pub fn remove(&self, header: &impl TableHeader, selector_id: SelectorId) -> bool {
        let slot = find_bucket(header, selector_id)
            .iter()
            .find(|slot| slot.load(Relaxed) as u16 == selector_id.0);
        if let Some(slot) = slot {
            slot.store(EMPTY, Relaxed);
            self.len.store(self.len.load(Relaxed) - 1, Relaxed);
        }
        slot.is_some()
    }

    pub fn clear(&self, header: &impl TableHeader) {
        if self.len.swap(0, Relaxed) > 0 {
            load_slots(header)
                .iter()
                .for_each(|slot| slot.store(EMPTY, Relaxed));
        }
    }
}
