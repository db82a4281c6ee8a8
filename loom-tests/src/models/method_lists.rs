//! Enumerating a method list snapshot is linearizable with sends and single lookups (P2).

use std::sync::Arc;

use super::{X, Y};
use crate::execution::{check_model_exhaustively, run_concurrently};
use crate::script::Call::*;
use crate::script::ClassId::*;
use crate::script::Implementation::Code;
use crate::script::{PatchSteps, Script};
use crate::sync::RcuCell;

models! {
    method_list_races_add,
    method_list_races_compaction,
    method_list_races_category,
    method_list_races_patch_revert,
    method_list_races_registration,
    rcu_cell_load_races_stores,
}

/// A thread that has observed the method in one way also observes it in the other.
fn method_list_races_add() {
    for queries in [
        [MethodCount(Base), Send(Base, X)],
        [Send(Base, X), MethodCount(Base)],
    ] {
        Script::default()
            .with_setup([Register(Base)])
            .with_thread([Add(Base, X, 1)])
            .with_thread(queries)
            .check_consistency(1);
    }
}

/// The second addition compacts the list, which frees the snapshot of the first.
fn method_list_races_compaction() {
    Script::default()
        .with_setup([Register(Base)])
        .with_thread([Add(Base, X, 1), Add(Base, Y, 2)])
        .with_thread([MethodCount(Base), Owner(Base, Y)])
        .check_consistency(1);
}

/// The list contains neither method or both.
fn method_list_races_category() {
    Script::default()
        .with_setup([Register(Base)])
        .with_thread([Attach(Base, &[(X, 1), (Y, 2)])])
        .with_thread([MethodCount(Base), Owner(Base, X)])
        .check_consistency(2);
}

/// Reverting the patch removes both overrides from the list of `Sub`.
fn method_list_races_patch_revert() {
    const OVERRIDES: PatchSteps = &[(Sub, X, Code(3)), (Sub, Y, Code(4))];
    for queries in [
        [MethodCount(Sub), Owner(Sub, X)],
        [Owner(Sub, X), MethodCount(Sub)],
    ] {
        Script::default()
            .with_setup([
                Add(Base, X, 1),
                Add(Base, Y, 2),
                Register(Sub),
                Apply(OVERRIDES),
            ])
            .with_thread([Revert(OVERRIDES)])
            .with_thread(queries)
            .check_consistency(1);
    }
}

/// No method is lost when enumeration switches from scanning to the first snapshot.
fn method_list_races_registration() {
    Script::default()
        .with_setup([Add(Base, X, 1)])
        .with_thread([Register(Base), Add(Base, Y, 2)])
        .with_thread([MethodCount(Base), Owner(Base, Y)])
        .check_consistency(1);
}

/// Each store either switches slots or, during a load, swaps the value of the active slot.
fn rcu_cell_load_races_stores() {
    check_model_exhaustively(3, || {
        let cell: &RcuCell<usize> = Box::leak(Box::new(RcuCell::new()));
        let values = [1, 2, 3].map(Arc::new);
        // SAFETY: only the first thread stores.
        let store = |value: &Arc<usize>| unsafe { cell.store(Some(value.clone())) };
        store(&values[0]);
        let load = || *cell.load_full().expect("every store publishes a value");
        run_concurrently(
            || values[1..].iter().for_each(store),
            move || assert!(load() <= load()),
        );
        assert_eq!(load(), 3);
        assert_eq!(values.each_ref().map(Arc::strong_count), [1, 1, 2]);
    });
}
