//! `NSSet` and `NSMutableSet`.

use super::array::primitives::{ADD, INIT_WITH_OBJECTS, collect_ids};
use super::array::{clone_items, read_nil_terminated, read_object_array};
use super::cluster::{COUNT, ClassCluster};
use super::container::Container;
use super::cow_storage::{CowStorage, View};
use super::declare::require_non_nil;
use super::enumeration::{self, FastEnumerationState, visit_until_stopped};
use super::equality::{are_collections_equal, try_all};
use super::{Entries, NSArray, NSString, UnretainedId, collection_hash, description};
use crate::ext::object::Id;
use crate::ext::send::Block;
use crate::foundation::object::{NS_OBJECT, Zone};
use crate::{Class, Message, Object, ObjectType, Result, Retained, Sel};

class!(static NS_SET: CowStorage<Entries> = "NSSet");
class!(static NS_MUTABLE_SET: () = "NSMutableSet");

// SAFETY: a compiled `member:` has this signature by convention.
static MEMBER: Message<Retained, Option<Retained>> = unsafe { Message::foreign("member:") };
// SAFETY: a compiled `objectEnumerator` has this signature by convention.
static OBJECT_ENUMERATOR: Message<(), Option<Retained>> =
    unsafe { Message::foreign("objectEnumerator") };
// SAFETY: a compiled `removeObject:` has this signature by convention.
static REMOVE: Message<Retained> = unsafe { Message::foreign("removeObject:") };

object_type! {
    /// A collection of distinct objects.
    NSSet: Object = NS_SET
}

object_type! {
    /// A mutable set.
    NSMutableSet: NSSet = NS_MUTABLE_SET
}

container!(NSSet = NS_SET, with_storage Entries, mutable as NSMutableSet = NS_MUTABLE_SET);

impl ClassCluster for NSSet {
    fn size_selector() -> Sel {
        COUNT.sel()
    }

    fn getter_selectors() -> impl IntoIterator<Item = Sel> {
        [MEMBER.sel(), OBJECT_ENUMERATOR.sel()]
    }

    fn mutator_selectors() -> impl IntoIterator<Item = Sel> {
        [ADD.sel(), REMOVE.sel()]
    }

    fn designated_initializer() -> Sel {
        INIT_WITH_OBJECTS.sel()
    }

    fn create_empty_value() -> Entries {
        Entries::with_capacity(0)
    }

    #[inline]
    fn get_size(members: &Entries) -> usize {
        members.len()
    }

    fn send_designated_initializer(receiver: &Object, members: &Entries) -> Result<Retained> {
        let ids = collect_ids(members.keys());
        receiver.send(&INIT_WITH_OBJECTS, (ids.as_ptr(), ids.len()))
    }

    fn read_with_primitives(receiver: &Object) -> Result<Entries> {
        Entries::from_set_members(match receiver.send(&OBJECT_ENUMERATOR, ())? {
            Some(enumerator) => enumeration::drain_enumerator(&enumerator)?,
            None => Vec::new(),
        })
    }

    fn add_with_primitives(receiver: &Object, members: &Entries) -> Result<()> {
        members
            .keys()
            .try_for_each(|member| receiver.send(&ADD, member))
    }
}

impl NSSet {
    /// Creates a set of `members`. Fails if one cannot be hashed or compared.
    pub fn new<O: ObjectType>(
        members: impl IntoIterator<Item = Retained<O>>,
    ) -> Result<Retained<NSSet>> {
        Entries::from_set_members(members.into_iter().map(Retained::erase)).map(Self::new_immutable)
    }

    /// Returns a snapshot of the members, each as its own key. Fails if the set is uninitialized.
    pub fn members(&self) -> Result<View<'_, Entries>> {
        self.read_contents()
    }

    /// Returns `true` if a member equals `object`.
    #[inline]
    pub fn contains(&self, object: &Object) -> Result<bool> {
        if self.has_custom_getters() {
            return Ok(self.send(&MEMBER, object)?.is_some());
        }
        self.storage()?.contains_key(object)
    }

    fn get_any_member(&self) -> Result<UnretainedId> {
        if !self.has_custom_getters() {
            return self
                .storage()?
                .get_unretained(|members| Ok(members.get_key_at(0)));
        }
        let Some(enumerator) = self.send(&OBJECT_ENUMERATOR, ())? else {
            return Ok(UnretainedId::NIL);
        };
        let member = enumerator.send(&enumeration::NEXT_OBJECT, ())?;
        Ok(member.map_or(UnretainedId::NIL, UnretainedId::autorelease))
    }

    fn copy_with_members(
        &self,
        additions: impl IntoIterator<Item = Retained>,
    ) -> Result<Retained<NSSet>> {
        Self::new(self.members()?.keys().cloned().chain(additions))
    }

    fn is_subset_of(&self, other: &NSSet) -> Result<bool> {
        try_all(self.members()?.keys().map(|member| other.contains(member)))
    }

    fn equals(&self, other: Option<&Object>) -> Result<bool> {
        are_collections_equal(self, other.and_then(NSSet::of), |other| {
            Ok(self.members()?.len() == other.members()?.len() && self.is_subset_of(other)?)
        })
    }
}

