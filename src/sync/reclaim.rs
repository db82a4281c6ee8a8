//! Deferred memory reclamation, built on seize.
//!
//! seize's thread-local guards panic in thread-exit destructors, and creating or dropping an owned
//! guard locks a global mutex that is not fork-safe (P7). So owned guards are kept in a pool and
//! never dropped, and a [`Guard`] borrows one with a compare-and-swap.
//!
//! - *pool-growth*: a guard acquires [`RETIRE_QUEUE`] only to add a slot, when all are in use. The
//!   `fork` handler acquires it too, and seize's own mutexes are only locked under it.
//! - *refresh-after-retire*: to seize, an unused slot is still an active guard. So a thread that
//!   retires values marks every slot `STALE`, and a stale slot is refreshed before it is released:
//!   by its borrower, or by that thread if it has none.
//! - *amortized-retire*: that takes time linear in the slot count, so values are queued until there
//!   is one for every [`SLOTS_PER_QUEUED_VALUE`] slots.
//!
//! Orderings: `Slot::release` (Release) -> `Slot::try_borrow` and `Slot::mark_stale` (Acquire).

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::sync::LazyLock;
use std::{mem, ptr};

use super::primitive::{Collector, Guard as _, OwnedGuard};
use super::thread_id::is_thread_of_process;
use super::{
    AcqRel, Acquire, AppendOnlyList, AtomicUsize, CachePadded, Mutex, Relaxed, Release,
    current_thread_id, global, zeroed_thread_local,
};

const SLOTS_PER_QUEUED_VALUE: usize = 4;
/// seize scans its guards for each entry that a batch has beyond this size.
const BATCH_SIZE: usize = 256;

const UNUSED: usize = 0;
/// Set in a slot's borrower ID if the slot defers retired values.
const STALE: usize = 1;

global! {
    pub static RETIRE_QUEUE: Mutex<RetireQueue> = Mutex::new(RetireQueue { values: Vec::new(), slot_count: 0 });
    static SLOTS: AppendOnlyList<CachePadded<Slot>> = AppendOnlyList::new();
    static COLLECTOR: LazyLock<Collector> = LazyLock::new(|| Collector::new().batch_size(BATCH_SIZE));
}

// SAFETY: the all-zero bit pattern of `Option<&Slot>` is `None`.
zeroed_thread_local!(unsafe fn with_last_slot(Cell<Option<&'static Slot>>) = "hotsend_reclaim_slot");

type RetiredValues = Vec<Box<dyn Send>>;

/// The retired values that have not been passed to seize (*amortized-retire*).
pub struct RetireQueue {
    values: RetiredValues,
    slot_count: usize,
}

struct Slot {
    /// `UNUSED`, or the ID of the borrowing thread and possibly `STALE`.
    borrower: AtomicUsize,
    guard: UnsafeCell<OwnedGuard<'static>>,
}

// SAFETY: only the borrowing thread accesses `guard`, which is `Send`.
unsafe impl Sync for Slot {}

/// Returns `true` unless `borrower` is `UNUSED` or a thread that was lost in a `fork`.
fn is_borrowed(borrower: usize) -> bool {
    is_thread_of_process(borrower & !STALE)
}

impl Slot {
    fn try_borrow(&self) -> bool {
        let borrow =
            |borrower| (!is_borrowed(borrower)).then(|| current_thread_id() | borrower & STALE);
        // ORDERING: Acquire pairs with the Release in `release`.
        self.borrower.try_update(Acquire, Relaxed, borrow).is_ok()
    }

    /// Adds a slot that is borrowed by the calling thread (*pool-growth*).
    #[cold]
    fn create_borrowed() -> &'static Slot {
        let mut queue = RETIRE_QUEUE.lock();
        queue.slot_count += 1;
        SLOTS.push(CachePadded::new(Slot {
            borrower: AtomicUsize::new(current_thread_id()),
            guard: UnsafeCell::new(COLLECTOR.enter_owned()),
        }))
    }

    /// See *refresh-after-retire*.
    fn mark_stale(&self) {
        let mark = |borrower| match is_borrowed(borrower) {
            true => borrower | STALE,
            false => current_thread_id() | STALE,
        };
        // ORDERING: AcqRel pairs with the Release and the Acquire in `release`.
        if !is_borrowed(self.borrower.update(AcqRel, Relaxed, mark)) {
            // SAFETY: the update borrowed the slot.
            unsafe { self.release() };
        }
    }

    /// # Safety
    ///
    /// The calling thread has borrowed the slot, and no longer uses what it protects.
    unsafe fn release(&self) {
        let thread_id = current_thread_id();
        // ORDERING: Release pairs with the Acquires in `try_borrow` and `mark_stale`.
        while (self
            .borrower
            .compare_exchange(thread_id, UNUSED, Release, Relaxed))
        .is_err()
        {
            // ORDERING: Acquire pairs with the Release in `mark_stale`.
            self.borrower.swap(thread_id, Acquire);
            // SAFETY: only the borrower accesses `guard`.
            unsafe { (*self.guard.get()).refresh() };
        }
    }
}

/// Prevents reclamation of everything that was reachable when the guard was created.
pub struct Guard {
    slot: &'static Slot,
    /// The slot records the ID of the thread that created the guard.
    _not_send: PhantomData<*const ()>,
}

impl Guard {
    pub fn new() -> Self {
        // A thread prefers the slot that it used last, so concurrent threads share no cache line.
        let slot = (with_last_slot(Cell::get).into_iter())
            .chain(SLOTS.iter().map(|slot| &**slot))
            .find(|slot| slot.try_borrow())
            .unwrap_or_else(Slot::create_borrowed);
        with_last_slot(|last_slot| last_slot.set(Some(slot)));
        let _not_send = PhantomData;
        Self { slot, _not_send }
    }

    /// Drops `value` after this guard and all older ones are dropped. That happens on an
    /// arbitrary thread, possibly under a lock, so its destructor must run no user code (P5).
    pub fn retire<T: Send + 'static>(&self, value: T) {
        unsafe fn drop_values(values: *mut RetiredValues, _: &Collector) {
            // SAFETY: `values` came from the `Box::into_raw` below, and seize calls this once.
            drop(unsafe { Box::from_raw(values) });
        }
        let mut queue = RETIRE_QUEUE.lock();
        queue.values.push(Box::new(value));
        if queue.values.len() * SLOTS_PER_QUEUED_VALUE < queue.slot_count {
            return;
        }
        let values = Box::into_raw(Box::new(mem::take(&mut queue.values)));
        // SAFETY: this thread has borrowed the slot. No other pointer to `values` exists, and its
        // contents are `Send`.
        unsafe {
            let guard = &*self.slot.guard.get();
            guard.defer_retire(values, drop_values);
            // seize retires a batch only once it has an entry for each active guard.
            for _ in 1..queue.slot_count {
                guard.defer_retire(ptr::dangling_mut::<()>(), |_, _| {});
            }
            guard.flush();
        }
        drop(queue);
        SLOTS.iter().for_each(|slot| slot.mark_stale());
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // SAFETY: `new` borrowed the slot on this thread, and the guard's protection ends here.
        unsafe { self.slot.release() };
    }
}
