//! `NSCoder`, helpers shared by its two subclasses, and `NSCoding` for the value classes.

use std::ffi::{CStr, CString};

use super::coder_state::CoderState;
use super::decoder::{self, NS_KEYED_UNARCHIVER};
use super::encoder::{self, NS_KEYED_ARCHIVER};
use super::overrides::{has_encoding_overrides, record_default_imps};
use super::placeholder;
use crate::ext::class::lock_runtime;
use crate::ext::object::Id;
use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::coding::error::require_argument;
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::declare::intern_protocol;
use crate::foundation::object::NS_OBJECT;
use crate::foundation::raw::{self, unwrap_or_throw};
use crate::foundation::{
    NSData, NSMutableData, NSMutableString, NSNull, NSNumber, NSString, NSValue,
};
use crate::{Class, Imp, Message, Object, Result, Retained, Sel};

constants! {
    NSKeyedArchiveRootObjectKey = c"root";
    NSInvalidArchiveOperationException = c"NSInvalidArchiveOperationException";
    NSInvalidUnarchiveOperationException = c"NSInvalidUnarchiveOperationException";
}

class!(static NS_CODER: () = "NSCoder");

// SAFETY: a compiled `localizedDescription` has this signature by convention.
static LOCALIZED_DESCRIPTION: Message<(), Retained<NSString>> =
    unsafe { Message::foreign("localizedDescription") };
// SAFETY: a compiled `encodeObject:forKey:` has this signature by convention.
static ENCODE_OBJECT: Message<(Retained, Retained)> =
    unsafe { Message::foreign("encodeObject:forKey:") };
// SAFETY: a compiled `decodeObjectForKey:` has this signature by convention.
static DECODE_OBJECT: Message<Retained, Option<Retained>> =
    unsafe { Message::foreign("decodeObjectForKey:") };
// SAFETY: a compiled `initWithArray:` has this signature by convention.
static INIT_WITH_ARRAY: Initializer = unsafe { Message::foreign("initWithArray:") };
// SAFETY: a compiled `initWithDictionary:` has this signature by convention.
static INIT_WITH_DICTIONARY: Initializer = unsafe { Message::foreign("initWithDictionary:") };
// SAFETY: a compiled `initWithSet:` has this signature by convention.
static INIT_WITH_SET: Initializer = unsafe { Message::foreign("initWithSet:") };
// SAFETY: a compiled `initWithString:` has this signature by convention.
static INIT_WITH_STRING: Initializer = unsafe { Message::foreign("initWithString:") };
// SAFETY: a compiled `initWithData:` has this signature by convention.
static INIT_WITH_DATA: Initializer = unsafe { Message::foreign("initWithData:") };
// SAFETY: a compiled `initWithBytes:objCType:` has this signature by convention.
static INIT_WITH_BYTES: Message<(*const u8, CString), Option<Retained>> =
    unsafe { Message::foreign("initWithBytes:objCType:") };

/// The key under which a value class's `-encodeWithCoder:` stores its contents.
const VALUE_KEY: &str = "$value";

/// Foundation's classes that are archived by their `NSCoding` methods.
const KEYED_VALUE_CLASSES: [&CStr; 10] = [
    c"NSCharacterSet",
    c"NSDate",
    c"NSDateFormatter",
    c"NSError",
    c"NSException",
    c"NSHashTable",
    c"NSSortDescriptor",
    c"NSTimeZone",
    c"NSURL",
    c"NSUUID",
];

type Initializer = Message<Retained, Option<Retained>>;
pub type KeyArgument = Option<Retained>;

#[inline]
pub fn run_with_key<T: Default>(
    coder: &CoderState,
    key: Option<&Object>,
    operation: impl FnOnce(&str) -> CodingResult<T>,
) -> Result<T> {
    coder.run_operation(|| require_argument::<NSString>(key, "a string key")?.with_str(operation))
}

pub fn fail_with_error(coder: &CoderState, error: &Object) -> Result<()> {
    coder.run_operation(|| Err(DataError::new(&*error.send(&LOCALIZED_DESCRIPTION, ())?)))
}

/// Returns the classes that the archive format encodes natively, as records or items. Each precedes
/// its superclass.
pub fn list_value_classes() -> impl Iterator<Item = Class> {
    let collections = CollectionType::ALL.into_iter().flat_map(|shape| {
        [true, false].map(|is_mutable| shape.with_mutability(is_mutable).class())
    });
    [
        NSMutableString::class(),
        NSString::class(),
        NSNumber::class(),
        NSValue::class(),
        NSMutableData::class(),
        NSData::class(),
        NSNull::class(),
    ]
    .into_iter()
    .chain(collections)
}

/// Returns the natively encoded class that `class` is or inherits from.
pub fn find_value_class(class: Class) -> Option<Class> {
    list_value_classes().find(|&value_class| class.is_subclass_of(value_class))
}

pub fn is_keyed_value_class(class: Class) -> bool {
    KEYED_VALUE_CLASSES.contains(&class.name())
}

