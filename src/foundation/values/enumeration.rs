//! Fast enumeration (`for…in`), block-based enumeration, and `NSEnumerator`.

use std::ffi::c_ulong;
use std::mem::MaybeUninit;
use std::{iter, slice};

use super::array::primitives::send_object_at_index;
use super::cluster::{COUNT, ClassCluster};
use super::container::Container;
use super::cow_storage::{ContainsObjects, CowStorage, View};
use super::declare::require_non_nil;
use super::{Entries, Items, NSArray, UnretainedId};
use crate::ext::exception::catch_exception;
use crate::ext::export::run_c_function;
use crate::ext::object::Id;
use crate::ext::sync::AtomicUsize;
use crate::foundation::declare::intern_protocol;
use crate::foundation::exception::raise;
use crate::foundation::object::NS_OBJECT;
use crate::{ClassBuilder, Instance, Message, Object, Result, Retained};

class!(static NS_ENUMERATOR: () = "NSEnumerator");
class!(static NS_SNAPSHOT_ENUMERATOR: Cursor = "NSSnapshotEnumerator");
class!(static BATCH: Batch = "HotsendEnumerationBatch");

/// Mutation counter for enumerations that do not detect mutation.
static ZERO_MUTATIONS: AtomicUsize = AtomicUsize::new(0);
// SAFETY: a compiled `nextObject` has this signature by convention.
pub static NEXT_OBJECT: Message<(), Option<Retained>> = unsafe { Message::foreign("nextObject") };

/// `NSFastEnumerationState`.
#[repr(C)]
pub struct FastEnumerationState {
    position: usize,
    items: *mut UnretainedId,
    /// The loop calls `objc_enumerationMutation` if this changes.
    mutation_count: *const AtomicUsize,
    _extra: [MaybeUninit<c_ulong>; 5],
}

pub fn adopt_collection_protocols<T: Send + Sync + 'static>(
    class: ClassBuilder<T>,
) -> ClassBuilder<T> {
    [c"NSCopying", c"NSMutableCopying", c"NSFastEnumeration"]
        .map(intern_protocol)
        .into_iter()
        .fold(class, ClassBuilder::adopt)
}

/// Prepares `state` for a batch, and returns the enumeration position and `buffer` as a slice.
///
/// # Safety
///
/// For `'a`, `state` is null or valid, and `buffer` is null or writable for `capacity` elements.
#[inline]
unsafe fn begin_batch<'a>(
    state: *mut FastEnumerationState,
    buffer: *mut UnretainedId,
    capacity: usize,
    mutation_count: &AtomicUsize,
) -> Result<(&'a mut usize, &'a mut [MaybeUninit<UnretainedId>])> {
    // SAFETY: both pointers are checked for null, and the caller guarantees that `state` is
    // otherwise valid and that `buffer` has `capacity` elements.
    unsafe {
        let state = require_non_nil(
            state.as_mut().filter(|_| !buffer.is_null()),
            "the state or buffer of an enumeration",
        )?;
        (state.items, state.mutation_count) = (buffer, mutation_count);
        Ok((
            &mut state.position,
            slice::from_raw_parts_mut(buffer.cast(), capacity),
        ))
    }
}

/// Writes as many `elements` as fit to `buffer`, and returns their count.
#[inline]
fn fill_buffer(
    buffer: &mut [MaybeUninit<UnretainedId>],
    elements: impl ExactSizeIterator<Item = UnretainedId>,
) -> usize {
    let count = buffer.len().min(elements.len());
    for (slot, element) in buffer.iter_mut().zip(elements) {
        slot.write(element);
    }
    count
}

/// A stored value whose elements `for…in` visits.
trait Enumerable: ContainsObjects {
    fn iter_from(&self, position: usize) -> impl ExactSizeIterator<Item = &Retained>;
}

