//! Ivars that are bit-fields.
//!
//! Their metadata has no flag, width or bit position: only the declared type and the offset of the
//! byte with the first bit. So they are recognized by overlap or misalignment, and accessed as whole
//! bytes.

use std::ops::Range;
use std::slice;

use crate::ext::encoding::{Kind, Type};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::{NSArray, NSData, NSString};
use crate::{Class, Ivar, Object, Retained};

/// Consecutive bit-fields that may share bytes.
pub struct BitFieldRun {
    /// The indices of its ivars in the slice that [`find_runs`] received.
    pub indices: Range<usize>,
    /// The offsets of the bytes that belong to no other ivar.
    pub bytes: Range<usize>,
}

fn is_bit_field(ivar: &Ivar, previous: Option<&Ivar>, next_offset: usize) -> bool {
    let size = match Type::parse(ivar.types().to_bytes()).map(Type::kind) {
        Ok(Kind::Integer(integer)) => integer.size,
        Ok(Kind::Bool) => 1,
        _ => return false,
    };
    // The loader truncates the size of the last ivar to the end of the instance.
    let is_truncated = ivar.size < size.min(ivar.align);
    is_truncated
        || ivar.offset() + ivar.size > next_offset
        || !ivar
            .offset()
            .is_multiple_of(ivar.align.min(ivar.size).max(1))
        || previous.is_some_and(|previous| previous.size > 0 && previous.offset() == ivar.offset())
}

/// Returns the runs in `ivars`, which are all the named ivars of `class`, ordered by offset.
pub fn find_runs(class: Class, ivars: &[&Ivar]) -> Vec<BitFieldRun> {
    let mut runs = Vec::<BitFieldRun>::new();
    for (index, ivar) in ivars.iter().enumerate() {
        let previous = index.checked_sub(1).map(|previous| ivars[previous]);
        let next_offset =
            (ivars.get(index + 1)).map_or(class.instance_size(), |next| next.offset());
        if !is_bit_field(ivar, previous, next_offset) {
            continue;
        }
        let end = next_offset.min(ivar.offset() + ivar.size);
        match runs.last_mut() {
            Some(run) if run.indices.end == index && run.bytes.end == ivar.offset() => {
                (run.indices.end, run.bytes.end) = (index + 1, end);
            }
            _ => runs.push(BitFieldRun {
                indices: index..index + 1,
                bytes: ivar.offset()..end,
            }),
        }
    }
    runs
}

/// The bytes of a run, which are archived together with a description of its layout.
pub struct PackedBits {
    /// The archive key, which differs from the name of any one bit-field.
    pub key: Box<str>,
    /// The name, type and relative offset of each bit-field.
    layout: String,
    bytes: Range<usize>,
}

impl PackedBits {
    pub fn new(ivars: &[&Ivar], bytes: Range<usize>) -> Self {
        let describe = |ivar: &&Ivar| {
            let (name, types) = (
                ivar.name().to_string_lossy(),
                ivar.types().to_string_lossy(),
            );
            format!("{name}:{types}{}", ivar.offset() - bytes.start)
        };
        Self {
            key: format!("${}", ivars[0].name().to_string_lossy()).into(),
            layout: Vec::from_iter(ivars.iter().map(describe)).join(" "),
            bytes,
        }
    }

    fn locate_bytes(&self, model: &Object) -> *mut u8 {
        model.id().0.wrapping_byte_add(self.bytes.start).cast()
    }

    /// # Safety
    ///
    /// `model` has the ivars of the run, and they are not mutated while the result is in use.
    pub unsafe fn get_bytes<'a>(&self, model: &'a Object) -> &'a [u8] {
        // SAFETY: the bytes are inside `model`, and are not mutated.
        unsafe { slice::from_raw_parts(self.locate_bytes(model), self.bytes.len()) }
    }

    /// Returns an array of the layout and `bytes`.
    pub fn encode_bytes(&self, bytes: &[u8]) -> Retained {
        let layout = Retained::erase(NSString::new(&self.layout));
        Retained::erase(NSArray::new([layout, Retained::erase(NSData::new(bytes))]))
    }

    /// Stores a result of [`Self::encode_bytes`] in `model`.
    ///
    /// # Safety
    ///
    /// `model` has the ivars of the run, and no other thread accesses them.
    pub unsafe fn decode_into(&self, model: &Object, value: &Object) -> CodingResult<()> {
        let items = value.cast::<NSArray>()?.items()?;
        let [layout, data] = &items.to_vec()[..] else {
            return Err(DataError::from_unexpected_type("a layout and bytes", value));
        };
        let (layout, bytes) = (layout.cast::<NSString>()?, data.cast::<NSData>()?.bytes());
        // The padding after the last bit-field depends on the next ivar.
        let (stored, excess) = bytes.split_at(bytes.len().min(self.bytes.len()));
        if *layout != *self.layout || excess.iter().any(|&byte| byte != 0) {
            return Err(DataError::new(format_args!(
                "the archive has the bit-fields `{layout}`, which do not fit `{}`",
                self.layout
            )));
        }
        // SAFETY: `stored` is no longer than the run, which is inside `model`.
        unsafe { (self.locate_bytes(model)).copy_from(stored.as_ptr(), stored.len()) };
        Ok(())
    }
}
