//! `NSHashTable` with weak references.
//!
//! A deallocated member leaves a dead slot. Lookups remove the dead slots that they visit, and an
//! insertion removes all of them once they may outnumber the live ones.
//!
//! `-count` must exclude dead slots without visiting every slot. On a large table it therefore
//! associates a [`DeallocSentinel`] with each member, which removes the member's slot.

use std::sync::atomic::AtomicBool;
use std::sync::{self, Arc};

use super::enumeration::{self, FastEnumerationState};
use super::ordered_multimap::{EntryKey, OrderedMultimap};
use super::{NSArray, UnretainedId, equal, hash};
use crate::ext::exception::catch_exception;
use crate::ext::object::association::{self, Policy};
use crate::ext::object::{Id, SetterSemantics};
use crate::ext::sync::{AtomicU64, AtomicUsize, Relaxed};
use crate::foundation::declare::intern_protocol;
use crate::foundation::keyed_coding::{KeyedCoder, adopt_secure_coding};
use crate::foundation::kvo::WeakObject;
use crate::foundation::object::NS_OBJECT;
use crate::{Class, Instance, Object, Result, Retained, Weak};

class!(static NS_HASH_TABLE: WeakSet = "NSHashTable");
class!(static DEALLOC_SENTINEL: DeallocSentinel = "HotsendHashTableSentinel");

/// `-count` visits every slot of a table up to this size.
const MAX_SCANNED_SLOTS: usize = 64;

struct Slot {
    member: WeakObject,
    has_sentinel: AtomicBool,
}

#[derive(Default)]
struct Table {
    slots: OrderedMultimap<Slot>,
    /// Slot count at which an insertion first purges deallocated members.
    purge_threshold: AtomicUsize,
    /// Every slot with a lower sequence number has a sentinel.
    first_unobserved_sequence: AtomicU64,
}

struct DeallocSentinel {
    table: sync::Weak<Table>,
    key: EntryKey,
}

impl Drop for DeallocSentinel {
    fn drop(&mut self) {
        let Some(table) = self.table.upgrade() else {
            return;
        };
        let bucket = table.slots.get_by_hash(self.key.0);
        if let Some((key, slot)) = bucket.iter().find(|(key, _)| *key == self.key)
            && table.load_member(*key, slot).is_some()
        {
            // The program removed the associations of a live member.
            slot.has_sentinel.store(false, Relaxed);
            table.first_unobserved_sequence.fetch_min(key.1, Relaxed);
        }
    }
}

impl Table {
    /// Returns the member in `slot`, or removes the slot if the member was deallocated.
    fn load_member(&self, key: EntryKey, slot: &Slot) -> Option<Retained> {
        let member = slot.member.0.upgrade();
        if member.is_none() {
            self.slots.remove(key);
        }
        member
    }

