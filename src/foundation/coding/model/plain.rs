//! Converts between models and plain values: dictionaries, arrays, strings and numbers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::schema::{SchemaCache, get_model_class};
use super::target::Target;
use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::coding::tree_walk::TreeWalk;
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::{NSData, NSDictionary, NSNull, NSNumber, NSString};
use crate::{Class, Object, Retained, autoreleasepool};

/// Converts the plain `value` to the type `target`.
pub fn deserialize_value(value: &Object, target: &Target) -> CodingResult<Retained> {
    autoreleasepool(|| Converter::new(&TreeWalk::new()).deserialize_value(value, target))
}

/// Converts a model, or a collection of models, to a plain value.
pub fn serialize_value(value: &Object) -> CodingResult<Retained> {
    autoreleasepool(|| Converter::new(&TreeWalk::new()).serialize_value(value))
}

struct Converter<'a> {
    walk: &'a TreeWalk,
    schemas: SchemaCache,
}

impl<'a> Converter<'a> {
    fn new(walk: &'a TreeWalk) -> Self {
        Self {
            walk,
            schemas: SchemaCache::default(),
        }
    }

    /// Converts `collection` from kind `from` to kind `to`, applying `transform` to each value.
    fn map_values(
        &mut self,
        collection: &Object,
        [from, to]: [Collection; 2],
        transform: impl Fn(&mut Self, &Object) -> CodingResult<Retained>,
    ) -> CodingResult<Retained> {
        self.walk.visit_members(collection, || {
            let mut members = from.copy_members(collection)?;
            for index in 0..members.len() {
                if from.collection_type.is_value(index) {
                    let transformed = transform(self, &members[index]);
                    members[index] = transformed.map_err(|error| {
                        error
                            .with_path_prefix(from.collection_type.to_path_segment(&members, index))
                    })?;
                }
            }
            Ok(to.create_instance(members.into_iter())?)
        })
    }

    fn deserialize_value(&mut self, value: &Object, target: &Target) -> CodingResult<Retained> {
        if let (Some(class), Some(dictionary)) = (target.model_class(), NSDictionary::of(value)) {
            return self
                .walk
                .visit_members(value, || self.deserialize_model(class, dictionary));
        }
        match Collection::from_class(value.class()) {
            Some(actual) if !matches!(target, Target::Any) => {
                let (kind, element_type) = target.resolve_collection(actual)?;
                self.map_values(value, [actual, kind], |converter, member| {
                    converter.deserialize_value(member, element_type)
                })
            }
            _ => target.convert_leaf(Retained::new(value)),
        }
    }

    fn deserialize_model(
        &mut self,
        class: Class,
        dictionary: &NSDictionary,
    ) -> CodingResult<Retained> {
        let schema = self.schemas.get_or_insert(class)?;
        let (model, mut index_hint) = (schema.create_instance()?, 0);
        for (key, value) in dictionary.entries()?.iter() {
            let name = NSString::of(key)
                .ok_or_else(|| DataError::from_unexpected_type("a string key", key))?;
            if let Some(field) = name.with_str(|key| schema.find_field(key, &mut index_hint))? {
                self.deserialize_value(value, &field.target)
                    .and_then(|value| field.set_unless_null(&model, &value))
                    .map_err(|error| error.with_path_prefix(&**key))?;
            }
        }
        Ok(model)
    }

    fn serialize_value(&mut self, value: &Object) -> CodingResult<Retained> {
        let leaves = [NSString::class(), NSNumber::class(), NSNull::class()];
        if leaves.into_iter().any(|class| value.is_kind_of(class)) {
            Ok(Retained::new(value))
        } else if let Some(actual) = Collection::from_class(value.class()) {
            let shape = if actual.collection_type == CollectionType::Set {
                CollectionType::Array
            } else {
                actual.collection_type
            };
            self.map_values(
                value,
                [actual, shape.with_mutability(false)],
                Self::serialize_value,
            )
        } else if let Some(data) = NSData::of(value) {
            Ok(Retained::erase(NSString::new(
                &BASE64_STANDARD.encode(&*data.bytes()),
            )))
        } else if value.as_class().is_some() {
            Err(DataError::from_unexpected_type(
                "a model or a JSON-compatible value",
                value,
            ))
        } else {
            self.walk
                .visit_members(value, || self.serialize_model(value))
        }
    }

    fn serialize_model(&mut self, model: &Object) -> CodingResult<Retained> {
        let schema = self.schemas.get_or_insert(get_model_class(model)?)?;
        let mut pairs = Vec::with_capacity(schema.fields.len());
        for field in schema.fields.iter().filter(|field| !field.is_link()) {
            let value = field
                .get_plain_value(model)
                .and_then(|value| value.map(|value| self.serialize_value(&value)).transpose());
            if let Some(value) = value.map_err(|error| error.with_path_prefix(&*field.key))? {
                pairs.push((NSString::new(&field.key), value));
            }
        }
        Ok(Retained::erase(NSDictionary::new(pairs)?))
    }
}
