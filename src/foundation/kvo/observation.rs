//! The registration of one observer for one key path.

use std::ffi::c_void;
use std::sync::Arc;

use smallvec::SmallVec;

use super::dependency_walker::{DependencyWalker, SubscriptionHandle};
use super::registry::{Registry, WeakObject};
use super::{
    NSKeyValueChangeKindKey, NSKeyValueChangeNewKey, NSKeyValueChangeNotificationIsPriorKey,
    NSKeyValueChangeOldKey,
};
use crate::ext::sync::{AtomicU64, Relaxed};
use crate::foundation::declare::Literal;
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::lock::Lock;
use crate::foundation::observer_index::Registration;
use crate::foundation::{NSDictionary, NSNumber, NSString, kvc};
use crate::{Message, Object, Result, Retained, Shared, Weak};

// SAFETY: a compiled `observeValueForKeyPath:ofObject:change:context:` has this signature by convention.
static OBSERVE: Message<(Retained, Retained, Retained, *mut c_void)> =
    unsafe { Message::foreign("observeValueForKeyPath:ofObject:change:context:") };

bitflags::bitflags! {
    /// `NSKeyValueObservingOptions`.
    #[derive(Clone, Copy)]
    pub struct Options: usize {
        const NEW = 1;
        const OLD = 2;
        const INITIAL = 4;
        const PRIOR = 8;
    }
}

type Callback = dyn Fn(Option<&Object>, Option<&Object>) -> Result<()> + Send + Sync;

pub enum Observer {
    Object {
        weak: WeakObject,
        address: usize,
        context: usize,
    },
    /// Called with the old and the new value.
    Closure {
        callback: Box<Callback>,
        /// Whether the observation may call compiled getters and read ivars.
        allows_foreign: bool,
    },
}

impl Observer {
    pub fn from_object(observer: &Object, context: *mut c_void) -> Observer {
        Observer::Object {
            weak: WeakObject(Weak::new(observer)),
            address: observer.id().to_word(),
            context: context.expose_provenance(),
        }
    }
}

pub struct Observation {
    /// The observer's address and context, which are zero for a closure, the key path and the ID.
    pub registration: Registration<Arc<str>>,
    object: WeakObject,
    /// The address of the observed object, which cancels its observations before it is freed.
    address: usize,
    path: Retained<NSString>,
    is_single_key: bool,
    options: Options,
    observer: Observer,
    /// The number of the most recently started dependency walk.
    walk_count: AtomicU64,
    /// The number of the walk that produced `handles`, or [`CANCELLED`]. Written under their lock.
    active_walk: AtomicU64,
    handles: Lock<Vec<SubscriptionHandle>>,
}

const CANCELLED: u64 = u64::MAX;

