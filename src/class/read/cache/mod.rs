//! Per-class method lookup caches.
//!
//! There are three tables. [`imp_cache`] maps a selector ID to an IMP or to an indirectly cached
//! method, and serves nearly all sends. [`reflection_cache`] maps it to a [`Method`]. The method
//! cache maps an interned selector to its `Method`, or to a negative entry. It serves the sends and
//! reflection whose selector has no ID or did not fit in the other tables.
//!
//! - *cache-stripe*: readers acquire no lock. A class's tables, and the cached bits of its
//!   `info` word, change only under the class's stripe lock.
//! - *reader-try-lock*: a reader only calls `try_lock` on the stripe, and skips caching if that
//!   fails (P1). A writer blocks on it.
//! - *invalidate-before-commit*: an entry is removed before the transaction that invalidates it
//!   commits (*no-fill-during-write*), so the result of one load was correct at that instant.
//! - *invalidation-recheck*: a send through a `Method` needs two loads, and between them the
//!   method may stop applying to the class and get another IMP. So a transaction increments
//!   [`INVALIDATION_COUNT`] after its removals, and such a send checks that it is unchanged.
//!
//! `dispatch::native` reimplements `find_cached_direct_imp` and `find_cached_indirect_imp` in
//! assembly, and `hotsend cc` inlines the former. [`guard`] has the entries that its direct calls test.

mod fill;
pub mod guard;
pub mod imp_cache;
mod reflection_cache;
pub mod sampling;

use std::ptr;

use crate::class::method::ProxyMethod;
use crate::class::method_state::CacheMode;
use crate::class::{Class, Imp, Method, info};
use crate::selector::{InternedSelector, Sel};
use crate::sync::{
    Acquire, AtomicU64, CachePadded, ConcurrentHashSet, Entry, Mutex, Relaxed, Release, STRIPES,
    global, repeat,
};
pub(crate) use fill::CacheFillGuard;
use guard::FilledGuards;
use imp_cache::{CacheEntry, ImpCache};
use reflection_cache::ReflectionCache;

global! {
    /// The stripe locks. There are few enough for the `fork` handlers to acquire them all.
    pub static STRIPE_LOCKS: [CachePadded<Mutex<()>>; STRIPES] = repeat!(CachePadded::new(Mutex::new(())));
    /// See *invalidation-recheck*. It changes only under the runtime lock.
    pub static INVALIDATION_COUNT: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));
}

/// Publishes the removal of cache entries to sends that go through a `Method`.
pub(crate) fn increment_invalidation_count() {
    // ORDERING: Release pairs with the Acquire in `find_cached_indirect_imp`.
    INVALIDATION_COUNT.store(INVALIDATION_COUNT.load(Relaxed) + 1, Release);
}

/// The cached lookup result for one selector.
#[derive(Clone, Copy)]
pub enum MethodCacheEntry {
    Negative(&'static InternedSelector),
    /// A method that only reflection may use.
    ReflectionOnly(&'static Method),
    /// A method that both reflection and sends may use.
    Dispatchable(&'static Method),
}

impl MethodCacheEntry {
    /// The low bit of a packed `Dispatchable`.
    pub const DISPATCHABLE_BIT: usize = 1;
    const NEGATIVE_BIT: usize = 2;

    #[inline]
    fn name(self) -> &'static InternedSelector {
        match self {
            MethodCacheEntry::Negative(name) => name,
            MethodCacheEntry::ReflectionOnly(method) | MethodCacheEntry::Dispatchable(method) => {
                method.sel().interned()
            }
        }
    }
}

impl Entry for MethodCacheEntry {
    fn pack(self) -> usize {
        match self {
            MethodCacheEntry::Negative(name) => name.pack() | MethodCacheEntry::NEGATIVE_BIT,
            MethodCacheEntry::ReflectionOnly(method) => method.pack(),
            MethodCacheEntry::Dispatchable(method) => {
                method.pack() | MethodCacheEntry::DISPATCHABLE_BIT
            }
        }
    }

    #[inline]
    unsafe fn unpack(bits: usize) -> Self {
        let address = bits & !(MethodCacheEntry::NEGATIVE_BIT | MethodCacheEntry::DISPATCHABLE_BIT);
        // SAFETY: the low bits record whether `pack` stored a selector's or a method's address.
        unsafe {
            match bits ^ address {
                MethodCacheEntry::NEGATIVE_BIT => {
                    MethodCacheEntry::Negative(Entry::unpack(address))
                }
                MethodCacheEntry::DISPATCHABLE_BIT => {
                    MethodCacheEntry::Dispatchable(Entry::unpack(address))
                }
                _ => MethodCacheEntry::ReflectionOnly(Entry::unpack(address)),
            }
        }
    }

    fn hash(self) -> u64 {
        self.name().key_hash()
    }
}

/// A class's caches, apart from the three fields in its header.
pub struct Cache {
    pub method_cache: ConcurrentHashSet<MethodCacheEntry>,

    imp_cache: ImpCache,
    reflection_cache: ReflectionCache,
    filled_guards: FilledGuards,
    stripe_index: u8,
}

impl Cache {
    /// Creates empty caches. `serial_number` selects the class's stripe.
    pub(crate) fn new(serial_number: usize) -> Self {
        Self {
            method_cache: ConcurrentHashSet::new(),

            imp_cache: ImpCache::new(),
            reflection_cache: ReflectionCache::new(),
            filled_guards: FilledGuards::new(),
            stripe_index: (serial_number % STRIPES) as u8,
        }
    }

    fn stripe_lock(&self) -> &'static Mutex<()> {
        &STRIPE_LOCKS[usize::from(self.stripe_index)]
    }

    #[inline]
    fn find_method_entry(&self, name: &InternedSelector) -> Option<MethodCacheEntry> {
        self.method_cache.find(name.key_hash(), |entry| {
            ptr::eq(entry.name(), name).then_some(entry)
        })
    }
}

impl Class {
    #[inline]
    fn cache(self) -> &'static Cache {
        &self.data().cache
    }

