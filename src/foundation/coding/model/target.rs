//! The type of a model field, and the conversions to that type.

use std::ffi::CString;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::bit_fields::PackedBits;
use super::numeric::{EXACT_INTEGER_LIMIT, Numeric};
use crate::ext::encoding::{Integer, Kind, Type};
use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::coding::{CodingResult, DataError, MUTABLE_COPY};
use crate::foundation::object::NS_OBJECT;
use crate::foundation::{
    NSData, NSMutableData, NSMutableString, NSNull, NSNumber, NSString, Number, boxing,
};
use crate::{Class, Object, Retained};

pub enum Target {
    /// `id`: any object.
    Any,
    Number(Numeric),
    /// A struct or a C array, as numeric elements and their offsets. Serialized as an array of
    /// numbers.
    Numbers(Box<[(Numeric, usize)]>),
    /// An unsigned bit-field ivar that has `size` bytes to itself. Its width is unknown.
    BitField {
        size: usize,
        declared_size: usize,
    },
    /// Any other run of bit-field ivars. Only archives can store it.
    BitFields(PackedBits),
    /// A `SEL`, serialized as its name.
    Selector,
    /// A `Class`, serialized as its name, and the class that it must inherit from.
    Class(Option<Class>),
    /// The `CString` of a Rust property.
    CText,
    Text {
        is_mutable: bool,
    },
    /// An `NSNumber`.
    Boxed,
    /// Serialized in JSON as Base64.
    Data {
        is_mutable: bool,
    },
    /// A collection and its element type.
    Collection(Collection, Box<Target>),
    Model(Class),
    /// An `id` annotated with a model class: one such model, or possibly nested arrays of them.
    Models(Class),
    /// Any other Foundation class. No conversions apply.
    Instance(Class),
    /// A type that cannot be serialized, such as a pointer or a block. It is omitted if its `size`
    /// bytes are zero, and is an error otherwise or if they cannot be read.
    Opaque {
        size: Option<usize>,
    },
}

/// Returns `true` if the ivars and properties of `class` fully describe its instances.
pub fn is_model(class: Class) -> bool {
    let is_foundation_class = |class: Class| {
        class.name().to_bytes().strip_prefix(b"NS").is_some() && class != NS_OBJECT.class()
    };
    let is_builtin = |class: Class| {
        class.has_flags(crate::ext::class::info::BLOCK_INSTANCES) || is_foundation_class(class)
    };
    !class.is_meta()
        && class != NS_OBJECT.class()
        && !is_builtin(class)
        && !class.ancestors().any(is_builtin)
}

impl Target {
    /// Creates the target for a field of type `ty`. `annotated_class` is its entry in
    /// `+hs_classes`, and `size` its actual size, which an encoding can misstate.
    pub fn new(ty: Type<'_>, size: usize, annotated_class: Option<Class>) -> Target {
        let opaque = Target::Opaque { size: Some(size) };
        let has_encoded_size = ty.layout().is_ok_and(|layout| layout.size() == size);
        let element_type = || {
            annotated_class.map_or(Target::Any, |class| {
                Target::from_class(class, Target::Any).allow_arrays()
            })
        };
        let mut numbers = Vec::new();
        match ty.kind() {
            // An enum with no fixed type is encoded as `int`, whatever its size.
            Kind::Integer(_) if !has_encoded_size && matches!(size, 1 | 2 | 4 | 8) => {
                let signed = size >= 4;
                Target::Number(Numeric::Integer(Integer { size, signed }))
            }
            // The offsets in a packed or over-aligned struct are unknown.
            _ if !has_encoded_size => Numeric::is_numeric_type(ty)
                .then(|| Numeric::collect_bytes(size, 0, &mut numbers))
                .flatten()
                .map_or(opaque, |()| Target::Numbers(numbers.into())),
            Kind::Selector => Target::Selector,
            Kind::Class => Target::Class(annotated_class),
            Kind::Object(object) => match object.class_name() {
                None | Some(b"NSObject") => element_type(),
                Some(name) => match CString::new(name)
                    .ok()
                    .and_then(|name| Class::lookup_by_name(&name))
                {
                    Some(class) => {
                        let narrower = annotated_class.filter(|candidate| {
                            candidate.is_subclass_of(class) && is_model(*candidate)
                        });
                        Target::from_class(narrower.unwrap_or(class), element_type())
                    }
                    None => opaque,
                },
            },
            Kind::Integer(Numeric::BYTE) if annotated_class.is_some() => {
                Target::Number(Numeric::Integer(Numeric::BYTE))
            }
            kind => Numeric::from_kind(kind)
                .map(Target::Number)
                .unwrap_or_else(|| {
                    Numeric::collect_elements(ty, 0, &mut numbers)
                        .map_or(opaque, |()| Target::Numbers(numbers.into()))
                }),
        }
    }

