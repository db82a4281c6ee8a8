//! Deserializes an object graph.
//!
//! A record is allocated, and then initialized, when it is first referenced. Cycles terminate because
//! its object is registered under its record number before it is initialized.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::ops::Deref;

use rustc_hash::FxHashSet;

use super::classes::{AllowedClasses, ValidatedClass, format_class_names};
use super::coder::list_value_classes;
use super::coder_state::CoderState;
use super::collections::{PendingMembers, RehashQueue};
use super::fixups::ReferenceFixups;
use super::format::{Archive, Input, Item, Kind, TOP, create_corruption_error, decode_utf8};
use super::keys::KeyTable;
use super::overrides::{AWAKE, has_default_awake};
use super::{DECODE, parse_numeric_value_type};
use crate::ext::exception::catch_exception;
use crate::ext::object::{self, Id};
use crate::foundation::coding::{CodingResult, DataError, MUTABLE_COPY};
use crate::foundation::{NSData, NSMutableData, NSMutableString, NSString, NSValue};
use crate::{Class, Message, Object, Result, Retained};

// SAFETY: a compiled `unarchiver:didDecodeObject:` has this signature by convention.
static DID_DECODE: Message<(Retained, Retained), Option<Retained>> =
    unsafe { Message::foreign("unarchiver:didDecodeObject:") };
// SAFETY: a compiled `unarchiver:willReplaceObject:withObject:` has this signature by convention.
static WILL_REPLACE: Message<(Retained, Retained, Retained)> =
    unsafe { Message::foreign("unarchiver:willReplaceObject:withObject:") };

/// The state of an `NSKeyedUnarchiver`. No cell is borrowed while user code runs.
pub struct Unarchiver {
    coder_state: CoderState,
    pub(super) archive: Archive,
    /// Indexed by record number.
    slots: RefCell<Vec<Slot>>,
    pub(super) rehash_queue: RehashQueue,
    /// The depth and the number of the outermost unfinished record that a cycle referred to.
    outermost_exposed: Cell<Option<(usize, usize)>>,
    /// Declared after the fields that must release their objects before this one is dropped.
    pub fixups: ReferenceFixups,
    /// The collections that were verified to contain only instances of the paired class.
    pub validated_collections: RefCell<FxHashSet<(Id, Class)>>,
    keys: KeyTable,
    /// Indexed by name index.
    pub(super) classes: Box<[Cell<Option<ValidatedClass>>]>,
    pub allowed_classes: AllowedClasses,
    /// Whether a category overrides `-awakeAfterUsingCoder:` for a value class.
    has_awaking_values: bool,
    pub is_finished: Cell<bool>,
}

// SAFETY: only compiled code can obtain an unarchiver, and `NSKeyedUnarchiver` must be used by one
// thread at a time.
unsafe impl Send for Unarchiver {}
// SAFETY: `NSKeyedUnarchiver` must be used by one thread at a time, so the cells are not raced.
unsafe impl Sync for Unarchiver {}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Unread,
    /// A collection whose members are being allocated. Its object, if any, is a placeholder.
    ReadingMembers,
    /// An object that has not been sent `-initWithCoder:`, or a collection that contains one.
    Allocated,
    Initializing,
    /// The object is final. It is `None` if its initializer returned nil.
    Decoded,
}

#[derive(Default)]
struct Slot {
    state: State,
    /// Whether a cycle referred to the object before it was final.
    is_exposed: bool,
    /// The nesting depth at the last change of `state`.
    depth: usize,
    object: Option<Retained>,
    pending_members: Option<Box<PendingMembers>>,
}

impl Deref for Unarchiver {
    type Target = CoderState;

    fn deref(&self) -> &CoderState {
        &self.coder_state
    }
}

