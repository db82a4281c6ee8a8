//! Every class mutation is atomic (P2), and no reader blocks on one (P1).

use super::{X, Y, Z, define_indirect_method};
use crate::script::Call::{self, *};
use crate::script::ClassId::*;
use crate::script::{Name, Script};

models! {
    cache_fill_races_add,
    cache_fill_races_replace,
    cache_fill_races_replace_in_superclass,
    cache_fill_races_switch_to_indirect,
    responds_to_races_add,
    reflection_races_override,
    exchange_of_cached_methods_is_atomic,
    exchange_of_uncached_methods_is_atomic,
    exchange_of_indirect_methods_is_atomic,
    exchange_of_indirect_and_cached_methods_is_atomic,
    indirect_send_races_two_replacements,
    send_races_override_then_replace,
    indirect_send_races_override_then_replace,
    uncacheable_send_races_override_then_replace,
    lookup_races_override_then_remove,
    add_races_add,
    exchange_races_exchange,
    category_attach_is_atomic,
    category_attach_races_method_list,
    set_superclass_races_send,
    class_flags_read_races_add,
    property_lookup_races_two_adds,
    idle_method_fill_races_replace,
    indirect_send_races_growth_then_override,
}

/// The send finds no method, and must not cache that miss after the method is added.
fn cache_fill_races_add() {
    Script::default()
        .with_thread([Add(Base, X, 1)])
        .with_thread([Send(Sub, X)])
        .check_consistency(2);
}

fn cache_fill_races_replace() {
    Script::default()
        .with_setup([Add(Base, X, 1)])
        .with_thread([Replace(Base, X, 2)])
        .with_thread([Send(Base, X)])
        .check_consistency(2);
}

/// `Other` has cached the selector, so the writer visits `Sub`, possibly before the fill.
fn cache_fill_races_replace_in_superclass() {
    Script::default()
        .with_setup([Add(Base, X, 1), Send(Other, X)])
        .with_thread([Replace(Base, X, 2)])
        .with_thread([Send(Sub, X)])
        .check_consistency(2);
}

/// The last replacement invalidates no cache, so no cache may hold a copy of the previous IMP.
fn cache_fill_races_switch_to_indirect() {
    Script::default()
        .with_setup([Add(Base, X, 1), Replace(Base, X, 2)])
        .with_thread([Replace(Base, X, 3)])
        .with_thread([Send(Sub, X)])
        .with_final_calls([Replace(Base, X, 4), Send(Sub, X)])
        .check_consistency(1);
}

/// The send overwrites the cached `responds_to` result, whether positive or negative.
fn responds_to_races_add() {
    Script::default()
        .with_thread([Add(Base, X, 1)])
        .with_thread([Responds(Sub, X), Send(Sub, X)])
        .check_consistency(1);
}

fn reflection_races_override() {
    Script::default()
        .with_setup([Add(Base, X, 1)])
        .with_thread([Add(Sub, X, 2)])
        .with_thread([Owner(Sub, X), Send(Sub, X)])
        .check_consistency(1);
}

/// Checks that a thread that has observed one half of the exchange also observes the other.
fn check_exchange_is_atomic(preemptions: usize, setup: Script) {
    for sends in [[Send(Sub, X), Send(Sub, Y)], [Send(Sub, Y), Send(Sub, X)]] {
        let script = setup.clone().with_thread([Exchange(Base, X, Y)]);
        script.with_thread(sends).check_consistency(preemptions);
    }
}

const CACHE_WARMUP: [Call; 2] = [Send(Sub, X), Send(Sub, Y)];

fn create_two_method_script() -> Script {
    Script::default().with_setup([Add(Base, X, 1), Add(Base, Y, 2)])
}

fn exchange_of_cached_methods_is_atomic() {
    check_exchange_is_atomic(1, create_two_method_script().with_setup(CACHE_WARMUP));
}

fn exchange_of_uncached_methods_is_atomic() {
    check_exchange_is_atomic(1, create_two_method_script());
}

fn exchange_of_indirect_methods_is_atomic() {
    let methods = [
        define_indirect_method(Base, X, 1),
        define_indirect_method(Base, Y, 2),
    ]
    .concat();
    check_exchange_is_atomic(
        2,
        Script::default()
            .with_setup(methods)
            .with_setup(CACHE_WARMUP),
    );
}

fn exchange_of_indirect_and_cached_methods_is_atomic() {
    check_exchange_is_atomic(
        1,
        create_two_method_script()
            .with_setup(define_indirect_method(Base, X, 1))
            .with_setup(CACHE_WARMUP),
    );
}

/// A reader of the first transaction's staged IMP must not accept the second's instead.
fn indirect_send_races_two_replacements() {
    Script::default()
        .with_setup(define_indirect_method(Base, X, 1))
        .with_setup([Send(Base, X)])
        .with_thread([Replace(Base, X, 2), Replace(Base, X, 3)])
        .with_thread([Send(Base, X), Send(Base, X)])
        .check_consistency(1);
}

