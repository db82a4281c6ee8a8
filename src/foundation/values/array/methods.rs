//! The Objective-C methods of `NSArray`.

use std::ffi::VaList;

use super::super::cluster::{COUNT, ClassCluster};
use super::super::container::Container;
use super::super::declare::{require_non_nil, slice_from_c_array};
use super::super::enumeration::{self, FastEnumerationState, visit_until_stopped};
use super::super::original_methods::OriginalMethods;
use super::super::range::{self, NOT_FOUND};
use super::super::sort::merge_sort;
use super::super::string::Buffer;
use super::super::{
    NSRange, NSString, UnretainedId, add_aliases, collection_hash, describe, description,
};
use super::descriptor::{self, sort_by_descriptors};
use super::predicate::{self, Predicate};
use super::primitives::send_object_at_index;
use super::{Items, NS_ARRAY, NS_IMMUTABLE_ARRAY, NSArray, NSMutableArray, mutable};
use crate::ext::exception::catch_exception;
use crate::ext::export::VaListExt;
use crate::ext::object::Id;
use crate::ext::send::Block;
use crate::foundation::object::{COPY, NS_OBJECT, Zone};
use crate::foundation::raw::Performable;
use crate::{Class, ClassBuilder, Message, Object, Result, Retained};

// SAFETY: a compiled `objectAtIndex:` has this signature by convention.
static OBJECT_AT_INDEX: Message<usize, UnretainedId> =
    unsafe { Message::foreign("objectAtIndex:") };
// SAFETY: a compiled `objectAtIndexedSubscript:` has this signature by convention.
static SUBSCRIPT: Message<usize, UnretainedId> =
    unsafe { Message::foreign("objectAtIndexedSubscript:") };
/// The methods of the three array classes for those two messages.
static GETTERS: OriginalMethods = OriginalMethods::new();

type Visitor<R = ()> = Retained<Block<(Retained, usize, *mut u8), R>>;
pub type Comparator = Block<(Retained, Retained), isize>;

/// `NSEnumerationReverse`.
const REVERSE: usize = 2;

/// Retains the objects of a C array. Fails if one is nil; the error calls it `element_name`.
///
/// # Safety
///
/// `start` is null, or points to `count` elements that are each nil or a live object.
pub unsafe fn read_object_array(
    start: *const Id,
    count: usize,
    element_name: &str,
) -> Result<Items> {
    // SAFETY: the caller guarantees that `start` is null or points to `count` elements.
    let ids = unsafe { slice_from_c_array(start, count) }?;
    let mut items = Items::with_capacity(count);
    for (index, &id) in ids.iter().enumerate() {
        // SAFETY: the caller guarantees that each element is nil or a live object.
        let object = require_non_nil(
            unsafe { Object::from_id(id) },
            format_args!("the {element_name} at index {index}"),
        )?;
        items.push(Retained::new(object));
    }
    Ok(items)
}

/// Retains the variadic `arguments` up to the first nil.
///
/// # Safety
///
/// `arguments` is a nil-terminated list of objects.
pub unsafe fn read_nil_terminated(arguments: &mut VaList) -> Result<Items> {
    let mut items = Items::default();
    // SAFETY: the caller guarantees a list of objects, and the loop stops at its terminating nil.
    while let Some(item) = unsafe { arguments.read_argument::<Option<Retained>>() }? {
        items.push(Retained::new(item));
    }
    Ok(items)
}

#[inline]
pub fn require_element(item: Option<&Object>) -> Result<&Object> {
    require_non_nil(item, "the object for an array")
}

/// Returns a copy of the elements of `array`, or no elements for nil.
pub fn clone_items(array: Option<&NSArray>) -> Result<Items> {
    array.map_or(Ok(Items::default()), |array| Ok(array.items()?.clone()))
}

pub fn sort_by_selector(items: &Items, sel: Performable<isize>) -> Result<Items> {
    merge_sort(items, |a, b| Ok(sel.perform(a, Some(b))?.cmp(&0))).map(Items::from)
}