impl Enumerable for Items {
    #[inline]
    fn iter_from(&self, position: usize) -> impl ExactSizeIterator<Item = &Retained> {
        self.get(position..).unwrap_or_default().iter()
    }
}

impl Enumerable for Entries {
    #[inline]
    fn iter_from(&self, position: usize) -> impl ExactSizeIterator<Item = &Retained> {
        self.keys_from(position)
    }
}

/// Copies the next batch of `storage` to `buffer`.
///
/// # Safety
///
/// `state` is null or valid, and `buffer` is null or writable for `capacity` elements.
#[inline]
unsafe fn fill_next_batch<T: Enumerable>(
    storage: &CowStorage<T>,
    state: *mut FastEnumerationState,
    buffer: *mut UnretainedId,
    capacity: usize,
) -> Result<usize> {
    // SAFETY: the caller guarantees that `state` and `buffer` are null or valid for this call.
    let (position, buffer) =
        unsafe { begin_batch(state, buffer, capacity, storage.mutation_count()) }?;
    let count = storage
        .try_borrow_elements(|value| {
            let elements = value.iter_from(*position);
            fill_buffer(buffer, elements.map(|object| UnretainedId::new(object)))
        })
        .unwrap_or_else(|| {
            std::hint::cold_path();
            let snapshot = storage.snapshot();
            let elements = snapshot.iter_from(*position).cloned();
            fill_buffer(buffer, elements.map(UnretainedId::autorelease))
        });
    *position += count;
    Ok(count)
}

/// Implements `-countByEnumeratingWithState:objects:count:` for an array.
///
/// # Safety
///
/// `state` is null or valid, and `buffer` is null or writable for `capacity` elements.
#[inline]
pub unsafe fn fill_array_batch(
    array: &NSArray,
    state: *mut FastEnumerationState,
    buffer: *mut UnretainedId,
    capacity: usize,
) -> Result<usize> {
    // SAFETY: the caller guarantees that `state` and `buffer` are null or valid for this call, and
    // `begin_batch` rejects null.
    unsafe {
        if array.has_custom_getters() {
            return fill_subclass_batch(array, state, buffer, capacity);
        }
        let storage = array.storage()?;
        let CowStorage::Immutable(items) = storage else {
            return fill_next_batch(storage, state, buffer, capacity);
        };
        // The loop reads an immutable array in place. A `Retained` is the object's address.
        const { assert!(size_of::<Retained>() == size_of::<UnretainedId>()) };
        let (position, _) = begin_batch(state, buffer, capacity, &ZERO_MUTATIONS)?;
        let rest = items.get(*position..).unwrap_or_default();
        *position = items.len();
        (*state).items = rest.as_ptr().cast_mut().cast();
        Ok(rest.len())
    }
}

/// Like [`fill_array_batch`], with the same precondition, but sends the primitives.
#[cold]
unsafe fn fill_subclass_batch(
    array: &NSArray,
    state: *mut FastEnumerationState,
    buffer: *mut UnretainedId,
    capacity: usize,
) -> Result<usize> {
    let mutation_count = array
        .storage()
        .map_or(&ZERO_MUTATIONS, CowStorage::mutation_count);
    // SAFETY: the caller guarantees that `state` and `buffer` are null or valid for this call.
    let (position, buffer) = unsafe { begin_batch(state, buffer, capacity, mutation_count) }?;
    let indices = (*position..array.send(&COUNT, ())?).take(buffer.len());
    let elements = indices.map(|index| send_object_at_index(array, index));
    let elements = elements.collect::<Result<Vec<_>>>()?.into_iter();
    let count = fill_buffer(buffer, elements.map(UnretainedId::autorelease));
    *position += count;
    Ok(count)
}

