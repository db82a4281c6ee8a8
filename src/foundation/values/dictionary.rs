//! `NSDictionary` and `NSMutableDictionary`.

use super::array::primitives::collect_ids;
use super::array::{read_nil_terminated, read_object_array};
use super::cluster::{COUNT, ClassCluster, unwrap_or_unwind};
use super::container::Container;
use super::cow_storage::{CowStorage, View};
use super::declare::require_non_nil;
use super::enumeration::{self, FastEnumerationState, visit_until_stopped};
use super::equality::{BuiltinKey, are_collections_equal, try_all};
use super::original_methods::OriginalMethods;
use super::{
    Entries, NSArray, NSString, UnretainedId, add_aliases, collection_hash, description, equal,
};
use crate::ext::object::Id;
use crate::ext::send::Block;
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::object::{COPY, NS_OBJECT, Zone};
use crate::{Class, Message, Object, ObjectType, Result, Retained, Sel};

class!(static NS_DICTIONARY: CowStorage<Entries> = "NSDictionary");
class!(static NS_MUTABLE_DICTIONARY: () = "NSMutableDictionary");

// SAFETY: a compiled `objectForKey:` has this signature by convention.
static OBJECT_FOR_KEY: Message<Option<Retained>, UnretainedId> =
    unsafe { Message::foreign("objectForKey:") };
// SAFETY: a compiled `setObject:forKey:` has this signature by convention.
static SET_OBJECT: Message<(Retained, Option<Retained>)> =
    unsafe { Message::foreign("setObject:forKey:") };
// SAFETY: a compiled `objectForKey:` has this signature by convention.
static GET_OBJECT: Message<Retained, Option<Retained>> =
    unsafe { Message::foreign("objectForKey:") };
// SAFETY: a compiled `removeObjectForKey:` has this signature by convention.
static REMOVE_OBJECT: Message<Retained> = unsafe { Message::foreign("removeObjectForKey:") };
// SAFETY: a compiled `keyEnumerator` has this signature by convention.
static KEY_ENUMERATOR: Message<(), Option<Retained>> = unsafe { Message::foreign("keyEnumerator") };
// SAFETY: a compiled `initWithObjects:forKeys:count:` has this signature by convention.
static INIT_WITH_OBJECTS: Message<(*const Id, *const Id, usize), Retained> =
    unsafe { Message::foreign("initWithObjects:forKeys:count:") };
/// The methods that the subscript methods send.
static ACCESSORS: OriginalMethods = OriginalMethods::new();

object_type! {
    /// A map from keys to objects. Keys are copied on insertion.
    ///
    /// ```
    /// use hotsend::foundation::{NSDictionary, NSNumber, NSString};
    ///
    /// let ages = NSDictionary::new([(NSString::new("Ada"), NSNumber::new(36))])?;
    /// let age = ages.get(&NSString::new("Ada"))?.expect("the key is present");
    /// assert_eq!(age.cast::<NSNumber>()?.get().as_i64(), 36);
    /// # Ok::<(), hotsend::Error>(())
    /// ```
    NSDictionary: Object = NS_DICTIONARY
}

object_type! {
    /// A mutable dictionary.
    NSMutableDictionary: NSDictionary = NS_MUTABLE_DICTIONARY
}

container!(NSDictionary = NS_DICTIONARY, with_storage Entries, mutable as NSMutableDictionary = NS_MUTABLE_DICTIONARY);

impl ClassCluster for NSDictionary {
    fn size_selector() -> Sel {
        COUNT.sel()
    }

    fn getter_selectors() -> impl IntoIterator<Item = Sel> {
        [GET_OBJECT.sel(), KEY_ENUMERATOR.sel()]
    }

    fn mutator_selectors() -> impl IntoIterator<Item = Sel> {
        [SET_OBJECT.sel(), REMOVE_OBJECT.sel()]
    }

    fn designated_initializer() -> Sel {
        INIT_WITH_OBJECTS.sel()
    }

    fn create_empty_value() -> Entries {
        Entries::with_capacity(0)
    }

    #[inline]
    fn get_size(entries: &Entries) -> usize {
        entries.len()
    }

