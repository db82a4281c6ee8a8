//! The library's `fork` handlers.
//!
//! Every global lock is held across a `fork`, so that the child inherits no partial update.

use crate::class::RuntimeLockGuard;
use crate::class::cache::STRIPE_LOCKS;
use crate::class::initialize::WAITERS;
use crate::class::thunk::THUNK_FREE_LIST;
use crate::object;
use crate::selector::ARENAS;
use crate::sync::fork::{self, Handlers, HeldLocks};
use crate::sync::{AppendOnlyList, hazard, reclaim};

/// Acquires an upper module's locks before a `fork`. They precede the runtime's in the lock order.
pub type ForkHook = fn(&mut HeldLocks);

/// Appended to only under the runtime lock.
static FORK_HOOKS: AppendOnlyList<ForkHook> = AppendOnlyList::new();

/// Registers `hook` to run in every `fork` that completes after this call.
pub fn register_fork_hook(hook: ForkHook) {
    let _writer = super::lock_runtime();
    FORK_HOOKS.push(hook);
}

/// Called once, at startup.
pub(super) fn register_handlers() {
    // SAFETY: the handlers are functions of this library, which stays loaded.
    unsafe {
        libc::pthread_atfork(
            Some(lock_before_fork),
            Some(unlock_in_parent),
            Some(reset_in_child),
        )
    };
}

/// Runs the hooks and then acquires the runtime lock.
fn lock_hooks_and_runtime() -> HeldLocks {
    loop {
        let mut locks = HeldLocks::default();
        let hooks = FORK_HOOKS.to_vec();
        hooks.iter().for_each(|hook| hook(&mut locks));
        RuntimeLockGuard::acquire_for_fork(&mut locks);
        // Another thread may have registered a hook in between.
        if hooks.len() == FORK_HOOKS.iter().count() {
            return locks;
        }
    }
}

/// Acquires every global lock, in the lock order that `docs/architecture.md` lists.
fn acquire_locks() -> HeldLocks {
    let mut locks = lock_hooks_and_runtime();
    locks.acquire(&ARENAS);
    STRIPE_LOCKS
        .iter()
        .for_each(|stripe| locks.acquire(&**stripe));
    locks.acquire(&reclaim::RETIRE_QUEUE);
    locks.acquire(&THUNK_FREE_LIST);
    locks.acquire(&hazard::RETIRED);
    locks.acquire(&WAITERS);
    object::acquire_shards_for_fork(&mut locks);
    object::acquire_heap_for_fork(&mut locks);
    locks
}

fn remove_lost_thread_state() {
    RuntimeLockGuard::lock_read_only().abandon_other_initializers(&mut WAITERS.lock());
    object::remove_lost_address_locks();
}

extern "C" fn lock_before_fork() {
    fork::begin_fork(Handlers {
        acquire_locks,
        reset_in_child: remove_lost_thread_state,
    });
}

extern "C" fn unlock_in_parent() {
    fork::finish_in_parent();
    // Another thread may have delegated its scan to the owner of the retired list's lock.
    hazard::collect_retired();
}

extern "C" fn reset_in_child() {
    // SAFETY: the child has one thread, and the runtime itself never calls `fork`.
    unsafe { fork::finish_in_child() };
}