pub fn sort_by_comparator(items: &Items, comparator: Option<&Comparator>) -> Result<Items> {
    let comparator = require_non_nil(comparator, "the comparator")?;
    merge_sort(items, |a, b| {
        comparator.call((a, b)).map(|order| order.cmp(&0))
    })
    .map(Items::from)
}

/// Implements `-objectAtIndex:`.
#[inline(always)]
fn get_stored_element(array: &NSArray, index: usize) -> Result<UnretainedId> {
    array
        .storage()?
        .get_unretained(move |items| Ok(items.get(range::check_element_index(index, items.len())?)))
}

/// Returns the element at the index that `select_index` computes from the count, or nil if there
/// is none.
#[inline(always)]
fn get_end_element(array: &NSArray, select_index: impl Fn(usize) -> usize) -> Result<UnretainedId> {
    if !array.has_custom_getters() {
        let storage = array.storage()?;
        return storage.get_unretained(|items| Ok(items.get(select_index(items.len()))));
    }
    send_for_end_element(array, &select_index)
}

#[cold]
#[inline(never)]
fn send_for_end_element(
    array: &NSArray,
    select_index: &dyn Fn(usize) -> usize,
) -> Result<UnretainedId> {
    match array.send(&COUNT, ())? {
        0 => Ok(UnretainedId::NIL),
        count => array.send(&OBJECT_AT_INDEX, select_index(count)),
    }
}

fn copy_subarray(array: &NSArray, range: NSRange) -> Result<Items> {
    if array.has_custom_getters() {
        let indices = range.within(array.send(&COUNT, ())?)?;
        return indices
            .map(|index| send_object_at_index(array, index))
            .collect();
    }
    let items = array.items()?;
    Ok(items[range.within(items.len())?].to_vec().into())
}

fn enumerate_elements(
    array: &NSArray,
    options: usize,
    visit: &Block<(Retained, usize, *mut u8)>,
) -> Result<()> {
    let items = array.items()?;
    let elements = items.iter().enumerate();
    let call = |(index, item): (_, &Retained), stop| visit.call_uncaught((item, index, stop));
    match options & REVERSE {
        0 => visit_until_stopped(elements, call),
        _ => visit_until_stopped(elements.rev(), call),
    }
}

fn join_descriptions(array: &NSArray, separator: Option<&NSString>) -> Result<Retained<NSString>> {
    let mut text = Buffer::default();
    for (index, item) in array.items()?.iter().enumerate() {
        if let Some(separator) = separator.filter(|_| index != 0) {
            text.push(separator.snapshot().units());
        }
        text.push(describe(item)?.snapshot().units());
    }
    NSString::from_units(text.units())
}

