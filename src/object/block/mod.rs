//! The blocks runtime.
//!
//! A heap block is an ordinary object with a [`Header`], so it supports reference counting, weak
//! references and associations. Stack and global blocks have no reference count: retaining one has
//! no effect, and only [`copy_block`] moves a block to the heap.
//!
//! The rest of `object` treats blocks specially only through [`is_block`], [`is_on_stack`], [`copy_block`]
//! and [`destroy_block`].
//!
//! # Safety
//!
//! Unless documented otherwise, each `unsafe` function here requires nil or a live block.

mod byref;
#[cfg(feature = "c-exports")]
pub mod imp;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::DropGuard;
use std::ptr;

use super::{Header, lifecycle, ref_count};
use crate::abi::ClassRecord;
use crate::class::{Class, Id, RuntimeLockGuard, info};
use crate::diagnostics::abort_with_message;
use crate::sync::global;
use byref::ByrefVariable;

global! {
    #[cfg_attr(feature = "c-exports", unsafe(export_name = "_NSConcreteStackBlock"))]
    static STACK_CLASS: ClassRecord = ClassRecord::new();
    #[cfg_attr(feature = "c-exports", unsafe(export_name = "_NSConcreteGlobalBlock"))]
    static GLOBAL_CLASS: ClassRecord = ClassRecord::new();
    #[cfg_attr(feature = "c-exports", unsafe(export_name = "_NSConcreteMallocBlock"))]
    static HEAP_CLASS: ClassRecord = ClassRecord::new();
    static BASE_CLASS: ClassRecord = ClassRecord::new();
}

/// A flag of blocks and of `__block` variables: there are copy and dispose helpers.
const HAS_HELPERS: c_int = 1 << 25;
const NO_ESCAPE: c_int = 1 << 23;
const RETURNS_IN_MEMORY: c_int = 1 << 29;
const HAS_SIGNATURE: c_int = 1 << 30;

/// The header of a block literal. The captured variables follow it.
#[repr(C)]
pub struct Block {
    isa: *const ClassRecord,
    flags: c_int,
    _reserved: c_int,
    /// The block's function, which takes the block and then its arguments.
    pub invoke: *const c_void,
    descriptor: *const Descriptor,
}

/// The descriptor that all copies of a block share. The helpers and then the signature follow it,
/// each only if the block has the corresponding flag.
#[repr(C)]
struct Descriptor {
    _reserved: usize,
    size: usize,
}

/// The compiler-generated functions that complete a bytewise copy and destroy it.
#[derive(Clone, Copy)]
#[repr(C)]
struct Helpers {
    copy: unsafe extern "C-unwind" fn(to: Id, from: Id),
    dispose: unsafe extern "C-unwind" fn(Id),
}

impl Block {
    /// # Safety
    ///
    /// `block` is nil or a block that outlives `'a`.
    #[inline]
    pub unsafe fn from_id<'a>(block: Id) -> Option<&'a Block> {
        // SAFETY: `block` is nil or a block that outlives `'a`.
        unsafe { block.0.cast::<Block>().as_ref() }
    }

    #[inline]
    fn has_class(&self, class: &ClassRecord) -> bool {
        ptr::eq(self.isa, class)
    }

    #[inline]
    fn read_helpers(&self) -> Option<Helpers> {
        // SAFETY: `HAS_HELPERS` means that the helpers follow the descriptor.
        (self.flags & HAS_HELPERS != 0)
            .then(|| unsafe { self.descriptor.add(1).cast::<Helpers>().read() })
    }

    /// Returns the block's type encoding, if the compiler emitted one.
    pub fn read_signature(&self) -> Option<&CStr> {
        let helpers_size = self
            .read_helpers()
            .map_or(0, |helpers| size_of_val(&helpers));
        // SAFETY: `HAS_SIGNATURE` means that the descriptor ends with a C string pointer or null.
        unsafe {
            let signature_ptr = self
                .descriptor
                .add(1)
                .byte_add(helpers_size)
                .cast::<*const c_char>();
            (self.flags & HAS_SIGNATURE != 0 && !signature_ptr.read().is_null())
                .then(|| CStr::from_ptr(signature_ptr.read()))
        }
    }

