//! Strong and weak object references.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use super::boundary::catch_and_log_exception;
use super::{Object, ObjectType, Result};
use crate::class::Id;
use crate::object::{self, pool};

/// A strong reference to an object. Cloning retains, and dropping releases.
pub struct Retained<O: ObjectType = Object>(NonNull<O>);

// SAFETY: `Retained` exposes only `&O`, and a `Sync` object may be released on any thread
// (*shared-access-only*, *foreign-is-unsafe*).
unsafe impl<O: ObjectType + Sync> Send for Retained<O> {}
// SAFETY: `&Retained<O>` exposes only `&O` and clones, which `O: Sync` permits on any thread.
unsafe impl<O: ObjectType + Sync> Sync for Retained<O> {}

impl<O: ObjectType> Retained<O> {
    /// Retains a borrowed object.
    #[inline]
    pub fn new(object: &O) -> Self {
        // SAFETY: the borrow keeps `object` alive.
        unsafe { object::retain(object.object().id()) };
        Self(object.into())
    }

    /// # Safety
    ///
    /// The caller must transfer one strong reference to `object`.
    #[inline]
    pub(crate) unsafe fn from_retained(object: &O) -> Self {
        Self(object.into())
    }

    /// Returns the raw pointer and transfers the reference to the caller.
    #[inline]
    pub(crate) fn into_id(handle: Self) -> Id {
        ManuallyDrop::new(handle).object().id()
    }

    /// Erases the object's static type.
    #[inline]
    pub fn erase(handle: Self) -> Retained {
        Retained(ManuallyDrop::new(handle).object().into())
    }

    /// Converts the reference to type `P`. Returns an error if the object is not a `P`.
    #[inline]
    pub fn cast<P: ObjectType>(handle: Self) -> Result<Retained<P>> {
        let cast = NonNull::from(P::cast(handle.object())?);
        let _ = ManuallyDrop::new(handle);
        Ok(Retained(cast))
    }
}

impl Retained {
    /// # Safety
    ///
    /// `id` must be nil, or an object for which the caller transfers one strong reference.
    #[inline]
    pub(crate) unsafe fn from_id(id: Id) -> Option<Self> {
        // SAFETY: the transferred reference keeps the object alive.
        unsafe { Object::from_id(id).map(|object| Self::from_retained(object)) }
    }
}

impl<O: ObjectType> Deref for Retained<O> {
    type Target = O;

    #[inline]
    fn deref(&self) -> &O {
        // SAFETY: the strong reference in `self` keeps the object alive.
        unsafe { self.0.as_ref() }
    }
}

impl<O: ObjectType> Clone for Retained<O> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self)
    }
}

impl<O: ObjectType> Drop for Retained<O> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `self` owns one strong reference to the object.
        unsafe { release_and_log_exception(O::object(self).id()) };
    }
}

/// # Safety
///
/// The caller must transfer one strong reference to `id`.
#[inline]
unsafe fn release_and_log_exception(id: Id) {
    // SAFETY: the caller transferred one strong reference to `id`.
    catch_and_log_exception(|| unsafe { object::release(id) });
}

/// Autoreleases `id`, unless it is deallocating: it would be freed before the pool is drained.
///
/// # Safety
///
/// `id` must be nil, or an object for which the caller transfers one strong reference.
#[inline]
pub(crate) unsafe fn autorelease_unless_deallocating(id: Id) -> Id {
    // SAFETY: the transferred reference, or the running `-dealloc`, keeps `id` allocated.
    unsafe {
        match object::retain_count(id) {
            0 => id,
            _ => object::autorelease(id),
        }
    }
}

/// Handles are equal if they refer to the same object.
impl<O: ObjectType, P: ObjectType> PartialEq<Retained<P>> for Retained<O> {
    fn eq(&self, other: &Retained<P>) -> bool {
        O::object(self) == P::object(other)
    }
}

impl<O: ObjectType> Eq for Retained<O> {}

impl<O: ObjectType + fmt::Debug> fmt::Debug for Retained<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        O::fmt(self, f)
    }
}

/// A strong reference to an object that was declared thread-safe. It is `Send` and `Sync`.
#[derive(Clone, PartialEq, Eq)]
pub struct Shared(Retained);

// SAFETY: `Shared::new` requires that the object can be released on any thread.
unsafe impl Send for Shared {}
// SAFETY: `Shared::new` requires that the object can be used from several threads concurrently.
unsafe impl Sync for Shared {}

impl Shared {
    /// # Safety
    ///
    /// `object` must be safe to use from several threads concurrently and to release on any thread.
    pub unsafe fn new(object: Retained) -> Self {
        Self(object)
    }
}

impl Deref for Shared {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A reference that does not keep its object alive.
pub struct Weak<O: ObjectType = Object> {
    variable: object::Weak,
    typed: NonNull<O>,
}

// SAFETY: a `Weak<O>` can only be upgraded to a `Retained<O>`, which is `Send` if `O: Sync`.
unsafe impl<O: ObjectType + Sync> Send for Weak<O> {}
// SAFETY: weak loads are thread-safe, and the resulting `Retained<O>` is `Send` if `O: Sync`.
unsafe impl<O: ObjectType + Sync> Sync for Weak<O> {}

impl<O: ObjectType> Weak<O> {
    /// Creates a weak reference to `object`.
    pub fn new(object: &O) -> Self {
        // SAFETY: the borrow keeps `object` alive.
        let variable = unsafe { object::Weak::new(object.object().id()) };
        Self {
            variable,
            typed: object.into(),
        }
    }

    /// Returns a strong reference, or `None` if the last strong reference was released.
    #[inline]
    pub fn upgrade(&self) -> Option<Retained<O>> {
        (!self.variable.load().is_nil()).then(|| Retained(self.typed))
    }
}

impl<O: ObjectType> Clone for Weak<O> {
    fn clone(&self) -> Self {
        Self {
            variable: self.variable.clone(),
            typed: self.typed,
        }
    }
}

impl<O: ObjectType> fmt::Debug for Weak<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Weak")
            .field(&self.upgrade().map(Retained::erase))
            .finish()
    }
}

/// Runs `body`, and then releases the objects that it autoreleased.
///
/// Rust methods do not autorelease for Rust callers. Compiled methods do, so use this function
/// inside a long loop that calls them.
#[inline]
pub fn autoreleasepool<T>(body: impl FnOnce() -> T) -> T {
    struct PoolGuard(pool::PoolToken);

    impl Drop for PoolGuard {
        #[inline]
        fn drop(&mut self) {
            // SAFETY: this thread pushed the token, and every Rust handle owns a strong reference.
            catch_and_log_exception(|| unsafe { pool::pop(self.0) });
        }
    }

    let _pool = PoolGuard(pool::push());
    body()
}
