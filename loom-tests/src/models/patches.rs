//! Patches are atomic to sends and call sites (P2), and their closures are dropped once, as soon
//! as the last call returns (P3).

use std::sync::Arc;

use super::{X, Y, define_indirect_method};
use crate::class::patch::{Action, Applied, Body, Patch, Step};
use crate::class::thunk::{DispatchThunk, UntypedCall, retire_closures};
use crate::class::{Imp, RuntimeLockGuard};
use crate::execution::{check_model, check_model_exhaustively, run_concurrently};
use crate::script::Call::{self, *};
use crate::script::ClassId::*;
use crate::script::Implementation::*;
use crate::script::entries::{SIGNATURE, TrackedClosure, decode_imp, encode_imp};
use crate::script::{ClassId, Fixture, Name, PatchSteps, Script};
use crate::sync::hazard::{self, StackedHazardGuard};
use crate::sync::{AtomicBool, Relaxed};

models! {
    patch_is_atomic_to_sends,
    patch_is_atomic_to_call_sites,
    revert_is_atomic_to_sends,
    revert_is_atomic_to_call_sites,
    call_site_races_replace,
    call_site_fill_races_fill,
    call_site_races_thunk_reuse,
    patch_of_indirect_method_races_cache_fill,
    cached_closure_outlives_its_call,
    uncached_closure_outlives_its_call,
    closure_outlives_two_calls,
    wrapper_call_races_revert,
    patch_entry_reuse_races_send,
    deeply_nested_call_is_protected,
    revert_waits_for_tracked_call,
    proxy_send_races_override_then_patch,
    saved_imp_races_revert_then_swizzle,
    saved_imp_races_collapse,
}

/// Constructor of a send: `Call::Send` or `Call::SendFromRust`.
type SendConstructor = fn(ClassId, Name) -> Call;

const TWO_CLASSES: PatchSteps = &[(Base, X, Code(10)), (Other, Y, Code(20))];

/// Checks that a thread that has observed `change` in one class also observes it in the other.
fn check_two_class_patch_is_atomic(
    preemptions: usize,
    setup: &[Call],
    change: Call,
    send: SendConstructor,
) {
    let [x, y] = [send(Sub, X), send(Other, Y)];
    for sends in [[x, y], [y, x]] {
        Script::default()
            .with_setup([Add(Base, X, 1), Add(Other, Y, 2)])
            .with_setup(setup.iter().copied().chain(sends))
            .with_thread([change])
            .with_thread(sends)
            .check_consistency(preemptions);
    }
}

fn patch_is_atomic_to_sends() {
    check_two_class_patch_is_atomic(1, &[], Apply(TWO_CLASSES), Send);
}

fn patch_is_atomic_to_call_sites() {
    check_two_class_patch_is_atomic(1, &[], Apply(TWO_CLASSES), SendFromRust);
}

fn revert_is_atomic_to_sends() {
    check_two_class_patch_is_atomic(2, &[Apply(TWO_CLASSES)], Revert(TWO_CLASSES), Send);
}

fn revert_is_atomic_to_call_sites() {
    check_two_class_patch_is_atomic(1, &[Apply(TWO_CLASSES)], Revert(TWO_CLASSES), SendFromRust);
}

/// The call site's thunk is created and resolved while the writer scans for thunks to invalidate.
fn call_site_races_replace() {
    Script::default()
        .with_setup([Add(Base, X, 1)])
        .with_thread([Replace(Base, X, 2)])
        .with_thread([SendFromRust(Sub, X)])
        .check_consistency(1);
}

/// All classes map to the same entry of the inline cache.
fn call_site_fill_races_fill() {
    Script::default()
        .with_setup([Add(Base, X, 1), Add(Sub, X, 2)])
        .with_thread([SendFromRust(Base, X), SendFromRust(Sub, X)])
        .with_thread([SendFromRust(Sub, X)])
        .check_consistency(2);
}

/// The inline cache keeps the thunk of a disposed class, which is then reused for `Base`.
fn call_site_races_thunk_reuse() {
    Script::default()
        .with_setup([Add(Base, X, 1), Add(Other, X, 2), SendFromRust(Other, X)])
        .with_thread([Dispose(Other), SendFromRust(Base, X)])
        .with_thread([SendFromRust(Base, X)])
        .check_consistency(2);
}

