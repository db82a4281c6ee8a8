//! Operating-system support for hazard pointers: a per-thread hazard record, and an
//! asymmetric fence based on `membarrier`.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

use super::HazardRecord;
pub use crate::sync::membarrier::issue_light_fence;
use crate::sync::{membarrier, zeroed_thread_local};

// SAFETY: the all-zero bit pattern of `Option<&HazardRecord>` is `None`.
zeroed_thread_local!(unsafe fn with_current(Cell<Option<&'static HazardRecord>>) = "hotsend_hazards");

struct SystemState {
    /// Thread-specific key whose destructor releases the thread's hazard record.
    key: libc::pthread_key_t,
    is_membarrier_available: bool,
}

static SYSTEM_STATE: OnceLock<SystemState> = OnceLock::new();

/// Creates the thread-specific key and registers for `membarrier`. Must be called before any
/// address is protected, under a lock that the `fork` handlers acquire.
pub fn initialize() {
    unsafe extern "C" fn release_current_record(_: *mut c_void) {
        if let Some(record) = with_current(Cell::take) {
            record.release_record();
        }
    }
    SYSTEM_STATE.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the destructor is a function of this library, which stays loaded.
        let status = unsafe { libc::pthread_key_create(&mut key, Some(release_current_record)) };
        assert!(status == 0, "pthread_key_create failed with error {status}");
        SystemState {
            key,
            is_membarrier_available: membarrier::register_process(),
        }
    });
}

#[inline]
pub fn get_current_record() -> Option<&'static HazardRecord> {
    with_current(Cell::get)
}

pub fn set_current_record(record: &'static HazardRecord) {
    with_current(|current| current.set(Some(record)));
    let key = SYSTEM_STATE
        .get()
        .expect("`initialize` runs before any address is protected")
        .key;
    // SAFETY: `initialize` created `key`. Any non-null value triggers its destructor.
    unsafe { libc::pthread_setspecific(key, ptr::from_ref(record).cast()) };
}

/// Returns `false` if `membarrier` is unavailable, for example in a sandbox. Readers must then
/// execute full fences themselves.
pub fn is_light_fence_sufficient() -> bool {
    SYSTEM_STATE
        .get()
        .is_some_and(|state| state.is_membarrier_available)
}

pub fn issue_heavy_fence() {
    if !membarrier::try_heavy_fence() && is_light_fence_sufficient() {
        membarrier::wait_for_store_buffers();
    }
}
