//! Decodes arrays, dictionaries and sets.
//!
//! A collection is created, with every nested one, from allocated members that are initialized
//! afterwards, so a member that refers to it finds it complete. The exception is a member whose hash
//! depends on its state, which is initialized first:
//!
//! - if it refers to the collection, it receives a placeholder;
//! - if its own initializer is still running, the collection is rehashed when that returns.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Unarchiver;
use super::format::{Input, Item, create_corruption_error};
use super::overrides::inherits_method;
use super::placeholder::set_collection_class;
use super::unarchiver::State;
use crate::foundation::NSDictionary;
use crate::foundation::coding::collection::{Collection, CollectionType, remove_all_objects};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::object::{HASH, IS_EQUAL, NS_OBJECT};
use crate::{Object, Retained};

/// The members of a collection, some of which are not initialized.
pub struct PendingMembers {
    members: Vec<Retained>,
    /// The index and the record number of each uninitialized member.
    uninitialized: Vec<(usize, usize)>,
}

/// A collection that was created while the hash of a member could still change.
struct ProvisionalCollection {
    collection: Retained,
    kind: Collection,
    members: Vec<Retained>,
    /// The number of such members whose initializers have not returned.
    pending_count: usize,
}

/// Both maps are keyed by record number, and neither is borrowed while user code runs.
#[derive(Default)]
pub struct RehashQueue {
    collections: RefCell<FxHashMap<usize, ProvisionalCollection>>,
    /// The provisional collections that contain each member.
    dependents: RefCell<FxHashMap<usize, Vec<usize>>>,
}

fn has_identity_hash(object: &Object) -> bool {
    [HASH.sel(), IS_EQUAL.sel()]
        .into_iter()
        .all(|sel| inherits_method(object.isa(), NS_OBJECT.class(), sel))
}

/// Fails if `collection` is a dictionary that merged some of the keys in its `member_count` members.
fn check_entry_count(collection: &Object, member_count: usize) -> CodingResult<()> {
    match NSDictionary::of(collection) {
        Some(dictionary) if 2 * dictionary.len() < member_count => {
            Err(DataError::new(format_args!(
                "only {} of the dictionary's {} keys are distinct after decoding",
                dictionary.len(),
                member_count / 2
            )))
        }
        _ => Ok(()),
    }
}

impl Unarchiver {
    /// Creates the collection of record `number`. Returns it with its uninitialized members, if any.
    #[inline(never)]
    pub(super) fn allocate_collection(
        &self,
        number: usize,
        kind: Collection,
        mut body: Input<'_>,
    ) -> CodingResult<(Retained, Option<Box<PendingMembers>>)> {
        let collection_type = kind.collection_type;
        let (mut members, mut uninitialized, mut unstable_keys) =
            (Vec::new(), Vec::new(), Vec::new());
        while !body.0.is_empty() {
            let index = members.len();
            let member = body.read_item().and_then(|item| {
                let Item::Reference(record) = item else {
                    return self.decode_item(item);
                };
                let member = match collection_type.is_key(index) {
                    true => self.allocate_key(record, collection_type, &mut unstable_keys)?,
                    false => self.allocate_record(record)?,
                };
                uninitialized.extend(
                    (self.get_state(record) == State::Allocated).then_some((index, record)),
                );
                Ok(member)
            });
            members.push(require_member(member, kind, &members, index)?);
        }
        if collection_type == CollectionType::Dictionary && !members.len().is_multiple_of(2) {
            return Err(create_corruption_error(
                "a dictionary's last key has no value",
            ));
        }
        let pending = (!uninitialized.is_empty()).then(|| {
            Box::new(PendingMembers {
                members: members.clone(),
                uninitialized,
            })
        });
        let placeholder = self.get_slot_object(number);
        if let Some(placeholder) = &placeholder {
            set_collection_class(placeholder, collection_type.with_mutability(true), false)?;
        }
        if unstable_keys.is_empty() {
            return Ok((self.fill_collection(placeholder, kind, members)?, pending));
        }
        let collection = match placeholder {
            Some(placeholder) => placeholder,
            None => self.create_collection(collection_type.with_mutability(true), Vec::new())?,
        };
        kind.replace_members(&collection, members.clone())?;
        self.fixups.mark_unfilled(&collection);
        let provisional = ProvisionalCollection {
            collection: collection.clone(),
            kind,
            members,
            pending_count: unstable_keys.len(),
        };
        self.rehash_queue
            .collections
            .borrow_mut()
            .insert(number, provisional);
        let mut dependents = self.rehash_queue.dependents.borrow_mut();
        for record in unstable_keys {
            dependents.entry(record).or_default().push(number);
        }
        Ok((collection, pending))
    }

