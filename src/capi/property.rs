//! `runtime-property.h`, except attribute parsing.

use std::ffi::{CStr, CString, c_char, c_uint};
use std::slice;

use super::{CStrArg, OutCount, copy_to_c_array, to_nullable_c_str};
use crate::class::{Class, CowCStr, Property, RuntimeLockGuard};
use crate::diagnostics::log_warning;
use crate::encoding::attributes::{self, Attribute};

/// An array of `objc_property_attribute_t`: name-value pairs.
pub(super) type Attributes<'a> = *const [CStrArg<'a>; 2];

/// Encodes `pairs` as an attribute string. Warns and returns `None` if they cannot be encoded.
///
/// # Safety
///
/// `pairs` is NULL or has `count` entries.
pub(super) unsafe fn encode_attributes(pairs: Attributes<'_>, count: c_uint) -> Option<CowCStr> {
    let pairs = if pairs.is_null() {
        &[]
    } else {
        // SAFETY: `pairs` is non-null, so the caller guarantees that it has `count` entries.
        unsafe { slice::from_raw_parts(pairs, count as usize) }
    };
    let pairs = pairs
        .iter()
        .map(|pair| pair.map(|string| string.get().map_or(&[][..], CStr::to_bytes)));
    let encoded = attributes::build(pairs.map(|[name, value]| Attribute { name, value }))
        .map_err(log_warning)
        .ok()?;
    Some(
        CString::new(encoded)
            .expect("attributes built from C strings contain no NUL")
            .into(),
    )
}

#[unsafe(no_mangle)]
extern "C" fn class_getProperty(
    class: Option<Class>,
    name: CStrArg<'_>,
) -> Option<&'static Property> {
    class?.property(name.get()?)
}

#[unsafe(no_mangle)]
extern "C" fn class_copyPropertyList(
    class: Option<Class>,
    count: OutCount<'_>,
) -> *mut &'static Property {
    copy_to_c_array(class.map(Class::properties), count)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn class_addProperty(
    class: Option<Class>,
    name: CStrArg<'_>,
    attributes: Attributes<'_>,
    count: c_uint,
) -> bool {
    // SAFETY: `attributes` is NULL or has `count` entries.
    let attributes = unsafe { encode_attributes(attributes, count) };
    let arguments = class.zip(name.get()).zip(attributes);
    arguments.is_some_and(|((class, name), attributes)| {
        RuntimeLockGuard::lock().add_property(class, name.to_owned().into(), attributes)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn class_replaceProperty(
    class: Option<Class>,
    name: CStrArg<'_>,
    attributes: Attributes<'_>,
    count: c_uint,
) {
    // SAFETY: `attributes` is NULL or has `count` entries.
    let attributes = unsafe { encode_attributes(attributes, count) };
    if let Some(((class, name), attributes)) = class.zip(name.get()).zip(attributes) {
        RuntimeLockGuard::lock().replace_property(class, name.to_owned().into(), attributes);
    }
}

#[unsafe(no_mangle)]
extern "C" fn property_getName(property: Option<&Property>) -> *const c_char {
    to_nullable_c_str(property.map(Property::name))
}

#[unsafe(no_mangle)]
extern "C" fn property_getAttributes(property: Option<&Property>) -> *const c_char {
    to_nullable_c_str(property.map(Property::attributes))
}
