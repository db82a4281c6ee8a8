//! Guards: the cache entries that code from `hotsend cc` tests before it calls a method directly.
//!
//! A guard is a word in an image. It holds the address of a class, plus a small index that says
//! which of the image's functions the class resolves the guard's selector to, or zero.
//!
//! - *guard-copies-entry*: a guard is filled only from an entry of the class's IMP cache, under the
//!   class's stripe lock, and is cleared under that lock whenever the selector's entries are. So it
//!   inherits *invalidate-before-commit* and *initialized-after-ancestors*.
//! - *guard-single-owner*: classes on different stripes share a guard, so a fill only replaces
//!   zero, and only the class that filled a guard clears it. Nothing evicts a guard, so sends do
//!   not write to it in turn (P6).
//! - *guard-cleared-on-dispose*: a class's guards are cleared before its address can be reused.
//!
//! Orderings: a fill (Release) -> the load in generated code (Acquire), or two sends could observe
//! a method exchange out of order. Clearing is Relaxed, and published by the commit that follows.

use std::ptr;

use super::imp_cache::{self, CacheEntry};
use crate::class::{Class, Imp, info};
use crate::selector::InternedSelector;
use crate::sync::{AtomicPtr, AtomicUsize, MutexGuard, Relaxed, Release, SignalSafeAllocator};

/// The guards of one selector in one image.
pub struct GuardSet<F> {
    /// Indexed by a hash of the class. Its length is a power of two.
    pub table: &'static [AtomicUsize],
    /// One guard for each function, which holds a class that resolves to it.
    pub words: &'static [AtomicUsize],
    /// Returns the index in `words` of an IMP that is one of the functions.
    pub find_function: F,
}

impl<F> GuardSet<F> {
    /// Returns the table slot for `class`. It holds the class's address plus the index of its
    /// function, or plus `words.len()` if the class resolves the selector to another IMP.
    pub fn select_slot(&self, class: Class) -> &'static AtomicUsize {
        let hash = class.header().info.load(Relaxed) >> info::GUARD_HASH_SHIFT;
        &self.table[hash as usize & (self.table.len() - 1)]
    }
}

type FilledGuard = (&'static InternedSelector, &'static AtomicUsize);

/// The guards that hold a class. Most classes have none, so the list is allocated on first use.
pub struct FilledGuards(AtomicPtr<Vec<FilledGuard, SignalSafeAllocator>>);

impl FilledGuards {
    pub fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// # Safety
    ///
    /// `_stripe` is the stripe lock of the class that owns `self`.
    unsafe fn push(&self, _stripe: &mut MutexGuard<'_, ()>, guard: FilledGuard) {
        if self.0.load(Relaxed).is_null() {
            let list = Box::new_in(Vec::new_in(SignalSafeAllocator), SignalSafeAllocator);
            self.0.store(Box::into_raw_with_allocator(list).0, Relaxed);
        }
        // SAFETY: the list is allocated, and the stripe lock excludes every other access.
        unsafe { &mut *self.0.load(Relaxed) }.push(guard);
    }

    /// Clears the guards of `name`, or of every selector for `None`.
    ///
    /// # Safety
    ///
    /// `_stripe` is the stripe lock of the class that owns `self`.
    #[inline]
    pub unsafe fn clear(&self, _stripe: &mut MutexGuard<'_, ()>, name: Option<&InternedSelector>) {
        // SAFETY: the list is null or allocated, and the stripe lock excludes every other access.
        let Some(guards) = (unsafe { self.0.load(Relaxed).as_mut() }) else {
            return;
        };
        for index in (0..guards.len()).rev() {
            if name.is_none_or(|name| ptr::eq(name, guards[index].0)) {
                let (name, guard) = guards.swap_remove(index);
                guard.store(0, Relaxed);
                name.cache_entry_count.fetch_sub(1, Relaxed);
            }
        }
    }
}

impl Drop for FilledGuards {
    fn drop(&mut self) {
        let guards = self.0.load(Relaxed);
        if !guards.is_null() {
            // SAFETY: `push` allocated `guards` with `Box`, and `self` is its only owner.
            drop(unsafe { Box::from_raw_in(guards, SignalSafeAllocator) });
        }
    }
}

impl Class {
    /// Copies the class's IMP cache entry for `name` to the empty guards in `guards` that it
    /// applies to. Does nothing if there is no entry yet, or if the stripe is locked (P1).
    pub(crate) fn fill_guards(
        self,
        name: &'static InternedSelector,
        guards: &GuardSet<impl Fn(Imp) -> Option<usize>>,
    ) {
        let find_index = || match imp_cache::find_entry(self.header(), name.selector_id())? {
            CacheEntry::Direct(imp) => {
                Some((guards.find_function)(imp).unwrap_or(guards.words.len()))
            }
            // Replacing this method clears no guard (*indirect-entries*).
            CacheEntry::Indirect(_) => Some(guards.words.len()),
            CacheEntry::Responds(_) => None,
        };
        // A forwarded send never has an entry, and must not write to the lock each time (P6).
        let Some(mut stripe) = find_index().and_then(|_| self.cache().stripe_lock().try_lock())
        else {
            return;
        };
        let Some(index) = find_index() else { return };

        let address = Class::as_ptr(self).addr();
        // The word is for the class that the compiler expected, not for an observer's subclass.
        let word = guards
            .words
            .get(index)
            .filter(|_| cfg!(loom) || !self.has_flags(info::DISPOSABLE));
        let slot = (guards.select_slot(self), address + index);
        for (guard, value) in word.map(|word| (word, address)).into_iter().chain([slot]) {
            // ORDERING: Release pairs with the Acquire load in generated code.
            if guard.compare_exchange(0, value, Release, Relaxed).is_ok() {
                // The IMP cache entry is counted, so a writer already visits this class.
                name.cache_entry_count.fetch_add(1, Relaxed);
                // SAFETY: `stripe` is the stripe lock of `self`.
                unsafe { self.cache().filled_guards.push(&mut stripe, (name, guard)) };
            }
        }
    }

    /// Clears every guard that holds the class (*guard-cleared-on-dispose*).
    pub(crate) fn clear_guards(self) {
        let cache = self.cache();
        // SAFETY: this is the stripe lock of `self`.
        unsafe {
            cache
                .filled_guards
                .clear(&mut cache.stripe_lock().lock(), None)
        };
    }
}