/// Implements `-countByEnumeratingWithState:objects:count:` for a dictionary or a set.
///
/// # Safety
///
/// `state` is null or valid, and `buffer` is null or writable for `capacity` elements.
#[inline]
pub unsafe fn fill_key_batch<C: ClassCluster<Value = Entries>>(
    collection: &C,
    state: *mut FastEnumerationState,
    buffer: *mut UnretainedId,
    capacity: usize,
) -> Result<usize> {
    // SAFETY: the caller guarantees that `state` and `buffer` are null or valid for this call.
    unsafe {
        if !collection.has_custom_getters() {
            return fill_next_batch(collection.storage()?, state, buffer, capacity);
        }
        let collect_keys = || Ok(collection.read_contents()?.keys().cloned().collect());
        let mutation_count = collection.storage().ok().map(CowStorage::mutation_count);
        fill_single_batch(collect_keys, mutation_count, state, buffer, capacity)
    }
}

/// Returns all members in one autoreleased batch.
///
/// # Safety
///
/// `state` is null or valid, and `buffer` is null or writable for `capacity` elements.
#[inline(never)]
pub unsafe fn fill_single_batch(
    members: impl FnOnce() -> Result<Vec<Retained>>,
    mutation_count: Option<&AtomicUsize>,
    state: *mut FastEnumerationState,
    buffer: *mut UnretainedId,
    capacity: usize,
) -> Result<usize> {
    let mutation_count = mutation_count.unwrap_or(&ZERO_MUTATIONS);
    // SAFETY: the caller guarantees that `state` and `buffer` are null or valid for this call.
    let (position, _) = unsafe { begin_batch(state, buffer, capacity, mutation_count) }?;
    if std::mem::replace(position, 1) != 0 {
        return Ok(0);
    }
    let members = Vec::from_iter(members()?.into_iter().map(UnretainedId::autorelease));
    let (count, batch) = (members.len(), BATCH.get().create(Batch(members))?);
    // SAFETY: `begin_batch` checked that `state` is not null, and the pool keeps `batch` alive.
    unsafe { (*state).items = batch.0.as_ptr().cast_mut() };
    UnretainedId::autorelease(batch);
    Ok(count)
}

/// The buffer of one batch, which lives until the autorelease pool is drained.
struct Batch(Vec<UnretainedId>);

// SAFETY: `Batch` never dereferences or releases the pointers.
unsafe impl Send for Batch {}
// SAFETY: `Batch` is immutable and never dereferences the pointers.
unsafe impl Sync for Batch {}

/// Calls `visit` on each element until it sets its `BOOL *stop` argument or throws an exception.
#[inline]
pub fn visit_until_stopped<T>(
    elements: impl Iterator<Item = T>,
    visit: impl Fn(T, *mut u8),
) -> Result<()> {
    catch_exception(move || {
        let mut stop = 0;
        for element in elements {
            visit(element, &raw mut stop);
            if stop != 0 {
                break;
            }
        }
    })
}

/// Returns the element of a snapshot that an enumerator visits at a position.
type ElementGetter<T> = fn(&T, usize) -> Option<&Retained>;

