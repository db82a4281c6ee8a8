//! `NSValue`.

use std::borrow::Cow;
use std::ffi::{CStr, CString};

use super::declare::{
    BorrowedCString, cast_retained_unchecked, copy_to_buffer, require_non_nil, slice_from_c_array,
};
use super::equality::compute_seeded_hash;
use super::number::TypedNumber;
use super::{NSNumber, NSRange, NSString, UnretainedId, data, geometry};
use crate::ext::encoding::Type;
use crate::ext::export::{Out, Receiver};
use crate::foundation::declare::intern_protocol;
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::object::{NS_OBJECT, Zone};
use crate::{Class, Instance, Object, Plain, Result, Retained};

class!(pub static NS_VALUE: BoxedValue = "NSValue");

const RANGE_TYPE: &CStr = c"{_NSRange=QQ}";

pub enum BoxedValue {
    Bytes {
        types: CString,
        bytes: Box<[u8]>,
    },
    /// A number that does not fit in a tagged pointer.
    Number(TypedNumber),
}

impl BoxedValue {
    fn new(bytes: &[u8], types: &CStr) -> Result<Self> {
        match compute_type_size(types)? {
            size if size == bytes.len() => Ok(Self::Bytes {
                types: types.into(),
                bytes: bytes.into(),
            }),
            size => Err(create_invalid_argument_error(format_args!(
                "a value of type {types:?} has {size} bytes, not {}",
                bytes.len()
            ))),
        }
    }

    /// # Safety
    ///
    /// `start` is null, or points to a value of the type that `types` encodes.
    unsafe fn from_raw(start: *const u8, types: Option<&CStr>) -> Result<Self> {
        let types = require_non_nil(types, "the type of a value")?;
        // SAFETY: the caller guarantees that `start` is null or points to a value of that type.
        Self::new(
            unsafe { slice_from_c_array(start, compute_type_size(types)?) }?,
            types,
        )
    }
}

fn compute_type_size(types: &CStr) -> Result<usize> {
    let layout = Type::parse(types.to_bytes()).and_then(Type::layout);
    layout
        .map(|layout| layout.size())
        .map_err(|error| create_invalid_argument_error(format_args!("{types:?}: {error}")))
}

object_type! {
    /// A boxed C value with its type encoding.
    NSValue: Object = NS_VALUE
}

// SAFETY: an `NSValue` is immutable.
unsafe impl Sync for NSValue {}

impl NSValue {
    /// Creates a value from `bytes` and the type encoding `types`, whose sizes must match.
    pub fn from_bytes(bytes: &[u8], types: &CStr) -> Result<Retained<NSValue>> {
        Self::from_boxed_value(BoxedValue::new(bytes, types)?)
    }

    fn from_boxed_value(boxed: BoxedValue) -> Result<Retained<NSValue>> {
        let value = NS_VALUE.get().create(boxed)?;
        // SAFETY: `value` was created as an instance of `NSValue`.
        Ok(unsafe { cast_retained_unchecked(Retained::erase(value)) })
    }

    /// Returns the bytes of the value.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match (self.boxed_value(), NSNumber::of(self)) {
            (Some(BoxedValue::Bytes { bytes, .. }), _) => Cow::Borrowed(bytes),
            (_, number) => number
                .map_or_else(Vec::new, |number| number.to_typed_number().to_bytes())
                .into(),
        }
    }

    /// Returns the type encoding of the value.
    pub fn objc_type(&self) -> &CStr {
        match (self.boxed_value(), NSNumber::of(self)) {
            (Some(BoxedValue::Bytes { types, .. }), _) => types,
            (_, number) => number.map_or(c"v", |number| number.to_typed_number().type_encoding()),
        }
    }

    /// Returns the value as a `P`, or an error if its type is not ABI-compatible with `P`.
    pub fn to_plain<P: Plain>(&self) -> Result<P> {
        let (bytes, types) = (self.bytes(), self.objc_type());
        let mut expected = String::new();
        P::encode(&mut expected);
        let parsed_types = Type::parse(types.to_bytes())
            .ok()
            .zip(Type::parse(expected.as_bytes()).ok());
        if bytes.len() != size_of::<P>()
            || !parsed_types.is_some_and(|(actual, expected)| actual.abi_eq(expected))
        {
            return Err(create_invalid_argument_error(format_args!(
                "the value is of type {types:?}, not {expected:?}"
            )));
        }
        // SAFETY: `bytes` has the size of `P`, for which every bit pattern is valid.
        Ok(unsafe { bytes.as_ptr().cast::<P>().read_unaligned() })
    }

    /// Returns the instance state, or `None` for a tagged number.
    pub(super) fn boxed_value(&self) -> Option<&BoxedValue> {
        // SAFETY: the state of a heap-allocated `NSValue` is a `BoxedValue`.
        let instance = self
            .id()
            .is_in_memory()
            .then(|| unsafe { <&Instance<BoxedValue> as Receiver>::receiver_from_id(self.id()) });
        instance?.ok().map(|instance| &**instance)
    }

    /// Returns the value as a pointer. Object pointers are also accepted.
    fn to_pointer(&self) -> Result<*mut ()> {
        self.to_plain().or_else(|error| {
            self.to_plain::<UnretainedId>()
                .map(|id| id.0.cast())
                .map_err(|_| error)
        })
    }

    fn equals(&self, other: Option<&Object>) -> bool {
        let other = other
            .filter(|other| NSNumber::of(other).is_none())
            .and_then(NSValue::of);
        other.is_some_and(|other| {
            self.objc_type() == other.objc_type() && self.bytes() == other.bytes()
        })
    }

    fn create_instance(class: Class, boxed: BoxedValue) -> Result<Retained> {
        let class = if class.is_subclass_of(NSNumber::class()) {
            NSValue::class()
        } else {
            class
        };
        Ok(Retained::erase(crate::Defined::of(class)?.create(boxed)?))
    }

    fn initialize_instance(receiver: &Object, boxed: BoxedValue) -> Result<Retained> {
        if NSNumber::of(receiver).is_some() {
            return Self::create_instance(NSValue::class(), boxed);
        }
        Ok(Retained::new(
            NS_VALUE.get().init_state(receiver, boxed)?.object(),
        ))
    }
}

