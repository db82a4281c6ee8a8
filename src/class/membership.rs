//! Reference-counted membership of properties and protocols, whose entries have stable addresses.

use crate::sync::{AtomicUsize, Relaxed, VersionedFlag};

/// Whether a property or protocol is currently a member of a class.
pub struct Membership {
    pub(super) is_present: VersionedFlag,
    /// The number of definitions, categories and patches that declare it. Only writers use it.
    pub(super) ref_count: AtomicUsize,
}

/// A current or former member of a class.
pub(crate) struct ListEntry<T> {
    pub value: T,
    pub membership: Membership,
}

impl<T> ListEntry<T> {
    /// Creates an absent entry with a reference count of zero.
    pub fn new(value: T) -> Self {
        Self {
            value,
            membership: Membership {
                is_present: VersionedFlag::new(false),
                ref_count: AtomicUsize::new(0),
            },
        }
    }
}

impl Membership {
    pub(crate) fn is_referenced(&self) -> bool {
        self.ref_count.load(Relaxed) > 0
    }
}
