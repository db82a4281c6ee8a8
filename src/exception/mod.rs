//! Throwing and catching objects.
//!
//! A native exception retains its object until the last handler or `std::exception_ptr` ends.

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)) => {
        pub use native::thread_exit::resume_if_thread_exit;
        pub use native::{Caught, catch, catch_call, throw};
    }
    _ => {
        pub use portable::{Caught, catch, catch_call, resume_if_thread_exit, throw};
    }
}

pub(crate) mod native;
#[allow(
    dead_code,
    reason = "only tests use it where there is a native unwinder"
)]
mod portable;
#[cfg(test)]
mod tests;
