//! The Rust API for models.

use std::fmt;
use std::marker::PhantomData;

use super::member::{CLASSES, IGNORED, IS_STRICT, KEYS};
use super::{
    Target, add_derived_methods, create_array_target, decode_json, decode_plain_value, describe,
    plain,
};
use crate::foundation::coding::{DataError, archive, write_json};
use crate::foundation::{NSArray, NSDictionary, NSString};
use crate::{
    Class, ClassBuilder, Defined, Instance, Object, ObjectType, Retained, autoreleasepool,
};

/// Serializes and deserializes the instances of a class through their properties and ivars.
///
/// ```
/// use std::ffi::CString;
/// use std::sync::Mutex;
/// use hotsend::foundation::{self, Mapping, Model};
///
/// #[derive(Default)]
/// struct User {
///     uid: u64,
///     name: CString,
/// }
///
/// let class = foundation::subclass::<Mutex<User>>("User")
///     .default_state(Mutex::default)
///     .property("uid", |user| user.lock().unwrap().uid, |user, uid| user.lock().unwrap().uid = uid)
///     .property::<CString, _, _>(
///         "name",
///         |user| user.lock().unwrap().name.clone(),
///         |user, name| user.lock().unwrap().name = name.into(),
///     )
///     .model(Mapping::new().key("uid", "id"))
///     .register()?;
/// let users = Model::new(class);
///
/// let user = users.read_json(r#"{"id": "18", "name": "小明"}"#)?;
/// assert_eq!(user.lock().unwrap().uid, 18);
/// let copy = users.unarchive(users.archive(&user)?)?;
/// assert_eq!(users.write_json(&copy)?, r#"{"id":18,"name":"小明"}"#);
///
/// assert_eq!(users.read_json(r#"{"id": -1}"#).err().unwrap().key_path(), "id");
/// # Ok::<(), hotsend::Error>(())
/// ```
pub struct Model<O = Object> {
    class: Class,
    instances: PhantomData<fn(O) -> O>,
}

impl<T: Send + Sync + 'static> Model<Instance<T>> {
    /// Creates a model for `class`, which must have a [default state](ClassBuilder::default_state).
    /// Archiving also requires [`ClassBuilder::model`].
    pub fn new(class: Defined<T>) -> Self {
        Self {
            class: *class,
            instances: PhantomData,
        }
    }
}

impl Model {
    /// Creates a model for a compiled (non-Rust) `class`.
    ///
    /// # Safety
    ///
    /// For `class` and every class reachable through its fields: `-init`, the accessors and the
    /// `NSCoding` methods satisfy the requirements of
    /// [`Message::foreign`](crate::Message::foreign), ivars hold values of their declared types,
    /// and no other thread mutates an instance while it is being serialized.
    pub unsafe fn foreign(class: Class) -> Self {
        Self {
            class,
            instances: PhantomData,
        }
    }
}

impl<O: ObjectType> Model<O> {
    /// Deserializes a model from a JSON object.
    pub fn read_json(&self, json: impl AsRef<[u8]>) -> Result<Retained<O>, DataError> {
        Ok(Retained::cast(decode_json(
            json.as_ref(),
            &Target::Model(self.class),
        )?)?)
    }

    /// Deserializes models from a JSON array, skipping null elements.
    pub fn read_json_array(&self, json: impl AsRef<[u8]>) -> Result<Vec<Retained<O>>, DataError> {
        let array = decode_json(json.as_ref(), &create_array_target(self.class))?;
        let items = array.cast::<NSArray>()?.items()?;
        let models = items.iter().filter(|item| item.is_kind_of(self.class));
        models
            .map(|item| Ok(Retained::cast(item.clone())?))
            .collect()
    }

    /// Serializes `model` as a JSON object.
    pub fn write_json(&self, model: &O) -> Result<String, DataError> {
        write_json(&*self.write_dictionary(model)?)
    }

    /// Deserializes a model from `dictionary`.
    pub fn read_dictionary(&self, dictionary: &NSDictionary) -> Result<Retained<O>, DataError> {
        Ok(Retained::cast(decode_plain_value(
            Some(dictionary),
            &Target::Model(self.class),
        )?)?)
    }

