//! `runtime-deprecated.h`.

use super::CStrArg;
use super::class::{objc_getClass, objc_lookUpClass};
use super::method::{class_getMethodImplementation, class_respondsToSelector};
use crate::abi::is_gcc;
use crate::class::{Class, Imp};
use crate::selector::Sel;

/// GCC emits a call to this for every class reference.
#[unsafe(no_mangle)]
extern "C-unwind" fn objc_get_class(name: CStrArg<'_>) -> Option<Class> {
    if is_gcc() {
        Some(super::gcc::lookup_required_class(name))
    } else {
        objc_getClass(name)
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_lookup_class(name: CStrArg<'_>) -> Option<Class> {
    objc_lookUpClass(name)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn objc_get_meta_class(name: CStrArg<'_>) -> Option<Class> {
    objc_get_class(name).map(Class::meta)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn class_lookupMethod(class: Option<Class>, sel: Option<Sel>) -> Option<Imp> {
    class_getMethodImplementation(class, sel)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn class_respondsToMethod(class: Option<Class>, sel: Option<Sel>) -> bool {
    class_respondsToSelector(class, sel)
}
