//! Serializes an object graph.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::coder::find_value_class;
use super::coder_state::{CoderState, check_coding_method};
use super::format::{Input, Item, Kind, Output, TOP, format_fallbacks_key};
use super::overrides::get_archived_class;
use super::substitution::{Substitutions, list_class_fallbacks};
use super::{ENCODE, parse_numeric_value_type};
use crate::ext::object::Id;
use crate::foundation::coding::collection::Collection;
use crate::foundation::coding::{CodingResult, DataError, with_utf8};
use crate::foundation::{
    NSData, NSMutableData, NSMutableString, NSNull, NSNumber, NSString, NSValue, equal,
};
use crate::{Class, Object, Retained};

/// The state of an `NSKeyedArchiver`.
pub struct Archiver {
    coder_state: CoderState,
    /// Never borrowed while user code runs.
    buffers: RefCell<ArchiveBuffers>,
    /// The data object to which `-finishEncoding` appends the archive.
    pub destination: Option<Retained<NSMutableData>>,
    pub(super) substitutions: Substitutions,
}

// SAFETY: only compiled code can obtain an archiver, and `NSKeyedArchiver` must be used by one
// thread at a time.
unsafe impl Send for Archiver {}
// SAFETY: `NSKeyedArchiver` must be used by one thread at a time, so the cells are not raced.
unsafe impl Sync for Archiver {}

#[derive(Default)]
struct ArchiveBuffers {
    names: IndexSet<Box<str>, FxBuildHasher>,
    /// Maps each validated pair of an actual and an archived class to the index of the name.
    classes: FxHashMap<[Class; 2], usize>,
    /// Maps the name of a class to its fallbacks.
    class_fallbacks: BTreeMap<String, String>,
    /// Maps an object's address to its record number and whether its record has been started.
    record_numbers: FxHashMap<usize, (usize, bool)>,
    /// The object of each record after the first. They are retained so that their addresses are
    /// not reused.
    objects: Vec<Option<Retained>>,
    /// The name index and the item's offset for each key in `open_records`.
    open_keys: Vec<(usize, usize)>,
    /// For each name, the last record that was found to use it as a key, and the item's offset.
    key_uses: Vec<(usize, usize)>,
    /// The bodies of the records that are being written, outermost first.
    open_records: Output,
    closed_records: Output,
    finished: Option<Retained<NSData>>,
}

impl ArchiveBuffers {
    #[inline]
    fn intern_name(&mut self, name: &str) -> usize {
        let cached_index = self.names.get_index_of(name);
        cached_index.unwrap_or_else(|| self.names.insert_full(name.into()).0)
    }

    #[inline]
    fn write_key(&mut self, key: &str) -> &mut Output {
        let index = self.intern_name(key);
        self.open_records.write_usize(index);
        self.open_keys.push((index, self.open_records.0.len()));
        &mut self.open_records
    }

    #[inline]
    fn get_or_assign_number(&mut self, object: Id) -> &mut (usize, bool) {
        self.record_numbers
            .entry(object.0.addr())
            .or_insert_with(|| {
                self.objects.push(None);
                (self.objects.len(), false)
            })
    }

    /// Removes the keys of record `number`, which start at index `start` of `open_keys`. Returns the
    /// name index and the two item offsets for each repeated key.
    #[inline]
    fn drain_keys(&mut self, number: usize, start: usize) -> Vec<(usize, [usize; 2])> {
        let mut repeated_keys = Vec::new();
        self.key_uses.resize(self.names.len(), (TOP, 0));
        for (name, offset) in self.open_keys.drain(start..) {
            let (record, previous) = std::mem::replace(&mut self.key_uses[name], (number, offset));
            if record == number {
                repeated_keys.push((name, [previous, offset]));
            }
        }
        repeated_keys
    }

    /// Returns an object that represents the item at `offset`, or `None` for nil.
    fn box_item(&self, offset: usize) -> CodingResult<Option<Retained>> {
        Ok(match Input(&self.open_records.0[offset..]).read_item()? {
            Item::Reference(number) | Item::Conditional(number) => {
                let by_number = || Retained::erase(NSData::new(number.to_le_bytes()));
                Some(self.objects[number - 1].clone().unwrap_or_else(by_number))
            }
            item => item.to_inline_object(),
        })
    }
}

