//! Entry points called by compiler-synthesised property accessors.

use std::ffi::c_void;

use super::arc::{unsafe_entry_points, unsafe_entry_points_with_return_address};
use crate::class::Id;
use crate::object::{SetterSemantics, pool, property};

/// An ignored selector argument. A direct accessor leaves it uninitialised.
type UnusedSel = std::mem::MaybeUninit<usize>;
type ValuePtr = *mut c_void;
type CopyFn = unsafe extern "C-unwind" fn(to: ValuePtr, from: ValuePtr);

#[inline]
fn get_ivar_ptr<T>(owner: Id, offset: isize) -> *mut T {
    owner.0.wrapping_byte_offset(offset).cast()
}

#[inline]
unsafe fn set_property(
    owner: Id,
    offset: isize,
    value: Id,
    is_atomic: bool,
    semantics: SetterSemantics,
) {
    // SAFETY: `owner` is nil or has a strong ivar at `offset`; `value` is nil or a live object.
    unsafe {
        match (owner.is_nil(), is_atomic) {
            (true, _) => {}
            (_, true) => {
                property::set_atomic(owner, &*get_ivar_ptr(owner, offset), value, semantics)
            }
            (_, false) => property::set_nonatomic(get_ivar_ptr(owner, offset), value, semantics),
        }
    }
}

/// Copies a struct property. `shared` holds the addresses that other threads may access.
unsafe fn copy_struct(
    to: ValuePtr,
    from: ValuePtr,
    size: usize,
    is_atomic: bool,
    shared: [ValuePtr; 2],
) {
    // SAFETY: `from` is readable and `to` is writable for `size` bytes.
    let copy = || unsafe { std::ptr::copy(from.cast::<u8>(), to.cast(), size) };
    if is_atomic {
        property::copy_bytes(shared, copy)
    } else {
        copy()
    }
}

unsafe_entry_points_with_return_address! {
    #[site_after(4)]
    fn objc_getProperty(owner: Id, _sel: UnusedSel, offset: isize, is_atomic: bool; return_address) -> Id {
        match (owner.is_nil(), is_atomic) {
            (true, _) => Id::NIL,
            (_, true) => pool::autorelease_return_value(property::get_atomic(owner, &*get_ivar_ptr(owner, offset)), return_address),
            (_, false) => *get_ivar_ptr(owner, offset),
        }
    }
}

unsafe_entry_points! {
    fn objc_setProperty(owner: Id, _sel: UnusedSel, offset: isize, value: Id, is_atomic: bool, copy: u8) {
        let semantics = match copy {
            0 => SetterSemantics::Retain,
            2 => SetterSemantics::MutableCopy,
            _ => SetterSemantics::Copy,
        };
        set_property(owner, offset, value, is_atomic, semantics)
    }

    fn objc_setProperty_atomic(owner: Id, _sel: UnusedSel, value: Id, offset: isize) {
        set_property(owner, offset, value, true, SetterSemantics::Retain)
    }

    fn objc_setProperty_atomic_copy(owner: Id, _sel: UnusedSel, value: Id, offset: isize) {
        set_property(owner, offset, value, true, SetterSemantics::Copy)
    }

    fn objc_setProperty_nonatomic(owner: Id, _sel: UnusedSel, value: Id, offset: isize) {
        set_property(owner, offset, value, false, SetterSemantics::Retain)
    }

    fn objc_setProperty_nonatomic_copy(owner: Id, _sel: UnusedSel, value: Id, offset: isize) {
        set_property(owner, offset, value, false, SetterSemantics::Copy)
    }

    fn objc_getPropertyStruct(to: ValuePtr, from: ValuePtr, size: usize, is_atomic: bool) {
        copy_struct(to, from, size, is_atomic, [from; 2])
    }

    fn objc_setPropertyStruct(to: ValuePtr, from: ValuePtr, size: usize, is_atomic: bool) {
        copy_struct(to, from, size, is_atomic, [to; 2])
    }

    fn objc_copyPropertyStruct(to: ValuePtr, from: ValuePtr, size: usize, is_atomic: bool) {
        copy_struct(to, from, size, is_atomic, [to, from])
    }

    fn objc_copyStruct(to: ValuePtr, from: ValuePtr, size: usize, is_atomic: bool) {
        copy_struct(to, from, size, is_atomic, [to, from])
    }

    fn objc_getCppObjectAtomic(to: ValuePtr, from: ValuePtr, copy: CopyFn) {
        property::copy_exclusively([from; 2], || copy(to, from))
    }

    fn objc_setCppObjectAtomic(to: ValuePtr, from: ValuePtr, copy: CopyFn) {
        property::copy_exclusively([to; 2], || copy(to, from))
    }

    fn objc_copyCppObjectAtomic(to: ValuePtr, from: ValuePtr, copy: CopyFn) {
        property::copy_exclusively([to, from], || copy(to, from))
    }
}
