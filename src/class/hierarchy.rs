//! The class hierarchy tree, which writers traverse and modify.
//!
//! A root class's metaclass is a subclass of the root class, so one tree holds classes and
//! metaclasses. The links are accessed only under the runtime lock.

use std::{iter, ptr};

use super::Class;
use crate::abi::ClassHeader;
use crate::sync::{AtomicPtr, CachePadded, Relaxed, SeqCount, global};

global! {
    /// Sequence counter for all superclass pointers, and for inherited data that no selector's
    /// counter protects: properties, protocols and the methods that `ClassFlags` depend on.
    pub(crate) static HIERARCHY_VERSION: CachePadded<SeqCount> = CachePadded::new(SeqCount::new(0));
}

pub(super) struct Link(AtomicPtr<ClassHeader>);

impl Link {
    fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub(super) fn get(&self) -> Option<Class> {
        // SAFETY: `set` stored null or a class, and a class is detached before it is freed.
        unsafe { Class::from_ptr(self.0.load(Relaxed)) }
    }

    pub(super) fn set(&self, class: Option<Class>) {
        self.0.store(Class::as_ptr(class), Relaxed);
    }
}

/// A class's subclass and sibling links in the hierarchy tree.
pub(super) struct Links {
    pub(super) first_subclass: Link,
    pub(super) previous_sibling: Link,
    pub(super) next_sibling: Link,
}

impl Links {
    pub fn new() -> Self {
        Self {
            first_subclass: Link::new(),
            previous_sibling: Link::new(),
            next_sibling: Link::new(),
        }
    }
}

pub(super) fn iter_siblings(first: Option<Class>) -> impl Iterator<Item = Class> {
    iter::successors(first, |class| class.data().links.next_sibling.get())
}

/// Returns the superclass of the metaclass of `class`, if `class` inherits from `superclass`.
pub(super) fn compute_metaclass_superclass(class: Class, superclass: Option<Class>) -> Class {
    superclass.map_or(class, Class::meta)
}