/// Returns an instance of a value class itself with the contents of `value`.
fn copy_as_value_class(value: &Object) -> Result<Retained> {
    Ok(if let Some(kind) = Collection::from_class(value.class()) {
        kind.create_instance(kind.copy_members(value)?.into_iter())?
    } else if let Some(string) = NSString::of(value) {
        Retained::erase(NSString::from_utf16(&string.to_utf16())?)
    } else if let Some(data) = NSData::of(value) {
        Retained::erase(NSData::new(&data.bytes()[..]))
    } else if let (Some(boxed), None) = (NSValue::of(value), NSNumber::of(value)) {
        Retained::erase(NSValue::from_bytes(&boxed.bytes(), boxed.objc_type())?)
    } else {
        Retained::new(value)
    })
}

/// Initializes `receiver`, an instance of a subclass of a value class, with the contents of `value`.
fn initialize_with_value(receiver: &Object, value: &Object) -> Result<Option<Retained>> {
    let initializer =
        match Collection::from_class(receiver.class()).map(|kind| kind.collection_type) {
            Some(CollectionType::Array) => &INIT_WITH_ARRAY,
            Some(CollectionType::Dictionary) => &INIT_WITH_DICTIONARY,
            Some(CollectionType::Set) => &INIT_WITH_SET,
            None if NSString::of(receiver).is_some() => &INIT_WITH_STRING,
            None if NSData::of(receiver).is_some() => &INIT_WITH_DATA,
            None => {
                let value = value.cast::<NSValue>()?;
                return receiver.send(
                    &INIT_WITH_BYTES,
                    (value.bytes().as_ptr(), value.objc_type()),
                );
            }
        };
    receiver.send(initializer, value)
}

// Coders send these messages only to a subclass that is archived under its own name.

unsafe extern "C-unwind" fn encode_value(receiver: Id, _: Sel, coder: Id) {
    // SAFETY: `receiver` is live and `coder` is nil or live for the duration of this method call.
    let (receiver, coder) = unsafe { (raw::receiver_from_id(receiver), Object::from_id(coder)) };
    let encode = |coder: &Object| {
        let value = match has_encoding_overrides(receiver.isa()) {
            true => copy_as_value_class(receiver)?,
            false => Retained::new(receiver),
        };
        coder.send(&ENCODE_OBJECT, (&value, &NSString::new(VALUE_KEY)))
    };
    unwrap_or_throw(coder.map_or(Ok(()), encode));
}

unsafe extern "C-unwind" fn decode_value(receiver: Id, _: Sel, coder: Id) -> Id {
    // SAFETY: `receiver` is live, `coder` is nil or live, and an initializer consumes its receiver.
    let (receiver, coder) = unsafe {
        (
            Retained::from_retained(raw::receiver_from_id(receiver)),
            Object::from_id(coder),
        )
    };
    let decode = |coder: &Object| {
        // The classes that the caller allows apply to the members of a collection.
        let Some(value) = coder.send(&DECODE_OBJECT, &NSString::new(VALUE_KEY))? else {
            return Ok(None);
        };
        match value.is_kind_of(receiver.class()) {
            true => Ok(Some(value)),
            false => initialize_with_value(&receiver, &value),
        }
    };
    unwrap_or_throw(coder.map_or(Ok(None), decode)).map_or(Id::NIL, Retained::into_id)
}

extern "C" fn supports_secure_coding(_: Id, _: Sel) -> bool {
    true
}

fn add_coding_conformance(class: Class) {
    let protocols = [c"NSCoding", c"NSSecureCoding"].map(intern_protocol);
    let methods: [(Class, &CStr, &CStr, *const ()); _] = [
        (class, c"encodeWithCoder:", c"v@:@", encode_value as _),
        (class, c"initWithCoder:", c"@@:@", decode_value as _),
        (
            class.meta(),
            c"supportsSecureCoding",
            c"C@:",
            supports_secure_coding as _,
        ),
    ];
    let methods = methods
        .map(|(class, name, types, code)| (class, Sel::register(name).with_types(types), code));
    let mut writer = lock_runtime();
    for (class, sel, code) in methods {
        writer.add_method(class, sel, Imp::from_function(code));
    }
    for protocol in protocols {
        writer.add_protocol(class, protocol);
    }
}

pub fn define_classes() -> Result<()> {
    NS_CODER.define_class(NS_OBJECT.class(), |class| {
        methods! { class;
            "-allowsKeyedCoding" (receiver: &Object) -> bool {
                receiver.is_kind_of(NS_KEYED_ARCHIVER.class()) || receiver.is_kind_of(NS_KEYED_UNARCHIVER.class())
            }
            "-requiresSecureCoding" (_: &Object) -> bool { false }
        }
    })?;
    NS_KEYED_ARCHIVER.define_class(NS_CODER.class(), encoder::add_methods)?;
    NS_KEYED_UNARCHIVER.define_class(NS_CODER.class(), decoder::add_methods)?;
    list_value_classes()
        .filter(|class| class.superclass() == Some(NS_OBJECT.class()))
        .for_each(add_coding_conformance);
    record_default_imps();
    placeholder::define_classes()
}
