//! `NSNumber`. Nearly all instances are tagged pointers.

mod primitives;
mod typed;
mod value;

use std::fmt;

pub use typed::{Numeric, TypedNumber};
pub use value::Number;

use super::boxed::{BoxedValue, NS_VALUE};
use super::cluster::{allocate_instance, unwrap_or_unwind};
use super::declare::{cast_retained_unchecked, require_non_nil};
use super::{NSString, NSValue, PointerTag};
use crate::ext::object;
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::object::INIT;
use crate::{Class, Object, Result, Retained};

class!(static NS_NUMBER: () = "NSNumber");
class!(static NS_BOOL_NUMBER: () = "NSBoolNumber");

object_type! {
    /// An integer, a float or a boolean.
    ///
    /// ```
    /// use hotsend::foundation::NSNumber;
    ///
    /// assert_eq!(NSNumber::new(u64::MAX).get().as_u64(), u64::MAX);
    /// assert_eq!(*NSNumber::new(2), *NSNumber::new(2.0));
    /// ```
    NSNumber: NSValue = NS_NUMBER, or if has_number_tag
}

#[inline]
fn has_number_tag(object: &Object) -> bool {
    TypedNumber::from_tagged_pointer(object).is_some()
}

// SAFETY: an `NSNumber` is immutable.
unsafe impl Sync for NSNumber {}

impl NSNumber {
    /// Creates a number with `value` and its C type.
    #[inline]
    pub fn new(value: impl Numeric) -> Retained<NSNumber> {
        let typed = value.typed();
        // SAFETY: number tags belong to this class, and tagged pointers have no reference count.
        typed.to_tagged_pointer().map_or_else(
            || Self::allocate_on_heap(typed),
            |object| unsafe { Retained::from_retained(Self::cast_unchecked(object)) },
        )
    }

    #[inline(never)]
    fn allocate_on_heap(typed: TypedNumber) -> Retained<NSNumber> {
        // SAFETY: the new object is returned at +1.
        let object = unsafe { Retained::from_id(object::create_instance(Self::class(), 0)) }
            .expect("out of memory allocating an NSNumber");
        NS_VALUE
            .get()
            .init_state(&object, BoxedValue::Number(typed))
            .expect("NSNumber inherits the state of NSValue");
        // SAFETY: `object` was created as an instance of `NSNumber`.
        unsafe { cast_retained_unchecked(object) }
    }

    /// Returns the numeric value.
    #[inline]
    pub fn get(&self) -> Number {
        self.to_typed_number().0
    }

    #[inline]
    pub(super) fn to_typed_number(&self) -> TypedNumber {
        TypedNumber::from_tagged_pointer(self).unwrap_or_else(|| self.read_heap_number())
    }

    #[inline(never)]
    fn read_heap_number(&self) -> TypedNumber {
        self.get_stored_number()
            .unwrap_or_else(|| unwrap_or_unwind(primitives::read_with_primitives(self)))
    }

    /// Returns the value, or `None` if the primitives of a subclass supply it. An uninitialized
    /// number is zero.
    #[inline]
    pub(super) fn get_stored_number(&self) -> Option<TypedNumber> {
        TypedNumber::from_tagged_pointer(self).or_else(|| match self.boxed_value() {
            Some(BoxedValue::Number(typed)) => Some(*typed),
            _ => (!primitives::has_custom_getters(self)).then(|| 0.typed()),
        })
    }

    /// Downcasts `object` if it is a tagged-pointer number.
    #[inline]
    pub(super) fn from_tagged_object(object: &Object) -> Option<&NSNumber> {
        // SAFETY: `object` has a number tag, and those tags belong to this class.
        TypedNumber::from_tagged_pointer(object).map(|_| unsafe { Self::cast_unchecked(object) })
    }

    #[inline]
    fn is_builtin_class(class: Class) -> bool {
        NS_NUMBER.is_exact_class(class) || NS_BOOL_NUMBER.is_exact_class(class)
    }

    #[inline]
    fn create_instance(class: Class, value: impl Numeric) -> Result<Retained> {
        if Self::is_builtin_class(class) {
            return Ok(Retained::erase(Self::new(value)));
        }
        Self::create_subclass_instance(class, value.typed())
    }

    #[cold]
    fn create_subclass_instance(class: Class, typed: TypedNumber) -> Result<Retained> {
        Self::store_number(&*allocate_instance(class)?, typed)?.send(&INIT, ())
    }