pub fn define_classes() -> Result<()> {
    NS_ARRAY.define_class(NS_OBJECT.class(), |class| {
        let class = crate::foundation::kvc::add_array_methods(class);
        let class = constructors! { enumeration::adopt_collection_protocols(class), NSArray;
            "+arrayWithArray:" "-initWithArray:" (array: Option<Retained<NSArray>>) { clone_items(array)? }
            "+arrayWithObjects:" "-initWithObjects:" (..arguments) {
                // SAFETY: the caller passes a nil-terminated list of objects.
                unsafe { read_nil_terminated(arguments) }?
            }
        };
        methods! { class;
            "+array" (class: Class) -> Retained { NSArray::create_instance(class, Items::default())? }
            "-init" (receiver: &Object) -> Retained { NSArray::initialize_storage(receiver, Items::default())? }
            "+arrayWithObjects:count:" (class: Class, start: *const Id, count: usize) -> Retained {
                // SAFETY: the caller passes `count` objects at `start`.
                NSArray::create_instance(class, unsafe { read_object_array(start, count, "object") }?)?
            }
            "-initWithObjects:count:" (receiver: &Object, start: *const Id, count: usize) -> Retained {
                // SAFETY: the caller passes `count` objects at `start`.
                NSArray::initialize_with_contents(receiver, unsafe { read_object_array(start, count, "object") }?)?
            }
            "+arrayWithObject:" (class: Class, item: Option<Retained>) -> Retained {
                NSArray::create_instance(class, vec![Retained::new(require_element(item)?)].into())?
            }
            "-initWithArray:copyItems:" (receiver: &Object, array: Option<Retained<NSArray>>, copy_items: bool) -> Retained {
                let mut items = clone_items(array)?;
                for item in items.iter_mut().filter(|_| copy_items) {
                    *item = item.send(&COPY, ())?;
                }
                NSArray::initialize_instance(receiver, items)?
            }

            "-count" (receiver: &NSArray) -> usize { receiver.get_stored_size() }
            "-objectAtIndex:" (receiver: &NSArray, index: usize) -> UnretainedId { get_stored_element(receiver, index)? }
            // Sends `objectAtIndex:`, so that swizzling that method also affects subscripting.
            "-objectAtIndexedSubscript:" (receiver: &Object, index: usize) -> UnretainedId { receiver.send(&OBJECT_AT_INDEX, index)? }
            "-firstObject" (receiver: &NSArray) -> UnretainedId { get_end_element(receiver, |_| 0)? }
            "-lastObject" (receiver: &NSArray) -> UnretainedId { get_end_element(receiver, |count| count.wrapping_sub(1))? }
            "-containsObject:" (receiver: &NSArray, item: Option<Retained>) -> bool {
                item.map_or(Ok(None), |item| receiver.position(item))?.is_some()
            }
            "-indexOfObject:" (receiver: &NSArray, item: Option<Retained>) -> usize {
                item.map_or(Ok(None), |item| receiver.position(item))?.unwrap_or(NOT_FOUND)
            }
            "-indexOfObjectIdenticalTo:" (receiver: &NSArray, target: Option<Retained>) -> usize {
                let find_index = |items: &Items| items.iter().position(|item| Some(&**item) == target).unwrap_or(NOT_FOUND);
                match receiver.has_custom_getters() {
                    false => receiver.storage()?.with_value(find_index),
                    true => find_index(&*receiver.items()?),
                }
            }
            "-indexOfObjectPassingTest:" (receiver: &NSArray, test: Option<Visitor<bool>>) -> usize {
                let (test, mut match_index) = (require_non_nil(test, "the block")?, NOT_FOUND);
                let items = receiver.items()?;
                let mut stop = 0;
                catch_exception(|| for (index, item) in items.iter().enumerate() {
                    if test.call_uncaught((item, index, &raw mut stop)) != 0 {
                        match_index = index;
                        break;
                    } else if stop != 0 {
                        break;
                    }
                })?;
                match_index
            }

            "-arrayByAddingObject:" (receiver: &NSArray, item: Option<Retained>) -> Retained<NSArray> {
                NSArray::new(receiver.items()?.iter().cloned().chain([Retained::new(require_element(item)?)]))
            }
            "-arrayByAddingObjectsFromArray:" (receiver: &NSArray, other: Option<Retained<NSArray>>) -> Retained<NSArray> {
                NSArray::new(receiver.items()?.iter().cloned().chain(clone_items(other)?))
            }
            "-subarrayWithRange:" (receiver: &NSArray, range: NSRange) -> Retained<NSArray> {
                NSArray::new_immutable(copy_subarray(receiver, range)?)
            }
            "-sortedArrayUsingSelector:" (receiver: &NSArray, sel: Performable<isize>) -> Retained<NSArray> {
                NSArray::new_immutable(sort_by_selector(&*receiver.items()?, sel)?)
            }
            "-sortedArrayUsingComparator:" (receiver: &NSArray, comparator: Option<Retained<Comparator>>) -> Retained<NSArray> {
                NSArray::new_immutable(sort_by_comparator(&*receiver.items()?, comparator)?)
            }
            "-sortedArrayUsingDescriptors:" (receiver: &NSArray, descriptors: Option<Retained<NSArray>>) -> Retained<NSArray> {
                NSArray::new_immutable(sort_by_descriptors(&*receiver.items()?, descriptors)?)
            }
            "-filteredArrayUsingPredicate:" (receiver: &NSArray, test: Option<Retained<Predicate>>) -> Retained<NSArray> {
                predicate::filter_array(receiver, test)?
            }
            "-componentsJoinedByString:" (receiver: &NSArray, separator: Option<Retained<NSString>>) -> Retained<NSString> {
                join_descriptions(receiver, separator)?
            }

            "-makeObjectsPerformSelector:" (receiver: &NSArray, sel: Performable) {
                receiver.items()?.iter().try_for_each(|item| sel.perform(item, None))?
            }
            "-makeObjectsPerformSelector:withObject:" (receiver: &NSArray, sel: Performable, argument: Option<Retained>) {
                receiver.items()?.iter().try_for_each(|item| sel.perform(item, argument))?
            }
            "-enumerateObjectsUsingBlock:" (receiver: &NSArray, visit: Option<Visitor>) {
                enumerate_elements(receiver, 0, require_non_nil(visit, "the block")?)?
            }
            "-enumerateObjectsWithOptions:usingBlock:" (receiver: &NSArray, options: usize, visit: Option<Visitor>) {
                enumerate_elements(receiver, options, require_non_nil(visit, "the block")?)?
            }
            "-objectEnumerator" (receiver: &NSArray) -> Retained { enumeration::enumerate_items(receiver, |items, index| items.get(index))? }
            "-reverseObjectEnumerator" (receiver: &NSArray) -> Retained { 
                enumeration::enumerate_items(receiver, |items, index| items.iter().nth_back(index))?
            }
            "-countByEnumeratingWithState:objects:count:" (receiver: &NSArray, state: *mut FastEnumerationState, buffer: *mut UnretainedId, capacity: usize) -> usize {
                // SAFETY: the caller passes a valid `state`, and a `buffer` of `capacity` elements.
                unsafe { enumeration::fill_array_batch(receiver, state, buffer, capacity) }?
            }

            "-isEqual:" (receiver: &NSArray, other: Option<Retained>) -> bool { receiver.equals(other)? }
            "-isEqualToArray:" (receiver: &NSArray, other: Option<Retained>) -> bool { receiver.equals(other)? }
            "-hash" (receiver: &NSArray) -> usize { collection_hash::hash_array(receiver)? }
            "-description" (receiver: &Object) -> Retained<NSString> { description::describe_collection(receiver)? }
            "-copyWithZone:" (receiver: &NSArray, _: Zone) -> Retained<NSArray> { receiver.to_immutable()? }
            "-mutableCopyWithZone:" (receiver: &NSArray, _: Zone) -> Retained<NSMutableArray> { receiver.to_mutable_copy()? }
        }
    })?;
    NS_IMMUTABLE_ARRAY.define_class(NSArray::class(), override_getters)?;
    mutable::define_class()?;
    let classes = [
        NSArray::class(),
        NS_IMMUTABLE_ARRAY.class(),
        NSMutableArray::class(),
    ];
    GETTERS.record(&classes, &[OBJECT_AT_INDEX.sel(), SUBSCRIPT.sel()]);
    descriptor::define_class()?;
    predicate::define_class()?;
    add_aliases(NS_IMMUTABLE_ARRAY.class(), &[c"__NSArrayI"])?;
    add_aliases(NSMutableArray::class(), &[c"__NSArrayM"])
}

/// Overrides the element getters. Programs swizzle them separately for immutable and mutable
/// arrays, often with the same replacement selector. If both classes inherited the getters, the
/// replacements would recurse infinitely.
pub fn override_getters(class: ClassBuilder<()>) -> ClassBuilder<()> {
    #[cold]
    #[inline(never)]
    fn send_to_super(
        array: &NSArray,
        index: usize,
        message: &Message<usize, UnretainedId>,
    ) -> Result<UnretainedId> {
        message.send_from(NSArray::class(), array, index)
    }
    methods! { class;
        "-objectAtIndex:" (receiver: &NSArray, index: usize) -> UnretainedId {
            match GETTERS.are_current() {
                true => get_stored_element(receiver, index)?,
                false => send_to_super(receiver, index, &OBJECT_AT_INDEX)?,
            }
        }
        "-objectAtIndexedSubscript:" (receiver: &NSArray, index: usize) -> UnretainedId {
            match NSArray::is_builtin_class(receiver.isa()) && GETTERS.are_current() {
                true => get_stored_element(receiver, index)?,
                false => send_to_super(receiver, index, &SUBSCRIPT)?,
            }
        }
    }
}
