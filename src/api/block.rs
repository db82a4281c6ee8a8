//! Block arguments passed by compiled callers.

use std::marker::PhantomData;

use super::boundary::catch_exception;
use super::value::Family;
use super::{Arguments, Error, Object, ObjectType, Result, Retained, Returned};
use crate::class::{Imp, info};
use crate::object::block;

/// A block that takes `A` and returns `R`. The signature cannot be checked, so the only way to get
/// one is to declare an argument as `Retained<Block<A, R>>`, so that the caller guarantees it.
///
/// The block may be on that caller's stack, so store a [`HeapBlock`] instead.
#[repr(transparent)]
pub struct Block<A, R = ()>(Object, PhantomData<fn(A) -> R>);

impl<A: Arguments, R: Returned> Block<A, R> {
    /// Calls the block with `arguments`.
    #[inline]
    pub fn call(&self, arguments: A::Refs<'_>) -> Result<R> {
        let result = catch_exception(move || self.call_uncaught(arguments))?;
        // SAFETY: the block returned `result`, and the code that passed it guarantees its type.
        unsafe { R::from_return_abi(result, Family::Plain) }
    }

    /// Like [`Block::call`], but exceptions propagate, so one handler can enclose a loop of calls.
    #[inline]
    pub fn call_uncaught(&self, arguments: A::Refs<'_>) -> R::Abi {
        let id = self.object().id();
        // SAFETY: `cast_argument` verified that `id` is a block, and the code that passed it guarantees the
        // signature.
        unsafe {
            let code =
                Imp::from_function(block::Block::from_id(id).unwrap_unchecked().invoke.cast());
            A::call_block(code, id, arguments)
        }
    }
}

// SAFETY: `Block` and `Object` are zero-sized, and references to both point to the object.
unsafe impl<A: 'static, R: 'static> ObjectType for Block<A, R> {
    #[inline]
    fn object(&self) -> &Object {
        // SAFETY: `Block` is a `repr(transparent)` wrapper of `Object`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    fn cast(object: &Object) -> Result<&Self> {
        Err(Error::from_type_mismatch(
            "a block argument",
            format_args!("{object:?}"),
        ))
    }

    unsafe fn cast_argument(object: &Object) -> Result<&Self> {
        if !object.isa().has_flags(info::BLOCK_INSTANCES) {
            return Err(Error::from_type_mismatch(
                "a block",
                format_args!("{object:?}"),
            ));
        }
        // SAFETY: `Block` is a `repr(transparent)` wrapper of `Object`, and `object` is a block.
        Ok(unsafe { &*std::ptr::from_ref(object).cast() })
    }
}

/// A block that was copied to the heap, so that it can be called later.
pub struct HeapBlock<A: 'static, R: 'static = ()>(Retained<Block<A, R>>);

// SAFETY: the compiled code that passes a block to be called later guarantees that it can be called
// and released on the threads that the receiving function documents.
unsafe impl<A, R> Send for HeapBlock<A, R> {}
// SAFETY: as for `Send`.
unsafe impl<A, R> Sync for HeapBlock<A, R> {}

impl<A, R> HeapBlock<A, R> {
    pub fn new(original: &Block<A, R>) -> Result<Self> {
        // SAFETY: `original` is a live block. Its copy has the same signature, and is returned at +1.
        unsafe {
            let copy = Object::from_id(catch_exception(|| {
                block::copy_block(original.object().id())
            })?);
            let copy = copy.ok_or_else(|| Error::other("cannot allocate a copy of a block"))?;
            Ok(Self(Retained::from_retained(Block::cast_argument(copy)?)))
        }
    }
}

impl<A, R> std::ops::Deref for HeapBlock<A, R> {
    type Target = Block<A, R>;

    fn deref(&self) -> &Block<A, R> {
        &self.0
    }
}
