//! Hazard pointers, for values that must be dropped as soon as their last reader finishes.
//!
//! seize is unsuitable here: its guards must not be held across a method call, and it
//! reclaims memory only during a later operation on the collector.
//!
//! - *protect-then-validate*: a reader protects an address, fences, and checks that it is
//!   still linked. A writer unlinks it, fences, and only then adds it to [`RETIRED`]. So
//!   either the reader sees that it is unlinked, or every scan sees the hazard pointer.
//! - *release-then-scan*: a reader clears its hazard pointer, fences, and calls [`collect_retired`]
//!   if the address is no longer linked. So whichever of the readers and the writer scans
//!   last finds it unprotected.
//! - *scan-never-blocks*: readers never wait (P1). If the retired list is locked, a reader
//!   sets [`SCAN_REQUESTED`], which the lock owner checks after unlocking.
//! - *drop-unlocked*: values are dropped with the retired list unlocked (P5).
//!
//! Readers use `issue_light_fence`, which on Linux is only a compiler fence: the writer's
//! [`issue_heavy_fence`] calls `membarrier`, which executes a fence on every running thread.

mod record;
#[cfg_attr(loom, path = "../../../loom-tests/src/primitive/hazard_system.rs")]
mod system;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub(super) use record::release_other_thread_records;
pub use record::{HazardGuard, HazardRecord, StackSlot, StackedHazardGuard};
pub use system::{initialize, is_light_fence_sufficient};

use super::{Acquire, AtomicBool, AtomicUsize, Mutex, Relaxed, Release, SeqCst, fence, global};
use crate::cancellation::without_cancellation;
use record::scan_hazards;
use system::issue_heavy_fence;

/// The address by which readers protect an unlinked value, and the value.
pub type RetiredObject = (usize, Box<dyn Send>);

global! {

    pub static RETIRED: Mutex<Vec<RetiredObject>> = Mutex::new(Vec::new());
    /// The length of `RETIRED`.
    static RETIRED_COUNT: AtomicUsize = AtomicUsize::new(0);
    static SCAN_REQUESTED: AtomicBool = AtomicBool::new(false);
}

/// Drops each of `objects` once it is unprotected: immediately, or on the last thread that
/// protects it. The objects must be unlinked, and the caller must hold no lock.
pub fn retire_objects(objects: Vec<RetiredObject>) {
    if !objects.is_empty() {
        issue_heavy_fence();
        let mut retired = RETIRED.lock();
        retired.extend(objects);
        RETIRED_COUNT.store(retired.len(), Relaxed);
        drop(retired);
        collect_retired();
    }
}

/// Drops every retired object that is unprotected. If `RETIRED` is locked, requests a scan
/// from the lock owner instead (*scan-never-blocks*).
#[cold]
#[inline(never)]
pub fn collect_retired() {
    // ORDERING: these fences pair with the same fences on other threads. Of two threads that
    // unprotect or retire, one sees the stores of both; and if `try_lock` fails, the lock
    // owner sees `SCAN_REQUESTED`.
    fence(SeqCst);
    if RETIRED_COUNT.load(Relaxed) == 0 {
        return;
    }
    SCAN_REQUESTED.store(true, Release);
    loop {
        fence(SeqCst);
        if !SCAN_REQUESTED.load(Relaxed) {
            return;
        }
        let Some(mut retired) = RETIRED.try_lock() else {
            return;
        };
        // ORDERING: the swap acquires the Release store of every scan request that it clears.
        SCAN_REQUESTED.swap(false, Acquire);
        fence(SeqCst);
        let protected = scan_hazards();
        let unused: Vec<RetiredObject> = retired
            .extract_if(.., |object| protected.binary_search(&object.0).is_err())
            .collect();
        RETIRED_COUNT.store(retired.len(), Relaxed);
        drop(retired);
        // The panic hook has reported a destructor's panic; do not propagate it to this caller.
        // That would also stop a cancellation, so it is deferred.
        without_cancellation(|| {
            unused
                .into_iter()
                .for_each(|object| drop(catch_unwind(AssertUnwindSafe(|| drop(object)))))
        });
    }
}
