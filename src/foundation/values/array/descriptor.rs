//! `NSSortDescriptor`.

use std::cell::OnceCell;
use std::cmp::Ordering;

use super::super::declare::require_non_nil;
use super::super::sort::merge_sort;
use super::super::{Items, NSArray, NSString};
use crate::foundation::keyed_coding::{
    KeyedCoder, adopt_secure_coding, create_invalid_value_error,
};
use crate::foundation::kvc::VALUE_FOR_PATH;
use crate::foundation::object::NS_OBJECT;
use crate::foundation::raw::Performable;
use crate::{Class, Instance, Object, Result, Retained, Sel};

class!(static NS_SORT_DESCRIPTOR: SortCriterion = "NSSortDescriptor");

type Descriptor = Instance<SortCriterion>;
type Key = Option<Retained<NSString>>;

struct SortCriterion {
    /// Key path of the values to compare, or `None` to compare the objects themselves.
    path: Option<String>,
    is_ascending: bool,
    comparator: Performable<isize>,
}

impl SortCriterion {
    fn new(
        path: Option<&NSString>,
        is_ascending: bool,
        comparator: Option<Performable<isize>>,
    ) -> SortCriterion {
        SortCriterion {
            path: path.map(NSString::to_string),
            is_ascending,
            comparator: (comparator.filter(|sel| !sel.is_null()))
                // SAFETY: `compare:` takes an object and returns an `NSComparisonResult`.
                .unwrap_or_else(|| unsafe { Performable::new(Sel::register(c"compare:")) }),
        }
    }

    /// Compares two values of the key path. Nil orders before all other values.
    fn compare(&self, a: Option<&Object>, b: Option<&Object>) -> Result<Ordering> {
        let order = match (a, b) {
            (Some(a), Some(b)) => self.comparator.perform(a, Some(b))?.cmp(&0),
            (a, b) => a.is_some().cmp(&b.is_some()),
        };
        Ok(if self.is_ascending {
            order
        } else {
            order.reverse()
        })
    }
}

/// Returns `items` sorted by `descriptors`. Each descriptor breaks the ties of the previous ones.
pub fn sort_by_descriptors(items: &Items, descriptors: Option<&NSArray>) -> Result<Items> {
    let descriptors =
        require_non_nil(descriptors, "the array of descriptors")?.to_vec::<Descriptor>()?;
    let paths = descriptors
        .iter()
        .map(|descriptor| descriptor.path.as_deref().map(NSString::new));
    let paths = Vec::from_iter(paths);
    // The value of each item for each descriptor is read at most once.
    let values = vec![OnceCell::<Option<Retained>>::new(); items.len() * paths.len()];
    let get_value = |item_index: usize, descriptor_index: usize| -> Result<Option<&Object>> {
        let (item, Some(path)) = (&items[item_index], &paths[descriptor_index]) else {
            return Ok(Some(&items[item_index]));
        };
        let cell = &values[item_index * paths.len() + descriptor_index];
        if cell.get().is_none() {
            _ = cell.set(item.send(&VALUE_FOR_PATH, path)?);
        }
        Ok(cell.get().and_then(Option::as_deref))
    };
    let compare = |&a: &usize, &b: &usize| {
        let mut orders = (descriptors.iter().enumerate()).map(|(index, descriptor)| {
            descriptor.compare(get_value(a, index)?, get_value(b, index)?)
        });
        orders
            .find(|order| !matches!(order, Ok(Ordering::Equal)))
            .unwrap_or(Ok(Ordering::Equal))
    };
    let indices = merge_sort(&Vec::from_iter(0..items.len()), compare)?;
    Ok(indices
        .into_iter()
        .map(|index| items[index].clone())
        .collect())
}

pub fn define_class() -> Result<()> {
    NS_SORT_DESCRIPTOR.define_class(NS_OBJECT.class(), |class| {
        methods! { adopt_secure_coding(class);
            "+sortDescriptorWithKey:ascending:" (_: Class, key: Key, is_ascending: bool) -> Retained<Descriptor> {
                NS_SORT_DESCRIPTOR.get().create(SortCriterion::new(key, is_ascending, None))?
            }
            "+sortDescriptorWithKey:ascending:selector:" (_: Class, key: Key, is_ascending: bool, sel: Performable<isize>) -> Retained<Descriptor> {
                NS_SORT_DESCRIPTOR.get().create(SortCriterion::new(key, is_ascending, Some(sel)))?
            }
            "-initWithKey:ascending:" (receiver: &Object, key: Key, is_ascending: bool) -> Retained<Descriptor> {
                Retained::new(NS_SORT_DESCRIPTOR.get().init_state(receiver, SortCriterion::new(key, is_ascending, None))?)
            }
            "-encodeWithCoder:" (receiver: &Descriptor, coder: Retained) {
                let coder = KeyedCoder(coder);
                receiver.path.as_ref().map_or(Ok(()), |path| coder.encode_string("NSKey", path))?;
                coder.encode_integer("NSAscending", receiver.is_ascending.into())?;
                coder.encode_string("NSSelector", &require_non_nil(receiver.comparator.sel(), "the selector")?.to_string())?
            }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<Descriptor> {
                let coder = KeyedCoder(coder);
                let (path, selector) = (coder.decode_object::<NSString>("NSKey")?, coder.decode_string("NSSelector")?);
                // Sorting sends the selector, so untrusted data must not choose an arbitrary method.
                if coder.is_secure()? && !selector.to_ascii_lowercase().ends_with("compare:") {
                    return Err(create_invalid_value_error("NSSelector", "a selector that ends in `compare:`, as secure decoding requires"));
                }
                // SAFETY: the selector names a comparison method, or the compiled caller trusts the archive.
                let comparator = unsafe { Performable::new(Sel::named(&selector)?) };
                let criterion = SortCriterion::new(path.as_deref(), coder.decode_integer("NSAscending")? != 0, Some(comparator));
                Retained::new(NS_SORT_DESCRIPTOR.get().init_state(receiver, criterion)?)
            }
            "-key" (receiver: &Descriptor) -> Key { receiver.path.as_deref().map(NSString::new) }
            "-ascending" (receiver: &Descriptor) -> bool { receiver.is_ascending }
        }
    })
}
