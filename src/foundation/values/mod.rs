//! Strings, numbers, data and collections.
//!
//! The public classes are concrete, so swizzling a method of `NSString` or `NSArray` affects every
//! string or array. [`cluster`] describes how they can be subclassed.

#[macro_use]
mod declare;

mod array;
mod boxed;
mod cache;
mod cluster;
mod collection_hash;
mod container;
mod cow_storage;
mod data;
mod data_primitives;
mod description;
mod dictionary;
mod elided_lock;
mod entries;
mod enumeration;
mod equality;
mod file;
mod geometry;
mod log;
mod names;
mod null;
mod number;
mod ordered_multimap;
mod original_methods;
mod range;
mod set;
mod sort;
mod string;
mod url;
mod uuid;
mod weak_set;

pub use array::{Items, NSArray, NSMutableArray};
pub use boxed::NSValue;
pub use cow_storage::View;
pub use data::{NSData, NSMutableData};
pub use description::describe;
pub use dictionary::{NSDictionary, NSMutableDictionary};
pub use entries::Entries;
pub use equality::{equal, hash};
pub use null::NSNull;
pub use number::{NSNumber, Number, Numeric};
pub use range::NSRange;
pub use set::{NSMutableSet, NSSet};
pub use string::{NSMutableString, NSString};
pub(super) use {
    declare::UnretainedId, declare::require_non_nil, file::ErrorOut,
    original_methods::OriginalMethods, string::format::format_string,
};

use crate::ext::object::Id;
use crate::{Class, Object, Result};

/// The low bits of a tagged pointer. Clang defines the value for strings.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PointerTag {
    SmallNumber = 1,
    Double = 2,
    Bool = 3,
    String = 4,
    Null = 5,
}

impl PointerTag {
    const BITS: u32 = crate::ext::class::TAG_MASK.count_ones();

    fn register_class(self, class: Class) -> Result<()> {
        Ok(class.register_pointer_tag(self as usize)?)
    }

    /// Returns the tagged pointer with this tag and the 61-bit `payload`.
    #[inline]
    fn pack_payload(self, payload: u64) -> &'static Object {
        let id = Id::from_word((payload << Self::BITS) as usize | self as usize);
        // SAFETY: a tagged pointer is not nil, and is never deallocated.
        unsafe { Object::from_id(id).unwrap_unchecked() }
    }

    /// Returns the payload of `object`, if it has this tag.
    #[inline]
    fn unpack_payload(self, object: &Object) -> Option<u64> {
        let word = object.id().0.addr();
        (word & crate::ext::class::TAG_MASK == self as usize).then_some(word as u64 >> Self::BITS)
    }
}

pub(super) fn define_classes() -> Result<()> {
    equality::initialize_statics();
    string::define_classes()?;
    boxed::define_class()?;
    number::define_classes()?;
    null::define_class()?;
    data::define_classes()?;
    array::define_classes()?;
    dictionary::define_classes()?;
    set::define_classes()?;
    cache::define_class()?;
    url::define_class()?;
    uuid::define_class()?;
    weak_set::define_class()?;
    file::define_class()?;
    enumeration::define_classes()
}

/// Registers `names`, the private names of `class` on Apple's systems, as aliases.
fn add_aliases(class: Class, names: &[&std::ffi::CStr]) -> Result<()> {
    let mut writer = crate::ext::class::lock_runtime();
    Ok(names
        .iter()
        .try_for_each(|name| writer.add_alias(class, name))?)
}
