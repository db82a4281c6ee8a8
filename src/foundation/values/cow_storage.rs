//! Copy-on-write storage for collections, mutable strings and data.
//!
//! Programs should not mutate one object from two threads concurrently, but they do, and
//! that must not crash:
//!
//! - *no-user-code-under-storage-lock*: no user code runs under the lock. Operations that call
//!   user code work on a snapshot, a [`View`].
//! - *immutable-snapshot*: a snapshot never changes. A writer first copies a value that is shared
//!   with one.
//! - *borrowed-elements*: one thread may borrow elements at +0, as callers of `-objectAtIndex:`
//!   expect. The first mutation by another thread retains the old value until the borrower's next
//!   access. From then on, and always for other threads, elements are retained and autoreleased.
//! - *lock-free-borrower*: until that mutation, the borrower reads without the lock. No other thread
//!   writes to the value that it reads, because the retained old value is a snapshot.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, fence};
use std::{fmt, mem, ptr};

use super::UnretainedId;
use super::elided_lock::{ElidedLock, WriteGuard};
use crate::ext::sync::{Acquire, AtomicUsize, Relaxed};
use crate::ext::thread;
use crate::foundation::exception::raise;
use crate::{Result, Retained};

/// The state of a [`Container`](super::container::Container).
pub enum CowStorage<T> {
    Immutable(T),
    Mutable(MutableStorage<T>),
}

// SAFETY: only compiled code can move a collection of objects to another
// thread, and it is responsible for the thread safety of the elements.
unsafe impl<T> Send for CowStorage<T> {}
// SAFETY: the value is immutable or locked. Only compiled code can share a collection of objects
// between threads, and it is responsible for the thread safety of the elements.
unsafe impl<T> Sync for CowStorage<T> {}

/// ORDERING: the atomics are Relaxed. They are written under the lock, and a thread that reads its
/// own ID from `borrower` wrote `borrowed_value` itself.
pub struct MutableStorage<T> {
    /// ID of the thread that has borrowed elements (*borrowed-elements*), or [`NO_BORROWER`]. It
    /// may have [`REVOKED_BIT`].
    borrower: AtomicUsize,
    /// The value that `borrower` reads (*lock-free-borrower*).
    borrowed_value: AtomicPtr<T>,
    /// Mutation counter. `for…in` reads it.
    mutation_count: AtomicUsize,
    state: ElidedLock<LockedState<T>>,
}

struct LockedState<T> {
    /// It has no weak references.
    value: Arc<T>,
    /// The value that the borrower borrowed from, set when another thread mutates the storage.
    previous_snapshot: Cell<Option<Arc<T>>>,
}

const NO_BORROWER: usize = 0;
/// Permanently set once a thread other than the borrower mutates the storage. Thread IDs are even.
const REVOKED_BIT: usize = 1;

/// A snapshot of an object's contents. Later mutations do not affect it.
pub struct View<'a, T>(SnapshotRef<'a, T>);

enum SnapshotRef<'a, T> {
    Borrowed(&'a T),
    Shared(Arc<T>),
}

impl<T> Deref for View<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &self.0 {
            SnapshotRef::Borrowed(value) => value,
            SnapshotRef::Shared(value) => value,
        }
    }
}

impl<T> View<'_, T> {
    /// Removes the lifetime of `view`.
    ///
    /// # Safety
    ///
    /// The object that `view` is a snapshot of outlives the result.
    pub(super) unsafe fn extend_lifetime(view: Self) -> View<'static, T> {
        View(match view.0 {
            SnapshotRef::Borrowed(value) => {
                // SAFETY: the caller keeps the object that contains `value` allocated.
                SnapshotRef::Borrowed(unsafe { &*ptr::from_ref(value) })
            }
            SnapshotRef::Shared(value) => SnapshotRef::Shared(value),
        })
    }

    /// Returns `true` if `view` borrows the contents of an immutable object.
    pub(super) fn is_borrowed(view: &Self) -> bool {
        matches!(view.0, SnapshotRef::Borrowed(_))
    }
}

impl<T> From<T> for View<'_, T> {
    fn from(value: T) -> Self {
        View(SnapshotRef::Shared(Arc::new(value)))
    }
}

impl<T: fmt::Debug> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T> CowStorage<T> {
    #[inline]
    pub fn new(value: T, is_mutable: bool) -> Self {
        if !is_mutable {
            return Self::Immutable(value);
        }
        Self::Mutable(MutableStorage {
            borrower: AtomicUsize::new(NO_BORROWER),
            borrowed_value: AtomicPtr::default(),
            mutation_count: AtomicUsize::new(0),
            state: ElidedLock::new(LockedState {
                value: Arc::new(value),
                previous_snapshot: Cell::new(None),
            }),
        })
    }

