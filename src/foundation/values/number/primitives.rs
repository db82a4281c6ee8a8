//! Subclasses of `NSNumber` that implement `-objCType`, and `-getValue:` or the accessor of that
//! type.

use std::ffi::CString;

use super::super::boxed::NS_VALUE;
use super::{NS_NUMBER, Numeric, TypedNumber};
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::recursion_limit::traverse_collection;
use crate::{Message, Object, Result, Sel};

// SAFETY: a compiled `objCType` has this signature by convention.
static OBJC_TYPE: Message<(), CString> = unsafe { Message::foreign("objCType") };
// SAFETY: a compiled `getValue:` has this signature by convention.
static GET_VALUE: Message<*mut ()> = unsafe { Message::foreign("getValue:") };

fn is_overridden(number: &Object, sel: Sel) -> bool {
    let owner = number.isa().method(sel).map(|method| method.owner());
    owner.is_some_and(|owner| !NS_NUMBER.is_exact_class(owner) && !NS_VALUE.is_exact_class(owner))
}

/// Returns `true` if the class of `number` supplies the value. Runs no user code.
pub fn has_custom_getters(number: &Object) -> bool {
    is_overridden(number, OBJC_TYPE.sel())
}

/// Reads the value of `number` by sending it the primitives.
#[cold]
pub fn read_with_primitives(number: &Object) -> Result<TypedNumber> {
    // A primitive that calls an inherited accessor would otherwise recurse without limit.
    traverse_collection(number, || {
        let type_encoding = number.send(&OBJC_TYPE, ())?;
        /// Reads a `$type` with `-getValue:`, or with the first overridden accessor.
        macro_rules! read_value {
            ($type:ty: $($accessor:literal),+) => {{
                if is_overridden(number, GET_VALUE.sel()) {
                    let mut value = <$type>::default();
                    number.send(&GET_VALUE, (&raw mut value).cast())?;
                    return Ok(value.typed());
                }
                $({
                    // SAFETY: a compiled accessor returns the type in its name by convention.
                    static ACCESSOR: Message<(), $type> = unsafe { Message::foreign($accessor) };
                    if is_overridden(number, ACCESSOR.sel()) {
                        return number.send(&ACCESSOR, ()).map(Numeric::typed);
                    }
                })+
            }};
        }
        match type_encoding.to_bytes() {
            b"c" => read_value!(i8: "charValue"),
            b"C" | b"B" => read_value!(u8: "unsignedCharValue", "boolValue"),
            b"s" => read_value!(i16: "shortValue"),
            b"S" => read_value!(u16: "unsignedShortValue"),
            b"i" => read_value!(i32: "intValue"),
            b"I" => read_value!(u32: "unsignedIntValue"),
            b"l" | b"q" => read_value!(i64: "longLongValue", "longValue", "integerValue"),
            b"L" | b"Q" => {
                read_value!(u64: "unsignedLongLongValue", "unsignedLongValue", "unsignedIntegerValue")
            }
            b"f" => read_value!(f32: "floatValue"),
            b"d" => read_value!(f64: "doubleValue"),
            _ => {}
        }
        Err(create_invalid_argument_error(format_args!(
            "{} must have a numeric -objCType, and override -getValue: or the accessor of that type; its type is {type_encoding:?}",
            number.class()
        )))
    })
}