impl NSMutableSet {
    /// Creates a mutable set that initially contains `members`; see [`NSSet::new`].
    pub fn new<O: ObjectType>(
        members: impl IntoIterator<Item = Retained<O>>,
    ) -> Result<Retained<NSMutableSet>> {
        Entries::from_set_members(members.into_iter().map(Retained::erase)).map(NSSet::new_mutable)
    }

    /// Inserts `object` unless a member equals it. Returns `true` if it was inserted.
    pub fn insert(&self, object: &Object) -> Result<bool> {
        if self.storage_for_mutation()?.is_some() {
            return self.insert_stored(object);
        }
        let is_new = !self.contains(object)?;
        self.send(&ADD, object).map(|()| is_new)
    }

    #[inline]
    fn insert_stored(&self, object: &Object) -> Result<bool> {
        let mut pair = Some((Retained::new(object), Retained::new(object)));
        self.mutable_storage()?
            .update_entry(object, |members, location| {
                if location.0.is_none() {
                    members.insert_at(location, &mut pair);
                }
            })?;
        Ok(pair.is_none())
    }

    /// Removes and returns the member that equals `object`.
    pub fn remove(&self, object: &Object) -> Result<Option<Retained>> {
        if self.storage_for_mutation()?.is_some() {
            return self.remove_stored(object);
        }
        let member = self.send(&MEMBER, object)?;
        self.send(&REMOVE, object).map(|()| member)
    }

    fn remove_all(&self) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            let members = collect_members(Some(self))?;
            return members
                .iter()
                .try_for_each(|member| self.send(&REMOVE, member));
        };
        storage.set(Entries::with_capacity(0));
        Ok(())
    }

    fn remove_stored(&self, object: &Object) -> Result<Option<Retained>> {
        Ok(self
            .mutable_storage()?
            .update_entry(object, Entries::remove_at)?
            .map(|(member, _)| member))
    }
}

#[inline]
fn require_member(object: Option<&Object>) -> Result<&Object> {
    require_non_nil(object, "the object for a set")
}

/// Returns the members of `set`, or an empty vector for nil.
fn collect_members(set: Option<&NSSet>) -> Result<Vec<Retained>> {
    set.map_or(Ok(Vec::new()), |set| {
        Ok(set.members()?.keys().cloned().collect())
    })
}

