//! Wait queues keyed by address, through which a lock that unlocks with a plain store wakes its
//! blocked waiters.
//!
//! A waiter calls [`retry_until_success`]. A thread that ends the wait stores to the lock's word
//! and then calls [`notify`], which never accesses the word: its memory may already be freed.
//!
//! - *request-then-check*: a waiter sets its bit in `wake_requests`, fences, and checks that it is
//!   still blocked. A notifier stores, fences, and reads `wake_requests`. So either the waiter sees
//!   the store, or the notifier sees the request.
//! - *fence-on-demand*: a notifier skips that fence and that read while the bucket's
//!   `fence_countdown` is zero, so an uncontended unlock has no second atomic read-modify-write.
//!   The waiter that raises the countdown from 0 executes a heavy fence, after which every notifier
//!   either has its store visible or sees the countdown. It stays nonzero while the bucket has a
//!   waiter and for [`IDLE_NOTIFY_COUNT`] notifications more, so sustained contention costs one
//!   heavy fence in total. Without `membarrier` it is never zero.
//! - *wake-one*: a notifier wakes the first waiter on the address and clears the requests of the
//!   others, so further unlocks make no system call. The woken thread renews the request, by
//!   parking again or before it returns. All waiters on one address must therefore wait for the
//!   same condition.
//!
//! Orderings: [`Bucket::wake_first`] (Release) -> [`Bucket::park`] (Acquire).

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::time::Instant;
use std::{hint, ptr};

use super::primitive::{IDLE_NOTIFY_COUNT, PARKING_BUCKETS, SPIN_ROUNDS, hash_address_fast};
use super::{
    Acquire, AtomicU32, AtomicU64, CachePadded, Mutex, MutexGuard, Relaxed, Release, SeqCst, fence,
    futex, global, hash_address, membarrier, repeat,
};

/// The value of `fence_countdown` that notifiers do not decrement.
const ALWAYS_FENCE: u32 = u32::MAX;

/// The values of a waiter's futex word.
const PARKED: u32 = 0;
const WOKEN: u32 = 1;

global! {
    static BUCKETS: [CachePadded<Bucket>; PARKING_BUCKETS] = repeat!(CachePadded::new(Bucket {
        fence_countdown: AtomicU32::new(0),
        wake_requests: AtomicU64::new(0),
        queue: UnsafeCell::new(Mutex::new(VecDeque::new())),
    }));
}

/// The waiters on the addresses that hash to one index.
struct Bucket {
    /// See *fence-on-demand*.
    fence_countdown: AtomicU32,
    /// A Bloom filter of the addresses that have a wake request. Written with `queue` locked.
    wake_requests: AtomicU64,
    /// In an `UnsafeCell` so that the child of a `fork` can replace a locked mutex.
    queue: UnsafeCell<Mutex<VecDeque<Waiter>>>,
}

// SAFETY: the cell is written only while the process has one thread, and the mutex protects the
// waiters, whose futex words are atomic.
unsafe impl Sync for Bucket {}

struct Waiter {
    address: usize,
    /// On the waiting thread's stack. Valid while the waiter is in the queue.
    futex_word: *const AtomicU32,
    has_wake_request: bool,
}

fn compute_request_bit(address: usize) -> u64 {
    1 << (hash_address(address) >> 58)
}

