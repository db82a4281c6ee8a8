//! `+initialize` runs once, superclass first, and other threads block until it returns.

use std::ffi::CStr;

use loom::cell::Cell;

use super::create_class;
use crate::class::{Class, Id, Imp, RuntimeLockGuard};
use crate::execution::{check_model, run_concurrently};
use crate::script::entries;
use crate::selector::{Sel, WellKnownSelector};
use crate::sync::{AtomicUsize, Relaxed, global};

models! {
    initialize_runs_once_and_blocks_senders,
    initialize_blocks_call_site_senders,
    initialize_runs_superclass_first,
    nested_subclass_initialize_blocks_senders,
    initialize_cycle_does_not_deadlock,
    send_initializes_new_superclass,
}

/// A class, with the body and run count of its `+initialize`.
struct TestClass {
    class: Class,
    body: Box<dyn Fn()>,
    /// A non-atomic cell, so loom reports a read that is not ordered after the write.
    run_count: Cell<usize>,
    /// Accessed only to give loom preemption points.
    preemption_point: AtomicUsize,
}

/// All test classes of a model. A `RefCell` suffices: loom's threads share one OS thread.
#[derive(Default)]
struct TestClasses(std::cell::RefCell<Vec<&'static TestClass>>);

global! {
    static TEST_CLASSES: TestClasses = TestClasses::default();
}

extern "C-unwind" fn initialize(class: Id, _: Sel) {
    // Other classes can inherit the method.
    let Some(test_class) =
        TestClass::find_by_predicate(|test_class| Id::from(test_class.class) == class)
    else {
        return;
    };
    test_class.preemption_point.fetch_add(1, Relaxed);
    (test_class.body)();
    test_class.preemption_point.fetch_add(1, Relaxed);
    test_class.run_count.set(test_class.run_count.get() + 1);
}

impl TestClass {
    fn new(
        name: &CStr,
        superclass: Option<&TestClass>,
        body: impl Fn() + 'static,
    ) -> &'static Self {
        let class = create_class(name, superclass.map(|test_class| test_class.class));
        let (method, imp) = (
            Sel::register(c"x"),
            Imp::from_function(initialize as *const ()),
        );
        let mut writer = RuntimeLockGuard::lock();
        writer.add_method(
            class.meta(),
            WellKnownSelector::Initialize.get_or_register(),
            imp,
        );
        writer.add_method(class, method, imp);
        let test_class = Box::leak(Box::new(TestClass {
            class,
            body: Box::new(body),
            run_count: Cell::new(0),
            preemption_point: AtomicUsize::new(0),
        }));
        TEST_CLASSES.0.borrow_mut().push(test_class);
        test_class
    }

    fn find_by_predicate(predicate: impl Fn(&TestClass) -> bool) -> Option<&'static TestClass> {
        let test_classes = TEST_CLASSES.0.borrow();
        test_classes
            .iter()
            .copied()
            .find(|test_class| predicate(test_class))
    }

    fn find_by_name(name: &CStr) -> &'static TestClass {
        TestClass::find_by_predicate(|test_class| test_class.class.name() == name).unwrap()
    }

    fn send_message(&self) {
        self.preemption_point.load(Relaxed);
        self.class
            .lookup_imp(Sel::register(c"x"))
            .expect("every test class implements `x`");
    }

    fn assert_initialized(&self) {
        assert_eq!(
            self.run_count.get(),
            1,
            "run count of +[{} initialize]",
            self.class
        );
    }
}

/// Returns a closure that sends to `class`, then asserts that it and `ancestor` are initialised.
fn send_and_assert_initialized(
    class: &'static TestClass,
    ancestor: &'static TestClass,
) -> impl Fn() + Copy {
    move || {
        class.send_message();
        class.assert_initialized();
        ancestor.assert_initialized();
    }
}

/// A send from `+initialize` to its own class must not unblock the other thread's send.
fn initialize_runs_once_and_blocks_senders() {
    check_model(3, || {
        let class = TestClass::new(c"A", None, || TestClass::find_by_name(c"A").send_message());
        run_concurrently(
            send_and_assert_initialized(class, class),
            send_and_assert_initialized(class, class),
        );
    });
}

/// A send from `+initialize` through a dispatch thunk must not unblock the other thread either.
fn initialize_blocks_call_site_senders() {
    fn send_via_thunk(class: &TestClass) {
        class.preemption_point.load(Relaxed);
        entries::call_thunk(class.class.get_typed_thunk(
            Sel::register(c"x"),
            &entries::SIGNATURE,
            true,
        ));
    }
    check_model(1, || {
        let class = TestClass::new(c"A", None, || send_via_thunk(TestClass::find_by_name(c"A")));
        let send_and_assert = move || {
            send_via_thunk(class);
            class.assert_initialized();
        };
        run_concurrently(send_and_assert, send_and_assert);
    });
}

fn initialize_runs_superclass_first() {
    check_model(2, || {
        let base = TestClass::new(c"Base", None, || ());
        let sub = TestClass::new(c"Sub", Some(base), || base.assert_initialized());
        run_concurrently(
            send_and_assert_initialized(base, base),
            send_and_assert_initialized(sub, base),
        );
    });
}

/// `Sub` finishes initialising first, but other threads still block until `Base` finishes.
fn nested_subclass_initialize_blocks_senders() {
    check_model(2, || {
        let base = TestClass::new(c"Base", None, || {
            TestClass::find_by_name(c"Sub").send_message()
        });
        let sub = TestClass::new(c"Sub", Some(base), || ());
        run_concurrently(
            send_and_assert_initialized(base, base),
            send_and_assert_initialized(sub, base),
        );
    });
}

/// Loom reports a deadlock if both threads block.
fn initialize_cycle_does_not_deadlock() {
    check_model(2, || {
        let a = TestClass::new(c"A", None, || TestClass::find_by_name(c"B").send_message());
        let b = TestClass::new(c"B", None, || a.send_message());
        run_concurrently(
            send_and_assert_initialized(a, a),
            send_and_assert_initialized(b, b),
        );
    });
}

/// A send that finds the new superclass's method has initialised that class.
fn send_initializes_new_superclass() {
    check_model(1, || {
        let base = TestClass::new(c"Base", None, || ());
        let reparented = create_class(c"Moved", None);
        reparented.initialize();
        let send = move || {
            if reparented.lookup_imp(Sel::register(c"x")).is_some() {
                base.assert_initialized();
            }
        };
        let reparent = || RuntimeLockGuard::lock().set_superclass(reparented, Some(base.class));
        run_concurrently(reparent, send).0.unwrap();
        send();
        base.assert_initialized();
    });
}
