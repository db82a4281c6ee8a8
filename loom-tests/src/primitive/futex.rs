//! Loom replacement for `sync::futex`. The comparison and the sleep are atomic under a mutex, as in
//! the kernel. All futexes share one condition variable, which adds spurious wake-ups.

use std::time::Instant;

use crate::execution::can_block;
use crate::sync::{AtomicU32, Condvar, Mutex, Relaxed, global};

global! {
    static KERNEL_LOCK: Mutex<()> = Mutex::new(());
    static WAKE_UP: Condvar = Condvar::new();
}

pub fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>) -> bool {
    assert!(can_block(), "a reader would block on a futex");
    assert!(deadline.is_none(), "loom has no clock for `deadline`");
    let guard = KERNEL_LOCK.lock();
    if word.load(Relaxed) == expected {
        drop(WAKE_UP.wait(guard));
    }
    true
}

pub fn wake(_word: *const AtomicU32, _max_count: i32) {
    drop(KERNEL_LOCK.lock());
    WAKE_UP.notify_all();
}
