//! Rust API for key-value coding and observing.

use std::fmt;
use std::sync::{Arc, Weak};

use super::exception::create_invalid_argument_error;
use super::object::NS_OBJECT;
use super::{NSNull, NSNumber, NSString, NSValue, Number, kvc, kvo};
use crate::ext::encoding::Type;
use crate::{Dynamic, Error, ErrorKind, Object, ObjectType, Result, Retained, autoreleasepool};

/// Key-value access to an object's properties.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
/// use std::sync::mpsc;
/// use hotsend::Dynamic;
/// use hotsend::foundation::{self, Keys};
///
/// let people = foundation::subclass::<AtomicU32>("ObservedPerson")
///     .property("age", |state| state.load(Relaxed), |state, age| state.store(age, Relaxed))
///     .register()?;
/// let person = people.create(17.into())?;
/// let keys = Keys::of(&*person);
///
/// let (sender, changes) = mpsc::channel();
/// let _observing = keys.observe("age", move |old, new| {
///     sender.send((old.as_int(), new.as_int())).unwrap();
/// })?;
/// keys.set("age", 18.into())?;
/// assert_eq!(keys.get("age")?, Dynamic::Int(18));
/// assert_eq!(changes.try_recv(), Ok((Some(17), Some(18))));
/// # Ok::<(), hotsend::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Keys<'a> {
    object: &'a Object,
    allows_foreign: bool,
}

impl<'a> Keys<'a> {
    /// Accesses the properties of `object` whose accessors are written in Rust. Any other key is
    /// an error.
    pub fn of<O: ObjectType + Sync>(object: &'a O) -> Self {
        Self {
            object: object.object(),
            allows_foreign: false,
        }
    }

    /// Accesses everything that `valueForKeyPath:` can: compiled accessors, ivars, and the elements
    /// of collections.
    ///
    /// # Safety
    ///
    /// For every key path used with the result, the accessors meet the requirements of
    /// [`Message::foreign`](crate::Message::foreign), the values match the declared classes, and
    /// no other thread accesses an ivar concurrently. Observed objects must be usable on every
    /// thread that changes them.
    pub unsafe fn foreign(object: &'a Object) -> Self {
        Self {
            object,
            allows_foreign: true,
        }
    }

    /// Returns the value at `path`, such as `"owner.name"`, or nil if an intermediate value is nil.
    pub fn get(self, path: &str) -> Result<Dynamic> {
        autoreleasepool(|| {
            if self.allows_foreign {
                let value = self
                    .object
                    .send(&kvc::VALUE_FOR_PATH, &NSString::new(path))?;
                return Ok(unbox_dynamic(value.as_deref()));
            }
            let first = Dynamic::from(Retained::new(self.object));
            let get_property = |value: Dynamic, key| match value.as_object() {
                Some(object) => object.send_dynamic(key, &[]),
                None if value == Dynamic::Nil => Ok(value),
                None => Err(Error::from_type_mismatch(
                    "an object",
                    format_args!("{value:?}"),
                )),
            };
            path.split('.')
                .try_fold(first, get_property)
                .map_err(|error| add_key_path_context(path, error))
        })
    }

    /// Sets the value at `path`. Has no effect if a value before the last key is nil.
    pub fn set(self, path: &str, value: Dynamic) -> Result<()> {
        autoreleasepool(|| {
            if self.allows_foreign {
                let value =
                    box_dynamic(&value).map_err(|error| add_key_path_context(path, error))?;
                let path = NSString::new(path);
                return self
                    .object
                    .send(&kvc::SET_FOR_PATH, (value.as_deref(), &path));
            }
            let (owner, key) = match path.rsplit_once('.') {
                Some((owner, key)) => (self.get(owner)?, key),
                None => (Retained::new(self.object).into(), path),
            };
            let setter = format!("set{}:", kvc::capitalize_first(key));
            let result = match owner.as_object() {
                Some(object) => object.send_dynamic(&setter, &[value]).map(drop),
                None if owner == Dynamic::Nil => Ok(()),
                None => Err(Error::from_type_mismatch(
                    "an object",
                    format_args!("{owner:?}"),
                )),
            };
            result.map_err(|error| add_key_path_context(path, error))
        })
    }

