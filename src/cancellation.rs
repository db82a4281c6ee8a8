//! Deferral of `pthread_cancel` during system calls that are cancellation points.
//!
//! Rust declares the C library's functions as non-unwinding, so a cancellation that starts inside
//! one aborts the process.

/// Calls `operation` with cancellation disabled. A pending request stays pending.
pub fn without_cancellation<T>(operation: impl FnOnce() -> T) -> T {
    cfg_select! {
        all(target_os = "linux", target_env = "gnu", not(miri)) => {
            use std::ffi::c_int;

            const PTHREAD_CANCEL_DISABLE: c_int = 1;
            unsafe extern "C" {
                safe fn pthread_setcancelstate(state: c_int, previous_state: &mut c_int) -> c_int;
            }
            let mut previous_state = 0;
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut previous_state);
            let _restore = std::mem::DropGuard::new(previous_state, |state| {
                pthread_setcancelstate(state, &mut 0);
            });
        }
        _ => {}
    }
    operation()
}