impl Observation {
    /// Starts observing `path` of `object`; has no effect on failure. The object's registry owns
    /// the observation.
    pub fn start_observing(
        object: &Object,
        path: &str,
        options: Options,
        observer: Observer,
    ) -> Result<Arc<Observation>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let registry = Registry::get_or_create(object)?.ok_or_else(|| {
            create_invalid_argument_error(format_args!(
                "{object:?} is a constant, so {path} cannot be observed"
            ))
        })?;
        let (observer_address, context) = match observer {
            Observer::Object {
                address, context, ..
            } => (address, context),
            Observer::Closure { .. } => (0, 0),
        };
        let observation = Arc::new(Observation {
            registration: Registration {
                observer: observer_address,
                name: Some(path.into()),
                tag: context,
                sequence: NEXT_ID.fetch_add(1, Relaxed),
            },
            object: WeakObject(Weak::new(object)),
            address: object.id().to_word(),
            path: NSString::new(path),
            is_single_key: kvc::split_key_path(path)?.is_none(),
            options,
            observer,
            walk_count: AtomicU64::new(0),
            active_walk: AtomicU64::new(0),
            handles: Lock::default(),
        });
        // Register before the initial notification, in which the observer may remove itself.
        registry.add_observation(&observation);
        let send_initial_notification = || match options.contains(Options::INITIAL) {
            true => observation.notify_observer(
                object,
                None,
                observation.get_value_if_requested(Options::NEW, object)?,
                false,
            ),
            false => Ok(()),
        };
        observation
            .update_subscriptions()
            .and_then(|()| send_initial_notification())
            .inspect_err(|_| observation.stop_observing())?;
        Ok(observation)
    }

    pub fn path(&self) -> &str {
        self.registration.name.as_deref().unwrap_or_default()
    }

    /// Returns a unique ID, which is greater for a later observation.
    pub fn id(&self) -> u64 {
        self.registration.sequence
    }

    /// Returns an error if safe Rust started this observation, and reading `key` of `object` would
    /// not call a Rust getter.
    #[inline]
    pub fn check_getter(&self, object: &Object, key: &str) -> Result<()> {
        match self.observer {
            Observer::Closure {
                allows_foreign: false,
                ..
            } => kvc::require_rust_getter(object, key),
            _ => Ok(()),
        }
    }

    /// Returns `true` if the observer is deallocating or deallocated.
    pub fn is_observer_deallocated(&self) -> bool {
        matches!(&self.observer, Observer::Object { weak, .. } if weak.0.upgrade().is_none())
    }

    /// Cancels the observation and removes it from the observed object's registry.
    pub fn stop_observing(&self) {
        if let Some(object) = self.object.0.upgrade()
            && let Some(registry) = Registry::from_object(&object)
        {
            registry.remove_observation(self);
        }
        self.cancel_subscriptions();
    }

    pub fn cancel_subscriptions(&self) {
        self.replace_subscriptions(CANCELLED, Vec::new());
    }

    /// Subscribes to the objects that are currently on the key path (*subscribe-before-read*).
    pub fn update_subscriptions(self: &Arc<Self>) -> Result<()> {
        let Some(object) = self.object.0.upgrade() else {
            return Ok(());
        };
        // ORDERING: the registry's lock orders a walk that a change triggers after this increment.
        let walk_number = self.walk_count.fetch_add(1, Relaxed) + 1;
        let mut walker = DependencyWalker::new(self);
        let result = walker.subscribe_key_path(&object, self.path(), false);
        self.replace_subscriptions(walk_number, walker.handles);
        result.map_err(|error| kvc::add_key_path_context(self.path(), error))
    }

    /// Keeps the subscriptions of the later walk and removes those of the other.
    fn replace_subscriptions(&self, walk_number: u64, mut handles: Vec<SubscriptionHandle>) {
        let mut current = self.handles.lock();
        if self.active_walk.fetch_max(walk_number, Relaxed) < walk_number {
            std::mem::swap(&mut *current, &mut handles);
        }
        drop(current);
        handles
            .into_iter()
            .for_each(|handle| handle.unsubscribe(self));
    }

    /// Calls `callback` on the observed object, unless the observation is cancelled or the object
    /// is deallocated. The object is usually `changed`, which the caller keeps alive.
    #[inline]
    fn with_observed_object<R: Default>(
        &self,
        changed: &Object,
        callback: impl FnOnce(&Object) -> Result<R>,
    ) -> Result<R> {
        if self.active_walk.load(Relaxed) == CANCELLED {
            Ok(R::default())
        } else if changed.id().to_word() == self.address {
            callback(changed)
        } else {
            self.object
                .0
                .upgrade()
                .map_or(Ok(R::default()), |object| callback(&object))
        }
    }

    /// Returns the value at the key path, with `NSNull` for nil, if the observer requested
    /// `option`.
    fn get_value_if_requested(&self, option: Options, object: &Object) -> Result<Option<Retained>> {
        if !self.options.contains(option) {
            return Ok(None);
        }
        self.check_getter(object, self.path())?;
        let message = if self.is_single_key {
            &kvc::VALUE_FOR_KEY
        } else {
            &kvc::VALUE_FOR_PATH
        };
        Ok(Some(kvc::unwrap_or_null(object.send(message, &self.path)?)))
    }

    /// Sends the prior notification, if requested, and returns the old value for
    /// [`Self::did_change`].
    pub fn will_change(&self, changed: &Object) -> Result<Option<Shared>> {
        self.with_observed_object(changed, |object| {
            let old = self.get_value_if_requested(Options::OLD, object)?;
            if self.options.contains(Options::PRIOR) {
                self.notify_observer(object, old.as_deref(), None, true)?;
            }
            // SAFETY: `old` stays on this thread, unless the object is deallocated during the
            // change.
            Ok(old.map(|old| unsafe { Shared::new(old) }))
        })
    }

    pub fn did_change(&self, changed: &Object, old: Option<&Object>) -> Result<()> {
        self.with_observed_object(changed, |object| {
            self.notify_observer(
                object,
                old,
                self.get_value_if_requested(Options::NEW, object)?,
                false,
            )
        })
    }

    fn notify_observer(
        &self,
        object: &Object,
        old: Option<&Object>,
        new: Option<Retained>,
        is_prior: bool,
    ) -> Result<()> {
        let (observer, context) = match &self.observer {
            Observer::Closure { callback, .. } => return callback(old, new.as_deref()),
            Observer::Object { weak, context, .. } => (weak.0.upgrade(), *context),
        };
        let Some(observer) = observer else {
            self.stop_observing();
            return Ok(());
        };
        let (kind, old, new) = super::splice::get_splice_change(self.id(), self.options, is_prior)
            .unwrap_or_else(|| (1, old.map(Retained::new), new));
        let entries: [(&'static Literal, _); _] = [
            (
                NSKeyValueChangeKindKey,
                Some(Retained::erase(NSNumber::new(kind))),
            ),
            (NSKeyValueChangeNewKey, new),
            (NSKeyValueChangeOldKey, old),
            (
                NSKeyValueChangeNotificationIsPriorKey,
                is_prior.then(|| Retained::erase(NSNumber::new(true))),
            ),
        ];
        let keep_if_present = |(key, value): (&'static Literal, Option<_>)| {
            Some((Retained::new(key.object()), value?))
        };
        // Collect the entries first, so that the dictionary is allocated at its final size.
        let entries: SmallVec<_, 4> = entries.into_iter().filter_map(keep_if_present).collect();
        let change = NSDictionary::new(entries)?;
        let context = std::ptr::with_exposed_provenance_mut(context);
        observer.send(&OBSERVE, (&self.path, object, &change, context))
    }
}
