//! The C entry points: thin wrappers over the layers below.
//!
//! The headers in `include/objc` document each function and its handling of NULL. Here a
//! nullable pointer is an `Option` or a [`CStrArg`], so most functions need no `unsafe`.
//! Functions that can call user code are `C-unwind`.

#![allow(non_snake_case, reason = "the names are the C interface's")]

mod accessor;
mod arc;
mod block;
mod capability;
mod chained_hook;
mod class;
mod deprecated;
mod encoding;
mod exception;
mod gcc;
mod image;
mod ivar;
mod ivar_layout;
mod message;
mod method;
mod object;
mod optimizer;
mod patch;
mod property;
mod protocol;
mod selector;
mod signature;

use std::ffi::{CStr, c_char, c_uint};
use std::marker::PhantomData;
use std::ptr;

use crate::abi::gnustep2::Image;
use crate::load;

/// A nullable C string argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CStrArg<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> CStrArg<'a> {
    #[inline]
    fn get(self) -> Option<&'a CStr> {
        // SAFETY: only C callers create a `CStrArg`, and a non-null one is NUL-terminated.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

/// A nullable output parameter for the length of a list.
type OutCount<'a> = Option<&'a mut std::mem::MaybeUninit<c_uint>>;

/// Returns a pointer to `string` for a C caller, or NULL for `None`.
#[inline]
fn to_nullable_c_str(string: Option<&CStr>) -> *const c_char {
    string.map_or(ptr::null(), CStr::as_ptr)
}

/// Copies `items` into a zero-terminated array that the C caller must `free`, and stores its
/// length in `count`. Returns NULL if there are no items.
fn copy_to_c_array<T>(items: Option<impl IntoIterator<Item = T>>, count: OutCount<'_>) -> *mut T {
    let items: Vec<T> = items.into_iter().flatten().collect();
    let list: *mut T = match items.len() {
        0 => ptr::null_mut(),
        // SAFETY: `calloc` has no preconditions.
        len => unsafe { libc::calloc(len + 1, size_of::<T>()) }.cast(),
    };
    let capacity = if list.is_null() { 0 } else { items.len() };
    // SAFETY: `list` is NULL or was allocated above for more than `capacity` items.
    unsafe { fill_buffer(items, list, capacity) };
    if let Some(count) = count {
        count.write(capacity as c_uint);
    }
    list
}

/// Stores up to `capacity` of `items` in `buffer`, and returns the total number of `items`.
///
/// # Safety
///
/// `buffer` is NULL or writable for `capacity` items.
unsafe fn fill_buffer<T>(items: Vec<T>, buffer: *mut T, capacity: usize) -> usize {
    let total = items.len();
    for (index, item) in
        items
            .into_iter()
            .enumerate()
            .take(if buffer.is_null() { 0 } else { capacity })
    {
        // SAFETY: `buffer` is non-null and `index < capacity`.
        unsafe { buffer.add(index).write(item) };
    }
    total
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn __objc_load(image: &'static Image) {
    // SAFETY: only an image's constructor calls this, with its compiler-emitted `image`.
    unsafe { load::load_image(image) }
}