impl Deref for Archiver {
    type Target = CoderState;

    fn deref(&self) -> &CoderState {
        &self.coder_state
    }
}

impl Archiver {
    pub fn new(is_secure: bool, destination: Option<&NSMutableData>) -> Self {
        Self {
            coder_state: CoderState::new(is_secure, true, "NSInvalidArchiveOperationException"),
            buffers: RefCell::default(),
            destination: destination.map(Retained::new),
            substitutions: Substitutions::default(),
        }
    }

    pub fn check_unfinished(&self) -> CodingResult<()> {
        match self.buffers.borrow().finished {
            Some(_) => Err(DataError::new(
                "cannot encode: the archive is already finished",
            )),
            None => Ok(()),
        }
    }

    #[inline]
    pub fn encode_item(&self, key: &str, item: Item<'_>) {
        self.buffers.borrow_mut().write_key(key).write_item(item);
    }

    #[inline]
    pub fn encode_object(&self, key: &str, object: Option<&Object>) -> CodingResult<()> {
        self.buffers.borrow_mut().write_key(key);
        self.write_object(object)
            .map(drop)
            .map_err(|error| error.with_path_prefix(key))
    }

    /// Encodes a reference to `object` that decodes as nil unless `object` is also encoded
    /// unconditionally.
    pub fn encode_conditional_object(
        &self,
        key: &str,
        object: Option<&Object>,
    ) -> CodingResult<()> {
        let Some(object) = object else {
            return self.encode_object(key, None);
        };
        // Keeps `object` alive, and determines the replacement that the reference is to.
        self.resolve_replacement(object)?;
        self.encode_conditional_address(key, object.id())
    }

    /// Like `encode_conditional_object`, but never dereferences or retains `object`.
    pub fn encode_conditional_address(&self, key: &str, object: Id) -> CodingResult<()> {
        if !object.is_in_memory() {
            // A tagged pointer has no record to refer to and needs no owner, so encode it inline.
            // SAFETY: `object` is nil or a tagged pointer.
            return self.encode_object(key, unsafe { Object::from_id(object) });
        }
        let target = match self.substitutions.find_replacement(object.0.addr()) {
            Some(Some(replacement)) if replacement.id().is_in_memory() => replacement.id(),
            Some(inline) => {
                self.buffers.borrow_mut().write_key(key);
                return self.write_exact_object(inline.as_deref());
            }
            None => object,
        };
        let mut buffers = self.buffers.borrow_mut();
        let number = buffers.get_or_assign_number(target).0;
        buffers.write_key(key).write_item(Item::Conditional(number));
        Ok(())
    }

    /// Redirects the conditional references to `original` that are already written to
    /// `replacement`.
    pub(super) fn redirect_references(
        &self,
        original: &Object,
        replacement: Option<&Object>,
    ) -> CodingResult<()> {
        let numbers = &mut self.buffers.borrow_mut().record_numbers;
        let address = original.id().0.addr();
        let (Some(&entry @ (_, false)), Some(replacement)) = (numbers.get(&address), replacement)
        else {
            return Ok(());
        };
        if !replacement.id().is_in_memory() || numbers.contains_key(&replacement.id().0.addr()) {
            return Err(DataError::new(format_args!(
                "an assign field refers to an instance of {}, whose replacement is shared",
                original.class()
            )));
        }
        numbers.remove(&address);
        numbers.insert(replacement.id().0.addr(), entry);
        Ok(())
    }

    pub fn is_finished(&self) -> bool {
        self.buffers.borrow().finished.is_some()
    }

