//! `NSNotification` and `NSNotificationCenter`. Nothing is called or released under the lock.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ext::object::{self, Id};
use crate::ext::sync::Relaxed;
use crate::foundation::action::{Action, ActionBlock};
use crate::foundation::declare::{Singleton, intern_protocol};
use crate::foundation::exception::retain_shared_object;
use crate::foundation::kvo::WeakObject;
use crate::foundation::lock::Lock;
use crate::foundation::object::{ALLOC, COPY, NS_OBJECT, Zone, retain_as_shared};
use crate::foundation::observer_index::{ObserverIndex, Registration};
use crate::foundation::raw::Performable;
use crate::foundation::{
    NSMutableString, NSString, OriginalMethods, UnretainedId, require_non_nil,
};
use crate::{Class, Instance, Message, Object, Result, Retained, Shared, Weak};

class!(static NS_NOTIFICATION: Notification = "NSNotification");
class!(static NS_NOTIFICATION_CENTER: Lock<Observers> = "NSNotificationCenter");

// SAFETY: a compiled `postNotification:` has this signature by convention.
static POST: Message<Retained> = unsafe { Message::foreign("postNotification:") };
static POST_METHOD: OriginalMethods = OriginalMethods::new();

type Center = Instance<Lock<Observers>>;
type NotificationObject = Instance<Notification>;
type Name = Option<Retained<NSString>>;

/// The sender address of a registration for every sender.
const ANY_SENDER: usize = 0;

struct Notification {
    /// Immutable.
    name: Retained<NSString>,
    sender: Sender,
    info: Option<Shared>,
}

enum Sender {
    Retained(Option<Shared>),
    /// The address of an object that posts from its `-dealloc`. The notification can outlive it, in
    /// an autorelease pool for example, and so must not release it.
    Deallocating(usize),
}

impl Sender {
    fn new(sender: Option<&Object>) -> Sender {
        match sender {
            // SAFETY: `sender` is borrowed, so it stays allocated during this call.
            Some(sender) if unsafe { object::retain_count(sender.id()) } == 0 => {
                Sender::Deallocating(sender.id().to_word())
            }
            _ => Sender::Retained(sender.map(retain_as_shared)),
        }
    }

    fn address(&self) -> usize {
        match self {
            Sender::Retained(sender) => get_address(sender.as_deref()),
            Sender::Deallocating(address) => *address,
        }
    }
}

fn get_address(object: Option<&Object>) -> usize {
    object.map_or(ANY_SENDER, |object| object.id().to_word())
}

fn create_notification(
    name: Option<&NSString>,
    sender: Option<&Object>,
    info: Option<&Object>,
) -> Result<Retained<NotificationObject>> {
    let name = require_non_nil(name, "the name of a notification")?;
    NS_NOTIFICATION.get().create(Notification {
        name: match NSMutableString::of(name) {
            Some(_) => Retained::cast(name.send(&COPY, ())?)?,
            None => Retained::new(name),
        },
        sender: Sender::new(sender),
        info: info.map(retain_as_shared),
    })
}

enum Observer {
    Weak(WeakObject),
    /// The token of a block observer, which the caller need not keep.
    Token(Shared),
}

struct Entry {
    registration: Registration<Arc<str>>,
    observer: Observer,
    action: Action,
    /// Lets one observer remove another that a post in progress has not notified yet.
    is_removed: AtomicBool,
}

type Entries = Arc<[Arc<Entry>]>;
/// The entries of each topic that a notification matches.
type Recipients = SmallVec<Entries, 4>;

/// The entries for one name and sender, by sequence number.
#[derive(Default)]
struct Topic {
    entries: BTreeMap<u64, Arc<Entry>>,
    /// A copy of `entries` that posts share until the next change.
    snapshot: OnceBox<Entries>,
}

impl Topic {
    fn get_snapshot(&self) -> Entries {
        let create = || Box::new(self.entries.values().cloned().collect());
        self.snapshot.get_or_init(create).clone()
    }
}

/// Indexed by sender address. No topic is empty.
type Topics = FxHashMap<usize, Topic>;

#[derive(Default)]
struct Observers {
    last_sequence: u64,
    index: ObserverIndex<Arc<str>, Arc<Entry>>,
    /// No value is empty.
    by_name: HashMap<Arc<str>, Topics, foldhash::fast::RandomState>,
    for_any_name: Topics,
}

