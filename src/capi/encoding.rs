//! `encoding.h`.
//!
//! These functions cannot return an error, and callers size buffers from their results, so a
//! malformed encoding aborts the process with an error message.

use std::alloc::Layout;
use std::ffi::{CStr, c_char, c_uint};
use std::mem::MaybeUninit;
use std::ptr;

use super::CStrArg;
use crate::diagnostics::abort_with_message;
use crate::encoding::{Error, Fields, Kind, Qualifier, Type};

fn abort_on_invalid_encoding(encoding: &[u8], error: Error) -> ! {
    abort_with_message(format_args!(
        "cannot use type encoding `{}`: {error}",
        encoding.escape_ascii()
    ))
}

/// Returns the first type in `encoding` (`None` if clang omitted it) and the remaining bytes.
fn parse_first_type(encoding: &[u8]) -> (Option<Type<'_>>, &[u8]) {
    // Callers that step through a struct manually may pass a pointer to a quoted field name.
    let after_quote = encoding.strip_prefix(b"\"");
    let encoding = after_quote
        .and_then(|quoted| quoted.splitn(2, |&byte| byte == b'"').nth(1))
        .unwrap_or(encoding);
    if encoding.first().is_none_or(u8::is_ascii_digit) {
        return (None, encoding);
    }
    let (ty, rest) = Type::parse_prefix(encoding)
        .unwrap_or_else(|error| abort_on_invalid_encoding(encoding, error));
    (Some(ty), rest)
}

/// Applies `select` to the layout of the first type in `encoding`, or returns 0 for NULL.
/// A type of unknown size is treated as `void`.
fn query_layout(encoding: CStrArg<'_>, select: impl FnOnce(Layout) -> usize) -> usize {
    let Some(encoding) = encoding.get().map(CStr::to_bytes) else {
        return 0;
    };
    select(match parse_first_type(encoding).0.map(Type::layout) {
        Some(Ok(layout)) => layout,
        None | Some(Err(Error::Unsized)) => Layout::new::<()>(),
        Some(Err(error)) => abort_on_invalid_encoding(encoding, error),
    })
}

/// Returns the suffix of `encoding` that `select_suffix` returns, or NULL for NULL.
fn skip_prefix(encoding: CStrArg<'_>, select_suffix: impl FnOnce(&[u8]) -> &[u8]) -> *const c_char {
    encoding.get().map_or(ptr::null(), |encoding| {
        select_suffix(encoding.to_bytes()).as_ptr().cast()
    })
}

#[unsafe(no_mangle)]
extern "C" fn objc_sizeof_type(encoding: CStrArg<'_>) -> usize {
    query_layout(encoding, |layout| layout.size())
}

#[unsafe(no_mangle)]
extern "C" fn objc_alignof_type(encoding: CStrArg<'_>) -> usize {
    query_layout(encoding, |layout| layout.align())
}

#[unsafe(no_mangle)]
extern "C" fn objc_aligned_size(encoding: CStrArg<'_>) -> usize {
    query_layout(encoding, |layout| layout.pad_to_align().size())
}

#[unsafe(no_mangle)]
extern "C" fn objc_promoted_size(encoding: CStrArg<'_>) -> usize {
    query_layout(encoding, |layout| {
        layout.size().next_multiple_of(size_of::<usize>())
    })
}

#[unsafe(no_mangle)]
extern "C" fn objc_skip_type_qualifiers(encoding: CStrArg<'_>) -> *const c_char {
    skip_prefix(encoding, |encoding| {
        &encoding[Qualifier::leading(encoding).count()..]
    })
}

#[unsafe(no_mangle)]
extern "C" fn objc_skip_typespec(encoding: CStrArg<'_>) -> *const c_char {
    skip_prefix(encoding, |encoding| parse_first_type(encoding).1)
}

/// Specific to GCC's runtime.
#[unsafe(no_mangle)]
extern "C" fn objc_skip_offset(encoding: CStrArg<'_>) -> *const c_char {
    skip_prefix(encoding, crate::encoding::skip_frame_offset)
}

#[unsafe(no_mangle)]
extern "C" fn objc_skip_argspec(encoding: CStrArg<'_>) -> *const c_char {
    skip_prefix(encoding, |encoding| {
        crate::encoding::skip_frame_offset(parse_first_type(encoding).1)
    })
}