/// A patched method may be cached directly again. But the replacement before the patch does not
/// advance the selector's sequence counter, so a fill that read the older IMP must not cache it.
fn patch_of_indirect_method_races_cache_fill() {
    for send in [Send, SendFromRust] {
        check_model(1, move || {
            let fixture = Fixture::new(define_indirect_method(Base, X, 1).iter());
            let run = |calls: &[Call]| {
                calls
                    .iter()
                    .for_each(|&call| _ = fixture.execute_call(call))
            };
            run(&define_indirect_method(Base, X, 1));
            let (sub, sel) = (fixture.class(Sub), fixture.sel(X));
            let thunk = sub.get_typed_thunk(sel, &SIGNATURE, true);
            let change = || run(&[Replace(Base, X, 2), Apply(&[(Base, X, Code(3))])]);
            run_concurrently(change, move || {
                fixture.execute_call(send(Sub, X));
                let cached_imp = sub
                    .find_cached_direct_imp(sel)
                    .or_else(|| thunk.direct_imp());
                assert!(
                    cached_imp != Some(encode_imp(1)),
                    "a replaced IMP is cached"
                );
            });
        });
    }
}

const CLOSURE: PatchSteps = &[(Base, X, Closure(10))];

/// Returns a script with `patch` applied. The first thread only joins the others, so a call can
/// start before the writer without a preemption.
fn create_patched_script(patch: PatchSteps) -> Script {
    Script::default()
        .with_setup([Add(Base, X, 1), Apply(patch)])
        .with_thread([])
}

fn cached_closure_outlives_its_call() {
    for send in [Send, SendFromRust] {
        create_patched_script(CLOSURE)
            .with_setup([send(Sub, X)])
            .with_thread([Revert(CLOSURE)])
            .with_thread([send(Sub, X)])
            .check_consistency(2);
    }
}

fn uncached_closure_outlives_its_call() {
    create_patched_script(CLOSURE)
        .with_thread([Revert(CLOSURE)])
        .with_thread([SendFromRust(Sub, X)])
        .check_consistency(2);
}

/// Whichever of the three threads finishes last drops the closure.
fn closure_outlives_two_calls() {
    create_patched_script(CLOSURE)
        .with_setup([SendFromRust(Base, X)])
        .with_thread([Revert(CLOSURE)])
        .with_thread([SendFromRust(Base, X)])
        .with_thread([SendFromRust(Base, X)])
        .check_consistency(1);
}

/// A call that is inside the wrapper still reaches the next implementation.
fn wrapper_call_races_revert() {
    const WRAPPER: PatchSteps = &[(Sub, X, Wrapper(10))];
    create_patched_script(WRAPPER)
        .with_setup([SendFromRust(Sub, X)])
        .with_thread([Revert(WRAPPER)])
        .with_thread([SendFromRust(Sub, X)])
        .check_consistency(1);
}

/// The closure's patch entry is reused for an IMP, and a reader must not see a torn entry.
fn patch_entry_reuse_races_send() {
    create_patched_script(CLOSURE)
        .with_thread([Revert(CLOSURE), Apply(&[(Base, X, Code(20))])])
        .with_thread([SendFromRust(Base, X)])
        .check_consistency(0);
}

/// Outer calls occupy the lower slots of the thread's hazard stack, and are released first.
fn deeply_nested_call_is_protected() {
    check_model(2, || {
        let (closure, owner) = TrackedClosure::new(1);
        let is_linked = &*Box::leak(Box::new(AtomicBool::new(true)));
        // SAFETY: a `TrackedClosure` is leaked, so `closure` stays valid.
        let drop_count = move || unsafe { &*closure }.drop_count();
        let retire = || {
            is_linked.store(false, Relaxed);
            hazard::retire_objects(vec![owner.into_retired_object(())]);
        };
        run_concurrently(retire, move || {
            let [outer_guard, hazard_guard] = [8, closure.addr()].map(StackedHazardGuard::new);
            drop(outer_guard);
            assert!(!is_linked.load(Relaxed) || drop_count() == 0);
            drop(hazard_guard);
            hazard::collect_retired();
        });
        assert_eq!(drop_count(), 1);
    });
}

