//! The wait queues behind every lock. A lost wake-up fails a model as a deadlock.

use loom::cell::Cell;
use loom::thread;

use crate::execution::{check_model_exhaustively, run_concurrently};
use crate::sync::once::{self, Claim};
use crate::sync::{AtomicUsize, Lock};

models! {
    unlock_wakes_waiter,
    woken_waiter_wakes_next_waiter,
    once_completion_wakes_every_waiter,
}

/// Each thread locks twice, so that a waiter also parks after notifiers have stopped fencing.
fn unlock_wakes_waiter() {
    check_model_exhaustively(2, || {
        let counter = &*Box::leak(Box::new(Lock::new(Cell::new(0))));
        let increment_twice = move || (0..2).for_each(|_| increment_counter(counter));
        run_concurrently(increment_twice, increment_twice);
        assert_eq!(counter.lock().get(), 4);
    });
}

fn increment_counter(counter: &Lock<Cell<usize>>) {
    let count = counter.lock();
    count.set(count.get() + 1);
}

/// One unlock wakes one of two waiters, which must renew the other's wake request.
fn woken_waiter_wakes_next_waiter() {
    check_model_exhaustively(1, || {
        let counter = &*Box::leak(Box::new(Lock::new(Cell::new(0))));
        let guard = counter.lock();
        let waiters = [(); 2].map(|()| thread::spawn(|| increment_counter(counter)));
        drop(guard);
        for waiter in waiters {
            waiter.join().unwrap();
        }
        assert_eq!(counter.lock().get(), 2);
    });
}

/// No unlock follows the completion, so the first waiter must wake the second.
fn once_completion_wakes_every_waiter() {
    check_model_exhaustively(2, || {
        let word = &*Box::leak(Box::new(AtomicUsize::new(0)));
        let Claim::Acquired(claim) = once::claim_initialization(word) else {
            panic!("the first claim must succeed");
        };
        let is_complete = || matches!(once::claim_initialization(word), Claim::Complete);
        let waiters = [(); 2].map(|()| thread::spawn(is_complete));
        claim.mark_complete();
        for waiter in waiters {
            assert!(waiter.join().unwrap());
        }
    });
}