    /// Returns the cached lookup result for `name`: `Some(None)` for a negative entry, and
    /// `None` on a cache miss.
    #[inline]
    pub(crate) fn find_cached_method(
        self,
        name: &InternedSelector,
    ) -> Option<Option<&'static Method>> {
        self.cache()
            .find_method_entry(name)
            .map(|entry| match entry {
                MethodCacheEntry::Negative(_) => None,
                MethodCacheEntry::ReflectionOnly(method)
                | MethodCacheEntry::Dispatchable(method) => Some(ProxyMethod::skip_proxy(method)),
            })
    }

    #[inline]
    pub(crate) fn find_reflected_method(self, sel: Sel) -> Option<&'static Method> {
        self.cache().reflection_cache.find_method(sel.selector_id())
    }

    #[inline]
    pub(crate) fn find_cached_direct_imp(self, sel: Sel) -> Option<Imp> {
        imp_cache::find_direct_imp(self.header(), sel.selector_id())
    }

    /// Returns whether the class has a method for `sel`, or `None` on an IMP cache miss.
    #[inline]
    pub(crate) fn find_cached_responds_to(self, sel: Sel) -> Option<bool> {
        imp_cache::find_responds_to(self.header(), sel.selector_id())
    }

    /// Returns the IMP for a send through a cached `Method`. Returns `None` on a miss, and if the
    /// entry should be replaced by a direct one.
    #[inline]
    pub(crate) fn find_cached_indirect_imp(self, sel: Sel) -> Option<Imp> {
        let selector_id = sel.selector_id();
        // The table may be superseded before the count is loaded (*superseded-is-cleared*).
        let bucket = imp_cache::find_bucket(self.header(), selector_id);
        // ORDERING: Acquire pairs with the Release in `increment_invalidation_count`, so the
        // removals that this count includes are visible.
        let invalidation_count = INVALIDATION_COUNT.load(Acquire);
        let method = match imp_cache::find_bucket_entry(bucket, selector_id) {
            Some(CacheEntry::Indirect(method))
                if method.state.cache_mode() == CacheMode::Indirect =>
            {
                method
            }
            Some(_) => return None,
            None => match self.cache().find_method_entry(sel.interned())? {
                MethodCacheEntry::Dispatchable(method) => method,
                _ => return None,
            },
        };
        let imp = method.load_imp();
        // ORDERING: `load_imp` loads with Acquire. If `imp` was stored after an
        // invalidation, the incremented count is visible here (*invalidation-recheck*).
        let is_current = INVALIDATION_COUNT.load(Relaxed) == invalidation_count;
        if sampling::count_send(1) {
            method.state.record_sample();
        }
        is_current.then_some(imp)
    }

    /// Removes all cache entries for `name`.
    pub(crate) fn invalidate_selector(self, name: &InternedSelector) {
        let cache = self.cache();
        let mut stripe = cache.stripe_lock().lock();
        // SAFETY: `stripe` is the stripe lock of `self`.
        unsafe { cache.filled_guards.clear(&mut stripe, Some(name)) };
        if cache.imp_cache.remove(self.header(), name.selector_id()) {
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
        if cache.reflection_cache.remove_method(name.selector_id()) {
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
        let thunk_set = self.data().thunk_sets.get(name.address());
        let thunk_count = thunk_set.map_or(0, |thunks| thunks.invalidate_thunks());
        if thunk_count > 0 {
            name.cache_entry_count.fetch_sub(thunk_count, Relaxed);
        }
        if let Some(entry) = cache.find_method_entry(name) {
            cache.method_cache.remove(entry);
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
    }

    pub(crate) fn invalidate_class_flags(self) {
        let _stripe = self.cache().stripe_lock().lock();
        self.header()
            .info
            .fetch_and(!info::CLASS_FLAGS_MASK, Relaxed);
    }

    /// Invalidates all cached state that depends on the class's superclass chain.
    pub(crate) fn flush_caches(self) {
        self.invalidate_class_flags();
        let cache = self.cache();
        let mut stripe = cache.stripe_lock().lock();
        // SAFETY: `stripe` is the stripe lock of `self`.
        unsafe { cache.filled_guards.clear(&mut stripe, None) };
        self.header().info.fetch_and(!info::INITIALIZED, Relaxed);
        cache.imp_cache.clear(self.header());
        self.data()
            .thunk_sets
            .for_each(&mut |thunks| _ = thunks.invalidate_thunks());
        cache.reflection_cache.clear();
        cache.method_cache.clear();
    }
}
