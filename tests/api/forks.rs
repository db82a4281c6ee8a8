//! A forked child never blocks on a thread that exists only in the parent.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{hint, thread};

use hotsend::{Class, Instance, Message, Patch};

/// Runs `test` in a forked child. Returns `true` if it passes within 20 seconds.
fn run_in_forked_child(test: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child runs only `test` and then calls `_exit`.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(20);
            libc::_exit((!test()).into());
        }
        libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

#[test]
fn forked_child_reinitializes_partially_written_state() {
    /// Large enough that the `fork` happens during the write.
    type LargeState = [u8; 16 << 20];
    let large_stack_builder = || thread::Builder::new().stack_size(512 << 20);
    let test = move || {
        let base = Class::define::<LargeState>("SlowToFill").default_state(|| [7; _]);
        let class = base.register().unwrap().subclass::<()>("SlowToFillSub");
        let instance = class.register().unwrap().create(()).unwrap();
        let is_initialized = || {
            let state = instance.object().cast::<Instance<LargeState>>();
            state.is_ok_and(|state| state.last() == Some(&7))
        };
        // SAFETY: the lock word of the first state directly follows `isa`.
        let lock_word = unsafe {
            instance
                .object()
                .as_ptr()
                .cast::<AtomicUsize>()
                .add(1)
                .as_ref()
        };
        thread::scope(|scope| {
            large_stack_builder()
                .spawn_scoped(scope, is_initialized)
                .unwrap();
            while lock_word.load(SeqCst) == 0 {
                hint::spin_loop();
            }
            run_in_forked_child(is_initialized)
        })
    };
    assert!(large_stack_builder().spawn(test).unwrap().join().unwrap());
}

#[test]
fn forked_child_drops_closure_running_in_parent_thread() {
    static RUN: Message = Message::new("run");
    let class = Class::define::<()>("LeftBehind").register().unwrap();
    let barrier = Arc::new(Barrier::new(2));
    let closure_barrier = barrier.clone();
    let patch = Patch::new().add(class, &RUN, move |_, ()| {
        closure_barrier.wait();
        closure_barrier.wait();
    });
    let applied = patch.commit().unwrap();
    let caller = thread::spawn(move || class.create(())?.send(&RUN, ()));
    barrier.wait();
    let retired = applied.revert();
    let was_dropped = run_in_forked_child(|| retired.wait_timeout(Duration::ZERO));
    barrier.wait();
    caller.join().unwrap().unwrap();
    assert!(was_dropped);
}
