//! The locks that a thread holds across its `fork`.
//!
//! A host's `fork` handlers registered before the runtime's run while those locks are held: its
//! prepare handler after the runtime's, and its parent and child handlers before. They may use the
//! runtime. Only the slow paths of locks call this module.
//!
//! - *fork-reentry*: the forking thread may enter a lock that it holds for the `fork`, because it
//!   is in no critical section of that lock. Leaving keeps the lock held.
//! - *fork-release-on-wait*: before it waits for user code on another thread, which may need those
//!   locks, the forking thread releases them all. It acquires them again afterwards.
//! - *fork-early-reset*: in the child, the first contended lock runs our child handler early.

use std::any::Any;
use std::cell::Cell;
use std::mem::DropGuard;
use std::{process, ptr};

/// The handlers that an upper module supplies.
#[derive(Clone, Copy)]
pub struct Handlers {
    /// Acquires every global lock, in lock order.
    pub acquire_locks: fn() -> HeldLocks,
    /// Removes the state of lost threads, in the child. No lock is held.
    pub reset_in_child: fn(),
}

/// A lock that can be added to [`HeldLocks`].
pub trait ForkLock {
    /// Acquires the lock, and returns its guard.
    fn lock_boxed(&'static self) -> Box<dyn Any>;
}

/// The address and guard of each lock that is held for a `fork`.
#[derive(Default)]
pub struct HeldLocks(Vec<(usize, Box<dyn Any>)>);

impl HeldLocks {
    pub fn acquire(&mut self, lock: &'static impl ForkLock) {
        self.0.push((ptr::from_ref(lock).addr(), lock.lock_boxed()));
    }
}

struct ForkState {
    locks: HeldLocks,
    handlers: Handlers,
    parent_id: u32,
}

std::thread_local! {
    /// A reference, since a value with a destructor would need the loader lock.
    static STATE: Cell<Option<&'static mut ForkState>> = const { Cell::new(None) };
}

fn take_state() -> Option<Box<ForkState>> {
    // SAFETY: `begin_fork` leaked this box, and it is taken once.
    STATE.take().map(|state| unsafe { Box::from_raw(state) })
}

/// Returns `true` if this thread is forking and `predicate` holds.
fn test_state(predicate: impl FnOnce(&ForkState) -> bool) -> bool {
    let state = STATE.take();
    let result = state.as_deref().is_some_and(predicate);
    STATE.set(state);
    result
}

/// The prepare handler.
pub fn begin_fork(handlers: Handlers) {
    STATE.set(Some(Box::leak(Box::new(ForkState {
        locks: (handlers.acquire_locks)(),
        handlers,
        parent_id: process::id(),
    }))));
}

/// The parent handler.
pub fn finish_in_parent() {
    drop(take_state());
}

/// The child handler. It does nothing if it has already run (*fork-early-reset*).
///
/// # Safety
///
/// The calling thread is the only thread, and holds no lock of [`parking`](super::parking).
pub unsafe fn finish_in_child() {
    if let Some(state) = take_state() {
        // SAFETY: the calling thread is the only thread, and holds no lock of `parking`.
        unsafe { super::reset_after_fork() };
        drop(state.locks);
        (state.handlers.reset_in_child)();
    }
}

/// Implements *fork-early-reset*. Call it before waiting for a lock.
#[cold]
pub(super) fn finish_if_in_child() {
    if test_state(|state| state.parent_id != process::id()) {
        // SAFETY: the child's handlers are running, so it has one thread. `parking` waits for
        // nothing while it holds a lock.
        unsafe { finish_in_child() };
    }
}

/// Returns `true` if the calling thread may enter the contended `lock` (*fork-reentry*).
#[cold]
pub(super) fn can_reenter<T>(lock: &T) -> bool {
    finish_if_in_child();
    let address = ptr::from_ref(lock).addr();
    test_state(|state| state.locks.0.iter().any(|entry| entry.0 == address))
}

/// Releases the locks that this thread holds for a `fork`, if any, until the result is dropped
/// (*fork-release-on-wait*). The caller must be in no critical section of those locks.
#[cold]
pub(super) fn release_locks_scoped() -> impl Sized {
    finish_if_in_child();
    take_state().map(|state| DropGuard::new(state.handlers, begin_fork))
}