/// The proxy that stands for the patched method is rewritten, and a send must not mix its versions.
fn proxy_send_races_override_then_patch() {
    const WIDE: usize = 1 << 50;
    Script::default()
        .with_setup([
            Add(Base, X, 1),
            Apply(&[(Base, X, Code(WIDE))]),
            Send(Sub, X),
        ])
        .with_thread([Apply(&[(Sub, X, Code(2 * WIDE))]), Send(Sub, X)])
        .with_thread([Send(Sub, X), Owner(Sub, X)])
        .check_consistency(1);
}

/// Returns a fixture whose method `X` of `Base` returns 1, with a patch that replaces it by `body`.
fn create_patched_fixture(body: Body) -> (&'static Fixture, Applied) {
    let fixture = Fixture::new([Add(Base, X, 1)].iter());
    fixture.execute_call(Add(Base, X, 1));
    let (class, sel) = (fixture.class(Base), fixture.sel(X));
    let step = Step {
        class,
        sel,
        action: Action::Replace,
        body,
        allows_foreign: true,
    };
    let patch = Patch {
        steps: vec![step],
        ..Patch::default()
    };
    (
        fixture,
        RuntimeLockGuard::lock().apply_patch(patch, |_, _| {}),
    )
}

/// Returns the number that a call to `imp` returns. `observe` runs during a tracked call.
fn call_untyped_imp(imp: Imp, observe: impl FnOnce()) -> usize {
    match DispatchThunk::from_imp(imp).map(|thunk| thunk.begin_untyped_call().unwrap()) {
        None => decode_imp(imp),
        Some(UntypedCall::Jump(imp)) => decode_imp(imp),
        Some(UntypedCall::Tracked(call)) => {
            let number = decode_imp(call.imp());
            observe();
            call.finish_call();
            number
        }
    }
}

/// The notifier that a wait blocks on is dropped after the call, and without any further call.
fn revert_waits_for_tracked_call() {
    for is_cached in [false, true] {
        check_model(2, move || {
            let (fixture, applied) =
                create_patched_fixture(Body::from_compiled_code(encode_imp(2)));
            let entry = fixture.class(Base).lookup_imp(fixture.sel(X)).unwrap();
            if is_cached {
                call_untyped_imp(entry, || ());
            }
            let (canary, owner) = TrackedClosure::new(0);
            // SAFETY: a `TrackedClosure` is leaked, so `canary` stays valid.
            let drop_count = move || unsafe { &*canary }.drop_count();
            let revert = move || {
                let unlinked = RuntimeLockGuard::lock().revert_patch(applied);
                retire_closures(unlinked, Arc::new(std::sync::Mutex::new(owner)));
            };
            run_concurrently(revert, move || {
                call_untyped_imp(entry, || assert_eq!(drop_count(), 0))
            });
            assert_eq!(drop_count(), 1);
        });
    }
}

/// An IMP that was saved before a swizzle never runs that swizzle, which would recurse.
fn saved_imp_races_revert_then_swizzle() {
    check_model_exhaustively(1, || {
        let (fixture, applied) = create_patched_fixture(Body::Code(encode_imp(2)));
        let method = fixture.class(Base).own_method(fixture.sel(X)).unwrap();
        let revert_then_swizzle = move || {
            let mut writer = RuntimeLockGuard::lock();
            drop(writer.revert_patch(applied));
            writer.set_imp(method, encode_imp(3));
        };
        let saved_imp = run_concurrently(revert_then_swizzle, move || method.imp()).1;
        assert!(saved_imp == encode_imp(3) || call_untyped_imp(saved_imp, || ()) == 1);
    });
}

/// The second swizzle collapses the first into the entry that the saved IMP selected.
fn saved_imp_races_collapse() {
    check_model(1, || {
        let (fixture, applied) = create_patched_fixture(Body::Code(encode_imp(2)));
        let method = fixture.class(Base).own_method(fixture.sel(X)).unwrap();
        let swizzle = move |number| RuntimeLockGuard::lock().set_imp(method, encode_imp(number));
        let saved_imp = swizzle(3);
        drop(RuntimeLockGuard::lock().revert_patch(applied));
        let call_saved_imp = move || assert_eq!(call_untyped_imp(saved_imp, || ()), 1);
        run_concurrently(|| swizzle(4), call_saved_imp);
        call_saved_imp();
    });
}
