//! Inserting the result of a lookup into a class's caches.

use super::imp_cache::{self, CacheEntry};
use super::{MethodCacheEntry, sampling};
use crate::class::method::ProxyMethod;
use crate::class::method_state::CacheMode;
use crate::class::{Class, Imp, Method, RuntimeLockGuard, info};
use crate::selector::{InternedSelector, Sel, SelectorId};
use crate::sync::{MutexGuard, ReadStamp, Relaxed, SeqCst, fence};

/// Holds a class's stripe lock, which allows a reader to insert into its caches.
pub(crate) struct CacheFillGuard {
    class: Class,
    stripe: MutexGuard<'static, ()>,
}

impl CacheFillGuard {
    /// Returns a guard if the stripe is unlocked and the hierarchy is unchanged since
    /// `hierarchy_stamp` (*fill-under-stripe*).
    pub fn try_lock(class: Class, hierarchy_stamp: &ReadStamp<'_>) -> Option<CacheFillGuard> {
        let stripe = class.cache().stripe_lock().try_lock()?;
        hierarchy_stamp
            .is_valid_and_idle()
            .then_some(CacheFillGuard { class, stripe })
    }

    /// Sets `info` bits that depend only on the hierarchy.
    pub fn set_flags(self, bits: u64) {
        self.class.set_flags(bits);
    }

    /// Increments the `cache_entry_count` of `name`. If a write has begun since `selector_stamp`,
    /// reverts the increment and returns `false`.
    pub fn try_register_entry(
        &self,
        name: &InternedSelector,
        selector_stamp: &ReadStamp<'_>,
    ) -> bool {
        name.cache_entry_count.fetch_add(1, Relaxed);
        // ORDERING: pairs with the fence in `RuntimeLockGuard::begin_write_and_invalidate`
        // (*entry-count-fence*).
        fence(SeqCst);
        let is_unchanged = selector_stamp.is_valid_and_idle();
        if !is_unchanged {
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
        is_unchanged
    }

    /// Returns `true` if an entry that is already registered may copy `imp`, which a lookup found
    /// for `method`.
    pub fn is_imp_cacheable(&self, method: &Method, imp: Option<Imp>) -> bool {
        match method.state.cache_mode() {
            CacheMode::Direct => true,
            CacheMode::Indirect => false,
            // See *idle-method-recheck*.
            CacheMode::Idle => {
                RuntimeLockGuard::synchronize_if_unlocked() && Some(method.load_imp()) == imp
            }
        }
    }

    /// Caches the result of a reflection lookup of `name`.
    pub fn insert_method(
        self,
        name: &'static InternedSelector,
        selector_stamp: &ReadStamp<'_>,
        method: Option<&'static Method>,
    ) {
        let cache = self.class.cache();
        if cache.find_method_entry(name).is_none() && self.try_register_entry(name, selector_stamp)
        {
            cache.method_cache.insert(method.map_or(
                MethodCacheEntry::Negative(name),
                MethodCacheEntry::ReflectionOnly,
            ));
        }
    }

    /// Caches `method` in the reflection cache. Returns `false` if it is not there afterwards.
    pub fn insert_reflected_method(
        &self,
        selector_id: SelectorId,
        selector_stamp: &ReadStamp<'_>,
        method: &'static Method,
    ) -> bool {
        let (name, cache) = (
            method.sel().interned(),
            &self.class.cache().reflection_cache,
        );
        if cache.find_method(selector_id).is_none()
            && self.try_register_entry(name, selector_stamp)
            && !cache.insert_method(selector_id, method)
        {
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
        cache.find_method(selector_id).is_some()
    }

    /// Caches the result of `responds_to` in the IMP cache, which is probed first.
    pub fn insert_responds_to(
        &self,
        name: &InternedSelector,
        selector_id: SelectorId,
        selector_stamp: &ReadStamp<'_>,
        responds: bool,
    ) {
        let (header, cache) = (self.class.header(), self.class.cache());
        // An IMP cache entry would shadow a `Dispatchable` entry in the method cache.
        if cache.find_method_entry(name).is_none()
            && imp_cache::find_entry(header, selector_id).is_none()
            && self.try_register_entry(name, selector_stamp)
            && !cache
                .imp_cache
                .insert(header, selector_id, CacheEntry::Responds(responds))
        {
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
    }

    /// Caches the result of a send's lookup, if the class is initialized
    /// (*initialized-after-ancestors*).
    pub fn insert_dispatch_entry(
        mut self,
        sel: Sel,
        selector_stamp: &ReadStamp<'_>,
        method: &'static Method,
        imp: Imp,
    ) {
        let (class, cache, name) = (self.class, self.class.cache(), sel.interned());
        // The send may have missed only because this selector record had no ID yet.
        let selector_id = sel.get_or_assign_id();
        let method_entry = cache.find_method_entry(name);
        let imp_entry = imp_cache::find_entry(class.header(), sel.selector_id());
        if !class.has_flags(info::INITIALIZED)
            || matches!(imp_entry, Some(CacheEntry::Direct(_)))
            || matches!(method_entry, Some(MethodCacheEntry::Dispatchable(_)))
            || !self.try_register_entry(name, selector_stamp)
        {
            return;
        }
        if imp_entry.is_some() && cache.imp_cache.remove(class.header(), sel.selector_id()) {
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
        let new_entry = match self.is_imp_cacheable(method, Some(imp)) {
            true => Some(CacheEntry::Direct(imp)),
            false => (!method.is_patched()).then_some(CacheEntry::Indirect(method)),
        };
        if let (Some(CacheEntry::Indirect(_)), Some(CacheEntry::Direct(_))) = (imp_entry, new_entry)
        {
            // SAFETY: `self.stripe` is the stripe lock of `class`.
            unsafe { cache.filled_guards.clear(&mut self.stripe, Some(name)) };
            // Other classes probably have an indirect entry for the idle method too.
            sampling::expire_countdown();
        } else if matches!(imp_entry, Some(CacheEntry::Indirect(_))) {
            sampling::restart_countdown();
        }
        if let Some((selector_id, new_entry)) = selector_id.zip(new_entry)
            && cache
                .imp_cache
                .insert(class.header(), selector_id, new_entry)
        {
            return;
        }
        let method = match new_entry {
            None => {
                name.cache_entry_count.fetch_sub(1, Relaxed);
                return;
            }
            Some(_) if method.is_patched() => {
                let proxies = &class.get_or_create_thunk_set(name).proxies;
                let proxy = proxies.iter().next();
                proxy
                    .unwrap_or_else(|| proxies.push(ProxyMethod::new(class)))
                    .set_target(method, imp)
            }
            Some(_) => method,
        };
        if let Some(reflection_entry) = method_entry {
            cache.method_cache.remove(reflection_entry);
            name.cache_entry_count.fetch_sub(1, Relaxed);
        }
        cache
            .method_cache
            .insert(MethodCacheEntry::Dispatchable(method));
    }
}