    /// Returns the archive, and `true` if this call finished it.
    pub fn finish_encoding(&self) -> CodingResult<(Retained<NSData>, bool)> {
        if self.depth.current_depth() > 0 {
            return Err(DataError::new(
                "cannot finish the archive while one of its objects is being encoded",
            ));
        }
        let buffers = &mut *self.buffers.borrow_mut();
        let is_first = buffers.finished.is_none();
        for (name, fallbacks) in std::mem::take(&mut buffers.class_fallbacks) {
            (buffers.write_key(&format_fallbacks_key(&name))).write_item(Item::Text(&fallbacks));
        }
        let archive = buffers.finished.get_or_insert_with(|| {
            let mut archive = Output::with_header(
                buffers.names.iter().map(|name| &**name),
                buffers.objects.len() + 1,
            );
            buffers
                .closed_records
                .write_record(TOP, Kind::Top, &buffers.open_records.0);
            archive.0.append(&mut buffers.closed_records.0);
            NSData::new(archive.0)
        });
        Ok((archive.clone(), is_first))
    }

    #[inline]
    fn write_item(&self, item: Item<'_>) {
        self.buffers.borrow_mut().open_records.write_item(item);
    }

    /// Writes `object` or its replacement. Returns `false` if it wrote nil.
    #[inline]
    fn write_object(&self, object: Option<&Object>) -> CodingResult<bool> {
        let Some(replaceable) = object.filter(|object| self.may_replace(object)) else {
            return self.write_exact_object(object).map(|()| object.is_some());
        };
        let Some(replacement) = self.resolve_replacement(replaceable)? else {
            return self.write_exact_object(None).map(|()| false);
        };
        self.write_and_notify(&replacement, || self.write_exact_object(Some(&replacement)))?;
        Ok(true)
    }

    #[inline]
    fn write_exact_object(&self, object: Option<&Object>) -> CodingResult<()> {
        let Some(object) = object else {
            self.write_item(Item::Nil);
            return Ok(());
        };
        // Tagged pointers have no identity to preserve, so they are encoded inline.
        if let Some(string) = NSString::of(object).filter(|_| !object.id().is_in_memory()) {
            string.with_str(|text| self.write_item(Item::Text(text)));
        } else if let Some(number) = NSNumber::of(object) {
            self.write_item(Item::Number(number.get()));
        } else if *object == **NSNull::null() {
            self.write_item(Item::Null);
        } else {
            return self.write_reference(object);
        }
        Ok(())
    }

    fn write_reference(&self, object: &Object) -> CodingResult<()> {
        let mut buffers = self.buffers.borrow_mut();
        let (number, is_begun) = buffers.get_or_assign_number(object.id());
        let (number, was_begun) = (*number, std::mem::replace(is_begun, true));
        buffers.open_records.write_item(Item::Reference(number));
        if was_begun {
            return Ok(());
        }
        buffers.objects[number - 1] = Some(Retained::new(object));
        let start = buffers.open_records.0.len();
        drop(buffers);
        let kind = self.write_record_body(number, object)?;
        let buffers = &mut *self.buffers.borrow_mut();
        buffers
            .closed_records
            .write_record(number, kind, &buffers.open_records.0[start..]);
        buffers.open_records.0.truncate(start);
        Ok(())
    }

    fn write_record_body(&self, number: usize, object: &Object) -> CodingResult<Kind> {
        let actual_class = object.class();
        let has_overrides = self.substitutions.has_overrides(object);
        let class = match has_overrides {
            true => get_archived_class(object)?,
            false => actual_class,
        };
        let cached_index = self
            .buffers
            .borrow()
            .classes
            .get(&[actual_class, class])
            .copied();
        let name = match cached_index {
            Some(name) => name,
            None if object.as_class().is_some() => {
                return Err(DataError::from_unexpected_type("an instance", object));
            }
            None => {
                let is_native = !has_overrides || find_value_class(actual_class) == Some(class);
                if is_native && let Some(kind) = self.write_value_body(object)? {
                    return Ok(kind);
                }
                self.register_class(actual_class, class)?
            }
        };
        self.write_instance_body(number, object, name)
    }

