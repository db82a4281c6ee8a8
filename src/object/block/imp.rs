//! Blocks as method implementations.
//!
//! Each block gets a stub that jumps to a routine. The routine inserts the block before `self`,
//! drops `_cmd`, and jumps to the block's invoke function.

use std::ffi::CString;
use std::mem::offset_of;

use super::Block;
use crate::arch::stubs::{RecordRegister, Stubs};
use crate::class::{Id, Imp, RuntimeLockGuard};
use crate::encoding::{Kind, Signature};
use crate::sync::{Acquire, AtomicUsize, Mutex, Relaxed, Release};

#[repr(C)]
struct Trampoline {
    /// The stub's jump target.
    routine: AtomicUsize,
    /// Zero while the trampoline is on the free list.
    block: AtomicUsize,
    imp: Imp,
}

static TRAMPOLINES: Stubs<Trampoline> = Stubs::new();
/// Locked only under the runtime lock, which the `fork` handler holds.
static FREE_TRAMPOLINES: Mutex<Vec<&'static Trampoline>> = Mutex::new(Vec::new());

/// Defines a routine that a trampoline's stub jumps to.
macro_rules! define_block_routine {
    ($name:ident, after_buffer = $after_buffer:tt) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            crate::arch::call_block!(
                $after_buffer,
                offset_of!(Trampoline, block),
                offset_of!(Block, invoke)
            )
        }
    };
}

define_block_routine!(call_block, after_buffer = false);
define_block_routine!(call_block_after_buffer, after_buffer = true);

/// Creates an IMP that calls a copy of `block` with `self` and the arguments after `_cmd`.
///
/// # Safety
///
/// `block` is nil or a live block.
pub unsafe fn create_imp(block: Id) -> Option<Imp> {
    // SAFETY: `block` is nil or a block that stays allocated during this call.
    let (in_memory, copy) = unsafe {
        (
            Block::from_id(block)?.returns_in_memory(),
            super::copy_block(block),
        )
    };
    let reused = {
        let _writer = RuntimeLockGuard::lock_read_only();
        FREE_TRAMPOLINES.lock().pop()
    };
    let trampoline = reused.unwrap_or_else(|| {
        TRAMPOLINES.allocate_stub(RecordRegister::Scratch, |stub| Trampoline {
            routine: AtomicUsize::new(0),
            block: AtomicUsize::new(0),
            // SAFETY: a stub's address is not zero.
            imp: unsafe { Imp::from_address(stub) },
        })
    });
    let routine = if in_memory {
        call_block_after_buffer
    } else {
        call_block
    };
    trampoline
        .routine
        .store(Imp::from_function(routine as *const ()).address(), Relaxed);
    // ORDERING: Release pairs with the Acquires in `get_block` and `remove_block`. Calls are
    // ordered by the operation that publishes the IMP.
    trampoline.block.store(copy.to_word(), Release);
    Some(trampoline.imp)
}

fn find_trampoline(imp: Imp) -> Option<&'static Trampoline> {
    // SAFETY: an IMP is a function or a stub.
    unsafe { TRAMPOLINES.find_record(imp.address()) }
}

/// Returns the block that `imp` calls, or nil.
pub fn get_block(imp: Imp) -> Id {
    find_trampoline(imp).map_or(Id::NIL, |trampoline| {
        Id::from_word(trampoline.block.load(Acquire))
    })
}

/// Releases the block that `imp` calls. Returns `false` if it has none.
///
/// # Safety
///
/// No call to `imp` is in progress, and it is not called again.
pub unsafe fn remove_block(imp: Imp) -> bool {
    let Some(trampoline) = find_trampoline(imp) else {
        return false;
    };
    let block = Id::from_word(trampoline.block.swap(0, Acquire));
    if !block.is_nil() {
        let writer = RuntimeLockGuard::lock_read_only();
        FREE_TRAMPOLINES.lock().push(trampoline);
        drop(writer);
        // SAFETY: the trampoline owned this reference.
        unsafe { super::release(block) };
    }
    !block.is_nil()
}

/// Returns the method type encoding for `block`, if its first parameter is an object.
pub fn derive_method_types(block: &Block) -> Option<CString> {
    let encoding = block.read_signature()?.to_bytes();
    let mut arguments = Signature::parse(encoding).ok()?.arguments();
    let (block_argument, receiver) = (arguments.next()?, arguments.next()?);
    if !matches!(receiver.kind(), Kind::Object(_) | Kind::Class) {
        return None;
    }
    // Both arguments have the size of `self` and `_cmd`, so the frame offsets are unchanged.
    let [block_argument, receiver] = [block_argument, receiver].map(|argument| {
        let start = argument.as_bytes().as_ptr().addr() - encoding.as_ptr().addr();
        start..start + argument.as_bytes().len()
    });
    let parts = [
        &encoding[..block_argument.start],
        b"@",
        &encoding[block_argument.end..receiver.start],
        b":",
        &encoding[receiver.end..],
    ];
    CString::new(parts.concat()).ok()
}
