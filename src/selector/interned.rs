//! Interned selectors: the identity that all records of a selector share.

use std::ffi::CStr;
use std::hash::BuildHasher;
use std::{ptr, slice};

use rustc_hash::FxBuildHasher;

use super::{Sel, WellKnownSelector};
use crate::sync::{
    Acquire, AppendOnlyList, AtomicU16, AtomicUsize, ConcurrentHashSet, Entry, Relaxed, Release,
    SeqCount, global, hash_address,
};

global! {
    static NAMES: ConcurrentHashSet<&'static InternedSelector> = ConcurrentHashSet::new();
    static LAST_SELECTOR_ID: AtomicU16 = AtomicU16::new(0);
}

/// A selector's key in IMP caches, short enough to share a word with an IMP.
///
/// An ID is assigned on a selector's first send, so only selectors in use count toward the
/// limit of 65,534. Selectors beyond the limit use the slower method cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SelectorId(pub u16);

impl SelectorId {
    pub const BITS: u32 = u16::BITS;
    /// Matches no cache entry, including an empty one, whose ID is zero.
    const NONE: u16 = u16::MAX;
}

/// A selector that is set at most once, in one word.
struct OnceSel(AtomicUsize);

impl OnceSel {
    fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline]
    fn get(&self) -> Option<Sel> {
        // ORDERING: Acquire pairs with the Release in `set`.
        let address = self.0.load(Acquire);
        // SAFETY: a nonzero `address` came from `Sel::address` in `set`.
        (address != 0).then(|| unsafe { Sel::from_address(address) })
    }

    /// Stores `sel`. The caller must hold `ARENAS`.
    fn set(&self, sel: Sel) {
        // ORDERING: Release pairs with the Acquire in `get`.
        self.0.store(sel.address(), Release);
    }
}

/// An interned selector name.
pub struct InternedSelector {
    /// The name's address and length, as two fields so that `len` shares a word with the ID.
    start: usize,
    len: u32,
    /// Set before the name is published.
    untyped: OnceSel,
    selector_id: AtomicU16,
    /// Whether `ClassFlags` depend on methods with this name.
    pub affects_class_flags: bool,
    /// The bits of the `SignatureKinds` of every Rust method that was defined with this name.
    rust_signature_kinds: std::sync::atomic::AtomicU32,
    /// The other records: one for each signature, and each further image's
    /// untyped one. Most names have just one, which needs no allocation.
    first_variant: OnceSel,
    later_variants: AppendOnlyList<Sel>,
    /// Sequence counter for the set of classes that have a method with this name.
    pub seqcount: SeqCount,
    /// An upper bound on the number of cache entries for this name.
    pub cache_entry_count: AtomicUsize,
}

impl InternedSelector {
    pub(super) fn new(text: &'static CStr) -> Self {
        Self {
            start: text.as_ptr().expose_provenance(),
            len: u32::try_from(text.count_bytes()).expect("selector names are shorter than 4 GiB"),
            untyped: OnceSel::new(),
            selector_id: AtomicU16::new(SelectorId::NONE),
            affects_class_flags: WellKnownSelector::from_name(text)
                .is_some_and(WellKnownSelector::affects_class_flags),
            rust_signature_kinds: 0.into(),
            first_variant: OnceSel::new(),
            later_variants: AppendOnlyList::new(),
            seqcount: SeqCount::new(0),
            cache_entry_count: AtomicUsize::new(0),
        }
    }

    /// ORDERING: Relaxed is sufficient here and in `add_rust_signature_kinds`, because the bits are
    /// added before the commit that publishes a method, and read after the lookup that finds it.
    #[inline]
    pub fn load_rust_signature_kinds(&self) -> u32 {
        self.rust_signature_kinds.load(Relaxed)
    }

    pub fn add_rust_signature_kinds(&self, bits: u32) {
        self.rust_signature_kinds.fetch_or(bits, Relaxed);
    }

    /// Inserts `self` into the selector table. The caller must hold `ARENAS`.
    pub(super) fn publish(&'static self, untyped: Sel) {
        self.untyped.set(untyped);
        if let Some(known) = WellKnownSelector::from_name(self.text()) {
            known.cache_selector(untyped);
        }
        NAMES.insert(self);
    }