enum Snapshot {
    Items(View<'static, Items>, ElementGetter<Items>),
    Entries(View<'static, Entries>, ElementGetter<Entries>),
}

/// A snapshot of a collection's elements, and the enumerator's position in it.
struct Cursor {
    snapshot: Snapshot,
    /// The immutable collection that `snapshot` borrows from, if any.
    _owner: Option<Retained>,
    /// Threads that share an enumerator each receive distinct elements.
    next_position: AtomicUsize,
}

// SAFETY: only compiled code can move an enumerator to another thread, and it is responsible for
// the thread safety of the elements.
unsafe impl Send for Cursor {}
// SAFETY: the snapshot is immutable, and compiled code is responsible for the elements.
unsafe impl Sync for Cursor {}

fn create_enumerator<T: 'static>(
    collection: &Object,
    view: View<'_, T>,
    to_snapshot: impl FnOnce(View<'static, T>) -> Snapshot,
) -> Result<Retained> {
    let cursor = Cursor {
        _owner: View::is_borrowed(&view).then(|| Retained::new(collection)),
        // SAFETY: `_owner` retains the collection that `view` borrows from.
        snapshot: to_snapshot(unsafe { View::extend_lifetime(view) }),
        next_position: AtomicUsize::new(0),
    };
    let enumerator = NS_SNAPSHOT_ENUMERATOR.get().create(cursor);
    enumerator.map(Retained::erase)
}

/// Creates an `NSEnumerator` over the elements of `array`.
pub fn enumerate_items(array: &NSArray, get_element: ElementGetter<Items>) -> Result<Retained> {
    create_enumerator(array, array.items()?, |view| {
        Snapshot::Items(view, get_element)
    })
}

/// Creates an `NSEnumerator` over the contents of `collection`.
pub fn enumerate_entries<C: ClassCluster<Value = Entries>>(
    collection: &C,
    get_element: ElementGetter<Entries>,
) -> Result<Retained> {
    create_enumerator(collection.object(), collection.read_contents()?, |view| {
        Snapshot::Entries(view, get_element)
    })
}

/// Creates an `NSEnumerator` over the keys in the storage of `collection`.
pub fn enumerate_stored_keys<C: Container<Value = Entries>>(collection: &C) -> Result<Retained> {
    create_enumerator(
        collection.object(),
        collection.storage()?.snapshot(),
        |view| Snapshot::Entries(view, Entries::get_key_at),
    )
}

/// Sends `-nextObject` to `enumerator` until it returns nil, and collects the results.
pub fn drain_enumerator(enumerator: &Object) -> Result<Vec<Retained>> {
    iter::from_fn(|| enumerator.send(&NEXT_OBJECT, ()).transpose()).collect()
}

unsafe extern "C-unwind" fn raise_mutation_exception(collection: Id) {
    // SAFETY: the `for…in` loop keeps `collection` alive.
    let name =
        unsafe { Object::from_id(collection) }.map_or("nil".into(), |object| format!("{object:?}"));
    run_c_function::<()>(|| {
        Err(raise(
            "NSGenericException",
            format_args!("Collection {name} was mutated while being enumerated"),
        ))
    });
}

pub fn define_classes() -> Result<()> {
    crate::ext::hooks::MUTATION_HANDLER.replace(Some(raise_mutation_exception));
    BATCH.define_class(NS_OBJECT.class(), |class| class)?;
    NS_ENUMERATOR.define_class(NS_OBJECT.class(), |class| {
        methods! { class.adopt(intern_protocol(c"NSFastEnumeration"));
            "-allObjects" (receiver: &Object) -> Retained<NSArray> {
                NSArray::new(drain_enumerator(receiver)?)
            }
            // One object per batch, so that a loop that exits early does not consume the rest.
            "-countByEnumeratingWithState:objects:count:" (receiver: &Object, state: *mut FastEnumerationState, buffer: *mut UnretainedId, capacity: usize) -> usize {
                // SAFETY: the caller passes a valid `state`, and a `buffer` of `capacity` elements.
                let (_, [first, ..]) = (unsafe { begin_batch(state, buffer, capacity, &ZERO_MUTATIONS) })? else { return Ok(0) };
                receiver.send(&NEXT_OBJECT, ())?.map(|object| first.write(UnretainedId::autorelease(object))).is_some().into()
            }
        }
    })?;
    NS_SNAPSHOT_ENUMERATOR.define_class(NS_ENUMERATOR.class(), |class| {
        methods! { class;
            "-nextObject" (receiver: &Instance<Cursor>) -> UnretainedId {
                let position = super::elided_lock::increment_counter(&receiver.next_position);
                UnretainedId::from_element(match &receiver.snapshot {
                    Snapshot::Items(items, get_element) => get_element(items, position),
                    Snapshot::Entries(entries, get_element) => get_element(entries, position),
                })
            }
        }
    })
}
