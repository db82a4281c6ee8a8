//! Selector and class lookup by name, and class disposal (P1, P3).

use std::ffi::CStr;

use super::create_class;
use crate::class::{Class, RuntimeLockGuard};
use crate::execution::{assert_non_blocking, check_model_exhaustively, run_concurrently};
use crate::selector::Sel;
use crate::sync::AppendOnlyList;
use crate::sync::reclaim::Guard;

models! {
    selector_is_registered_once,
    selector_lookup_races_table_growth,
    selector_id_is_assigned_once,
    append_list_keeps_concurrent_pushes,
    class_lookup_returns_fully_built_class,
    class_lookup_races_node_reuse,
    class_lookup_races_removal_of_colliding_entries,
    guard_defers_freeing_disposed_class,
}

fn selector_is_registered_once() {
    check_model_exhaustively(3, || {
        // These leave the table with spare capacity, so only the slot store publishes the selector.
        for name in [c"a", c"b"] {
            Sel::register(name);
        }
        let register = || {
            let sel = Sel::register(c"x");
            // Reads the interned selector, so loom checks that it was published.
            sel.interned().selector_id();
            [sel, sel.with_types(c"v@:")].map(Sel::address)
        };
        let (first, second) = run_concurrently(register, register);
        assert_eq!(first, second);
    });
}

fn selector_lookup_races_table_growth() {
    check_model_exhaustively(3, || {
        let expected = Sel::register(c"x");
        let find = || assert_non_blocking(|| Sel::register(c"x"));
        assert_eq!(run_concurrently(|| Sel::register(c"y"), find).1, expected);
    });
}

fn selector_id_is_assigned_once() {
    check_model_exhaustively(3, || {
        let [x, y] = [c"x", c"y"].map(Sel::register);
        let assign_ids = move || {
            [x, y].map(|sel| {
                sel.get_or_assign_id()
                    .expect("selector IDs are exhausted")
                    .0
            })
        };
        let (first, second) = run_concurrently(assign_ids, assign_ids);
        assert_eq!(first, second);
        assert_ne!(first[0], first[1]);
        assert_eq!([x.selector_id().0, y.selector_id().0], first);
    });
}

fn append_list_keeps_concurrent_pushes() {
    check_model_exhaustively(3, || {
        let list: &AppendOnlyList<_> = Box::leak(Box::default());
        let sum = move || list.iter().map(loom::cell::Cell::get).sum::<usize>();
        let push = move |item| {
            list.push(loom::cell::Cell::new(item));
            assert_ne!(sum() & item, 0);
        };
        run_concurrently(move || push(1), move || push(2));
        assert_eq!(sum(), 3);
    });
}

fn lookup_class(name: &CStr) -> Option<Class> {
    assert_non_blocking(|| Class::lookup_by_name(name))
}

fn dispose_class(class: Class) {
    // SAFETY: the other thread only compares the address of `class`, or holds a `Guard`.
    unsafe { RuntimeLockGuard::lock().dispose_class(class) }.unwrap();
}

fn class_lookup_returns_fully_built_class() {
    check_model_exhaustively(3, || {
        let build = || {
            let mut writer = RuntimeLockGuard::lock();
            let class = writer.allocate_class(c"A", None, 0).unwrap();
            writer.pad_instances(class, 64);
            writer.register_class(class);
        };
        let (_, size) = run_concurrently(build, || lookup_class(c"A").map(Class::instance_size));
        std::assert_matches!(
            size,
            None | Some(64),
            "lookup returned a partially built class"
        );
    });
}

/// One registry node is reused for `A`, `B`, then a new `A`. Lookup of `A` must never return `B`.
fn class_lookup_races_node_reuse() {
    check_model_exhaustively(1, || {
        let a = create_class(c"A", None);
        let reuse_node = || {
            dispose_class(a);
            let b = create_class(c"B", None);
            dispose_class(b);
            (b, create_class(c"A", None))
        };
        let ((b, new_a), actual) = run_concurrently(reuse_node, || lookup_class(c"A"));
        assert!(actual != Some(b), "lookup of A returned class B");
        assert!(lookup_class(c"A") == Some(new_a) && lookup_class(c"B").is_none());
    });
}

/// A class is still found while the entries before it in its probe sequence are removed.
fn class_lookup_races_removal_of_colliding_entries() {
    let home_slot = |name| crate::class::hash_class_name(name) >> 32 & 7;
    let names = (0..).map(|number| std::ffi::CString::new(format!("C{number}")).unwrap());
    let names = names.map(|name| &*Box::leak(name.into_boxed_c_str()));
    let colliding: &[&CStr] =
        Vec::from_iter(names.filter(|name| home_slot(name) == 0).take(3)).leak();
    check_model_exhaustively(3, move || {
        let [first, second, last] = [0, 1, 2].map(|index| create_class(colliding[index], None));
        let remove = || [second, first].map(dispose_class);
        assert!(run_concurrently(remove, move || lookup_class(colliding[2])).1 == Some(last));
    });
}

/// The guard is created before the classes are listed, as in class enumeration.
fn guard_defers_freeing_disposed_class() {
    check_model_exhaustively(3, || {
        let disposed_class = create_class(c"A", None);
        let visit = || {
            let _guard = Guard::new();
            let classes = RuntimeLockGuard::lock().collect_registered_classes();
            for class in classes {
                assert_eq!(class.instance_size(), size_of::<usize>());
            }
        };
        run_concurrently(|| dispose_class(disposed_class), visit);
        assert!(
            disposed_class.header().info.is_freed(),
            "the class was never freed"
        );
    });
}