#[unsafe(no_mangle)]
extern "C" fn objc_get_type_qualifiers(encoding: CStrArg<'_>) -> c_uint {
    let flag = |qualifier| match qualifier {
        Qualifier::Const | Qualifier::In => 0x01,
        Qualifier::Out => 0x02,
        Qualifier::InOut => 0x03,
        Qualifier::ByCopy => 0x04,
        Qualifier::ByRef => 0x08,
        Qualifier::OneWay => 0x10,
        Qualifier::GcInvisible => 0x20,
        Qualifier::Atomic => 0,
    };
    let qualifiers = Qualifier::leading(encoding.get().unwrap_or_default().to_bytes());
    qualifiers.fold(0, |flags, qualifier| flags | flag(qualifier))
}

/// The contents of a `struct objc_struct_layout`, which callers allocate but treat as opaque.
#[repr(C)]
struct LayoutCursor<'a> {
    /// The encoding from the current member (initially the first) to the end of the fields.
    rest: &'a [u8],
    /// The bit offset at which the preceding members end.
    end_bit: usize,
    /// Size and alignment of the whole record; zero if unknown or too large for these fields.
    size: c_uint,
    align: u16,
    is_union: bool,
    is_started: bool,
}

const _: () =
    assert!(size_of::<LayoutCursor<'_>>() == 3 * size_of::<usize>() + 2 * size_of::<c_uint>());

impl<'a> LayoutCursor<'a> {
    fn fields(&self) -> Fields<'a> {
        Fields::from_saved_state(self.rest, self.is_union, self.end_bit)
    }

    fn save_position(&mut self, fields: &Fields<'a>) {
        (self.rest, self.end_bit) = fields
            .save_state()
            .unwrap_or_else(|| abort_on_invalid_encoding(self.rest, Error::Unsized));
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_layout_structure<'a>(
    encoding: CStrArg<'a>,
    cursor: Option<&mut MaybeUninit<LayoutCursor<'a>>>,
) {
    let Some(cursor) = cursor else { return };
    let cursor = cursor.write(LayoutCursor {
        rest: b"",
        end_bit: 0,
        size: 0,
        align: 0,
        is_union: false,
        is_started: false,
    });
    let ty = encoding
        .get()
        .and_then(|encoding| parse_first_type(encoding.to_bytes()).0);
    if let Some(Kind::Record(record)) = ty.map(Type::kind)
        && let Some(fields) = record.fields()
    {
        cursor.is_union = record.is_union();
        cursor.save_position(&fields);
        let narrow = |layout: Layout| {
            layout
                .size()
                .try_into()
                .ok()
                .zip(layout.align().try_into().ok())
        };
        (cursor.size, cursor.align) = ty
            .and_then(|ty| narrow(ty.layout().ok()?))
            .unwrap_or_default();
    }
}

/// Specific to GCC's runtime.
#[unsafe(no_mangle)]
extern "C" fn objc_layout_finish_structure(
    cursor: Option<&LayoutCursor<'_>>,
    size: Option<&mut MaybeUninit<c_uint>>,
    align: Option<&mut MaybeUninit<c_uint>>,
) {
    size.map(|output| output.write(cursor.map_or(0, |cursor| cursor.size)));
    align.map(|output| output.write(cursor.map_or(0, |cursor| cursor.align.into())));
}

#[unsafe(no_mangle)]
extern "C" fn objc_layout_structure_next_member(cursor: Option<&mut LayoutCursor<'_>>) -> bool {
    let Some(cursor) = cursor else { return false };
    if cursor.is_started {
        let mut fields = cursor.fields();
        fields.next();
        cursor.save_position(&fields);
    }
    cursor.is_started = true;
    !cursor.rest.is_empty()
}

#[unsafe(no_mangle)]
extern "C" fn objc_layout_structure_get_info(
    cursor: Option<&LayoutCursor<'_>>,
    offset: Option<&mut MaybeUninit<c_uint>>,
    align: Option<&mut MaybeUninit<c_uint>>,
    ty: Option<&mut MaybeUninit<*const c_char>>,
) {
    let member = cursor.and_then(|cursor| cursor.fields().next());
    let (member_offset, member_align, member_type) = member.map_or((0, 0, ptr::null()), |member| {
        let encoding = member.ty.as_bytes();
        let layout = member
            .ty
            .layout()
            .unwrap_or_else(|error| abort_on_invalid_encoding(encoding, error));
        let narrow = |bytes: Option<usize>| {
            let narrowed = bytes.and_then(|bytes| c_uint::try_from(bytes).ok());
            narrowed.unwrap_or_else(|| abort_on_invalid_encoding(encoding, Error::TooLarge))
        };
        (
            narrow(member.offset),
            narrow(Some(layout.align())),
            encoding.as_ptr().cast(),
        )
    });
    offset.map(|output| output.write(member_offset));
    align.map(|output| output.write(member_align));
    ty.map(|output| output.write(member_type));
}
