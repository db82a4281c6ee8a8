//! `-hash` of arrays, dictionaries and sets, computed from their contents.
//!
//! Collections may be deep, cyclic or shared, so each nested one is hashed within a budget. The
//! budget depends only on element counts, so equal collections have equal hashes.

use std::cell::Cell;
use std::mem::DropGuard;

use super::equality::{BuiltinKey, compute_seeded_hash};
use super::{NSArray, NSDictionary, NSNumber, NSSet, NSString};
use crate::foundation::object::{HASH, IS_EQUAL, NS_OBJECT};
use crate::{Object, Result};

thread_local! {
    /// `true` while this thread sends `-hash` to an element.
    static IS_HASHING_ELEMENT: Cell<bool> = const { Cell::new(false) };
}

/// The limits on hashing one collection.
#[derive(Clone, Copy)]
struct Budget {
    /// Number of objects to visit, at all levels.
    object_count: usize,
    depth: usize,
}

impl Budget {
    /// Every element of the outermost collection contributes.
    const OUTERMOST: Budget = Budget {
        object_count: usize::MAX,
        depth: 16,
    };
    const MAX_OBJECTS_PER_ELEMENT: usize = 1024;

    /// Returns the budget of each of `element_count` elements.
    fn divide(self, element_count: usize) -> Budget {
        let share = self.object_count.saturating_sub(element_count) / element_count.max(1);
        Budget {
            object_count: match self.depth {
                0 => 0,
                _ => share.min(Self::MAX_OBJECTS_PER_ELEMENT),
            },
            depth: self.depth.saturating_sub(1),
        }
    }
}

pub fn hash_array(array: &NSArray) -> Result<usize> {
    hash_items(array, Budget::OUTERMOST)
}

pub fn hash_dictionary(dictionary: &NSDictionary) -> Result<usize> {
    hash_entries(dictionary, Budget::OUTERMOST)
}

pub fn hash_set(set: &NSSet) -> Result<usize> {
    hash_members(set, Budget::OUTERMOST)
}

fn combine_hashes(first: usize, second: usize) -> usize {
    compute_seeded_hash((first, second)) as usize
}

fn hash_items(array: &NSArray, budget: Budget) -> Result<usize> {
    let items = array.items()?;
    let item_budget = budget.divide(items.len());
    let mut prefix = items.iter().take(budget.object_count);
    prefix.try_fold(items.len(), |hash, item| {
        Ok(combine_hashes(hash, hash_element(item, item_budget)?))
    })
}

fn hash_entries(dictionary: &NSDictionary, budget: Budget) -> Result<usize> {
    let entries = dictionary.entries()?;
    let pairs = entries.iter().map(|(key, value)| [&**key, &**value]);
    hash_unordered(pairs, budget)
}

fn hash_members(set: &NSSet, budget: Budget) -> Result<usize> {
    hash_unordered(set.members()?.keys().map(|member| [&**member]), budget)
}

/// Hashes all of `entries` regardless of their order, or only their count if they exceed `budget`.
fn hash_unordered<'a, const N: usize>(
    mut entries: impl ExactSizeIterator<Item = [&'a Object; N]>,
    budget: Budget,
) -> Result<usize> {
    let element_count = entries.len() * N;
    if element_count > budget.object_count {
        return Ok(element_count);
    }
    let element_budget = budget.divide(element_count);
    entries.try_fold(element_count, |sum, entry| {
        let hash = entry.into_iter().try_fold(0, |hash, element| {
            hash_element(element, element_budget).map(|element| combine_hashes(hash, element))
        });
        Ok(sum.wrapping_add(hash?))
    })
}

fn hash_element(element: &Object, budget: Budget) -> Result<usize> {
    if let Some(builtin) = BuiltinKey::from_object(element) {
        return Ok(builtin.hash());
    }
    let find_owner = |sel| element.isa().method(sel).map(|method| method.owner());
    match find_owner(IS_EQUAL.sel()) {
        Some(owner) if owner == NS_OBJECT.class() => Ok(element.id().0.addr()),
        Some(owner) if owner == NSArray::class() => hash_items(element.cast()?, budget),
        Some(owner) if owner == NSDictionary::class() => hash_entries(element.cast()?, budget),
        Some(owner) if owner == NSSet::class() => hash_members(element.cast()?, budget),
        // These may equal a `BuiltinKey`, so they contribute whenever one would.
        _ if NSString::of(element).is_some() || NSNumber::of(element).is_some() => {
            element.send(&HASH, ())
        }
        // A class that overrides only `-isEqual:` has unequal hashes for equal instances.
        _ if find_owner(HASH.sel()).is_none_or(|owner| owner == NS_OBJECT.class()) => Ok(0),
        // An element's `-hash` may hash a collection that leads back to the element.
        _ if IS_HASHING_ELEMENT.replace(true) => Ok(0),
        _ => {
            let _reset_guard = DropGuard::new((), |()| IS_HASHING_ELEMENT.set(false));
            element.send(&HASH, ())
        }
    }
}
