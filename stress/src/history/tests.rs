use fastrand::Rng;

use super::model::Model;
use super::*;
use crate::suites::random::Program;

const ROOT_A: MethodKey = MethodKey { class: 0, sel: 0 };
const ROOT_B: MethodKey = MethodKey { class: 0, sel: 1 };
const SUB_A: MethodKey = MethodKey { class: 1, sel: 0 };
const SUB_C: MethodKey = MethodKey { class: 1, sel: 2 };

/// Builds a history of `calls` on a root class whose two methods return 1 and 2, and a subclass
/// with no methods.
fn build_history(calls: &[(u8, u32, u32, Op, Reply)]) -> History {
    let class = |parent, methods| ClassSetup { parent, methods };
    let call = |&(thread, start, end, op, reply)| Call {
        thread,
        start,
        end,
        op,
        reply,
    };
    History {
        setup: Setup {
            class_methods: false,
            warm: true,
            classes: vec![
                class(None, [Some(1), Some(2), None, None]),
                class(Some(0), [None; 4]),
            ],
        },
        calls: calls.iter().map(call).collect(),
    }
}

/// Builds a history in which one thread exchanges two methods while another sends both selectors
/// and receives `first` and `second`.
fn build_exchange_history(first: u64, second: u64) -> History {
    build_history(&[
        (0, 0, 5, Op::Exchange(ROOT_A, ROOT_B), Reply::Nothing),
        (1, 1, 2, Op::Send(SUB_A), Reply::Number(first)),
        (1, 3, 4, Op::Send(ROOT_B), Reply::Number(second)),
    ])
}

#[test]
fn checker_accepts_atomic_exchange_and_rejects_torn_exchange() {
    for (first, second) in [(1, 2), (1, 1), (2, 1)] {
        assert_eq!(
            build_exchange_history(first, second).is_linearizable(),
            Ok(true)
        );
    }
    assert!(build_exchange_history(2, 2).is_violation());
}

#[test]
fn checker_rejects_old_value_only_after_write_returns() {
    let build_stale_read_history = |end| {
        build_history(&[
            (0, 0, end, Op::Set(ROOT_A, 7), Reply::Number(1)),
            (1, 2, 4, Op::Send(SUB_A), Reply::Number(1)),
        ])
    };
    assert!(build_stale_read_history(1).is_violation());
    assert_eq!(build_stale_read_history(3).is_linearizable(), Ok(true));
}

#[test]
fn checker_rejects_known_nonlinearizable_histories() {
    let (yes, no) = (Reply::Bool(true), Reply::Bool(false));
    let duplicate_add = [
        (0, 0, 2, Op::Add(SUB_A, 5), yes),
        (1, 1, 3, Op::Add(SUB_A, 6), yes),
    ];
    let lost_add = [
        (0, 0, 1, Op::Add(SUB_C, 5), yes),
        (1, 2, 3, Op::Responds(SUB_C), no),
    ];
    let lost_update = [
        (0, 0, 2, Op::Set(ROOT_A, 5), Reply::Number(1)),
        (1, 1, 3, Op::Replace(ROOT_A, 6), Reply::Number(1)),
    ];
    let overridden_imp_read = [
        (0, 0, 5, Op::Send(SUB_A), Reply::Number(6)),
        (1, 1, 2, Op::Add(SUB_A, 5), yes),
        (1, 3, 4, Op::Set(ROOT_A, 6), Reply::Number(1)),
    ];
    for calls in [
        &duplicate_add[..],
        &lost_add,
        &lost_update,
        &overridden_imp_read,
    ] {
        assert!(
            build_history(calls).is_violation(),
            "{}",
            build_history(calls)
        );
    }
}

/// Runs a random program on the model, with a random linearization point within each call.
fn simulate_history(seed: u64) -> History {
    let Program { setup, mut threads } = Program::generate_from_seed(seed, MAX_THREADS, 50, true);
    let (rng, mut model) = (&mut Rng::with_seed(seed), Model::new(&setup));
    let (mut calls, mut running) = (Vec::<Call>::new(), [None; MAX_THREADS]);
    for now in 0..2000 {
        let thread = rng.usize(..MAX_THREADS);
        running[thread] = match running[thread] {
            None => threads[thread].pop().map(|op| {
                let (thread, reply) = (thread as u8, Reply::Nothing);
                calls.push(Call {
                    thread,
                    start: now,
                    end: now,
                    op,
                    reply,
                });
                (calls.len() - 1, false)
            }),
            Some((index, false)) => {
                calls[index].reply = model.apply_op(calls[index].op);
                Some((index, true))
            }
            Some((index, true)) => {
                calls[index].end = now;
                None
            }
        };
    }
    History { setup, calls }
}