impl Unarchiver {
    pub fn new(bytes: &[u8], is_secure: bool, raises: bool) -> CodingResult<Self> {
        let archive = Archive::parse(bytes)?;
        let unarchiver = Self {
            coder_state: CoderState::new(is_secure, raises, "NSInvalidUnarchiveOperationException"),
            slots: RefCell::new(
                (0..archive.record_count())
                    .map(|_| Slot::default())
                    .collect(),
            ),
            rehash_queue: RehashQueue::default(),
            outermost_exposed: Cell::new(None),
            fixups: ReferenceFixups::default(),
            validated_collections: RefCell::default(),
            keys: KeyTable::new(&archive),
            classes: archive.names.iter().map(|_| Cell::new(None)).collect(),
            allowed_classes: AllowedClasses::default(),
            has_awaking_values: !list_value_classes().all(has_default_awake),
            is_finished: Cell::new(false),
            archive,
        };
        unarchiver
            .keys
            .enter_scope(&unarchiver.archive, TOP, unarchiver.get_record(TOP)?.1)?;
        Ok(unarchiver)
    }

    #[inline]
    fn get_record(&self, number: usize) -> CodingResult<(Kind, Input<'_>)> {
        let record = self.archive.get_record(number);
        record.ok_or_else(|| create_corruption_error(format_args!("record {number} is missing")))
    }

