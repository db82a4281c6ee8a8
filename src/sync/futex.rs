//! Process-private futexes.

use std::ptr;
use std::time::Instant;

use super::AtomicU32;

/// Blocks if `word` equals `expected`, until [`wake`], `deadline` or a spurious wake-up. Returns
/// `false`, without blocking, if `deadline` has passed.
pub fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>) -> bool {
    let remaining = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    if remaining.is_some_and(|remaining| remaining.is_zero()) {
        return false;
    }
    let timeout = remaining.map(|remaining| libc::timespec {
        tv_sec: remaining.as_secs() as _,
        tv_nsec: remaining.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: `word` is valid, `timeout` is null or valid, and the kernel only reads them.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, timeout) };
    true
}

/// Wakes up to `max_count` threads that are blocked on `word`, which may have been freed.
pub fn wake(word: *const AtomicU32, max_count: i32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the kernel uses `word` only as a key. If its memory was reused for another futex,
    // that one's waiters see a spurious wake-up, which every futex user must tolerate.
    unsafe { libc::syscall(libc::SYS_futex, word, operation, max_count) };
}
