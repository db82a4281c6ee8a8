//! The thunks of one class and selector, as cache entries.

use std::{iter, ptr};

use super::{DispatchThunk, OwnedThunk};
use crate::class::Class;
use crate::class::method::ProxyMethod;
use crate::selector::InternedSelector;
use crate::sync::{AppendOnlyList, AtomicPtr, Relaxed, SignalSafeAllocator};

/// The thunks with one cursor, or with none. A send may add to it.
pub(crate) type ThunkList = AppendOnlyList<OwnedThunk, SignalSafeAllocator>;

/// The per-selector state of a class that sends create.
#[derive(Default)]
pub(crate) struct ThunkSet {
    pub(super) entry_thunks: ThunkList,
    /// The list of resolved thunks, with any cursor, so that an invalidation visits no others. It
    /// is accessed only under the class's stripe lock.
    first_resolved: AtomicPtr<DispatchThunk>,
    /// Empty, or one proxy.
    pub proxies: AppendOnlyList<ProxyMethod, SignalSafeAllocator>,
}

impl ThunkSet {
    /// Marks `thunk` as resolved. The caller must hold the class's stripe lock.
    pub(super) fn push_resolved(&self, thunk: &'static DispatchThunk) {
        thunk.is_resolved.store(true, Relaxed);
        thunk
            .next_resolved
            .store(self.first_resolved.load(Relaxed), Relaxed);
        self.first_resolved
            .store(ptr::from_ref(thunk).cast_mut(), Relaxed);
    }

    /// Invalidates the resolved thunks and returns their number. The caller must hold the class's
    /// stripe lock.
    pub fn invalidate_thunks(&self) -> usize {
        // SAFETY: a link is null or points to a thunk, and thunks are never freed.
        let load_link = |link: &AtomicPtr<DispatchThunk>| unsafe { link.load(Relaxed).as_ref() };
        let first = load_link(&self.first_resolved);
        self.first_resolved.store(ptr::null_mut(), Relaxed);
        iter::successors(first, |thunk| load_link(&thunk.next_resolved))
            .inspect(|thunk| thunk.invalidate())
            .count()
    }
}

impl Class {
    #[inline]
    pub(crate) fn get_or_create_thunk_set(self, name: &InternedSelector) -> &'static ThunkSet {
        (self.data().thunk_sets).get_or_insert_with(name.address(), ThunkSet::default)
    }
}
