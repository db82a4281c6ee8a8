//! Key-value coding: access to an object's properties by name, through accessors or ivars.

mod access;
mod collections;
mod key;
mod to_many;

pub use collections::{
    add_array_methods, add_dictionary_methods, add_mutable_dictionary_methods, add_set_methods,
    unwrap_or_null,
};
pub use key::{Accessor, Key, capitalize_first};

use super::exception::{create_invalid_argument_error, raise};
use super::object::{NS_OBJECT, get_reported_class};
use super::recursion_limit::traverse_collection;
use super::{NSArray, NSDictionary, NSNull, NSString};
use crate::ext::class::MethodDisplayName;
use crate::ext::exception::catch_exception;
use crate::{
    Class, ClassBuilder, ClassError, Error, Message, Object, ObjectType, Result, Retained, Sel,
};
use access::{get_value, set_value_for_key, value_for_key};

constants! {
    NSUndefinedKeyException = c"NSUnknownKeyException";
}

type Get = Message<Retained, Option<Retained>>;
type Set = Message<(Option<Retained>, Retained)>;

// SAFETY: a compiled `valueForKey:` has this signature by convention.
pub static VALUE_FOR_KEY: Get = unsafe { Message::foreign("valueForKey:") };
// SAFETY: a compiled `valueForKeyPath:` has this signature by convention.
pub static VALUE_FOR_PATH: Get = unsafe { Message::foreign("valueForKeyPath:") };
// SAFETY: a compiled `valueForUndefinedKey:` has this signature by convention.
static VALUE_FOR_UNDEFINED: Get = unsafe { Message::foreign("valueForUndefinedKey:") };
// SAFETY: a compiled `setValue:forKey:` has this signature by convention.
pub static SET_FOR_KEY: Set = unsafe { Message::foreign("setValue:forKey:") };
// SAFETY: a compiled `setValue:forKeyPath:` has this signature by convention.
pub static SET_FOR_PATH: Set = unsafe { Message::foreign("setValue:forKeyPath:") };
// SAFETY: a compiled `setValue:forUndefinedKey:` has this signature by convention.
static SET_FOR_UNDEFINED: Set = unsafe { Message::foreign("setValue:forUndefinedKey:") };
// SAFETY: a compiled `setNilValueForKey:` has this signature by convention.
static SET_NIL: Message<Retained> = unsafe { Message::foreign("setNilValueForKey:") };

/// Sends `valueForKey:`.
pub fn send_value_for_key(object: &Object, key: &str) -> Result<Option<Retained>> {
    object.send(&VALUE_FOR_KEY, &NSString::new(key))
}

/// Sends `setValue:forKey:`.
pub fn send_set_value(object: &Object, key: &str, value: Option<&Object>) -> Result<()> {
    object.send(&SET_FOR_KEY, (value, &NSString::new(key)))
}

/// Returns the `key` or key path argument, or an `NSInvalidArgumentException` if it is nil.
pub fn require_key(key: Option<&NSString>) -> Result<&NSString> {
    key.ok_or_else(|| create_invalid_argument_error("the key is nil"))
}

/// Returns an error unless `valueForKey:` would call a Rust getter of `object` for `key`.
pub fn require_rust_getter(object: &Object, key: &str) -> Result<()> {
    let class = object.isa();
    // An override, such as a collection's, may pass the key on to any other object.
    let lookup_method = class.method(VALUE_FOR_KEY.sel());
    if lookup_method.is_some_and(|method| !NS_OBJECT.is_exact_class(method.owner())) {
        require_rust_method(class, VALUE_FOR_KEY.sel())?;
    }
    let getter = Key::find_or_intern(key, class).map_or(Ok(None), |key| key.find_getter(class))?;
    let Accessor { sel, .. } = getter.ok_or_else(|| {
        create_invalid_argument_error(format_args!("{class} has no getter for the key {key:?}"))
    })?;
    require_rust_method(class, sel)
}

fn require_rust_method(class: Class, sel: Sel) -> Result<()> {
    match catch_exception(|| class.get_untyped_thunk(sel, false).resolve_signature())? {
        Some(_) => Ok(()),
        None => Err(ClassError::Foreign(MethodDisplayName(class, sel).to_string()).into()),
    }
}

fn create_key_exception(
    name: &str,
    object: &Object,
    message: impl std::fmt::Display,
    key: &NSString,
) -> Error {
    let create = || {
        let (class, address) = (get_reported_class(object)?, object.as_ptr());
        Ok(raise(
            name,
            format_args!("<{class} {address:p}>: {message} the key {key}"),
        ))
    };
    create().unwrap_or_else(|error| error)
}

fn raise_undefined_key(object: &Object, key: Option<&NSString>) -> Result<()> {
    let message = "this class is not key value coding-compliant for";
    Err(create_key_exception(
        "NSUnknownKeyException",
        object,
        message,
        require_key(key)?,
    ))
}

