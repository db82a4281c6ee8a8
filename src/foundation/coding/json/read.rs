//! Parses JSON directly into objects. Models are populated while parsing, without an intermediate
//! dictionary.

use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasher;

use bitflags::bitflags;
use rustc_hash::FxBuildHasher;
use serde_core::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::number::{NumberLocator, may_be_integer};
use super::text::decode_text;
use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::coding::error::PathSegment;
use crate::foundation::coding::model::{SchemaCache, Target};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::recursion_limit::{DepthLimiter, MAX_TREE_DEPTH};
use crate::foundation::{NSMutableString, NSNull, NSNumber, NSString};
use crate::{Class, Object, ObjectType, Retained, autoreleasepool};

/// The size of the cache that lets dictionaries share equal key strings.
const KEY_CACHE_SIZE: usize = 128;

bitflags! {
    /// `NSJSONReadingOptions`.
    #[derive(Clone, Copy)]
    pub struct Mutability: usize {
        const CONTAINERS = 1;
        const LEAVES = 2;
    }
}

pub fn parse_json(json: &[u8], target: &Target, mutability: Mutability) -> CodingResult<Retained> {
    let text = decode_text(json)?;
    let mut parser = serde_json::Deserializer::from_str(&text);
    // `Reader::depth` enforces the recursion limit instead.
    parser.disable_recursion_limit();
    let reader = &mut Reader {
        mutability,
        numbers: NumberLocator::new(&text),
        depth: DepthLimiter::new(MAX_TREE_DEPTH),
        schemas: SchemaCache::default(),
        members: Vec::new(),
        key_cache: [const { None }; KEY_CACHE_SIZE],
        failure: None,
        path_segments: Vec::new(),
    };
    let value = autoreleasepool(|| ValueSeed { reader, target }.deserialize(&mut parser));
    value
        .and_then(|value| parser.end().map(|()| value))
        .map_err(|error| {
            let failure = match reader.failure.take() {
                Some(failure) => failure.with_position(error.line(), error.column()),
                None if error.is_eof() => {
                    DataError::new(format_args!("the JSON is truncated: {error}"))
                }
                None => DataError::new(format_args!("the JSON is malformed: {error}")),
            };
            reader
                .path_segments
                .drain(..)
                .fold(failure, DataError::with_path_prefix)
        })
}

struct Reader<'de> {
    numbers: NumberLocator<'de>,
    mutability: Mutability,
    depth: DepthLimiter,
    schemas: SchemaCache,
    /// The members of all open collections, outermost first.
    members: Vec<Retained>,
    key_cache: [Option<Retained<NSString>>; KEY_CACHE_SIZE],
    /// A serde error carries only a message, so the `DataError` and its key path are stored here.
    failure: Option<DataError>,
    path_segments: Vec<PathSegment>,
}

impl<'de> Reader<'de> {
    #[inline]
    fn record_failure<T, E: de::Error>(&mut self, result: CodingResult<T>) -> Result<T, E> {
        result.map_err(|failure| {
            self.failure = Some(failure);
            E::custom("")
        })
    }

    #[inline]
    fn intern_key(&mut self, text: &str) -> Retained {
        let cached = &mut self.key_cache[FxBuildHasher.hash_one(text) as usize % KEY_CACHE_SIZE];
        cached.take_if(|key| **key != *text);
        Retained::erase(cached.get_or_insert_with(|| NSString::new(text)).clone())
    }

    /// Returns the collection kind to create for a JSON array or object, and its element type.
    #[inline]
    fn resolve_collection_type<'a, E: de::Error>(
        &mut self,
        target: &'a Target,
        actual: CollectionType,
    ) -> Result<(Collection, &'a Target), E> {
        let is_mutable = self.mutability.contains(Mutability::CONTAINERS);
        self.record_failure(target.resolve_collection(actual.with_mutability(is_mutable)))
    }

    /// Reads the members of a collection by calling `next` until it returns `false`.
    #[inline]
    fn read_collection<E: de::Error>(
        &mut self,
        kind: Collection,
        mut next: impl FnMut(&mut Self) -> Result<bool, E>,
    ) -> Result<Retained, E> {
        self.record_failure(self.depth.enter_level().map_err(DataError::from))?;
        let start = self.members.len();
        loop {
            match next(self) {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    let members = &self.members[start..];
                    if kind.collection_type.is_value(members.len()) {
                        self.path_segments
                            .push(kind.collection_type.to_path_segment(members, members.len()));
                    }
                    self.members.truncate(start);
                    return Err(error);
                }
            }
        }
        self.depth.leave_level();
        let collection = kind.create_instance(self.members.drain(start..));
        self.record_failure(collection.map_err(DataError::from))
    }

    #[inline]
    fn read_model<A: MapAccess<'de>>(
        &mut self,
        class: Class,
        first_key: Option<Cow<'de, str>>,
        mut map: A,
    ) -> Result<Retained, A::Error> {
        let schema = self
            .depth
            .enter_level()
            .map_err(DataError::from)
            .and_then(|()| self.schemas.get_or_insert(class));
        let schema = self.record_failure(schema)?;
        let model = self.record_failure(schema.create_instance())?;
        let (mut index_hint, mut next_key) = (0, first_key);
        while let Some(key) = next_key {
            if let Some(field) = self.record_failure(schema.find_field(&key, &mut index_hint))? {
                let (reader, target) = (&mut *self, &field.target);
                map.next_value_seed(ValueSeed { reader, target })
                    .and_then(|value| self.record_failure(field.set_unless_null(&model, &value)))
                    .inspect_err(|_| self.path_segments.push(PathSegment::from(&*field.key)))?;
            } else {
                self.numbers
                    .skip_value(map.next_value::<&RawValue>()?.get());
            }
            next_key = map.next_key_seed(KeySeed)?;
        }
        self.depth.leave_level();
        Ok(model)
    }
}