#[test]
fn simulated_history_is_linearizable_and_round_trips_json() {
    for history in (0..30).map(simulate_history) {
        assert_eq!(history.is_linearizable(), Ok(true), "{history}");
        assert_eq!(History::from_json(&history.to_json()).unwrap(), history);
    }
}

#[test]
fn pruning_retains_call_with_incorrect_reply() {
    for mut history in (0..10).map(simulate_history) {
        let is_send = |call: &&mut Call| matches!(call.op, Op::Send(_));
        let corrupted_call = history.calls.iter_mut().find(is_send).unwrap();
        corrupted_call.reply = Reply::Number(9999);
        let corrupted_call = *corrupted_call;

        let pruned = history.prune_calls();
        assert!(pruned.is_violation());
        assert!(pruned.calls.contains(&corrupted_call), "{pruned}");
        let reads = pruned.calls.iter().filter(|call| call.op.is_read());
        assert_eq!(reads.count(), 1, "{pruned}");
    }
}

#[test]
fn pruning_retains_observed_write() {
    let mut history = build_exchange_history(2, 2);
    let expected_calls = history.calls.clone();
    let unrelated_calls = [Op::Add(SUB_C, 5), Op::Responds(SUB_C)]
        .into_iter()
        .zip([6, 8]);
    history
        .calls
        .extend(unrelated_calls.map(|(op, start)| Call {
            start,
            end: start + 1,
            op,
            reply: Reply::Bool(true),
            ..expected_calls[0]
        }));
    let racing_writes = [(0, 10), (1, 11)].map(|(thread, start)| Call {
        thread,
        start,
        end: start + 2,
        ..expected_calls[0]
    });
    history.calls.extend(racing_writes);
    assert_eq!(history.prune_calls().calls, expected_calls);
}

#[test]
fn timeline_renders_overlapping_calls() {
    let expected = "\
C0        -m0 = 1  -m1 = 2
C1 : C0

thread 0                      thread 1
┌ exchange C0.m0, C0.m1
│                             • send C1.m0 → 2
│                             • send C0.m1 → 2
└";
    assert_eq!(build_exchange_history(2, 2).to_string(), expected);
}

#[test]
fn from_json_error_describes_invalid_input() {
    let valid_json = build_exchange_history(2, 2).to_json();
    let parse_error = |json: &str| History::from_json(json).unwrap_err().to_string();
    for (from, to, expected) in [
        ("hotsend-history", "other", "not a history: expected"),
        ("\"version\": 1", "\"version\": 2", "version 2"),
        (
            "\"parent\": 0",
            "\"parent\": 1",
            "class C1 must have an earlier class",
        ),
        (
            "\"class\": 1",
            "\"class\": 7",
            "call 2 has an invalid class",
        ),
        (
            "\"sel\": 1",
            "\"sel\": 200",
            "call 1 uses an undefined method",
        ),
        ("\"end\": 5", "\"end\": 0", "call 1 does not end after"),
        ("\"end\": 5", "\"end\": 4", "call 3 shares a timestamp"),
        ("\"thread\": 0", "\"thread\": 1", "call 2 overlaps another"),
        (
            "\"thread\": 0",
            "\"thread\": 9",
            "call 1 has a thread index",
        ),
        ("\"reply\": 2", "\"reply\": \"2\"", "a reply must be"),
        ("\"send\"", "\"poke\"", "unknown variant `poke`"),
    ] {
        let message = parse_error(&valid_json.replace(from, to));
        assert!(message.contains(expected), "{to}: {message}");
    }
    assert!(parse_error(&valid_json[..valid_json.len() / 2]).contains("EOF"));
    assert!(parse_error("[1, 2]").contains("not a history"));
    assert!(parse_error(&"[".repeat(100_000)).contains("recursion limit"));
}
