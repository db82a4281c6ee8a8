//! Accessors for the components of method signatures and property attributes.
//!
//! A method whose type encoding is missing or malformed has no return type and no arguments.

use std::ffi::{c_char, c_uint};
use std::ptr;

use super::{CStrArg, OutCount};
use crate::abi::is_gcc;
use crate::class::{Method, Property};
use crate::encoding::attributes::{self, Attribute};
use crate::encoding::{Signature, Type};

fn parse_signature(method: Option<&Method>) -> Option<Signature<'_>> {
    Signature::parse(method?.types().to_bytes()).ok()
}

fn parse_return_type(method: Option<&Method>) -> Option<&[u8]> {
    Some(parse_signature(method)?.return_type().as_bytes())
}

fn parse_argument_type(method: Option<&Method>, index: c_uint) -> Option<&[u8]> {
    parse_signature(method)?
        .arguments()
        .nth(index as usize)
        .map(Type::as_bytes)
}

/// Copies `bytes` to a string that the C caller must `free`. Returns NULL for `None`.
fn copy_to_c_string(bytes: Option<&[u8]>) -> *mut c_char {
    // SAFETY: `strndup` reads at most `bytes.len()` bytes.
    bytes.map_or(ptr::null_mut(), |bytes| unsafe {
        libc::strndup(bytes.as_ptr().cast(), bytes.len())
    })
}

/// Copies as `strncpy` does: the rest of the buffer is zeroed, and a full one is not terminated.
///
/// # Safety
///
/// `buffer` is NULL or writable for `size` bytes.
unsafe fn copy_to_buffer(bytes: Option<&[u8]>, buffer: *mut u8, size: usize) {
    let bytes = bytes.unwrap_or_default();
    if !buffer.is_null() {
        // SAFETY: `buffer` is writable for `size` bytes, and neither write exceeds `size`.
        unsafe {
            buffer.write_bytes(0, size);
            buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len().min(size));
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn method_getNumberOfArguments(method: Option<&Method>) -> c_uint {
    parse_signature(method).map_or(0, |signature| signature.arguments().count() as c_uint)
}

#[unsafe(no_mangle)]
extern "C" fn method_get_number_of_arguments(method: Option<&Method>) -> c_uint {
    method_getNumberOfArguments(method)
}

/// Like [`copy_to_c_string`], but under GCC's ABI a missing type is an empty string.
fn copy_type_encoding(encoding: Option<&[u8]>) -> *mut c_char {
    copy_to_c_string(encoding.or(is_gcc().then_some(b"")))
}

#[unsafe(no_mangle)]
extern "C" fn method_copyReturnType(method: Option<&Method>) -> *mut c_char {
    copy_type_encoding(parse_return_type(method))
}

#[unsafe(no_mangle)]
extern "C" fn method_copyArgumentType(method: Option<&Method>, index: c_uint) -> *mut c_char {
    copy_type_encoding(parse_argument_type(method, index))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn method_getReturnType(method: Option<&Method>, buffer: *mut u8, size: usize) {
    // SAFETY: `buffer` is NULL or writable for `size` bytes.
    unsafe { copy_to_buffer(parse_return_type(method), buffer, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn method_getArgumentType(
    method: Option<&Method>,
    index: c_uint,
    buffer: *mut u8,
    size: usize,
) {
    // SAFETY: `buffer` is NULL or writable for `size` bytes.
    unsafe { copy_to_buffer(parse_argument_type(method, index), buffer, size) }
}

#[unsafe(no_mangle)]
extern "C" fn property_copyAttributeValue(
    property: Option<&Property>,
    name: CStrArg<'_>,
) -> *mut c_char {
    copy_to_c_string(property.zip(name.get()).and_then(|(property, name)| {
        attributes::value(property.attributes().to_bytes(), name.to_bytes())
    }))
}

/// Returns one allocation, so that one `free` releases it: the pairs, a pair of NULLs, then the
/// strings.
#[unsafe(no_mangle)]
extern "C" fn property_copyAttributeList(
    property: Option<&Property>,
    count: OutCount<'_>,
) -> *mut *mut u8 {
    let encoded = property.map(Property::attributes).unwrap_or_default();
    let strings: Vec<_> = attributes::parse(encoded.to_bytes())
        .flat_map(|Attribute { name, value }| [name, value])
        .collect();
    let table_size = (strings.len() + 2) * size_of::<*mut u8>();
    let strings_size: usize = strings.iter().map(|string| string.len() + 1).sum();
    let table: *mut *mut u8 = match strings.len() {
        0 => ptr::null_mut(),
        // SAFETY: `calloc` has no preconditions.
        _ => unsafe { libc::calloc(1, table_size + strings_size) }.cast(),
    };
    let strings = if table.is_null() { &[][..] } else { &strings };
    let mut offset = table_size;
    for (index, string) in strings.iter().enumerate() {
        // SAFETY: the allocation includes a table entry, the bytes and a terminator for each string.
        unsafe {
            let copy = table.cast::<u8>().add(offset);
            copy.copy_from_nonoverlapping(string.as_ptr(), string.len());
            table.add(index).write(copy);
        }
        offset += string.len() + 1;
    }
    if let Some(count) = count {
        count.write((strings.len() / 2) as c_uint);
    }
    table
}
