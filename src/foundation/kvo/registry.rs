//! The per-object registry of observations and subscriptions.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{KvoSubclass, Observation};
use crate::ext::class::info;
use crate::ext::export::Receiver;
use crate::ext::{extension_slot, object, thread};
use crate::foundation::NSString;
use crate::foundation::lock::Lock;
use crate::foundation::observer_index::ObserverIndex;
use crate::{Instance, Object, Result, Retained, Shared, Weak};

class!(pub static REGISTRY: Registry = "HotsendObservers");

/// Lives as long as its object; `objc_removeAssociatedObjects` does not remove it.
pub struct Registry {
    observed: WeakObject,
    inner: Lock<Inner>,
}

/// A `Send + Sync` weak reference to an observed object or an observer.
pub struct WeakObject(pub Weak);

// SAFETY: code that registers an observation guarantees that the object may be used on any thread
// that makes a change.
unsafe impl Send for WeakObject {}
// SAFETY: `Weak` can be upgraded concurrently, and the object may be used on any thread that makes
// a change.
unsafe impl Sync for WeakObject {}

#[derive(Default)]
struct Inner {
    /// Indexed by key and then by observation ID. No inner map is empty.
    subscriptions: FxHashMap<Arc<str>, BTreeMap<u64, Subscription>>,
    /// The observations whose key paths start at this object.
    owned: ObserverIndex<Arc<str>, Arc<Observation>>,
    /// The changes between their will-change and did-change messages, by key, innermost last. No
    /// list is empty.
    pending_changes: FxHashMap<Arc<str>, SmallVec<PendingChange, 1>>,
}

/// One observation's subscriptions to one key. They are counted because a path may visit a key
/// twice and dependency walks overlap.
struct Subscription {
    observation: Arc<Observation>,
    total_count: usize,
    /// How many of them have further subscriptions on this key's value.
    subpath_count: usize,
}

struct PendingChange {
    thread_id: usize,
    /// The observations to notify, each with the old value of its key path.
    pending_observers: SmallVec<(Arc<Observation>, Option<Shared>), 2>,
}

impl Inner {
    /// Returns the subscriptions to `key` in notification order, newest observation first.
    fn iter_subscriptions(&self, key: &str) -> impl Iterator<Item = &Subscription> {
        self.subscriptions
            .get(key)
            .into_iter()
            .flat_map(|by_id| by_id.values().rev())
    }

    fn take_change(&mut self, key: &str) -> Option<PendingChange> {
        let changes = self.pending_changes.get_mut(key)?;
        let change = changes.remove(
            changes
                .iter()
                .rposition(PendingChange::is_on_current_thread)?,
        );
        if changes.is_empty() {
            self.pending_changes.remove(key);
        }
        Some(change)
    }
}

impl PendingChange {
    fn is_on_current_thread(&self) -> bool {
        self.thread_id == thread::current_thread_id()
    }
}

impl Registry {
    #[inline]
    pub fn from_object(object: &Object) -> Option<&Instance<Registry>> {
        // SAFETY: `object` retains the value in its extension slot, which only `get_or_create`
        // sets.
        unsafe {
            let extension = Object::from_id(extension_slot::get(object.id()))?;
            <&Instance<Registry>>::receiver_from_id(extension.id()).ok()
        }
    }

    /// Returns the registry of `object`, creating it if needed. Returns `None` for a constant, such
    /// as a literal or a tagged number.
    pub fn get_or_create(object: &Object) -> Result<Option<&Instance<Registry>>> {
        let is_constant = !object.id().is_in_memory()
            || object.isa().has_flags(info::IMMORTAL_INSTANCES) && object.as_class().is_none();
        if !is_constant && Registry::from_object(object).is_none() {
            let registry = REGISTRY.get().create(Registry {
                observed: WeakObject(Weak::new(object)),
                inner: Lock::default(),
            })?;
            // SAFETY: `object` is borrowed and so live, and the +1 reference to `registry` is
            // transferred.
            unsafe { extension_slot::set_if_absent(object.id(), Retained::into_id(registry)) };
        }
        Ok(Registry::from_object(object))
    }

    /// Adds a subscription to `key`, and sets the class of `object` to `kvo_subclass` if needed.
    pub fn add_subscription(
        &self,
        object: &Object,
        key: &Arc<str>,
        observation: &Arc<Observation>,
        has_subpath: bool,
        kvo_subclass: Option<KvoSubclass>,
    ) -> Result<()> {
        let mut inner = self.inner.lock();
        if let Some(kvo_subclass) =
            kvo_subclass.filter(|subclass| subclass.original == object.class())
        {
            // SAFETY: the subclass adds no ivars.
            unsafe { object::set_class(object.id(), kvo_subclass.class) }?;
        }
        let by_id = inner.subscriptions.entry(key.clone()).or_default();
        let subscription = by_id
            .entry(observation.id())
            .or_insert_with(|| Subscription {
                observation: observation.clone(),
                total_count: 0,
                subpath_count: 0,
            });
        subscription.total_count += 1;
        subscription.subpath_count += usize::from(has_subpath);
        Ok(())
    }

