//! `NSData` and `NSMutableData`.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::cluster::{ClassCluster, LENGTH, unwrap_or_unwind};
use super::container::Container;
use super::cow_storage::{CowStorage, View};
use super::data_primitives::SET_LENGTH;
use super::declare::{copy_to_buffer, require_non_nil, slice_from_c_array};
use super::equality::compute_seeded_hash;
use super::file::{self, ErrorOut};
use super::{NSRange, NSString, range};
use crate::foundation::declare::intern_protocol;
use crate::foundation::exception::{create_invalid_argument_error, raise};
use crate::foundation::object::{NS_OBJECT, Zone};
use crate::{Class, Object, Result, Retained};

class!(static NS_DATA: CowStorage<Vec<u8>> = "NSData");
class!(static NS_MUTABLE_DATA: () = "NSMutableData");

/// `NSDataWritingAtomic`, and `NSDataBase64DecodingIgnoreUnknownCharacters`.
const OPTION_BIT_0: usize = 1;
/// `NSDataWritingWithoutOverwriting`.
const WITHOUT_OVERWRITING: usize = 2;

object_type! {
    /// A byte buffer.
    NSData: Object = NS_DATA
}

object_type! {
    /// A mutable byte buffer.
    NSMutableData: NSData = NS_MUTABLE_DATA
}

// SAFETY: the storage is immutable or protected by a lock.
unsafe impl Sync for NSData {}
// SAFETY: the storage is protected by a lock.
unsafe impl Sync for NSMutableData {}

container!(NSData = NS_DATA, with_storage Vec<u8>, mutable as NSMutableData = NS_MUTABLE_DATA);

impl NSData {
    /// Creates an immutable data object that contains `bytes`.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Retained<NSData> {
        Self::new_immutable(bytes.into())
    }

    /// Returns a snapshot of the bytes.
    pub fn bytes(&self) -> View<'_, Vec<u8>> {
        static EMPTY: CowStorage<Vec<u8>> = CowStorage::Immutable(Vec::new());
        if self.has_custom_getters() {
            return unwrap_or_unwind(self.read_contents());
        }
        self.storage().unwrap_or(&EMPTY).snapshot()
    }

    fn equals(&self, other: Option<&Object>) -> bool {
        other
            .and_then(NSData::of)
            .is_some_and(|other| *self.bytes() == *other.bytes())
    }
}

impl NSMutableData {
    /// Creates a mutable data object that initially contains `bytes`.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Retained<NSMutableData> {
        NSData::new_mutable(bytes.into())
    }

    /// Appends `suffix`.
    pub fn append(&self, suffix: &[u8]) -> Result<()> {
        self.splice(|length| Ok(length..length), suffix)
    }

    /// Replaces the bytes in `range` with `replacement`, which may have a different length.
    pub fn replace(&self, range: NSRange, replacement: &[u8]) -> Result<()> {
        self.splice(|length| range.within(length), replacement)
    }
}

/// Truncates or zero-extends `bytes` to `length`.
fn resize_bytes(bytes: &mut Vec<u8>, length: usize) -> Result<()> {
    let reserved = bytes.try_reserve(length.saturating_sub(bytes.len()));
    reserved.map_err(|_| {
        raise(
            "NSMallocException",
            format_args!("cannot allocate {length} bytes"),
        )
    })?;
    bytes.resize(length, 0);
    Ok(())
}

/// Formats `bytes` in hexadecimal, for example `<01020304 05>`.
pub fn format_hex(bytes: &[u8]) -> String {
    let mut text = String::from("<");
    for (index, byte) in bytes.iter().enumerate() {
        let separator = if index % 4 == 0 && index != 0 {
            " "
        } else {
            ""
        };
        write!(text, "{separator}{byte:02x}").expect("writing to a String cannot fail");
    }
    text + ">"
}

fn decode_base64(text: &NSString, options: usize) -> Option<Vec<u8>> {
    let mut text = text.to_string();
    if options & OPTION_BIT_0 != 0 {
        text.retain(|character| character.is_ascii_alphanumeric() || "+/=".contains(character));
    }
    BASE64_STANDARD.decode(text).ok()
}

