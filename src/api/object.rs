//! Objects of any class, by reference.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU8;

use super::{Arguments, Message, Result, Retained, Returned};
use crate::class::{Class, Id, Protocol};
use crate::diagnostics::abort_with_message;
use crate::object::association::{self, AssociatedValue, Policy};
use crate::object::{self, SetterSemantics};
use crate::selector::Sel;

/// An object of any class. It is accessible only by reference or through a [`Retained`].
///
/// Its class may be compiled code that is not thread-safe, so it is neither `Send` nor `Sync`.
/// [`Instance`](super::Instance) and [`Shared`](super::Shared) are both.
pub struct Object(
    /// Without the `UnsafeCell`, the compiler would assume that the object's memory is read-only.
    UnsafeCell<PhantomData<*mut ()>>,
);

impl RefUnwindSafe for Object {}

/// A type by which objects can be referred to: [`Object`], or [`Instance<T>`](super::Instance).
///
/// # Safety
///
/// A reference to the type must stay valid for the lifetime of its `object`, and `cast` must return
/// a reference to the same object that it received.
pub unsafe trait ObjectType: 'static {
    /// Returns the object without its static type.
    fn object(&self) -> &Object;
    /// Casts `object` to this type, or returns an error if it has another type.
    fn cast(object: &Object) -> Result<&Self>;

    /// Like `cast`, for an argument whose sender guarantees what a cast cannot check.
    #[doc(hidden)]
    #[inline]
    unsafe fn cast_argument(object: &Object) -> Result<&Self> {
        Self::cast(object)
    }
}

// SAFETY: `object` and `cast` both return their argument.
unsafe impl ObjectType for Object {
    #[inline]
    fn object(&self) -> &Object {
        self
    }

    #[inline]
    fn cast(object: &Object) -> Result<&Object> {
        Ok(object)
    }
}

impl Object {
    /// # Safety
    ///
    /// `id` is nil, or an object that lives for `'a`.
    #[inline]
    pub(crate) unsafe fn from_id<'a>(id: Id) -> Option<&'a Object> {
        // `Object::id` recovers the exposed provenance.
        id.0.expose_provenance();
        // SAFETY: `Object` is zero-sized with alignment 1, so any non-null address is valid.
        unsafe { id.0.cast::<Object>().as_ref() }
    }

    /// Converts a C `id` to a reference. Returns `None` for nil.
    ///
    /// # Safety
    ///
    /// `id` is nil, or an object that lives for `'a`.
    #[inline]
    pub unsafe fn from_ptr<'a>(id: *mut std::ffi::c_void) -> Option<&'a Object> {
        // SAFETY: the caller guarantees that `id` is nil or an object that lives for `'a`.
        unsafe { Object::from_id(Id(id)) }
    }

    /// Returns the object as a C `id`.
    #[inline]
    pub fn as_ptr(&self) -> NonNull<std::ffi::c_void> {
        NonNull::new(self.id().0).expect("a reference is not null")
    }

    #[inline]
    pub(crate) fn id(&self) -> Id {
        Id(ptr::with_exposed_provenance_mut(ptr::from_ref(self).addr()))
    }

    /// Returns the class in which method lookup starts.
    #[inline]
    pub(crate) fn isa(&self) -> Class {
        // SAFETY: the borrow of `self` keeps the object alive.
        unsafe { self.id().isa() }.unwrap_or_else(|| {
            abort_with_message("no class is registered for an object's pointer tag")
        })
    }

    /// Returns the object's class. For a class object, returns its metaclass.
    pub fn class(&self) -> Class {
        // SAFETY: the borrow of `self` keeps the object alive.
        unsafe { object::get_visible_class(self.id()) }.unwrap_or_else(|| self.isa())
    }

    /// Sends a message.
    #[inline]
    pub fn send<A: Arguments, R: Returned>(
        &self,
        message: &Message<A, R>,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        // SAFETY: the borrow of `self` keeps the object alive, and `self.isa()` is its class.
        unsafe { message.send_unchecked(self.id(), self.isa(), arguments) }
    }

    /// Casts the object to `O`, such as `Instance<T>`, or returns an error if it has another type.
    #[inline]
    pub fn cast<O: ObjectType>(&self) -> Result<&O> {
        O::cast(self)
    }

    /// Returns the object as a class, or `None` if it is not a class.
    pub fn as_class(&self) -> Option<Class> {
        let is_class = self.isa().is_meta();
        // SAFETY: the instances of a metaclass are classes.
        is_class.then(|| unsafe { Class::from_ptr(self.id().0.cast()) })?
    }

    /// Returns `true` if the object's class is `class` or a subclass of it.
    pub fn is_kind_of(&self, class: Class) -> bool {
        self.isa().is_subclass_of(class)
    }

    /// Returns `true` if the object has a method for `sel`.
    pub fn responds_to(&self, sel: Sel) -> bool {
        self.isa().responds_to(sel)
    }

    /// Returns `true` if the object's class or a superclass adopts `protocol`.
    pub fn conforms_to(&self, protocol: &Protocol) -> bool {
        self.isa().non_meta().conforms_to(protocol)
    }

    /// Retains `value` under `key` until this object is deallocated. `None` removes the
    /// association.
    pub fn associate<O: ObjectType + Sync>(&self, key: &'static Key<O>, value: Option<&O>) {
        let value = value.map_or(Id::NIL, |value| value.object().id());
        // SAFETY: `self` and `value` are borrowed, so both stay alive during the call.
        super::boundary::catch_and_log_exception(|| unsafe {
            association::set(
                self.id(),
                key.address(),
                value,
                Policy::Atomic(SetterSemantics::Retain),
            )
        });
    }

    /// Returns the object associated with `key`, if any.
    pub fn associated<O: ObjectType + Sync>(&self, key: &'static Key<O>) -> Option<Retained<O>> {
        // SAFETY: the borrow of `self` keeps the object alive.
        match unsafe { association::get_retained(self.id(), key.address()) } {
            AssociatedValue::Retained(value) => {
                // SAFETY: `get_retained` returned a strong reference to `value`.
                Retained::cast(unsafe { Retained::from_id(value) }?).ok()
            }
            AssociatedValue::Borrowed(_) => None,
        }
    }
}

/// Objects are compared by identity.
impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Object {}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_class() {
            Some(class) => class.fmt(f),
            None => write!(f, "<{}: {:p}>", self.class(), self.id().0),
        }
    }
}

/// The key of an associated object of type `O`. Keys are compared by address, so use a `static`.
pub struct Key<O>(AtomicU8, PhantomData<fn() -> O>);

impl<O> Key<O> {
    /// Creates a unique key.
    #[expect(
        clippy::new_without_default,
        reason = "a key is useful only in a `static`"
    )]
    pub const fn new() -> Self {
        Self(AtomicU8::new(0), PhantomData)
    }

    fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }
}

impl<O> fmt::Debug for Key<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key<{}>", std::any::type_name::<O>())
    }
}
