//! Signatures reduced to bit sets, so that a raw send can validate one with a single test.

use std::ffi::{CStr, c_char};

use crate::class::{Class, Id};
use crate::encoding::{Float, Kind, Signature};
use crate::selector::Sel;

bitflags::bitflags! {
    /// A set of the kinds of values that are passed in one register.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct ValueKinds: u32 {
        const OBJECT = 1;
        const CLASS = 1 << 1;
        const SELECTOR = 1 << 2;
        const C_STRING = 1 << 3;
        const POINTER = 1 << 4;
        const BYTE = 1 << 5;
        /// A 16-bit or 32-bit integer.
        const SHORT_INTEGER = 1 << 6;
        const LONG_INTEGER = 1 << 7;
        const FLOAT = 1 << 8;
        const DOUBLE = 1 << 9;
    }
}

impl ValueKinds {
    const BIT_COUNT: u32 = Self::all().bits().count_ones();
    const INTEGER: Self = (Self::BYTE.union(Self::SHORT_INTEGER)).union(Self::LONG_INTEGER);

    fn from_kind(kind: Kind<'_>) -> Option<Self> {
        Some(match kind {
            Kind::Object(_) | Kind::Block(_) => Self::OBJECT,
            Kind::Class => Self::CLASS,
            Kind::Selector => Self::SELECTOR,
            Kind::CString => Self::C_STRING,
            Kind::Pointer(_) => Self::POINTER,
            Kind::Bool => Self::BYTE,
            Kind::Integer(integer) => match integer.size {
                1 => Self::BYTE,
                2 | 4 => Self::SHORT_INTEGER,
                8 => Self::LONG_INTEGER,
                _ => return None,
            },
            Kind::Float(Float::Single) => Self::FLOAT,
            Kind::Float(Float::Double) => Self::DOUBLE,
            _ => return None,
        })
    }
}

/// A set of signatures: one [`ValueKinds`] each for the result and for two parameters.
#[derive(Clone, Copy)]
pub struct SignatureKinds(pub u32);

impl SignatureKinds {
    const VOID_RESULT: u32 = 1 << (3 * ValueKinds::BIT_COUNT);
    /// A signature that no raw send accepts, such as one with a struct or three parameters.
    pub const UNSUPPORTED: Self = Self(Self::VOID_RESULT << 1);

    /// Returns the signatures that can be called with `parameters` and whose result is an `R`.
    pub const fn from_call<R: RawResult>([first, second]: [ValueKinds; 2]) -> Self {
        let parameters = first.bits() | second.bits() << ValueKinds::BIT_COUNT;
        let void = if size_of::<R>() == 0 {
            Self::VOID_RESULT
        } else {
            0
        };
        Self(R::KINDS.bits() | parameters << ValueKinds::BIT_COUNT | void)
    }

    /// Returns the set that contains only the method signature `types`.
    pub fn from_types(types: &CStr) -> Self {
        let compute_bits = || {
            let signature = Signature::parse(types.to_bytes()).ok()?;
            let result = match signature.return_type().kind() {
                Kind::Void => Self::VOID_RESULT,
                kind => ValueKinds::from_kind(kind)?.bits(),
            };
            let mut parameters = (1..).zip(signature.arguments().skip(2));
            parameters.try_fold(result, |bits, (position, ty)| {
                let kinds = ValueKinds::from_kind(ty.kind()).filter(|_| position <= 2)?;
                Some(bits | kinds.bits() << (position * ValueKinds::BIT_COUNT))
            })
        };
        compute_bits().map_or(Self::UNSUPPORTED, Self)
    }

    /// Returns the signatures of all the Rust methods that were ever defined for `sel`.
    #[inline]
    pub fn from_rust_methods(sel: Sel) -> Self {
        Self(sel.interned().load_rust_signature_kinds())
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    pub fn has_void_result(self) -> bool {
        self.0 & Self::VOID_RESULT != 0
    }

    pub fn with_void_result(self) -> Self {
        Self(self.0 | Self::VOID_RESULT)
    }
}

/// An argument of a raw send.
///
/// # Safety
///
/// A valid value of this type is valid for a parameter of any of `KINDS`.
pub unsafe trait RawArgument {
    const KINDS: ValueKinds;
}

/// The result of a raw send.
///
/// # Safety
///
/// A result of any of `KINDS` is valid as this type.
pub unsafe trait RawResult: Sized {
    const KINDS: ValueKinds;
    /// The value that is substituted for the result of a `void` Rust method, if one is accepted.
    const VOID_VALUE: Option<Self> = None;
}

/// A null `NSZone *`.
#[repr(transparent)]
pub struct NullZone(usize);

impl NullZone {
    pub const VALUE: Self = Self(0);
}

/// The result of `performSelector:`: an object, or nil for a `void` Rust method.
#[repr(transparent)]
pub struct ObjectOrVoid(pub Id);

// SAFETY: an object or a class is a valid `Id`.
unsafe impl RawResult for ObjectOrVoid {
    const KINDS: ValueKinds = <Id as RawResult>::KINDS;
    const VOID_VALUE: Option<Self> = Some(Self(Id::NIL));
}

macro_rules! impl_kinds {
    ($trait:ident { $($type:ty => $($kind:ident)|*,)* }) => {$(
        // SAFETY: each listed kind is passed in the same register as the type, and the receiving
        // side accepts every value that the other side can produce.
        unsafe impl $trait for $type {
            const KINDS: ValueKinds = ValueKinds::empty()$(.union(ValueKinds::$kind))*;
        }
    )*};
}

// A `u64` is the bits of an integer of any size, and `()` is no argument.
impl_kinds!(RawArgument {
    () => ,
    Id => OBJECT,
    Sel => SELECTOR,
    Option<Sel> => SELECTOR,
    Option<Class> => CLASS,
    NullZone => OBJECT | CLASS | SELECTOR | C_STRING | POINTER | INTEGER,
    *const c_char => C_STRING | POINTER,
    u64 => INTEGER,
    usize => LONG_INTEGER,
    f32 => FLOAT,
    f64 => DOUBLE,
});

// `()` ignores the result.
impl_kinds!(RawResult {
    () => OBJECT | CLASS | SELECTOR | C_STRING | POINTER | INTEGER | FLOAT | DOUBLE,
    Id => OBJECT | CLASS,
    Option<Class> => CLASS,
    Option<Sel> => SELECTOR,
    *const c_char => C_STRING,
    u8 => BYTE,
    u64 => INTEGER,
    usize => LONG_INTEGER,
    isize => LONG_INTEGER,
    f32 => FLOAT,
    f64 => DOUBLE,
});
