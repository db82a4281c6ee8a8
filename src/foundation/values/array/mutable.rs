//! `NSMutableArray`.

use std::mem;

use super::super::cluster::{COUNT, ClassCluster};
use super::super::container::Container;
use super::super::{Entries, NSRange, equal, range};
use super::descriptor::sort_by_descriptors;
use super::methods::{
    Comparator, clone_items, override_getters, require_element, sort_by_comparator,
    sort_by_selector,
};
use super::primitives::{ADD, INSERT, REMOVE, REMOVE_LAST, REPLACE, send_object_at_index};
use super::{Items, NS_MUTABLE_ARRAY, NSArray, NSMutableArray};
use crate::foundation::raw::Performable;
use crate::{Class, Object, ObjectType, Result, Retained};

impl NSMutableArray {
    /// Creates a mutable array that initially contains `items`.
    #[inline]
    pub fn new<O: ObjectType>(
        items: impl IntoIterator<Item = Retained<O>>,
    ) -> Retained<NSMutableArray> {
        NSArray::new_mutable(items.into_iter().collect())
    }

    /// Creates an empty mutable array.
    pub fn empty() -> Retained<NSMutableArray> {
        NSArray::new_mutable(Items::default())
    }

    /// Appends `item`.
    #[inline]
    pub fn push(&self, item: &Object) -> Result<()> {
        match self.storage_for_mutation()? {
            Some(_) => self.push_stored(item),
            None => self.send(&ADD, item),
        }
    }

    /// Inserts `item` at `index`, which may equal the length.
    pub fn insert(&self, index: usize, item: &Object) -> Result<()> {
        match self.storage_for_mutation()? {
            Some(_) => self.insert_stored(index, item),
            None => self.send(&INSERT, (item, index)),
        }
    }

    /// Replaces the element at `index` with `item`, and returns the previous element.
    pub fn replace(&self, index: usize, item: &Object) -> Result<Retained> {
        if self.storage_for_mutation()?.is_some() {
            return self.replace_stored(index, item);
        }
        let previous = send_object_at_index(self, index)?;
        self.send(&REPLACE, (index, item)).map(|()| previous)
    }

    /// Removes and returns the element at `index`.
    pub fn remove(&self, index: usize) -> Result<Retained> {
        if self.storage_for_mutation()?.is_some() {
            return self.remove_stored(index);
        }
        let item = send_object_at_index(self, index)?;
        self.send(&REMOVE, index).map(|()| item)
    }

    /// Removes and returns the last element, or returns `None` if the array is empty.
    #[inline(never)]
    pub fn pop(&self) -> Result<Option<Retained>> {
        if let Some(storage) = self.storage_for_mutation()? {
            return Ok(storage.mutate(Items::pop));
        }
        let last_index = self.send(&COUNT, ())?.checked_sub(1);
        last_index.map(|index| self.remove(index)).transpose()
    }

    #[inline(always)]
    fn push_stored(&self, item: &Object) -> Result<()> {
        let (storage, item) = (self.mutable_storage()?, Retained::new(item));
        storage.mutate(|items| items.push(item));
        Ok(())
    }

    #[inline]
    fn insert_stored(&self, index: usize, item: &Object) -> Result<()> {
        let (storage, item) = (self.mutable_storage()?, Retained::new(item));
        let result =
            storage.mutate(
                |items| match range::check_insertion_index(index, items.len()) {
                    Ok(index) => {
                        items.insert(index, item);
                        Ok(())
                    }
                    Err(error) => Err((error, item)),
                },
            );
        result.map_err(|(error, _)| error)
    }

    #[inline]
    fn replace_stored(&self, index: usize, item: &Object) -> Result<Retained> {
        let mut item = Retained::new(item);
        let swap = |items: &mut Items| {
            range::check_element_index(index, items.len())
                .map(|index| mem::swap(&mut items[index], &mut item))
        };
        self.mutable_storage()?.mutate(swap)?;
        Ok(item)
    }

    #[inline]
    fn remove_stored(&self, index: usize) -> Result<Retained> {
        self.mutable_storage()?.mutate(|items| {
            range::check_element_index(index, items.len()).map(|index| items.remove(index))
        })
    }

    /// Returns `true` for a subclass with its own storage. As on Apple's systems, it need only
    /// implement two of the mutating primitives.
    #[inline]
    fn derives_primitives(&self) -> bool {
        NSArray::has_own_storage(self.isa())
    }

    #[cold]
    #[inline(never)]
    fn insert_at_end(&self, item: &Object) -> Result<()> {
        self.send(&INSERT, (item, self.send(&COUNT, ())?))
    }

