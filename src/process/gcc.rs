//! The built-in classes of GCC's runtime: `Object` and `Protocol` with a few methods, and
//! `NXConstantString`.

use std::ffi::{CStr, c_char, c_uint};
use std::mem::offset_of;

use crate::abi::ClassRecord;
use crate::class::{Class, Id, Imp, Ivar, PROTOCOL_CLASS, RuntimeLockGuard, info};
use crate::selector::Sel;

static STRING_CLASS: ClassRecord = ClassRecord::new();

/// The common prefix of `Protocol` and `NXConstantString` instances.
#[repr(C)]
struct StringObjectHeader {
    isa: Class,
    c_string: *const c_char,
}

#[repr(C)]
struct ConstantString {
    header: StringObjectHeader,
    length: c_uint,
}

extern "C" fn get_class(object: &Class, _: Sel) -> Class {
    *object
}

extern "C" fn is_same_object(object: Id, _: Sel, other: Id) -> bool {
    object == other
}

unsafe extern "C" fn is_same_protocol(protocol: &StringObjectHeader, _: Sel, other: Id) -> bool {
    // SAFETY: `other` is nil or an object, and a protocol's name is a C string.
    unsafe {
        other.isa() == Some(protocol.isa)
            && CStr::from_ptr(protocol.c_string)
                == CStr::from_ptr((*other.0.cast::<StringObjectHeader>()).c_string)
    }
}

extern "C" fn get_c_string(string: &ConstantString, _: Sel) -> *const c_char {
    string.header.c_string
}

extern "C" fn get_length(string: &ConstantString, _: Sel) -> c_uint {
    string.length
}

pub(super) fn complete_built_in_classes(writer: &mut RuntimeLockGuard) {
    let protocol = Class::from_header(&PROTOCOL_CLASS.header).expect("the runtime has started");
    let object = protocol
        .superclass()
        .expect("Protocol inherits from Object");
    object.set_flags(info::HEADERLESS_CLASS);
    let string =
        super::link_built_in_class(writer, &STRING_CLASS, c"NXConstantString", Some(object));
    for ivar in [
        Ivar::for_type::<*const c_char>(
            c"c_string",
            c"*",
            offset_of!(StringObjectHeader, c_string),
        ),
        Ivar::for_type::<c_uint>(c"len", c"I", offset_of!(ConstantString, length)),
    ] {
        writer.add_ivar_at_offset(string, ivar);
    }
    for (owner, name, types, function) in [
        (object, c"class", c"#16@0:8", get_class as *const ()),
        (object, c"isEqual:", c"C24@0:8@16", is_same_object as _),
        (protocol, c"isEqual:", c"C24@0:8@16", is_same_protocol as _),
        (string, c"cString", c"r*16@0:8", get_c_string as _),
        (string, c"length", c"I16@0:8", get_length as _),
    ] {
        writer.add_method(
            owner,
            Sel::register_static(name, Some(types)),
            Imp::from_function(function),
        );
    }
}
