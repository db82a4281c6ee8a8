//! `__block` variables, which move to the heap with the first block that is copied.
//!
//! - *byref-single-mover*: moving destroys the value on the stack, so one thread claims the move,
//!   and other threads that copy blocks capturing the same variable wait for it.
//! - *byref-forwarding-first*: `forwarding` is set before the value moves, so that a C++ copy
//!   constructor that copies such a block finds the heap address.
//! - *byref-refcount*: the scope and each heap block own a reference to the heap variable.

use std::ffi::{c_int, c_void};
use std::mem::DropGuard;
use std::ptr;

use super::{HAS_HELPERS, Helpers, allocate_heap_copy};
use crate::class::Id;
use crate::object::header::Header;
use crate::sync::once::{self, Claim};
use crate::sync::{Acquire, AtomicPtr, AtomicUsize, Relaxed, Release};

/// The highest initial `state` that compilers emit.
const UNCLAIMED: usize = 1;

/// The header of a `__block` variable. Its helpers, if any, and its value follow.
#[repr(C)]
pub struct ByrefVariable {
    /// The compiler's unused `isa` field: the [`once`] state of the move. It is complete in a heap
    /// variable, and in a stack variable that forwards to one.
    state: AtomicUsize,
    forwarding: AtomicPtr<c_void>,
    flags: c_int,
    size: u32,
}

impl ByrefVariable {
    #[inline]
    unsafe fn read_helpers(variable: Id) -> Option<Helpers> {
        let variable = variable.0.cast::<ByrefVariable>();
        // SAFETY: `variable` is live, and `HAS_HELPERS` means that the helpers follow its header.
        unsafe {
            ((*variable).flags & HAS_HELPERS != 0).then(|| variable.add(1).cast::<Helpers>().read())
        }
    }

    /// Returns a new reference to the heap copy of `variable`, moving it to the heap if necessary.
    ///
    /// # Safety
    ///
    /// `variable` is a live `__block` variable, on the stack or the heap.
    pub unsafe fn retain(variable: Id) -> Id {
        // SAFETY: `variable` points to a live `__block` variable.
        let byref = unsafe { &*variable.0.cast::<ByrefVariable>() };
        if let Claim::Acquired(claim) = once::claim_initialization(&byref.state) {
            // SAFETY: this thread has claimed the move (*byref-single-mover*).
            let heap_copy = unsafe { byref.move_to_heap(variable) };
            claim.mark_complete();
            return heap_copy;
        }
        let heap_copy = Id(byref.forwarding.load(Relaxed));
        // SAFETY: `variable` owns a reference to `heap_copy` (*byref-refcount*).
        unsafe { Header::from_object_unchecked(heap_copy) }
            .count
            .retain();
        heap_copy
    }

    /// Moves the variable to the heap. `variable` is `self`, with provenance for the trailing data.
    unsafe fn move_to_heap(&self, variable: Id) -> Id {
        let heap_copy = allocate_heap_copy(variable, self.size as usize);
        // SAFETY: both allocations have `size` bytes, and the copy helper completes the move.
        unsafe {
            let (source, destination) = (
                variable.0.cast::<ByrefVariable>(),
                heap_copy.0.cast::<ByrefVariable>(),
            );
            destination.write(ByrefVariable {
                state: AtomicUsize::new(once::COMPLETE),
                forwarding: AtomicPtr::new(heap_copy.0),
                ..*self
            });
            let trailing_size = self.size as usize - size_of::<ByrefVariable>();
            ptr::copy_nonoverlapping(
                source.add(1).cast::<u8>(),
                destination.add(1).cast(),
                trailing_size,
            );
            Header::from_object_unchecked(heap_copy)
                .count
                .set_unshared(2);

            // ORDERING: Release is for compiled code, which follows the pointer.
            self.forwarding.store(heap_copy.0, Release);
            if let Some(helpers) = ByrefVariable::read_helpers(variable) {
                let rollback = DropGuard::new((), |()| {
                    self.forwarding.store(variable.0, Relaxed);
                    Header::free(heap_copy);
                });
                (helpers.copy)(heap_copy, variable);
                DropGuard::dismiss(rollback);
            }
        }
        heap_copy
    }

    /// Releases the reference of a heap block, or of the variable's scope.
    ///
    /// # Safety
    ///
    /// `variable` is a live `__block` variable, on the stack or the heap.
    pub unsafe fn release(variable: Id) {
        // SAFETY: a moved variable forwards to a heap copy that the caller owns a reference to
        // (*byref-refcount*).
        unsafe {
            let byref = &*variable.0.cast::<ByrefVariable>();
            // ORDERING: Acquire pairs with the Release in `OnceGuard::drop`.
            if byref.state.load(Acquire) <= UNCLAIMED {
                return;
            }
            let heap_copy = Id(byref.forwarding.load(Relaxed));
            if Header::from_object_unchecked(heap_copy).count.release() {
                let _free = DropGuard::new((), |()| Header::free(heap_copy));
                ByrefVariable::read_helpers(heap_copy)
                    .inspect(|helpers| (helpers.dispose)(heap_copy));
            }
        }
    }
}
