//! The methods of `NSObject` that a class overrides to change how it is archived, and the tables
//! that rename classes.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::ENCODE;
use super::coder::find_value_class;
use crate::ext::object::Id;
use crate::foundation::lock::Lock;
use crate::foundation::object::{NS_OBJECT, get_reported_class};
use crate::foundation::{NSArray, NSString};
use crate::{Class, ClassBuilder, Imp, Message, Object, Result, Retained, Sel};

pub type CoderMessage = Message<Option<Retained>, Option<Retained>>;

// SAFETY: a compiled `class` has this signature by convention.
static CLASS: Message<(), Class> = unsafe { Message::foreign("class") };
// SAFETY: a compiled `classForCoder` has this signature by convention.
static CLASS_FOR_CODER: Message<(), Option<Class>> = unsafe { Message::foreign("classForCoder") };
// SAFETY: a compiled `classForKeyedArchiver` has this signature by convention.
static CLASS_FOR_ARCHIVER: Message<(), Option<Class>> =
    unsafe { Message::foreign("classForKeyedArchiver") };
// SAFETY: a compiled `replacementObjectForCoder:` has this signature by convention.
static REPLACEMENT_FOR_CODER: CoderMessage =
    unsafe { Message::foreign("replacementObjectForCoder:") };
// SAFETY: a compiled `replacementObjectForKeyedArchiver:` has this signature by convention.
static REPLACEMENT_FOR_ARCHIVER: CoderMessage =
    unsafe { Message::foreign("replacementObjectForKeyedArchiver:") };
// SAFETY: a compiled `awakeAfterUsingCoder:` has this signature by convention.
pub static AWAKE: CoderMessage = unsafe { Message::foreign("awakeAfterUsingCoder:") };
// SAFETY: a compiled `classForKeyedUnarchiver` has this signature by convention.
pub static CLASS_FOR_UNARCHIVER: Message<(), Option<Class>> =
    unsafe { Message::foreign("classForKeyedUnarchiver") };
// SAFETY: a compiled `classFallbacksForKeyedArchiver` has this signature by convention.
pub static CLASS_FALLBACKS: Message<(), Option<Retained<NSArray>>> =
    unsafe { Message::foreign("classFallbacksForKeyedArchiver") };

/// The original IMPs of `NSObject` for the methods that affect encoding.
static DEFAULT_IMPS: OnceLock<[(Sel, Option<Imp>); 5]> = OnceLock::new();
static DEFAULT_AWAKE: OnceLock<Option<Imp>> = OnceLock::new();

fn find_imp(class: Class, sel: Sel) -> Option<Imp> {
    class.method(sel).map(|method| method.load_imp())
}

pub fn record_default_imps() {
    let selectors = [
        CLASS.sel(),
        CLASS_FOR_CODER.sel(),
        CLASS_FOR_ARCHIVER.sel(),
        REPLACEMENT_FOR_CODER.sel(),
        REPLACEMENT_FOR_ARCHIVER.sel(),
    ];
    DEFAULT_AWAKE.get_or_init(|| find_imp(NS_OBJECT.class(), AWAKE.sel()));
    DEFAULT_IMPS.get_or_init(|| selectors.map(|sel| (sel, find_imp(NS_OBJECT.class(), sel))));
}

/// Returns `true` if `-awakeAfterUsingCoder:` returns the receiver for instances of `class`.
pub fn has_default_awake(class: Class) -> bool {
    find_imp(class, AWAKE.sel()) == DEFAULT_AWAKE.get().copied().flatten()
}

/// Returns `true` if `class` has the method of `ancestor` for `sel`. Runs no user code.
pub fn inherits_method(class: Class, ancestor: Class, sel: Sel) -> bool {
    find_imp(class, sel) == find_imp(ancestor, sel)
}

/// Returns `true` if `class` is a subclass of a value class with its own `-encodeWithCoder:`.
fn has_custom_value_coding(class: Class) -> bool {
    find_value_class(class).is_some_and(|base| !inherits_method(class, base, ENCODE.sel()))
}

/// Returns `false` if every instance of `class` is archived as itself, by its class's default rule.
pub fn has_encoding_overrides(class: Class) -> bool {
    let mut defaults = DEFAULT_IMPS.get().into_iter().flatten();
    defaults.any(|&(sel, imp)| find_imp(class, sel) != imp) || has_custom_value_coding(class)
}

/// Returns the object to archive instead of `object`, which may have another root class.
pub fn get_replacement(object: &Object, coder: Option<&Object>) -> Result<Option<Retained>> {
    let mut messages = [&REPLACEMENT_FOR_ARCHIVER, &REPLACEMENT_FOR_CODER].into_iter();
    match messages.find(|message| object.responds_to(message.sel())) {
        Some(message) => object.send(message, coder),
        None => Ok(Some(Retained::new(object))),
    }
}

/// Returns the class to archive `object` as.
pub fn get_archived_class(object: &Object) -> Result<Class> {
    let mut messages = [&CLASS_FOR_ARCHIVER, &CLASS_FOR_CODER].into_iter();
    let message = messages.find(|message| object.responds_to(message.sel()));
    let class = message.map_or(Ok(None), |message| object.send(message, ()))?;
    class.map_or_else(|| get_default_class(object), Ok)
}

/// Returns the result of `-class`. As in a class cluster, a subclass of a value class is archived
/// as that class, unless it encodes itself.
fn get_default_class(object: &Object) -> Result<Class> {
    let class = get_reported_class(object)?;
    let value_class = find_value_class(class).filter(|_| !has_custom_value_coding(class));
    Ok(value_class.unwrap_or(class))
}

/// Maps class names to class names. It holds no class, because a class can be disposed of.
#[derive(Default)]
pub struct NameTable(BTreeMap<String, String>);

impl NameTable {
    pub const fn new_shared() -> Lock<NameTable> {
        Lock::new(NameTable(BTreeMap::new()))
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    /// Sets the entry for `name`, or removes it if `mapped_name` is `None`.
    pub fn set(&mut self, name: String, mapped_name: Option<String>) {
        match mapped_name {
            Some(mapped_name) => self.0.insert(name, mapped_name),
            None => self.0.remove(&name),
        };
    }
}

extern "C" fn return_receiver(receiver: Id, _: Sel) -> Id {
    receiver
}

/// Adds the default implementations to `NSObject`.
pub fn add_default_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    // SAFETY: `return_receiver` returns an object and ignores its argument. `-awakeAfterUsingCoder:`
    // returns the reference that it consumes.
    let class = unsafe {
        class.add_raw_methods(&[
            (
                c"-replacementObjectForCoder:",
                c"@@:@",
                return_receiver as _,
            ),
            (c"-awakeAfterUsingCoder:", c"@@:@", return_receiver as _),
        ])
    };
    methods! { class;
        "-classForCoder" (receiver: &Object) -> Class { get_default_class(receiver)? }
        "-classForKeyedArchiver" (receiver: &Object) -> Option<Class> { receiver.send(&CLASS_FOR_CODER, ())? }
        "-replacementObjectForKeyedArchiver:" (receiver: &Object, coder: Option<Retained>) -> Option<Retained> {
            receiver.send(&REPLACEMENT_FOR_CODER, coder)?
        }
        "+classForKeyedUnarchiver" (class: Class) -> Class { class }
        "+classFallbacksForKeyedArchiver" (_: Class) -> Retained<NSArray> { NSArray::new::<NSString>([]) }
    }
}
