//! Conversions between strings and classes, selectors and protocols.

use std::ffi::{CStr, CString};

use super::{NSString, UnretainedId};
use crate::{Class, Protocol, Retained, Sel};

fn to_ns_string(name: &CStr) -> Retained<NSString> {
    NSString::new(&name.to_string_lossy())
}

/// Converts `name` to a C string. Returns `None` if it is nil or contains NUL, which no name does.
fn to_c_string(name: Option<&NSString>) -> Option<CString> {
    name?.with_str(|name| CString::new(name).ok())
}

functions! {
    fn NSStringFromClass(class: Option<Class>) -> Option<Retained<NSString>> {
        class.map(|class| to_ns_string(class.name()))
    }

    fn NSClassFromString(name: Option<Retained<NSString>>) -> Option<Class> {
        to_c_string(name).and_then(|name| Class::lookup_by_name(&name))
    }

    fn NSStringFromSelector(sel: Option<Sel>) -> Option<Retained<NSString>> {
        sel.map(|sel| to_ns_string(sel.text()))
    }

    fn NSSelectorFromString(name: Option<Retained<NSString>>) -> Option<Sel> {
        to_c_string(name).map(|name| Sel::register(&name).to_image_local())
    }

    fn NSStringFromProtocol(protocol: *const Protocol) -> Option<Retained<NSString>> {
        // SAFETY: the caller passes nil or a protocol.
        unsafe { protocol.as_ref() }.map(|protocol| to_ns_string(protocol.name()))
    }

    fn NSProtocolFromString(name: Option<Retained<NSString>>) -> UnretainedId {
        let protocol = to_c_string(name).and_then(|name| Protocol::named(&name));
        protocol.map_or(UnretainedId::NIL, |protocol| UnretainedId(std::ptr::from_ref(protocol).cast_mut().cast()))
    }
}
