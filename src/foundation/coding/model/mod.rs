//! Models: objects that are converted to and from JSON, dictionaries and archives through their
//! ivars and properties.

mod api;
mod archived;
mod bit_fields;
mod describe;
mod field;
mod member;
mod numeric;
mod plain;
mod schema;
mod target;

pub use api::{Mapping, Model};
pub use numeric::Numeric;
pub use schema::{Schema, SchemaCache};
pub use target::Target;

use super::archive::{Archiver, Unarchiver};
use super::collection::CollectionType;
use super::error::{Code, ErrorOut, require_argument, store_error};
use super::json::{self, Mutability, Style};
use super::{CodingResult, DataError, with_exact_text};
use crate::ext::object::Id;
use crate::foundation::declare::intern_protocol;
use crate::foundation::object::NS_OBJECT;
use crate::foundation::recursion_limit;
use crate::foundation::{NSData, NSNull, NSString};
use crate::{Class, ClassBuilder, Instance, Message, Object, Result, Retained, Sel};

class!(static HS_MODEL: () = "HSModel");

// SAFETY: a compiled `init` has this signature by convention.
static INIT: Message<(), Option<Retained>> = unsafe { Message::foreign("init") };

fn create_array_target(class: Class) -> Target {
    Target::Collection(
        CollectionType::Array.with_mutability(false),
        Box::new(Target::Model(class)),
    )
}

/// Returns an error if `value` is `NSNull`, which denotes a missing value; the root is required.
fn reject_null(value: Retained, target: &Target) -> CodingResult<Retained> {
    match NSNull::of(&value) {
        Some(null) => Err(DataError::from_unexpected_type(target, null)),
        None => Ok(value),
    }
}

fn decode_json(json: &[u8], target: &Target) -> CodingResult<Retained> {
    reject_null(json::parse_json(json, target, Mutability::empty())?, target)
}

fn decode_json_data_or_string(json: Option<&Object>, target: &Target) -> CodingResult<Retained> {
    match json.and_then(NSString::of) {
        Some(text) => with_exact_text(text, |text| decode_json(text.as_bytes(), target))?,
        None => decode_json(
            &require_argument::<NSData>(json, "data or a string")?.bytes(),
            target,
        ),
    }
}

fn decode_plain_value(value: Option<&Object>, target: &Target) -> CodingResult<Retained> {
    reject_null(
        plain::deserialize_value(require_argument(value, &target.to_string())?, target)?,
        target,
    )
}

/// Adds the `hs_` model methods to `NSObject`.
pub fn add_model_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    methods! { class;
        "+hs_modelWithJSON:error:" (class: Class, json: Option<Retained>, error: ErrorOut) -> Option<Retained> {
            store_error(decode_json_data_or_string(json, &Target::Model(class)), Code::Unreadable, error)?
        }
        "+hs_modelsWithJSON:error:" (class: Class, json: Option<Retained>, error: ErrorOut) -> Option<Retained> {
            store_error(decode_json_data_or_string(json, &create_array_target(class)), Code::Unreadable, error)?
        }
        "+hs_modelWithDictionary:error:" (class: Class, value: Option<Retained>, error: ErrorOut) -> Option<Retained> {
            store_error(decode_plain_value(value, &Target::Model(class)), Code::Unreadable, error)?
        }
        "+hs_modelsWithArray:error:" (class: Class, value: Option<Retained>, error: ErrorOut) -> Option<Retained> {
            store_error(decode_plain_value(value, &create_array_target(class)), Code::Unreadable, error)?
        }
        "-hs_JSONObjectWithError:" (receiver: &Object, error: ErrorOut) -> Option<Retained> {
            store_error(plain::serialize_value(receiver), Code::Unwritable, error)?
        }
        "-hs_JSONDataWithError:" (receiver: &Object, error: ErrorOut) -> Option<Retained<NSData>> {
            let json = plain::serialize_value(receiver).and_then(|value| json::serialize_json(&value, Style::empty()));
            store_error(json.map(NSData::new), Code::Unwritable, error)?
        }
        "-hs_encodeWithCoder:" (receiver: &Object, coder: Retained<Instance<Archiver>>) {
            archived::encode_model(receiver, coder)?
        }
        "-hs_decodeWithCoder:" (receiver: &Object, coder: Retained<Instance<Unarchiver>>) {
            archived::decode_model(receiver, coder)?;
        }
        "-hs_description" (receiver: &Object) -> Retained<NSString> {
            NSString::new(&describe::describe_model(receiver)?)
        }
    }
}

/// Adds the `NSCoding` and `-description` methods that are derived from the class's fields.
fn add_derived_methods<T: Send + Sync + 'static>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    methods! { class.adopt(intern_protocol(c"NSCoding")).adopt(intern_protocol(c"NSSecureCoding"));
        "+supportsSecureCoding" (_: Class) -> bool { true }
        "-encodeWithCoder:" (receiver: &Object, coder: Retained<Instance<Archiver>>) {
            archived::encode_model(receiver, coder)?
        }
        "-initWithCoder:" (receiver: &Object, coder: Retained<Instance<Unarchiver>>) -> Option<Retained> {
            let Some(model) = receiver.send(&INIT, ())? else { return Ok(None) };
            archived::decode_model(&model, coder)?.then_some(model)
        }
        "-description" (receiver: &Object) -> Retained<NSString> {
            NSString::new(&describe::describe_model(receiver)?)
        }
    }
}

/// `-dealloc` with bounded recursion, because an archive can contain a chain of models that is too
/// long to release recursively.
unsafe extern "C-unwind" fn dealloc(receiver: Id, sel: Sel) {
    recursion_limit::drop_with_depth_limit(move || {
        let imp = NS_OBJECT.class().lookup_imp(sel);
        let imp = imp.expect("`NSObject` has `-dealloc`");
        // SAFETY: `-dealloc` has this signature, and nothing else frees `receiver`.
        unsafe { imp.cast::<unsafe extern "C-unwind" fn(Id, Sel)>()(receiver, sel) }
    });
}

pub fn define_classes() -> Result<()> {
    schema::define_class()?;
    HS_MODEL.define_class(NS_OBJECT.class(), |class| {
        // SAFETY: `dealloc` has the signature `v@:`.
        unsafe {
            add_derived_methods(class).add_raw_methods(&[(c"-dealloc", c"v@:", dealloc as _)])
        }
    })
}
