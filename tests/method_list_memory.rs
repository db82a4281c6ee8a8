//! Measures what method list snapshots allocate. Runs in its own process to count allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hotsend::{Class, Message, Method, Patch};

thread_local! {
    static ALLOCATED_BYTES: Cell<usize> = const { Cell::new(0) };
    static FREED_BYTES: Cell<usize> = const { Cell::new(0) };
}

struct CountingAllocator;

// SAFETY: every call delegates to `System` with unchanged arguments.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED_BYTES.set(ALLOCATED_BYTES.get() + layout.size());
        // SAFETY: the caller guarantees that `layout` has a nonzero size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        FREED_BYTES.set(FREED_BYTES.get() + layout.size());
        // SAFETY: the caller guarantees that `alloc` returned `pointer` for this `layout`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn collect_method_names(class: Class) -> Vec<String> {
    class
        .methods()
        .map(|method| method.sel().to_string())
        .collect()
}

#[test]
fn adding_methods_one_at_a_time_allocates_linearly() {
    let class = Class::define::<()>("Growing").register().unwrap();
    let mut expected_names = collect_method_names(*class);
    let names = Vec::from_iter((0..100_000).map(|index| format!("method{index}")));
    let count_allocated_bytes = |names: &[String]| {
        let start_bytes = ALLOCATED_BYTES.get();
        for name in names {
            let message = Message::<(), usize>::named(name).unwrap();
            let patch = Patch::new().add(class, &message, |_, ()| 1);
            patch.commit().unwrap().keep();
        }
        ALLOCATED_BYTES.get() - start_bytes
    };
    let first_tenth_bytes = count_allocated_bytes(&names[..10_000]);
    let total_bytes = first_tenth_bytes + count_allocated_bytes(&names[10_000..]);
    // The ratio is 10 for linear growth, and 100 if each addition copies the list.
    assert!(
        total_bytes < 15 * first_tenth_bytes,
        "10,000 additions allocated {first_tenth_bytes} bytes, and 100,000 allocated {total_bytes}"
    );
    expected_names.extend(names);
    assert!(collect_method_names(*class) == expected_names);
}

#[test]
fn adding_and_removing_a_method_keeps_memory_bounded_and_the_list_ordered() {
    let class = Class::define::<()>("Toggled").register().unwrap();
    let add_method = |name| {
        let message = Message::<(), usize>::named(name).unwrap();
        Patch::new()
            .add(class, &message, |_, ()| 1)
            .commit()
            .unwrap()
    };
    add_method("first").keep();
    add_method("second").revert();
    add_method("third").keep();
    let count_live_bytes = || ALLOCATED_BYTES.get() as isize - FREED_BYTES.get() as isize;
    let baseline_bytes = count_live_bytes();
    for _ in 0..10_000 {
        let applied = add_method("second");
        assert_eq!(collect_method_names(*class), ["first", "second", "third"]);
        applied.revert();
        assert_eq!(collect_method_names(*class), ["first", "third"]);
    }
    let growth = count_live_bytes() - baseline_bytes;
    assert!(growth < 4096, "live memory grew by {growth} bytes");
}

#[test]
fn method_occupies_six_words() {
    assert_eq!(size_of::<Method>(), 6 * size_of::<usize>());
}
