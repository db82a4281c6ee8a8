//! Plain old data: numbers, raw pointers and structs of them.

use std::ffi::c_void;
use std::ptr;

use super::{Value, impl_pass_by_copy};
use crate::api::{Dynamic, Result};

/// Numbers, raw pointers, and structs of them from [`plain_struct!`](crate::plain_struct).
///
/// # Safety
///
/// Every bit pattern must be valid, and the type must have the same C ABI as its encoding.
pub unsafe trait Plain: Copy + 'static {
    /// Appends the type's encoding.
    fn encode(out: &mut String);
    /// Converts `value`, or returns `None` if this type cannot represent it.
    fn from_dynamic(value: &Dynamic) -> Option<Self>;
    /// Converts the value to a [`Dynamic`].
    fn into_dynamic(self) -> Dynamic;
}

// SAFETY: `Plain` guarantees that every bit pattern is valid and that the encoding matches the ABI.
unsafe impl<P: Plain> Value for P {
    impl_pass_by_copy!();
    type Abi = P;
    fn encode(out: &mut String) {
        P::encode(out);
    }
    #[inline]
    fn lower(value: P) -> P {
        value
    }
    #[inline]
    unsafe fn lift<'a>(abi: P) -> Result<Self::Ref<'a>> {
        Ok(abi)
    }
    fn from_dynamic(value: &Dynamic) -> Option<P> {
        P::from_dynamic(value)
    }
    fn into_dynamic(self) -> Dynamic {
        P::into_dynamic(self)
    }
}

macro_rules! impl_plain_for_numbers {
    ($variant:ident, $read:expr; $($type:ty = $code:literal),+) => {$(
        // SAFETY: `$code` encodes the C type with the same size and signedness.
        unsafe impl Plain for $type {
            fn encode(out: &mut String) {
                out.push($code);
            }
            fn from_dynamic(value: &Dynamic) -> Option<Self> {
                ($read)(value)
            }
            fn into_dynamic(self) -> Dynamic {
                Dynamic::$variant(self as _)
            }
        }
    )+};
}

impl_plain_for_numbers!(Int, |value: &Dynamic| value.as_int()?.try_into().ok();
    i8 = 'c', i16 = 's', i32 = 'i', i64 = 'q', isize = 'q', u8 = 'C', u16 = 'S', u32 = 'I', u64 = 'Q', usize = 'Q');
impl_plain_for_numbers!(Float, |value: &Dynamic| Some(value.as_float()? as _); f32 = 'f', f64 = 'd');

macro_rules! impl_plain_for_pointers {
    ($($type:ty),+) => {$(
        // SAFETY: the pointer is passed as `void *` and is never dereferenced here.
        unsafe impl<T: 'static> Plain for $type {
            fn encode(out: &mut String) {
                out.push_str("^v");
            }
            fn from_dynamic(value: &Dynamic) -> Option<Self> {
                match value {
                    Dynamic::Pointer(pointer) => Some(pointer.cast()),
                    Dynamic::Nil => Some(ptr::null_mut()),
                    _ => None,
                }
            }
            fn into_dynamic(self) -> Dynamic {
                Dynamic::Pointer(self as *mut c_void)
            }
        }
    )+};
}

impl_plain_for_pointers!(*mut T, *const T);

/// Defines a `repr(C)` struct that can be a message argument or result.
///
/// ```
/// hotsend::plain_struct! {
///     #[derive(Debug, PartialEq)]
///     pub struct Point { pub x: f64, pub y: f64 }
/// }
/// static CENTRE: hotsend::Message<(), Point> = hotsend::Message::new("centre");
/// assert_eq!(CENTRE.types().to_str(), Ok("{Point=dd}@:"));
/// ```
#[macro_export]
macro_rules! plain_struct {
    ($(#[derive($($derive:path),*)])? $(#[doc = $doc:literal])* $vis:vis struct $name:ident { $($(#[doc = $field_doc:literal])* $field_vis:vis $field:ident: $type:ty),+ $(,)? }) => {
        #[derive(Clone, Copy $($(, $derive)*)?)]
        $(#[doc = $doc])*
        #[repr(C)]
        $vis struct $name { $($(#[doc = $field_doc])* $field_vis $field: $type),+ }

        // SAFETY: the struct is `repr(C)`, and all its fields implement `Plain`.
        unsafe impl $crate::Plain for $name {
            fn encode(out: &mut ::std::string::String) {
                out.push_str(::std::concat!("{", ::std::stringify!($name), "="));
                $(<$type as $crate::Plain>::encode(out);)+
                out.push('}');
            }
            fn from_dynamic(value: &$crate::Dynamic) -> ::std::option::Option<Self> {
                let $crate::Dynamic::Struct(fields) = value else { return None };
                let [$($field),+] = &fields[..] else { return None };
                Some(Self { $($field: <$type as $crate::Plain>::from_dynamic($field)?),+ })
            }
            fn into_dynamic(self) -> $crate::Dynamic {
                $crate::Dynamic::Struct(::std::vec![$($crate::Plain::into_dynamic(self.$field)),+])
            }
        }
    };
}

// SAFETY: the value is passed as `BOOL`, and any nonzero byte is read as `true`.
unsafe impl Value for bool {
    impl_pass_by_copy!();
    type Abi = u8;
    fn encode(out: &mut String) {
        out.push('C');
    }
    #[inline]
    fn lower(value: bool) -> u8 {
        value.into()
    }
    #[inline]
    unsafe fn lift<'a>(abi: u8) -> Result<Self::Ref<'a>> {
        Ok(abi != 0)
    }
    fn from_dynamic(value: &Dynamic) -> Option<bool> {
        value.as_int()?.try_into().ok()
    }
    fn into_dynamic(self) -> Dynamic {
        Dynamic::Bool(self)
    }
}