/// A send to `Sub` never returns 3, although a lookup that passed `Sub` early would find it.
const OVERRIDE_THEN_REPLACE: [Call; 2] = [Add(Sub, X, 2), Replace(Base, X, 3)];

fn send_races_override_then_replace() {
    Script::default()
        .with_setup([Add(Base, X, 1)])
        .with_thread(OVERRIDE_THEN_REPLACE)
        .with_thread([Send(Sub, X)])
        .check_consistency(1);
}

fn indirect_send_races_override_then_replace() {
    Script::default()
        .with_setup(define_indirect_method(Base, X, 1))
        .with_setup([Send(Sub, X)])
        .with_thread(OVERRIDE_THEN_REPLACE)
        .with_thread([Send(Sub, X)])
        .check_consistency(1);
}

/// An IMP too wide for the IMP cache takes the same path as when the cache is full.
fn uncacheable_send_races_override_then_replace() {
    Script::default()
        .with_setup([Add(Base, X, 1 << 50), Send(Sub, X)])
        .with_thread(OVERRIDE_THEN_REPLACE)
        .with_thread([Send(Sub, X)])
        .check_consistency(0);
}

/// Lookup on `Sub` always finds a method, although its owner class changes.
fn lookup_races_override_then_remove() {
    Script::default()
        .with_setup([Add(Base, X, 1)])
        .with_thread([Add(Sub, X, 2), Remove(Base, X)])
        .with_thread([Owner(Sub, X)])
        .check_consistency(1);
}

/// Exactly one add of the shared selector succeeds, and neither thread's other add is lost.
fn add_races_add() {
    Script::default()
        .with_thread([Add(Base, X, 1), Add(Base, Y, 2)])
        .with_thread([Add(Base, X, 3), Add(Base, Z, 4), Send(Sub, Y)])
        .with_final_calls([Send(Sub, X), Send(Sub, Z), MethodCount(Base)])
        .check_consistency(2);
}

/// None of the three IMPs is lost.
fn exchange_races_exchange() {
    create_two_method_script()
        .with_setup([Add(Base, Z, 3)])
        .with_setup(CACHE_WARMUP)
        .with_thread([Exchange(Base, X, Y), Send(Sub, Y)])
        .with_thread([Exchange(Base, Y, Z)])
        .with_final_calls([Send(Sub, X), Send(Sub, Z)])
        .check_consistency(2);
}

fn category_attach_is_atomic() {
    for sends in [[Send(Sub, X), Send(Sub, Y)], [Send(Sub, Y), Send(Sub, X)]] {
        Script::default()
            .with_setup([Add(Base, X, 1)])
            .with_setup(CACHE_WARMUP)
            .with_thread([Attach(Base, &[(X, 2), (Y, 3)])])
            .with_thread(sends)
            .check_consistency(0);
    }
}

/// The method list contains neither method or both, even though it grows concurrently.
fn category_attach_races_method_list() {
    Script::default()
        .with_thread([Attach(Base, &[(X, 1), (Y, 2)])])
        .with_thread([MethodCount(Base), Owner(Base, X)])
        .check_consistency(1);
}

fn set_superclass_races_send() {
    Script::default()
        .with_setup([Add(Base, X, 1), Add(Other, X, 2), Send(Sub, X)])
        .with_thread([SetSuperclass(Sub, Other)])
        .with_thread([Send(Sub, X)])
        .check_consistency(1);
}

fn class_flags_read_races_add() {
    const DESTRUCT: Name = c".cxx_destruct";
    Script::default()
        .with_thread([Add(Base, DESTRUCT, 1)])
        .with_thread([
            HasCxxDestruct(Sub),
            Owner(Sub, DESTRUCT),
            HasCxxDestruct(Sub),
        ])
        .check_consistency(1);
}

/// Property lookup on `Sub` never returns the property of `Base`.
fn property_lookup_races_two_adds() {
    Script::default()
        .with_thread([AddProperty(Sub, X), AddProperty(Base, X)])
        .with_thread([Property(Sub, X)])
        .check_consistency(0);
}

/// The writer may have seen that the method is indirectly cached, and so invalidate nothing.
fn idle_method_fill_races_replace() {
    for send in [Send(Sub, X), SendFromRust(Sub, X)] {
        Script::default()
            .with_setup(define_indirect_method(Base, X, 1))
            .with_setup([send])
            .with_thread([Replace(Base, X, 2)])
            .with_thread([Sample(Base, X), send])
            .check_consistency(2);
    }
}

/// The send may locate its bucket in a table that the writer's removal no longer reaches.
fn indirect_send_races_growth_then_override() {
    Script::default()
        .with_setup(define_indirect_method(Base, X, 1))
        .with_setup([Add(Base, Y, 4), Send(Sub, X)])
        .with_thread([Send(Sub, Y)].into_iter().chain(OVERRIDE_THEN_REPLACE))
        .with_thread([Send(Sub, X)])
        .check_consistency(0);
}