    fn from_class(class: Class, element_type: Target) -> Target {
        if let Some(kind) = Collection::from_class(class).filter(|kind| kind.class() == class) {
            return Target::Collection(kind, Box::new(element_type));
        }
        let leaves = [true, false]
            .into_iter()
            .flat_map(|is_mutable| [Target::Text { is_mutable }, Target::Data { is_mutable }]);
        let leaf = leaves
            .chain([Target::Boxed])
            .find(|leaf| leaf.class() == Some(class));
        leaf.unwrap_or(if is_model(class) {
            Target::Model(class)
        } else {
            Target::Instance(class)
        })
    }

    fn allow_arrays(self) -> Target {
        self.model_class().map_or(self, Target::Models)
    }

    /// Returns the class that a value must be an instance of, if any.
    #[inline]
    pub fn class(&self) -> Option<Class> {
        Some(match *self {
            Target::Number(_) | Target::Boxed | Target::BitField { .. } => NSNumber::class(),
            Target::Text { is_mutable: true } => NSMutableString::class(),
            Target::Text { .. } | Target::CText | Target::Selector | Target::Class(_) => {
                NSString::class()
            }
            Target::Data { is_mutable: true } => NSMutableData::class(),
            Target::Data { .. } => NSData::class(),
            Target::Collection(kind, _) => kind.class(),
            Target::Model(class) | Target::Models(class) | Target::Instance(class) => class,
            Target::Any | Target::Numbers(_) | Target::BitFields(_) | Target::Opaque { .. } => {
                return None;
            }
        })
    }

    /// Returns the model class that a dictionary is converted to, if any.
    #[inline]
    pub fn model_class(&self) -> Option<Class> {
        match *self {
            Target::Model(class) | Target::Models(class) => Some(class),
            _ => None,
        }
    }

    /// Returns the element type of a collection, or `self` for any other type.
    pub fn element_type(&self) -> &Target {
        match self {
            Target::Collection(_, element_type) => element_type,
            _ => self,
        }
    }

    /// Returns the collection kind to create for an input of kind `actual`, and its element type.
    #[inline]
    pub fn resolve_collection(&self, actual: Collection) -> CodingResult<(Collection, &Target)> {
        let is_keyed = |kind: Collection| kind.collection_type == CollectionType::Dictionary;
        match self {
            Target::Any => Ok((actual, self)),
            Target::Models(_) if !is_keyed(actual) => Ok((actual, self)),
            Target::Numbers(_) if !is_keyed(actual) => {
                Ok((CollectionType::Array.with_mutability(false), &Target::Boxed))
            }
            Target::Collection(kind, element_type) if is_keyed(*kind) == is_keyed(actual) => {
                Ok((*kind, element_type))
            }
            _ => {
                let actual = if is_keyed(actual) {
                    "a dictionary"
                } else {
                    "an array"
                };
                Err(DataError::new(format_args!(
                    "expected {self}, found {actual}"
                )))
            }
        }
    }

    /// Converts the non-collection `value` to this type. `NSNull` is returned unchanged.
    #[inline]
    pub fn convert_leaf(&self, value: Retained) -> CodingResult<Retained> {
        let is_match = match self {
            Target::Any => true,
            _ => self.class().is_some_and(|class| value.is_kind_of(class)),
        };
        if is_match || NSNull::of(&value).is_some() {
            return Ok(value);
        }
        self.try_convert(&value)?
            .ok_or_else(|| DataError::from_unexpected_type(self, &value))
    }

    /// Converts the JSON number `float`, whose source is `text`, to this type.
    pub fn convert_float(&self, float: f64, text: &str) -> CodingResult<Retained> {
        if let Target::Text { .. } | Target::CText = self
            && is_integer_text(text)
        {
            return self.convert_leaf(Retained::erase(NSString::new(text)));
        }
        self.check_precision(float, text)?;
        self.convert_leaf(Retained::erase(NSNumber::new(float)))
    }

