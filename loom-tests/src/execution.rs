//! Runs a model under every schedule, each time with a new runtime instance.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::{panic, ptr};

use loom::lazy_static::Lazy;

use crate::arena;

/// Far more steps than any model takes, so that only a thread that spins reaches it.
const MAX_STEPS: usize = 10_000;

/// Runs `model` under every schedule with up to `preemptions` preemptions (overridden by
/// `LOOM_MAX_PREEMPTIONS`), and with every value that each load may return.
pub fn check_model(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            arena::use_system_allocator();
            previous_hook(panic);
        }));
    });

    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = MAX_STEPS;
    GLOBALS.set(Vec::with_capacity(MAX_GLOBALS));
    let executions = Arc::new(AtomicUsize::new(0));
    let counter = executions.clone();
    builder.check(move || {
        counter.fetch_add(1, Relaxed);
        arena::with_empty_arena(|| {
            arena::with_reserved_region(|| {
                GLOBALS
                    .with_borrow(Vec::clone)
                    .into_iter()
                    .for_each(Initialize::initialize)
            });
            model();
        });
    });
    assert!(
        executions.load(Relaxed) > 1,
        "vacuous: the model has only one execution"
    );
    if std::env::var_os("LOOM_COUNT").is_some() {
        println!("{executions:?} executions");
    }
}

/// Like [`check_model`], but treats any two accesses to the same atomic as a conflict.
///
/// Loom tracks only the last access to each atomic, so a thread's own load hides the conflict
/// between its store and another thread's load, and schedules are missed. This misses none, but
/// is too slow for the transaction models.
pub fn check_model_exhaustively(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    LOADS_CONFLICT.set(true);
    check_model(preemptions, model);
    LOADS_CONFLICT.set(false);
}

/// Runs `first` and `second` on two threads, and returns both results.
pub fn run_concurrently<A, B: 'static>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + 'static,
) -> (A, B) {
    let second = loom::thread::spawn(second);
    (first(), second.join().expect("the second thread panicked"))
}

loom::thread_local! {
    static CAN_BLOCK: Cell<bool> = Cell::new(true);
}

/// Runs `read`, and fails the model if it would block on a lock (P1).
pub fn assert_non_blocking<R>(read: impl FnOnce() -> R) -> R {
    CAN_BLOCK.with(|flag| flag.set(false));
    let result = read();
    CAN_BLOCK.with(|flag| flag.set(true));
    result
}

pub fn can_block() -> bool {
    CAN_BLOCK.with(Cell::get)
}

const MAX_GLOBALS: usize = 256;

thread_local! {
    pub static LOADS_CONFLICT: Cell<bool> = const { Cell::new(false) };
    /// The statics that this model has used so far. It outlives the arena, so it must not grow.
    static GLOBALS: RefCell<Vec<&'static dyn Initialize>> = const { RefCell::new(Vec::new()) };
}

/// A static that is reinitialised for each execution.
///
/// Loom orders lazy initialisation before every use, whereas a real static adds no ordering. So
/// once a model is known to use it, it is initialised before threads start.
pub struct Global<T: 'static>(pub Lazy<T>);

trait Initialize {
    fn initialize(&'static self);
}

impl<T> Initialize for Global<T> {
    fn initialize(&'static self) {
        self.0.get();
    }
}

impl<T> Global<T> {
    pub fn get(&'static self) -> &'static T {
        GLOBALS.with_borrow_mut(|globals| {
            if !globals.iter().any(|&global| ptr::addr_eq(global, self)) {
                assert!(globals.len() < MAX_GLOBALS);
                globals.push(self);
            }
        });
        arena::with_reserved_region(|| self.0.get())
    }
}
