//! `runtime-object.h`.

use std::ffi::{c_char, c_uint, c_void};
use std::ptr;

use super::CStrArg;
use super::class::{class_getName, ok_or_warn};
use super::method::{class_addMethod, class_replaceMethod};
use crate::abi::is_gcc;
use crate::class::{Class, Id, Imp};
use crate::diagnostics::{abort_with_message, log_warning};
use crate::dispatch::hooks::{MUTATION_HANDLER, MutationHandler};
use crate::object::{self, hidden_class};
use crate::selector::Sel;

#[unsafe(no_mangle)]
extern "C-unwind" fn class_createInstance(class: Option<Class>, extra_bytes: usize) -> Id {
    class.map_or(Id::NIL, |class| object::create_instance(class, extra_bytes))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn class_createInstances(
    class: Option<Class>,
    extra_bytes: usize,
    results: *mut Id,
    count: c_uint,
) -> c_uint {
    let mut created_count = 0;
    while created_count < count && !results.is_null() {
        let object = class_createInstance(class, extra_bytes);
        if object.is_nil() {
            break;
        }
        // SAFETY: `results` is writable for `count` objects, and `created_count < count`.
        unsafe { results.add(created_count as usize).write(object) };
        created_count += 1;
    }
    created_count
}

#[unsafe(no_mangle)]
extern "C-unwind" fn objc_alloc(class: Option<Class>) -> Id {
    class.map_or(Id::NIL, |class| object::alloc(class, false))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn objc_allocWithZone(class: Option<Class>) -> Id {
    class.map_or(Id::NIL, |class| object::alloc(class, true))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn objc_alloc_init(class: Option<Class>) -> Id {
    class.map_or(Id::NIL, object::alloc_init)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_constructInstance(class: Option<Class>, memory: Id) -> Id {
    // SAFETY: `memory` is zeroed, and sized and aligned for an instance of `class`.
    class
        .filter(|_| memory.is_in_memory())
        .map_or(Id::NIL, |class| unsafe {
            object::construct_in_place(class, memory)
        })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_destructInstance(object: Id) -> Id {
    // SAFETY: `object` is nil or live, and the caller does not use it as an object again.
    unsafe { object::destruct_in_place(object) };
    object
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_copy(object: Id, extra_bytes: usize) -> Id {
    // SAFETY: `object` is nil, or a live object with `extra_bytes` bytes after its ivars.
    let result = unsafe { object::ivar::copy_object(object, extra_bytes) };
    result.unwrap_or_else(|error| {
        log_warning(format_args!("object_copy: {error}"));
        Id::NIL
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_dispose(object: Id) -> Id {
    // SAFETY: `object` is nil or from `class_createInstance`, and the caller transfers ownership.
    unsafe { object::dispose_object(object) };
    Id::NIL
}

#[unsafe(no_mangle)]
unsafe extern "C" fn object_getClass(object: Id) -> Option<Class> {
    // SAFETY: `object` is nil or a live object.
    unsafe { object::get_visible_class(object) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn object_setClass(object: Id, class: Option<Class>) -> Option<Class> {
    let class = class.filter(|_| object.is_in_memory())?;
    // SAFETY: `object` is live, and the caller guarantees that its layout is valid for `class`.
    ok_or_warn("object_setClass", unsafe {
        object::set_class(object, class)
    })?
}

#[unsafe(no_mangle)]
unsafe extern "C" fn object_getClassName(object: Id) -> *const c_char {
    if object.is_nil() && is_gcc() {
        return c"Nil".as_ptr();
    }
    // SAFETY: `object` is nil or a live object.
    class_getName(unsafe { object_getClass(object) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn object_isClass(object: Id) -> bool {
    // SAFETY: `object` is nil or a live object.
    unsafe { object.isa() }.is_some_and(Class::is_meta)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn object_getIndexedIvars(object: Id) -> *mut c_void {
    // SAFETY: `object` is nil or a live object.
    let class = unsafe { object::get_visible_class(object) }.filter(|_| object.is_in_memory());
    class.map_or(ptr::null_mut(), |class| {
        object.0.wrapping_byte_add(class.instance_size())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn object_addMethod_np(
    object: Id,
    sel: Option<Sel>,
    imp: Option<Imp>,
    types: CStrArg<'_>,
) -> bool {
    // SAFETY: `object` is nil or a live object.
    class_addMethod(
        unsafe { hidden_class::get_or_create_hidden_class(object) },
        sel,
        imp,
        types,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_replaceMethod_np(
    object: Id,
    sel: Option<Sel>,
    imp: Option<Imp>,
    types: CStrArg<'_>,
) -> Option<Imp> {
    // SAFETY: `object` is nil or a live object.
    class_replaceMethod(
        unsafe { hidden_class::get_or_create_hidden_class(object) },
        sel,
        imp,
        types,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_clone_np(object: Id) -> Id {
    // SAFETY: `object` is nil or a live object.
    unsafe { hidden_class::clone_object(object) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn object_getPrototype_np(object: Id) -> Id {
    // SAFETY: `object` is nil or a live object.
    unsafe { hidden_class::get_prototype(object) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_enumerationMutation(collection: Id) {
    // SAFETY: `collection` is nil or a live object, as the handler and `get_visible_class` require.
    unsafe {
        let handled = MUTATION_HANDLER.get().map(|handler| handler(collection));
        // GCC's runtime aborts even after the handler returns.
        if handled.is_none() || is_gcc() {
            let class = object::get_visible_class(collection).map_or(c"nil", Class::name);
            abort_with_message(format_args!(
                "<{} {:p}> was mutated while being enumerated",
                class.to_string_lossy(),
                collection.0
            ))
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_setEnumerationMutationHandler(handler: Option<MutationHandler>) {
    MUTATION_HANDLER.replace(handler);
}
