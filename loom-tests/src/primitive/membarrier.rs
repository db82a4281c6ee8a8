//! Loom replacement for `sync::membarrier`.
//!
//! Each fence is a read-modify-write of one atomic, so of a light and a heavy fence the earlier
//! happens before the later. A `SeqCst` fence in every unlock would also order the runtime lock's
//! owner with readers, and so hide missing fences in their protocols.

use loom::sync::atomic::AtomicUsize;

use crate::sync::{AcqRel, global};

global! {
    static FENCE_COUNT: AtomicUsize = AtomicUsize::new(0);
}

pub fn register_process() -> bool {
    true
}

pub fn is_available() -> bool {
    true
}

pub fn issue_light_fence() {
    FENCE_COUNT.fetch_add(1, AcqRel);
}

pub fn try_heavy_fence() -> bool {
    FENCE_COUNT.fetch_add(1, AcqRel);
    true
}

pub fn wait_for_store_buffers() {
    unreachable!("`try_heavy_fence` always succeeds");
}
