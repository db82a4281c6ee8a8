//! The reflection cache: a second table with the layout of the IMP cache, which maps a selector ID
//! to a `Method`. An entry contains its key, so a hit reads neither the method nor its selector.

use std::ptr;

use super::imp_cache::{self, CacheEntry, ImpCache, TableHeader};
use crate::class::Method;
use crate::selector::SelectorId;
use crate::sync::{AtomicPtr, AtomicU32, AtomicUsize};

/// Modifying it requires the class's stripe lock.
pub struct ReflectionCache {
    slots: AtomicPtr<AtomicUsize>,
    multiplier: AtomicU32,
    mask: AtomicU32,
    table: ImpCache,
}

impl TableHeader for ReflectionCache {
    #[inline]
    fn slots(&self) -> &AtomicPtr<AtomicUsize> {
        &self.slots
    }

    #[inline]
    fn multiplier(&self) -> &AtomicU32 {
        &self.multiplier
    }

    #[inline]
    fn mask(&self) -> &AtomicU32 {
        &self.mask
    }

    fn is_usually_small(&self) -> bool {
        true
    }
}

impl ReflectionCache {
    pub fn new() -> Self {
        let cache = Self {
            slots: AtomicPtr::new(ptr::null_mut()),
            multiplier: AtomicU32::new(0),
            mask: AtomicU32::new(0),
            table: ImpCache::new(),
        };
        imp_cache::initialize_header(&cache);
        cache
    }

    #[inline]
    pub fn find_method(&self, selector_id: SelectorId) -> Option<&'static Method> {
        match imp_cache::find_entry(self, selector_id)? {
            CacheEntry::Indirect(method) => Some(method),
            _ => None,
        }
    }

    /// Inserts `method` for `selector_id`, which must have no entry. Returns `true` on success.
    pub fn insert_method(&self, selector_id: SelectorId, method: &'static Method) -> bool {
        self.table
            .insert(self, selector_id, CacheEntry::Indirect(method))
    }

    /// Removes the entry for `selector_id`. Returns `true` if there was one.
    pub fn remove_method(&self, selector_id: SelectorId) -> bool {
        self.table.remove(self, selector_id)
    }

    pub fn clear(&self) {
        self.table.clear(self);
    }
}
