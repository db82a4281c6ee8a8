//! Subscribes an observation to every object and key that its value depends on.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{IS_AUTOMATIC, KvoSubclass, Observation, Registry};
use crate::ext::object::Id;
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::kvc::{self, Key};
use crate::foundation::object::NS_OBJECT;
use crate::foundation::recursion_limit::DepthLimiter;
use crate::foundation::{NSMutableDictionary, NSSet, NSString};
use crate::{Instance, Message, Object, Result, Retained, Weak};

// SAFETY: a compiled `keyPathsForValuesAffectingValueForKey:` has this signature by convention.
static AFFECTING_KEY_PATHS: Message<Retained, Option<Retained<NSSet>>> =
    unsafe { Message::foreign("keyPathsForValuesAffectingValueForKey:") };

/// The maximum length of a chain of dependent keys.
const MAX_DEPTH: usize = 256;

/// The observation's handle to a subscription.
pub struct SubscriptionHandle {
    registry: Weak<Instance<Registry>>,
    key: Arc<str>,
    /// Whether the observation also has subscriptions on this key's value.
    has_subpath: bool,
}

impl SubscriptionHandle {
    pub fn unsubscribe(self, observation: &Observation) {
        if let Some(registry) = self.registry.upgrade() {
            registry.remove_subscription(&self.key, observation, self.has_subpath);
        }
    }
}

/// One traversal that creates an observation's subscriptions.
pub struct DependencyWalker<'a> {
    observation: &'a Arc<Observation>,
    pub handles: Vec<SubscriptionHandle>,
    /// Each (object, key, `has_subpath`) is visited once, however many keys depend on it. The object
    /// is retained, so that its address is not reused.
    visited: FxHashMap<(Id, Arc<str>, bool), Retained>,
    depth: DepthLimiter,
}

impl<'a> DependencyWalker<'a> {
    pub fn new(observation: &'a Arc<Observation>) -> Self {
        DependencyWalker {
            observation,
            handles: Vec::new(),
            visited: FxHashMap::default(),
            depth: DepthLimiter::new(MAX_DEPTH),
        }
    }

    /// Subscribes to each key of `path`, starting at `object`. `has_subpath` is `true` if the value
    /// that depends on `path` has subscriptions of its own.
    pub fn subscribe_key_path(
        &mut self,
        object: &Object,
        mut path: &str,
        has_subpath: bool,
    ) -> Result<()> {
        let mut object = Retained::new(object);
        while let Some((key, rest)) = kvc::split_key_path(path)? {
            self.subscribe_key(&object, key, true)?;
            self.observation.check_getter(&object, key)?;
            let Some(next) = kvc::send_value_for_key(&object, key)? else {
                return Ok(());
            };
            (object, path) = (next, rest);
        }
        self.subscribe_key(&object, path, has_subpath)
    }

    /// Subscribes to `key` of `object` and to the key paths that it depends on.
    fn subscribe_key(&mut self, object: &Object, key: &str, has_subpath: bool) -> Result<()> {
        let (key, class) = (Arc::<str>::from(key), object.class());
        let node = (object.id(), key.clone(), has_subpath);
        if !object.is_kind_of(NS_OBJECT.class())
            || self.visited.insert(node, Retained::new(object)).is_some()
        {
            return Ok(());
        }
        let Some(registry) = Registry::get_or_create(object)? else {
            return Ok(());
        };
        self.depth.enter_level().map_err(|error| {
            create_invalid_argument_error(format_args!(
                "the chain of dependent keys exceeds {} keys at {key}",
                error.depth
            ))
        })?;
        let name = NSString::new(&key);
        let kvo_subclass = prepare_setter(object, &key, &name)?;
        registry.add_subscription(object, &key, self.observation, has_subpath, kvo_subclass)?;
        self.handles.push(SubscriptionHandle {
            registry: Weak::new(registry),
            key,
            has_subpath,
        });

        if let Some(paths) = class.non_meta().send(&AFFECTING_KEY_PATHS, &name)? {
            for path in paths.members()?.keys() {
                self.subscribe_key_path(
                    object,
                    &path.cast::<NSString>()?.to_string(),
                    has_subpath,
                )?;
            }
        }
        // An error ends the walk, so only success leaves the level.
        self.depth.leave_level();
        Ok(())
    }
}

/// Returns the KVO subclass that `object` needs for `key`, after overriding the setter in it.
fn prepare_setter(object: &Object, key: &str, name: &NSString) -> Result<Option<KvoSubclass>> {
    let class = object.class();
    if class.is_meta() {
        return Ok(None);
    }
    if NSMutableDictionary::of(object).is_some() && class.send(&IS_AUTOMATIC, name)? {
        let kvo_subclass = KvoSubclass::get_or_create(class)?;
        kvo_subclass.override_dictionary_mutators()?;
        return Ok(Some(kvo_subclass));
    }
    match Key::find_setter_by_name(key, class)? {
        Some(setter) if class.send(&IS_AUTOMATIC, name)? => {
            let kvo_subclass = KvoSubclass::get_or_create(class)?;
            kvo_subclass.override_setter(setter, key)?;
            Ok(Some(kvo_subclass))
        }
        _ => Ok(None),
    }
}