    /// Removes a subscription. Removing the last one restores the object's original class.
    pub fn remove_subscription(&self, key: &str, observation: &Observation, has_subpath: bool) {
        // `object` may be the last reference, so it is dropped after unlocking. The caller keeps
        // `observation` alive.
        let object = self.observed.0.upgrade();
        let mut inner = self.inner.lock();
        let by_id = inner
            .subscriptions
            .get_mut(key)
            .expect("each handle has a subscription");
        let subscription = by_id
            .get_mut(&observation.id())
            .expect("each handle has a subscription");
        subscription.total_count -= 1;
        subscription.subpath_count -= usize::from(has_subpath);
        if subscription.total_count == 0 {
            by_id.remove(&observation.id());
        }
        if by_id.is_empty() {
            inner.subscriptions.remove(key);
        }
        if inner.subscriptions.is_empty()
            && let Some(object) = &object
            && let Some(kvo_subclass) = KvoSubclass::find_in_superclass_chain(object.class())
            && kvo_subclass.class == object.class()
        {
            // SAFETY: `original` was the object's class before. On failure the object keeps the
            // subclass, which is harmless.
            let _ = unsafe { object::set_class(object.id(), kvo_subclass.original) };
        }
    }

    /// Returns the IDs of the observations whose key paths end at `key`.
    pub fn find_observations_ending_at(&self, key: &str) -> FxHashSet<u64> {
        let ends_here = |subscription: &&Subscription| {
            subscription.total_count > subscription.subpath_count
                && subscription.observation.path().rsplit('.').next() == Some(key)
        };
        let inner = self.inner.lock();
        inner
            .iter_subscriptions(key)
            .filter(ends_here)
            .map(|subscription| subscription.observation.id())
            .collect()
    }

    /// Takes ownership of `observation`. Periodically stops the observations whose observers have
    /// been deallocated (P4).
    pub fn add_observation(&self, observation: &Arc<Observation>) {
        let sweep_candidates =
            (self.inner.lock().owned).insert(&observation.registration, observation.clone());
        sweep_candidates
            .iter()
            .filter(|candidate| candidate.is_observer_deallocated())
            .for_each(|candidate| candidate.stop_observing());
    }

    /// Releases ownership of `observation`, which the caller keeps alive.
    pub fn remove_observation(&self, observation: &Observation) {
        self.inner.lock().owned.remove(&observation.registration);
    }

    /// Removes and returns the latest observation of `path` by the observer at `observer_address`.
    /// A `context` of `None` matches any.
    pub fn remove_latest_observation(
        &self,
        observer_address: usize,
        path: Arc<str>,
        context: Option<usize>,
    ) -> Option<Arc<Observation>> {
        let owned = &mut self.inner.lock().owned;
        let observation = owned.find_latest(observer_address, path, context)?;
        owned.remove(&observation.registration)
    }

    /// Returns `true` if this thread is between the will-change and did-change messages of `key`.
    pub fn is_changing(&self, key: &str) -> bool {
        let inner = self.inner.read();
        let changes = inner.pending_changes.get(key);
        changes.is_some_and(|changes| changes.iter().any(PendingChange::is_on_current_thread))
    }

    /// Records a pending change of `key`, even if it has no subscribers: an observer may be added
    /// before the change ends, and its did-change must not end an enclosing change.
    pub fn will_change(&self, object: &Object, key: &str) -> Result<()> {
        let inner = self.inner.lock();
        let shared_key = inner
            .subscriptions
            .get_key_value(key)
            .map(|entry| entry.0.clone());
        let mut change = PendingChange {
            thread_id: thread::current_thread_id(),
            pending_observers: inner
                .iter_subscriptions(key)
                .map(|subscription| (subscription.observation.clone(), None))
                .collect(),
        };
        drop(inner);
        for (observation, old) in &mut change.pending_observers {
            *old = observation.will_change(object)?;
        }
        let key = shared_key.unwrap_or_else(|| key.into());
        self.inner
            .lock()
            .pending_changes
            .entry(key)
            .or_default()
            .push(change);
        Ok(())
    }

    pub fn did_change(&self, object: &Object, key: &str) -> Result<()> {
        let (stale_observations, change) = {
            let mut inner = self.inner.lock();
            let stale_observations = inner
                .iter_subscriptions(key)
                .filter(|subscription| subscription.subpath_count > 0);
            (
                Vec::from_iter(
                    stale_observations.map(|subscription| subscription.observation.clone()),
                ),
                inner.take_change(key),
            )
        };
        stale_observations
            .iter()
            .try_for_each(Observation::update_subscriptions)?;
        let mut pending_observers = change
            .into_iter()
            .flat_map(|change| change.pending_observers);
        pending_observers
            .try_for_each(|(observation, old)| observation.did_change(object, old.as_deref()))
    }

    /// Discards the pending change of `key`, for which no did-change message will be sent.
    pub fn discard_change(&self, key: &NSString) {
        let _change = key.with_str(|key| self.inner.lock().take_change(key));
    }
}

impl Drop for Registry {
    /// Cancels the owned observations, which may have subscriptions in other objects' registries.
    fn drop(&mut self) {
        let owned = std::mem::take(&mut self.inner.lock().owned);
        owned
            .entries()
            .for_each(|observation| observation.cancel_subscriptions());
    }
}