impl Observers {
    /// Applies `update` to the entries of the topic of `registration`.
    fn update_topic(
        &mut self,
        registration: &Registration<Arc<str>>,
        update: impl FnOnce(&mut BTreeMap<u64, Arc<Entry>>),
    ) {
        let topics = match &registration.name {
            Some(name) => self.by_name.entry(name.clone()).or_default(),
            None => &mut self.for_any_name,
        };
        let topic = topics.entry(registration.tag).or_default();
        topic.snapshot = OnceBox::new();
        update(&mut topic.entries);
        if topic.entries.is_empty() {
            topics.remove(&registration.tag);
        }
        if let Some(name) = registration.name.as_ref().filter(|_| topics.is_empty()) {
            self.by_name.remove(name);
        }
    }

    /// The caller's reference keeps `entry` from being dropped under the lock.
    fn remove_entry(&mut self, entry: &Entry) {
        let registration = &entry.registration;
        if self.index.remove(registration).is_some() {
            entry.is_removed.store(true, Relaxed);
            self.update_topic(registration, |entries| {
                _ = entries.remove(&registration.sequence)
            });
        }
    }

    fn find_recipients(&self, name: &str, sender: usize) -> Recipients {
        let mut recipients = SmallVec::new();
        for topics in self
            .by_name
            .get(name)
            .into_iter()
            .chain([&self.for_any_name])
        {
            recipients.extend(topics.get(&ANY_SENDER).map(Topic::get_snapshot));
            if sender != ANY_SENDER {
                recipients.extend(topics.get(&sender).map(Topic::get_snapshot));
            }
        }
        recipients
    }
}

fn share_name(name: Option<&NSString>) -> Option<Arc<str>> {
    name.map(|name| name.with_str(|name| name.into()))
}

fn add_observer(
    center: &Center,
    observer: &Object,
    name: Option<&NSString>,
    sender: Option<&Object>,
    action: Action,
) {
    let (address, name) = (observer.id().to_word(), share_name(name));
    let observer = match action {
        Action::Send(_) => Observer::Weak(WeakObject(Weak::new(observer))),
        Action::Call(_) => Observer::Token(retain_as_shared(observer)),
    };
    let mut observers = center.lock();
    observers.last_sequence += 1;
    let (tag, sequence) = (get_address(sender), observers.last_sequence);
    let registration = Registration {
        observer: address,
        name,
        tag,
        sequence,
    };
    let entry = Arc::new(Entry {
        registration,
        observer,
        action,
        is_removed: AtomicBool::new(false),
    });
    observers.update_topic(&entry.registration, |entries| {
        _ = entries.insert(sequence, entry.clone())
    });
    let sweep_candidates = observers.index.insert(&entry.registration, entry.clone());
    drop(observers);
    for entry in sweep_candidates {
        if matches!(&entry.observer, Observer::Weak(weak) if weak.0.upgrade().is_none()) {
            center.lock().remove_entry(&entry);
        }
    }
}

fn remove_observer(
    center: &Center,
    observer: Option<&Object>,
    name: Option<&NSString>,
    sender: Option<&Object>,
) {
    let (name, sender) = (share_name(name), sender.map(|sender| sender.id().to_word()));
    let mut observers = center.lock();
    let entries = observers
        .index
        .find_all(get_address(observer), name, sender);
    entries
        .iter()
        .for_each(|entry| observers.remove_entry(entry));
    drop(observers);
}

fn find_recipients(center: &Center, name: &NSString, sender: usize) -> Recipients {
    name.with_str(|name| center.read().find_recipients(name, sender))
}

/// Implements `-postNotificationName:object:userInfo:`. Unless `-postNotification:` is overridden,
/// it is not sent, and a notification without recipients is not created.
fn post_named_notification(
    center: &Center,
    name: Option<&NSString>,
    sender: Option<&Object>,
    info: Option<&Object>,
) -> Result<()> {
    let is_original =
        NS_NOTIFICATION_CENTER.is_exact_class(center.object().isa()) && POST_METHOD.are_current();
    match name
        .filter(|_| is_original)
        .map(|name| find_recipients(center, name, get_address(sender)))
    {
        Some(recipients) if recipients.is_empty() => Ok(()),
        Some(recipients) => notify_recipients(
            center,
            &recipients,
            &*create_notification(name, sender, info)?,
        ),
        None => center.send(&POST, create_notification(name, sender, info)?.object()),
    }
}

