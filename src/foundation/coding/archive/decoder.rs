//! The methods of `NSKeyedUnarchiver`.

use std::{fs, ptr};

use super::coder::{KeyArgument, fail_with_error, run_with_key};
use super::format::Item;
use super::overrides::NameTable;
use super::{Unarchiver, unarchive_array, unarchive_of_classes, unarchive_root};
use crate::ext::encoding::Integer;
use crate::ext::export::Out;
use crate::ext::thread::without_cancellation;
use crate::foundation::coding::collection::Collection;
use crate::foundation::coding::error::{Code, ErrorOut, require_argument, store_error};
use crate::foundation::coding::model::Numeric;
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::lock::Lock;
use crate::foundation::{NSData, NSString, raise};
use crate::{Class, ClassBuilder, Defined, Instance, Message, Object, Result, Retained};

class!(pub static NS_KEYED_UNARCHIVER: Unarchiver = "NSKeyedUnarchiver");

const INT32: Numeric = Numeric::Integer(Integer {
    size: 4,
    signed: true,
});
const INT64: Numeric = Numeric::Integer(Integer {
    size: 8,
    signed: true,
});

// SAFETY: a compiled `unarchiverWillFinish:` has this signature by convention.
static WILL_FINISH: Message<Retained> = unsafe { Message::foreign("unarchiverWillFinish:") };
// SAFETY: a compiled `unarchiverDidFinish:` has this signature by convention.
static DID_FINISH: Message<Retained> = unsafe { Message::foreign("unarchiverDidFinish:") };

/// The entries of `+setClass:forClassName:`.
static CLASS_NAMES: Lock<NameTable> = NameTable::new_shared();

type Decoder = Instance<Unarchiver>;

pub fn create_unarchiver(
    class: Class,
    archive: &[u8],
    is_secure: bool,
) -> CodingResult<Retained<Decoder>> {
    let unarchiver = Defined::of(class)?.create(Unarchiver::new(archive, is_secure, false)?)?;
    unarchiver.coder.set(unarchiver.object().id());
    Ok(unarchiver)
}

/// Initializes `receiver`. If `is_modern`, it requires secure coding and stores failures in
/// `-error`; otherwise it is insecure and raises exceptions.
fn init_unarchiver(
    receiver: &Object,
    data: Option<&Object>,
    is_modern: bool,
) -> CodingResult<Retained> {
    let state = Unarchiver::new(
        &require_argument::<NSData>(data, "data")?.bytes(),
        is_modern,
        !is_modern,
    )?;
    NS_KEYED_UNARCHIVER
        .get()
        .init_state(receiver, state)?
        .coder
        .set(receiver.id());
    Ok(Retained::new(receiver))
}

fn to_unarchive_exception(error: DataError) -> crate::Error {
    raise("NSInvalidUnarchiveOperationException", error)
}

#[inline]
fn decode_with_key<T: Default>(
    unarchiver: &Unarchiver,
    key: Option<&Object>,
    operation: impl FnOnce(&str) -> CodingResult<T>,
) -> Result<T> {
    run_with_key(unarchiver, key, |key| {
        unarchiver.run_with_cleanup(|| operation(key))
    })
}

/// Returns the bit pattern of the number for `key`, or zero if `key` is absent.
#[inline]
fn decode_number(unarchiver: &Unarchiver, key: Option<&Object>, numeric: Numeric) -> Result<u64> {
    decode_with_key(unarchiver, key, |key| {
        let item = unarchiver.get_item(key).transpose()?.unwrap_or(Item::Nil);
        if let Item::Number(number) = item
            && let Some(bits) = numeric.convert_to_bits(number)
        {
            return Ok(bits);
        }
        let bits = unarchiver
            .decode_item(item)
            .and_then(|value| value.map_or(Ok(0), |value| numeric.unbox_to_bits(&value)));
        bits.map_err(|error| error.with_path_prefix(key))
    })
}

/// Returns the classes in `collection`, which is a set or an array.
fn collect_classes(collection: Option<&Object>) -> CodingResult<Vec<Class>> {
    let collection = require_argument::<Object>(collection, "a set of classes")?;
    let kind = Collection::from_class(collection.class());
    let members = kind
        .ok_or_else(|| DataError::from_unexpected_type("a set of classes", collection))?
        .copy_members(collection)?;
    members
        .iter()
        .map(|member| {
            member
                .as_class()
                .ok_or_else(|| DataError::from_unexpected_type("a class", member))
        })
        .collect()
}

