//! C numeric types and their ranges.

use std::fmt;

use crate::ext::encoding::{Float, Integer, Kind, Type};
use crate::ext::ffi;
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::{NSNumber, Number};
use crate::{Object, Retained};

/// 2^53: at or above this magnitude, a `double` may be a rounded integer.
pub const EXACT_INTEGER_LIMIT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
/// The maximum number of numeric elements in a struct or a C array.
const MAX_NUMBERS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numeric {
    /// C's `bool`.
    Bool,
    /// `BOOL`, or the `unsigned char` that has the same encoding.
    Flag,
    Integer(Integer),
    /// A bit-field of a struct, which starts `shift` bits into its first byte.
    Bits {
        shift: u8,
        width: u8,
        signed: bool,
    },
    Float,
    Double,
}

impl Numeric {
    pub const BYTE: Integer = Integer {
        size: 1,
        signed: false,
    };

    pub fn from_kind(kind: Kind<'_>) -> Option<Self> {
        Some(match kind {
            Kind::Bool => Self::Bool,
            Kind::Integer(Self::BYTE) => Self::Flag,
            Kind::Integer(integer) if integer.size <= 8 => Self::Integer(integer),
            Kind::Float(Float::Single) => Self::Float,
            Kind::Float(Float::Double) => Self::Double,
            _ => return None,
        })
    }

    /// Returns the unsigned integer type with `size` bytes, from 1 to 8.
    pub fn from_byte_count(size: usize) -> Self {
        Self::Bits {
            shift: 0,
            width: 8 * size as u8,
            signed: false,
        }
    }

    /// Returns `true` if every component of `ty` is a number, so that its bytes are valid in
    /// another process.
    pub fn is_numeric_type(ty: Type<'_>) -> bool {
        match ty.kind() {
            Kind::Record(record) => record
                .fields()
                .is_some_and(|mut fields| fields.all(|field| Self::is_numeric_type(field.ty))),
            Kind::Array { len: 0, .. } => true,
            Kind::Array { element, .. } | Kind::Complex(element) | Kind::Vector(element) => {
                Self::is_numeric_type(element)
            }
            Kind::Bool | Kind::Integer(_) | Kind::Float(_) | Kind::BitField(_) => true,
            _ => false,
        }
    }

    /// Appends the `size` bytes at `offset` to `numbers`. Returns `None` if they are too many.
    pub fn collect_bytes(
        size: usize,
        offset: usize,
        numbers: &mut Vec<(Self, usize)>,
    ) -> Option<()> {
        let bytes = (offset..offset + size).map(|offset| (Self::Integer(Self::BYTE), offset));
        (numbers.len() + size <= MAX_NUMBERS).then(|| numbers.extend(bytes))
    }