fn notify_recipients(
    center: &Center,
    recipients: &[Entries],
    notification: &NotificationObject,
) -> Result<()> {
    let notify = |entry: &Arc<Entry>| match &entry.observer {
        _ if entry.is_removed.load(Relaxed) => Ok(()),
        Observer::Token(token) => entry.action.invoke(token, notification.object()),
        Observer::Weak(weak) => match weak.0.upgrade() {
            Some(observer) => entry.action.invoke(&observer, notification.object()),
            None => {
                center.lock().remove_entry(entry);
                Ok(())
            }
        },
    };
    if let [entries] = recipients {
        return entries.iter().try_for_each(notify);
    }
    let mut entries =
        SmallVec::<_, 16>::from_iter(recipients.iter().flat_map(|entries| entries.iter()));
    entries.sort_by_key(|entry| entry.registration.sequence);
    entries.into_iter().try_for_each(notify)
}

pub fn define_classes() -> Result<()> {
    NS_NOTIFICATION.define_class(NS_OBJECT.class(), |class| {
        methods! { class.adopt(intern_protocol(c"NSCopying"));
            "+notificationWithName:object:" (_: Class, name: Name, sender: Option<Retained>) -> Retained<NotificationObject> {
                create_notification(name, sender, None)?
            }
            "+notificationWithName:object:userInfo:" (_: Class, name: Name, sender: Option<Retained>, info: Option<Retained>) -> Retained<NotificationObject> {
                create_notification(name, sender, info)?
            }
            "-name" (receiver: &NotificationObject) -> Retained<NSString> { receiver.name.clone() }
            "-object" (receiver: &NotificationObject) -> UnretainedId { UnretainedId(Id::from_word(receiver.sender.address()).0) }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
            "-userInfo" (receiver: &NotificationObject) -> Option<Retained> { retain_shared_object(&receiver.info) }
        }
    })?;
    NS_NOTIFICATION_CENTER.define_class(NS_OBJECT.class(), |class| {
        static DEFAULT: Singleton<Lock<Observers>> = Singleton::new();
        methods! { class.default_state(Lock::default);
            "+defaultCenter" (_: Class) -> Retained<Center> { DEFAULT.get_retained(&NS_NOTIFICATION_CENTER)? }
            "-addObserver:selector:name:object:" (
                receiver: &Center, observer: Option<Retained>, sel: Performable, name: Name, sender: Option<Retained>
            ) {
                add_observer(receiver, require_non_nil(observer, "the observer")?, name, sender, Action::from_selector(sel)?)
            }
            "-addObserverForName:object:queue:usingBlock:" (
                receiver: &Center, name: Name, sender: Option<Retained>, _: Option<Retained>, block: ActionBlock
            ) -> Retained {
                let token = NS_OBJECT.class().send(&ALLOC, ())?;
                add_observer(receiver, &token, name, sender, Action::from_block(block)?);
                token
            }
            "-removeObserver:" (receiver: &Center, observer: Option<Retained>) { remove_observer(receiver, observer, None, None) }
            "-removeObserver:name:object:" (receiver: &Center, observer: Option<Retained>, name: Name, sender: Option<Retained>) {
                remove_observer(receiver, observer, name, sender)
            }
            "-postNotification:" (receiver: &Center, notification: Option<Retained<NotificationObject>>) {
                let notification = require_non_nil(notification, "the notification")?;
                notify_recipients(receiver, &find_recipients(receiver, &notification.name, notification.sender.address()), notification)?
            }
            "-postNotificationName:object:" (receiver: &Center, name: Name, sender: Option<Retained>) {
                post_named_notification(receiver, name, sender, None)?
            }
            "-postNotificationName:object:userInfo:" (receiver: &Center, name: Name, sender: Option<Retained>, info: Option<Retained>) {
                post_named_notification(receiver, name, sender, info)?
            }
        }
    })?;
    POST_METHOD.record(&[NS_NOTIFICATION_CENTER.class()], &[POST.sel()]);
    Ok(())
}
