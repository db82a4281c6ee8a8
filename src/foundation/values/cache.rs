//! `NSCache`.
//!
//! A new entry is inserted before the old entry for its key is removed, and lookups
//! return the newest. So no thread has to retry, and no lookup misses a key being replaced.

use super::declare::require_non_nil;
use super::ordered_multimap::{Bucket, OrderedMultimap};
use super::{NSString, equal, hash};
use crate::ext::sync::{AtomicUsize, Relaxed};
use crate::foundation::lock::Lock;
use crate::foundation::object::{NS_OBJECT, retain_as_shared};
use crate::{Instance, Object, Result, Retained, Shared};

class!(static NS_CACHE: Cache = "NSCache");

struct CacheEntry {
    key: Shared,
    value: Shared,
}

#[derive(Default)]
struct Cache {
    entries: OrderedMultimap<CacheEntry>,
    /// Maximum entry count, or zero for no limit.
    count_limit: AtomicUsize,
    name: Lock<String>,
}

impl Cache {
    fn get(&self, key: &Object) -> Result<Option<Retained>> {
        for (_, entry) in self.entries.get_by_hash(hash(key)?).iter().rev() {
            if equal(key, &entry.key)? {
                return Ok(Some(Retained::new(&entry.value)));
            }
        }
        Ok(None)
    }

    fn insert(&self, key: &Object, value: &Object) -> Result<()> {
        let entry = CacheEntry {
            key: retain_as_shared(key),
            value: retain_as_shared(value),
        };
        self.remove_matching(self.entries.insert(hash(key)?, entry), key)?;
        self.evict_to_limit();
        Ok(())
    }

    fn remove_matching(&self, candidates: Bucket<CacheEntry>, key: &Object) -> Result<()> {
        for (entry_key, entry) in candidates {
            if equal(key, &entry.key)? {
                self.entries.remove(entry_key);
            }
        }
        Ok(())
    }

    fn evict_to_limit(&self) {
        let limit = self.count_limit.load(Relaxed);
        while limit != 0 && self.entries.evict_oldest(limit).is_some() {}
    }
}

pub fn define_class() -> Result<()> {
    NS_CACHE.define_class(NS_OBJECT.class(), |class| {
        type NSCache = Instance<Cache>;
        methods! { class.default_state(Cache::default);
            "-objectForKey:" (receiver: &NSCache, key: Option<Retained>) -> Option<Retained> {
                key.map_or(Ok(None), |key| receiver.get(key))?
            }
            "-setObject:forKey:" (receiver: &NSCache, value: Option<Retained>, key: Option<Retained>) {
                receiver.insert(require_non_nil(key, "the key for a cache")?, require_non_nil(value, "the object for a cache")?)?
            }
            "-removeObjectForKey:" (receiver: &NSCache, key: Option<Retained>) {
                key.map_or(Ok(()), |key| receiver.remove_matching(receiver.entries.get_by_hash(hash(key)?), key))?
            }
            "-removeAllObjects" (receiver: &NSCache) { drop(receiver.entries.take_all()) }
            "-countLimit" (receiver: &NSCache) -> usize { receiver.count_limit.load(Relaxed) }
            "-setCountLimit:" (receiver: &NSCache, limit: usize) {
                receiver.count_limit.store(limit, Relaxed);
                receiver.evict_to_limit()
            }
            "-name" (receiver: &NSCache) -> Retained<NSString> {
                let name = receiver.name.read().clone();
                NSString::new(&name)
            }
            "-setName:" (receiver: &NSCache, name: Option<Retained<NSString>>) {
                let name = name.map(NSString::to_string).unwrap_or_default();
                *receiver.name.lock() = name
            }
        }
    })
}
