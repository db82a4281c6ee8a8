//! Applies and reverts a million patches. Runs in its own process to measure heap usage.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use std::thread;

use hotsend::{Class, Message, Patch};

const ROUNDS: usize = 1_000_000;

static ALLOCATED_BYTES: AtomicUsize = AtomicUsize::new(0);
static DROP_COUNTS: [AtomicU8; ROUNDS] = [const { AtomicU8::new(0) }; _];
static ECHO: Message<usize, usize> = Message::new("echo:");

struct CountingAllocator;

// SAFETY: every call delegates to `System` with unchanged arguments.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller guarantees that `layout` has a nonzero size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        ALLOCATED_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller guarantees that `alloc` returned `pointer` for this `layout`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

struct DropToken(usize);

impl DropToken {
    fn assert_alive(&self) {
        assert_eq!(DROP_COUNTS[self.0].load(Relaxed), 0);
    }
}

impl Drop for DropToken {
    fn drop(&mut self) {
        DROP_COUNTS[self.0].fetch_add(1, Relaxed);
    }
}

#[test]
fn patch_revert_cycles_use_bounded_memory_and_drop_each_closure_once() {
    let base = Class::define::<()>("Echo")
        .method(&ECHO, |_, number| number)
        .register()
        .unwrap();
    let class = base.subclass::<()>("EchoSub").register().unwrap();
    let (object, is_done) = (class.create(()).unwrap(), AtomicBool::new(false));
    let rounds = hotsend_sdk::detect_emulator().map_or(ROUNDS, |_| ROUNDS / 50);
    let mut baseline_bytes = 0;
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                assert_eq!(object.send(&ECHO, 7).unwrap(), 7);
                thread::yield_now();
            }
        });
        for round in 0..rounds {
            let token = DropToken(round);
            let patch = Patch::new().wrap(class, &ECHO, move |_, next, number| {
                let result = next.call(number);
                token.assert_alive();
                result
            });
            patch.commit().unwrap().revert();
            if round == rounds / 100 {
                baseline_bytes = ALLOCATED_BYTES.load(Relaxed);
            }
        }
        is_done.store(true, Relaxed);
    });
    let growth = ALLOCATED_BYTES.load(Relaxed).saturating_sub(baseline_bytes);
    println!("grew by {growth} bytes");
    assert!(growth < 4096, "grew by {growth} bytes");
    assert!(
        DROP_COUNTS[..rounds]
            .iter()
            .all(|drop_count| drop_count.load(Relaxed) == 1)
    );
}
