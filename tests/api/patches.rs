//! Patches: stacking, reverting, and closure lifetimes.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use hotsend::{Applied, Class, Defined, Message, Patch};

use crate::support::DropCounter;

static VALUE: Message<(), u64> = Message::new("value");
static OTHER: Message<(), u64> = Message::new("other");

fn define_base_and_subclass(name: &str) -> (Defined<()>, Defined<()>) {
    let base = Class::define(name)
        .method(&VALUE, |_, ()| 1)
        .register()
        .unwrap();
    (
        base,
        base.subclass(&format!("{name}Sub")).register().unwrap(),
    )
}

fn send_value(class: Defined<()>) -> u64 {
    class.create(()).unwrap().send(&VALUE, ()).unwrap()
}

/// Applies a wrapper that appends decimal `digit` to the result of the next implementation.
fn apply_digit_wrapper(class: Defined<()>, digit: u64) -> Applied {
    Patch::new()
        .wrap(class, &VALUE, move |_, next, ()| {
            Ok(next.call(())? * 10 + digit)
        })
        .commit()
        .unwrap()
}

#[test]
fn wrappers_revert_in_any_order() {
    let (base, subclass) = define_base_and_subclass("AnyOrder");
    for order in [
        [2, 3, 4],
        [2, 4, 3],
        [3, 2, 4],
        [3, 4, 2],
        [4, 2, 3],
        [4, 3, 2],
    ] {
        let mut applied: Vec<_> = (2..=4)
            .map(|digit| (digit, apply_digit_wrapper(base, digit)))
            .collect();
        assert_eq!(send_value(subclass), 1234);
        for digit in order {
            applied
                .remove(applied.iter().position(|entry| entry.0 == digit).unwrap())
                .1
                .revert();
            let expected = applied.iter().fold(1, |value, entry| value * 10 + entry.0);
            assert_eq!(
                (send_value(base), send_value(subclass)),
                (expected, expected)
            );
        }
    }
}

#[test]
fn inherited_method_wrapper_calls_current_superclass_imp() {
    let (base, subclass) = define_base_and_subclass("Inherits");
    let wrapper = apply_digit_wrapper(subclass, 2);
    assert_eq!((send_value(base), send_value(subclass)), (1, 12));
    let replacement = Patch::new()
        .replace(base, &VALUE, |_, ()| 7)
        .commit()
        .unwrap();
    assert_eq!((send_value(base), send_value(subclass)), (7, 72));
    wrapper.revert();
    assert_eq!(send_value(subclass), 7);
    assert!(subclass.own_method(VALUE.sel()).is_none());
    replacement.revert();
    assert_eq!(send_value(subclass), 1);
}

#[test]
fn rejected_patch_changes_no_method() {
    static AS_FLOAT: Message<(), f64> = Message::new("value");
    let (base, subclass) = define_base_and_subclass("Refused");
    let create_valid_patch = || Patch::new().replace(base, &VALUE, |_, ()| 5);
    let commit_error = |patch: Patch| patch.commit().unwrap_err().to_string();
    assert_eq!(
        commit_error(create_valid_patch().replace(subclass, &OTHER, |_, ()| 0)),
        "-[RefusedSub other] does not exist"
    );
    assert_eq!(
        commit_error(create_valid_patch().add(base, &VALUE, |_, ()| 0)),
        "-[Refused value] already exists"
    );
    assert_eq!(
        commit_error(create_valid_patch().add(subclass, &AS_FLOAT, |_, ()| 0.0)),
        "-[RefusedSub value] has the signature Q@:, not d@:"
    );
    assert_eq!((send_value(base), send_value(subclass)), (1, 1));
}

#[test]
fn reverted_closure_is_dropped_when_last_call_returns() {
    let (base, _) = define_base_and_subclass("LastCall");
    let (drop_counter, barrier) = (DropCounter::default(), Arc::new(Barrier::new(2)));
    let (token, closure_barrier) = (drop_counter.create_token(), barrier.clone());
    let patch = Patch::new().replace(base, &VALUE, move |_, ()| {
        closure_barrier.wait();
        closure_barrier.wait();
        token.drop_count() as u64
    });
    let applied = patch.commit().unwrap();
    let caller = thread::spawn(move || send_value(base));
    barrier.wait();
    let retired = applied.revert();
    assert_eq!(send_value(base), 1);
    assert!(!retired.wait_timeout(Duration::from_millis(10)));
    barrier.wait();
    assert_eq!(
        caller.join().unwrap(),
        0,
        "the closure was dropped during a call"
    );
    assert_eq!(drop_counter.count(), 1);
    assert!(retired.wait_timeout(Duration::ZERO));
}

#[test]
fn permanent_replacement_drops_shadowed_closure() {
    let drop_counter = DropCounter::default();
    let closure = |result: u64| {
        let token = drop_counter.create_token();
        move |_: &_, ()| {
            let _ = &token;
            result
        }
    };
    let class = Class::define::<()>("Kept")
        .method(&VALUE, closure(1))
        .register()
        .unwrap();
    let applied = Patch::new()
        .replace(class, &VALUE, closure(2))
        .commit()
        .unwrap();
    assert_eq!((send_value(class), drop_counter.count()), (2, 0));
    applied.keep().wait();
    assert_eq!((send_value(class), drop_counter.count()), (2, 1));
}

