//! Blocks with clang's memory layout.

use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::LazyLock;

use super::{_Block_copy, Object, Strong};

const HAS_HELPERS: u32 = 1 << 25;
const HAS_SIGNATURE: u32 = 1 << 30;

#[repr(C)]
struct BlockLiteral<F: 'static> {
    isa: usize,
    flags: u32,
    reserved: u32,
    invoke: unsafe extern "C" fn(*const Self) -> usize,
    descriptor: &'static BlockDescriptor<F>,
    closure: ManuallyDrop<F>,
}

#[repr(C)]
struct BlockDescriptor<F: 'static> {
    reserved: usize,
    size: usize,
    copy: extern "C" fn(*mut c_void, *const c_void),
    dispose: unsafe extern "C" fn(*mut BlockLiteral<F>),
    signature: *const c_char,
}

/// Does nothing: the runtime has already copied the bytes, which moves the Rust closure.
extern "C" fn copy_block(_: *mut c_void, _: *const c_void) {}

unsafe extern "C" fn dispose_block<F>(block: *mut BlockLiteral<F>) {
    // SAFETY: the runtime calls this once per heap block, after its last reference is released.
    unsafe { ManuallyDrop::drop(&mut (*block).closure) }
}

unsafe extern "C" fn invoke_block<F: Fn() -> usize>(block: *const BlockLiteral<F>) -> usize {
    // SAFETY: the blocks ABI passes `invoke` its own block, which is a live `BlockLiteral<F>`.
    (unsafe { &*(*block).closure })()
}

/// Creates a heap block that runs `closure` and drops it when freed. It can implement a method.
pub fn create_block<F: Fn() -> usize + Send + Sync + 'static>(closure: F) -> Strong {
    static STACK_BLOCK: LazyLock<usize> =
        LazyLock::new(|| super::require_symbol("_NSConcreteStackBlock").expose_provenance());
    let literal = BlockLiteral {
        isa: *STACK_BLOCK,
        flags: HAS_HELPERS | HAS_SIGNATURE,
        reserved: 0,
        invoke: invoke_block::<F>,
        descriptor: &const {
            BlockDescriptor {
                reserved: 0,
                size: size_of::<BlockLiteral<F>>(),
                copy: copy_block,
                dispose: dispose_block::<F>,
                signature: c"Q16@?0@8".as_ptr(),
            }
        },
        closure: ManuallyDrop::new(closure),
    };
    // SAFETY: `literal` is a fully initialized stack block. It is copied once, and its closure is
    // not dropped here.
    unsafe { _Block_copy(ptr::from_ref(&literal).cast()) }
}

/// Invokes `block` and returns its result.
///
/// # Safety
///
/// `block` must have been created by [`create_block`].
pub unsafe fn call_block(block: &Object) -> usize {
    let block = ptr::from_ref(block).cast::<BlockLiteral<()>>();
    // SAFETY: `invoke` has the same offset in every `BlockLiteral<F>`, and was instantiated for
    // this block's `F`.
    unsafe { ((*block).invoke)(block) }
}
