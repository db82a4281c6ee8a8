//! The Rust types that can be message arguments and results.

mod family;
mod nullable;
mod plain;

pub use family::Family;
pub use plain::Plain;

use super::{Dynamic, Result};
use crate::selector::Sel;

/// The category of a value, which supplements its type encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    Data,
    Object,
    CString,
}

/// A type that a method can take or return.
///
/// | Declared as | Passed as | In Objective-C |
/// |-|-|-|
/// | a [`Plain`] type, `bool` | itself | the same, `BOOL` |
/// | [`Retained<O>`](super::Retained), `Option<Retained<O>>` | `&O`, `Option<&O>` | `id` |
/// | [`Class`](crate::Class), [`Sel`], and `Option`s of them | itself | `Class`, `SEL` |
/// | `CString`, `Option<CString>` | `&CStr`, `Option<&CStr>` | `const char *` |
///
/// Nil or NULL where there is no `Option`, or an object of another type, is an error.
///
/// # Safety
///
/// This trait must not be implemented outside this crate. Use
/// [`plain_struct!`](crate::plain_struct) for custom types.
pub unsafe trait Value: Sized + 'static {
    /// The form in which the type is passed as an argument.
    type Ref<'a>: Copy;
    #[doc(hidden)]
    type Abi: Copy;
    #[doc(hidden)]
    const VALUE_KIND: ValueKind = ValueKind::Data;

    #[doc(hidden)]
    fn encode(out: &mut String);
    #[doc(hidden)]
    fn as_arg(&self) -> Self::Ref<'_>;
    #[doc(hidden)]
    fn from_arg(value: Self::Ref<'_>) -> Self;
    #[doc(hidden)]
    fn lower(value: Self::Ref<'_>) -> Self::Abi;
    /// Converts from the C ABI. `abi` must be a valid value of this encoding for the lifetime `'a`.
    #[doc(hidden)]
    unsafe fn lift<'a>(abi: Self::Abi) -> Result<Self::Ref<'a>>;
    #[doc(hidden)]
    fn from_dynamic(value: &Dynamic) -> Option<Self>;
    #[doc(hidden)]
    fn into_dynamic(self) -> Dynamic;

    /// Converts a result for return to a C caller.
    #[doc(hidden)]
    #[inline]
    fn into_return_abi(self, _: Family) -> Self::Abi {
        Self::lower(self.as_arg())
    }

    /// Converts a result that a C callee returned.
    #[doc(hidden)]
    #[inline]
    unsafe fn from_return_abi(abi: Self::Abi, _: Family) -> Result<Self> {
        // SAFETY: a returned `abi` value is valid at least until the caller's next message send.
        unsafe { Self::lift(abi) }.map(Self::from_arg)
    }
}

/// A type that a method can return: a [`Value`], or `()`.
///
/// # Safety
///
/// This trait must not be implemented outside this crate.
pub unsafe trait Returned: Sized + 'static {
    #[doc(hidden)]
    type Abi: Copy;
    #[doc(hidden)]
    const VALUE_KIND: ValueKind;
    #[doc(hidden)]
    fn encode(out: &mut String);
    #[doc(hidden)]
    fn into_return_abi(self, family: Family) -> Self::Abi;
    #[doc(hidden)]
    unsafe fn from_return_abi(abi: Self::Abi, family: Family) -> Result<Self>;
    #[doc(hidden)]
    fn into_dynamic(self) -> Dynamic;

    /// Returns the family of a method with this result type: `Plain` unless the result is an
    /// object.
    #[doc(hidden)]
    #[inline]
    fn get_family(sel: impl FnOnce() -> Sel) -> Family {
        if Self::VALUE_KIND == ValueKind::Object {
            Family::from_sel(sel())
        } else {
            Family::Plain
        }
    }
}

// SAFETY: `()` has the same return ABI as `void`.
unsafe impl Returned for () {
    type Abi = ();
    const VALUE_KIND: ValueKind = ValueKind::Data;
    fn encode(out: &mut String) {
        out.push('v');
    }
    fn into_return_abi(self, _: Family) {}
    unsafe fn from_return_abi((): (), _: Family) -> Result<()> {
        Ok(())
    }
    fn into_dynamic(self) -> Dynamic {
        Dynamic::Void
    }
}

// SAFETY: every item delegates to the `Value` implementation of `V`.
unsafe impl<V: Value> Returned for V {
    type Abi = V::Abi;
    const VALUE_KIND: ValueKind = V::VALUE_KIND;
    fn encode(out: &mut String) {
        V::encode(out);
    }
    #[inline]
    fn into_return_abi(self, family: Family) -> V::Abi {
        V::into_return_abi(self, family)
    }
    #[inline]
    unsafe fn from_return_abi(abi: V::Abi, family: Family) -> Result<V> {
        // SAFETY: the caller guarantees that `abi` is a valid result of a method in `family`.
        unsafe { V::from_return_abi(abi, family) }
    }
    fn into_dynamic(self) -> Dynamic {
        V::into_dynamic(self)
    }
}

/// Expands to the [`Value`] items for a type that is passed by copy.
macro_rules! impl_pass_by_copy {
    () => {
        type Ref<'a> = Self;
        #[inline]
        fn as_arg(&self) -> Self {
            *self
        }
        #[inline]
        fn from_arg(value: Self) -> Self {
            value
        }
    };
}

use impl_pass_by_copy;
