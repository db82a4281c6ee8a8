//! Key-value observing.
//!
//! An [`Observation`] adds a subscription for each object and key that its value depends on to that
//! object's [`Registry`]. An object that has subscriptions is isa-swizzled to a subclass whose
//! setters send change notifications; see [`kvo_subclass`].
//!
//! - *kvo-registry-lock*: A registry's lock protects its subscriptions, its pending changes, and
//!   updates of its object's `isa`. No user code runs under it (P5).
//! - *notify-subscribed-at-will-change*: A change is reported to the observations that were
//!   subscribed at will-change time and have not been cancelled since. A notification in progress
//!   on another thread may still arrive, so the observer is referenced weakly and retained for each
//!   notification.
//! - *subscribe-before-read*: A key is subscribed to before its value is read. Any later change of
//!   that value therefore starts a new dependency walk, and the walk that started last wins.
//! - *dead-observer-expires*: An observation is eventually stopped automatically after its observer
//!   begins deallocation.

mod dependency_walker;
mod kvo_subclass;
mod observation;
mod registry;
mod splice;

use std::ffi::c_void;
use std::mem::DropGuard;

pub use observation::{Observation, Observer, Options};
pub use registry::WeakObject;

use super::exception::{create_invalid_argument_error, raise};
use super::kvc::{capitalize_first, require_key};
use super::object::{NS_OBJECT, describe_to_string};
use super::{NSSet, NSString, raw};
use crate::ext::exception::catch_exception;
use crate::ext::object::Id;
use crate::ext::send::{RawResult, send_raw};
use crate::{Class, ClassBuilder, Message, Object, Result, Retained, Sel, Weak};
pub use kvo_subclass::KvoSubclass;
use registry::Registry;

constants! {
    pub NSKeyValueChangeKindKey = c"kind";
    pub NSKeyValueChangeNewKey = c"new";
    pub NSKeyValueChangeOldKey = c"old";
    pub NSKeyValueChangeNotificationIsPriorKey = c"notificationIsPrior";
}

// SAFETY: a compiled `willChangeValueForKey:` has this signature by convention.
static WILL_CHANGE: Message<Retained> = unsafe { Message::foreign("willChangeValueForKey:") };
// SAFETY: a compiled `didChangeValueForKey:` has this signature by convention.
static DID_CHANGE: Message<Retained> = unsafe { Message::foreign("didChangeValueForKey:") };
// SAFETY: a compiled `automaticallyNotifiesObserversForKey:` has this signature by convention.
static IS_AUTOMATIC: Message<Retained, bool> =
    unsafe { Message::foreign("automaticallyNotifiesObserversForKey:") };

/// Runs `change`, between will-change and did-change messages if `object` is observed. Exceptions
/// propagate.
#[inline]
fn with_change_notification<R>(object: &Object, key: &NSString, change: impl FnOnce() -> R) -> R {
    let Some(registry) = Registry::from_object(object) else {
        return change();
    };
    // SAFETY: `object` is live, and both methods take one object argument, the key.
    let send = |message: &Message<Retained>| unsafe {
        send_raw::<()>(object.id(), message.sel(), (key.id(),));
    };
    send(&WILL_CHANGE);
    let abort_guard = DropGuard::new((), |()| registry.discard_change(key));
    let result = change();
    DropGuard::dismiss(abort_guard);
    send(&DID_CHANGE);
    result
}

/// Runs a `change` that bypasses the setter, and sends the notifications that a setter would.
pub fn with_automatic_notification(
    object: &Object,
    key: &NSString,
    change: impl FnOnce() -> Result<()>,
) -> Result<()> {
    if Registry::from_object(object).is_none() || !object.class().send(&IS_AUTOMATIC, key)? {
        return change();
    }
    catch_exception(|| with_change_notification(object, key, || raw::unwrap_or_throw(change())))
}

/// Sends the selector named `prefix` plus the capitalized `key`, if `class` responds to it.
///
/// # Safety
///
/// A compiled class method with that name takes no arguments and returns an `R`.
unsafe fn send_per_key_message<R: RawResult>(
    class: Class,
    prefix: &str,
    key: &NSString,
) -> Result<Option<R>> {
    let name = std::ffi::CString::new(prefix.to_owned() + &capitalize_first(&key.to_string()));
    let sel = name.ok().and_then(|name| Sel::find(&name));
    sel.filter(|&sel| class.object().responds_to(sel))
        .map_or(Ok(None), |sel| {
            // SAFETY: a class is a live object, and the caller guarantees the signature.
            catch_exception(|| unsafe { send_raw(class.into(), sel, ()) })
        })
}

