//! Tables that grow, rehash and evict entries concurrently with readers (P3).

use super::{X, Y, Z};
use crate::script::Call::*;
use crate::script::ClassId::*;
use crate::script::{Name, Script};
use crate::sync::Relaxed;

models! {
    imp_cache_growth_races_send,
    imp_cache_growth_races_replace,
    imp_cache_rehash_races_send,
    method_cache_growth_races_lookup,
    method_list_growth_races_lookup,
}

fn create_three_method_script() -> Script {
    Script::default().with_setup([Add(Base, X, 1), Add(Base, Y, 2), Add(Base, Z, 3)])
}

/// The first send outgrows the empty table, and the second the smallest one.
fn imp_cache_growth_races_send() {
    create_three_method_script()
        .with_thread([])
        .with_thread([Send(Base, X), Send(Base, Y)])
        .with_thread([Send(Base, X)])
        .check_consistency(3);
}

/// The larger table must not restore the entry that the writer invalidates.
fn imp_cache_growth_races_replace() {
    create_three_method_script()
        .with_setup([Send(Base, X)])
        .with_thread([Replace(Base, X, 4), Send(Base, X)])
        .with_thread([Send(Base, Y), Send(Base, X)])
        .check_consistency(2);
}

/// Selector IDs 1 and 6 occupy both candidate slots of ID 9 in a table of eight.
fn imp_cache_rehash_races_send() {
    const NAMES_IN_ID_ORDER: [Name; 9] = [X, c"2", c"3", c"4", c"5", Y, c"7", c"8", Z];
    create_three_method_script()
        .with_setup(NAMES_IN_ID_ORDER.map(|name| Owner(Other, name)))
        .with_thread([Send(Base, Z)])
        .with_thread([Send(Base, X), Send(Base, Y)])
        .check_consistency_with(2, |fixture| {
            for name in NAMES_IN_ID_ORDER {
                fixture.sel(name).get_or_assign_id();
            }
            fixture.execute_call(Send(Base, X));
            fixture.execute_call(Send(Base, Y));
            let header = fixture.class(Base).header();
            let layout = || {
                (
                    header.imp_slots.load(Relaxed),
                    header.imp_multiplier.load(Relaxed),
                )
            };
            let (table, multiplier) = layout();
            move || {
                let after = layout();
                assert!(
                    after.0 == table && after.1 != multiplier,
                    "vacuous: the cache was not rehashed in place"
                );
            }
        });
}

/// `Other` has no methods, and only the method cache holds negative entries.
fn method_cache_growth_races_lookup() {
    create_three_method_script()
        .with_setup([Owner(Other, X)])
        .with_thread([Owner(Other, Y), Add(Other, X, 4)])
        .with_thread([Owner(Other, X)])
        .check_consistency(2);
}

fn method_list_growth_races_lookup() {
    Script::default()
        .with_setup([Add(Base, X, 1)])
        .with_thread([Add(Base, Y, 2)])
        .with_thread([Send(Base, X), Send(Base, Y)])
        .check_consistency(2);
}
