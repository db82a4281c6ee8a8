//! Sizes, alignments and offsets, by the C rules of 64-bit Linux.

use std::alloc::Layout;

use super::{BitField, Error, Float, Kind};

pub(super) const POINTER: Layout = Layout::new::<*const ()>();

/// The largest type that clang pads and aligns for atomic instructions.
const MAX_PROMOTED_ATOMIC: usize = 16;

pub(super) fn create_layout(size: usize, align: usize) -> Result<Layout, Error> {
    Layout::from_size_align(size, align).map_err(|_| Error::TooLarge)
}

/// Returns the layout of a `kind` that contains no other type by value.
pub(super) fn compute_leaf_layout(kind: Kind<'_>) -> Result<Layout, Error> {
    let size = match kind {
        Kind::Void => return Ok(Layout::new::<()>()),
        Kind::Bool => 1,
        Kind::Integer(integer)
        | Kind::BitField(BitField {
            storage: integer, ..
        }) => integer.size,
        Kind::Float(Float::Single) => 4,
        Kind::Float(Float::Double) => 8,
        Kind::Float(Float::LongDouble) => 16,
        Kind::CString
        | Kind::Object(_)
        | Kind::Block(_)
        | Kind::Class
        | Kind::Selector
        | Kind::Pointer(_) => return Ok(POINTER),
        _ => return Err(Error::Unsized),
    };
    create_layout(size, size)
}

pub(super) fn compute_array_layout(element: Layout, len: usize) -> Result<Layout, Error> {
    create_layout(
        element.size().checked_mul(len).ok_or(Error::TooLarge)?,
        element.align(),
    )
}

pub(super) fn compute_atomic_layout(base_layout: Layout) -> Result<Layout, Error> {
    if base_layout.size() > MAX_PROMOTED_ATOMIC {
        return Ok(base_layout);
    }
    let size = base_layout.size().next_power_of_two();
    create_layout(size, size)
}

/// The position of a field in its record: a byte offset and a bit shift.
#[derive(Clone, Copy, Debug)]
pub(super) struct FieldPosition {
    pub offset: usize,
    pub shift: usize,
}

/// Computes the layout of one record, one field at a time.
#[derive(Clone, Copy, Debug)]
pub(super) struct RecordLayoutBuilder {
    is_union: bool,
    /// The bit offset of the end of the fields added so far.
    pub end_bit: usize,
    align: usize,
}

impl RecordLayoutBuilder {
    pub fn new(is_union: bool) -> Self {
        Self {
            is_union,
            end_bit: 0,
            align: 1,
        }
    }

    pub fn add_field(
        &mut self,
        name: Option<&[u8]>,
        kind: Kind<'_>,
        layout: Layout,
    ) -> Result<FieldPosition, Error> {
        let next_free_bit = if self.is_union { 0 } else { self.end_bit };
        let unit = bytes_to_bits(layout.align())?;
        let aligned = next_free_bit
            .checked_next_multiple_of(unit)
            .ok_or(Error::TooLarge)?;
        let (start, width, aligns_record) = match kind {
            Kind::BitField(BitField {
                position, width, ..
            }) => {
                let fits = width != 0 && next_free_bit % unit + width <= unit;
                let start = position.unwrap_or(if fits { next_free_bit } else { aligned });
                // The x86-64 ABI excludes unnamed bitfields from a record's alignment.
                let unnamed = width == 0 || name.is_some_and(<[u8]>::is_empty);
                (start, width, !(unnamed && cfg!(target_arch = "x86_64")))
            }
            _ => (aligned, bytes_to_bits(layout.size())?, true),
        };
        self.end_bit = self
            .end_bit
            .max(start.checked_add(width).ok_or(Error::TooLarge)?);
        if aligns_record {
            self.align = self.align.max(layout.align());
        }
        let shift = start % unit;
        Ok(FieldPosition {
            offset: (start - shift) / 8,
            shift,
        })
    }

    pub fn finish(self) -> Result<Layout, Error> {
        Ok(create_layout(self.end_bit.div_ceil(8), self.align)?.pad_to_align())
    }
}

fn bytes_to_bits(bytes: usize) -> Result<usize, Error> {
    bytes.checked_mul(8).ok_or(Error::TooLarge)
}
