//! Recursion limits that prevent deeply nested objects from overflowing the stack.
//!
//! The thread-local state has no destructor, so it remains usable during thread exit (P7).

use std::cell::{Cell, RefCell};
use std::mem::{self, DropGuard, ManuallyDrop};
use std::{iter, ptr};

use super::exception::create_invalid_argument_error;
use crate::ext::thread::query_stack_bounds;
use crate::{Error, Object, Result};

/// Maximum nesting depth of a description, a comparison, JSON, or a model's dictionaries.
pub const MAX_TREE_DEPTH: usize = 512;
/// Maximum length of an object reference chain in an archive.
pub const MAX_CHAIN_LENGTH: usize = 100_000;
/// Maximum depth of nested deallocations.
const MAX_DROP_DEPTH: usize = 1024;
/// Depth that fits in any stack, so most threads never query their stack bounds.
const UNCHECKED_DEPTH: usize = 24;
/// Depth limit on a stack that is not the thread's own, such as a coroutine's.
const MAX_DEPTH_ON_UNKNOWN_STACK: usize = 64;
/// Stack bytes reserved for the methods of the innermost object.
const RESERVED_BYTES: usize = 96 << 10;

/// Counts the levels of one recursion, up to a limit or until stack space is low.
pub struct DepthLimiter {
    current_depth: Cell<usize>,
    limit: usize,
}

/// A recursion at `depth` cannot enter another level.
pub struct DepthError {
    pub depth: usize,
    /// `true` if stack space is low, and `false` if `depth` is the limit.
    pub is_stack_exhausted: bool,
}

impl DepthLimiter {
    pub const fn new(limit: usize) -> Self {
        Self {
            current_depth: Cell::new(0),
            limit,
        }
    }

    pub fn current_depth(&self) -> usize {
        self.current_depth.get()
    }

    /// Runs `operation` one level deeper.
    #[inline]
    pub fn run_nested<T, E: From<DepthError>>(
        &self,
        operation: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.enter_level()?;
        let _leave_guard = DropGuard::new(self, Self::leave_level);
        operation()
    }

    /// Enters a level. After `Ok`, the caller must call [`Self::leave_level`].
    #[inline]
    pub fn enter_level(&self) -> Result<(), DepthError> {
        let depth = self.current_depth();
        if depth == self.limit || !has_stack_space(depth) {
            return Err(DepthError {
                depth,
                is_stack_exhausted: depth != self.limit,
            });
        }
        self.current_depth.set(depth + 1);
        Ok(())
    }

    #[inline]
    pub fn leave_level(&self) {
        self.current_depth.set(self.current_depth() - 1);
    }
}

/// Returns `true` if a recursion at `depth` has enough stack space for another level.
#[inline]
fn has_stack_space(depth: usize) -> bool {
    depth < UNCHECKED_DEPTH
        || measure_remaining_stack().map_or(depth < MAX_DEPTH_ON_UNKNOWN_STACK, |remaining| {
            remaining > RESERVED_BYTES
        })
}

/// Returns the unused stack bytes below the caller, or `None` if not on the thread's own stack.
#[inline(never)]
fn measure_remaining_stack() -> Option<usize> {
    let (lowest, size) = STACK_BOUNDS
        .get()
        .or_else(query_stack_bounds)
        .unwrap_or_default();
    STACK_BOUNDS.set(Some((lowest, size)));
    let remaining = ptr::from_ref(&size).addr().checked_sub(lowest);
    remaining.filter(|&remaining| remaining < size)
}

/// A collection that the current thread is traversing.
struct TraversalFrame {
    collection: *const Object,
    outer: *const TraversalFrame,
}

type DeferredDrop = Box<dyn FnOnce()>;

thread_local! {
    /// The lowest address of the thread's stack, and its size.
    static STACK_BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
    static INNERMOST_FRAME: Cell<*const TraversalFrame> = const { Cell::new(ptr::null()) };
    static TRAVERSAL_DEPTH: DepthLimiter = const { DepthLimiter::new(MAX_TREE_DEPTH) };
    static DROP_DEPTH: DepthLimiter = const { DepthLimiter::new(MAX_DROP_DEPTH) };
    static DEFERRED_DROPS: RefCell<ManuallyDrop<Vec<DeferredDrop>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Runs `body` with `collection` marked as being traversed. Fails if the nesting is too deep.
pub fn traverse_collection<R>(collection: &Object, body: impl FnOnce() -> Result<R>) -> Result<R> {
    TRAVERSAL_DEPTH
        .with(DepthLimiter::enter_level)
        .map_err(create_traversal_error)?;
    let frame = TraversalFrame {
        collection,
        outer: INNERMOST_FRAME.get(),
    };
    INNERMOST_FRAME.set(&frame);
    let _restore_guard = DropGuard::new(frame.outer, |outer| {
        INNERMOST_FRAME.set(outer);
        TRAVERSAL_DEPTH.with(DepthLimiter::leave_level);
    });
    body()
}

#[cold]
fn create_traversal_error(error: DepthError) -> Error {
    match error.is_stack_exhausted {
        true => create_invalid_argument_error(format_args!(
            "collections are nested {} deep, which exceeds this thread's stack space",
            error.depth + 1
        )),
        false => create_invalid_argument_error(format_args!(
            "collections are nested more than {} deep, or one contains itself",
            error.depth
        )),
    }
}

/// Returns `true` if this thread is in a [`traverse_collection`] call for `collection`.
pub fn is_traversing(collection: &Object) -> bool {
    // SAFETY: `traverse_collection` unlinks each frame before returning, and every linked frame
    // belongs to a call that encloses this one.
    let deref_frame = |frame: *const TraversalFrame| unsafe { frame.as_ref() };
    iter::successors(deref_frame(INNERMOST_FRAME.get()), |frame| {
        deref_frame(frame.outer)
    })
    .any(|frame| ptr::eq(frame.collection, collection))
}

/// Runs `drop_contents`, which releases what an object owns, or defers it to the outermost call if
/// the stack is too deep. Deferral is only a fallback, because an element may have an unretained
/// pointer to an owner that is deallocated by then.
#[inline]
pub fn drop_with_depth_limit(drop_contents: impl FnOnce() + 'static) {
    let depth = DROP_DEPTH.with(DepthLimiter::current_depth);
    if DROP_DEPTH.with(DepthLimiter::enter_level).is_err() {
        return DEFERRED_DROPS.with_borrow_mut(|deferred| deferred.push(Box::new(drop_contents)));
    }
    let _leave_guard = DropGuard::new((), |()| DROP_DEPTH.with(DepthLimiter::leave_level));
    drop_contents();
    while depth == 0
        && let deferred = DEFERRED_DROPS.with_borrow_mut(|deferred| mem::take(&mut **deferred))
        && !deferred.is_empty()
    {
        deferred
            .into_iter()
            .for_each(|drop_contents| drop_contents());
    }
}

/// Thread-local state that nested calls share and that the outermost call owns.
pub struct RecursionState<T>(Cell<*const T>);

impl<T: Default> RecursionState<T> {
    pub const fn new() -> Self {
        Self(Cell::new(ptr::null()))
    }

    pub fn with_state<R>(&self, body: impl FnOnce(&T) -> R) -> R {
        // SAFETY: the pointer is non-null only while an enclosing call keeps `state` alive.
        if let Some(state) = unsafe { self.0.get().as_ref() } {
            return body(state);
        }
        let state = T::default();
        self.0.set(&state);
        let _reset_guard = DropGuard::new(&self.0, |pointer| pointer.set(ptr::null()));
        body(&state)
    }
}