    /// Reserves capacity for `additional` names. The caller must hold `ARENAS`.
    pub(super) fn reserve(additional: usize) {
        NAMES.reserve(additional);
    }

    #[inline]
    pub(super) fn find(text: &CStr) -> Option<&'static InternedSelector> {
        NAMES.find(hash_string(text), |name| {
            (name.text() == text).then_some(name)
        })
    }

    #[inline]
    pub(super) fn text(&self) -> &'static CStr {
        let start = ptr::with_exposed_provenance(self.start);
        // SAFETY: `new` took `start` and `len` from a `'static` C string.
        unsafe {
            CStr::from_bytes_with_nul_unchecked(slice::from_raw_parts(start, self.len as usize + 1))
        }
    }

    #[inline]
    pub(super) fn untyped(&self) -> Sel {
        self.untyped.get().expect("`publish` sets `untyped`")
    }

    /// Returns the records other than the canonical untyped one, newest first.
    pub(super) fn iter_variants(&self) -> impl Iterator<Item = Sel> {
        self.later_variants
            .iter()
            .copied()
            .chain(self.first_variant.get())
    }

    /// Adds `sel` as a further record of this name. The caller must hold `ARENAS`.
    pub(super) fn add_variant(&self, sel: Sel) {
        if self.first_variant.get().is_none() {
            self.first_variant.set(sel);
        } else {
            self.later_variants.push(sel);
        }
    }

    pub(super) fn find_typed_variant(&self, types: &CStr) -> Option<Sel> {
        self.iter_variants().find(|sel| sel.types() == Some(types))
    }

    /// Returns the address of `self`, the key of tables keyed by selector.
    #[inline]
    pub fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// Returns the hash of `self`'s address. It reads no memory.
    #[inline]
    pub fn key_hash(&self) -> u64 {
        hash_address(self.address())
    }

    /// Returns the selector ID, which is `SelectorId::NONE` until one is assigned.
    pub fn selector_id(&self) -> SelectorId {
        SelectorId(self.selector_id.load(Relaxed))
    }

    /// Returns `true` if the selector has an ID, or half of all IDs are still free.
    #[inline]
    pub(super) fn is_id_available_for_reflection(&self) -> bool {
        self.selector_id().0 != SelectorId::NONE
            || LAST_SELECTOR_ID.load(Relaxed) < SelectorId::NONE / 2
    }

    /// ORDERING: all Relaxed. An ID publishes no data, and a thread that removes a cache entry
    /// acquires the lock under which the entry was inserted.
    pub(super) fn get_or_assign_id(&self) -> Option<SelectorId> {
        if self.selector_id().0 == SelectorId::NONE {
            let next = |last: u16| (last + 1 < SelectorId::NONE).then_some(last + 1);
            let new_id = LAST_SELECTOR_ID.try_update(Relaxed, Relaxed, next).ok()? + 1;
            // If another thread assigns an ID first, `new_id` is never used.
            let _ = self
                .selector_id
                .compare_exchange(SelectorId::NONE, new_id, Relaxed, Relaxed);
        }
        Some(self.selector_id())
    }

    /// Returns the value of `SelectorRecord::word` for this selector's records.
    pub(super) fn encode_record_word(&self) -> usize {
        ptr::from_ref(self).expose_provenance() << SelectorId::BITS
            | usize::from(self.selector_id().0)
    }
}

/// Hashes `text`, for tables keyed by string.
#[inline]
pub fn hash_string(text: &CStr) -> u64 {
    FxBuildHasher.hash_one(text)
}

impl Entry for &'static InternedSelector {
    fn pack(self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    #[inline]
    unsafe fn unpack(bits: usize) -> Self {
        // SAFETY: `bits` is the address of an interned selector, which is never freed
        // (*selectors-immortal*).
        unsafe { &*ptr::with_exposed_provenance(bits) }
    }

    fn hash(self) -> u64 {
        hash_string(self.text())
    }
}
