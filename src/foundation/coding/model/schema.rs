//! The field list of each model class, computed once and cached.

use std::iter;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::field::Field;
use super::member::{IS_STRICT, Member, call_class_hook};
use super::target::is_model;
use crate::ext::class::COMMITTED_VERSION;
use crate::ext::exception::catch_exception;
use crate::ext::object;
use crate::ext::sync::Acquire;
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::object::{NS_OBJECT, get_reported_class};
use crate::{Class, Instance, Key, Object, Result, Retained};

class!(static HS_SCHEMA: Schema = "HotsendSchema");

/// The schema is an associated object of its class, so it is freed with the class.
static SCHEMA_KEY: Key<Instance<Schema>> = Key::new();

pub struct Schema {
    class: Class,
    /// Superclass fields first; within a class, plain ivars and then properties, in declaration
    /// order.
    pub fields: Vec<Field>,
    by_key: FxHashMap<Box<str>, usize>,
    is_strict: bool,
    /// The value of `COMMITTED_VERSION` when the schema was computed.
    version: u64,
}

/// The schemas used by one encode or decode operation. They stay fixed for its duration.
#[derive(Default)]
pub struct SchemaCache(FxHashMap<Class, Rc<Retained<Instance<Schema>>>>);

impl SchemaCache {
    #[inline]
    pub fn get_or_insert(&mut self, class: Class) -> CodingResult<Rc<Retained<Instance<Schema>>>> {
        if let Some(schema) = self.0.get(&class) {
            return Ok(schema.clone());
        }
        let schema = Rc::new(Schema::get_or_create(class)?);
        self.0.insert(class, schema.clone());
        Ok(schema)
    }
}

impl Schema {
    pub fn get_or_create(class: Class) -> CodingResult<Retained<Instance<Schema>>> {
        // ORDERING: Acquire pairs with the Release in `TransactionId::commit`.
        let version = COMMITTED_VERSION.load(Acquire);
        if let Some(schema) = class
            .object()
            .associated(&SCHEMA_KEY)
            .filter(|schema| schema.version == version)
        {
            return Ok(schema);
        }
        let schema = HS_SCHEMA.get().create(Schema::new(class, version)?)?;
        class.object().associate(&SCHEMA_KEY, Some(&schema));
        Ok(schema)
    }

    fn new(class: Class, version: u64) -> CodingResult<Schema> {
        if !is_model(class) {
            return Err(DataError::new(format_args!(
                "{class} is not a model class or a JSON-compatible class"
            )));
        }
        let mut superclass_chain = Vec::from_iter(iter::once(class).chain(class.ancestors()));
        superclass_chain.retain(|&ancestor| ancestor != NS_OBJECT.class());
        superclass_chain.reverse();
        let mut members = Vec::new();
        for &owner in &superclass_chain {
            Member::collect_members(owner, &mut members);
        }
        for &owner in &superclass_chain {
            Member::apply_annotations(owner, &mut members)?;
        }
        Member::resolve_bit_fields(class, &mut members)?;
        let mut schema = Schema {
            class,
            fields: Vec::new(),
            by_key: FxHashMap::default(),
            is_strict: call_class_hook(class, &IS_STRICT)?,
            version,
        };
        for member in members.into_iter().filter(|member| !member.is_ignored) {
            let Some(field) = member.into_field(class)? else {
                continue;
            };
            if !field.is_link()
                && schema
                    .by_key
                    .insert(field.key.clone(), schema.fields.len())
                    .is_some()
            {
                return Err(DataError::new(format_args!(
                    "{class} has two fields for the key {:?}",
                    field.key
                )));
            }
            schema.fields.push(field);
        }
        Ok(schema)
    }

    /// Creates an instance with `+alloc` and `-init`.
    #[inline]
    pub fn create_instance(&self) -> CodingResult<Retained> {
        // SAFETY: `-init` returns nil or a +1 reference.
        let instance =
            unsafe { Retained::from_id(catch_exception(|| object::alloc_init(self.class))?) };
        instance
            .filter(|instance| instance.is_kind_of(self.class))
            .ok_or_else(|| {
                DataError::new(format_args!("-[{0} init] did not return a {0}", self.class))
            })
    }

    /// Returns the field for `key`. Keys usually arrive in order, so `index_hint` is tried first.
    #[inline]
    pub fn find_field(&self, key: &str, index_hint: &mut usize) -> CodingResult<Option<&Field>> {
        let is_next = self
            .fields
            .get(*index_hint)
            .is_some_and(|field| *field.key == *key && !field.is_link());
        match is_next
            .then_some(*index_hint)
            .or_else(|| self.by_key.get(key).copied())
        {
            Some(index) => {
                *index_hint = index + 1;
                Ok(Some(&self.fields[index]))
            }
            None if self.is_strict => Err(DataError::new(format_args!(
                "{} has no such key",
                self.class
            ))
            .with_path_prefix(key)),
            None => Ok(None),
        }
    }
}

/// Returns the result of `-class` if `object` is an instance of it, and otherwise the actual class.
#[inline]
pub fn get_model_class(object: &Object) -> Result<Class> {
    let reported_class = get_reported_class(object)?;
    Ok(if object.is_kind_of(reported_class) {
        reported_class
    } else {
        object.class()
    })
}

pub fn define_class() -> Result<()> {
    HS_SCHEMA.define_class(NS_OBJECT.class(), |class| class)
}