    fn send_designated_initializer(receiver: &Object, entries: &Entries) -> Result<Retained> {
        let (values, keys) = (collect_ids(entries.values()), collect_ids(entries.keys()));
        receiver.send(
            &INIT_WITH_OBJECTS,
            (values.as_ptr(), keys.as_ptr(), keys.len()),
        )
    }

    fn read_with_primitives(receiver: &Object) -> Result<Entries> {
        let Some(enumerator) = receiver.send(&KEY_ENUMERATOR, ())? else {
            return Ok(Entries::with_capacity(0));
        };
        let mut pairs = Vec::new();
        for key in enumeration::drain_enumerator(&enumerator)? {
            pairs.extend(receiver.send(&GET_OBJECT, &key)?.map(|value| (key, value)));
        }
        Entries::from_stored_pairs(pairs)
    }

    fn add_with_primitives(receiver: &Object, entries: &Entries) -> Result<()> {
        let mut pairs = entries.iter();
        pairs.try_for_each(|(key, value)| receiver.send(&SET_OBJECT, (value, Some(key))))
    }
}

#[inline]
fn collect_entries<K: ObjectType, V: ObjectType>(
    pairs: impl IntoIterator<Item = (Retained<K>, Retained<V>)>,
) -> Result<Entries> {
    Entries::from_pairs(
        pairs
            .into_iter()
            .map(|(key, value)| (Retained::erase(key), Retained::erase(value))),
    )
}

impl NSDictionary {
    /// Creates a dictionary from `pairs`. Fails if a key cannot be copied, hashed or compared.
    #[inline]
    pub fn new<K: ObjectType, V: ObjectType>(
        pairs: impl IntoIterator<Item = (Retained<K>, Retained<V>)>,
    ) -> Result<Retained<NSDictionary>> {
        collect_entries(pairs).map(Self::new_immutable)
    }

    /// Returns a snapshot of the entries. Fails if the dictionary is uninitialized.
    #[inline]
    pub fn entries(&self) -> Result<View<'_, Entries>> {
        self.read_contents()
    }

    /// Returns the value for `key`.
    #[inline]
    pub fn get(&self, key: &Object) -> Result<Option<Retained>> {
        if self.has_custom_getters() {
            return self.send(&GET_OBJECT, key);
        }
        Ok(self.entries()?.get(key)?.cloned())
    }

    /// Collects the entries into a Rust map. Fails unless all keys are strings and all values `V`.
    pub fn to_map<V: ObjectType, M: FromIterator<(String, Retained<V>)>>(&self) -> Result<M> {
        let convert = |(key, value): (&Retained, &Retained)| {
            Ok((
                key.cast::<NSString>()?.to_string(),
                Retained::cast(value.clone())?,
            ))
        };
        self.entries()?.iter().map(convert).collect()
    }

    /// Returns the number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        if self.has_custom_getters() {
            return unwrap_or_unwind(self.send(&COUNT, ()));
        }
        self.get_stored_size()
    }

    /// Returns `true` if there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Implements `-objectForKey:`.
    #[inline]
    fn get_stored_value(&self, key: Option<&Object>) -> Result<UnretainedId> {
        key.map_or(Ok(UnretainedId::NIL), |key| {
            self.storage()?.get_value_unretained(key)
        })
    }

    /// Returns `true` if a subscript method may inline the accessor instead of sending it.
    #[inline]
    fn has_original_accessors(&self) -> bool {
        Self::is_builtin_class(self.isa()) && ACCESSORS.are_current()
    }

    fn equals(&self, other: Option<&Object>) -> Result<bool> {
        are_collections_equal(self, other.and_then(NSDictionary::of), |other| {
            let (entries, other_entries) = (self.entries()?, other.entries()?);
            let is_in_other = |(key, value): (&Retained, &Retained)| {
                other_entries
                    .get(key)?
                    .map_or(Ok(false), |other_value| equal(value, other_value))
            };
            Ok(entries.len() == other_entries.len() && try_all(entries.iter().map(is_in_other))?)
        })
    }
}

