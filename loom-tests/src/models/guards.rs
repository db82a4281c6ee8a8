//! A guarded direct call is linearizable against every class mutation (P2).

use super::{X, Y};
use crate::script::Call::{self, *};
use crate::script::ClassId::{self, *};
use crate::script::{Name, Script};

models! {
    guard_fill_races_replace,
    guard_fill_races_switch_to_indirect,
    exchange_through_guards_is_atomic,
    guarded_send_races_set_superclass,
    guard_fill_races_guard_fill,
    dispose_clears_guards,
}

/// The first send fills the IMP cache, and the second copies its entry to the guards.
fn fill_guards(class: ClassId, name: Name) -> [Call; 2] {
    [SendGuarded(class, name); _]
}

fn guard_fill_races_replace() {
    Script::default()
        .with_setup([Add(Base, X, 1), Send(Sub, X)])
        .with_thread([Replace(Base, X, 3)])
        .with_thread([SendGuarded(Sub, X)])
        .check_consistency(2);
}

/// The last replacement clears no guard, so none may refer to the previous IMP.
fn guard_fill_races_switch_to_indirect() {
    Script::default()
        .with_setup([Add(Base, X, 3), Replace(Base, X, 4), Send(Sub, X)])
        .with_thread([Replace(Base, X, 1)])
        .with_thread(fill_guards(Sub, X))
        .with_final_calls([
            SendGuarded(Sub, X),
            Replace(Base, X, 5),
            SendGuarded(Sub, X),
        ])
        .check_consistency(1);
}

/// The writer refills the guard of `X`. A thread that observes that guard must also observe that
/// the guard of `Y` was cleared.
fn exchange_through_guards_is_atomic() {
    Script::default()
        .with_setup([Add(Base, X, 1), Add(Base, Y, 2)])
        .with_setup(fill_guards(Sub, X))
        .with_setup(fill_guards(Sub, Y))
        .with_thread([Exchange(Base, X, Y), Send(Sub, X), SendGuarded(Sub, X)])
        .with_thread([SendGuarded(Sub, X), SendGuarded(Sub, Y)])
        .check_consistency(1);
}

fn guarded_send_races_set_superclass() {
    Script::default()
        .with_setup([Add(Base, X, 1), Add(Other, X, 2), Send(Sub, X)])
        .with_thread([SetSuperclass(Sub, Other)])
        .with_thread([SendGuarded(Sub, X)])
        .check_consistency(2);
}

/// Two classes compete for the same guards, and the one that fills them keeps them.
fn guard_fill_races_guard_fill() {
    Script::default()
        .with_setup([Add(Base, X, 1), Send(Base, X), Send(Sub, X)])
        .with_thread([SendGuarded(Base, X)])
        .with_thread([SendGuarded(Sub, X)])
        .with_final_calls([Add(Sub, X, 3), SendGuarded(Sub, X), SendGuarded(Base, X)])
        .check_consistency(2);
}

fn dispose_clears_guards() {
    Script::default()
        .with_setup([Add(Other, X, 1), Add(Base, X, 1)])
        .with_setup(fill_guards(Other, X))
        .with_thread([Dispose(Other)])
        .with_thread([Send(Base, X)])
        .check_consistency_with(1, |fixture| {
            assert_eq!(
                fixture.guards(X).count_filled(),
                2,
                "vacuous: the guards were not filled"
            );
            move || {
                assert_eq!(
                    fixture.guards(X).count_filled(),
                    0,
                    "a guard holds a disposed class"
                )
            }
        });
}