    /// Rejects an integer `text` that changed when it was parsed as `float`, unless this type is
    /// declared as floating-point.
    fn check_precision(&self, float: f64, text: &str) -> CodingResult<()> {
        // JavaScript writes a large `double` as its shortest digits, padded with zeros.
        let is_exact = || text == format!("{float:.0}") || text == float.to_string();
        if matches!(self, Target::Number(_)) || !is_integer_text(text) || is_exact() {
            return Ok(());
        }
        Err(DataError::new(format_args!(
            "the integer {text} fits neither 64 bits nor, exactly, a double"
        )))
    }

    /// Parses `string` as a finite number.
    fn parse_number(&self, string: &NSString) -> CodingResult<Option<Retained>> {
        let number = boxing::coerce_to_number(string).filter(|number| number.as_f64().is_finite());
        if let Some(Number::Double(float)) = number {
            self.check_precision(float, string.to_string().trim())?;
        }
        Ok(number.map(|number| Retained::erase(NSNumber::new(number))))
    }

    /// Returns a mutable copy of `value` if it differs from this type only in mutability.
    pub fn create_mutable_copy(&self, value: &Object) -> CodingResult<Option<Retained>> {
        let is_mutable = match *self {
            Target::Text { is_mutable } | Target::Data { is_mutable } => is_mutable,
            Target::Collection(kind, _) => kind.is_mutable,
            _ => false,
        };
        let immutable_class = self.class().and_then(Class::superclass);
        let needs_copy = is_mutable && immutable_class.is_some_and(|class| value.is_kind_of(class));
        Ok(needs_copy
            .then(|| value.send(&MUTABLE_COPY, ()))
            .transpose()?)
    }

    fn try_convert(&self, value: &Object) -> CodingResult<Option<Retained>> {
        let converted = match (self, NSNumber::of(value), NSString::of(value)) {
            (Target::Number(_) | Target::Boxed | Target::BitField { .. }, _, Some(text)) => {
                self.parse_number(text)?
            }
            (Target::Text { .. } | Target::CText, Some(number), _) => {
                format_number(number.get()).map(|text| Retained::erase(NSString::new(&text)))
            }
            (Target::Data { .. }, _, Some(text)) => {
                let bytes = text.with_str(|text| BASE64_STANDARD.decode(text));
                bytes.ok().map(|bytes| Retained::erase(NSData::new(bytes)))
            }
            _ => return self.create_mutable_copy(value),
        };
        converted.map(|value| self.convert_leaf(value)).transpose()
    }
}

fn is_integer_text(text: &str) -> bool {
    !text.contains(['.', 'e', 'E'])
}

/// Formats `number`. Returns `None` for a `double` so large that it may have been rounded.
fn format_number(number: Number) -> Option<String> {
    match number {
        Number::Bool(flag) => Some(flag.to_string()),
        Number::Double(float) if float.abs() >= EXACT_INTEGER_LIMIT => None,
        _ => Some(number.to_string()),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Any => f.write_str("a value"),
            Target::Number(numeric) => numeric.fmt(f),
            Target::Numbers(numbers) => write!(f, "an array of {} numbers", numbers.len()),
            Target::Text { .. } | Target::CText => f.write_str("a string"),
            Target::Boxed => f.write_str("a number"),
            Target::BitField { .. } => {
                f.write_str("0 or 1, since the width of a bit-field ivar is not recorded")
            }
            Target::Selector => f.write_str("the name of a selector"),
            Target::Class(None) => f.write_str("the name of a class"),
            Target::Class(Some(class)) => write!(f, "the name of {class} or of a subclass"),
            Target::Data { .. } => f.write_str("data, or a string in Base64"),
            Target::Collection(kind, _) if kind.collection_type == CollectionType::Dictionary => {
                f.write_str("a dictionary")
            }
            Target::Collection(..) => f.write_str("an array"),
            Target::Model(class) | Target::Models(class) => write!(f, "a {class}"),
            Target::Instance(class) => write!(f, "an instance of {class}"),
            Target::BitFields(_) | Target::Opaque { .. } => {
                f.write_str("nothing, since this field's type cannot be read from data")
            }
        }
    }
}