impl NSMutableDictionary {
    /// Creates a mutable dictionary that initially contains `pairs`; see [`NSDictionary::new`].
    #[inline]
    pub fn new<K: ObjectType, V: ObjectType>(
        pairs: impl IntoIterator<Item = (Retained<K>, Retained<V>)>,
    ) -> Result<Retained<NSMutableDictionary>> {
        collect_entries(pairs).map(NSDictionary::new_mutable)
    }

    /// Creates an empty mutable dictionary.
    pub fn empty() -> Retained<NSMutableDictionary> {
        NSDictionary::new_mutable(Entries::with_capacity(0))
    }

    /// Sets the value for `key`, and returns the previous value.
    #[inline]
    pub fn insert(&self, key: &Object, value: &Object) -> Result<Option<Retained>> {
        if self.storage_for_mutation()?.is_some() {
            return self.insert_stored(key, value);
        }
        let previous = self.get(key)?;
        self.send(&SET_OBJECT, (value, Some(key)))
            .map(|()| previous)
    }

    /// Removes `key`, and returns its value.
    pub fn remove(&self, key: &Object) -> Result<Option<Retained>> {
        if self.storage_for_mutation()?.is_some() {
            return self.remove_stored(key);
        }
        let previous = self.get(key)?;
        self.send(&REMOVE_OBJECT, key).map(|()| previous)
    }

    #[inline]
    fn insert_stored(&self, key: &Object, value: &Object) -> Result<Option<Retained>> {
        let copy;
        let key = match BuiltinKey::from_object(key) {
            Some(_) => key,
            None => {
                copy = key.send(&COPY, ())?;
                &copy
            }
        };
        let mut pair = Some((Retained::new(key), Retained::new(value)));
        self.mutable_storage()?
            .update_entry(key, |entries, location| {
                entries.insert_at(location, &mut pair)
            })?;
        Ok(pair.map(|(_, old)| old))
    }

    fn remove_stored(&self, key: &Object) -> Result<Option<Retained>> {
        Ok(self
            .mutable_storage()?
            .update_entry(key, Entries::remove_at)?
            .map(|(_, value)| value))
    }

    fn set_entries(&self, entries: Entries) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            let keys = Vec::from_iter(self.entries()?.keys().cloned());
            keys.iter()
                .try_for_each(|key| self.send(&REMOVE_OBJECT, key))?;
            return NSDictionary::add_with_primitives(self, &entries);
        };
        storage.set(entries);
        Ok(())
    }
}

/// # Safety
///
/// `values` and `keys` are each null, or point to `count` elements that are nil or live objects.
unsafe fn read_entry_arrays(values: *const Id, keys: *const Id, count: usize) -> Result<Entries> {
    // SAFETY: the caller guarantees `count` elements at each of `keys` and `values`.
    let (keys, values) = unsafe {
        (
            read_object_array(keys, count, "key")?,
            read_object_array(values, count, "object")?,
        )
    };
    Entries::from_pairs(keys.into_iter().zip(values))
}

fn preallocate_entries(capacity: usize) -> Entries {
    Entries::with_capacity(capacity.min(1 << 16))
}

#[inline]
fn require_key(key: Option<&Object>) -> Result<&Object> {
    require_non_nil(key, "the key for a dictionary")
}

#[inline]
fn require_value<'a>(value: Option<&'a Object>, key: &Object) -> Result<&'a Object> {
    value.map_or_else(
        || {
            require_non_nil(
                None,
                format_args!("the object for the key {}", *super::describe(key)?),
            )
        },
        Ok,
    )
}

/// Returns a copy of the entries of `dictionary`, or an empty table for nil.
fn clone_entries(dictionary: Option<&NSDictionary>) -> Result<Entries> {
    dictionary.map_or(Ok(Entries::with_capacity(0)), |dictionary| {
        Ok(dictionary.entries()?.clone())
    })
}

fn zip_entries(keys: &[Retained], values: &[Retained]) -> Result<Entries> {
    if keys.len() != values.len() {
        return Err(create_invalid_argument_error(format_args!(
            "count of objects ({}) differs from count of keys ({})",
            values.len(),
            keys.len()
        )));
    }
    Entries::from_pairs(keys.iter().cloned().zip(values.iter().cloned()))
}

