//! Reference counts, weak references, associations, atomic properties and monitors.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;

use loom::cell::Cell;

use super::create_class;
use crate::class::{Class, Id, Imp, RuntimeLockGuard};
use crate::execution::{check_model_exhaustively, run_concurrently};
use crate::object::association::{self, AssociatedValue, Policy};
use crate::object::block;
use crate::object::monitor::{self, Wait};
use crate::object::{self, Header, SetterSemantics, Weak, property};
use crate::selector::Sel;
use crate::sync::{AcqRel, AtomicPtr, AtomicUsize, Relaxed};

models! {
    last_release_synchronizes_with_earlier_releases,
    weak_load_races_last_release,
    weak_reference_creation_races_release,
    weak_load_races_store,
    weak_load_races_custom_release,
    shared_side_record_is_freed_once,
    side_record_is_created_once,
    association_get_races_set,
    custom_retain_association_get_races_set,
    atomic_property_get_races_set,
    object_monitor_is_mutually_exclusive,
    address_monitor_is_mutually_exclusive,
    block_variable_moves_once,
}

/// Which code maintains the reference count of a model's object.
#[derive(Clone, Copy)]
enum CountingMode {
    Runtime,
    /// The object's own `-retain` and `-release`, as in a Foundation's root class.
    Custom,
}

/// Tracks the state of one object, whose only ivar points to this struct.
struct ObjectTracker {
    object: Id,
    /// A non-atomic cell: `-dealloc` writes it and users read it, so loom reports any race.
    is_alive: Cell<bool>,
    custom_ref_count: AtomicUsize,
}

extern "C-unwind" fn dealloc(object: Id, _: Sel) {
    // SAFETY: the last reference to `object` was released. This is `object::dispose`, except
    // that it drops the header's canary atomics instead of freeing the memory.
    unsafe {
        object::destruct_in_place(object);
        assert!(
            ObjectTracker::from_object(object).is_alive.replace(false),
            "the object was deallocated twice"
        );
        object.0.cast::<Header>().sub(1).drop_in_place();
    }
}

extern "C-unwind" fn retain(object: Id, _: Sel) -> Id {
    ObjectTracker::from_object(object).assert_alive();
    ObjectTracker::from_object(object)
        .custom_ref_count
        .fetch_add(1, Relaxed);
    object
}

extern "C-unwind" fn retain_weak_reference(object: Id, _: Sel) -> bool {
    let tracker = ObjectTracker::from_object(object);
    tracker.assert_alive();
    let increment_if_nonzero = |count| (count > 0).then_some(count + 1);
    let count = &tracker.custom_ref_count;
    count
        .try_update(Relaxed, Relaxed, increment_if_nonzero)
        .is_ok()
}

extern "C-unwind" fn release(object: Id, sel: Sel) {
    if ObjectTracker::from_object(object)
        .custom_ref_count
        .fetch_sub(1, AcqRel)
        == 1
    {
        dealloc(object, sel);
    }
}

impl CountingMode {
    /// Returns a class with warm caches, so that the model explores only object operations.
    fn get_or_create_class(self) -> Class {
        let methods: &[(&CStr, *const ())] = &[
            (c"dealloc", dealloc as _),
            (c"retain", retain as _),
            (c"release", release as _),
            (c"retainWeakReference", retain_weak_reference as _),
        ];
        let (name, methods) = match self {
            CountingMode::Runtime => (c"Plain", &methods[..1]),
            CountingMode::Custom => (c"SelfCounting", methods),
        };
        Class::lookup_by_name(name).unwrap_or_else(|| {
            let class = create_class(name, None);
            let define = |&(name, code)| (Sel::register(name), Imp::from_function(code));
            let methods = Vec::from_iter(methods.iter().map(define));
            let mut writer = RuntimeLockGuard::lock();
            for &(sel, imp) in &methods {
                writer.add_method(class, sel, imp);
            }
            writer.pad_instances(class, size_of::<[usize; 2]>());
            drop(writer);
            assert!(
                methods
                    .iter()
                    .all(|&(sel, imp)| class.lookup_imp(sel) == Some(imp))
            );
            class
        })
    }
}

impl ObjectTracker {
    /// Creates an object with a reference count of 1.
    fn new(mode: CountingMode) -> &'static ObjectTracker {
        let object = object::create_instance(mode.get_or_create_class(), 0);
        let tracker = Box::leak(Box::new(ObjectTracker {
            object,
            is_alive: Cell::new(true),
            custom_ref_count: AtomicUsize::new(1),
        }));
        // SAFETY: `get_or_create_class` reserves one word after the `isa`.
        unsafe { object.0.cast::<&ObjectTracker>().add(1).write(tracker) };
        tracker
    }

    fn from_object(object: Id) -> &'static ObjectTracker {
        // SAFETY: `new` stores this pointer in every object, and only
        // `assert_deallocated_and_free` frees one.
        unsafe { object.0.cast::<&ObjectTracker>().add(1).read() }
    }

    fn assert_alive(&self) {
        assert!(
            self.is_alive.get(),
            "the object was used after deallocation"
        );
    }

    /// Asserts that the object was deallocated, and frees its memory.
    fn assert_deallocated_and_free(&self) {
        assert!(!self.is_alive.get(), "the object was leaked");
        // SAFETY: the allocation of an object with no special alignment starts at its header.
        unsafe { libc::free(self.object.0.cast::<Header>().sub(1).cast()) };
    }
}