    #[inline]
    pub fn snapshot(&self) -> View<'_, T> {
        View(match self {
            Self::Immutable(value) => SnapshotRef::Borrowed(value),
            Self::Mutable(storage) => SnapshotRef::Shared(storage.read_state().value.clone()),
        })
    }

    /// Calls `read` on the value, under the lock if it is mutable. `read` must not run user code,
    /// or access this storage.
    #[inline(always)]
    pub fn with_value<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        match self {
            Self::Immutable(value) => read(value),
            Self::Mutable(storage) => {
                let unshared_value = storage.get_unlocked_state().map(|state| &*state.value);
                match unshared_value.or_else(|| storage.get_borrowed_value()) {
                    Some(value) => read(value),
                    None => storage.read_locked(read),
                }
            }
        }
    }

    /// Returns the counter that every mutation increments.
    #[inline]
    pub fn mutation_count(&self) -> &AtomicUsize {
        static ZERO_MUTATIONS: AtomicUsize = AtomicUsize::new(0);
        match self {
            Self::Immutable(_) => &ZERO_MUTATIONS,
            Self::Mutable(storage) => &storage.mutation_count,
        }
    }
}

impl<T> MutableStorage<T> {
    #[inline]
    fn read_state(&self) -> impl Deref<Target = LockedState<T>> {
        // SAFETY: this module runs no user code under the lock, and does not lock recursively.
        unsafe { self.state.read() }
    }

    #[inline]
    fn lock_state(&self) -> WriteGuard<'_, LockedState<T>> {
        // SAFETY: this module runs no user code under the lock, and does not lock recursively.
        unsafe { self.state.lock() }
    }

    #[inline(always)]
    fn get_unlocked_state(&self) -> Option<&LockedState<T>> {
        // SAFETY: this module runs no user code on the state, and does not lock while it uses it.
        unsafe { self.state.get_if_single_threaded() }
    }

    #[inline(never)]
    fn read_locked<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&self.read_state().value)
    }

    /// Returns the value if the calling thread is the borrower. The reference is valid until that
    /// thread's next access to this storage.
    #[inline]
    fn get_borrowed_value(&self) -> Option<&T> {
        // SAFETY: only the borrower mutates or frees this value (*lock-free-borrower*).
        (self.borrower.load(Relaxed) == thread::current_thread_id())
            .then(|| unsafe { &*self.borrowed_value.load(Relaxed) })
    }

    /// Returns `true` if a thread other than the caller may be reading without the lock.
    #[inline]
    fn has_other_borrower(&self) -> bool {
        let borrower = self.borrower.load(Relaxed);
        borrower != NO_BORROWER
            && borrower & REVOKED_BIT == 0
            && borrower != thread::current_thread_id()
    }

    /// Retains the value for a borrower other than the caller (*borrowed-elements*).
    fn revoke_other_borrower(&self, state: &LockedState<T>) {
        if self.has_other_borrower() {
            state.previous_snapshot.set(Some(state.value.clone()));
            self.borrower
                .store(self.borrower.load(Relaxed) | REVOKED_BIT, Relaxed);
        }
    }
}

impl<T: Clone> MutableStorage<T> {
    /// Calls `edit` on the value under the lock. `edit` must not access this storage or run user
    /// code, so it must not release objects: it takes them from its caller and returns the ones
    /// that it removes.
    #[inline(always)]
    pub fn mutate<R>(&self, edit: impl FnOnce(&mut T) -> R) -> R {
        self.try_mutate(|value| Some(edit(value)))
            .expect("the closure returns `Some`")
    }

    /// Like [`MutableStorage::mutate`], but `edit` returns `None` if it changed nothing.
    #[inline(always)]
    pub fn try_mutate<R>(&self, edit: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        match self.get_unlocked_state() {
            // SAFETY: no other thread exists, and the value has no snapshot.
            Some(state) if Arc::strong_count(&state.value) == 1 => unsafe {
                self.apply_edit(state, edit)
            },
            _ => self.try_mutate_locked(edit),
        }
    }

    #[inline(never)]
    fn try_mutate_locked<R>(&self, edit: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        // Declared before the guard, so dropped after it.
        let _superseded;
        let mut state = self.lock_state();
        if self.has_other_borrower() || Arc::strong_count(&state.value) != 1 {
            drop(state);
            (state, _superseded) = self.lock_unshared();
        }
        // ORDERING: Acquire pairs with the Release decrement in `Arc::drop` of the last snapshot.
        fence(Acquire);
        // SAFETY: this thread holds the lock, and the value has no snapshot or other borrower.
        unsafe { self.apply_edit(&state, edit) }
    }

    /// # Safety
    ///
    /// No other thread can access `state` or its value, and the value has no snapshot.
    #[inline(always)]
    unsafe fn apply_edit<R>(
        &self,
        state: &LockedState<T>,
        edit: impl FnOnce(&mut T) -> Option<R>,
    ) -> Option<R> {
        // SAFETY: the caller guarantees that the value has no other reference. `Arc::get_mut` would
        // cost an atomic read-modify-write.
        let result = edit(unsafe { &mut *Arc::as_ptr(&state.value).cast_mut() })?;
        let mutation_count = self.mutation_count.load(Relaxed).wrapping_add(1);
        self.mutation_count.store(mutation_count, Relaxed);
        Some(result)
    }

