//! Forward-reference fixups and cycle cleanup for decoded objects.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unarchiver;
use crate::ext::encoding::attributes;
use crate::ext::exception::catch_exception;
use crate::ext::object::{self, Id};
use crate::foundation::NSString;
use crate::foundation::coding::CodingResult;
use crate::foundation::coding::collection::Collection;
use crate::{Class, Ivar, Object, Ownership, Retained, Weak};

pub type Fixup = Box<dyn FnOnce(&Unarchiver) -> CodingResult<()>>;

/// Releases the references that the unarchiver stored in an object.
pub type BreakCycleFn = fn(&Object) -> CodingResult<()>;

#[derive(Default)]
pub struct ReferenceFixups {
    /// Collections that were referenced before they were populated, with the pending fixups of
    /// each.
    unfilled: RefCell<FxHashMap<Id, Vec<Fixup>>>,
    /// Objects that may be in a retain cycle and have not been returned to the caller.
    cycle_candidates: RefCell<Vec<(Retained, BreakCycleFn)>>,
    /// The allocated objects that were sent `-initWithCoder:` and have not been returned.
    instances: RefCell<Vec<Retained>>,
    /// Each object with an unretained ivar, paired with the value stored in that ivar.
    unretained_ivars: RefCell<Vec<([Retained; 2], &'static Ivar)>>,
}

impl ReferenceFixups {
    pub fn mark_unfilled(&self, collection: &Object) {
        self.unfilled
            .borrow_mut()
            .entry(collection.id())
            .or_default();
    }

    #[inline]
    pub fn is_unfilled(&self, object: &Object) -> bool {
        self.unfilled.borrow().contains_key(&object.id())
    }

    pub fn defer_until_filled(&self, collection: Id, fixup: Fixup) {
        let mut unfilled = self.unfilled.borrow_mut();
        unfilled.entry(collection).or_default().push(fixup);
    }

    /// Marks `collection` as populated and returns its pending fixups.
    #[inline]
    pub fn mark_filled(&self, collection: &Object) -> Vec<Fixup> {
        let fixups = self.unfilled.borrow_mut().remove(&collection.id());
        fixups.unwrap_or_default()
    }

    #[inline]
    pub fn register_cycle_candidate(&self, object: Retained, break_cycle: BreakCycleFn) {
        self.cycle_candidates
            .borrow_mut()
            .push((object, break_cycle));
    }

    #[inline]
    pub fn register_instance(&self, object: Retained) {
        self.instances.borrow_mut().push(object);
    }

    /// Ends an outermost decode call.
    pub fn finish_decoding(&self) {
        drop((self.cycle_candidates.take(), self.instances.take()));
    }

    /// Clears the references between the objects of a failed call: a cycle would leak, and releasing
    /// a long chain would overflow the stack. `decoded` has the object of each record.
    ///
    /// Errors are ignored, because only the first failure is reported to the caller.
    #[cold]
    pub fn break_cycles(&self, mut decoded: FxHashSet<Id>) {
        let (candidates, instances) = (self.cycle_candidates.take(), self.instances.take());
        for (object, break_cycle) in &candidates {
            _ = break_cycle(object);
        }
        decoded.extend(instances.iter().map(|object| object.id()));
        let mut strong_ivars = FxHashMap::default();
        for object in &instances {
            let ivars = strong_ivars
                .entry(object.class())
                .or_insert_with_key(list_strong_ivars);
            for &ivar in &*ivars {
                // SAFETY: `object` has `ivar`, which holds nil or a strong reference.
                _ = catch_exception(|| unsafe {
                    let value = Object::from_id(object::ivar::get(object.id(), ivar));
                    if value.is_some_and(|value| refers_to_decoded(value, &decoded)) {
                        object::ivar::set(object.id(), ivar, Id::NIL, Ownership::Strong);
                    }
                });
            }
        }
    }

    /// Records that `value` is stored unretained in `ivar`, which must be an ivar of `object`.
    pub fn register_unretained_ivar(&self, object: &Object, ivar: &'static Ivar, value: &Object) {
        let objects = [object, value].map(Retained::new);
        self.unretained_ivars.borrow_mut().push((objects, ivar));
    }
}

/// Returns the ivars that ARC or a `retain` or `copy` property declares as strong.
fn list_strong_ivars(class: &Class) -> Vec<&'static Ivar> {
    let list_own_ivars = |class: Class| {
        let owning_names = FxHashSet::from_iter(class.properties().filter_map(|property| {
            let get_value = |name: &[u8]| attributes::value(property.attributes().to_bytes(), name);
            get_value(b"&").or(get_value(b"C")).and(get_value(b"V"))
        }));
        class.ivars().filter(move |ivar| {
            ivar.types().to_bytes().starts_with(b"@")
                && match ivar.ownership() {
                    Ownership::Unknown => owning_names.contains(ivar.name().to_bytes()),
                    ownership => ownership == Ownership::Strong,
                }
        })
    };
    let classes = [*class].into_iter().chain(class.ancestors());
    classes.flat_map(list_own_ivars).collect()
}

/// Returns `true` if `value` is a decoded object other than a string, or a collection that contains
/// one, such as a copy of a decoded collection.
fn refers_to_decoded(value: &Object, decoded: &FxHashSet<Id>) -> bool {
    let is_decoded =
        |object: &Object| decoded.contains(&object.id()) && NSString::of(object).is_none();
    is_decoded(value)
        || Collection::from_class(value.class())
            .and_then(|kind| kind.copy_members(value).ok())
            .is_some_and(|members| members.iter().any(|member| is_decoded(member)))
}

/// Sets to nil the unretained ivars whose values only the unarchiver kept alive.
impl Drop for ReferenceFixups {
    fn drop(&mut self) {
        let downgrade = |(objects, ivar): ([Retained; 2], _)| {
            (
                objects[1].id(),
                objects.map(|object| Weak::new(&*object)),
                ivar,
            )
        };
        let weak_entries = Vec::from_iter(self.unretained_ivars.take().into_iter().map(downgrade));
        for (address, [object, value], ivar) in weak_entries {
            if let (Some(object), None) = (object.upgrade(), value.upgrade()) {
                // SAFETY: `object` has `ivar`, and the ivar's value is compared but not
                // dereferenced.
                unsafe {
                    if object::ivar::get(object.id(), ivar) == address {
                        object::ivar::set(object.id(), ivar, Id::NIL, Ownership::Unretained);
                    }
                }
            }
        }
    }
}
