//! `blocks_runtime.h`, `blocks_private.h`, and the entry points that compiled blocks call.

use std::ffi::{c_char, c_int};

use super::arc::unsafe_entry_points;
use super::to_nullable_c_str;
use crate::class::{Class, Id, Imp};
use crate::object::block::{self, Block};
use crate::process;

unsafe_entry_points! {
    fn _Block_copy(block: Id) -> Id { block::copy_block(block) }

    fn objc_retainBlock(block: Id) -> Id { block::copy_block(block) }

    fn _Block_release(block: Id) { block::release(block) }

    fn _Block_tryRetain(block: Id) -> bool { block::try_retain(block) }

    fn _Block_isDeallocating(block: Id) -> bool { block::is_deallocating(block) }

    fn _Block_object_assign(destination: *mut Id, captured: Id, flags: c_int) {
        destination.write(block::retain_capture(captured, flags))
    }

    fn _Block_object_dispose(captured: Id, flags: c_int) { block::release_capture(captured, flags) }

    fn _Block_signature(block: Id) -> *const c_char {
        to_nullable_c_str(Block::from_id(block).and_then(Block::read_signature))
    }

    fn block_getType_np(block: Id) -> *const c_char { _Block_signature(block) }

    fn _Block_has_signature(block: Id) -> bool { !_Block_signature(block).is_null() }
}

#[unsafe(no_mangle)]
extern "C" fn objc_create_block_classes_as_subclasses_of(superclass: Option<Class>) -> bool {
    superclass.is_some_and(|superclass| {
        block::set_base_superclass(&mut process::lock_runtime(), superclass)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn imp_implementationWithBlock(block: Id) -> Option<Imp> {
    // SAFETY: `block` is nil or a live block.
    unsafe { block::imp::create_imp(block) }
}

#[unsafe(no_mangle)]
extern "C" fn imp_getBlock(imp: Option<Imp>) -> Id {
    imp.map_or(Id::NIL, block::imp::get_block)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn imp_removeBlock(imp: Option<Imp>) -> bool {
    // SAFETY: the caller guarantees that no thread is calling `imp` or will call it again.
    imp.is_some_and(|imp| unsafe { block::imp::remove_block(imp) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn block_copyIMPTypeEncoding_np(block: Id) -> *mut c_char {
    // SAFETY: `block` is nil or a live block, and `types` is NUL-terminated.
    unsafe {
        let types = Block::from_id(block).and_then(block::imp::derive_method_types);
        types.map_or(std::ptr::null_mut(), |types| libc::strdup(types.as_ptr()))
    }
}
