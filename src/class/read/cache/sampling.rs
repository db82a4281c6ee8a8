//! Samples the sends that go through a `Method`, to find methods that are no longer being replaced.
//!
//! There is no timer thread, and a counter in the method or class would make senders contend (P6).
//! So each thread decrements its own countdown, and the send that exhausts it takes the slow path.
//! The assembly cannot use thread-local storage in every kind of library, so the countdowns are a
//! table indexed by a hash of the thread pointer.
//!
//! ORDERING: Relaxed throughout, and std's atomics under loom. A countdown is only a heuristic.

use std::sync::atomic::AtomicI32;

use crate::sync::Relaxed;

/// The number of sends between two samples. It is prime, so that no loop always hides one method.
const SAMPLE_PERIOD: i32 = 2039;

/// A countdown's index is the top `INDEX_BITS` of the 32-bit product of the thread pointer and this.
pub const INDEX_MULTIPLIER: u32 = 0x61c8_8647;
pub const INDEX_BITS: u32 = 10;

/// The number of sends before the next sample, in its own cache line.
#[repr(C, align(64))]
pub struct Countdown(AtomicI32);

pub static COUNTDOWNS: [Countdown; 1 << INDEX_BITS] = [const { Countdown(AtomicI32::new(0)) }; _];

#[inline]
fn get_countdown() -> &'static AtomicI32 {
    let thread_pointer: usize;
    cfg_select! {
        all(target_os = "linux", target_arch = "x86_64", not(miri)) => {
            // SAFETY: the first word of the thread control block is its address.
            unsafe { std::arch::asm!("mov {}, fs:[0]", out(reg) thread_pointer, options(pure, nomem, nostack)) };
        }
        all(target_os = "linux", target_arch = "aarch64", not(miri)) => {
            // SAFETY: the instruction only reads a register.
            unsafe { std::arch::asm!("mrs {}, tpidr_el0", out(reg) thread_pointer, options(pure, nomem, nostack)) };
        }
        _ => {
            thread_pointer = crate::sync::current_thread_id();
        }
    }
    let hash = (thread_pointer as u32).wrapping_mul(INDEX_MULTIPLIER);
    &COUNTDOWNS[(hash >> (u32::BITS - INDEX_BITS)) as usize].0
}

/// Counts a send that cost as much as `weight` sends through a `Method`. Returns `true` if it is a
/// sample. Under loom none is, and models record samples themselves.
#[inline]
pub fn count_send(weight: i32) -> bool {
    let countdown = get_countdown();
    let remaining = countdown.load(Relaxed).saturating_sub(weight);
    countdown.store(
        if remaining < 0 {
            SAMPLE_PERIOD
        } else {
            remaining
        },
        Relaxed,
    );
    remaining < 0 && !cfg!(loom)
}

/// Forces sampling of the calling thread's next send through a `Method`.
pub fn expire_countdown() {
    get_countdown().store(0, Relaxed);
}

/// Begins a full period for the calling thread.
pub fn restart_countdown() {
    get_countdown().store(SAMPLE_PERIOD, Relaxed);
}
