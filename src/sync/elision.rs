//! Replacements for atomic read-modify-writes while the process has one thread.
//!
//! - *single-threaded-is-stable*: glibc clears `__libc_single_threaded` in the thread that creates
//!   the second thread, before it does. A thread that reads it as set is therefore the only thread
//!   until its own next call, and thread creation publishes its earlier writes.
//! - *elided-count-is-one-instruction*: an elided increment or decrement is one instruction, so it
//!   is atomic with respect to signal handlers. Only x86-64 has such instructions.
//!
//! `xadd` and `cmpxchg` are not used, because on Zen 3 they are as slow without `lock` as with it.

use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use super::AtomicUsize;

/// Returns `true` if the calling thread is known to be the only one (*single-threaded-is-stable*).
#[inline(always)]
pub fn is_single_threaded() -> bool {
    cfg_select! {
        all(target_os = "linux", target_env = "gnu", not(loom), not(miri)) => {{
            unsafe extern "C" {
                safe static __libc_single_threaded: std::sync::atomic::AtomicBool;
            }
            __libc_single_threaded.load(Relaxed)
        }}
        _ => false,
    }
}

/// Operations on a word that is private to this process.
pub trait ElidedAtomic {
    /// Increments the word if it can be elided and `is_allowed` accepts its value. Returns `false`
    /// if the caller must use an atomic operation.
    fn try_elided_increment(&self, is_allowed: impl FnOnce(usize) -> bool) -> bool;

    /// Decrements the word if it can be elided and `is_allowed` accepts its value, and returns
    /// whether it was zero. Returns `None` if the caller must use an atomic operation.
    fn try_elided_decrement(&self, is_allowed: impl FnOnce(usize) -> bool) -> Option<bool>;

    /// Like `compare_exchange`, with a Relaxed failure. A signal handler that interrupts it must
    /// leave the word as it found it, as locking and unlocking does.
    fn elided_compare_exchange(&self, expected: usize, new: usize, ordering: Ordering) -> bool;
}

#[cfg_attr(any(not(target_arch = "x86_64"), loom), allow(unused_variables))]
impl ElidedAtomic for AtomicUsize {
    #[inline(always)]
    fn try_elided_increment(&self, is_allowed: impl FnOnce(usize) -> bool) -> bool {
        #[cfg(all(target_arch = "x86_64", not(loom)))]
        if is_single_threaded() && is_allowed(self.load(Relaxed)) {
            // SAFETY: `self` is a valid word, and no other thread exists to access it.
            unsafe {
                std::arch::asm!("add qword ptr [{}], 1", in(reg) self.as_ptr(), options(nostack))
            };
            return true;
        }
        false
    }

    #[inline(always)]
    fn try_elided_decrement(&self, is_allowed: impl FnOnce(usize) -> bool) -> Option<bool> {
        #[cfg(all(target_arch = "x86_64", not(loom)))]
        if is_single_threaded() && is_allowed(self.load(Relaxed)) {
            // SAFETY: `self` is a valid word, and no other thread exists to access it.
            unsafe {
                std::arch::asm!(
                    "sub qword ptr [{}], 1",
                    "jc {}",
                    in(reg) self.as_ptr(),
                    label { return Some(true) },
                    options(nostack),
                );
            }
            return Some(false);
        }
        None
    }

    #[inline(always)]
    fn elided_compare_exchange(&self, expected: usize, new: usize, ordering: Ordering) -> bool {
        if !is_single_threaded() {
            return (self.compare_exchange(expected, new, ordering, Relaxed)).is_ok();
        }
        let is_expected = self.load(Relaxed) == expected;
        if is_expected {
            // ORDERING: the fences order the store for this thread's signal handlers.
            compiler_fence(SeqCst);
            self.store(new, Relaxed);
            compiler_fence(SeqCst);
        }
        is_expected
    }
}