    /// Writes the body of a string, a collection, data or an `NSValue`. Returns `None` for any other
    /// `object`.
    #[inline(never)]
    fn write_value_body(&self, object: &Object) -> CodingResult<Option<Kind>> {
        let append = |bytes: &[u8]| {
            self.buffers
                .borrow_mut()
                .open_records
                .0
                .extend_from_slice(bytes)
        };
        Ok(Some(if let Some(string) = NSString::of(object) {
            let is_mutable = NSMutableString::of(object).is_some();
            match with_utf8(string, |text| append(text.as_bytes())) {
                Some(()) => Kind::Utf8 { is_mutable },
                None => {
                    string
                        .to_utf16()
                        .iter()
                        .for_each(|unit| append(&unit.to_le_bytes()));
                    Kind::Utf16 { is_mutable }
                }
            }
        } else if let Some(kind) = Collection::from_class(object.class()) {
            let members = kind.copy_members(object)?;
            let write_member = |member| match self.write_object(Some(member))? {
                true => Ok(()),
                false => Err(DataError::new(
                    "a member of a collection is replaced with nil",
                )),
            };
            self.depth.run_nested(|| {
                members.iter().enumerate().try_for_each(|(index, member)| {
                    write_member(member).map_err(|error| {
                        error
                            .with_path_prefix(kind.collection_type.to_path_segment(&members, index))
                    })
                })
            })?;
            Kind::Collection(kind)
        } else if let Some(data) = NSData::of(object) {
            append(&data.bytes());
            Kind::Data {
                is_mutable: NSMutableData::of(object).is_some(),
            }
        } else if let Some(value) = NSValue::of(object) {
            let types = parse_numeric_value_type(value.objc_type().to_bytes())?;
            self.buffers
                .borrow_mut()
                .open_records
                .write_length_prefixed(types.as_bytes());
            append(&value.bytes());
            Kind::Value
        } else {
            return Ok(None);
        }))
    }

    /// Validates an `actual_class` that is archived as `class`. Returns the index of its name.
    #[cold]
    fn register_class(&self, actual_class: Class, class: Class) -> CodingResult<usize> {
        check_coding_method(actual_class, ENCODE.sel())
            // A proxy forwards the message to an instance of the class that it reports.
            .or_else(|_| check_coding_method(class, ENCODE.sel()))?;
        self.check_secure_coding(class)?;
        let mut name = self.resolve_class_name(actual_class)?;
        if class != actual_class && name == actual_class.to_string() {
            name = self.resolve_class_name(class)?;
        }
        let fallbacks = list_class_fallbacks(class)?;
        let buffers = &mut *self.buffers.borrow_mut();
        let index = buffers.intern_name(&name);
        buffers.classes.insert([actual_class, class], index);
        if !fallbacks.is_empty() {
            buffers.class_fallbacks.insert(name, fallbacks);
        }
        Ok(index)
    }

    #[inline]
    fn write_instance_body(
        &self,
        number: usize,
        object: &Object,
        class_name: usize,
    ) -> CodingResult<Kind> {
        let first_key = {
            let buffers = &mut *self.buffers.borrow_mut();
            buffers.open_records.write_usize(class_name);
            buffers.open_keys.len()
        };
        self.run_coding_method(|| object.send(&ENCODE, Some(self.coder())))?;
        let repeated_keys = self.buffers.borrow_mut().drain_keys(number, first_key);
        for (name, offsets) in repeated_keys {
            self.check_repeated_key(name, offsets)?;
        }
        Ok(Kind::Object)
    }

    /// Fails unless the items at `offsets` are equal, because only the second could be decoded.
    #[cold]
    fn check_repeated_key(&self, name: usize, offsets: [usize; 2]) -> CodingResult<()> {
        let [first, second] = offsets.map(|offset| self.buffers.borrow().box_item(offset));
        let is_equal = match (first?, second?) {
            (Some(first), Some(second)) => equal(&first, &second)?,
            (first, second) => first.is_none() && second.is_none(),
        };
        is_equal.ok_or_else(|| {
            DataError::new("the object encodes this key twice, with different values")
                .with_path_prefix(&*self.buffers.borrow().names[name])
        })
    }
}
