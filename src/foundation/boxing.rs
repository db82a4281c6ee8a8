//! Boxing and unboxing: conversions between C values and objects.

use std::ffi::CString;
use std::ptr;

use super::exception::create_invalid_argument_error;
use super::{NSNumber, NSString, NSValue, Number};
use crate::ext::encoding::{Float, Integer, Kind, Type};
use crate::ext::ffi;
use crate::ext::object::Id;
use crate::{Object, Result, Retained};

/// Returns `true` if values of `kind` are objects, and so need no boxing.
pub fn is_object(kind: Kind<'_>) -> bool {
    matches!(kind, Kind::Object(_) | Kind::Block(_) | Kind::Class)
}

/// Returns the object at `address`, or boxes any other value in an `NSNumber` or `NSValue`.
/// `kind` is `ty.kind()`.
///
/// # Safety
///
/// `address` points to a valid value of type `ty`.
#[inline]
pub unsafe fn box_value(
    ty: Type<'_>,
    kind: Kind<'_>,
    address: *const u8,
) -> Result<Option<Retained>> {
    // SAFETY: the caller guarantees that `address` points to a valid value of type `ty`.
    unsafe {
        if is_object(kind) {
            return Ok(Object::from_id(address.cast::<Id>().read()).map(Retained::new));
        }
        if let Some(number) = box_number(kind, address) {
            return Ok(Some(Retained::erase(number)));
        }
        let size = ty.layout().map_err(create_invalid_argument_error)?.size();
        let types = CString::new(ty.as_bytes()).map_err(create_invalid_argument_error)?;
        let value = NSValue::from_bytes(std::slice::from_raw_parts(address, size), &types)?;
        Ok(Some(Retained::erase(value)))
    }
}

/// Like [`box_value`], but returns `None` unless an `NSNumber` can represent `kind`.
#[inline]
pub unsafe fn box_number(kind: Kind<'_>, address: *const u8) -> Option<Retained<NSNumber>> {
    macro_rules! read {
        ($type:ty) => {
            // SAFETY: `address` points to a value of `kind`, which is read as its C type.
            NSNumber::new(unsafe { address.cast::<$type>().read_unaligned() })
        };
    }
    Some(match kind {
        Kind::Integer(Integer { size, signed }) => match (size, signed) {
            (1, true) => read!(i8),
            // `BOOL` has this encoding, and YES must be serialized to JSON as `true`.
            // SAFETY: `address` points to a one-byte integer.
            (1, false) if unsafe { address.read() } <= 1 => read!(bool),
            (1, false) => read!(u8),
            (2, true) => read!(i16),
            (2, false) => read!(u16),
            (4, true) => read!(i32),
            (4, false) => read!(u32),
            (8, true) => read!(i64),
            (8, false) => read!(u64),
            _ => return None,
        },
        Kind::Bool => read!(bool),
        Kind::Float(Float::Single) => read!(f32),
        Kind::Float(Float::Double) => read!(f64),
        _ => return None,
    })
}

/// Returns the value of `object` if it is an `NSNumber`, or parses it if it is an `NSString`.
pub fn coerce_to_number(object: &Object) -> Option<Number> {
    NSNumber::of(object).map(NSNumber::get).or_else(|| {
        Some(match NSString::of(object)?.to_string().trim() {
            "YES" | "yes" | "true" => Number::Bool(true),
            "NO" | "no" | "false" => Number::Bool(false),
            text => (text.parse().map(Number::Int))
                .or_else(|_| text.parse().map(Number::UInt))
                .or_else(|_| text.parse().map(Number::Double))
                .ok()?,
        })
    })
}

/// Returns the integer part of `number`, or `None` for NaN.
pub fn truncate_to_integer(number: Number) -> Option<i128> {
    match number {
        Number::Bool(flag) => Some(flag.into()),
        Number::Int(int) => Some(int.into()),
        Number::UInt(int) => Some(int.into()),
        _ => Some(number.as_f64())
            .filter(|float| !float.is_nan())
            .map(|float| float as i128),
    }
}

/// Converts `object` to type `ty` and writes it to `address`. Returns `false` if it does not
/// convert. A number is truncated for an integer type, but must be in range. An object is not
/// retained.
///
/// # Safety
///
/// `address` is valid for writing a value of type `ty`.
#[inline]
#[must_use]
pub unsafe fn unbox_value(object: &Object, ty: Type<'_>, kind: Kind<'_>, address: *mut u8) -> bool {
    // SAFETY: `address` is valid for a value of `kind`, which is written as its C type.
    let written = unsafe {
        match kind {
            _ if is_object(kind) => {
                address.cast::<Id>().write(object.id());
                return true;
            }
            Kind::Bool => {
                coerce_to_number(object).map(|number| address.write(number.as_bool().into()))
            }
            Kind::Integer(integer) if integer.size <= 8 => coerce_to_number(object)
                .and_then(truncate_to_integer)
                .and_then(|number| ffi::write_integer(kind, number, address).then_some(())),
            Kind::Float(Float::Single) => coerce_to_number(object).map(|number| {
                address
                    .cast::<f32>()
                    .write_unaligned(number.as_f64() as f32)
            }),
            Kind::Float(Float::Double) => coerce_to_number(object)
                .map(|number| address.cast::<f64>().write_unaligned(number.as_f64())),
            _ => NSValue::of(object).and_then(|value| {
                let (bytes, value_type) = (
                    value.bytes(),
                    Type::parse(value.objc_type().to_bytes()).ok()?,
                );
                (value_type.abi_eq(ty) && ty.layout().ok()?.size() == bytes.len())
                    .then(|| ptr::copy_nonoverlapping(bytes.as_ptr(), address, bytes.len()))
            }),
        }
    };
    written.is_some()
}