fn remove_observer(
    object: &Object,
    observer: Option<&Object>,
    path: &NSString,
    context: Option<*mut c_void>,
) -> Result<()> {
    let address = observer.map_or(Id::NIL, Object::id).to_word();
    let (shared_path, context) = (
        path.with_str(|path| path.into()),
        context.map(<*mut c_void>::addr),
    );
    let registry = Registry::from_object(object).filter(|_| observer.is_some());
    match registry
        .and_then(|registry| registry.remove_latest_observation(address, shared_path, context))
    {
        Some(observation) => observation.cancel_subscriptions(),
        // The observation may have stopped automatically (*dead-observer-expires*).
        None if observer.is_some_and(|observer| Weak::new(observer).upgrade().is_none()) => {}
        None => Err(raise(
            "NSRangeException",
            format_args!(
                "cannot remove the observer {observer} for the key path {path} from {object:?}, \
                 because it is not registered as an observer",
                observer = observer.map_or("nil".into(), |observer| format!("{observer:?}")),
            ),
        ))?,
    }
    Ok(())
}

/// Adds the methods of `NSObject`.
pub fn add_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    methods! { class;
        "-addObserver:forKeyPath:options:context:" (
            receiver: &Object,
            observer: Option<Retained>, path: Option<Retained<NSString>>, options: usize, context: *mut c_void
        ) {
            let observer = observer.ok_or_else(|| create_invalid_argument_error("the observer is nil"))?;
            let (observer, path) = (Observer::from_object(observer, context), require_key(path)?.to_string());
            Observation::start_observing(receiver, &path, Options::from_bits_truncate(options), observer)?;
        }
        "-removeObserver:forKeyPath:" (
            receiver: &Object, observer: Option<Retained>, path: Option<Retained<NSString>>
        ) {
            remove_observer(receiver, observer, require_key(path)?, None)?
        }
        "-removeObserver:forKeyPath:context:" (
            receiver: &Object, observer: Option<Retained>, path: Option<Retained<NSString>>, context: *mut c_void
        ) {
            remove_observer(receiver, observer, require_key(path)?, Some(context))?
        }
        "-observeValueForKeyPath:ofObject:change:context:" (
            receiver: &Object, path: Retained, _: Option<Retained>, _: Option<Retained>, _: *mut c_void
        ) {
            let (observer, path) = (describe_to_string(receiver)?, describe_to_string(path)?);
            Err(raise("NSInternalInconsistencyException", format_args!(
                "{observer} received a change notification for the key path {path}, but does not implement \
                 -observeValueForKeyPath:ofObject:change:context:"
            )))?
        }
        "-mutableArrayValueForKey:" (receiver: &Object, key: Option<Retained<NSString>>) -> Retained {
            splice::create_array_proxy(receiver, require_key(key)?)?
        }
        "-willChangeValueForKey:" (receiver: &Object, key: Option<Retained<NSString>>) {
            if let Some(registry) = Registry::from_object(receiver) {
                require_key(key)?.with_str(|key| registry.will_change(receiver, key))?;
            }
        }
        "-didChangeValueForKey:" (receiver: &Object, key: Option<Retained<NSString>>) {
            if let Some(registry) = Registry::from_object(receiver) {
                require_key(key)?.with_str(|key| registry.did_change(receiver, key))?;
            }
        }
        "+automaticallyNotifiesObserversForKey:" (class: Class, key: Option<Retained<NSString>>) -> bool {
            // SAFETY: by convention this method returns a `BOOL`.
            unsafe { send_per_key_message::<u8>(class, "automaticallyNotifiesObserversOf", require_key(key)?) }? != Some(0)
        }
        "+keyPathsForValuesAffectingValueForKey:" (class: Class, key: Option<Retained<NSString>>) -> Option<Retained> {
            // SAFETY: by convention this method returns an object or nil.
            match unsafe { send_per_key_message(class, "keyPathsForValuesAffecting", require_key(key)?) }? {
                // SAFETY: the result is nil, or lives at least until the next send.
                Some(paths) => unsafe { Object::from_id(paths) }.map(Retained::new),
                None => Some(Retained::erase(NSSet::new::<Object>([])?)),
            }
        }
    }
}

pub fn define_classes() -> Result<()> {
    kvo_subclass::register_disposal_hooks();
    splice::define_class()?;
    registry::REGISTRY.define_class(NS_OBJECT.class(), |class| class)
}
