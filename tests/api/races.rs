//! Patches that race with concurrent sends.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use hotsend::{Class, Defined, Message, Patch};

use crate::support::{DropCounter, compile_and_load_plugin};

// SAFETY: no compiled class implements `round`; the test defines it in Rust.
static ROUND: Message<(), u64> = unsafe { Message::foreign("round") };
// SAFETY: the only compiled `compiledRound`, in the test below, just sends `round`.
static COMPILED_ROUND: Message<(), u64> = unsafe { Message::foreign("compiledRound") };

/// Round `n` patches two classes to return `n`, and then reverts them to return 0. The states are
/// totally ordered, so a reader can detect a partially applied or reverted patch.
#[test]
fn two_class_patch_is_atomic_for_concurrent_senders() {
    let rounds: u64 = hotsend_sdk::detect_emulator().map_or(20_000, |_| 1_000);
    let base = Class::define::<()>("Halves")
        .method(&ROUND, |_, ()| 0)
        .register()
        .unwrap();
    let define_subclass = |name| base.subclass::<()>(name).register().unwrap();
    let (left, right) = (
        define_subclass("HalvesLeft"),
        define_subclass("HalvesRight"),
    );
    let _plugin = compile_and_load_plugin(
        "halves",
        "RUST_CLASS(Halves) - (unsigned long)round; @end
        @implementation Halves (C) - (unsigned long)compiledRound { return [self round]; } @end",
    );
    let (is_done, reverting_round, drop_counter) = (
        AtomicBool::new(false),
        AtomicU64::new(0),
        DropCounter::default(),
    );

    let check_atomicity = |first: Defined<()>, second: Defined<()>, message: &Message<(), u64>| {
        let [first, second] = [first, second].map(|class| class.create(()).unwrap());
        while !is_done.load(SeqCst) {
            let [before, between, after] =
                [&first, &second, &first].map(|object| object.send(message, ()).unwrap());
            assert!(
                before == 0 || before != after || between == before,
                "the patch of round {before} was partially reverted"
            );
            assert!(
                before == 0
                    || between >= before
                    || (between == 0 && reverting_round.load(SeqCst) >= before),
                "the patch of round {before} was partially applied"
            );
        }
    };
    thread::scope(|scope| {
        for message in [&ROUND, &COMPILED_ROUND] {
            scope.spawn(|| check_atomicity(left, right, message));
            scope.spawn(|| check_atomicity(right, left, message));
        }
        for round in 1..=rounds {
            let (base_token, left_token) =
                (drop_counter.create_token(), drop_counter.create_token());
            // `right` inherits the patch to `base`; `left` must always run its own override.
            let patch = Patch::new()
                .replace(base, &ROUND, move |receiver, ()| {
                    let _ = &base_token;
                    assert_eq!(receiver.object().class(), *right);
                    round
                })
                .replace(left, &ROUND, move |_, ()| {
                    let _ = &left_token;
                    round
                });
            let applied = patch.commit().unwrap();
            reverting_round.store(round, SeqCst);
            applied.revert();
        }
        is_done.store(true, SeqCst);
    });
    assert_eq!(drop_counter.count() as u64, 2 * rounds);
}
