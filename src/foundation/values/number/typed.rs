//! A number with its C type, and its tagged-pointer encoding.

use std::ffi::CStr;

use super::super::PointerTag;
use super::Number;
use crate::Object;

/// The C type that a number was created from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CType {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Float,
    Double,
}

impl CType {
    /// Number of payload bits that store the C type of a small number.
    const BITS: u32 = 4;
    const ALL: [(CType, &CStr, usize); 10] = [
        (Self::Char, c"c", 1),
        (Self::UChar, c"C", 1),
        (Self::Short, c"s", 2),
        (Self::UShort, c"S", 2),
        (Self::Int, c"i", 4),
        (Self::UInt, c"I", 4),
        (Self::Long, c"q", 8),
        (Self::ULong, c"Q", 8),
        (Self::Float, c"f", 4),
        (Self::Double, c"d", 8),
    ];
}

/// A number with its C type.
#[derive(Clone, Copy)]
pub struct TypedNumber(pub(in super::super) Number, CType);

/// Subtracted from a rotated `f64`, this leaves 61 bits if the magnitude is between about 1e-38
/// and 1e38.
const EXPONENT_BIAS: u64 = 896 << 53;
/// Number of tag and type bits below the value of a small number.
const SMALL_SHIFT: u32 = PointerTag::BITS + CType::BITS;

impl TypedNumber {
    pub fn type_encoding(self) -> &'static CStr {
        CType::ALL[self.1 as usize].1
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let bits = match self.0 {
            Number::Float(float) => float.to_bits().into(),
            Number::Double(float) => float.to_bits(),
            int => int.as_u64(),
        };
        const { assert!(cfg!(target_endian = "little")) };
        bits.to_le_bytes()[..CType::ALL[self.1 as usize].2].into()
    }

    #[inline]
    pub(super) fn to_tagged_pointer(self) -> Option<&'static Object> {
        let pack_small = |bits: i64| {
            PointerTag::SmallNumber.pack_payload((bits << CType::BITS) as u64 | self.1 as u64)
        };
        match self.0 {
            Number::Bool(flag) => Some(PointerTag::Bool.pack_payload(flag.into())),
            Number::Int(int) => (int << SMALL_SHIFT >> SMALL_SHIFT == int).then(|| pack_small(int)),
            Number::UInt(_) => None,
            Number::Float(float) => Some(pack_small(float.to_bits().into())),
            Number::Double(0.0) => Some(pack_small((self.0.as_f64() as f32).to_bits().into())),
            Number::Double(float) => {
                let bits = float.to_bits().rotate_left(1).wrapping_sub(EXPONENT_BIAS);
                (bits.leading_zeros() >= PointerTag::BITS)
                    .then(|| PointerTag::Double.pack_payload(bits))
            }
        }
    }

    #[inline]
    pub(super) fn from_tagged_pointer(object: &Object) -> Option<TypedNumber> {
        if let Some(bits) = PointerTag::SmallNumber.unpack_payload(object) {
            let (c_type, ..) = *CType::ALL.get(bits as usize % (1 << CType::BITS))?;
            let value = (bits << PointerTag::BITS) as i64 >> SMALL_SHIFT;
            let number = match c_type {
                CType::Float => Number::Float(f32::from_bits(value as u32)),
                CType::Double => Number::Double(f32::from_bits(value as u32).into()),
                _ => Number::Int(value),
            };
            Some(TypedNumber(number, c_type))
        } else if let Some(bits) = PointerTag::Double.unpack_payload(object) {
            Some(f64::from_bits((bits + EXPONENT_BIAS).rotate_right(1)).typed())
        } else {
            PointerTag::Bool
                .unpack_payload(object)
                .map(|bits| (bits != 0).typed())
        }
    }
}

/// A type that converts to an [`NSNumber`](super::NSNumber): an integer, a float, a `bool` or a
/// [`Number`].
pub trait Numeric: Copy {
    #[doc(hidden)]
    fn typed(self) -> TypedNumber;
}

macro_rules! numeric {
    ($($type:ty: $c_type:ident, $number:expr;)+) => {$(
        impl Numeric for $type {
            #[inline]
            fn typed(self) -> TypedNumber {
                TypedNumber($number(self as _), CType::$c_type)
            }
        }
    )+};
}

#[inline]
fn number_from_u64(int: u64) -> Number {
    int.try_into().map_or(Number::UInt(int), Number::Int)
}

numeric! {
    bool: UChar, Number::Bool;
    i8: Char, Number::Int;
    u8: UChar, number_from_u64;
    i16: Short, Number::Int;
    u16: UShort, number_from_u64;
    i32: Int, Number::Int;
    u32: UInt, number_from_u64;
    i64: Long, Number::Int;
    u64: ULong, number_from_u64;
    isize: Long, Number::Int;
    usize: ULong, number_from_u64;
    f32: Float, Number::Float;
    f64: Double, Number::Double;
}

impl Numeric for Number {
    #[inline]
    fn typed(self) -> TypedNumber {
        match self {
            Self::Bool(flag) => flag.typed(),
            Self::Int(int) => int.typed(),
            Self::UInt(int) => int.typed(),
            Self::Float(float) => float.typed(),
            Self::Double(float) => float.typed(),
        }
    }
}