    /// Returns the current object's item for `key`.
    #[inline]
    pub fn get_item(&self, key: &str) -> Option<CodingResult<Item<'_>>> {
        (self.keys).get_item(&self.archive, self.keys.current_record(), key)
    }

    pub(super) fn get_top_level_item(&self, key: &str) -> Option<CodingResult<Item<'_>>> {
        self.keys.get_item(&self.archive, TOP, key)
    }

    /// Runs `operation` for a decode call. If the outermost call fails, breaks the cycles among the
    /// objects it created so that they are freed.
    #[inline]
    pub fn run_with_cleanup<T>(
        &self,
        operation: impl FnOnce() -> CodingResult<T>,
    ) -> CodingResult<T> {
        let result = operation();
        if self.depth.current_depth() == 0 {
            if result.is_err() {
                let slots = self.slots.borrow();
                let decoded = slots
                    .iter()
                    .filter_map(|slot| Some(slot.object.as_ref()?.id()));
                let decoded = FxHashSet::from_iter(decoded);
                drop(slots);
                self.fixups.break_cycles(decoded);
            }
            self.fixups.finish_decoding();
        }
        result
    }

    /// Returns `true` if `object` is the object that was allocated for the current record.
    #[inline]
    pub fn is_initializing(&self, object: &Object) -> bool {
        self.slots.borrow()[self.keys.current_record()]
            .object
            .as_deref()
            == Some(object)
    }

    /// Decodes the object for `key`. A secure unarchiver returns an instance of one of `classes`,
    /// if specified, and instantiates no other class.
    #[inline]
    pub fn decode_object(
        &self,
        key: &str,
        classes: Option<&[Class]>,
    ) -> CodingResult<Option<Retained>> {
        let Some(item) = self.get_item(key) else {
            return Ok(None);
        };
        let read = || match classes.filter(|_| self.is_secure.get()) {
            None => self.decode_item(item?),
            Some(classes) => {
                match self
                    .allowed_classes
                    .with_classes(classes, false, || self.decode_item(item?))?
                {
                    Some(object) if !classes.iter().any(|&class| object.is_kind_of(class)) => Err(
                        DataError::from_unexpected_type(format_class_names(classes), &object),
                    ),
                    object => Ok(object),
                }
            }
        };
        read().map_err(|error| error.with_path_prefix(key))
    }

    #[inline]
    pub fn decode_item(&self, item: Item<'_>) -> CodingResult<Option<Retained>> {
        match item {
            Item::Conditional(number) if self.archive.get_record(number).is_none() => Ok(None),
            Item::Reference(number) | Item::Conditional(number) => self.decode_record(number),
            _ => Ok(item
                .to_inline_object()
                .map_or(Ok(None), |value| self.awake_value(value))?),
        }
    }

    #[inline]
    pub(super) fn get_state(&self, number: usize) -> State {
        self.slots.borrow()[number].state
    }

    fn mark_exposed(&self, number: usize) {
        let slot = &mut self.slots.borrow_mut()[number];
        slot.is_exposed = true;
        self.merge_exposed(Some((slot.depth, number)));
    }

    fn merge_exposed(&self, other: Option<(usize, usize)>) {
        (self.outermost_exposed).update(|current| current.into_iter().chain(other).min());
    }

    /// Runs `operation`. Also returns the outermost record that it referred to, if that is unfinished.
    #[inline]
    pub(super) fn track_exposure<T>(&self, operation: impl FnOnce() -> T) -> (T, Option<usize>) {
        let outer = self.outermost_exposed.take();
        let result = operation();
        let record = self.outermost_exposed.get().map(|(_, record)| record);
        self.merge_exposed(outer);
        (
            result,
            record.filter(|&record| self.get_state(record) != State::Decoded),
        )
    }

    pub(super) fn is_exposed(&self, number: usize) -> bool {
        self.slots.borrow()[number].is_exposed
    }

    #[inline]
    pub(super) fn get_slot_object(&self, number: usize) -> Option<Retained> {
        let object = self.slots.borrow()[number]
            .object
            .as_ref()
            .map(|object| object.id());
        // SAFETY: the slot retains the object. A custom `-retain` runs after the borrow ends.
        unsafe { Object::from_id(object?) }.map(Retained::new)
    }

    #[inline]
    fn set_slot(&self, number: usize, state: State, object: Option<Retained>) {
        let _old_object = {
            let slot = &mut self.slots.borrow_mut()[number];
            (slot.state, slot.depth) = (state, self.depth.current_depth());
            std::mem::replace(&mut slot.object, object)
        };
    }

    /// Returns the object of record `number`, which may need [`Self::decode_record`] to initialize it.
    pub(super) fn allocate_record(&self, number: usize) -> CodingResult<Option<Retained>> {
        let (kind, mut body) = self.get_record(number)?;
        match (self.get_state(number), kind) {
            (State::Allocated | State::Decoded, _) => {}
            (State::Unread, Kind::Object) => {
                let class = self.get_allowed_class(self.archive.read_name_index(&mut body)?)?;
                // SAFETY: `+alloc` returns nil or a +1 reference.
                let object =
                    unsafe { Retained::from_id(catch_exception(|| object::alloc(class, false))?) };
                let object = object
                    .ok_or_else(|| DataError::new(format_args!("+[{class} alloc] returned nil")))?;
                self.set_slot(number, State::Allocated, Some(object));
            }
            (State::Unread, Kind::Collection(kind)) => {
                self.set_slot(number, State::ReadingMembers, None);
                let (collection, pending) =
                    (self.depth).run_nested(|| self.allocate_collection(number, kind, body))?;
                if pending.is_none() {
                    return self.finish_collection(number, &collection, collection.clone());
                }
                self.slots.borrow_mut()[number].pending_members = pending;
                self.set_slot(number, State::Allocated, Some(collection));
            }
            (State::Unread, _) => {
                let value = self.awake_value(decode_leaf(kind, body)?)?;
                self.set_slot(number, State::Decoded, value);
            }
            (_, kind) => {
                self.mark_exposed(number);
                if let (Kind::Collection(kind), None) = (kind, self.get_slot_object(number)) {
                    let placeholder = self.create_placeholder(kind)?;
                    self.slots.borrow_mut()[number].object = Some(placeholder);
                }
            }
        }
        Ok(self.get_slot_object(number))
    }

    pub(super) fn decode_record(&self, number: usize) -> CodingResult<Option<Retained>> {
        let object = match self.allocate_record(number)? {
            Some(object) if self.get_state(number) == State::Allocated => object,
            object => return Ok(object),
        };
        let pending = {
            let slot = &mut self.slots.borrow_mut()[number];
            (slot.state, slot.depth) = (State::Initializing, self.depth.current_depth());
            slot.pending_members.take()
        };
        let (kind, mut body) = self.get_record(number)?;
        if let (Kind::Collection(kind), Some(pending)) = (kind, pending) {
            let initialize = || self.initialize_members(number, kind, &object, *pending);
            return self.finish_collection(number, &object, self.depth.run_nested(initialize)?);
        }
        self.fixups.register_instance(object.clone());
        body.read_usize()?;
        let initialize = || match object.send(&DECODE, Some(self.coder()))? {
            Some(decoded) if self.failure.borrow().is_none() => self.awake_object(&object, decoded),
            decoded => Ok(decoded),
        };
        let decode = || self.run_coding_method(initialize);
        let decoded = self.keys.with_scope(&self.archive, number, body, decode)?;
        self.finish_record(number, &object, decoded)
    }

    #[inline(never)]
    fn finish_collection(
        &self,
        number: usize,
        allocated: &Object,
        collection: Retained,
    ) -> CodingResult<Option<Retained>> {
        self.run_fixups(number, allocated)?;
        self.finish_record(number, allocated, self.awake_value(collection)?)
    }

    /// Stores `decoded` as the final object of record `number`, in place of `allocated`.
    #[inline(never)]
    fn finish_record(
        &self,
        number: usize,
        allocated: &Object,
        decoded: Option<Retained>,
    ) -> CodingResult<Option<Retained>> {
        if decoded
            .as_deref()
            .is_some_and(|decoded| decoded != allocated)
            && self.is_exposed(number)
        {
            return Err(DataError::new(format_args!(
                "an instance of {}, or a member of it, was replaced during decoding, but a cycle \
                 already refers to the original",
                allocated.class()
            )));
        }
        self.set_slot(number, State::Decoded, decoded.clone());
        self.rehash_dependents(number).map(|()| decoded)
    }

    /// Like [`Self::awake_object`], for an instance of a value class.
    #[inline]
    fn awake_value(&self, value: Retained) -> Result<Option<Retained>> {
        if self.has_awaking_values || self.has_delegate() {
            return self.awake_object(&value, value.clone());
        }
        Ok(Some(value))
    }

    /// Returns the replacement for `decoded` that it and then the delegate choose. `allocated` is the
    /// object that its initializer received.
    #[inline(never)]
    fn awake_object(&self, allocated: &Object, decoded: Retained) -> Result<Option<Retained>> {
        let coder = self.coder();
        let awakened = match decoded.responds_to(AWAKE.sel()) {
            true => decoded.send(&AWAKE, Some(coder))?,
            false => Some(decoded),
        };
        let Some(object) = awakened.as_deref().filter(|_| self.has_delegate()) else {
            return Ok(awakened);
        };
        // The delegate's nil keeps the object.
        let choice = self
            .send_to_delegate(&DID_DECODE, (coder, object))?
            .flatten();
        let object = choice.unwrap_or_else(|| Retained::new(object));
        if *object != *allocated {
            self.send_to_delegate(&WILL_REPLACE, (coder, allocated, &object))?;
        }
        Ok(Some(object))
    }
}