fn finish_decoding(unarchiver: &Unarchiver) -> CodingResult<()> {
    if !unarchiver.is_finished.replace(true) {
        for message in [&WILL_FINISH, &DID_FINISH] {
            unarchiver.send_to_delegate(message, unarchiver.coder())?;
        }
    }
    Ok(())
}

fn unarchive_root_securely(
    coder_class: Class,
    data: Option<&Object>,
    classes: CodingResult<Vec<Class>>,
    error: ErrorOut,
) -> Result<Option<Retained>> {
    let root = classes.and_then(|classes| {
        unarchive_of_classes(
            coder_class,
            &require_argument::<NSData>(data, "data")?.bytes(),
            &classes,
        )
    });
    store_error(root, Code::BadArchive, error)
}

pub fn add_methods(class: ClassBuilder<Unarchiver>) -> ClassBuilder<Unarchiver> {
    methods! { class;
        "+unarchivedObjectOfClass:fromData:error:" (
            coder_class: Class, class: Option<Class>, data: Option<Retained>, error: ErrorOut
        ) -> Option<Retained> {
            unarchive_root_securely(coder_class, data, Ok(Vec::from_iter(class)), error)?
        }
        "+unarchivedObjectOfClasses:fromData:error:" (
            coder_class: Class, classes: Option<Retained>, data: Option<Retained>, error: ErrorOut
        ) -> Option<Retained> {
            unarchive_root_securely(coder_class, data, collect_classes(classes), error)?
        }
        "+unarchivedArrayOfObjectsOfClass:fromData:error:" (
            coder_class: Class, class: Option<Class>, data: Option<Retained>, error: ErrorOut
        ) -> Option<Retained> {
            let root = require_argument::<NSData>(data, "data").and_then(|data| unarchive_array(coder_class, &data.bytes(), class));
            store_error(root, Code::BadArchive, error)?
        }
        "+unarchiveObjectWithData:" (coder_class: Class, data: Option<Retained<NSData>>) -> Option<Retained> {
            data.map_or(Ok(None), |data| unarchive_root(coder_class, &data.bytes())).map_err(to_unarchive_exception)?
        }
        "+unarchiveTopLevelObjectWithData:error:" (coder_class: Class, data: Option<Retained>, error: ErrorOut) -> Option<Retained> {
            let root = require_argument::<NSData>(data, "data").and_then(|data| unarchive_root(coder_class, &data.bytes()));
            store_error(root, Code::BadArchive, error)?.flatten()
        }
        "+unarchiveObjectWithFile:" (coder_class: Class, path: Retained<NSString>) -> Option<Retained> {
            match without_cancellation(|| fs::read(path.to_string())) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
                read => (read.map_err(DataError::new).and_then(|bytes| unarchive_root(coder_class, &bytes)))
                    .map_err(|error| to_unarchive_exception(DataError::new(format_args!("{path}: {error}"))))?,
            }
        }
        "-initForReadingFromData:error:" (receiver: &Object, data: Option<Retained>, error: ErrorOut) -> Option<Retained> {
            store_error(init_unarchiver(receiver, data, true), Code::BadArchive, error)?
        }
        "-initForReadingWithData:" (receiver: &Object, data: Option<Retained>) -> Retained {
            init_unarchiver(receiver, data, false).map_err(to_unarchive_exception)?
        }
        "-finishDecoding" (receiver: &Decoder) { receiver.run_operation(|| finish_decoding(receiver))? }
        "-requiresSecureCoding" (receiver: &Decoder) -> bool { receiver.is_secure.get() }
        "-setRequiresSecureCoding:" (receiver: &Decoder, is_secure: bool) { receiver.is_secure.set(is_secure) }
        "-decodingFailurePolicy" (receiver: &Decoder) -> isize { (!receiver.raises_exceptions.get()).into() }
        "-setDecodingFailurePolicy:" (receiver: &Decoder, policy: isize) { receiver.raises_exceptions.set(policy == 0) }
        "-failWithError:" (receiver: &Decoder, error: Retained) { fail_with_error(receiver, error)? }
        "-error" (receiver: &Decoder) -> Option<Retained> {
            receiver.failure.borrow().as_ref().map(|error| error.to_ns_error(Code::BadArchive)).transpose()?
        }
        "+setClass:forClassName:" (_: Class, class: Option<Class>, name: Retained<NSString>) {
            let name = name.to_string();
            CLASS_NAMES.lock().set(name, class.as_ref().map(Class::to_string))
        }
        "+classForClassName:" (_: Class, name: Retained<NSString>) -> Option<Class> {
            let name = name.to_string();
            let mapped_name = CLASS_NAMES.read().get(&name);
            mapped_name.and_then(|name| Class::named(&name).ok())
        }
        "-setClass:forClassName:" (receiver: &Decoder, class: Option<Class>, name: Retained<NSString>) {
            let name = name.to_string();
            receiver.class_names.borrow_mut().set(name, class.as_ref().map(Class::to_string))
        }
        "-classForClassName:" (receiver: &Decoder, name: Retained<NSString>) -> Option<Class> {
            let mapped_name = receiver.class_names.borrow().get(&name.to_string());
            mapped_name.and_then(|name| Class::named(&name).ok())
        }
        "-delegate" (receiver: &Decoder) -> Option<Retained> { receiver.delegate() }
        "-setDelegate:" (receiver: &Decoder, delegate: Option<Retained>) { receiver.set_delegate(delegate) }

        "-containsValueForKey:" (receiver: &Decoder, key: KeyArgument) -> bool {
            run_with_key(receiver, key, |key| Ok(receiver.get_item(key).is_some()))?
        }
        "-decodeObject" (receiver: &Decoder) -> Option<Retained> {
            receiver.run_operation(|| receiver.run_with_cleanup(|| receiver.decode_object(&receiver.generate_key(), None)))?
        }
        "-decodeObjectForKey:" (receiver: &Decoder, key: KeyArgument) -> Option<Retained> {
            decode_with_key(receiver, key, |key| receiver.decode_object(key, None))?
        }
        "-decodeObjectOfClass:forKey:" (receiver: &Decoder, class: Option<Class>, key: KeyArgument) -> Option<Retained> {
            decode_with_key(receiver, key, |key| receiver.decode_object(key, Some(class.as_slice())))?
        }
        "-decodeObjectOfClasses:forKey:" (receiver: &Decoder, classes: Option<Retained>, key: KeyArgument) -> Option<Retained> {
            decode_with_key(receiver, key, |key| receiver.decode_object(key, Some(&collect_classes(classes)?)))?
        }
        "-decodeBoolForKey:" (receiver: &Decoder, key: KeyArgument) -> bool { decode_number(receiver, key, Numeric::Flag)? != 0 }
        "-decodeIntForKey:" (receiver: &Decoder, key: KeyArgument) -> i32 { decode_number(receiver, key, INT32)? as i32 }
        "-decodeInt32ForKey:" (receiver: &Decoder, key: KeyArgument) -> i32 { decode_number(receiver, key, INT32)? as i32 }
        "-decodeInt64ForKey:" (receiver: &Decoder, key: KeyArgument) -> i64 { decode_number(receiver, key, INT64)? as i64 }
        "-decodeIntegerForKey:" (receiver: &Decoder, key: KeyArgument) -> i64 { decode_number(receiver, key, INT64)? as i64 }
        "-decodeFloatForKey:" (receiver: &Decoder, key: KeyArgument) -> f32 {
            f32::from_bits(decode_number(receiver, key, Numeric::Float)? as u32)
        }
        "-decodeDoubleForKey:" (receiver: &Decoder, key: KeyArgument) -> f64 {
            f64::from_bits(decode_number(receiver, key, Numeric::Double)?)
        }
        "-decodeBytesForKey:returnedLength:" (receiver: &Decoder, key: KeyArgument, length: Out<usize>) -> *const u8 {
            let bytes = run_with_key(receiver, key, |key| match receiver.get_item(key).transpose()? {
                None | Some(Item::Nil) => Ok(None),
                Some(Item::Bytes(bytes)) => Ok(Some(bytes)),
                Some(_) => Err(DataError::new("expected bytes, found an object or a number").with_path_prefix(key)),
            })?;
            length.set(bytes.map_or(0, <[u8]>::len));
            bytes.map_or(ptr::null(), <[u8]>::as_ptr)
        }
    }
}
