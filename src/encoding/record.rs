//! Structs, unions and their fields.

use super::Type;
use super::layout::RecordLayoutBuilder;
use super::parse::Parser;

/// A struct or a union.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub(super) name: &'a [u8],
    pub(super) is_union: bool,
    /// The encoded fields, which follow `=`.
    pub(super) body: Option<&'a [u8]>,
}

impl<'a> Record<'a> {
    /// Returns the tag, or `None` if the record is anonymous.
    pub fn name(self) -> Option<&'a [u8]> {
        Some(self.name).filter(|name| !matches!(name, [] | [b'?']))
    }

    /// Returns `true` for a union, and `false` for a struct.
    pub fn is_union(self) -> bool {
        self.is_union
    }

    /// Returns the fields in order, or `None` if the record is opaque.
    pub fn fields(self) -> Option<Fields<'a>> {
        Some(Fields::from_saved_state(self.body?, self.is_union, 0))
    }

    /// Returns the size of the record under `#pragma pack(max_align)`, and `true` if that misaligns
    /// a field other than a bitfield. Returns `None` if the record has no layout.
    #[cfg(feature = "ffi")]
    pub(crate) fn compute_packed_size(self, max_align: usize) -> Option<(usize, bool)> {
        let (mut builder, mut is_misaligned) = (RecordLayoutBuilder::new(self.is_union), false);
        for field in self.fields()? {
            let (kind, layout) = (field.ty.kind(), field.ty.layout().ok()?);
            let packed = super::layout::create_layout(layout.size(), layout.align().min(max_align));
            let position = builder.add_field(field.name, kind, packed.ok()?).ok()?;
            is_misaligned |= !matches!(kind, super::Kind::BitField(_))
                && !position.offset.is_multiple_of(layout.align());
        }
        Some((builder.finish().ok()?.size(), is_misaligned))
    }
}

/// One member of a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    /// Its name, if the encoding has names. Empty for an unnamed member.
    pub name: Option<&'a [u8]>,
    /// Its type.
    pub ty: Type<'a>,
    /// Its offset in bytes; for a bitfield, that of the aligned unit of its declared type in which
    /// it starts. `None` from the first field that has no layout.
    pub offset: Option<usize>,
    /// The bit offset of a bitfield relative to `offset`. Zero for any other field.
    pub shift: usize,
}

/// The fields of a [`Record`].
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    parser: Parser<'a>,
    layout_builder: Option<RecordLayoutBuilder>,
}

impl<'a> Fields<'a> {
    /// Creates an iterator over the encoded fields in `rest`, after fields that end at `end_bit`.
    pub(crate) fn from_saved_state(rest: &'a [u8], is_union: bool, end_bit: usize) -> Self {
        let mut layout_builder = RecordLayoutBuilder::new(is_union);
        layout_builder.end_bit = end_bit;
        Self {
            parser: Parser::new(rest),
            layout_builder: Some(layout_builder),
        }
    }

    /// Returns the `rest` and `end_bit` for [`from_saved_state`](Self::from_saved_state), or
    /// `None` if a field had no layout.
    pub(crate) fn save_state(&self) -> Option<(&'a [u8], usize)> {
        Some((self.parser.remaining_input(), self.layout_builder?.end_bit))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        // The encoding is validated, so an error means the end of the input.
        let (name, field) = self.parser.parse_field().ok()?;
        let position = self
            .layout_builder
            .as_mut()
            .and_then(|builder| builder.add_field(name, field.kind, field.layout.ok()?).ok());
        if position.is_none() {
            self.layout_builder = None;
        }
        Some(Field {
            name,
            ty: field.ty,
            offset: position.map(|position| position.offset),
            shift: position.map_or(0, |position| position.shift),
        })
    }
}
