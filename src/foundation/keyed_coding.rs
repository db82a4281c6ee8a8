//! Support for the `NSCoding` methods of Foundation's classes, which work with any keyed coder.

use std::fmt::Display;

use super::declare::intern_protocol;
use super::{NSNumber, NSString, raise};
use crate::{Class, ClassBuilder, Error, Message, Object, ObjectType, Result, Retained};

type ObjectAndKey = (Option<Retained>, Retained);

// SAFETY: a compiled `encodeObject:forKey:` has this signature by convention.
static ENCODE_OBJECT: Message<ObjectAndKey> = unsafe { Message::foreign("encodeObject:forKey:") };
// SAFETY: a compiled `encodeConditionalObject:forKey:` has this signature by convention.
static ENCODE_CONDITIONAL: Message<ObjectAndKey> =
    unsafe { Message::foreign("encodeConditionalObject:forKey:") };
// SAFETY: a compiled `decodeObjectForKey:` has this signature by convention.
static DECODE_OBJECT: Message<Retained, Option<Retained>> =
    unsafe { Message::foreign("decodeObjectForKey:") };
// SAFETY: a compiled `containsValueForKey:` has this signature by convention.
static CONTAINS_KEY: Message<Retained, bool> = unsafe { Message::foreign("containsValueForKey:") };
// SAFETY: a compiled `requiresSecureCoding` has this signature by convention.
static REQUIRES_SECURE_CODING: Message<(), bool> =
    unsafe { Message::foreign("requiresSecureCoding") };

/// Adopts `NSSecureCoding`. The caller adds `-encodeWithCoder:` and `-initWithCoder:`.
pub fn adopt_secure_coding<T: Send + Sync + 'static>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    methods! { class.adopt(intern_protocol(c"NSCoding")).adopt(intern_protocol(c"NSSecureCoding"));
        "+supportsSecureCoding" (_: Class) -> bool { true }
    }
}

/// Returns the exception for a value under `key` that is missing, or is not the `expected` one.
pub fn create_invalid_value_error(key: &str, expected: impl Display) -> Error {
    raise(
        "NSInvalidUnarchiveOperationException",
        format_args!("the value for the key {key} is not {expected}"),
    )
}

/// An `NSCoder`.
#[derive(Clone, Copy)]
pub struct KeyedCoder<'a>(pub &'a Object);

impl KeyedCoder<'_> {
    pub fn is_secure(self) -> Result<bool> {
        self.0.send(&REQUIRES_SECURE_CODING, ())
    }

    pub fn contains_key(self, key: &str) -> Result<bool> {
        self.0.send(&CONTAINS_KEY, &NSString::new(key))
    }

    pub fn encode_object(self, key: &str, object: Option<&Object>) -> Result<()> {
        self.0.send(&ENCODE_OBJECT, (object, &NSString::new(key)))
    }

    pub fn encode_conditional_object(self, key: &str, object: &Object) -> Result<()> {
        (self.0).send(&ENCODE_CONDITIONAL, (Some(object), &NSString::new(key)))
    }

    pub fn encode_string(self, key: &str, text: &str) -> Result<()> {
        self.encode_object(key, Some(&NSString::new(text)))
    }

    pub fn encode_integer(self, key: &str, integer: i64) -> Result<()> {
        self.encode_object(key, Some(&NSNumber::new(integer)))
    }

    /// Decodes the object for `key`. Secure decoding allows the classes that the caller allows.
    pub fn decode_object<O: ObjectType>(self, key: &str) -> Result<Option<Retained<O>>> {
        let object = self.0.send(&DECODE_OBJECT, &NSString::new(key))?;
        object.map(Retained::cast).transpose()
    }

    pub fn decode_string(self, key: &str) -> Result<String> {
        let string = self.decode_object::<NSString>(key)?;
        (string.map(|string| string.to_string()))
            .ok_or_else(|| create_invalid_value_error(key, "a string"))
    }

    pub fn decode_integer(self, key: &str) -> Result<i64> {
        let number = self.decode_object::<NSNumber>(key)?;
        (number.map(|number| number.get().as_i64()))
            .ok_or_else(|| create_invalid_value_error(key, "an integer"))
    }
}