    /// Locks the storage with a value that no snapshot or other borrower shares
    /// (*immutable-snapshot*). Also returns the values to drop after unlocking.
    #[cold]
    #[inline(never)]
    fn lock_unshared(&self) -> (WriteGuard<'_, LockedState<T>>, Option<[Arc<T>; 2]>) {
        loop {
            let state = self.lock_state();
            self.revoke_other_borrower(&state);
            if Arc::strong_count(&state.value) == 1 {
                return (state, None);
            }
            let original = state.value.clone();
            // Cloning retains objects (*no-user-code-under-storage-lock*).
            drop(state);
            let mut copy = Arc::new(T::clone(&original));
            let mut state = self.lock_state();
            self.revoke_other_borrower(&state);
            if Arc::ptr_eq(&state.value, &original) {
                mem::swap(&mut state.value, &mut copy);
                if self.get_borrowed_value().is_some() {
                    self.borrowed_value
                        .store(Arc::as_ptr(&state.value).cast_mut(), Relaxed);
                }
                return (state, Some([original, copy]));
            }
        }
    }

    /// Runs `plan`, which may call user code, on a snapshot, then applies `edit` under the lock.
    /// Retries if another mutation intervenes.
    pub fn mutate_optimistically<P, R>(
        &self,
        mut plan: impl FnMut(&T) -> Result<P>,
        mut edit: impl FnMut(&mut T, &mut P) -> R,
    ) -> Result<R> {
        /// Contention resolves long before this limit. It stops a `plan` that mutates the storage.
        const MAX_ATTEMPTS: usize = 10_000;
        for _ in 0..MAX_ATTEMPTS {
            let (value, mutation_count) = {
                let state = self.read_state();
                (state.value.clone(), self.mutation_count.load(Relaxed))
            };
            let mut planned = plan(&value)?;
            drop(value);
            let edit_if_unchanged = |value: &mut T| {
                (self.mutation_count.load(Relaxed) == mutation_count)
                    .then(|| edit(value, &mut planned))
            };
            if let Some(result) = self.try_mutate(edit_if_unchanged) {
                return Ok(result);
            }
        }
        Err(raise(
            "NSGenericException",
            "the collection was mutated repeatedly while its elements were being compared",
        ))
    }

    /// Replaces the stored value with `value`.
    pub fn set(&self, value: T) {
        drop(self.mutate(|old| mem::replace(old, value)));
    }
}

/// A stored value that contains objects.
pub trait ContainsObjects {
    fn iter_objects(&self) -> impl Iterator<Item = &Retained>;
}

impl<T: ContainsObjects> MutableStorage<T> {
    /// Sets the calling thread as the borrower if there has been none, or releases the value that
    /// was retained for it.
    #[cold]
    #[inline(never)]
    fn register_borrower(&self) -> Option<&T> {
        let (thread_id, borrower) = (thread::current_thread_id(), self.borrower.load(Relaxed));
        if borrower != NO_BORROWER && borrower != thread_id | REVOKED_BIT {
            return None;
        }
        let state = self.read_state();
        if self.borrower.load(Relaxed) == NO_BORROWER {
            self.borrowed_value
                .store(Arc::as_ptr(&state.value).cast_mut(), Relaxed);
            self.borrower.store(thread_id, Relaxed);
        } else if borrower != NO_BORROWER {
            let previous_snapshot = state.previous_snapshot.take();
            self.borrower.store(REVOKED_BIT, Relaxed);
            drop(state);
            for object in previous_snapshot?.iter_objects() {
                UnretainedId::autorelease(object.clone());
            }
        }
        self.get_borrowed_value()
    }
}

impl<T: ContainsObjects> CowStorage<T> {
    /// Like [`CowStorage::with_value`], but returns `None` unless the current thread may borrow
    /// elements at +0 (*borrowed-elements*).
    #[inline(always)]
    pub fn try_borrow_elements<R>(&self, read: impl FnOnce(&T) -> R) -> Option<R> {
        Some(read(match self {
            Self::Immutable(value) => value,
            Self::Mutable(storage) => storage
                .get_borrowed_value()
                .or_else(|| storage.register_borrower())?,
        }))
    }

    /// Returns the element that `select` chooses at +0. `select` must not run user code.
    #[inline(always)]
    pub fn get_unretained(
        &self,
        select: impl Fn(&T) -> Result<Option<&Retained>>,
    ) -> Result<UnretainedId> {
        self.try_borrow_elements(|value| Ok(UnretainedId::from_element(select(value)?)))
            .unwrap_or_else(move || self.find_unretained(select))
    }

    /// Like [`CowStorage::get_unretained`], but `find` may run user code.
    #[inline(never)]
    pub fn find_unretained(
        &self,
        find: impl Fn(&T) -> Result<Option<&Retained>>,
    ) -> Result<UnretainedId> {
        let snapshot = self.snapshot();
        Ok(match find(&snapshot)? {
            None => UnretainedId::NIL,
            Some(object)
                if self.try_borrow_elements(|current| ptr::eq(current, &*snapshot))
                    == Some(true) =>
            {
                UnretainedId::new(object)
            }
            Some(object) => UnretainedId::autorelease(object.clone()),
        })
    }
}