    /// Returns the object of `record`, initialized if hashing or copying it needs that. Appends to
    /// `unstable_keys` any unfinished record that can change its hash.
    fn allocate_key(
        &self,
        record: usize,
        collection_type: CollectionType,
        unstable_keys: &mut Vec<usize>,
    ) -> CodingResult<Option<Retained>> {
        let is_stable =
            |key: &Object| collection_type == CollectionType::Set && has_identity_hash(key);
        let (key, exposed) = self.track_exposure(|| match self.allocate_record(record)? {
            Some(key) if !is_stable(&key) => self.decode_record(record),
            key => Ok(key),
        });
        let key = key?;
        // The hash of a collection also depends on its members.
        let depends_on = |key: &Object, exposed| {
            !is_stable(key) && (exposed == record || Collection::from_class(key.class()).is_some())
        };
        unstable_keys.extend(
            exposed.filter(|&exposed| key.as_deref().is_some_and(|key| depends_on(key, exposed))),
        );
        Ok(key)
    }

    /// Creates the placeholder for a collection whose members are being read.
    #[cold]
    pub(super) fn create_placeholder(&self, kind: Collection) -> CodingResult<Retained> {
        let kind = kind.collection_type.with_mutability(true);
        let collection = self.create_collection(kind, Vec::new())?;
        set_collection_class(&collection, kind, true)?;
        self.fixups.mark_unfilled(&collection);
        Ok(collection)
    }

    /// Initializes the members of `collection`. Returns it, or a new collection if it is immutable
    /// and a member was replaced.
    #[inline(never)]
    pub(super) fn initialize_members(
        &self,
        number: usize,
        kind: Collection,
        collection: &Retained,
        pending: PendingMembers,
    ) -> CodingResult<Retained> {
        let PendingMembers {
            mut members,
            uninitialized,
        } = pending;
        let mut is_unchanged = true;
        for (index, record) in uninitialized {
            let member = require_member(self.decode_record(record), kind, &members, index)?;
            is_unchanged &= member == members[index];
            members[index] = member;
        }
        if is_unchanged {
            return Ok(collection.clone());
        }
        let _stale_members = (self.rehash_queue.collections.borrow_mut().get_mut(&number))
            .map(|provisional| std::mem::replace(&mut provisional.members, members.clone()));
        let is_mutable =
            Collection::from_class(collection.class()).is_some_and(|actual| actual.is_mutable);
        self.fill_collection(is_mutable.then(|| collection.clone()), kind, members)
    }

    /// Runs the fixups of the collection of record `number`, unless it awaits rehashing.
    #[inline]
    pub(super) fn run_fixups(&self, number: usize, collection: &Object) -> CodingResult<()> {
        if self.rehash_queue.collections.borrow().contains_key(&number) {
            return Ok(());
        }
        let mut fixups = self.fixups.mark_filled(collection).into_iter();
        fixups.try_for_each(|fixup| fixup(self))
    }

    /// Rehashes the provisional collections that were waiting only for record `member`.
    #[inline]
    pub(super) fn rehash_dependents(&self, member: usize) -> CodingResult<()> {
        let dependents = self.rehash_queue.dependents.borrow_mut().remove(&member);
        dependents.map_or(Ok(()), |numbers| {
            numbers
                .into_iter()
                .try_for_each(|number| self.rehash_if_ready(number))
        })
    }

    #[cold]
    fn rehash_if_ready(&self, number: usize) -> CodingResult<()> {
        let mut collections = self.rehash_queue.collections.borrow_mut();
        let mut provisional = collections
            .remove(&number)
            .expect("a dependent is provisional");
        provisional.pending_count -= 1;
        if provisional.pending_count > 0 {
            collections.insert(number, provisional);
            return Ok(());
        }
        drop(collections);
        let ProvisionalCollection {
            collection,
            kind,
            members,
            ..
        } = provisional;
        let collection = self.fill_collection(Some(collection), kind, members)?;
        // A collection that contains itself stays mutable, so that its cycle can be broken.
        if !kind.is_mutable && self.get_state(number) == State::Decoded && !self.is_exposed(number)
        {
            set_collection_class(&collection, kind, false)?;
        }
        self.run_fixups(number, &collection)
    }

    /// Stores `members` in the mutable `existing` collection, or else in a new one.
    fn fill_collection(
        &self,
        existing: Option<Retained>,
        kind: Collection,
        members: Vec<Retained>,
    ) -> CodingResult<Retained> {
        let member_count = members.len();
        let collection = match existing {
            Some(collection) => kind
                .replace_members(&collection, members)
                .map(|()| collection)?,
            None => self.create_collection(kind, members)?,
        };
        check_entry_count(&collection, member_count).map(|()| collection)
    }

    fn create_collection(
        &self,
        kind: Collection,
        members: Vec<Retained>,
    ) -> CodingResult<Retained> {
        let collection = kind.create_instance(members.into_iter())?;
        if kind.is_mutable {
            (self.fixups).register_cycle_candidate(collection.clone(), |collection| {
                Ok(remove_all_objects(collection)?)
            });
        }
        Ok(collection)
    }
}

/// Rejects a nil `member`, and adds its position in `members` to the key path of any error.
#[inline]
fn require_member(
    member: CodingResult<Option<Retained>>,
    kind: Collection,
    members: &[Retained],
    index: usize,
) -> CodingResult<Retained> {
    member
        .and_then(|member| member.ok_or_else(|| DataError::new("a member of a collection is nil")))
        .map_err(|error| {
            error.with_path_prefix(kind.collection_type.to_path_segment(members, index))
        })
}