/// Appends the key path `path` to a key-value coding `error`, replacing any partial path.
pub fn add_key_path_context(path: &str, error: Error) -> Error {
    const CONTEXT_PREFIX: &str = " (in the key path ";
    match error.name_and_reason() {
        Some((name, reason)) if reason.starts_with('<') && reason.contains(" the key ") => {
            let reason = reason
                .split_once(CONTEXT_PREFIX)
                .map_or(&*reason, |parts| parts.0);
            raise(&name, format_args!("{reason}{CONTEXT_PREFIX}{path})"))
        }
        _ => error,
    }
}

/// The maximum number of keys in a key path. Each key adds a level of recursion.
const MAX_KEYS: usize = 256;

/// Splits `path` into its first key and the remainder. Returns `None` if it is a single key.
pub fn split_key_path(path: &str) -> Result<Option<(&str, &str)>> {
    if path.matches('.').nth(MAX_KEYS - 1).is_some() {
        return Err(create_invalid_argument_error(format_args!(
            "a key path may have at most {MAX_KEYS} keys"
        )));
    }
    Ok(path.split_once('.'))
}

/// Calls `on_last_key` if `path` is a single key. Otherwise calls `on_subpath` with the value of
/// the first key and the rest of `path`.
fn traverse_key_path<R: Default>(
    object: &Object,
    path: &NSString,
    on_last_key: impl FnOnce() -> Result<R>,
    on_subpath: impl FnOnce(&Object, &NSString) -> Result<R>,
) -> Result<R> {
    let text = path.to_string();
    let Some((first, rest)) = split_key_path(&text)? else {
        return on_last_key();
    };
    let traverse = || {
        send_value_for_key(object, first)?.map_or(Ok(R::default()), |next| {
            on_subpath(&next, &NSString::new(rest))
        })
    };
    traverse_collection(object, traverse).map_err(|error| add_key_path_context(&text, error))
}

fn get_value_at_path(object: &Object, path: &NSString) -> Result<Option<Retained>> {
    let on_last_key = || object.send(&VALUE_FOR_KEY, path);
    traverse_key_path(object, path, on_last_key, |next, rest| {
        next.send(&VALUE_FOR_PATH, rest)
    })
}

/// Adds the methods of `NSObject`.
pub fn add_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    // SAFETY: `value_for_key` has the signature `@@:@`.
    let class =
        unsafe { class.add_raw_methods(&[(c"-valueForKey:", c"@@:@", value_for_key as _)]) };
    methods! { class;
        "+accessInstanceVariablesDirectly" (_: Class) -> bool { true }
        "-setValue:forKey:" (receiver: &Object, value: Option<Retained>, key: Option<Retained<NSString>>) {
            set_value_for_key(receiver, require_key(key)?, value)?
        }
        "-valueForKeyPath:" (receiver: &Object, path: Option<Retained<NSString>>) -> Option<Retained> {
            get_value_at_path(receiver, require_key(path)?)?
        }
        "-setValue:forKeyPath:" (receiver: &Object, value: Option<Retained>, path: Option<Retained<NSString>>) {
            let path = require_key(path)?;
            let on_last_key = || receiver.send(&SET_FOR_KEY, (value, path));
            traverse_key_path(receiver, path, on_last_key, |next, rest| next.send(&SET_FOR_PATH, (value, rest)))?
        }
        "-valueForUndefinedKey:" (receiver: &Object, key: Option<Retained<NSString>>) -> Option<Retained> {
            raise_undefined_key(receiver, key).map(|()| None)?
        }
        "-setValue:forUndefinedKey:" (receiver: &Object, _: Option<Retained>, key: Option<Retained<NSString>>) {
            raise_undefined_key(receiver, key)?
        }
        "-setNilValueForKey:" (receiver: &Object, key: Option<Retained<NSString>>) {
            let message = "could not set nil as the value for";
            Err(create_key_exception("NSInvalidArgumentException", receiver, message, require_key(key)?))?
        }
        "-dictionaryWithValuesForKeys:" (receiver: &Object, keys: Option<Retained<NSArray>>) -> Retained<NSDictionary> {
            let pair = |key: Retained| {
                let value = receiver.send(&VALUE_FOR_KEY, &key)?;
                Ok((key, unwrap_or_null(value)))
            };
            let keys = keys.map(NSArray::to_vec).transpose()?.unwrap_or_default();
            NSDictionary::new(keys.into_iter().map(pair).collect::<Result<Vec<_>>>()?)?
        }
        "-setValuesForKeysWithDictionary:" (receiver: &Object, values: Option<Retained<NSDictionary>>) {
            let Some(values) = values else { return Ok(()) };
            for (key, value) in values.entries()?.iter() {
                receiver.send(&SET_FOR_KEY, (Some(&**value).filter(|value| *value != NSNull::null().object()), key))?;
            }
        }
    }
}