    /// Returns `true` if the block returns its result through a hidden pointer.
    pub fn returns_in_memory(&self) -> bool {
        self.flags & RETURNS_IN_MEMORY != 0
    }
}

/// Allocates heap storage for a copy of the `size` bytes at `original`.
///
/// The ABI does not record the required alignment. It is at most the alignment of `original`, and
/// less than `size`, because the first member is a runtime-defined header.
#[inline]
fn allocate_heap_copy(original: Id, size: usize) -> Id {
    let align = 1 << original.0.addr().trailing_zeros().min((size - 1).ilog2());
    let copy = Header::allocate(size, align);
    if copy.is_nil() {
        abort_with_message(format_args!(
            "out of memory: cannot allocate {size} bytes to copy a block"
        ));
    }
    copy
}

/// Returns the object header of `block`, if it is a heap block.
#[inline]
unsafe fn get_heap_header<'a>(block: Id) -> Option<&'a Header> {
    // SAFETY: `copy` allocates every block of `HEAP_CLASS` with a header.
    unsafe {
        Block::from_id(block)?
            .has_class(&HEAP_CLASS)
            .then(|| Header::from_object_unchecked(block))
    }
}

/// Returns `true` if `object`, which is nil, tagged or any live object, is a block.
#[inline]
pub(super) unsafe fn is_block(object: Id) -> bool {
    // SAFETY: `object` is nil, tagged or live.
    unsafe { object.isa() }.is_some_and(|class| class.has_flags(info::BLOCK_INSTANCES))
}

/// Returns `true` if `object`, which is nil, tagged or any live object, is a stack block.
pub(super) unsafe fn is_on_stack(object: Id) -> bool {
    // SAFETY: `object` is nil, tagged or live, and is read as a block only if its class is a block
    // class. A non-escaping block is on the stack but has the global class.
    unsafe {
        is_block(object)
            && Block::from_id(object)
                .is_some_and(|block| block.has_class(&STACK_CLASS) || block.flags & NO_ESCAPE != 0)
    }
}

/// Copies a stack block to the heap, and retains any other.
#[inline]
pub unsafe fn copy_block(block: Id) -> Id {
    // SAFETY: the descriptor stores the block's size, and its copy helper completes the copy.
    unsafe {
        let Some(original) = Block::from_id(block).filter(|block| block.has_class(&STACK_CLASS))
        else {
            get_heap_header(block).inspect(|header| header.count.retain());
            return block;
        };
        let size = (*original.descriptor).size;
        let copy = allocate_heap_copy(block, size);
        ptr::copy_nonoverlapping(block.0.cast::<u8>(), copy.0.cast(), size);
        (*copy.0.cast::<Block>()).isa = ptr::from_ref::<ClassRecord>(&HEAP_CLASS);
        if let Some(helpers) = original.read_helpers() {
            let rollback = DropGuard::new((), |()| Header::free(copy));
            (helpers.copy)(copy, block);
            DropGuard::dismiss(rollback);
        }
        copy
    }
}

/// Balances one [`copy_block`].
#[inline]
pub unsafe fn release(block: Id) {
    // SAFETY: `block` is nil, uncounted, or a reference that the caller owns.
    unsafe {
        if get_heap_header(block).is_some_and(|header| header.count.release()) {
            lifecycle::send_dealloc(block);
        }
    }
}

/// Retains `block` and returns `true`, unless it is deallocating.
pub unsafe fn try_retain(block: Id) -> bool {
    // SAFETY: `block` is nil, or its memory stays allocated during this call.
    unsafe { get_heap_header(block) }.is_none_or(|header| header.count.try_retain())
}

