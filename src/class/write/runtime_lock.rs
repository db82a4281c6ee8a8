//! The global runtime lock, which serializes all class mutations.

use crate::class::{Class, registry};
use crate::sync::fork::HeldLocks;
use crate::sync::{CachePadded, Lock, LockGuard, global, register_thread};

global! {
    static RUNTIME_LOCK: CachePadded<Lock<RuntimeState>> = CachePadded::new(Lock::new(RuntimeState {
        first_root: None,
        created_class_count: 0,
        names: registry::NameRegistry::new(),
    }));
}

/// The state that the runtime lock protects.
pub(crate) struct RuntimeState {
    /// The head of the sibling list of root classes.
    pub first_root: Option<Class>,
    pub created_class_count: usize,
    pub names: registry::NameRegistry,
}

/// Guard of the runtime lock, required to mutate classes. Readers never acquire it (P1).
pub struct RuntimeLockGuard(pub(crate) LockGuard<'static, RuntimeState>);

impl RuntimeLockGuard {
    #[inline]
    pub fn lock() -> RuntimeLockGuard {
        register_thread();
        RuntimeLockGuard::lock_read_only()
    }

    /// See [`Lock::synchronize_if_unlocked`].
    pub(crate) fn synchronize_if_unlocked() -> bool {
        RUNTIME_LOCK.synchronize_if_unlocked()
    }

    pub fn acquire_for_fork(locks: &mut HeldLocks) {
        let lock: &Lock<RuntimeState> = &RUNTIME_LOCK;
        locks.acquire(lock);
    }

    /// Acquires the lock without calling `register_thread`. The caller must not mutate any class.
    #[inline]
    pub fn lock_read_only() -> RuntimeLockGuard {
        RuntimeLockGuard(RUNTIME_LOCK.lock())
    }
}