/// A seed that reads a key, and borrows it unless it contains an escape sequence.
struct KeySeed;

impl<'de> DeserializeSeed<'de> for KeySeed {
    type Value = Cow<'de, str>;

    #[inline]
    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for KeySeed {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(key.into())
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(key.to_owned().into())
    }
}

/// A seed that reads one value and converts it to `target`.
struct ValueSeed<'a, 'de> {
    reader: &'a mut Reader<'de>,
    target: &'a Target,
}

impl ValueSeed<'_, '_> {
    /// Converts the number with the source `text`, which is not a 64-bit integer other than `-0`.
    fn convert_number_text<E: de::Error>(self, text: &str) -> Result<Retained, E> {
        match text.parse::<f64>() {
            _ if text == "-0" => self.convert_leaf(NSNumber::new(0_i64)),
            Ok(float) if float.is_finite() => {
                (self.reader).record_failure(self.target.convert_float(float, text))
            }
            _ => Err(E::custom("number out of range")),
        }
    }

    #[inline]
    fn convert_leaf<E: de::Error>(self, value: Retained<impl ObjectType>) -> Result<Retained, E> {
        self.reader
            .record_failure(self.target.convert_leaf(Retained::erase(value)))
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_, 'de> {
    type Value = Retained;

    #[inline]
    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Retained, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_, 'de> {
    type Value = Retained;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.target, f)
    }

    fn visit_unit<E>(self) -> Result<Retained, E> {
        Ok(Retained::<Object>::new(NSNull::null()))
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Retained, E> {
        self.convert_leaf(NSNumber::new(flag))
    }

    fn visit_i64<E: de::Error>(self, integer: i64) -> Result<Retained, E> {
        self.reader.numbers.count_number();
        self.convert_leaf(NSNumber::new(integer))
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<Retained, E> {
        self.reader.numbers.count_number();
        self.convert_leaf(
            i64::try_from(integer).map_or_else(|_| NSNumber::new(integer), NSNumber::new),
        )
    }

    fn visit_f64<E: de::Error>(self, float: f64) -> Result<Retained, E> {
        self.reader.numbers.count_number();
        if may_be_integer(float) {
            let text = self.reader.numbers.find_last_number();
            return self.convert_number_text(text);
        }
        self.convert_leaf(NSNumber::new(float))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Retained, E> {
        if self.reader.mutability.contains(Mutability::LEAVES) {
            return self.convert_leaf(NSMutableString::new(text));
        }
        self.convert_leaf(NSString::new(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Retained, A::Error> {
        let (kind, target) = self
            .reader
            .resolve_collection_type(self.target, CollectionType::Array)?;
        self.reader.read_collection(kind, |reader| {
            let member = array.next_element_seed(ValueSeed { reader, target })?;
            Ok(member.map(|value| reader.members.push(value)).is_some())
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Retained, A::Error> {
        let first_key = map.next_key_seed(KeySeed)?;
        if let Some(Cow::Borrowed(key)) = first_key
            && self.reader.numbers.is_number_key(key)
        {
            return self.convert_number_text(&map.next_value::<String>()?);
        }
        if let Some(class) = self.target.model_class() {
            return self.reader.read_model(class, first_key, map);
        }
        let (kind, target) = self
            .reader
            .resolve_collection_type(self.target, CollectionType::Dictionary)?;
        let mut unread_key = Some(first_key);
        self.reader.read_collection(kind, |reader| {
            let Some(key) = (unread_key.take()).map_or_else(|| map.next_key_seed(KeySeed), Ok)?
            else {
                return Ok(false);
            };
            let key = reader.intern_key(&key);
            reader.members.push(key);
            let value = map.next_value_seed(ValueSeed { reader, target })?;
            reader.members.push(value);
            Ok(true)
        })
    }
}
