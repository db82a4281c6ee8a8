//! The ivar layout functions of `runtime-ivar.h`.

use std::ffi::c_char;

use super::{CStrArg, to_nullable_c_str};
use crate::class::{Class, Ownership, RuntimeLockGuard};

fn get_layout(class: Option<Class>, ownership: Ownership) -> *const c_char {
    to_nullable_c_str(
        class.and_then(|class| RuntimeLockGuard::lock().get_ivar_layout(class, ownership)),
    )
}

fn set_layout(class: Option<Class>, ownership: Ownership, layout: CStrArg<'_>) {
    if let Some(class) = class {
        RuntimeLockGuard::lock().set_ivar_layout(
            class,
            ownership,
            layout.get().unwrap_or_default(),
        );
    }
}

#[unsafe(no_mangle)]
extern "C" fn class_getIvarLayout(class: Option<Class>) -> *const c_char {
    get_layout(class, Ownership::Strong)
}

#[unsafe(no_mangle)]
extern "C" fn class_getWeakIvarLayout(class: Option<Class>) -> *const c_char {
    get_layout(class, Ownership::Weak)
}

#[unsafe(no_mangle)]
extern "C" fn class_setIvarLayout(class: Option<Class>, layout: CStrArg<'_>) {
    set_layout(class, Ownership::Strong, layout);
}

#[unsafe(no_mangle)]
extern "C" fn class_setWeakIvarLayout(class: Option<Class>, layout: CStrArg<'_>) {
    set_layout(class, Ownership::Weak, layout);
}