/// Decodes a record that refers to no other.
#[inline(never)]
fn decode_leaf(kind: Kind, mut body: Input<'_>) -> CodingResult<Retained> {
    Ok(match kind {
        Kind::Utf8 { is_mutable: true } => {
            Retained::erase(NSMutableString::new(decode_utf8(body.0)?))
        }
        Kind::Utf8 { .. } => Retained::erase(NSString::new(decode_utf8(body.0)?)),
        Kind::Utf16 { is_mutable } => {
            let (units, []) = body.0.as_chunks() else {
                return Err(create_corruption_error(
                    "a UTF-16 string has an odd byte length",
                ));
            };
            let units = Vec::from_iter(units.iter().copied().map(u16::from_le_bytes));
            let string = NSString::from_utf16(&units)?;
            if is_mutable {
                string.send(&MUTABLE_COPY, ())?
            } else {
                Retained::erase(string)
            }
        }
        Kind::Data { is_mutable: true } => Retained::erase(NSMutableData::new(body.0)),
        Kind::Data { .. } => Retained::erase(NSData::new(body.0)),
        Kind::Value => {
            let types = parse_numeric_value_type(body.read_length_prefixed()?)?;
            let types = CString::new(types.as_bytes()).map_err(create_corruption_error)?;
            Retained::erase(NSValue::from_bytes(body.0, &types)?)
        }
        _ => return Err(create_corruption_error("reference to the top-level record")),
    })
}
