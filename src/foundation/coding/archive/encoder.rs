//! The methods of `NSKeyedArchiver`.

use std::slice;

use super::coder::{KeyArgument, fail_with_error, run_with_key};
use super::format::Item;
use super::overrides::NameTable;
use super::{Archiver, archive_to_data};
use crate::foundation::coding::error::{Code, ErrorOut, store_error};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::lock::Lock;
use crate::foundation::{NSData, NSMutableData, NSString, Number, raise};
use crate::{Class, ClassBuilder, Defined, Instance, Message, Object, Result, Retained};

class!(pub static NS_KEYED_ARCHIVER: Archiver = "NSKeyedArchiver");

// SAFETY: a compiled `appendData:` has this signature by convention.
static APPEND_DATA: Message<Retained> = unsafe { Message::foreign("appendData:") };
// SAFETY: a compiled `writeToFile:atomically:` has this signature by convention.
static WRITE_TO_FILE: Message<(Retained, bool), bool> =
    unsafe { Message::foreign("writeToFile:atomically:") };
// SAFETY: a compiled `archiverWillFinish:` has this signature by convention.
static WILL_FINISH: Message<Retained> = unsafe { Message::foreign("archiverWillFinish:") };
// SAFETY: a compiled `archiverDidFinish:` has this signature by convention.
static DID_FINISH: Message<Retained> = unsafe { Message::foreign("archiverDidFinish:") };

/// The entries of `+setClassName:forClass:`.
static CLASS_NAMES: Lock<NameTable> = NameTable::new_shared();

type ClassName = Option<Retained<NSString>>;
type Encoder = Instance<Archiver>;

pub fn create_archiver(class: Class, is_secure: bool) -> Result<Retained<Encoder>> {
    let archiver = Defined::of(class)?.create(Archiver::new(is_secure, None))?;
    archiver.coder.set(archiver.object().id());
    Ok(archiver)
}

fn init_archiver(receiver: &Object, state: Archiver) -> Result<Retained> {
    NS_KEYED_ARCHIVER
        .get()
        .init_state(receiver, state)?
        .coder
        .set(receiver.id());
    Ok(Retained::new(receiver))
}

fn to_archive_exception(error: DataError) -> crate::Error {
    raise("NSInvalidArchiveOperationException", error)
}

#[inline]
fn encode_with_key(
    archiver: &Archiver,
    key: Option<&Object>,
    operation: impl FnOnce(&str) -> CodingResult<()>,
) -> Result<()> {
    run_with_key(archiver, key, |key| {
        archiver.check_unfinished().and_then(|()| operation(key))
    })
}

#[inline]
fn encode_item(archiver: &Archiver, key: Option<&Object>, item: Item<'_>) -> Result<()> {
    encode_with_key(archiver, key, |key| {
        archiver.encode_item(key, item);
        Ok(())
    })
}

fn encode_unkeyed(archiver: &Archiver, object: Option<&Object>) -> Result<()> {
    archiver.run_operation(|| {
        archiver
            .check_unfinished()
            .and_then(|()| archiver.encode_object(&archiver.generate_key(), object))
    })
}

pub fn finish_archive(archiver: &Archiver) -> CodingResult<Retained<NSData>> {
    if !archiver.is_finished() && archiver.depth.current_depth() == 0 {
        archiver.send_to_delegate(&WILL_FINISH, archiver.coder())?;
    }
    let (archive, is_first) = archiver.finish_encoding()?;
    if is_first {
        if let Some(destination) = &archiver.destination {
            destination.send(&APPEND_DATA, &archive)?;
        }
        archiver.send_to_delegate(&DID_FINISH, archiver.coder())?;
    }
    Ok(archive)
}

fn finish_encoding(archiver: &Archiver) -> Result<Option<Retained<NSData>>> {
    archiver.run_operation(|| finish_archive(archiver).map(Some))
}