impl Bucket {
    #[inline]
    fn from_address(address: usize) -> &'static Bucket {
        &BUCKETS[(hash_address_fast(address) >> 56) as usize % PARKING_BUCKETS]
    }

    fn lock_queue(&self) -> MutexGuard<'_, VecDeque<Waiter>> {
        // SAFETY: only `reset_after_fork` writes to the cell, while no reference to it exists.
        unsafe { &*self.queue.get() }.lock()
    }

    /// Updates the atomic fields after a change to the locked `queue`.
    fn publish_queue(&self, queue: &VecDeque<Waiter>) {
        let requests = queue.iter().filter(|waiter| waiter.has_wake_request);
        let requests = requests.fold(0, |bits, waiter| bits | compute_request_bit(waiter.address));
        self.wake_requests.store(requests, Relaxed);
        if queue.is_empty() && membarrier::is_available() {
            self.fence_countdown.swap(IDLE_NOTIFY_COUNT, Relaxed);
        }
    }

    /// Enables notifier fences (*fence-on-demand*). The caller holds the queue's lock, so no other
    /// waiter relies on the countdown before the heavy fence is complete.
    fn enable_notifier_fences(&self) {
        // ORDERING: the heavy fence pairs with the light fence in `notify`.
        if self.fence_countdown.swap(ALWAYS_FENCE, Relaxed) == 0 && !membarrier::try_heavy_fence() {
            // A sandbox denied `membarrier` after startup. A notifier that read zero has already
            // executed its store, so wait for that to become visible. This happens once per bucket.
            membarrier::wait_for_store_buffers();
        }
    }

    /// Blocks if `is_blocked`, until woken or until `deadline`. Returns `true` if a notifier woke
    /// this thread. A thread that `was_woken` before keeps its position at the front of the queue.
    fn park(
        &self,
        address: usize,
        is_blocked: &dyn Fn() -> bool,
        deadline: Option<Instant>,
        was_woken: bool,
    ) -> bool {
        let futex_word = AtomicU32::new(PARKED);
        let mut queue = self.lock_queue();
        self.enable_notifier_fences();
        let index = if was_woken { 0 } else { queue.len() };
        let waiter = Waiter {
            address,
            futex_word: &raw const futex_word,
            has_wake_request: true,
        };
        queue.insert(index, waiter);
        self.publish_queue(&queue);
        drop(queue);

        // ORDERING: pairs with the fence in `notify_slow` (*request-then-check*).
        fence(SeqCst);
        if is_blocked() {
            while futex::wait(&futex_word, PARKED, deadline) {
                // ORDERING: Acquire pairs with the Release in `wake_first`, which is that thread's
                // last access to `futex_word`.
                if futex_word.load(Acquire) == WOKEN {
                    return true;
                }
            }
        }
        let mut queue = self.lock_queue();
        let is_own_entry = |waiter: &Waiter| ptr::eq(waiter.futex_word, &futex_word);
        let Some(index) = queue.iter().position(is_own_entry) else {
            return true;
        };
        queue.remove(index);
        self.publish_queue(&queue);
        false
    }

    /// Wakes the first waiter on `address`, if any has a wake request (*wake-one*).
    fn wake_first(&self, address: usize) {
        let mut queue = self.lock_queue();
        let mut has_wake_request = false;
        for waiter in queue.iter_mut().filter(|waiter| waiter.address == address) {
            has_wake_request |= std::mem::take(&mut waiter.has_wake_request);
        }
        let first_index = queue.iter().position(|waiter| waiter.address == address);
        if has_wake_request && let Some(waiter) = first_index.and_then(|index| queue.remove(index))
        {
            self.publish_queue(&queue);
            // SAFETY: the waiter leaves `park` only after it reads this store or locks the queue.
            // ORDERING: Release pairs with the Acquire in `park`.
            unsafe { (*waiter.futex_word).store(WOKEN, Release) };
            drop(queue);
            futex::wake(waiter.futex_word, 1);
        }
    }

    /// Renews the request that was cleared when this thread was woken (*wake-one*).
    fn renew_wake_request(&self, address: usize, is_blocked: &dyn Fn() -> bool) {
        let mut queue = self.lock_queue();
        if !queue.iter().any(|waiter| waiter.address == address) {
            return;
        }
        // Any waiter may leave the queue without being woken, so each needs its own request.
        for next_waiter in queue.iter_mut().filter(|waiter| waiter.address == address) {
            next_waiter.has_wake_request = true;
        }
        self.publish_queue(&queue);
        drop(queue);
        // ORDERING: pairs with the fence in `notify_slow` (*request-then-check*).
        fence(SeqCst);
        if !is_blocked() {
            self.wake_first(address);
        }
    }
}

