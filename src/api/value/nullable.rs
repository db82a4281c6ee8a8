//! Values that C represents as nullable pointers: objects, classes, selectors and strings.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use super::{Family, Value, ValueKind, impl_pass_by_copy};
use crate::api::root::copy_to_autoreleased_buffer;
use crate::api::{
    Dynamic, Error, Object, ObjectType, Result, Retained, autorelease_unless_deallocating,
};
use crate::class::{Class, Id};
use crate::object;
use crate::selector::Sel;

/// Implements [`Value`] for an `Option` of a handle that has the layout of a C pointer.
macro_rules! impl_optional_handle_values {
    ($($type:ident = $code:literal),+) => {$(
        // SAFETY: the handle is a transparent pointer that is never null.
        unsafe impl Value for Option<$type> {
            impl_pass_by_copy!();
            type Abi = Self;
            fn encode(out: &mut String) {
                out.push($code);
            }
            #[inline]
            fn lower(value: Self) -> Self {
                value
            }
            #[inline]
            unsafe fn lift<'a>(abi: Self) -> Result<Self::Ref<'a>> {
                Ok(abi)
            }
            fn from_dynamic(value: &Dynamic) -> Option<Self> {
                match *value {
                    Dynamic::$type(handle) => Some(Some(handle)),
                    Dynamic::Nil => Some(None),
                    _ => None,
                }
            }
            fn into_dynamic(self) -> Dynamic {
                self.map_or(Dynamic::Nil, Dynamic::$type)
            }
        }
    )+};
}

impl_optional_handle_values!(Class = '#', Sel = ':');

// SAFETY: the value is passed as `id`, and is retained and released according to the method family.
unsafe impl<O: ObjectType> Value for Option<Retained<O>> {
    type Ref<'a> = Option<&'a O>;
    type Abi = Id;
    const VALUE_KIND: ValueKind = ValueKind::Object;
    fn encode(out: &mut String) {
        out.push('@');
    }
    #[inline]
    fn as_arg(&self) -> Option<&O> {
        self.as_deref()
    }
    #[inline]
    fn from_arg(value: Option<&O>) -> Self {
        value.map(Retained::new)
    }
    #[inline]
    fn lower(value: Option<&O>) -> Id {
        value.map_or(Id::NIL, |value| value.object().id())
    }
    #[inline]
    unsafe fn lift<'a>(abi: Id) -> Result<Self::Ref<'a>> {
        // SAFETY: the caller guarantees that `abi` is nil or an object that lives for `'a`.
        unsafe { Object::from_id(abi).map(|object| O::cast_argument(object)) }.transpose()
    }
    fn from_dynamic(value: &Dynamic) -> Option<Self> {
        match value {
            Dynamic::Nil => Some(None),
            other => O::cast(other.as_object()?)
                .ok()
                .map(|object| Some(Retained::new(object))),
        }
    }
    fn into_dynamic(self) -> Dynamic {
        self.map_or(Dynamic::Nil, |object| {
            Dynamic::Object(Retained::erase(object))
        })
    }

    #[inline]
    fn into_return_abi(self, family: Family) -> Id {
        let id = self.map_or(Id::NIL, Retained::into_id);
        if family == Family::Plain {
            // SAFETY: `id` is nil or carries the reference that `self` owned.
            unsafe { autorelease_unless_deallocating(id) }
        } else {
            id
        }
    }

    #[inline]
    unsafe fn from_return_abi(abi: Id, family: Family) -> Result<Self> {
        // SAFETY: a `Plain` result is retained here, and other families return it at +1.
        let owned = unsafe {
            Retained::from_id(if family == Family::Plain {
                object::retain(abi)
            } else {
                abi
            })
        };
        owned.map(Retained::cast).transpose()
    }
}