#[test]
fn exchange_persists_after_earlier_patch_reverts() {
    let class = Class::define::<()>("Exchanged")
        .method(&VALUE, |_, ()| 1)
        .method(&OTHER, |_, ()| 9)
        .register()
        .unwrap();
    let send_both = || {
        (
            send_value(class),
            class.create(()).unwrap().send(&OTHER, ()).unwrap(),
        )
    };
    let wrapper = apply_digit_wrapper(class, 2);
    class.exchange(&VALUE, &OTHER).unwrap();
    assert_eq!(send_both(), (9, 12));
    wrapper.revert();
    assert_eq!(send_both(), (9, 1));
    class.exchange(&VALUE, &OTHER).unwrap();
    assert_eq!(send_both(), (1, 9));
}

#[test]
fn closure_reverts_own_patch_during_call() {
    let (base, _) = define_base_and_subclass("SelfReverting");
    let (drop_counter, slot) = (
        DropCounter::default(),
        Arc::new(std::sync::Mutex::new(None::<Applied>)),
    );
    let (token, closure_slot) = (drop_counter.create_token(), slot.clone());
    let patch = Patch::new().wrap(base, &VALUE, move |_, next, ()| {
        closure_slot.lock().unwrap().take().unwrap().revert();
        Ok(next.call(())? * 10 + token.drop_count() as u64)
    });
    *slot.lock().unwrap() = Some(patch.commit().unwrap());
    assert_eq!(
        (send_value(base), drop_counter.count(), send_value(base)),
        (10, 1, 1)
    );
}

#[test]
fn thousand_nested_wrappers_all_run() {
    let (base, subclass) = define_base_and_subclass("Thousand");
    let wrap = |_| {
        Patch::new()
            .wrap(base, &VALUE, |_, next, ()| Ok(next.call(())? + 1))
            .commit()
            .unwrap()
    };
    let mut applied: Vec<_> = (0..1000).map(wrap).collect();
    let large_stack_builder = thread::Builder::new().stack_size(64 << 20);
    assert_eq!(
        large_stack_builder
            .spawn(move || [send_value(subclass), send_value(subclass)])
            .unwrap()
            .join()
            .unwrap(),
        [1001; 2]
    );
    applied.drain(3..).for_each(|patch| patch.revert().wait());
    assert_eq!(send_value(subclass), 4);
}

#[test]
fn wait_blocks_while_closure_without_captures_runs() {
    static BARRIER: Barrier = Barrier::new(2);
    let (base, _) = define_base_and_subclass("NoCaptures");
    let patch = Patch::new().replace(base, &VALUE, |_, ()| {
        BARRIER.wait();
        BARRIER.wait();
        2
    });
    let applied = patch.commit().unwrap();
    let caller = thread::spawn(move || send_value(base));
    BARRIER.wait();
    let retired = applied.revert();
    assert_eq!(send_value(base), 1);
    assert!(!retired.wait_timeout(Duration::from_millis(10)));
    BARRIER.wait();
    retired.wait();
    assert_eq!(caller.join().unwrap(), 2);
}

#[test]
fn keep_does_not_wait_for_calls_of_own_patch() {
    static APPLIED: std::sync::Mutex<Option<Applied>> = std::sync::Mutex::new(None);
    let (base, _) = define_base_and_subclass("SelfKeeping");
    let patch = Patch::new().replace(base, &VALUE, |_, ()| {
        let applied = APPLIED.lock().unwrap().take();
        2 + u64::from(applied.is_some_and(|applied| applied.keep().wait_timeout(Duration::ZERO)))
    });
    *APPLIED.lock().unwrap() = Some(patch.commit().unwrap());
    assert_eq!([send_value(base), send_value(base)], [3, 2]);
}

#[test]
fn running_wrapper_keeps_its_next_implementation_under_later_swizzles() {
    static BARRIER: Barrier = Barrier::new(2);
    let class = Class::define::<()>("Overtaken")
        .method(&VALUE, |_, ()| 1)
        .method(&OTHER, |_, ()| 9)
        .register()
        .unwrap();
    let patch = Patch::new().wrap(class, &VALUE, |_, next, ()| {
        BARRIER.wait();
        BARRIER.wait();
        next.call(())
    });
    let applied = patch.commit().unwrap();
    let caller = thread::spawn(move || send_value(class));
    BARRIER.wait();
    class.exchange(&VALUE, &OTHER).unwrap();
    applied.revert();
    // This change would collapse the swizzle, if no call were in the wrapper below it.
    apply_digit_wrapper(class, 2).revert();
    BARRIER.wait();
    assert_eq!((caller.join().unwrap(), send_value(class)), (1, 9));
}
