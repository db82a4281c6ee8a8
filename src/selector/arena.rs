//! Arena allocation for selectors. Nothing allocated here is freed.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;

use bumpalo::Bump;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{InternedSelector, Sel, SelectorRecord};
use crate::sync::{
    Acquire, AppendOnlyList, AtomicPtr, MIN_SLOTS, Mutex, Relaxed, Release, global, repeat, tuning,
};

/// The number of entries in `HINTS`. Each 2^16-byte region of memory maps to one entry.
const HINT_COUNT: usize = tuning::ARENA_HINT_COUNT;
const REGION_BITS: u32 = 16;

global! {
    /// Held while an interned selector or a selector record is allocated.
    pub static ARENAS: Mutex<Arenas> = Mutex::new(Arenas {
        bump: None,
        untyped: RecordPool::EMPTY,
        typed: RecordPool::EMPTY,
        signatures: FxHashSet::with_hasher(FxBuildHasher),
    });
    /// The address ranges of all arrays of selector records.
    static RECORD_RANGES: AppendOnlyList<Range<usize>> = AppendOnlyList::new();
    /// The newest range that overlaps each region, so that most lookups skip the linear search.
    static HINTS: [AtomicPtr<Range<usize>>; HINT_COUNT] = repeat!(AtomicPtr::new(ptr::null_mut()));
}

#[inline]
pub(super) fn is_record_address(address: usize) -> bool {
    let contains_record = |range: &Range<usize>| {
        range.contains(&address)
            && (address - range.start).is_multiple_of(size_of::<SelectorRecord>())
    };
    // ORDERING: Acquire pairs with the Release in `register_record_range`.
    let hint = HINTS[(address >> REGION_BITS) % HINT_COUNT].load(Acquire);
    // SAFETY: a hint is null or one of the ranges, which are never freed.
    unsafe { hint.as_ref() }
        .is_some_and(|hint| contains_record(hint) || RECORD_RANGES.iter().any(contains_record))
}

/// Returns `true` if the selector records at `first` and `second` belong to the same image.
pub(super) fn are_in_same_image(first: usize, second: usize) -> bool {
    RECORD_RANGES
        .iter()
        .any(|range| range.contains(&first) && range.contains(&second))
}

pub(super) fn register_record_range(records: &'static [SelectorRecord]) {
    let Range { start, end } = records.as_ptr_range();
    let range = RECORD_RANGES.push(start.expose_provenance()..end.addr());
    for region in range.start >> REGION_BITS..=range.end >> REGION_BITS {
        // ORDERING: Release pairs with the Acquire in `is_record_address`.
        HINTS[region % HINT_COUNT].store(ptr::from_ref(range).cast_mut(), Release);
    }
}

/// Selector records allocated at run time. A send reads only the record of its selector, so
/// records are packed densely, apart from the data that writers modify.
struct RecordPool {
    free_records: &'static [SelectorRecord],
    allocated_count: usize,
}

impl RecordPool {
    const EMPTY: RecordPool = RecordPool {
        free_records: &[],
        allocated_count: 0,
    };

    fn allocate_record(
        &mut self,
        name: &'static InternedSelector,
        types: Option<&'static CStr>,
    ) -> Sel {
        if self.free_records.is_empty() {
            // Doubling keeps `RECORD_RANGES` short.
            let count = self.allocated_count.max(MIN_SLOTS * 32);
            // SAFETY: all zeros is a valid, unused `SelectorRecord`. Zeroed allocation also
            // leaves unused pages untouched.
            self.free_records = Box::leak(unsafe { Box::new_zeroed_slice(count).assume_init() });
            self.allocated_count += count;
            register_record_range(self.free_records);
        }
        let record = self
            .free_records
            .split_off_first()
            .expect("`free_records` is not empty after the refill");
        record
            .types
            .store(types.map_or(ptr::null(), CStr::as_ptr).cast_mut(), Relaxed);
        record.word.store(name.encode_record_word(), Relaxed);
        Sel(record)
    }
}

/// Allocator for interned selectors and selector records.
pub struct Arenas {
    bump: Option<&'static Bump>,
    untyped: RecordPool,
    typed: RecordPool,
    /// Deduplicated type encodings: many selectors share a few signatures.
    signatures: FxHashSet<&'static CStr>,
}

// SAFETY: the `Bump` is used only through the one `Arenas`, under its lock.
unsafe impl Send for Arenas {}

impl Arenas {
    fn get_or_create_bump(&mut self) -> &'static Bump {
        self.bump.get_or_insert_with(|| Box::leak(Box::default()))
    }

    fn copy_string(&mut self, text: &CStr) -> &'static CStr {
        let copy = self
            .get_or_create_bump()
            .alloc_slice_copy(text.to_bytes_with_nul());
        CStr::from_bytes_with_nul(copy).expect("copied from a C string")
    }

    /// Interns `text`. If it is new and `record` is `Some`, that becomes its untyped record.
    pub(super) fn intern(
        &mut self,
        text: &'static CStr,
        record: Option<&'static SelectorRecord>,
    ) -> &'static InternedSelector {
        InternedSelector::find(text).unwrap_or_else(|| {
            let name: &'static InternedSelector =
                self.get_or_create_bump().alloc(InternedSelector::new(text));
            let untyped = record.map_or_else(|| self.untyped.allocate_record(name, None), Sel);
            untyped.0.word.store(name.encode_record_word(), Relaxed);
            name.publish(untyped);
            name
        })
    }

    pub(super) fn intern_copy(&mut self, text: &CStr) -> &'static InternedSelector {
        InternedSelector::find(text).unwrap_or_else(|| {
            let text = self.copy_string(text);
            self.intern(text, None)
        })
    }

    pub(super) fn intern_typed(&mut self, name: &'static InternedSelector, types: &CStr) -> Sel {
        name.find_typed_variant(types).unwrap_or_else(|| {
            let existing = self.signatures.get(types).copied();
            let types = existing.unwrap_or_else(|| self.copy_string(types));
            self.signatures.insert(types);
            self.add_typed_record(name, types)
        })
    }

    /// Allocates a selector record for `types`, for which `name` must have no record yet.
    pub(super) fn add_typed_record(
        &mut self,
        name: &'static InternedSelector,
        types: &'static CStr,
    ) -> Sel {
        let sel = self.typed.allocate_record(name, Some(types));
        name.add_variant(sel);
        sel
    }
}
