//! Model of seize's documented contract: a retired object is freed as soon as all guards that were
//! live at retirement are refreshed, and after all their accesses.
//! Creating a guard adds no ordering.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use loom::sync::atomic::AtomicUsize;

pub struct Collector {
    /// Counts operations, so that loom explores every order of them. It also orders a
    /// retirement before the refresh of the guards that defer it.
    clock: AtomicUsize,
    /// The retired objects that each live guard defers. Loom does not model this mutex.
    guards: Mutex<Vec<(usize, Vec<Arc<Retired>>)>>,
}

struct Retired {
    guard_count: AtomicUsize,
    free: Box<dyn Fn(&Collector)>,
}

// SAFETY: callers of `defer_retire` allow `free` to run on any thread.
unsafe impl Send for Retired {}
// SAFETY: `guard_count` is atomic, and only the thread that decrements it to 0 calls `free`.
unsafe impl Sync for Retired {}

impl Collector {
    pub fn new() -> Self {
        Self {
            clock: AtomicUsize::new(0),
            guards: Mutex::default(),
        }
    }

    pub fn batch_size(self, _: usize) -> Self {
        self
    }

    pub fn enter_owned(&self) -> OwnedGuard<'_> {
        let id = self.clock.fetch_add(1, Relaxed);
        self.guards.lock().unwrap().push((id, Vec::new()));
        OwnedGuard {
            collector: self,
            id,
        }
    }
}

pub struct OwnedGuard<'a> {
    collector: &'a Collector,
    id: usize,
}

pub trait Guard {
    unsafe fn defer_retire<T: 'static>(&self, value: *mut T, free: unsafe fn(*mut T, &Collector));
    fn flush(&self);
    fn refresh(&mut self);
}

impl Guard for OwnedGuard<'_> {
    unsafe fn defer_retire<T: 'static>(&self, value: *mut T, free: unsafe fn(*mut T, &Collector)) {
        self.collector.clock.fetch_add(1, Release);
        let mut guards = self.collector.guards.lock().unwrap();
        let retired = Arc::new(Retired {
            guard_count: AtomicUsize::new(guards.len()),
            // SAFETY: the caller guarantees that `free` is valid for `value` once no guard
            // protects it, and only the last guard calls it.
            free: Box::new(move |collector| unsafe { free(value, collector) }),
        });
        for (_, deferred) in guards.iter_mut() {
            deferred.push(retired.clone());
        }
    }

    /// `defer_retire` batches nothing.
    fn flush(&self) {}

    fn refresh(&mut self) {
        self.collector.clock.fetch_add(1, Acquire);
        let deferred = {
            let mut guards = self.collector.guards.lock().unwrap();
            let guard = guards.iter_mut().find(|guard| guard.0 == self.id);
            std::mem::take(&mut guard.expect("the guard is live").1)
        };
        for retired in deferred {
            if retired.guard_count.fetch_sub(1, AcqRel) == 1 {
                (retired.free)(self.collector);
            }
        }
    }
}
