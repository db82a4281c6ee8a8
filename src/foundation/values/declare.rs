//! Macros and helpers that declare the value classes' Rust types and check their arguments.

use std::ffi::{c_char, c_void};
use std::fmt::Display;
use std::slice;

use crate::foundation::exception::create_invalid_argument_error;
use crate::{Dynamic, Object, ObjectType, Plain, Result, Retained};

/// Declares the Rust type for the instances of a class. `or if` names a fast test that accepts only
/// instances.
macro_rules! object_type {
    ($(#[$doc:meta])* $name:ident: $parent:ty = $class:path $(, or if $is_builtin:path)?) => {
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name($crate::Object);

        impl $name {
            /// Returns the Objective-C class.
            #[inline]
            pub fn class() -> $crate::Class {
                $class.class()
            }

            /// Downcasts `object`, if it is an instance of this class or a subclass.
            #[inline]
            pub fn of(object: &$crate::Object) -> Option<&Self> {
                let is_instance = $($is_builtin(object) ||)? object.is_kind_of(Self::class());
                // SAFETY: the class of `object` has been checked.
                is_instance.then(|| unsafe { Self::cast_unchecked(object) })
            }

            /// # Safety
            ///
            /// `object` is an instance of this class or a subclass.
            #[inline]
            unsafe fn cast_unchecked(object: &$crate::Object) -> &Self {
                // SAFETY: both types are zero-sized, and a reference is the object's address.
                unsafe { &*std::ptr::from_ref(object).cast() }
            }
        }

        // SAFETY: a reference to this type is the object's address.
        unsafe impl $crate::ObjectType for $name {
            #[inline]
            fn object(&self) -> &$crate::Object {
                // SAFETY: this type is a transparent wrapper around `Object`.
                unsafe { &*std::ptr::from_ref(self).cast() }
            }

            #[inline]
            fn cast(object: &$crate::Object) -> $crate::Result<&Self> {
                Self::of(object).ok_or_else(|| {
                    $crate::Error::from_type_mismatch(concat!("an ", stringify!($name)), object.class())
                })
            }
        }

        impl std::ops::Deref for $name {
            type Target = $parent;

            #[inline]
            fn deref(&self) -> &$parent {
                // SAFETY: the object is also an instance of the superclass.
                unsafe { &*std::ptr::from_ref(self).cast() }
            }
        }

        impl $crate::ext::export::Receiver for &$name {
            type This<'a> = &'a $name;

            fn is_valid_for_class(_: &$crate::ext::export::ClassDefinition, is_class_method: bool) -> bool {
                !is_class_method
            }

            #[inline]
            unsafe fn receiver_from_id<'a>(receiver: $crate::ext::object::Id) -> $crate::Result<&'a $name> {
                // SAFETY: methods with this receiver type are added only to this class.
                Ok(unsafe { $name::cast_unchecked($crate::Object::from_id(receiver).unwrap_unchecked()) })
            }
        }

        /// Writes the object's `-description`.
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let object = $crate::ObjectType::object(self);
                match $crate::foundation::describe(object) {
                    Ok(text) => std::fmt::Display::fmt(&*text, f),
                    Err(error) => write!(f, "{object:?} ({error})"),
                }
            }
        }
    };
}

/// Implements [`Container`](super::container::Container) for a type from [`object_type!`].
macro_rules! container {
    ($name:ident = $class:path, with_storage $value:ty, mutable as $mutable:ident = $mutable_class:path $(, immutable as $immutable:path)?) => {
        // SAFETY: `object_type!` declared this type with the same class.
        unsafe impl Container for $name {
            type Value = $value;
            type Mutable = $mutable;

            #[inline]
            fn class_declaration() -> &'static $crate::foundation::declare::ClassDeclaration<CowStorage<$value>> {
                &$class
            }

            #[inline]
            fn mutable_class() -> $crate::Class {
                $mutable_class.class()
            }

            #[inline]
            fn is_builtin_class(class: $crate::Class) -> bool {
                $mutable_class.is_exact_class(class) || $($immutable.is_exact_class(class) ||)? $class.is_exact_class(class)
            }

            $(#[inline]
            fn immutable_class() -> $crate::Class {
                $immutable.class()
            })?
        }
    };
}