    fn append_items(&self, mut additions: Items) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            return NSArray::add_with_primitives(self, &additions);
        };
        storage.mutate(|items| items.append(&mut additions));
        Ok(())
    }

    fn set_items(&self, items: Items) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            (0..self.send(&COUNT, ())?).try_for_each(|_| self.send(&REMOVE_LAST, ()))?;
            return NSArray::add_with_primitives(self, &items);
        };
        storage.set(items);
        Ok(())
    }

    fn exchange_items(&self, first: usize, second: usize) -> Result<()> {
        let check_indices = |length| range::check_element_index(first.max(second), length);
        if let Some(storage) = self.storage_for_mutation()? {
            return storage
                .mutate(|items| check_indices(items.len()).map(|_| items.swap(first, second)));
        }
        check_indices(self.send(&COUNT, ())?)?;
        let first_item = self.replace(first, &*send_object_at_index(self, second)?)?;
        self.send(&REPLACE, (second, &first_item))
    }

    fn remove_range(&self, range: NSRange) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            let mut indices = range.within(self.send(&COUNT, ())?)?.rev();
            return indices.try_for_each(|index| self.send(&REMOVE, index));
        };
        storage
            .mutate(|items| {
                range
                    .within(items.len())
                    .map(|range| items.remove_range(range))
            })
            .map(drop)
    }

    /// Removes every element for which `predicate` returns `true`.
    fn remove_matching(&self, mut predicate: impl FnMut(&Object) -> Result<bool>) -> Result<()> {
        let mut find_indices = |items: &Items| {
            let mut indices = Vec::new();
            for (index, item) in items.iter().enumerate() {
                if predicate(item)? {
                    indices.push(index);
                }
            }
            Ok(indices)
        };
        let Some(storage) = self.storage_for_mutation()? else {
            let mut indices = find_indices(&*self.items()?)?.into_iter().rev();
            return indices.try_for_each(|index| self.send(&REMOVE, index));
        };
        storage
            .mutate_optimistically(find_indices, |items, indices| items.remove_indices(indices))
            .map(drop)
    }

    fn sort_in_place(&self, sort_items: impl Fn(&Items) -> Result<Items>) -> Result<()> {
        if let Some(storage) = self.storage_for_mutation()? {
            return storage.mutate_optimistically(sort_items, mem::swap);
        }
        let sorted_items = sort_items(&*self.items()?)?;
        let mut replacements = sorted_items.iter().enumerate();
        replacements.try_for_each(|(index, item)| self.send(&REPLACE, (index, item)))
    }
}

fn preallocate_items(capacity: usize) -> Items {
    Items::with_capacity(capacity.min(1 << 16))
}

pub fn define_class() -> Result<()> {
    NS_MUTABLE_ARRAY.define_class(NSArray::class(), |class| {
        methods! { override_getters(class);
            "+arrayWithCapacity:" (class: Class, capacity: usize) -> Retained { NSArray::create_with_capacity(class, capacity, preallocate_items(capacity))? }
            "-initWithCapacity:" (receiver: &Object, capacity: usize) -> Retained { NSArray::initialize_with_capacity(receiver, preallocate_items(capacity))? }

            "-insertObject:atIndex:" (receiver: &NSMutableArray, item: Option<Retained>, index: usize) {
                receiver.insert_stored(index, require_element(item)?)?
            }
            "-removeObjectAtIndex:" (receiver: &NSMutableArray, index: usize) { receiver.remove_stored(index)?; }
            "-addObject:" (receiver: &NSMutableArray, item: Option<Retained>) {
                match receiver.derives_primitives() {
                    false => receiver.push_stored(require_element(item)?)?,
                    true => receiver.insert_at_end(require_element(item)?)?,
                }
            }
            "-removeLastObject" (receiver: &NSMutableArray) {
                match receiver.derives_primitives() {
                    false => receiver.mutable_storage()?.mutate(Items::pop),
                    true => receiver.pop()?,
                };
            }
            "-replaceObjectAtIndex:withObject:" (receiver: &NSMutableArray, index: usize, item: Option<Retained>) {
                let item = require_element(item)?;
                if receiver.derives_primitives() {
                    let _previous = receiver.remove(index)?;
                    receiver.send(&INSERT, (item, index))?;
                } else {
                    receiver.replace_stored(index, item)?;
                }
            }

            "-addObjectsFromArray:" (receiver: &NSMutableArray, other: Option<Retained<NSArray>>) { receiver.append_items(clone_items(other)?)? }
            "-setObject:atIndexedSubscript:" (receiver: &NSMutableArray, item: Option<Retained>, index: usize) {
                if receiver.storage_for_mutation()?.is_some() && index != receiver.get_stored_size() {
                    receiver.replace_stored(index, require_element(item)?)?;
                } else if index == receiver.len() {
                    receiver.insert(index, require_element(item)?)?;
                } else {
                    receiver.replace(index, require_element(item)?)?;
                }
            }
            "-exchangeObjectAtIndex:withObjectAtIndex:" (receiver: &NSMutableArray, first: usize, second: usize) { receiver.exchange_items(first, second)? }
            "-setArray:" (receiver: &NSMutableArray, array: Option<Retained<NSArray>>) { receiver.set_items(clone_items(array)?)? }

            "-removeAllObjects" (receiver: &NSMutableArray) { receiver.set_items(Items::default())? }
            "-removeObjectsInRange:" (receiver: &NSMutableArray, range: NSRange) { receiver.remove_range(range)? }
            "-removeObject:" (receiver: &NSMutableArray, target: Option<Retained>) {
                let Some(target) = target else { return Ok(()) };
                receiver.remove_matching(|item| equal(target, item))?
            }
            "-removeObjectIdenticalTo:" (receiver: &NSMutableArray, target: Option<Retained>) {
                receiver.remove_matching(|item| Ok(Some(item) == target))?
            }
            "-removeObjectsInArray:" (receiver: &NSMutableArray, targets: Option<Retained<NSArray>>) {
                let targets = Entries::from_set_members(clone_items(targets)?)?;
                receiver.remove_matching(|item| Ok(targets.get(item)?.is_some()))?
            }

            "-sortUsingSelector:" (receiver: &NSMutableArray, sel: Performable<isize>) { receiver.sort_in_place(|items| sort_by_selector(items, sel))? }
            "-sortUsingDescriptors:" (receiver: &NSMutableArray, descriptors: Option<Retained<NSArray>>) {
                receiver.sort_in_place(|items| sort_by_descriptors(items, descriptors))?
            }
            "-sortUsingComparator:" (receiver: &NSMutableArray, comparator: Option<Retained<Comparator>>) {
                receiver.sort_in_place(|items| sort_by_comparator(items, comparator))?
            }
        }
    })
}
