//! The classes of a collection that is referenced before its members exist.
//!
//! That happens only in a cycle through a member that must be initialized before it is hashed. A
//! placeholder can be retained or copied, and becomes the complete collection. Any access to its
//! contents raises an exception instead of finding it empty.

use crate::ext::object;
use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::object::Zone;
use crate::foundation::raise;
use crate::{Class, ClassBuilder, Error, Object, Result, Retained};

class!(static ARRAY_PLACEHOLDER: () = "HotsendUndecodedArray");
class!(static DICTIONARY_PLACEHOLDER: () = "HotsendUndecodedDictionary");
class!(static SET_PLACEHOLDER: () = "HotsendUndecodedSet");

fn get_placeholder_class(collection_type: CollectionType) -> Class {
    match collection_type {
        CollectionType::Array => ARRAY_PLACEHOLDER.class(),
        CollectionType::Dictionary => DICTIONARY_PLACEHOLDER.class(),
        CollectionType::Set => SET_PLACEHOLDER.class(),
    }
}

/// Changes the class of `collection` to that of `kind`, or to its placeholder class.
pub fn set_collection_class(
    collection: &Object,
    kind: Collection,
    is_placeholder: bool,
) -> Result<()> {
    let actual_type =
        Collection::from_class(collection.class()).map(|actual| actual.collection_type);
    assert!(actual_type == Some(kind.collection_type));
    let class = match is_placeholder {
        true => get_placeholder_class(kind.collection_type),
        false => kind.class(),
    };
    // SAFETY: `collection` is on the heap and is of this collection type, whose classes add no ivars.
    unsafe { object::set_class(collection.id(), class) }?;
    Ok(())
}

fn create_access_error() -> Error {
    raise(
        "NSInvalidUnarchiveOperationException",
        "a collection is accessed before its members are decoded, because one of them refers to it; \
         -initWithCoder: can only retain or -copy it",
    )
}

fn add_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    methods! { class;
        "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
        "-hash" (_: &Object) -> usize { 0 }
        "-isEqual:" (receiver: &Object, other: Option<Retained>) -> bool { other == Some(receiver) }
        "-mutableCopyWithZone:" (_: &Object, _: Zone) -> Retained { Err(create_access_error())? }
        "-count" (_: &Object) -> usize { Err(create_access_error())? }
        "-objectEnumerator" (_: &Object) -> Retained { Err(create_access_error())? }
    }
}

pub fn define_classes() -> Result<()> {
    let [array, dictionary, set] =
        CollectionType::ALL.map(|collection_type| collection_type.with_mutability(true).class());
    ARRAY_PLACEHOLDER.define_class(array, |class| {
        methods! { add_methods(class);
            "-objectAtIndex:" (_: &Object, _: usize) -> Retained { Err(create_access_error())? }
            "-addObject:" (_: &Object, _: Option<Retained>) { Err(create_access_error())? }
            "-insertObject:atIndex:" (_: &Object, _: Option<Retained>, _: usize) { Err(create_access_error())? }
        }
    })?;
    DICTIONARY_PLACEHOLDER.define_class(dictionary, |class| {
        methods! { add_methods(class);
            "-keyEnumerator" (_: &Object) -> Retained { Err(create_access_error())? }
            "-objectForKey:" (_: &Object, _: Option<Retained>) -> Retained { Err(create_access_error())? }
            "-setObject:forKey:" (_: &Object, _: Option<Retained>, _: Option<Retained>) { Err(create_access_error())? }
        }
    })?;
    SET_PLACEHOLDER.define_class(set, |class| {
        methods! { add_methods(class);
            "-member:" (_: &Object, _: Option<Retained>) -> Retained { Err(create_access_error())? }
            "-addObject:" (_: &Object, _: Option<Retained>) { Err(create_access_error())? }
        }
    })
}
