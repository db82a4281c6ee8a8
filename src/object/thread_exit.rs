//! The destructor of a thread's autorelease pools and slot cache.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicUsize;

use super::{heap, pool};
use crate::diagnostics::abort_with_message;
use crate::sync::{AcqRel, Acquire};

/// The key plus one, or zero. It has no lock, because a `fork` could leave one held.
static KEY: AtomicUsize = AtomicUsize::new(0);

extern "C" fn release_thread_state(_: *mut c_void) {
    pool::drain_thread_pools();
    heap::flush_thread_cache();
}

/// Registers the destructor for the calling thread.
///
/// A pthread key, unlike a Rust thread-local, can be set again by destructors that run later (P7).
pub(super) fn register_destructor() {
    // SAFETY: a key is deleted only if no other thread has seen it.
    // ORDERING: the Acquires pair with the Release of the successful compare-exchange.
    unsafe {
        if KEY.load(Acquire) == 0 {
            let mut key = 0;
            if libc::pthread_key_create(&mut key, Some(release_thread_state)) != 0 {
                abort_with_message(
                    "pthread_key_create failed: cannot create the key for autorelease pools and freed objects",
                );
            }
            if KEY
                .compare_exchange(0, key as usize + 1, AcqRel, Acquire)
                .is_err()
            {
                libc::pthread_key_delete(key);
            }
        }
        libc::pthread_setspecific((KEY.load(Acquire) - 1) as _, ptr::dangling());
    }
}
