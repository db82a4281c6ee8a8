//! The type, size and frame offset of an argument or a result.

use std::ffi::CString;

use crate::encoding::{Kind, Type};

/// An argument or a result. It must not outlive its [`CallInterface`](super::CallInterface).
pub struct Slot {
    pub ty: Type<'static>,
    pub kind: Kind<'static>,
    pub encoding: CString,
    pub size: usize,
    pub mismatch: Option<SizeMismatch>,
    /// The byte offset in a [`Frame`](super::Frame).
    pub(super) offset: usize,
}

/// The reason that an argument's size differs between the frame offsets and its encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SizeMismatch {
    /// A 64-bit enum with no fixed type, which clang encodes as `int`.
    WideEnum,
    /// A packed record that is passed like the unpacked one.
    NoTailPadding,
    /// A record that is passed by size alone, because it is large or has a misaligned field.
    Unclassified,
    /// A struct of one word with `aligned(16)`.
    OverAligned,
    /// Several layouts have this size, and they are passed differently.
    Ambiguous,
}

impl Slot {
    /// Creates the slot for `ty`, which must have a layout. `declared_size` is the size that the
    /// frame offsets imply.
    pub(super) fn new(ty: Type<'static>, declared_size: Option<usize>, offset: usize) -> Slot {
        let encoding = CString::new(ty.as_bytes()).expect("a C string has no interior NUL");
        let encoded_size = ty.layout().expect("the caller validated `ty`").size();
        let declared_size = declared_size.unwrap_or(encoded_size);
        let mismatch = find_size_mismatch(ty, encoded_size, declared_size);
        let ty = match mismatch {
            Some(SizeMismatch::WideEnum) => Type::parse(b"q").expect("`q` is a valid encoding"),
            _ => ty,
        };
        Slot {
            ty,
            kind: ty.kind(),
            encoding,
            size: mismatch.map_or(encoded_size, |_| declared_size),
            mismatch,
            offset,
        }
    }

    /// Returns `true` if the value is reference-counted: an object or a block.
    pub fn is_object(&self) -> bool {
        matches!(self.kind, Kind::Object(_) | Kind::Block(_))
    }

    /// Returns `true` if the value has the layout that `ty` describes.
    pub fn has_encoded_layout(&self) -> bool {
        matches!(self.mismatch, None | Some(SizeMismatch::WideEnum))
    }

    /// Returns `true` if the value may be a 64-bit enum. Nothing records the size of a result, so
    /// such a result is passed as a whole register.
    pub(super) fn may_be_wide_enum(&self) -> bool {
        matches!(self.kind, Kind::Integer(integer) if integer.size == 4 && integer.signed)
    }
}

fn find_size_mismatch(
    ty: Type<'_>,
    encoded_size: usize,
    declared_size: usize,
) -> Option<SizeMismatch> {
    let record = match ty.kind() {
        // An empty C++ class has size 1, and is not passed.
        _ if declared_size == encoded_size || (encoded_size, declared_size) == (0, 1) => {
            return None;
        }
        Kind::Record(record) => record,
        _ => return (declared_size == 8).then_some(SizeMismatch::WideEnum),
    };
    let packing = [1, 2, 4, 8]
        .into_iter()
        .filter_map(|max_align| record.compute_packed_size(max_align))
        .find(|&(size, _)| size == declared_size);
    let is_one_word = encoded_size == 8 && record.fields()?.count() == 1;
    Some(match (packing, declared_size) {
        (Some((_, false)), ..=16) => SizeMismatch::NoTailPadding,
        (Some(_), _) => SizeMismatch::Unclassified,
        (None, 16) if is_one_word => SizeMismatch::OverAligned,
        // This size rules out an alignment above 8.
        (None, 17..) if !declared_size.is_multiple_of(16) => SizeMismatch::Unclassified,
        // No struct with these fields is this small, so the offsets were written by hand.
        (None, _) if declared_size < compute_min_size(ty) => return None,
        (None, _) => SizeMismatch::Ambiguous,
    })
}

/// Returns a lower bound of the size of any type with the encoding `ty`.
fn compute_min_size(ty: Type<'_>) -> usize {
    match ty.kind() {
        Kind::Record(record) => {
            let fields = record.fields().into_iter().flatten();
            let sizes = fields.map(|field| compute_min_size(field.ty));
            match record.is_union() {
                true => sizes.max().unwrap_or(0),
                false => sizes.sum(),
            }
        }
        Kind::Array { len, element } => len * compute_min_size(element),
        Kind::BitField(bits) => bits.width / 8,
        // A packed enum is encoded as `int`.
        Kind::Integer(integer) if integer.size == 4 && integer.signed => 1,
        _ => ty.layout().map_or(0, |layout| layout.size()),
    }
}
