//! The proxy array returned by `-mutableArrayValueForKey:`, which reports element-level changes.
//!
//! The proxy changes the property through key-value coding. During the change, observations of that
//! property read the inserted and removed elements from this module and report those instead of the
//! whole arrays.
//!
//! The proxy is an `NSMutableArray` without storage, so it forwards all inherited methods.

use std::cell::{Cell, RefCell};
use std::mem::DropGuard;
use std::ops::Range;
use std::ptr;

use rustc_hash::FxHashSet;

use super::{Options, Registry, with_automatic_notification};
use crate::ext::class::lock_runtime;
use crate::ext::send;
use crate::foundation::kvc::{self, Key};
use crate::foundation::object::retain_as_shared;
use crate::foundation::recursion_limit::traverse_collection;
use crate::foundation::{NSArray, NSMutableArray, NSRange, NSString, equal, require_non_nil};
use crate::{Instance, Message, Object, Result, Retained, Sel, Shared};

class!(static NS_KEY_VALUE_ARRAY: ArrayProxy = "NSKeyValueMutableArray");

// SAFETY: a compiled `insertObject:atIndex:` has this signature by convention.
static INSERT: Message<(Retained, usize)> = unsafe { Message::foreign("insertObject:atIndex:") };
// SAFETY: a compiled `removeObjectAtIndex:` has this signature by convention.
static REMOVE: Message<usize> = unsafe { Message::foreign("removeObjectAtIndex:") };
// SAFETY: a compiled `invokeWithTarget:` has this signature by convention.
static INVOKE: Message<Retained> = unsafe { Message::foreign("invokeWithTarget:") };

thread_local! {
    /// The innermost splice in progress on this thread, or null.
    static CURRENT_SPLICE: Cell<*const Splice> = const { Cell::new(ptr::null()) };
}

struct Splice {
    /// The IDs of the observations that have not reported this splice yet.
    pending_observers: RefCell<FxHashSet<u64>>,
    removed: Vec<Retained>,
    inserted: Vec<Retained>,
}

/// An `NSKeyValueChange`, with the old and the new members.
type SpliceChange = (usize, Option<Retained>, Option<Retained>);

/// Returns the change that observation `observation_id` must report, if the change is a splice.
#[inline]
pub fn get_splice_change(
    observation_id: u64,
    options: Options,
    is_prior: bool,
) -> Option<SpliceChange> {
    // SAFETY: `ArrayProxy::replace_range` resets `CURRENT_SPLICE` before it drops the splice.
    let splice = unsafe { CURRENT_SPLICE.get().as_ref() }?;
    let is_pending = match is_prior {
        true => splice.pending_observers.borrow().contains(&observation_id),
        false => splice
            .pending_observers
            .borrow_mut()
            .remove(&observation_id),
    };
    let members = |members: &[Retained], is_requested: bool| {
        let array = || Retained::erase(NSArray::new(members.iter().cloned()));
        (is_requested && !members.is_empty()).then(array)
    };
    let kind = match (splice.removed.is_empty(), splice.inserted.is_empty()) {
        (true, _) => 2,
        (_, true) => 3,
        _ => 4,
    };
    is_pending.then(|| {
        let old = members(&splice.removed, options.contains(Options::OLD));
        (
            kind,
            old,
            members(
                &splice.inserted,
                options.contains(Options::NEW) && !is_prior,
            ),
        )
    })
}

pub struct ArrayProxy {
    owner: Shared,
    key: String,
}

impl ArrayProxy {
    fn from_object(proxy: &Object) -> Result<&ArrayProxy> {
        Ok(proxy.cast::<Instance<ArrayProxy>>()?)
    }

    /// Returns the property's value, or an empty array if it is nil.
    fn get_array(&self) -> Result<Retained<NSArray>> {
        let value = kvc::send_value_for_key(&self.owner, &self.key)?;
        let Some(value) = value else {
            return Ok(NSArray::new::<Object>([]));
        };
        // A proxy whose target resolves to this one would forward messages in an infinite loop.
        if value.is_kind_of(NS_KEY_VALUE_ARRAY.class()) {
            traverse_collection(&value, || ArrayProxy::from_object(&value)?.get_array())?;
        }
        Retained::cast(value)
    }

    /// Replaces the elements in the range that `select_range` returns with `inserted`.
    fn replace_range(
        &self,
        select_range: impl FnOnce(&NSArray) -> Result<Range<usize>>,
        inserted: Vec<Retained>,
    ) -> Result<()> {
        let array = self.get_array()?;
        let range = NSRange::from(select_range(&array)?);
        let removed = array
            .items()
            .and_then(|items| Ok(items[range.within(items.len())?].to_vec()))?;
        if removed.is_empty() && inserted.is_empty() {
            return Ok(());
        }
        let pending_observers = Registry::from_object(&self.owner)
            .map(|registry| registry.find_observations_ending_at(&self.key));
        let splice = Splice {
            pending_observers: pending_observers.unwrap_or_default().into(),
            removed,
            inserted,
        };
        let edit = |array: &NSMutableArray| {
            let start = range.location;
            (start..start + range.length)
                .rev()
                .try_for_each(|index| array.send(&REMOVE, index))?;
            (start..)
                .zip(&splice.inserted)
                .try_for_each(|(index, item)| array.send(&INSERT, (item, index)))
        };
        let has_setter = Key::find_setter_by_name(&self.key, self.owner.class())?.is_some();

        let outer = CURRENT_SPLICE.replace(&splice);
        let _restore = DropGuard::new((), |()| CURRENT_SPLICE.set(outer));
        match NSMutableArray::of(&array) {
            Some(array) if !has_setter => {
                with_automatic_notification(&self.owner, &NSString::new(&self.key), || edit(array))
            }
            _ => {
                let copy = NSMutableArray::new(array.to_vec::<Object>()?);
                edit(&copy)?;
                kvc::send_set_value(&self.owner, &self.key, Some(&copy))
            }
        }
    }