// SAFETY: the value is passed as `const char *`, and a result is valid until the pool is drained.
unsafe impl Value for Option<CString> {
    type Ref<'a> = Option<&'a CStr>;
    type Abi = *const c_char;
    const VALUE_KIND: ValueKind = ValueKind::CString;
    fn encode(out: &mut String) {
        out.push_str("r*");
    }
    fn as_arg(&self) -> Option<&CStr> {
        self.as_deref()
    }
    fn from_arg(value: Option<&CStr>) -> Self {
        value.map(CStr::to_owned)
    }
    #[inline]
    fn lower(value: Option<&CStr>) -> *const c_char {
        value.map_or(ptr::null(), CStr::as_ptr)
    }
    #[inline]
    unsafe fn lift<'a>(abi: *const c_char) -> Result<Self::Ref<'a>> {
        // SAFETY: the caller guarantees that a non-null `abi` is a C string that is valid for `'a`.
        Ok((!abi.is_null()).then(|| unsafe { CStr::from_ptr(abi) }))
    }
    fn from_dynamic(value: &Dynamic) -> Option<Self> {
        match value {
            Dynamic::Text(text) => Some(Some(text.clone())),
            Dynamic::Nil => Some(None),
            _ => None,
        }
    }
    fn into_dynamic(self) -> Dynamic {
        self.map_or(Dynamic::Nil, Dynamic::Text)
    }
    fn into_return_abi(self, _: Family) -> *const c_char {
        self.map_or(ptr::null(), |text| {
            copy_to_autoreleased_buffer(text.as_bytes_with_nul()).cast()
        })
    }
}

#[cold]
fn create_nil_error<V>() -> Error {
    Error::from_type_mismatch(std::any::type_name::<V>(), "nil")
}

/// Implements [`Value`] for a non-null type by delegating to its `Option`.
macro_rules! impl_non_null_values {
    ($([$($generics:tt)*] $type:ty as $ref:ty, $lend:expr;)+) => {$(
        // SAFETY: the ABI is that of `Option<Self>`, and nil is rejected with an error.
        unsafe impl<$($generics)*> Value for $type {
            type Ref<'a> = $ref;
            type Abi = <Option<Self> as Value>::Abi;
            const VALUE_KIND: ValueKind = <Option<Self> as Value>::VALUE_KIND;
            fn encode(out: &mut String) {
                <Option<Self> as Value>::encode(out);
            }
            #[inline]
            fn as_arg(&self) -> Self::Ref<'_> {
                ($lend)(self)
            }
            #[inline]
            fn from_arg(value: Self::Ref<'_>) -> Self {
                <Option<Self> as Value>::from_arg(Some(value)).expect("`from_arg` maps `Some` to `Some`")
            }
            #[inline]
            fn lower(value: Self::Ref<'_>) -> Self::Abi {
                <Option<Self> as Value>::lower(Some(value))
            }
            #[inline]
            unsafe fn lift<'a>(abi: Self::Abi) -> Result<Self::Ref<'a>> {
                // SAFETY: the caller guarantees that `abi` is a valid C value for `'a`.
                unsafe { <Option<Self> as Value>::lift(abi) }?.ok_or_else(create_nil_error::<Self>)
            }
            fn from_dynamic(value: &Dynamic) -> Option<Self> {
                <Option<Self> as Value>::from_dynamic(value)?
            }
            fn into_dynamic(self) -> Dynamic {
                Value::into_dynamic(Some(self))
            }
            #[inline]
            fn into_return_abi(self, family: Family) -> Self::Abi {
                Value::into_return_abi(Some(self), family)
            }
            #[inline]
            unsafe fn from_return_abi(abi: Self::Abi, family: Family) -> Result<Self> {
                // SAFETY: the caller guarantees that `abi` is a valid result of a method in
                // `family`.
                unsafe { <Option<Self> as Value>::from_return_abi(abi, family) }?.ok_or_else(create_nil_error::<Self>)
            }
        }
    )+};
}

impl_non_null_values! {
    [] Class as Class, Class::clone;
    [] Sel as Sel, Sel::clone;
    [] CString as &'a CStr, CString::as_c_str;
    [O: ObjectType] Retained<O> as &'a O, std::ops::Deref::deref;
}
