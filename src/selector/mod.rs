//! Selectors.
//!
//! A [`Sel`] is the address of a [`SelectorRecord`]. Each image has its own records, one for
//! each name and signature that it uses, so one selector has many addresses. Its identity is
//! the [`InternedSelector`] that they all point to.
//!
//! - *selectors-immortal*: interned selectors and selector records are never freed or moved (P3).
//! - *lock-free-selector-lookup*: looking up a selector acquires no lock (P1). Only registering
//!   a new one locks [`ARENAS`].

mod arena;
mod interned;
mod well_known;

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::{fmt, ptr};

pub use arena::{ARENAS, Arenas};
pub use interned::{InternedSelector, SelectorId, hash_string};
pub use well_known::WellKnownSelector;

use crate::sync::Relaxed;

/// A selector in the layout that compilers emit.
///
/// It uses `std` atomics even under loom: it has a C layout, and after registration its only
/// mutation is the assignment of its [`SelectorId`].
#[repr(C)]
pub struct SelectorRecord {
    /// Before the image is loaded, the address of the name string. Afterwards the address of
    /// the [`InternedSelector`] in the upper 48 bits, and its [`SelectorId`] in the lower 16.
    word: AtomicUsize,
    /// Null, or the signature. Never changes.
    types: AtomicPtr<c_char>,
}

impl SelectorRecord {
    fn types(&self) -> Option<&'static CStr> {
        let types = self.types.load(Relaxed);
        // SAFETY: `types` points to a C string in an image or an arena, and neither is freed.
        (!types.is_null()).then(|| unsafe { CStr::from_ptr(types) })
    }

    /// # Safety
    ///
    /// The record must not have been registered, so that `word` holds the compiler's value.
    unsafe fn read_unregistered_name(&self) -> Option<&'static CStr> {
        let text = ptr::with_exposed_provenance::<c_char>(self.word.load(Relaxed));
        // SAFETY: in an unregistered record, a nonzero `word` points to a C string in the image.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
    }
}

/// The name of a message, perhaps with a signature. Selectors are equal when their names are.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Sel(&'static SelectorRecord);

impl Sel {
    /// Returns the selector named `text`, or `None` if it is not registered.
    #[inline]
    pub fn find(text: &CStr) -> Option<Sel> {
        InternedSelector::find(text).map(InternedSelector::untyped)
    }

    /// Returns the selector named `text`, registering it if necessary.
    #[inline]
    pub fn register(text: &CStr) -> Sel {
        Sel::find(text).unwrap_or_else(|| with_arenas(|arenas| arenas.intern_copy(text)).untyped())
    }

    /// Returns the selector with the name of `self` and the signature `types`.
    pub fn with_types(self, types: &CStr) -> Sel {
        if self.types() == Some(types) {
            return self;
        }
        let name = self.interned();
        name.find_typed_variant(types)
            .unwrap_or_else(|| with_arenas(|arenas| arenas.intern_typed(name, types)))
    }

    /// Registers the selector `text` with the signature `types`, without copying either string.
    pub(crate) fn register_static(text: &'static CStr, types: Option<&'static CStr>) -> Sel {
        with_arenas(|arenas| {
            let name = arenas.intern(text, None);
            let typed = |types| {
                name.find_typed_variant(types)
                    .unwrap_or_else(|| arenas.add_typed_record(name, types))
            };
            types.map_or_else(|| name.untyped(), typed)
        })
    }

    /// Returns the selector whose record is at `address`, or `None` if there is no such record.
    #[inline]
    pub(crate) fn try_from_address(address: usize) -> Option<Sel> {
        // SAFETY: `is_record_address` accepts only elements of registered record arrays. The
        // check of `word` below rejects placeholders and unused arena records.
        let record = arena::is_record_address(address)
            .then(|| unsafe { &*ptr::with_exposed_provenance::<SelectorRecord>(address) })?;
        (record.word.load(Relaxed) != 0).then_some(Sel(record))
    }

    /// Registers the selector section of an image.
    ///
    /// # Safety
    ///
    /// `records` must be unregistered, and in an image that stays loaded.
    pub(crate) unsafe fn register_image(records: &'static [SelectorRecord]) {
        with_arenas(|arenas| {
            arena::register_record_range(records);
            InternedSelector::reserve(records.len());
            // Untyped records first, so that `@selector(x)` becomes a new name's untyped record.
            for typed in [false, true] {
                for record in records
                    .iter()
                    .filter(|record| record.types().is_some() == typed)
                {
                    // SAFETY: each record is visited in exactly one pass, so it is unregistered.
                    let Some(text) = (unsafe { record.read_unregistered_name() }) else {
                        continue;
                    };
                    let name = arenas.intern(text, (!typed).then_some(record));
                    record.word.store(name.encode_record_word(), Relaxed);
                    let is_new = match record.types() {
                        Some(types) => name.find_typed_variant(types).is_none(),
                        None => !ptr::eq(record, name.untyped().0),
                    };
                    if is_new {
                        name.add_variant(Sel(record));
                    }
                }
            }
        });
    }