    /// Converts `model` to a dictionary that contains only JSON-compatible values.
    pub fn write_dictionary(&self, model: &O) -> Result<Retained<NSDictionary>, DataError> {
        Ok(Retained::cast(plain::serialize_value(
            self.check_instance(model)?,
        )?)?)
    }

    /// Archives `model` and the objects that it references.
    pub fn archive(&self, model: &O) -> Result<Vec<u8>, DataError> {
        archive::archive_to_bytes(Some(self.check_instance(model)?), true)
    }

    /// Decodes the model in `archive`. Instantiates only the classes that the model's fields
    /// declare.
    pub fn unarchive(&self, archive: impl AsRef<[u8]>) -> Result<Retained<O>, DataError> {
        Ok(Retained::cast(archive::unarchive_of_class(
            archive.as_ref(),
            self.class,
        )?)?)
    }

    /// Returns a description of `model` with one field per line.
    pub fn describe(&self, model: &O) -> Result<String, DataError> {
        autoreleasepool(|| describe::describe_model(self.check_instance(model)?))
    }

    fn check_instance<'a>(&self, model: &'a O) -> Result<&'a Object, DataError> {
        let instance = Some(model.object()).filter(|object| object.is_kind_of(self.class));
        instance.ok_or_else(|| {
            DataError::from_unexpected_type(Target::Model(self.class), model.object())
        })
    }
}

impl<O> fmt::Debug for Model<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.class).finish()
    }
}

/// Serialization options that property metadata cannot express; see [`ClassBuilder::model`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Mapping {
    keys: Vec<(String, String)>,
    /// `None` denotes the class that is being defined.
    classes: Vec<(String, Option<Class>)>,
    ignored: Vec<String>,
    is_strict: bool,
}

impl Mapping {
    /// Creates the default mapping, in which each property's key is its name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Maps `property` to `key` in JSON and dictionaries.
    pub fn key(mut self, property: &str, key: &str) -> Self {
        self.keys.push((property.into(), key.into()));
        self
    }

    /// Declares the element type of `property`: a model of `class`, or an array of such models.
    pub fn holds<T: Send + Sync + 'static>(mut self, property: &str, class: Defined<T>) -> Self {
        self.classes.push((property.into(), Some(*class)));
        self
    }

    /// Like [`Mapping::holds`], with the class that is being defined as the element type.
    pub fn holds_own_kind(mut self, property: &str) -> Self {
        self.classes.push((property.into(), None));
        self
    }

    /// Serializes `property` as a number, although it has the type encoding of `bool`. A property
    /// that is declared as `u8` in Rust does not need this.
    pub fn byte(mut self, property: &str) -> Self {
        self.classes
            .push((property.into(), Some(crate::foundation::NSNumber::class())));
        self
    }

    /// Excludes `property` from JSON, archives and descriptions.
    pub fn ignore(mut self, property: &str) -> Self {
        self.ignored.push(property.into());
        self
    }

    /// Reports an error for a key that matches no property. By default such keys are ignored.
    pub fn reject_unknown_keys(self) -> Self {
        Self {
            is_strict: true,
            ..self
        }
    }
}

impl<T: Send + Sync + 'static> ClassBuilder<T> {
    /// Adds property-based `NSCoding` and `-description` methods to the class, configured by
    /// `mapping`. See [`Model`].
    pub fn model(self, mapping: Mapping) -> Self {
        let Mapping {
            keys,
            classes,
            ignored,
            is_strict,
        } = mapping;
        let own_name = self.name();
        add_derived_methods(self)
            .class_method(&KEYS, move |_, ()| {
                let pairs = keys
                    .iter()
                    .map(|(name, key)| (NSString::new(name), NSString::new(key)));
                NSDictionary::new(pairs).map(Some)
            })
            .class_method(&CLASSES, move |_, ()| {
                let own_class_name = || Retained::erase(NSString::new(&own_name));
                let class_to_object = |class: Option<Class>| {
                    class.map_or_else(own_class_name, |class| Retained::new(class.object()))
                };
                NSDictionary::new(
                    classes
                        .iter()
                        .map(|(name, class)| (NSString::new(name), class_to_object(*class))),
                )
                .map(Some)
            })
            .class_method(&IGNORED, move |_, ()| {
                Some(NSArray::new(ignored.iter().map(|name| NSString::new(name))))
            })
            .class_method(&IS_STRICT, move |_, ()| is_strict)
    }
}