/// Wakes a waiter on `word`. Call it after each store that can make `is_blocked` false.
#[inline]
pub fn notify<T>(word: *const T) {
    // ORDERING: pairs with the heavy fence in `enable_notifier_fences` (*fence-on-demand*).
    membarrier::issue_light_fence();
    let bucket = Bucket::from_address(word.addr());
    if bucket.fence_countdown.load(Relaxed) != 0 {
        notify_slow(word.addr());
    }
}

/// Has the C ABI so that it cannot unwind, which keeps landing pads out of every unlock.
#[cold]
#[inline(never)]
extern "C" fn notify_slow(address: usize) {
    let bucket = Bucket::from_address(address);
    // ORDERING: pairs with the fences in `park` and `renew_wake_request` (*request-then-check*).
    fence(SeqCst);
    if bucket.wake_requests.load(Relaxed) & compute_request_bit(address) != 0 {
        bucket.wake_first(address);
    } else {
        let decrement = |count| (1..ALWAYS_FENCE).contains(&count).then(|| count - 1);
        _ = (bucket.fence_countdown).try_update(Relaxed, Relaxed, decrement);
    }
}

/// Calls `attempt` until it returns `Some`. Between calls it spins briefly, and then blocks until
/// [`notify`] is called for `word`.
///
/// `is_blocked` must return `true` only if such a call will follow, and must not unwind.
#[inline]
pub fn retry_until_success<T, R>(
    word: &T,
    is_blocked: impl Fn() -> bool,
    mut attempt: impl FnMut() -> Option<R>,
) -> R {
    match attempt() {
        Some(result) => result,
        None => retry_until_deadline(word, None, is_blocked, attempt)
            .expect("a wait without a deadline cannot time out"),
    }
}

/// The slow path of [`retry_until_success`], which returns `None` once `deadline` has passed.
#[cold]
#[inline(never)]
pub fn retry_until_deadline<T, R>(
    word: &T,
    deadline: Option<Instant>,
    is_blocked: impl Fn() -> bool,
    mut attempt: impl FnMut() -> Option<R>,
) -> Option<R> {
    super::fork::finish_if_in_child();
    let address = ptr::from_ref(word).addr();
    let bucket = Bucket::from_address(address);
    let (mut spin_round, mut was_woken) = (0, false);
    let result = loop {
        if !is_blocked() {
            if let Some(result) = attempt() {
                break Some(result);
            }
        } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            break None;
        } else if spin_round == SPIN_ROUNDS {
            was_woken |= bucket.park(address, &is_blocked, deadline, was_woken);
            spin_round = 0;
            continue;
        }
        if spin_round != SPIN_ROUNDS {
            (0..1 << spin_round).for_each(|_| hint::spin_loop());
            spin_round += 1;
        }
    };
    if was_woken {
        bucket.renew_wake_request(address, &is_blocked);
    }
    result
}

/// Registers for heavy fences, or else enables all notifier fences. Called once, at startup, when
/// registration is cheapest because the process usually has one thread.
pub fn initialize() {
    if !membarrier::register_process() {
        for bucket in BUCKETS.iter() {
            bucket.fence_countdown.store(ALWAYS_FENCE, Relaxed);
        }
    }
}

/// Removes the waiters that were lost in a `fork`.
///
/// # Safety
///
/// The calling thread is the only thread, and holds no lock of this module.
pub(super) unsafe fn reset_after_fork() {
    for bucket in BUCKETS.iter() {
        // SAFETY: no other thread exists to write to the cell.
        let lost_waiters = unsafe { &*bucket.queue.get() }.try_lock();
        match lost_waiters.map(|mut queue| std::mem::take(&mut *queue)) {
            Some(waiters) if waiters.is_empty() => continue,
            Some(_) => {}
            // SAFETY: no other thread exists to access the cell. The thread that locked the queue
            // may have half updated it, so it is not dropped.
            None => unsafe { bucket.queue.get().write(Mutex::new(VecDeque::new())) },
        }
        bucket.publish_queue(&VecDeque::new());
    }
}