pub fn add_methods(class: ClassBuilder<Archiver>) -> ClassBuilder<Archiver> {
    methods! { class;
        "+archivedDataWithRootObject:requiringSecureCoding:error:" (
            class: Class, root: Option<Retained>, is_secure: bool, error: ErrorOut
        ) -> Option<Retained<NSData>> {
            store_error(archive_to_data(class, root, is_secure), Code::Unarchivable, error)?
        }
        "+archivedDataWithRootObject:" (class: Class, root: Option<Retained>) -> Retained<NSData> {
            archive_to_data(class, root, false).map_err(to_archive_exception)?
        }
        "+archiveRootObject:toFile:" (class: Class, root: Option<Retained>, path: Retained) -> bool {
            archive_to_data(class, root, false).map_err(to_archive_exception)?.send(&WRITE_TO_FILE, (path, true))?
        }
        "+setClassName:forClass:" (_: Class, name: ClassName, class: Class) {
            let name = name.map(NSString::to_string);
            CLASS_NAMES.lock().set(class.to_string(), name)
        }
        "+classNameForClass:" (_: Class, class: Class) -> ClassName {
            let name = CLASS_NAMES.read().get(&class.to_string());
            name.as_deref().map(NSString::new)
        }
        "-setClassName:forClass:" (receiver: &Encoder, name: ClassName, class: Class) {
            let name = name.map(NSString::to_string);
            receiver.class_names.borrow_mut().set(class.to_string(), name)
        }
        "-classNameForClass:" (receiver: &Encoder, class: Class) -> ClassName {
            receiver.class_names.borrow().get(&class.to_string()).as_deref().map(NSString::new)
        }
        "-delegate" (receiver: &Encoder) -> Option<Retained> { receiver.delegate() }
        "-setDelegate:" (receiver: &Encoder, delegate: Option<Retained>) { receiver.set_delegate(delegate) }
        "-init" (receiver: &Object) -> Retained { init_archiver(receiver, Archiver::new(false, None))? }
        "-initRequiringSecureCoding:" (receiver: &Object, is_secure: bool) -> Retained {
            init_archiver(receiver, Archiver::new(is_secure, None))?
        }
        "-initForWritingWithMutableData:" (receiver: &Object, data: Retained<NSMutableData>) -> Retained {
            init_archiver(receiver, Archiver::new(false, Some(data)))?
        }
        "-finishEncoding" (receiver: &Encoder) { drop(finish_encoding(receiver)?) }
        "-encodedData" (receiver: &Encoder) -> Option<Retained<NSData>> { finish_encoding(receiver)? }
        "-requiresSecureCoding" (receiver: &Encoder) -> bool { receiver.is_secure.get() }
        "-setRequiresSecureCoding:" (receiver: &Encoder, is_secure: bool) { receiver.is_secure.set(is_secure) }
        "-failWithError:" (receiver: &Encoder, error: Retained) { fail_with_error(receiver, error)? }

        "-encodeObject:" (receiver: &Encoder, object: Option<Retained>) { encode_unkeyed(receiver, object)? }
        "-encodeRootObject:" (receiver: &Encoder, object: Option<Retained>) { encode_unkeyed(receiver, object)? }
        "-encodeObject:forKey:" (receiver: &Encoder, object: Option<Retained>, key: KeyArgument) {
            encode_with_key(receiver, key, |key| receiver.encode_object(key, object))?
        }
        "-encodeConditionalObject:forKey:" (receiver: &Encoder, object: Option<Retained>, key: KeyArgument) {
            encode_with_key(receiver, key, |key| receiver.encode_conditional_object(key, object))?
        }
        "-encodeBool:forKey:" (receiver: &Encoder, flag: bool, key: KeyArgument) { encode_item(receiver, key, Item::Number(Number::Bool(flag)))? }
        "-encodeInt:forKey:" (receiver: &Encoder, value: i32, key: KeyArgument) { encode_integer(receiver, key, value.into())? }
        "-encodeInt32:forKey:" (receiver: &Encoder, value: i32, key: KeyArgument) { encode_integer(receiver, key, value.into())? }
        "-encodeInt64:forKey:" (receiver: &Encoder, value: i64, key: KeyArgument) { encode_integer(receiver, key, value)? }
        "-encodeInteger:forKey:" (receiver: &Encoder, value: i64, key: KeyArgument) { encode_integer(receiver, key, value)? }
        "-encodeFloat:forKey:" (receiver: &Encoder, value: f32, key: KeyArgument) { encode_item(receiver, key, Item::Number(Number::Float(value)))? }
        "-encodeDouble:forKey:" (receiver: &Encoder, value: f64, key: KeyArgument) { encode_item(receiver, key, Item::Number(Number::Double(value)))? }
        "-encodeBytes:length:forKey:" (receiver: &Encoder, start: *const u8, length: usize, key: KeyArgument) {
            // SAFETY: the caller guarantees that a non-null `start` points to `length` readable
            // bytes.
            let bytes = (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, length) });
            encode_item(receiver, key, bytes.map_or(Item::Nil, Item::Bytes))?
        }
    }
}

#[inline]
fn encode_integer(archiver: &Archiver, key: Option<&Object>, value: i64) -> Result<()> {
    encode_item(archiver, key, Item::Number(Number::Int(value)))
}
