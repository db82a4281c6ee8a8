//! Stack segments for nested deallocation.
//!
//! Releasing a linked list nests one `-dealloc` per node. When the stack is nearly exhausted, the
//! next one runs on a newly mapped segment. Unlike deferring it, this keeps the order: an object
//! still outlives the `-dealloc` of each object that only it owned.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::{DropGuard, MaybeUninit};
use std::ptr;
use std::sync::atomic::AtomicPtr;

use crate::arch::stack::{StackFunction, call_on_stack, get_stack_pointer};
use crate::diagnostics::abort_with_message;
use crate::sync::{AcqRel, zeroed_thread_local};

/// The stack space that each `-dealloc` has, or a quarter of the stack if that is less.
const RESERVED_BYTES: usize = 256 << 10;
/// The inaccessible start of a segment. Valgrind treats a jump of this size as a change of stack.
const GUARD_BYTES: usize = 2 << 20;
const SEGMENT_BYTES: usize = GUARD_BYTES + (2 << 20);

/// An unused segment, or null. It spares a mapping for each sibling at the depth of a switch.
static SPARE_SEGMENT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

struct StackState {
    /// The complement of the address below which [`is_low`] is true, so that it is true initially.
    inverted_limit: Cell<usize>,
    /// The lowest address of the current stack, or zero until it is queried.
    lowest_address: Cell<usize>,
}

// SAFETY: all-zero bytes represent a thread that has deallocated nothing.
zeroed_thread_local!(unsafe fn with_stack_state(StackState) = "hotsend_stack_state");

/// Returns `true` if the caller must use [`call_with_stack_space`].
#[inline(always)]
pub(super) fn is_low() -> bool {
    with_stack_state(|state| get_stack_pointer() < !state.inverted_limit.get())
}

/// Returns the lowest address and the size of the calling thread's stack, if they are known.
pub fn query_stack_bounds() -> Option<(usize, usize)> {
    let (mut attributes, mut lowest, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: `attributes` is read only if `pthread_getattr_np` initialized it, then destroyed.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut lowest, &raw mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some((lowest.addr(), size))
}

impl StackState {
    /// Updates the limit, and returns `true` if the stack pointer is within the reserved bytes.
    #[inline(never)]
    fn is_exhausted(&self) -> bool {
        let stack_pointer = get_stack_pointer();
        if self.lowest_address.get() == 0 {
            let (lowest, size) = query_stack_bounds().unwrap_or((1, 0));
            self.lowest_address.set(lowest);
            (self.inverted_limit).set(!(lowest + RESERVED_BYTES.min(size / 4)));
        }
        // Below the lowest address is another stack, such as a coroutine's, of unknown size.
        (self.lowest_address.get()..!self.inverted_limit.get()).contains(&stack_pointer)
    }
}

fn map_segment() -> *mut c_void {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
    // SAFETY: the mapping is new, and `mprotect` is applied only within it.
    unsafe {
        let segment = libc::mmap(
            ptr::null_mut(),
            SEGMENT_BYTES,
            libc::PROT_NONE,
            flags,
            -1,
            0,
        );
        let (size, protection) = (
            SEGMENT_BYTES - GUARD_BYTES,
            libc::PROT_READ | libc::PROT_WRITE,
        );
        if segment == libc::MAP_FAILED
            || libc::mprotect(segment.byte_add(GUARD_BYTES), size, protection) != 0
        {
            abort_with_message(format_args!(
                "out of memory: cannot map {size} bytes of stack for nested -dealloc calls"
            ));
        }
        segment
    }
}

/// Calls `function(argument)`, on a new segment if the current stack is nearly exhausted.
///
/// # Safety
///
/// `argument` is valid for `function`.
#[inline]
pub(super) unsafe fn call_with_stack_space(argument: *mut c_void, function: StackFunction) {
    // SAFETY: `argument` is valid for `function`.
    unsafe {
        if is_low() && with_stack_state(StackState::is_exhausted) {
            with_stack_state(|state| call_on_segment(state, argument, function));
        } else {
            function(argument);
        }
    }
}

#[cold]
unsafe fn call_on_segment(state: &StackState, argument: *mut c_void, function: StackFunction) {
    // ORDERING: each AcqRel swap pairs with the others, and transfers the segment.
    let spare = SPARE_SEGMENT.swap(ptr::null_mut(), AcqRel);
    let segment = if spare.is_null() {
        map_segment()
    } else {
        spare
    };
    let lowest = segment.addr() + GUARD_BYTES;
    let outer_lowest = state.lowest_address.replace(lowest);
    let outer_limit = state.inverted_limit.replace(!(lowest + RESERVED_BYTES));
    let _restore = DropGuard::new((), |()| {
        state.lowest_address.set(outer_lowest);
        state.inverted_limit.set(outer_limit);
        let spare = SPARE_SEGMENT.swap(segment, AcqRel);
        if !spare.is_null() {
            // SAFETY: the swap transferred this unused segment.
            unsafe { libc::munmap(spare, SEGMENT_BYTES) };
        }
    });
    // SAFETY: the segment is unused and page-aligned, and `argument` is valid for `function`.
    unsafe { call_on_stack(argument, function, segment.byte_add(SEGMENT_BYTES)) };
}