/// An object, or nil, that a method returns at +0 (without transferring ownership).
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UnretainedId(pub *mut c_void);

impl UnretainedId {
    pub const NIL: UnretainedId = UnretainedId(std::ptr::null_mut());

    #[inline]
    pub fn new(object: &Object) -> UnretainedId {
        UnretainedId(object.id().0)
    }

    #[inline]
    pub fn from_element(element: Option<&Retained>) -> UnretainedId {
        element.map_or(Self::NIL, |object| Self::new(object))
    }

    /// Autoreleases `object` and returns its address.
    #[inline]
    pub fn autorelease<O: ObjectType>(object: Retained<O>) -> UnretainedId {
        // SAFETY: ownership of the reference in `object` is transferred to the pool.
        UnretainedId(unsafe { crate::ext::object::autorelease(Retained::into_id(object)) }.0)
    }
}

/// A C string that a method returns without copying it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct BorrowedCString(pub *const c_char);

/// Implements `Plain` for pointer wrappers, each with its own type encoding.
macro_rules! encoded_pointers {
    ($($type:ty = $code:literal),+) => {$(
        // SAFETY: the type wraps a pointer with that encoding, which is never dereferenced here.
        unsafe impl Plain for $type {
            fn encode(out: &mut String) {
                out.push_str($code);
            }

            fn from_dynamic(_: &Dynamic) -> Option<Self> {
                None
            }

            fn into_dynamic(self) -> Dynamic {
                Dynamic::Pointer(self.0 as *mut c_void)
            }
        }
    )+};
}

encoded_pointers!(UnretainedId = "@", BorrowedCString = "r*");

/// Unwraps `argument`, or returns an `NSInvalidArgumentException` saying that `name` is nil.
#[inline]
pub fn require_non_nil<T>(argument: Option<T>, name: impl Display) -> Result<T> {
    #[cold]
    #[inline(never)]
    fn create_nil_argument_error(name: impl Display) -> crate::Error {
        create_invalid_argument_error(format_args!("{name} is nil"))
    }
    argument.ok_or_else(move || create_nil_argument_error(name))
}

/// Borrows a C array argument as a slice.
///
/// # Safety
///
/// `start` is null, or points to `count` elements that are valid for `'a`.
pub unsafe fn slice_from_c_array<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        Ok(&[])
    } else if start.is_null() || count > isize::MAX as usize / size_of::<T>() {
        Err(create_invalid_argument_error(format_args!(
            "invalid C array: {count} elements at {start:p}"
        )))
    } else {
        // SAFETY: `start` is not null, so the caller guarantees `count` valid elements.
        Ok(unsafe { slice::from_raw_parts(start, count) })
    }
}

/// Copies `elements` to a caller-provided `buffer`.
///
/// # Safety
///
/// `buffer` is null, or writable for `elements.len()` elements.
pub unsafe fn copy_to_buffer<T: Copy>(elements: &[T], buffer: *mut T) -> Result<()> {
    if !elements.is_empty() {
        let buffer = require_non_nil(std::ptr::NonNull::new(buffer), "the buffer")?;
        // SAFETY: `buffer` is not null, so the caller guarantees its capacity for `elements`.
        unsafe { buffer.as_ptr().copy_from(elements.as_ptr(), elements.len()) };
    }
    Ok(())
}

/// # Safety
///
/// `O` was declared by [`object_type!`], and `object` is an instance of its class.
#[inline]
pub unsafe fn cast_retained_unchecked<O: ObjectType>(object: Retained) -> Retained<O> {
    // SAFETY: a reference to a type from `object_type!` is the object's address.
    unsafe { Retained::from_retained(&*Retained::into_id(object).0.cast::<O>()) }
}
