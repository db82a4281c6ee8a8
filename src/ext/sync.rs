//! Atomics, locks and lock-free containers that remain usable in the child of a `fork`.

pub(crate) use crate::sync::{
    Acquire, AppendOnlyList, AtomicU64, AtomicUsize, CachePadded, EventCount, Lock, LockGuard,
    OwnerLock, RecursiveLock, Relaxed, Release, STRIPES, Trie, is_single_threaded, once, repeat,
};