    /// Returns the key of the member that equals `object`, whose hash is `hash`.
    fn find_member(&self, object: &Object, hash: usize) -> Result<Option<EntryKey>> {
        for (key, slot) in self.slots.get_by_hash(hash) {
            if let Some(member) = self.load_member(key, &slot)
                && equal(object, &member)?
            {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// Removes the slots of deallocated members and returns the live members, oldest first.
    fn collect_live_members(&self) -> Vec<Retained> {
        let slots = self.slots.get_since(0).into_iter();
        let members = Vec::from_iter(slots.filter_map(|(key, slot)| self.load_member(key, &slot)));
        self.purge_threshold.store(2 * members.len() + 8, Relaxed);
        members
    }

    fn insert(&self, object: &Object) -> Result<()> {
        if self.slots.len() >= self.purge_threshold.load(Relaxed) {
            self.collect_live_members();
        }
        let hash = hash(object)?;
        if self.find_member(object, hash)?.is_none() {
            let slot = Slot {
                member: WeakObject(Weak::new(object)),
                has_sentinel: AtomicBool::new(false),
            };
            self.slots.insert(hash, slot);
        }
        Ok(())
    }

    fn remove(&self, object: &Object) -> Result<()> {
        let key = self.find_member(object, hash(object)?)?;
        key.and_then(|key| self.slots.remove(key))
            .map_or(Ok(()), |slot| self.remove_sentinel(&slot))
    }

    fn clear(&self) -> Result<()> {
        let mut slots = self.slots.take_all();
        slots.try_for_each(|slot| self.remove_sentinel(&slot))
    }

    fn count_members(self: &Arc<Self>) -> Result<usize> {
        if self.slots.len() <= MAX_SCANNED_SLOTS {
            return Ok(self.collect_live_members().len());
        }
        let first_sequence = self.first_unobserved_sequence.load(Relaxed);
        for (key, slot) in self.slots.get_since(first_sequence) {
            self.first_unobserved_sequence.store(key.1 + 1, Relaxed);
            // A tagged pointer is never deallocated.
            if let Some(member) = self.load_member(key, &slot)
                && member.id().is_in_memory()
                && !slot.has_sentinel.swap(true, Relaxed)
            {
                let table = Arc::downgrade(self);
                let sentinel = DEALLOC_SENTINEL
                    .get()
                    .create(DeallocSentinel { table, key })?;
                self.set_sentinel(&member, Some(sentinel.object()))?;
            }
        }
        Ok(self.slots.len())
    }

    fn remove_sentinel(&self, slot: &Slot) -> Result<()> {
        let has_sentinel = slot.has_sentinel.load(Relaxed);
        (has_sentinel.then(|| slot.member.0.upgrade()).flatten())
            .map_or(Ok(()), |member| self.set_sentinel(&member, None))
    }

    fn set_sentinel(&self, member: &Object, sentinel: Option<&Object>) -> Result<()> {
        // A sentinel's weak reference prevents the reuse of this address.
        let key = std::ptr::from_ref(self).addr();
        let value = sentinel.map_or(Id::NIL, Object::id);
        let policy = Policy::Nonatomic(SetterSemantics::Retain);
        // SAFETY: `member` and `sentinel` are borrowed, so both stay allocated during the call.
        catch_exception(|| unsafe { association::set(member.id(), key, value, policy) })
    }
}

#[derive(Default)]
struct WeakSet(Arc<Table>);

impl Drop for WeakSet {
    fn drop(&mut self) {
        // Releasing a sentinel throws no exception.
        _ = self.0.clear();
    }
}

pub fn define_class() -> Result<()> {
    DEALLOC_SENTINEL.define_class(NS_OBJECT.class(), |class| class)?;
    NS_HASH_TABLE.define_class(NS_OBJECT.class(), |class| {
        type NSHashTable = Instance<WeakSet>;
        methods! { adopt_secure_coding(class).adopt(intern_protocol(c"NSFastEnumeration"));
            "+weakObjectsHashTable" (_: Class) -> Retained<NSHashTable> { NS_HASH_TABLE.get().create(WeakSet::default())? }
            "-count" (receiver: &NSHashTable) -> usize { receiver.0.count_members()? }
            "-allObjects" (receiver: &NSHashTable) -> Retained<NSArray> { NSArray::new(receiver.0.collect_live_members()) }
            "-encodeWithCoder:" (receiver: &NSHashTable, coder: Retained) {
                for (index, member) in receiver.0.collect_live_members().iter().enumerate() {
                    KeyedCoder(coder).encode_conditional_object(&format!("NS.object.{index}"), member)?;
                }
            }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<NSHashTable> {
                let table = NS_HASH_TABLE.get().init_state(receiver, WeakSet::default())?;
                let mut keys = (0..).map(|index| format!("NS.object.{index}"));
                while let Some(key) = keys.next() && KeyedCoder(coder).contains_key(&key)? {
                    KeyedCoder(coder).decode_object::<Object>(&key)?.map_or(Ok(()), |member| table.0.insert(&member))?;
                }
                Retained::new(table)
            }
            "-containsObject:" (receiver: &NSHashTable, object: Option<Retained>) -> bool {
                object.map_or(Ok(None), |object| receiver.0.find_member(object, hash(object)?))?.is_some()
            }
            "-addObject:" (receiver: &NSHashTable, object: Option<Retained>) { object.map_or(Ok(()), |object| receiver.0.insert(object))? }
            "-removeObject:" (receiver: &NSHashTable, object: Option<Retained>) { object.map_or(Ok(()), |object| receiver.0.remove(object))? }
            "-removeAllObjects" (receiver: &NSHashTable) { receiver.0.clear()? }
            "-countByEnumeratingWithState:objects:count:" (receiver: &NSHashTable, state: *mut FastEnumerationState, buffer: *mut UnretainedId, capacity: usize) -> usize {
                // SAFETY: the caller passes a valid `state`, and a `buffer` of `capacity` elements.
                unsafe { enumeration::fill_single_batch(|| Ok(receiver.0.collect_live_members()), None, state, buffer, capacity) }?
            }
        }
    })
}