/// Returns `true` if `block` is a heap block whose last reference has been released.
pub unsafe fn is_deallocating(block: Id) -> bool {
    // SAFETY: `block` is nil, or its memory stays allocated during this call.
    unsafe { get_heap_header(block) }.is_some_and(|header| header.count.get() == 0)
}

/// Destroys and frees a heap block after its last release.
#[inline(never)]
pub(super) unsafe fn destroy_block(block: Id) {
    // SAFETY: `block` is a heap block with no references, and is not used after this call.
    unsafe {
        let helpers = Block::from_id(block).and_then(Block::read_helpers);
        lifecycle::dispose_with_destructor(block, || {
            helpers.map_or((), |helpers| (helpers.dispose)(block))
        });
    }
}

/// The kind of captured value that a helper copies or destroys.
enum CaptureKind {
    Object,
    Block,
    Variable,
    /// Weak, or the contents of a `__block` variable, which only ARC retains.
    Unowned,
}

impl CaptureKind {
    #[inline]
    fn from_flags(flags: c_int) -> CaptureKind {
        match flags {
            3 => CaptureKind::Object,
            7 => CaptureKind::Block,
            8 | 24 => CaptureKind::Variable,
            _ => CaptureKind::Unowned,
        }
    }
}

/// Retains or copies `captured`, and returns the value to store in the heap block.
///
/// # Safety
///
/// `flags` are the `BLOCK_FIELD_*` flags that the compiler emitted for `captured`.
#[inline]
pub unsafe fn retain_capture(captured: Id, flags: c_int) -> Id {
    // SAFETY: `flags` identifies the kind of `captured`, which is nil or live.
    unsafe {
        match CaptureKind::from_flags(flags) {
            CaptureKind::Object => ref_count::retain(captured),
            CaptureKind::Block => copy_block(captured),
            CaptureKind::Variable => ByrefVariable::retain(captured),
            CaptureKind::Unowned => captured,
        }
    }
}

/// Balances one [`retain_capture`], or ends the scope of a `__block` variable.
///
/// # Safety
///
/// `flags` are the `BLOCK_FIELD_*` flags that the compiler emitted for `captured`.
#[inline]
pub unsafe fn release_capture(captured: Id, flags: c_int) {
    // SAFETY: `flags` identifies the kind of `captured`, and the caller owns the reference.
    unsafe {
        match CaptureKind::from_flags(flags) {
            CaptureKind::Object => ref_count::release(captured),
            CaptureKind::Block => release(captured),
            CaptureKind::Variable => ByrefVariable::release(captured),
            CaptureKind::Unowned => {}
        }
    }
}

/// Creates the block classes with `link`. `_NSBlock` is a root class until [`set_base_superclass`].
pub fn create_classes(
    mut link: impl FnMut(&'static ClassRecord, &'static CStr, Option<Class>) -> Class,
) {
    let base = link(&BASE_CLASS, c"_NSBlock", None);
    let mut link_subclass = |record: &'static ClassRecord, name, flags| {
        link(record, name, Some(base)).set_flags(info::BLOCK_INSTANCES | flags);
    };
    link_subclass(
        &STACK_CLASS,
        c"_NSConcreteStackBlock",
        info::IMMORTAL_INSTANCES,
    );
    link_subclass(
        &GLOBAL_CLASS,
        c"_NSConcreteGlobalBlock",
        info::IMMORTAL_INSTANCES,
    );
    link_subclass(&HEAP_CLASS, c"_NSConcreteMallocBlock", 0);
}

/// Sets the superclass of `_NSBlock` to a Foundation's root class, unless it already has one.
pub fn set_base_superclass(writer: &mut RuntimeLockGuard, superclass: Class) -> bool {
    Class::from_header(&BASE_CLASS.header)
        .filter(|base| base.superclass().is_none())
        .is_some_and(|base| writer.set_superclass(base, Some(superclass)).is_ok())
}