    /// Calls `observer` with the old and the new value after each change to `path`, on the thread
    /// that performed the change. The object must be an `NSObject`.
    ///
    /// Without [`Keys::foreign`], `path` must be a single key, because an intermediate object of a
    /// longer path could later be one with compiled accessors. For the same reason, a key path that
    /// the key depends on is followed only through getters that are written in Rust.
    pub fn observe(
        self,
        path: &str,
        observer: impl Fn(Dynamic, Dynamic) + Send + Sync + 'static,
    ) -> Result<Observing> {
        if !self.object.is_kind_of(NS_OBJECT.class()) {
            return Err(Error::from_type_mismatch(
                "an NSObject",
                format_args!("{:?}", self.object),
            ));
        }
        if !self.allows_foreign {
            kvc::require_rust_getter(self.object, path)
                .map_err(|error| add_key_path_context(path, error))?;
        }
        let observer = kvo::Observer::Closure {
            callback: Box::new(move |old, new| {
                observer(unbox_dynamic(old), unbox_dynamic(new));
                Ok(())
            }),
            allows_foreign: self.allows_foreign,
        };
        let options = kvo::Options::OLD | kvo::Options::NEW;
        let observation = autoreleasepool(|| {
            kvo::Observation::start_observing(self.object, path, options, observer)
        })?;
        Ok(Observing(Arc::downgrade(&observation)))
    }
}

fn add_key_path_context(path: &str, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Exception(_) | ErrorKind::Other(_) => error,
        _ => create_invalid_argument_error(format_args!("{error} (in the key path {path})")),
    }
}

/// Converts `object` to a `Dynamic`. Numbers and structs are unboxed, and `NSNull` becomes nil.
fn unbox_dynamic(object: Option<&Object>) -> Dynamic {
    let Some(object) = object.filter(|object| *object != NSNull::null().object()) else {
        return Dynamic::Nil;
    };
    let read_struct = |value: &NSValue| {
        let ty = Type::parse(value.objc_type().to_bytes()).ok()?;
        // Safe code can box arbitrary bytes, so types with pointers to dereference stay boxed.
        let is_plain = !ty.as_bytes().iter().any(|code| b"@#:*".contains(code));
        // SAFETY: the value has the size of `ty`, for which every bit pattern is valid.
        is_plain.then(|| unsafe { Dynamic::read_from(ty, value.bytes().as_ptr()) })?
    };
    match NSNumber::of(object).map(NSNumber::get) {
        Some(Number::Bool(flag)) => flag.into(),
        Some(Number::Int(int)) => int.into(),
        Some(Number::UInt(int)) => int.into(),
        Some(float) => float.as_f64().into(),
        None => (NSValue::of(object).and_then(read_struct))
            .unwrap_or_else(|| Retained::new(object).into()),
    }
}

fn box_dynamic(value: &Dynamic) -> Result<Option<Retained>> {
    let type_error = || {
        Error::from_type_mismatch(
            "nil, a number, a string or an object",
            format_args!("{value:?}"),
        )
    };
    Ok(Some(match *value {
        Dynamic::Nil => return Ok(None),
        Dynamic::Bool(flag) => Retained::erase(NSNumber::new(flag)),
        Dynamic::Float(float) => Retained::erase(NSNumber::new(float)),
        Dynamic::Int(int) => {
            let number = (int.try_into().map(Number::Int)).or(int.try_into().map(Number::UInt));
            Retained::erase(NSNumber::new(number.map_err(|_| type_error())?))
        }
        Dynamic::Text(ref text) => {
            Retained::erase(NSString::new(text.to_str().map_err(Error::other)?))
        }
        _ => Retained::new(value.as_object().ok_or_else(type_error)?),
    }))
}

/// Guard that keeps an observer registered until it is dropped or the object is deallocated.
///
/// A callback in progress on another thread may finish after the drop.
#[must_use = "the observer is removed when this is dropped"]
pub struct Observing(Weak<kvo::Observation>);

impl Drop for Observing {
    fn drop(&mut self) {
        if let Some(observation) = self.0.upgrade() {
            observation.stop_observing();
        }
    }
}

impl fmt::Debug for Observing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let observation = self.0.upgrade();
        f.debug_tuple("Observing")
            .field(&observation.as_ref().map(|observation| observation.path()))
            .finish()
    }
}