    fn initialize_instance(receiver: &Object, value: impl Numeric) -> Result<Retained> {
        if Self::is_builtin_class(receiver.class()) {
            return Ok(Retained::erase(Self::new(value)));
        }
        Self::store_number(receiver, value.typed())
    }

    #[cold]
    fn store_number(receiver: &Object, typed: TypedNumber) -> Result<Retained> {
        if primitives::has_custom_getters(receiver) {
            return Err(create_invalid_argument_error(format_args!(
                "{} overrides -objCType, so it needs its own initializer",
                receiver.class()
            )));
        }
        NS_VALUE
            .get()
            .init_state(receiver, BoxedValue::Number(typed))?;
        Ok(Retained::new(receiver))
    }

    fn equals(&self, other: Option<&Object>) -> bool {
        other.and_then(NSNumber::of) == Some(self)
    }
}

impl<N: Numeric> From<N> for Retained<NSNumber> {
    fn from(value: N) -> Self {
        NSNumber::new(value)
    }
}

/// Numbers are equal when their values are.
impl PartialEq for NSNumber {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Eq for NSNumber {}

impl fmt::Display for NSNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// Adds the factory method, the initializer and the getter for each C type.
macro_rules! conversions {
    ($builder:expr; $($factory:literal $initializer:literal $getter:literal $type:ty, $read:ident;)+) => {{
        let builder = constructors! { $builder, NSNumber; $($factory $initializer (value: $type) { value })+ };
        methods! { builder; $($getter (receiver: &NSNumber) -> $type { receiver.get().$read() as _ })+ }
    }};
}

pub fn define_classes() -> Result<()> {
    NS_NUMBER.define_class(NSValue::class(), |class| {
        let class = conversions! { class;
            "+numberWithBool:" "-initWithBool:" "-boolValue" bool, as_bool;
            "+numberWithChar:" "-initWithChar:" "-charValue" i8, as_i64;
            "+numberWithShort:" "-initWithShort:" "-shortValue" i16, as_i64;
            "+numberWithInt:" "-initWithInt:" "-intValue" i32, as_i64;
            "+numberWithLong:" "-initWithLong:" "-longValue" i64, as_i64;
            "+numberWithLongLong:" "-initWithLongLong:" "-longLongValue" i64, as_i64;
            "+numberWithInteger:" "-initWithInteger:" "-integerValue" i64, as_i64;
            "+numberWithUnsignedChar:" "-initWithUnsignedChar:" "-unsignedCharValue" u8, as_u64;
            "+numberWithUnsignedShort:" "-initWithUnsignedShort:" "-unsignedShortValue" u16, as_u64;
            "+numberWithUnsignedInt:" "-initWithUnsignedInt:" "-unsignedIntValue" u32, as_u64;
            "+numberWithUnsignedLong:" "-initWithUnsignedLong:" "-unsignedLongValue" u64, as_u64;
            "+numberWithUnsignedLongLong:" "-initWithUnsignedLongLong:" "-unsignedLongLongValue" u64, as_u64;
            "+numberWithUnsignedInteger:" "-initWithUnsignedInteger:" "-unsignedIntegerValue" u64, as_u64;
            "+numberWithFloat:" "-initWithFloat:" "-floatValue" f32, as_f64;
            "+numberWithDouble:" "-initWithDouble:" "-doubleValue" f64, as_f64;
        };
        methods! { class;
            "-stringValue" (receiver: &NSNumber) -> Retained<NSString> { NSString::new(&receiver.to_string()) }
            "-description" (receiver: &NSNumber) -> Retained<NSString> { NSString::new(&receiver.to_string()) }
            "-hash" (receiver: &NSNumber) -> usize { receiver.get().hash_code() }
            "-isEqual:" (receiver: &NSNumber, other: Option<Retained>) -> bool { receiver.equals(other) }
            "-isEqualToNumber:" (receiver: &NSNumber, other: Option<Retained>) -> bool { receiver.equals(other) }
            "-compare:" (receiver: &NSNumber, other: Option<Retained<NSNumber>>) -> isize {
                receiver.get().cmp(&require_non_nil(other, "the number to compare with")?.get()) as isize
            }
        }
    })?;
    NS_BOOL_NUMBER.define_class(NSNumber::class(), |class| class)?;
    super::add_aliases(NSNumber::class(), &[c"__NSCFNumber"])?;
    super::add_aliases(NS_BOOL_NUMBER.class(), &[c"__NSCFBoolean"])?;
    PointerTag::SmallNumber.register_class(NSNumber::class())?;
    PointerTag::Double.register_class(NSNumber::class())?;
    PointerTag::Bool.register_class(NS_BOOL_NUMBER.class())
}
