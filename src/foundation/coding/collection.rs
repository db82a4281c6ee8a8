//! A uniform view of arrays, dictionaries and sets as a flat list of members. A dictionary's list
//! alternates keys and values.

use super::error::PathSegment;
use crate::foundation::{
    NSArray, NSDictionary, NSMutableArray, NSMutableDictionary, NSMutableSet, NSSet,
};
use crate::{Class, Message, Object, Result, Retained};

// SAFETY: a compiled `addObjectsFromArray:` has this signature by convention.
static ADD_OBJECTS: Message<Retained> = unsafe { Message::foreign("addObjectsFromArray:") };
// SAFETY: a compiled `removeAllObjects` has this signature by convention.
static REMOVE_ALL: Message = unsafe { Message::foreign("removeAllObjects") };

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CollectionType {
    Array,
    Dictionary,
    Set,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Collection {
    pub collection_type: CollectionType,
    pub is_mutable: bool,
}

impl CollectionType {
    pub const ALL: [CollectionType; 3] = [
        CollectionType::Array,
        CollectionType::Dictionary,
        CollectionType::Set,
    ];

    pub fn with_mutability(self, is_mutable: bool) -> Collection {
        Collection {
            collection_type: self,
            is_mutable,
        }
    }

    /// Returns `true` if the member at `index` is hashed: a set element or a dictionary key.
    pub fn is_key(self, index: usize) -> bool {
        self == CollectionType::Set || self == CollectionType::Dictionary && index.is_multiple_of(2)
    }

    /// Returns `true` if the member at `index` is not a dictionary key.
    pub fn is_value(self, index: usize) -> bool {
        self != CollectionType::Dictionary || !self.is_key(index)
    }

    /// Returns the key path segment for the member at `index`. `members` must contain at least the
    /// members before `index`.
    pub fn to_path_segment(self, members: &[Retained], index: usize) -> PathSegment {
        match self {
            CollectionType::Dictionary if self.is_key(index) => (index / 2).into(),
            CollectionType::Dictionary => PathSegment::from(&*members[index - 1]),
            _ => index.into(),
        }
    }
}

impl Collection {
    /// Returns the collection kind of instances of `class`, or `None` if they are not collections.
    #[inline]
    pub fn from_class(class: Class) -> Option<Collection> {
        let is_kind = |kind: Collection| class.is_subclass_of(kind.class());
        let collection_type = CollectionType::ALL
            .into_iter()
            .find(|candidate| is_kind(candidate.with_mutability(false)))?;
        Some(collection_type.with_mutability(is_kind(collection_type.with_mutability(true))))
    }

    #[inline]
    pub fn class(self) -> Class {
        match (self.collection_type, self.is_mutable) {
            (CollectionType::Array, false) => NSArray::class(),
            (CollectionType::Array, true) => NSMutableArray::class(),
            (CollectionType::Dictionary, false) => NSDictionary::class(),
            (CollectionType::Dictionary, true) => NSMutableDictionary::class(),
            (CollectionType::Set, false) => NSSet::class(),
            (CollectionType::Set, true) => NSMutableSet::class(),
        }
    }

    pub fn copy_members(self, collection: &Object) -> Result<Vec<Retained>> {
        Ok(match self.collection_type {
            CollectionType::Array => collection.cast::<NSArray>()?.items()?.to_vec(),
            CollectionType::Set => collection
                .cast::<NSSet>()?
                .members()?
                .keys()
                .cloned()
                .collect(),
            CollectionType::Dictionary => {
                let entries = collection.cast::<NSDictionary>()?.entries()?;
                entries.iter().flat_map(<[_; 2]>::from).cloned().collect()
            }
        })
    }

    #[inline]
    pub fn create_instance(
        self,
        members: impl ExactSizeIterator<Item = Retained>,
    ) -> Result<Retained> {
        Ok(match (self.collection_type, self.is_mutable) {
            (CollectionType::Array, false) => Retained::erase(NSArray::new(members)),
            (CollectionType::Array, true) => Retained::erase(NSMutableArray::new(members)),
            (CollectionType::Dictionary, false) => {
                Retained::erase(NSDictionary::new(into_pairs(members))?)
            }
            (CollectionType::Dictionary, true) => {
                Retained::erase(NSMutableDictionary::new(into_pairs(members))?)
            }
            (CollectionType::Set, false) => Retained::erase(NSSet::new(members)?),
            (CollectionType::Set, true) => Retained::erase(NSMutableSet::new(members)?),
        })
    }

    /// Replaces the members of a mutable collection.
    pub fn replace_members(self, collection: &Object, members: Vec<Retained>) -> Result<()> {
        remove_all_objects(collection)?;
        if self.collection_type != CollectionType::Dictionary {
            return collection.send(&ADD_OBJECTS, &NSArray::new(members));
        }
        let dictionary = collection.cast::<NSMutableDictionary>()?;
        into_pairs(members.into_iter())
            .try_for_each(|(key, value)| dictionary.insert(&key, &value).map(drop))
    }
}

/// Empties a mutable collection.
pub fn remove_all_objects(collection: &Object) -> Result<()> {
    collection.send(&REMOVE_ALL, ())
}

#[inline]
fn into_pairs(
    mut members: impl ExactSizeIterator<Item = Retained>,
) -> impl Iterator<Item = (Retained, Retained)> {
    (0..members.len() / 2).map(move |_| {
        members
            .next()
            .zip(members.next())
            .expect("the iterator yields `len()` members")
    })
}