/// Asserts that `object` is alive, and releases it. Does nothing for nil.
fn check_and_release(object: Id) {
    if !object.is_nil() {
        ObjectTracker::from_object(object).assert_alive();
        // SAFETY: the caller owns a reference to `object`.
        unsafe { object::release(object) };
    }
}

fn create_weak(tracker: &ObjectTracker) -> Weak {
    // SAFETY: the caller holds a strong reference to `tracker.object`.
    unsafe { Weak::new(tracker.object) }
}

fn last_release_synchronizes_with_earlier_releases() {
    check_model_exhaustively(3, || {
        let tracker = ObjectTracker::new(CountingMode::Runtime);
        // SAFETY: the object is alive.
        let second = unsafe { object::retain(tracker.object) };
        run_concurrently(
            || check_and_release(tracker.object),
            move || check_and_release(second),
        );
        tracker.assert_deallocated_and_free();
    });
}

/// Checks that the load returns a live object or nil, and that `-dealloc` runs once.
fn check_weak_load_during_release(mode: CountingMode) {
    let tracker = ObjectTracker::new(mode);
    let variable = &*Box::leak(Box::new(create_weak(tracker)));
    run_concurrently(
        || check_and_release(tracker.object),
        || check_and_release(variable.load()),
    );
    assert!(variable.load().is_nil());
    tracker.assert_deallocated_and_free();
}

fn weak_load_races_last_release() {
    check_model_exhaustively(3, || check_weak_load_during_release(CountingMode::Runtime));
}

/// One owner trades its reference for a weak one while the other owner releases.
fn weak_reference_creation_races_release() {
    check_model_exhaustively(3, || {
        let tracker = ObjectTracker::new(CountingMode::Runtime);
        // SAFETY: the object is alive.
        let second = unsafe { object::retain(tracker.object) };
        run_concurrently(
            || check_and_release(tracker.object),
            move || {
                let variable = create_weak(tracker);
                check_and_release(second);
                check_and_release(variable.load());
            },
        );
        tracker.assert_deallocated_and_free();
    });
}

fn weak_load_races_custom_release() {
    check_model_exhaustively(2, || check_weak_load_during_release(CountingMode::Custom));
}

/// The store releases the last reference to the side record that the load is reading.
fn weak_load_races_store() {
    check_model_exhaustively(2, || {
        let [old, new] = [(); 2].map(|()| ObjectTracker::new(CountingMode::Runtime));
        let variable = &*Box::leak(Box::new(create_weak(old)));
        let store = || {
            check_and_release(old.object);
            // SAFETY: the object is alive.
            unsafe { variable.store(new.object) };
        };
        run_concurrently(store, || check_and_release(variable.load()));
        assert_eq!(variable.load(), new.object);
        [new.object; 2].into_iter().for_each(check_and_release);
        [old, new]
            .into_iter()
            .for_each(ObjectTracker::assert_deallocated_and_free);
    });
}

/// The object and a weak variable release their side record concurrently; the last frees it.
fn shared_side_record_is_freed_once() {
    check_model_exhaustively(3, || {
        let tracker = ObjectTracker::new(CountingMode::Runtime);
        let variable = create_weak(tracker);
        run_concurrently(
            || check_and_release(tracker.object),
            move || drop(variable.clone()),
        );
        tracker.assert_deallocated_and_free();
    });
}

const KEY: usize = 8;

/// Associates `value` with `owner` under `key`, and releases the caller's reference to `value`.
fn set_association(owner: &ObjectTracker, key: usize, value: &ObjectTracker) {
    // SAFETY: both objects are alive.
    unsafe {
        association::set(
            owner.object,
            key,
            value.object,
            Policy::Atomic(SetterSemantics::Retain),
        )
    };
    check_and_release(value.object);
}

/// Returns a retained reference to the value associated with `owner` under `key`.
fn get_association(owner: &ObjectTracker, key: usize) -> Id {
    // SAFETY: the owner is alive.
    match unsafe { association::get(owner.object, key) } {
        AssociatedValue::Retained(value) => value,
        AssociatedValue::Borrowed(_) => panic!("expected a retained association value"),
    }
}

