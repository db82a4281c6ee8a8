//! `NSArray` and `NSMutableArray`.

mod descriptor;
mod items;
mod methods;
mod mutable;
mod predicate;
pub mod primitives;

pub use items::Items;
pub use methods::{clone_items, define_classes, read_nil_terminated, read_object_array};

use super::cluster::{COUNT, ClassCluster, unwrap_or_unwind};
use super::container::Container;
use super::cow_storage::{CowStorage, View};
use super::equal;
use super::equality::{are_collections_equal, try_all};
use crate::{Object, ObjectType, Result, Retained};

class!(static NS_ARRAY: CowStorage<Items> = "NSArray");
class!(static NS_IMMUTABLE_ARRAY: () = "NSFrozenArray");
class!(static NS_MUTABLE_ARRAY: () = "NSMutableArray");

object_type! {
    /// An ordered collection of objects.
    ///
    /// ```
    /// use hotsend::foundation::{NSArray, NSString};
    ///
    /// let names = NSArray::new(["Ada", "Grace"].map(NSString::new));
    /// assert_eq!(names.to_vec::<NSString>()?[1].to_string(), "Grace");
    /// # Ok::<(), hotsend::Error>(())
    /// ```
    NSArray: Object = NS_ARRAY
}

object_type! {
    /// A mutable array.
    NSMutableArray: NSArray = NS_MUTABLE_ARRAY
}

container!(NSArray = NS_ARRAY, with_storage Items, mutable as NSMutableArray = NS_MUTABLE_ARRAY, immutable as NS_IMMUTABLE_ARRAY);

impl NSArray {
    /// Creates an array of `items`.
    #[inline]
    pub fn new<O: ObjectType>(items: impl IntoIterator<Item = Retained<O>>) -> Retained<NSArray> {
        Self::new_immutable(items.into_iter().collect())
    }

    /// Returns a snapshot of the elements. Fails if the array is uninitialized.
    #[inline]
    pub fn items(&self) -> Result<View<'_, Items>> {
        self.read_contents()
    }

    /// Collects the elements into a `Vec`. Fails unless they are all of type `O`.
    pub fn to_vec<O: ObjectType>(&self) -> Result<Vec<Retained<O>>> {
        self.items()?.iter().cloned().map(Retained::cast).collect()
    }

    /// Returns the number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        if self.has_custom_getters() {
            return unwrap_or_unwind(self.send(&COUNT, ()));
        }
        self.get_stored_size()
    }

    /// Returns `true` if there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the element at `index`, or `None` if it is out of bounds.
    pub fn get(&self, index: usize) -> Option<Retained> {
        if self.has_custom_getters() {
            return (index < self.len())
                .then(|| unwrap_or_unwind(primitives::send_object_at_index(self, index)));
        }
        self.items().ok()?.get(index).cloned()
    }

    /// Returns the index of the first element that equals `target`.
    pub fn position(&self, target: &Object) -> Result<Option<usize>> {
        super::equality::find_equal(&self.items()?, target)
    }

    fn equals(&self, other: Option<&Object>) -> Result<bool> {
        are_collections_equal(self, other.and_then(NSArray::of), |other| {
            let (items, other_items) = (self.items()?, other.items()?);
            let pairs = items.iter().zip(other_items.iter());
            Ok(items.len() == other_items.len() && try_all(pairs.map(|(a, b)| equal(a, b)))?)
        })
    }
}

impl<O: ObjectType> FromIterator<Retained<O>> for Retained<NSArray> {
    fn from_iter<I: IntoIterator<Item = Retained<O>>>(items: I) -> Self {
        NSArray::new(items)
    }
}
