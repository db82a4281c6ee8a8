//! The primitive methods of arrays.

use super::super::cluster::{COUNT, ClassCluster};
use super::super::declare::require_non_nil;
use super::{Items, NSArray};
use crate::ext::object::Id;
use crate::{Message, Object, Result, Retained, Sel};

// SAFETY: a compiled `objectAtIndex:` has this signature by convention.
pub static OBJECT_AT_INDEX: Message<usize, Option<Retained>> =
    unsafe { Message::foreign("objectAtIndex:") };
// SAFETY: a compiled `addObject:` has this signature by convention.
pub static ADD: Message<Retained> = unsafe { Message::foreign("addObject:") };
// SAFETY: a compiled `insertObject:atIndex:` has this signature by convention.
pub static INSERT: Message<(Retained, usize)> =
    unsafe { Message::foreign("insertObject:atIndex:") };
// SAFETY: a compiled `replaceObjectAtIndex:withObject:` has this signature by convention.
pub static REPLACE: Message<(usize, Retained)> =
    unsafe { Message::foreign("replaceObjectAtIndex:withObject:") };
// SAFETY: a compiled `removeObjectAtIndex:` has this signature by convention.
pub static REMOVE: Message<usize> = unsafe { Message::foreign("removeObjectAtIndex:") };
// SAFETY: a compiled `removeLastObject` has this signature by convention.
pub static REMOVE_LAST: Message = unsafe { Message::foreign("removeLastObject") };
// SAFETY: a compiled `initWithObjects:count:` has this signature by convention.
pub static INIT_WITH_OBJECTS: Message<(*const Id, usize), Retained> =
    unsafe { Message::foreign("initWithObjects:count:") };

/// Sends `-objectAtIndex:` to `array`. Fails if the result is nil.
pub fn send_object_at_index(array: &Object, index: usize) -> Result<Retained> {
    require_non_nil(
        array.send(&OBJECT_AT_INDEX, index)?,
        format_args!("the element of {array:?} at index {index}"),
    )
}

/// Returns the addresses of `objects`, for a C array argument.
pub fn collect_ids<'a>(objects: impl Iterator<Item = &'a Retained>) -> Vec<Id> {
    objects.map(|object| object.id()).collect()
}

impl ClassCluster for NSArray {
    fn size_selector() -> Sel {
        COUNT.sel()
    }

    fn getter_selectors() -> impl IntoIterator<Item = Sel> {
        [OBJECT_AT_INDEX.sel()]
    }

    fn mutator_selectors() -> impl IntoIterator<Item = Sel> {
        [
            ADD.sel(),
            INSERT.sel(),
            REPLACE.sel(),
            REMOVE.sel(),
            REMOVE_LAST.sel(),
        ]
    }

    fn designated_initializer() -> Sel {
        INIT_WITH_OBJECTS.sel()
    }

    fn create_empty_value() -> Items {
        Items::default()
    }

    #[inline]
    fn get_size(items: &Items) -> usize {
        items.len()
    }

    fn send_designated_initializer(receiver: &Object, items: &Items) -> Result<Retained> {
        let ids = collect_ids(items.iter());
        receiver.send(&INIT_WITH_OBJECTS, (ids.as_ptr(), ids.len()))
    }

    fn read_with_primitives(receiver: &Object) -> Result<Items> {
        (0..receiver.send(&COUNT, ())?)
            .map(|index| send_object_at_index(receiver, index))
            .collect()
    }

    fn add_with_primitives(receiver: &Object, items: &Items) -> Result<()> {
        items.iter().try_for_each(|item| receiver.send(&ADD, item))
    }
}
