//! `runtime-ivar.h`.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::{CStrArg, OutCount, copy_to_c_array, to_nullable_c_str};
use crate::abi::is_gcc;
use crate::class::{Class, Id, Ivar, Ownership, RuntimeLockGuard};
use crate::object;

#[unsafe(no_mangle)]
extern "C" fn class_getInstanceVariable(
    class: Option<Class>,
    name: CStrArg<'_>,
) -> Option<&'static Ivar> {
    class?.ivar(name.get()?)
}

#[unsafe(no_mangle)]
extern "C" fn class_getClassVariable(
    class: Option<Class>,
    name: CStrArg<'_>,
) -> Option<&'static Ivar> {
    class?.meta().ivar(name.get()?)
}

#[unsafe(no_mangle)]
extern "C" fn class_copyIvarList(class: Option<Class>, count: OutCount<'_>) -> *mut &'static Ivar {
    copy_to_c_array(class.map(Class::ivars), count)
}

#[unsafe(no_mangle)]
extern "C" fn class_addIvar(
    class: Option<Class>,
    name: CStrArg<'_>,
    size: usize,
    log2_align: u8,
    types: CStrArg<'_>,
) -> bool {
    let Some((class, align)) = class.zip(1_usize.checked_shl(log2_align.into())) else {
        return false;
    };
    let [name, types] =
        [name, types].map(|string| string.get().unwrap_or_default().to_owned().into());
    let ivar = Ivar {
        name,
        types,
        offset: 0,
        size,
        align,
        ownership: Ownership::Unknown.into(),
    };
    RuntimeLockGuard::lock().add_ivar(class, ivar).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn ivar_getName(ivar: Option<&Ivar>) -> *const c_char {
    to_nullable_c_str(ivar.map(Ivar::name))
}

#[unsafe(no_mangle)]
extern "C" fn ivar_getTypeEncoding(ivar: Option<&Ivar>) -> *const c_char {
    to_nullable_c_str(ivar.map(Ivar::types))
}

#[unsafe(no_mangle)]
extern "C" fn ivar_getOffset(ivar: Option<&Ivar>) -> isize {
    ivar.map_or(0, |ivar| ivar.offset() as isize)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_getIvar(object: Id, ivar: Option<&Ivar>) -> Id {
    // SAFETY: `object` is nil or live, and `ivar` is one of its object-typed ivars.
    ivar.map_or(Id::NIL, |ivar| unsafe { object::ivar::get(object, ivar) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_setIvar(object: Id, ivar: Option<&Ivar>, value: Id) {
    // SAFETY: `ivar` is an object-typed ivar of `object`; `object` and `value` are nil or live.
    ivar.inspect(|ivar| unsafe { object::ivar::set(object, ivar, value, Ownership::Unretained) });
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_setIvarWithStrongDefault(
    object: Id,
    ivar: Option<&Ivar>,
    value: Id,
) {
    // SAFETY: `ivar` is an object-typed ivar of `object`; `object` and `value` are nil or live.
    ivar.inspect(|ivar| unsafe { object::ivar::set(object, ivar, value, Ownership::Strong) });
}

/// # Safety
///
/// `object` is nil or an object.
unsafe fn find_ivar(object: Id, name: CStrArg<'_>) -> Option<&'static Ivar> {
    // SAFETY: `object` is nil or a live object.
    class_getInstanceVariable(unsafe { object.isa() }, name).filter(|_| object.is_in_memory())
}

// The next two functions are for programs built against libobjc2, where they pass the ivar by
// address. hotsend's headers bind these names to the `ByValue_np` pair.

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_getInstanceVariable(
    object: Id,
    name: CStrArg<'_>,
    address: Option<&mut MaybeUninit<Id>>,
) -> Option<&'static Ivar> {
    if is_gcc() {
        // SAFETY: `object` is nil or live, and under GCC's ABI this symbol has by-value semantics.
        return unsafe { object_getInstanceVariableByValue_np(object, name, address) };
    }
    // SAFETY: `object` is nil or a live object.
    let ivar = unsafe { find_ivar(object, name) };
    if let Some(address) = address {
        address.write(ivar.map_or(Id::NIL, |ivar| Id(object.0.wrapping_byte_add(ivar.offset))));
    }
    ivar
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_setInstanceVariable(
    object: Id,
    name: CStrArg<'_>,
    source: Id,
) -> Option<&'static Ivar> {
    if is_gcc() {
        // SAFETY: `object` is nil or live, and under GCC's ABI `source` is the value itself.
        return unsafe { object_setInstanceVariableByValue_np(object, name, source) };
    }
    // SAFETY: `object` is nil or live, and `source` is null or points to a value of the ivar's type.
    unsafe {
        let ivar = find_ivar(object, name).filter(|_| !source.is_nil())?;
        if ivar.types.to_bytes().starts_with(b"@") {
            object_setIvar(object, Some(ivar), source.0.cast::<Id>().read());
        } else {
            let ivar_address = object.0.byte_add(ivar.offset);
            ivar_address
                .cast::<u8>()
                .copy_from(source.0.cast(), ivar.size);
        }
        Some(ivar)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_getInstanceVariableByValue_np(
    object: Id,
    name: CStrArg<'_>,
    value: Option<&mut MaybeUninit<Id>>,
) -> Option<&'static Ivar> {
    // SAFETY: `object` is nil or live, and `ivar` comes from its class.
    unsafe {
        let ivar = find_ivar(object, name);
        if let Some(value) = value {
            value.write(object_getIvar(object, ivar));
        }
        ivar
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_setInstanceVariableByValue_np(
    object: Id,
    name: CStrArg<'_>,
    value: Id,
) -> Option<&'static Ivar> {
    // SAFETY: `object` and `value` are nil or live, and `ivar` comes from the class of `object`.
    unsafe { find_ivar(object, name).inspect(|ivar| object_setIvar(object, Some(ivar), value)) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn object_setInstanceVariableWithStrongDefault(
    object: Id,
    name: CStrArg<'_>,
    value: Id,
) -> Option<&'static Ivar> {
    // SAFETY: `object` and `value` are nil or live, and `ivar` comes from the class of `object`.
    unsafe {
        find_ivar(object, name)
            .inspect(|ivar| object_setIvarWithStrongDefault(object, Some(ivar), value))
    }
}