/// Both threads try to create the side record, and neither thread's update to it is lost.
fn side_record_is_created_once() {
    check_model_exhaustively(3, || {
        let [owner, value] = [(); 2].map(|()| ObjectTracker::new(CountingMode::Runtime));
        let ((), variable) =
            run_concurrently(|| set_association(owner, KEY, value), || create_weak(owner));
        check_and_release(get_association(owner, KEY));
        check_and_release(owner.object);
        assert!(variable.load().is_nil());
        [owner, value]
            .into_iter()
            .for_each(ObjectTracker::assert_deallocated_and_free);
    });
}

/// The setter releases the last reference to the value that the getter is retaining.
fn check_association_get_during_set(mode: CountingMode) {
    let [owner, new] = [(); 2].map(|()| ObjectTracker::new(CountingMode::Runtime));
    let old = ObjectTracker::new(mode);
    set_association(owner, KEY, old);
    run_concurrently(
        || set_association(owner, KEY, new),
        || check_and_release(get_association(owner, KEY)),
    );
    old.assert_deallocated_and_free();
    check_and_release(owner.object);
    [owner, new]
        .into_iter()
        .for_each(ObjectTracker::assert_deallocated_and_free);
}

fn association_get_races_set() {
    check_model_exhaustively(3, || {
        check_association_get_during_set(CountingMode::Runtime)
    });
}

fn custom_retain_association_get_races_set() {
    check_model_exhaustively(2, || check_association_get_during_set(CountingMode::Custom));
}

fn atomic_property_get_races_set() {
    check_model_exhaustively(3, || {
        let [owner, old] = [(); 2].map(|()| ObjectTracker::new(CountingMode::Runtime));
        let ivar = &*Box::leak(Box::new(AtomicUsize::new(old.object.to_word())));
        run_concurrently(
            // SAFETY: `owner` is alive, and `ivar` holds a strong reference.
            || unsafe {
                property::set_atomic(owner.object, ivar, Id::NIL, SetterSemantics::Retain)
            },
            // SAFETY: `owner` is alive, and `ivar` holds nil or a strong reference.
            || check_and_release(unsafe { property::get_atomic(owner.object, ivar) }),
        );
        check_and_release(owner.object);
        [owner, old]
            .into_iter()
            .for_each(ObjectTracker::assert_deallocated_and_free);
    });
}

/// Two threads each enter twice, exit once, and increment a counter while still holding the lock.
fn check_mutual_exclusion(object: Id) {
    let count = &*Box::leak(Box::new(Cell::new(0)));
    // SAFETY: the object is alive, or a tagged value.
    let increment = move || unsafe {
        assert!(
            monitor::enter_object(object, Wait::Yes) && monitor::enter_object(object, Wait::No)
        );
        assert!(monitor::exit_object(object));
        count.set(count.get() + 1);
        assert!(monitor::exit_object(object) && !monitor::exit_object(object));
    };
    run_concurrently(increment, increment);
    assert_eq!(count.get(), 2);
}

fn object_monitor_is_mutually_exclusive() {
    check_model_exhaustively(2, || {
        let tracker = ObjectTracker::new(CountingMode::Runtime);
        check_mutual_exclusion(tracker.object);
        check_and_release(tracker.object);
        tracker.assert_deallocated_and_free();
    });
}

fn address_monitor_is_mutually_exclusive() {
    check_model_exhaustively(3, || {
        check_mutual_exclusion(Id(ptr::without_provenance_mut(1)))
    });
}

/// `__block usize value`, as compilers lay it out but with loom's atomics.
#[repr(C)]
struct BlockVariable {
    state: AtomicUsize,
    forwarding: AtomicPtr<c_void>,
    flags: c_int,
    size: u32,
    value: usize,
}

/// Two threads copy blocks that share a variable, and must end up with one copy of it.
fn block_variable_moves_once() {
    const VARIABLE: c_int = 8;
    check_model_exhaustively(3, || {
        let variable = Box::leak(Box::new(BlockVariable {
            state: AtomicUsize::new(0),
            forwarding: AtomicPtr::default(),
            flags: 0,
            size: size_of::<BlockVariable>() as u32,
            value: 7,
        }));
        let on_stack = Id(ptr::from_mut(variable).cast());
        variable.forwarding.store(on_stack.0, Relaxed);
        // SAFETY: `on_stack` is a valid `__block` variable, and each `release_capture` balances a
        // `capture` or ends its scope.
        unsafe {
            let capture = move || block::retain_capture(on_stack, VARIABLE);
            let (first, second) = run_concurrently(capture, capture);
            assert!(
                first == second && first != on_stack,
                "expected exactly one heap copy of the variable"
            );
            assert_eq!((*first.0.cast::<BlockVariable>()).value, 7);
            assert_eq!(Header::from_object_unchecked(first).count.get(), 3);
            for variable in [first, second, on_stack] {
                block::release_capture(variable, VARIABLE);
            }
        }
    });
}