    /// Appends the numeric elements of `ty` and their offsets to `numbers`. Returns `None` if `ty`
    /// has a non-numeric element or too many elements. A union or a number wider than 64 bits is
    /// represented by its bytes.
    pub fn collect_elements(
        ty: Type<'_>,
        offset: usize,
        numbers: &mut Vec<(Self, usize)>,
    ) -> Option<()> {
        match ty.kind() {
            Kind::Record(record) if !record.is_union() => {
                (record.fields()?).try_for_each(|field| match field.ty.kind() {
                    Kind::BitField(bits) if bits.width == 0 => Some(()),
                    Kind::BitField(bits) if bits.width <= 64 => {
                        let numeric = Self::Bits {
                            shift: (field.shift % 8) as u8,
                            width: bits.width as u8,
                            signed: bits.storage.signed,
                        };
                        numbers.push((numeric, offset + field.offset? + field.shift / 8));
                        Some(())
                    }
                    Kind::BitField(_) => None,
                    _ => Self::collect_elements(field.ty, offset + field.offset?, numbers),
                })
            }
            Kind::Complex(part) => {
                Self::collect_elements(part, offset, numbers)?;
                Self::collect_elements(part, offset + part.layout().ok()?.size(), numbers)
            }
            Kind::Array { len: 0, .. } => Some(()),
            Kind::Array { len, element } if len <= MAX_NUMBERS => {
                let (size, mut element_numbers) = (element.layout().ok()?.size(), Vec::new());
                Self::collect_elements(element, 0, &mut element_numbers)?;
                let count = len * element_numbers.len();
                (numbers.len() + count <= MAX_NUMBERS).then(|| {
                    numbers.extend((0..count).map(|index| {
                        let (numeric, element_offset) =
                            element_numbers[index % element_numbers.len()];
                        (
                            numeric,
                            offset + index / element_numbers.len() * size + element_offset,
                        )
                    }))
                })
            }
            kind if Self::from_kind(kind).is_none() && Self::is_numeric_type(ty) => {
                Self::collect_bytes(ty.layout().ok()?.size(), offset, numbers)
            }
            kind => {
                let numeric = Self::from_kind(kind).filter(|_| numbers.len() < MAX_NUMBERS)?;
                // Inside an aggregate, treat `unsigned char` as an integer rather than as `BOOL`.
                let is_byte = numeric == Self::Flag;
                numbers.push((
                    if is_byte {
                        Self::Integer(Self::BYTE)
                    } else {
                        numeric
                    },
                    offset,
                ));
                Some(())
            }
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::Flag => 1,
            Self::Integer(integer) => integer.size,
            Self::Bits { shift, width, .. } => usize::from(shift + width).div_ceil(8),
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    fn integer_range(self) -> Option<(i128, i128)> {
        let bits = match self {
            Self::Bits { width, .. } => width.into(),
            _ => 8 * self.size(),
        };
        match self {
            Self::Float | Self::Double => None,
            Self::Bool => Some((0, 1)),
            Self::Integer(Integer { signed: true, .. }) | Self::Bits { signed: true, .. } => {
                Some((-1 << (bits - 1), (1 << (bits - 1)) - 1))
            }
            _ => Some((0, (1 << bits) - 1)),
        }
    }

    /// Returns the bit pattern of `number` in this type, widened to 64 bits. Returns `None` if the
    /// conversion would lose more than floating-point precision.
    #[inline]
    pub fn convert_to_bits(self, number: Number) -> Option<u64> {
        let Some((min, max)) = self.integer_range() else {
            let (wide, narrow) = (number.as_f64(), number.as_f64() as f32);
            return match self {
                Self::Double => Some(wide.to_bits()),
                _ => (narrow.is_finite() == wide.is_finite()).then_some(narrow.to_bits().into()),
            };
        };
        let value = match number {
            Number::Bool(_) | Number::Int(_) => number.as_i64().into(),
            Number::UInt(integer) => integer.into(),
            _ => Some(number.as_f64())
                .filter(|float| float.fract() == 0.0 && float.abs() < EXACT_INTEGER_LIMIT)?
                as i128,
        };
        (min..=max).contains(&value).then_some(value as u64)
    }

    #[inline]
    pub fn unbox_to_bits(self, object: &Object) -> CodingResult<u64> {
        let bits = NSNumber::of(object).and_then(|number| self.convert_to_bits(number.get()));
        bits.ok_or_else(|| DataError::from_unexpected_type(self, object))
    }

    /// Boxes the value in the low bytes of `bits` as an `NSNumber`.
    #[inline]
    pub fn box_bits(self, bits: u64) -> Retained {
        Retained::erase(match self {
            Self::Bool | Self::Flag if bits as u8 <= 1 => NSNumber::new(bits as u8 == 1),
            Self::Bool | Self::Flag => NSNumber::new(bits as u8),
            Self::Float => NSNumber::new(f32::from_bits(bits as u32)),
            Self::Double => NSNumber::new(f64::from_bits(bits)),
            Self::Bits {
                width,
                signed: true,
                ..
            } => NSNumber::new((bits << (64 - width)).cast_signed() >> (64 - width)),
            Self::Bits { width, .. } => NSNumber::new(bits & u64::MAX >> (64 - width)),
            Self::Integer(integer) => {
                // SAFETY: `integer` is at most 8 bytes wide, the size of `bits`.
                let value =
                    unsafe { ffi::read_integer(Kind::Integer(integer), (&raw const bits).cast()) };
                i64::try_from(value).map_or_else(|_| NSNumber::new(bits), NSNumber::new)
            }
        })
    }

    /// # Safety
    ///
    /// `source` must point to a readable value of this type.
    #[inline]
    pub unsafe fn read_boxed(self, source: *const u8) -> Retained {
        let shift = match self {
            Self::Bits { shift, .. } => shift,
            _ => 0,
        };
        // SAFETY: the caller guarantees that `source` is valid for reads of `self.size()` bytes.
        self.box_bits((unsafe { self.read_bytes(source) } >> shift) as u64)
    }

    /// # Safety
    ///
    /// `source` must be valid for reads of `self.size()` bytes.
    #[inline]
    unsafe fn read_bytes(self, source: *const u8) -> u128 {
        let mut bytes = [0; 16];
        // SAFETY: `source` is valid for reads of `self.size()` bytes, which is at most 9.
        unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), self.size()) };
        u128::from_le_bytes(bytes)
    }

    /// # Safety
    ///
    /// `destination` must be valid for reads and writes of `self.size()` bytes.
    #[inline]
    pub unsafe fn write_bits(self, bits: u64, destination: *mut u8) {
        let mut value = u128::from(bits);
        // SAFETY: the caller guarantees that `destination` is valid for `self.size()` bytes.
        unsafe {
            if let Self::Bits { shift, width, .. } = self {
                let mask = ((1 << width) - 1) << shift;
                value = self.read_bytes(destination) & !mask | value << shift & mask;
            }
            destination.copy_from_nonoverlapping(value.to_le_bytes().as_ptr(), self.size());
        }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.integer_range()) {
            (Self::Bool, _) => f.write_str("true or false"),
            (Self::Flag, _) => f.write_str("true, false or an integer from 0 to 255"),
            (_, Some((min, max))) => write!(f, "an integer from {min} to {max}"),
            (Self::Float, _) => f.write_str("a number in the range of float"),
            _ => f.write_str("a number"),
        }
    }
}