pub fn define_classes() -> Result<()> {
    NS_DATA.define_class(NS_OBJECT.class(), |class| {
        let class = class.adopt(intern_protocol(c"NSCopying")).adopt(intern_protocol(c"NSMutableCopying"));
        let class = constructors! { class, NSData;
            "+dataWithData:" "-initWithData:" (data: Option<Retained<NSData>>) {
                data.map_or_else(Vec::new, |data| data.bytes().clone())
            }
            "+dataWithContentsOfFile:" "-initWithContentsOfFile:" (path: Option<Retained<NSString>>) {
                let Ok(bytes) = file::read_file(path) else { return Ok(None) };
                bytes
            }
            "+dataWithContentsOfFile:options:error:" "-initWithContentsOfFile:options:error:"
            (path: Option<Retained<NSString>>, _: usize, error: ErrorOut) {
                let Some(bytes) = file::report_error(file::read_file(path), error)? else { return Ok(None) };
                bytes
            }
        };
        methods! { class;
            "+data" (class: Class) -> Retained { NSData::create_instance(class, Vec::new())? }
            "-init" (receiver: &Object) -> Retained { NSData::initialize_storage(receiver, Vec::new())? }
            "+dataWithBytes:length:" (class: Class, start: *const u8, length: usize) -> Retained {
                // SAFETY: the caller passes `length` readable bytes at `start`.
                NSData::create_instance(class, unsafe { slice_from_c_array(start, length) }?.into())?
            }
            "-initWithBytes:length:" (receiver: &Object, start: *const u8, length: usize) -> Retained {
                // SAFETY: the caller passes `length` readable bytes at `start`.
                NSData::initialize_with_contents(receiver, unsafe { slice_from_c_array(start, length) }?.into())?
            }
            "-initWithBase64EncodedString:options:" (receiver: &Object, text: Option<Retained<NSString>>, options: usize) -> Option<Retained> {
                decode_base64(require_non_nil(text, "the Base64 string")?, options).map(|bytes| NSData::initialize_instance(receiver, bytes)).transpose()?
            }
            "-base64EncodedStringWithOptions:" (receiver: &NSData, options: usize) -> Retained<NSString> {
                if options != 0 {
                    return Err(create_invalid_argument_error(format_args!("Base64 options must be 0, not {options}: output is always one line")));
                }
                NSString::new(&BASE64_STANDARD.encode(&*receiver.bytes()))
            }
            "-length" (receiver: &NSData) -> usize { receiver.storage()?.with_value(Vec::len) }
            "-bytes" (receiver: &NSData) -> *const u8 {
                receiver.storage()?.with_value(|bytes| if bytes.is_empty() { std::ptr::null() } else { bytes.as_ptr() })
            }
            "-getBytes:length:" (receiver: &NSData, buffer: *mut u8, length: usize) {
                // SAFETY: the caller passes a `buffer` of at least `length` bytes.
                receiver.with_bytes(|bytes| unsafe { copy_to_buffer(&bytes[..length.min(bytes.len())], buffer) })??
            }
            "-getBytes:range:" (receiver: &NSData, buffer: *mut u8, range: NSRange) {
                // SAFETY: the caller passes a `buffer` of at least `range.length` bytes.
                receiver.with_bytes(|bytes| unsafe { copy_to_buffer(&bytes[range.within(bytes.len())?], buffer) })??
            }
            "-subdataWithRange:" (receiver: &NSData, range: NSRange) -> Retained<NSData> {
                NSData::new(receiver.with_bytes(|bytes| range.within(bytes.len()).map(|range| bytes[range].to_vec()))??)
            }
            "-writeToFile:atomically:" (receiver: &NSData, path: Option<Retained<NSString>>, atomically: bool) -> bool {
                file::write_file(path, &receiver.bytes(), atomically).is_ok()
            }
            "-writeToFile:options:error:" (receiver: &NSData, path: Option<Retained<NSString>>, options: usize, error: ErrorOut) -> bool {
                let result = match (options & OPTION_BIT_0 != 0, options & WITHOUT_OVERWRITING != 0) {
                    (true, true) => return Err(create_invalid_argument_error("NSDataWritingAtomic cannot be combined with NSDataWritingWithoutOverwriting")),
                    (false, true) => file::write_new_file(path, &receiver.bytes()),
                    (is_atomic, false) => file::write_file(path, &receiver.bytes(), is_atomic),
                };
                file::report_error(result, error)?.is_some()
            }
            "-isEqual:" (receiver: &NSData, other: Option<Retained>) -> bool { receiver.equals(other) }
            "-isEqualToData:" (receiver: &NSData, other: Option<Retained>) -> bool { receiver.equals(other) }
            "-hash" (receiver: &NSData) -> usize { compute_seeded_hash(&*receiver.bytes()) as usize }
            "-description" (receiver: &NSData) -> Retained<NSString> { NSString::new(&format_hex(&receiver.bytes())) }
            "-copyWithZone:" (receiver: &NSData, _: Zone) -> Retained<NSData> { receiver.to_immutable()? }
            "-mutableCopyWithZone:" (receiver: &NSData, _: Zone) -> Retained<NSMutableData> { receiver.to_mutable_copy()? }
        }
    })?;
    NS_MUTABLE_DATA.define_class(NSData::class(), |class| {
        let class = constructors! { class, NSData;
            "+dataWithLength:" "-initWithLength:" (length: usize) {
                let mut bytes = Vec::new();
                resize_bytes(&mut bytes, length)?;
                bytes
            }
        };
        methods! { class;
            "+dataWithCapacity:" (class: Class, capacity: usize) -> Retained { NSData::create_with_capacity(class, capacity, Vec::new())? }
            "-initWithCapacity:" (receiver: &Object, _: usize) -> Retained { NSData::initialize_with_capacity(receiver, Vec::new())? }
            "-mutableBytes" (receiver: &NSMutableData) -> *mut u8 {
                receiver.mutable_storage()?.mutate(|bytes| if bytes.is_empty() { std::ptr::null_mut() } else { bytes.as_mut_ptr() })
            }
            "-setLength:" (receiver: &NSMutableData, length: usize) { receiver.mutable_storage()?.mutate(|bytes| resize_bytes(bytes, length))? }
            "-increaseLengthBy:" (receiver: &NSMutableData, extra_length: usize) {
                match receiver.storage_for_mutation()? {
                    Some(storage) => storage.mutate(|bytes| resize_bytes(bytes, bytes.len().saturating_add(extra_length)))?,
                    None => receiver.send(&SET_LENGTH, receiver.send(&LENGTH, ())?.saturating_add(extra_length))?,
                }
            }
            "-setData:" (receiver: &NSMutableData, data: Option<Retained<NSData>>) {
                receiver.splice(|length| Ok(0..length), data.map(NSData::bytes).as_deref().map_or(&[], Vec::as_slice))?
            }
            "-appendData:" (receiver: &NSMutableData, data: Option<Retained<NSData>>) {
                data.map_or(Ok(()), |data| receiver.append(&data.bytes()))?
            }
            "-appendBytes:length:" (receiver: &NSMutableData, start: *const u8, length: usize) {
                // SAFETY: the caller passes `length` readable bytes at `start`.
                unsafe { receiver.append_raw(start, length) }?
            }
            // These copy first, because `start` may point into the receiver's own storage.
            "-replaceBytesInRange:withBytes:length:" (receiver: &NSMutableData, range: NSRange, start: *const u8, length: usize) {
                // SAFETY: the caller passes `length` readable bytes at `start`.
                receiver.replace(range, &Vec::from(unsafe { slice_from_c_array(start, length) }?))?
            }
            "-replaceBytesInRange:withBytes:" (receiver: &NSMutableData, range: NSRange, start: *const u8) {
                // SAFETY: the caller passes `range.length` readable bytes at `start`.
                let new = Vec::from(unsafe { slice_from_c_array(start, range.length) }?);
                receiver.splice(|length| Ok(range::check_insertion_index(range.location, length)?..length.min(range.location + new.len())), &new)?
            }
        }
    })
}
