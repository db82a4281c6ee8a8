//! The shared bodies of the factory methods and initializers of strings.

use super::super::cluster::{ClassCluster, allocate_instance};
use super::super::container::Container;
use super::{
    Buffer, NS_CONSTANT_STRING, NS_INLINE_STRING, NS_STRING, NS_TAGGED_STRING, NSMutableString,
    NSString,
};
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::object::INIT;
use crate::{Class, Error, Object, Result, Retained};

#[inline]
fn is_builtin_immutable_class(class: Class) -> bool {
    NS_STRING.is_exact_class(class)
        || NS_TAGGED_STRING.is_exact_class(class)
        || NS_CONSTANT_STRING.is_exact_class(class)
        || NS_INLINE_STRING.is_exact_class(class)
}

fn overrides_designated_initializer(class: Class) -> bool {
    NSMutableString::is_overridden(class, NSMutableString::designated_initializer())
}

#[cold]
fn create_no_storage_error(class: Class) -> Error {
    create_invalid_argument_error(format_args!(
        "{class} has no character storage: override -length, -characterAtIndex: and -initWithCharacters:length:, or subclass NSMutableString"
    ))
}

impl NSString {
    /// Implements a factory method: returns an instance of `class` that contains `text`.
    pub(super) fn create_instance(class: Class, text: Buffer) -> Result<Retained> {
        if is_builtin_immutable_class(class) {
            Self::from_units(text.units()).map(Retained::erase)
        } else if class.is_subclass_of(NSMutableString::class()) {
            NSMutableString::create_instance(class, text)
        } else if text.units().len() == 0 && !overrides_designated_initializer(class) {
            allocate_instance(class)?.send(&INIT, ())
        } else {
            Self::initialize_instance(&*allocate_instance(class)?, text)
        }
    }

    /// Implements a convenience initializer. For a built-in immutable class, returns an object
    /// other than `receiver`.
    pub(in crate::foundation) fn initialize_instance(
        receiver: &Object,
        text: Buffer,
    ) -> Result<Retained> {
        let class = receiver.class();
        if is_builtin_immutable_class(class) {
            Self::create_instance(class, text)
        } else if NSMutableString::of(receiver).is_some() {
            NSMutableString::initialize_instance(receiver, text)
        } else if overrides_designated_initializer(class) {
            NSMutableString::send_designated_initializer(receiver, &text)
        } else {
            Self::initialize_with_contents(receiver, text)
        }
    }

    /// Implements `-initWithCharacters:length:`.
    pub(super) fn initialize_with_contents(receiver: &Object, text: Buffer) -> Result<Retained> {
        let class = receiver.class();
        if is_builtin_immutable_class(class) {
            Self::create_instance(class, text)
        } else if NSMutableString::of(receiver).is_some() {
            NSMutableString::initialize_with_contents(receiver, text)
        } else if text.units().len() == 0 && NSMutableString::has_own_storage(class) {
            Ok(Retained::new(receiver))
        } else {
            Err(create_no_storage_error(class))
        }
    }

    /// Implements `-init`.
    pub(super) fn initialize_empty(receiver: &Object) -> Result<Retained> {
        match NSMutableString::of(receiver) {
            Some(_) => NSMutableString::initialize_storage(receiver, Buffer::default()),
            None => Self::initialize_with_contents(receiver, Buffer::default()),
        }
    }
}