fn box_word(word: usize, types: &CStr) -> Result<Retained<NSValue>> {
    NSValue::from_bytes(&word.to_ne_bytes(), types)
}

functions! {
    fn NSGetSizeAndAlignment(types: Option<CString>, size: Out<usize>, alignment: Out<usize>) -> BorrowedCString {
        let types = require_non_nil(types, "the type")?;
        let parsed = Type::parse_prefix(types.to_bytes()).and_then(|(first, rest)| Ok((first.layout()?, rest)));
        let (layout, rest) = parsed.map_err(|error| create_invalid_argument_error(format_args!("{types:?}: {error}")))?;
        size.set(layout.size());
        alignment.set(layout.align());
        BorrowedCString(crate::ext::encoding::skip_frame_offset(rest).as_ptr().cast())
    }
}

pub fn define_class() -> Result<()> {
    NS_VALUE.define_class(NS_OBJECT.class(), |class| {
        let class = constructors! { class.adopt(intern_protocol(c"NSCopying")), NSValue;
            "+valueWithBytes:objCType:" "-initWithBytes:objCType:" (start: *const u8, types: Option<CString>) {
                // SAFETY: the caller passes a value of type `types` at `start`.
                unsafe { BoxedValue::from_raw(start, types) }?
            }
        };
        methods! { geometry::add_methods(class);
            "+value:withObjCType:" (class: Class, start: *const u8, types: Option<CString>) -> Retained {
                // SAFETY: the caller passes a value of type `types` at `start`.
                NSValue::create_instance(class, unsafe { BoxedValue::from_raw(start, types) }?)?
            }
            "+valueWithPointer:" (_: Class, pointer: *const ()) -> Retained<NSValue> {
                box_word(pointer.expose_provenance(), c"^v")?
            }
            "+valueWithNonretainedObject:" (_: Class, object: UnretainedId) -> Retained<NSValue> {
                box_word(object.0.expose_provenance(), c"@")?
            }
            "+valueWithRange:" (_: Class, range: NSRange) -> Retained<NSValue> {
                let bytes = [range.location, range.length].map(usize::to_ne_bytes).as_flattened().into();
                NSValue::from_boxed_value(BoxedValue::Bytes { types: RANGE_TYPE.into(), bytes })?
            }
            "-pointerValue" (receiver: &NSValue) -> *mut () { receiver.to_pointer()? }
            "-nonretainedObjectValue" (receiver: &NSValue) -> UnretainedId { UnretainedId(receiver.to_pointer()?.cast()) }
            "-rangeValue" (receiver: &NSValue) -> NSRange {
                match receiver.boxed_value() {
                    Some(BoxedValue::Bytes { types, bytes }) if **types == *RANGE_TYPE && let (&[location, length], []) = bytes.as_chunks() => {
                        NSRange { location: usize::from_ne_bytes(location), length: usize::from_ne_bytes(length) }
                    }
                    _ => receiver.to_plain()?,
                }
            }
            "-objCType" (receiver: &NSValue) -> BorrowedCString { BorrowedCString(receiver.objc_type().as_ptr()) }
            "-getValue:" (receiver: &NSValue, buffer: *mut u8) {
                // SAFETY: the caller passes a `buffer` with the size of the value.
                unsafe { copy_to_buffer(&receiver.bytes(), buffer) }?
            }
            "-getValue:size:" (receiver: &NSValue, buffer: *mut u8, size: usize) {
                let bytes = receiver.bytes();
                if bytes.len() != size {
                    return Err(create_invalid_argument_error(format_args!("the value has {} bytes, not {size}", bytes.len())));
                }
                // SAFETY: the caller passes a `buffer` of `size` bytes.
                unsafe { copy_to_buffer(&bytes, buffer) }?
            }
            "-isEqual:" (receiver: &NSValue, other: Option<Retained>) -> bool { receiver.equals(other) }
            "-isEqualToValue:" (receiver: &NSValue, other: Option<Retained>) -> bool {
                other.map_or(Ok(false), |other| super::equal(receiver, other))?
            }
            "-hash" (receiver: &NSValue) -> usize { compute_seeded_hash(receiver.bytes()) as usize }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
            "-description" (receiver: &NSValue) -> Retained<NSString> {
                NSString::new(&match receiver.to_plain::<NSRange>() {
                    Ok(range) if receiver.objc_type().to_bytes().starts_with(b"{_NSRange") => format!("NSRange: {range}"),
                    _ => geometry::describe_value(receiver).unwrap_or_else(|| data::format_hex(&receiver.bytes())),
                })
            }
        }
    })
}