pub fn define_classes() -> Result<()> {
    NS_SET.define_class(NS_OBJECT.class(), |class| {
        let class = crate::foundation::kvc::add_set_methods(class);
        let class = constructors! { enumeration::adopt_collection_protocols(class), NSSet;
            "+setWithSet:" "-initWithSet:" (other: Option<Retained<NSSet>>) { Entries::from_set_members(collect_members(other)?)? }
            "+setWithArray:" "-initWithArray:" (array: Option<Retained<NSArray>>) { Entries::from_set_members(clone_items(array)?)? }
            "+setWithObjects:" "-initWithObjects:" (..arguments) {
                // SAFETY: the caller passes a nil-terminated list of objects.
                Entries::from_set_members(unsafe { read_nil_terminated(arguments) }?)?
            }
        };
        methods! { class;
            "+set" (class: Class) -> Retained { NSSet::create_instance(class, Entries::with_capacity(0))? }
            "-init" (receiver: &Object) -> Retained { NSSet::initialize_storage(receiver, Entries::with_capacity(0))? }
            "+setWithObjects:count:" (class: Class, start: *const Id, count: usize) -> Retained {
                // SAFETY: the caller passes `count` objects at `start`.
                NSSet::create_instance(class, Entries::from_set_members(unsafe { read_object_array(start, count, "object") }?)?)?
            }
            "-initWithObjects:count:" (receiver: &Object, start: *const Id, count: usize) -> Retained {
                // SAFETY: the caller passes `count` objects at `start`.
                NSSet::initialize_with_contents(receiver, Entries::from_set_members(unsafe { read_object_array(start, count, "object") }?)?)?
            }
            "+setWithObject:" (class: Class, object: Option<Retained>) -> Retained {
                NSSet::create_instance(class, Entries::from_set_members([Retained::new(require_member(object)?)])?)?
            }
            "-setByAddingObject:" (receiver: &NSSet, object: Option<Retained>) -> Retained<NSSet> { receiver.copy_with_members([Retained::new(require_member(object)?)])? }
            "-setByAddingObjectsFromSet:" (receiver: &NSSet, additions: Option<Retained<NSSet>>) -> Retained<NSSet> { receiver.copy_with_members(collect_members(additions)?)? }
            "-setByAddingObjectsFromArray:" (receiver: &NSSet, additions: Option<Retained<NSArray>>) -> Retained<NSSet> { receiver.copy_with_members(clone_items(additions)?)? }

            "-count" (receiver: &NSSet) -> usize { receiver.storage()?.with_value(Entries::len) }
            "-allObjects" (receiver: &NSSet) -> Retained<NSArray> { NSArray::new(collect_members(Some(receiver))?) }
            "-anyObject" (receiver: &NSSet) -> UnretainedId { receiver.get_any_member()? }
            "-member:" (receiver: &NSSet, object: Option<Retained>) -> UnretainedId {
                object.map_or(Ok(UnretainedId::NIL), |object| receiver.storage()?.get_value_unretained(object))?
            }
            "-containsObject:" (receiver: &NSSet, object: Option<Retained>) -> bool { object.map_or(Ok(false), |object| receiver.contains(object))? }
            "-isSubsetOfSet:" (receiver: &NSSet, other: Option<Retained<NSSet>>) -> bool { receiver.is_subset_of(require_non_nil(other, "the other set")?)? }

            "-enumerateObjectsUsingBlock:" (receiver: &NSSet, visit: Option<Retained<Block<(Retained, *mut u8)>>>) {
                let visit = require_non_nil(visit, "the block")?;
                visit_until_stopped(receiver.members()?.keys(), |member, stop| visit.call_uncaught((member, stop)))?
            }
            "-objectEnumerator" (receiver: &NSSet) -> Retained { enumeration::enumerate_stored_keys(receiver)? }
            "-countByEnumeratingWithState:objects:count:" (receiver: &NSSet, state: *mut FastEnumerationState, buffer: *mut UnretainedId, capacity: usize) -> usize {
                // SAFETY: the caller passes a valid `state`, and a `buffer` of `capacity` elements.
                unsafe { enumeration::fill_key_batch(receiver, state, buffer, capacity) }?
            }

            "-isEqual:" (receiver: &NSSet, other: Option<Retained>) -> bool { receiver.equals(other)? }
            "-isEqualToSet:" (receiver: &NSSet, other: Option<Retained>) -> bool { receiver.equals(other)? }
            "-hash" (receiver: &NSSet) -> usize { collection_hash::hash_set(receiver)? }
            "-description" (receiver: &Object) -> Retained<NSString> { description::describe_collection(receiver)? }
            "-copyWithZone:" (receiver: &NSSet, _: Zone) -> Retained<NSSet> { receiver.to_immutable()? }
            "-mutableCopyWithZone:" (receiver: &NSSet, _: Zone) -> Retained<NSMutableSet> { receiver.to_mutable_copy()? }
        }
    })?;
    NS_MUTABLE_SET.define_class(NSSet::class(), |class| {
        methods! { class;
            "+setWithCapacity:" (class: Class, capacity: usize) -> Retained { NSSet::create_with_capacity(class, capacity, Entries::with_capacity(0))? }
            "-initWithCapacity:" (receiver: &Object, _: usize) -> Retained { NSSet::initialize_with_capacity(receiver, Entries::with_capacity(0))? }
            "-addObject:" (receiver: &NSMutableSet, object: Option<Retained>) { receiver.insert_stored(require_member(object)?)?; }
            "-addObjectsFromArray:" (receiver: &NSMutableSet, additions: Option<Retained<NSArray>>) {
                clone_items(additions)?.iter().try_for_each(|object| receiver.insert(object).map(drop))?
            }
            "-unionSet:" (receiver: &NSMutableSet, additions: Option<Retained<NSSet>>) {
                collect_members(additions)?.iter().try_for_each(|object| receiver.insert(object).map(drop))?
            }
            "-minusSet:" (receiver: &NSMutableSet, other: Option<Retained<NSSet>>) {
                collect_members(other)?.iter().try_for_each(|object| receiver.remove(object).map(drop))?
            }
            "-removeObject:" (receiver: &NSMutableSet, object: Option<Retained>) { receiver.remove_stored(require_member(object)?)?; }
            "-removeAllObjects" (receiver: &NSMutableSet) { receiver.remove_all()? }
        }
    })
}
