//! The primitive methods of `NSData` and `NSMutableData`.

use std::ops::Range;

use super::cluster::{ClassCluster, LENGTH};
use super::container::Container;
use super::declare::{require_non_nil, slice_from_c_array};
use super::{NSData, NSRange};
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::kvo::KvoSubclass;
use crate::{Class, Message, Object, Result, Retained, Sel};

// SAFETY: a compiled `bytes` has this signature by convention.
static BYTES: Message<(), *const ()> = unsafe { Message::foreign("bytes") };
// SAFETY: a compiled `mutableBytes` has this signature by convention.
static MUTABLE_BYTES: Message<(), *mut ()> = unsafe { Message::foreign("mutableBytes") };
// SAFETY: a compiled `setLength:` has this signature by convention.
pub static SET_LENGTH: Message<usize> = unsafe { Message::foreign("setLength:") };
// SAFETY: a compiled `initWithBytes:length:` has this signature by convention.
static INIT_WITH_BYTES: Message<(*const (), usize), Retained> =
    unsafe { Message::foreign("initWithBytes:length:") };

/// Calls `read` on the bytes that the primitives of `data` return. `read` must not run user code.
fn read_bytes<R>(data: &Object, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
    let length = data.send(&LENGTH, ())?;
    // SAFETY: `-bytes` returns null, or `-length` bytes that are valid until the next mutation.
    unsafe { slice_from_c_array(data.send(&BYTES, ())?.cast(), length) }.map(read)
}

/// Replaces the range that `select_range` computes from the length of `data` with `replacement`.
#[cold]
fn splice_bytes(
    data: &Object,
    select_range: impl FnOnce(usize) -> Result<Range<usize>>,
    replacement: &[u8],
) -> Result<()> {
    let old_length = data.send(&LENGTH, ())?;
    let range = select_range(old_length)?;
    let new_length = old_length - range.len() + replacement.len();
    if new_length > old_length {
        data.send(&SET_LENGTH, new_length)?;
    }
    if range.start < new_length {
        let (length, expected_length) = (data.send(&LENGTH, ())?, old_length.max(new_length));
        if length < expected_length {
            return Err(create_invalid_argument_error(format_args!(
                "-length is {length} after -setLength:, expected {expected_length}"
            )));
        }
        let start = std::ptr::NonNull::new(data.send(&MUTABLE_BYTES, ())?.cast::<u8>());
        let start = require_non_nil(start, "the result of -mutableBytes")?.as_ptr();
        // SAFETY: `-mutableBytes` returns as many writable bytes as the length, which is the
        // greater of the two. `replacement` is a snapshot, so it does not overlap them.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, expected_length) };
        bytes.copy_within(range.end..old_length, range.start + replacement.len());
        bytes[range.start..][..replacement.len()].copy_from_slice(replacement);
    }
    if new_length < old_length {
        data.send(&SET_LENGTH, new_length)?;
    }
    Ok(())
}

impl NSData {
    /// Calls `read`, which must not run user code or access `self`, on the bytes.
    #[inline]
    pub(super) fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        if self.has_custom_getters() {
            return read_bytes(self, read);
        }
        Ok(match self.storage() {
            Ok(storage) => storage.with_value(|bytes| read(bytes)),
            Err(_) => read(&[]),
        })
    }

    /// Appends the `length` bytes at `start`, which may be the receiver's own.
    ///
    /// # Safety
    ///
    /// `start` is null, or points to `length` readable bytes.
    #[inline]
    pub(super) unsafe fn append_raw(&self, start: *const u8, length: usize) -> Result<()> {
        // SAFETY: the caller guarantees `length` bytes at `start`. If they are the receiver's own,
        // the slice is not used once the mutation begins.
        let get_suffix = || unsafe { slice_from_c_array(start, length) };
        let Some(storage) = self.storage_for_mutation()? else {
            return Self::add_with_primitives(self, &get_suffix()?.to_vec());
        };
        storage.mutate(|bytes| {
            match start.addr().wrapping_sub(bytes.as_ptr().addr()) {
                offset if offset < bytes.len() => bytes.extend_from_within(
                    NSRange {
                        location: offset,
                        length,
                    }
                    .within(bytes.len())?,
                ),
                _ => bytes.extend_from_slice(get_suffix()?),
            }
            Ok(())
        })
    }

    /// Replaces the range that `select_range` computes from the length with `replacement`.
    #[inline]
    pub(super) fn splice(
        &self,
        select_range: impl FnOnce(usize) -> Result<Range<usize>>,
        replacement: &[u8],
    ) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            return splice_bytes(self, select_range, replacement);
        };
        storage.mutate(|bytes| {
            match select_range(bytes.len())? {
                range if range.start == bytes.len() => bytes.extend_from_slice(replacement),
                range if range.len() == replacement.len() => {
                    bytes[range].copy_from_slice(replacement)
                }
                range => drop(bytes.splice(range, replacement.iter().copied())),
            }
            Ok(())
        })
    }
}

impl ClassCluster for NSData {
    /// Ignores the overrides of a KVO subclass, so that observed data keeps using its lock.
    fn is_overridden(class: Class, sel: Sel) -> bool {
        let find_owner = |class: Class| class.method(sel).map(|method| method.owner());
        let class = KvoSubclass::find_in_superclass_chain(class)
            .filter(|subclass| find_owner(class) == Some(subclass.class))
            .map_or(class, |subclass| subclass.original);
        find_owner(class).is_some_and(|owner| {
            !Self::is_builtin_class(owner) && !Self::mutable_class().is_subclass_of(owner)
        })
    }

    fn size_selector() -> Sel {
        LENGTH.sel()
    }

    fn getter_selectors() -> impl IntoIterator<Item = Sel> {
        [BYTES.sel()]
    }

    fn mutator_selectors() -> impl IntoIterator<Item = Sel> {
        [MUTABLE_BYTES.sel(), SET_LENGTH.sel()]
    }

    fn designated_initializer() -> Sel {
        INIT_WITH_BYTES.sel()
    }

    fn create_empty_value() -> Vec<u8> {
        Vec::new()
    }

    #[inline]
    fn get_size(bytes: &Vec<u8>) -> usize {
        bytes.len()
    }

    fn send_designated_initializer(receiver: &Object, bytes: &Vec<u8>) -> Result<Retained> {
        receiver.send(&INIT_WITH_BYTES, (bytes.as_ptr().cast(), bytes.len()))
    }

    fn read_with_primitives(receiver: &Object) -> Result<Vec<u8>> {
        read_bytes(receiver, <[u8]>::to_vec)
    }

    fn add_with_primitives(receiver: &Object, bytes: &Vec<u8>) -> Result<()> {
        splice_bytes(receiver, |length| Ok(length..length), bytes)
    }
}