    /// Returns the selector for a compiler-emitted `record`, even if its image has not been
    /// registered. Symbol interposition can produce references to such records.
    ///
    /// # Safety
    ///
    /// `record` must be in an image that stays loaded and is not being registered concurrently.
    pub(crate) unsafe fn from_record(record: &'static SelectorRecord) -> Sel {
        Sel::try_from_address(Sel(record).address()).unwrap_or_else(|| {
            // SAFETY: `record` is in no registered section, so it is unregistered.
            let sel = Sel::register(unsafe { record.read_unregistered_name() }.unwrap_or_default());
            record.types().map_or(sel, |types| sel.with_types(types))
        })
    }

    /// Returns the selector's name.
    #[inline]
    pub fn text(self) -> &'static CStr {
        self.interned().text()
    }

    /// Returns the type encoding stored in this selector record, if any.
    #[inline]
    pub fn types(self) -> Option<&'static CStr> {
        self.0.types()
    }

    /// Returns the first byte of the type encoding, or zero. Unlike `types`, it calls no `strlen`.
    #[inline]
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn return_type_code(self) -> u8 {
        // SAFETY: `types` is null or a C string, which has at least one byte, its terminator.
        unsafe { self.0.types.load(Relaxed).cast::<u8>().as_ref() }.map_or(0, |&code| code)
    }

    /// Returns the canonical untyped selector for this name, as [`Sel::register`] does.
    #[inline]
    pub fn untyped(self) -> Sel {
        self.interned().untyped()
    }

    /// Returns one selector for each signature registered with this name, oldest first.
    pub fn typed_variants(self) -> Vec<Sel> {
        let typed = self
            .interned()
            .iter_variants()
            .filter(|sel| sel.types().is_some());
        let mut variants = Vec::from_iter(typed);
        variants.reverse();
        variants
    }

    /// Returns the value of `@selector` for this name in the image that contains this record,
    /// so that code in that image can compare it with `==`.
    pub(crate) fn to_image_local(self) -> Sel {
        let is_local = |sel: &Sel| arena::are_in_same_image(self.address(), sel.address());
        let mut untyped = self
            .interned()
            .iter_variants()
            .filter(|sel| sel.types().is_none());
        untyped.find(is_local).unwrap_or_else(|| self.untyped())
    }

    #[inline]
    pub(crate) fn address(self) -> usize {
        ptr::from_ref(self.0).expose_provenance()
    }

    /// # Safety
    ///
    /// `address` must come from [`Sel::address`].
    #[inline]
    pub(crate) unsafe fn from_address(address: usize) -> Sel {
        // SAFETY: `address` points to a selector record, which is never freed
        // (*selectors-immortal*).
        Sel(unsafe { &*ptr::with_exposed_provenance(address) })
    }

    #[inline]
    pub(crate) fn interned(self) -> &'static InternedSelector {
        // SAFETY: a `Sel`'s record is registered, so `word` points to an interned selector,
        // which is never freed (*selectors-immortal*).
        unsafe { &*ptr::with_exposed_provenance(self.0.word.load(Relaxed) >> SelectorId::BITS) }
    }

    /// Returns the IMP cache key stored in this selector record.
    #[inline]
    pub(crate) fn selector_id(self) -> SelectorId {
        SelectorId(self.0.word.load(Relaxed) as u16)
    }

    /// Assigns an ID to the selector if it has none, and copies the ID into this record.
    /// Returns `None` if the IDs are exhausted.
    pub(crate) fn get_or_assign_id(self) -> Option<SelectorId> {
        let name = self.interned();
        let selector_id = name.get_or_assign_id()?;
        if self.selector_id() != selector_id {
            self.0.word.store(name.encode_record_word(), Relaxed);
        }
        Some(selector_id)
    }

    /// Like [`Sel::get_or_assign_id`], but assigns an ID only while half of all IDs are free,
    /// so that reflection leaves IDs for sends.
    #[inline]
    pub(crate) fn get_or_assign_id_for_reflection(self) -> Option<SelectorId> {
        self.interned()
            .is_id_available_for_reflection()
            .then(|| self.get_or_assign_id())?
    }
}

#[cold]
fn with_arenas<R>(operation: impl FnOnce(&mut Arenas) -> R) -> R {
    operation(&mut ARENAS.lock())
}

impl PartialEq for Sel {
    #[inline]
    fn eq(&self, other: &Sel) -> bool {
        ptr::eq(self.interned(), other.interned())
    }
}

impl Eq for Sel {}

impl std::hash::Hash for Sel {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        ptr::hash(self.interned(), state);
    }
}

impl fmt::Display for Sel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text().to_string_lossy())
    }
}

impl fmt::Debug for Sel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@selector({self})")
    }
}