pub fn define_classes() -> Result<()> {
    NS_DICTIONARY.define_class(NS_OBJECT.class(), |class| {
        let class = crate::foundation::kvc::add_dictionary_methods(class);
        let class = constructors! { enumeration::adopt_collection_protocols(class), NSDictionary;
            "+dictionaryWithDictionary:" "-initWithDictionary:" (other: Option<Retained<NSDictionary>>) { clone_entries(other)? }
            "+dictionaryWithObjects:forKeys:" "-initWithObjects:forKeys:" (values: Option<Retained<NSArray>>, keys: Option<Retained<NSArray>>) {
                zip_entries(&require_non_nil(keys, "the array of keys")?.items()?, &require_non_nil(values, "the array of objects")?.items()?)?
            }
            "+dictionaryWithObjectsAndKeys:" "-initWithObjectsAndKeys:" (..arguments) {
                // SAFETY: the caller passes a nil-terminated list of objects.
                let objects = unsafe { read_nil_terminated(arguments) }?;
                let (pairs, []) = objects.as_chunks() else {
                    return Err(create_invalid_argument_error(format_args!("the key for the object at index {} is nil", objects.len() / 2)));
                };
                Entries::from_pairs(pairs.iter().map(|[value, key]| (key.clone(), value.clone())))?
            }
        };
        methods! { class;
            "+dictionary" (class: Class) -> Retained { NSDictionary::create_instance(class, Entries::with_capacity(0))? }
            "-init" (receiver: &Object) -> Retained { NSDictionary::initialize_storage(receiver, Entries::with_capacity(0))? }
            "+dictionaryWithObjects:forKeys:count:" (class: Class, values: *const Id, keys: *const Id, count: usize) -> Retained {
                // SAFETY: the caller passes `count` objects at each of `keys` and `values`.
                NSDictionary::create_instance(class, unsafe { read_entry_arrays(values, keys, count) }?)?
            }
            "-initWithObjects:forKeys:count:" (receiver: &Object, values: *const Id, keys: *const Id, count: usize) -> Retained {
                // SAFETY: the caller passes `count` objects at each of `keys` and `values`.
                NSDictionary::initialize_with_contents(receiver, unsafe { read_entry_arrays(values, keys, count) }?)?
            }
            "+dictionaryWithObject:forKey:" (class: Class, object: Option<Retained>, name: Option<Retained>) -> Retained {
                let name = require_key(name)?;
                NSDictionary::create_instance(class, collect_entries([(Retained::new(name), Retained::new(require_value(object, name)?))])?)?
            }

            "-count" (receiver: &NSDictionary) -> usize { receiver.get_stored_size() }
            "-objectForKey:" (receiver: &NSDictionary, key: Option<Retained>) -> UnretainedId { receiver.get_stored_value(key)? }
            // Sends `objectForKey:`, so that swizzling that method also affects subscripting.
            "-objectForKeyedSubscript:" (receiver: &NSDictionary, key: Option<Retained>) -> UnretainedId {
                match receiver.has_original_accessors() {
                    true => receiver.get_stored_value(key)?,
                    false => receiver.send(&OBJECT_FOR_KEY, key)?,
                }
            }
            "-allKeys" (receiver: &NSDictionary) -> Retained<NSArray> { NSArray::new(receiver.entries()?.keys().cloned()) }
            "-allValues" (receiver: &NSDictionary) -> Retained<NSArray> { NSArray::new(receiver.entries()?.values().cloned()) }
            "-allKeysForObject:" (receiver: &NSDictionary, target: Option<Retained>) -> Retained<NSArray> {
                let mut keys = Vec::new();
                for (key, value) in receiver.entries()?.iter() {
                    if target.map_or(Ok(false), |target| equal(target, value))? {
                        keys.push(key.clone());
                    }
                }
                NSArray::new(keys)
            }

            "-enumerateKeysAndObjectsUsingBlock:" (receiver: &NSDictionary, visit: Option<Retained<Block<(Retained, Retained, *mut u8)>>>) {
                let visit = require_non_nil(visit, "the block")?;
                visit_until_stopped(receiver.entries()?.iter(), |(key, value), stop| visit.call_uncaught((key, value, stop)))?
            }
            "-keyEnumerator" (receiver: &NSDictionary) -> Retained { enumeration::enumerate_stored_keys(receiver)? }
            "-objectEnumerator" (receiver: &NSDictionary) -> Retained { enumeration::enumerate_entries(receiver, Entries::get_value_at)? }
            "-countByEnumeratingWithState:objects:count:" (receiver: &NSDictionary, state: *mut FastEnumerationState, buffer: *mut UnretainedId, capacity: usize) -> usize {
                // SAFETY: the caller passes a valid `state`, and a `buffer` of `capacity` elements.
                unsafe { enumeration::fill_key_batch(receiver, state, buffer, capacity) }?
            }

            "-isEqual:" (receiver: &NSDictionary, other: Option<Retained>) -> bool { receiver.equals(other)? }
            "-isEqualToDictionary:" (receiver: &NSDictionary, other: Option<Retained>) -> bool { receiver.equals(other)? }
            "-hash" (receiver: &NSDictionary) -> usize { collection_hash::hash_dictionary(receiver)? }
            "-description" (receiver: &Object) -> Retained<NSString> { description::describe_collection(receiver)? }
            "-copyWithZone:" (receiver: &NSDictionary, _: Zone) -> Retained<NSDictionary> { receiver.to_immutable()? }
            "-mutableCopyWithZone:" (receiver: &NSDictionary, _: Zone) -> Retained<NSMutableDictionary> { receiver.to_mutable_copy()? }
        }
    })?;
    NS_MUTABLE_DICTIONARY.define_class(NSDictionary::class(), |class| {
        let class = crate::foundation::kvc::add_mutable_dictionary_methods(class);
        methods! { class;
            "+dictionaryWithCapacity:" (class: Class, capacity: usize) -> Retained {
                NSDictionary::create_with_capacity(class, capacity, preallocate_entries(capacity))?
            }
            "-initWithCapacity:" (receiver: &Object, capacity: usize) -> Retained {
                NSDictionary::initialize_with_capacity(receiver, preallocate_entries(capacity))?
            }
            "-setObject:forKey:" (receiver: &NSMutableDictionary, object: Option<Retained>, name: Option<Retained>) {
                let name = require_key(name)?;
                receiver.insert_stored(name, require_value(object, name)?)?;
            }
            "-setObject:forKeyedSubscript:" (receiver: &NSMutableDictionary, object: Option<Retained>, name: Option<Retained>) {
                match object {
                    Some(object) if receiver.has_original_accessors() => drop(receiver.insert_stored(require_key(name)?, object)?),
                    Some(object) => receiver.send(&SET_OBJECT, (object, name))?,
                    None => drop(receiver.remove(require_key(name)?)?),
                }
            }
            "-addEntriesFromDictionary:" (receiver: &NSMutableDictionary, other: Option<Retained<NSDictionary>>) {
                clone_entries(other)?.iter().try_for_each(|(key, value)| receiver.insert(key, value).map(drop))?
            }
            "-setDictionary:" (receiver: &NSMutableDictionary, other: Option<Retained<NSDictionary>>) { receiver.set_entries(clone_entries(other)?)? }
            "-removeObjectForKey:" (receiver: &NSMutableDictionary, name: Option<Retained>) { receiver.remove_stored(require_key(name)?)?; }
            "-removeObjectsForKeys:" (receiver: &NSMutableDictionary, keys: Option<Retained<NSArray>>) {
                let Some(keys) = keys else { return Ok(()) };
                keys.items()?.iter().try_for_each(|key| receiver.remove(key).map(drop))?
            }
            "-removeAllObjects" (receiver: &NSMutableDictionary) { receiver.set_entries(Entries::with_capacity(0))? }
        }
    })?;
    let classes = [NSDictionary::class(), NSMutableDictionary::class()];
    ACCESSORS.record(&classes, &[OBJECT_FOR_KEY.sel(), SET_OBJECT.sel()]);
    add_aliases(NSDictionary::class(), &[c"__NSDictionaryI"])?;
    add_aliases(NSMutableDictionary::class(), &[c"__NSDictionaryM"])
}