    /// Applies `invocation` to a copy of the array, and replaces the range between the unchanged
    /// prefix and suffix.
    fn apply_invocation(&self, invocation: &Object) -> Result<()> {
        let old = self.get_array()?.to_vec::<Object>()?;
        let copy = NSMutableArray::new(old.iter().cloned());
        invocation.send(&INVOKE, &copy)?;
        let new = copy.to_vec::<Object>()?;
        let is_same = |(old, new): &(&Retained, &Retained)| old == new;
        let prefix_length = old.iter().zip(&new).take_while(is_same).count();
        let (old, new) = (&old[prefix_length..], &new[prefix_length..]);
        let suffix_length = old
            .iter()
            .rev()
            .zip(new.iter().rev())
            .take_while(is_same)
            .count();
        self.replace_range(
            select_range_at(prefix_length, old.len() - suffix_length),
            new[..new.len() - suffix_length].to_vec(),
        )
    }
}

pub fn create_array_proxy(owner: &Object, key: &NSString) -> Result<Retained> {
    let (owner, key) = (retain_as_shared(owner), key.to_string());
    NS_KEY_VALUE_ARRAY
        .get()
        .create(ArrayProxy { owner, key })
        .map(Retained::erase)
}

fn require_single_item(item: Option<&Object>) -> Result<Vec<Retained>> {
    Ok(vec![Retained::new(require_non_nil(
        item,
        "the object for an array",
    )?)])
}

fn select_range_at(
    location: usize,
    length: usize,
) -> impl FnOnce(&NSArray) -> Result<Range<usize>> {
    move |array| NSRange { location, length }.within(array.len())
}

fn select_end(array: &NSArray) -> Result<Range<usize>> {
    Ok(array.len()..array.len())
}

pub fn define_class() -> Result<()> {
    NS_KEY_VALUE_ARRAY.define_class(NSMutableArray::class(), |class| {
        // These methods avoid copying an array that is mutated in place.
        methods! { class;
            "-addObject:" (receiver: &Object, item: Option<Retained>) { ArrayProxy::from_object(receiver)?.replace_range(select_end, require_single_item(item)?)? }
            "-addObjectsFromArray:" (receiver: &Object, items: Option<Retained<NSArray>>) {
                ArrayProxy::from_object(receiver)?.replace_range(select_end, items.map_or(Ok(Vec::new()), NSArray::to_vec)?)?
            }
            "-insertObject:atIndex:" (receiver: &Object, item: Option<Retained>, index: usize) {
                ArrayProxy::from_object(receiver)?.replace_range(select_range_at(index, 0), require_single_item(item)?)?
            }
            "-replaceObjectAtIndex:withObject:" (receiver: &Object, index: usize, item: Option<Retained>) {
                ArrayProxy::from_object(receiver)?.replace_range(select_range_at(index, 1), require_single_item(item)?)?
            }
            "-removeObjectAtIndex:" (receiver: &Object, index: usize) { ArrayProxy::from_object(receiver)?.replace_range(select_range_at(index, 1), Vec::new())? }
            "-removeLastObject" (receiver: &Object) {
                ArrayProxy::from_object(receiver)?.replace_range(|array| Ok(array.len().saturating_sub(1)..array.len()), Vec::new())?
            }
            "-removeObject:" (receiver: &Object, item: Option<Retained>) {
                let (receiver, Some(item)) = (ArrayProxy::from_object(receiver)?, item) else { return Ok(()) };
                for (index, member) in receiver.get_array()?.to_vec::<Object>()?.iter().enumerate().rev() {
                    if equal(item, member)? {
                        receiver.replace_range(select_range_at(index, 1), Vec::new())?;
                    }
                }
            }
            // Forward non-mutating methods to the underlying array.
            "-forwardingTargetForSelector:" (receiver: &Object, sel: Option<Sel>) -> Option<Retained<NSArray>> {
                let is_read_only = sel.is_some_and(|sel| NSArray::class().responds_to(sel));
                is_read_only.then(|| ArrayProxy::from_object(receiver)?.get_array()).transpose()?
            }
            "-forwardInvocation:" (receiver: &Object, invocation: Retained) { ArrayProxy::from_object(receiver)?.apply_invocation(invocation)? }
        }
    })?;
    let inherited = [NSArray::class(), NSMutableArray::class()].map(|class| class.methods());
    let sels = inherited.into_iter().flatten().map(|method| method.sel());
    let (class, mut writer) = (NS_KEY_VALUE_ARRAY.class(), lock_runtime());
    for sel in sels.filter(|sel| !sel.text().to_bytes().starts_with(b".cxx_")) {
        writer.add_method(class, sel, send::get_forwarding_imp());
    }
    Ok(())
}
