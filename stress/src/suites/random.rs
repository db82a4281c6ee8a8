//! Random programs on random class trees, whose histories are checked for linearizability.
//!
//! Threads work in groups of four. Each group has its own tree and history, and all share the
//! selectors.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{array, iter};

use fastrand::Rng;

use super::class_chain::{MethodKind, Receiver};
use crate::context::SuiteContext;
use crate::event::{self, CheckResult, Event, Failure, Verdict};
use crate::evidence::Evidence;
use crate::history::{Call, ClassSetup, History, HistoryReport, MethodKey, Op, Reply, Setup};
use crate::history::{MAX_CALLS, MAX_SELECTORS, MAX_THREADS};
use crate::objc::{self, Class, Imp, Method, Sel, get_constant_imp};

/// The maximum number of programs per process, because each program leaks its classes.
const MAX_PROGRAMS: usize = 1000;

/// The number of runs of each shrinking candidate, and of replays of the smallest program.
const REPLAY_COUNT: usize = 100;

const SHRINK_TIMEOUT: Duration = Duration::from_secs(3);

/// A class hierarchy, and the operations that each thread performs on it.
pub struct Program {
    pub(crate) setup: Setup,
    pub(crate) threads: Vec<Vec<Op>>,
}

impl Program {
    /// Generates a program from `seed`. If `use_all_ops` is false, omits what GCC's runtime lacks
    /// or defines differently: `class_setSuperclass`, and `class_replaceMethod` of a method that
    /// the class itself does not define.
    pub fn generate_from_seed(
        seed: u64,
        threads: usize,
        write_percent: u8,
        use_all_ops: bool,
    ) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut numbers = 1..;
        // The root lacks the last selector, so that adding it changes what classes respond to.
        let classes = (0..rng.u8(2..=5)).map(|index| ClassSetup {
            parent: (index > 0).then(|| rng.u8(..index)),
            methods: array::from_fn(|sel| {
                let defined = sel < MAX_SELECTORS - 1 && (index == 0 || rng.u8(..4) == 0);
                numbers.next().filter(|_| defined)
            }),
        });
        let setup = Setup {
            classes: classes.collect(),
            class_methods: rng.bool(),
            warm: rng.bool(),
        };

        let all_keys: Vec<_> = setup.iter_keys().collect();
        let filter_keys = |predicate: &dyn Fn(MethodKey) -> bool| {
            setup.iter_keys().filter(|&key| predicate(key)).collect()
        };
        let sendable: Vec<_> = filter_keys(&|key| setup.can_send(key));
        let defined: Vec<_> = filter_keys(&|key| setup.find_method(key).is_some());
        let op = || {
            let imp = numbers.next().unwrap_or_default();
            let [any, sent, own, other] = [&all_keys, &sendable, &defined, &defined]
                .map(|keys| keys[rng.usize(..keys.len())]);
            match (rng.u8(..100) < write_percent, rng.u8(..8)) {
                (false, 0) => Op::Lookup(sent),
                (false, 1) => Op::Responds(any),
                (false, 2) => Op::Get(own),
                (false, _) => Op::Send(sent),
                (true, 0 | 1) => Op::Add(any, imp),
                (true, 2) => Op::Replace(if use_all_ops { any } else { own }, imp),
                (true, 3) if use_all_ops && any.class > 1 => Op::SetSuperclass {
                    class: any.class,
                    parent: rng.u8(..any.class),
                },
                (true, 3..6) => Op::Set(own, imp),
                (true, _) => Op::Exchange(own, other),
            }
        };
        let ops: Vec<_> = iter::repeat_with(op).take(MAX_CALLS).collect();
        let threads = ops
            .chunks(MAX_CALLS / MAX_THREADS)
            .take(threads)
            .map(<[Op]>::to_vec);
        Self {
            threads: threads.collect(),
            setup,
        }
    }

    /// Returns the program that repeats `calls` on `setup`.
    fn from_calls<'a>(setup: &Setup, calls: impl Iterator<Item = &'a Call>) -> Self {
        let mut threads = vec![Vec::new(); MAX_THREADS];
        calls.for_each(|call| threads[usize::from(call.thread)].push(call.op));
        // With fewer threads at the barrier, they are more likely to run simultaneously.
        threads.retain(|ops| !ops.is_empty());
        let setup = setup.clone();
        Self { setup, threads }
    }
}

/// The runtime classes and methods created from a `Setup`.
struct ClassFixture {
    classes: Vec<Class>,
    receivers: Vec<Receiver>,
    methods: Vec<[Option<Method>; MAX_SELECTORS]>,
    sels: [Sel; MAX_SELECTORS],
    clock: AtomicU32,
}

impl ClassFixture {
    fn new(setup: &Setup, sels: [Sel; MAX_SELECTORS]) -> Self {
        let kind = if setup.class_methods {
            MethodKind::Class
        } else {
            MethodKind::Instance
        };
        let (mut classes, mut receivers, mut methods) = (Vec::new(), Vec::new(), Vec::new());
        for spec in &setup.classes {
            let class = Class::new(spec.parent.map(|parent| classes[usize::from(parent)]));
            let receiver = kind.create_receiver(class);
            methods.push(array::from_fn(|sel| {
                Some(
                    receiver
                        .class
                        .define_method(sels[sel], spec.methods[sel]?.into()),
                )
            }));
            classes.push(class);
            receivers.push(receiver);
        }
        let clock = AtomicU32::new(0);
        let fixture = Self {
            classes,
            receivers,
            methods,
            sels,
            clock,
        };
        for key in setup
            .iter_keys()
            .filter(|&key| setup.warm && setup.can_send(key))
        {
            fixture.apply_op(Op::Send(key));
        }
        fixture
    }

    fn apply_op(&self, op: Op) -> Reply {
        let class = |key: MethodKey| self.receivers[usize::from(key.class)].class;
        let sel = |key: MethodKey| self.sels[usize::from(key.sel)];
        let method = |key: MethodKey| {
            self.methods[usize::from(key.class)][usize::from(key.sel)].expect("defined in setup")
        };
        let imp = |number: u16| get_constant_imp(number.into());
        // An unknown IMP is recorded as its address, which makes the history non-linearizable.
        let number = |imp: Imp| Reply::Number(imp.to_constant().unwrap_or(imp.address()) as u64);
        match op {
            Op::Send(key) => {
                Reply::Number(self.receivers[usize::from(key.class)].object.send(sel(key)) as u64)
            }
            Op::Lookup(key) => number(objc::class_getMethodImplementation(class(key), sel(key))),
            Op::Responds(key) => Reply::Bool(objc::class_respondsToSelector(class(key), sel(key))),
            Op::Get(key) => number(objc::method_getImplementation(method(key))),
            Op::Add(key, new) => Reply::Bool(class(key).add_method(sel(key), imp(new))),
            Op::Replace(key, new) => class(key)
                .replace_method(sel(key), imp(new))
                .map_or(Reply::Nothing, number),
            Op::Set(key, new) => number(objc::method_setImplementation(method(key), imp(new))),
            Op::Exchange(a, b) => {
                objc::method_exchangeImplementations(method(a), method(b));
                Reply::Nothing
            }
            Op::SetSuperclass { class, parent } => {
                let [class, parent] = [class, parent].map(|index| self.classes[usize::from(index)]);
                let old = objc::class_setSuperclass(class, parent);
                let index = self.classes.iter().position(|&class| Some(class) == old);
                index.map_or(Reply::Nothing, |index| Reply::Number(index as u64))
            }
        }
    }

    fn record_call(&self, thread: usize, op: Op) -> Call {
        // ORDERING: each increment is an acquire and a release, so a call whose end timestamp
        // precedes another's start timestamp also happens before it.
        let start = self.clock.fetch_add(1, SeqCst);
        let reply = self.apply_op(op);
        let (end, thread) = (self.clock.fetch_add(1, SeqCst), thread as u8);
        Call {
            thread,
            start,
            end,
            op,
            reply,
        }
    }
}

/// Runs `programs` concurrently, each on new classes, and returns their histories.
fn execute_programs(context: &SuiteContext, programs: &[Program]) -> Vec<History> {
    // Use new selectors too, so that state corrupted by one run cannot fail the next.
    let sels = array::from_fn(|_| Sel::from_name(&objc::generate_unique_name("m")));
    let fixtures: Vec<_> = programs
        .iter()
        .map(|program| ClassFixture::new(&program.setup, sels))
        .collect();
    let mut thread_slots = Vec::new();
    for (index, program) in programs.iter().enumerate() {
        thread_slots
            .extend((0..program.threads.len()).map(|thread| (index, thread, OnceLock::new())));
    }
    context.race_n_threads(thread_slots.len(), |worker| {
        let (index, thread, ref calls) = thread_slots[worker.index];
        let ops = programs[index].threads[thread].iter();
        calls.get_or_init(|| {
            ops.map(|&op| fixtures[index].record_call(thread, op))
                .collect::<Vec<_>>()
        });
        Ok(())
    });

    let empty_history = |program: &Program| History {
        setup: program.setup.clone(),
        calls: Vec::new(),
    };
    let mut histories: Vec<_> = programs.iter().map(empty_history).collect();
    for (index, _, calls) in thread_slots {
        histories[index]
            .calls
            .extend(calls.into_inner().into_iter().flatten());
    }
    histories
        .iter_mut()
        .for_each(|history| history.calls.sort_by_key(|call| call.start));
    histories
}

/// Returns the histories of up to `max_runs` runs of `program`, stopping at `deadline`.
fn run_repeatedly<'a>(
    context: &'a SuiteContext,
    program: Program,
    max_runs: usize,
    deadline: Instant,
) -> impl Iterator<Item = History> + 'a {
    let program = [program];
    (0..max_runs)
        .take_while(move |&run| run == 0 || Instant::now() < deadline)
        .flat_map(move |_| execute_programs(context, &program))
}

impl HistoryReport {
    fn new(history: History, seed: Option<u64>) -> Self {
        Self {
            original_calls: history.calls.len(),
            history,
            seed,
            replays: 0,
            recurrences: 0,
        }
    }

    fn send(&self) {
        Event::Recorded(Box::new(self.clone())).send();
    }

    /// Removes calls one at a time, keeping each smaller program that still produces a violation.
    /// Sends each smaller history immediately, because the next run may crash.
    fn shrink_history(&mut self, context: &SuiteContext) {
        let deadline = Instant::now() + SHRINK_TIMEOUT;
        let mut index = self.history.calls.len();
        while index > 0 && self.history.calls.len() > 1 && Instant::now() < deadline {
            index -= 1;
            let (before, after) = (
                &self.history.calls[..index],
                &self.history.calls[index + 1..],
            );
            let smaller = Program::from_calls(&self.history.setup, before.iter().chain(after));
            if let Some(violation) =
                run_repeatedly(context, smaller, REPLAY_COUNT, deadline).find(History::is_violation)
            {
                self.history = violation.prune_calls();
                self.send();
                index = self.history.calls.len();
            }
        }
    }

    /// Replays the calls and counts the violations. Returns the last violating history, if any, and
    /// the number of histories whose search exceeded its limit.
    fn replay_calls(
        &mut self,
        context: &SuiteContext,
        max_runs: usize,
        timeout: Duration,
    ) -> (Option<History>, usize) {
        let program = Program::from_calls(&self.history.setup, self.history.calls.iter());
        let (mut example, mut unchecked_count) = (None, 0);
        for history in run_repeatedly(context, program, max_runs, Instant::now() + timeout) {
            self.replays += 1;
            match history.is_linearizable() {
                Ok(true) => {}
                Ok(false) => {
                    self.recurrences += 1;
                    example = Some(history);
                }
                Err(_) => unchecked_count += 1,
            }
        }
        (example, unchecked_count)
    }
}

fn report_linearizability_failure() -> CheckResult {
    Err(Failure::new(
        Verdict::Wrong,
        "the history is not linearizable: no sequential order produces these replies",
    ))
}

/// Returns [`Verdict::Inconclusive`] if the search exceeded its limit for any history. Only an
/// exhaustive search proves a violation, so violations are the most likely histories to exceed it.
fn check_searches_completed(unchecked_count: usize) -> CheckResult {
    if unchecked_count == 0 {
        return Ok(());
    }
    let message = format!(
        "the linearizability search exceeded its limit for {unchecked_count} histories; use fewer --threads or --writes"
    );
    Err(Failure::new(Verdict::Inconclusive, message))
}

/// Runs random programs until one produces a violation, and shrinks that program.
pub fn run_random_programs(context: &SuiteContext) -> CheckResult {
    let settings = context.settings;
    let group_size = settings.threads.min(MAX_THREADS);
    let group_count = settings.threads / group_size;
    let (mut next_seed, mut last_report, mut unchecked_count) = (settings.seed, None, 0);
    context.require_second_thread();
    context.evidence.require(Evidence::Write);
    context.run_rounds(MAX_PROGRAMS / group_count, || {
        let seeds: Vec<_> = (0..group_count as u64)
            .map(|group| next_seed.wrapping_add(group))
            .collect();
        next_seed = next_seed.wrapping_add(group_count as u64);
        let program = |&seed| {
            Program::generate_from_seed(seed, group_size, settings.write_percent, !objc::is_gcc())
        };
        let programs: Vec<_> = seeds.iter().map(program).collect();

        for (history, seed) in execute_programs(context, &programs).into_iter().zip(seeds) {
            let report = last_report.insert(HistoryReport::new(history, Some(seed)));
            let is_read = |call: &Call| {
                matches!(
                    call.op,
                    Op::Send(_) | Op::Lookup(_) | Op::Responds(_) | Op::Get(_)
                )
            };
            if !report.history.calls.iter().all(is_read) {
                context.evidence.record(Evidence::Write);
            }
            let is_linearizable = report.history.is_linearizable();
            unchecked_count += usize::from(is_linearizable.is_err());
            if is_linearizable == Ok(false) {
                event::report_failure(report_linearizability_failure());
                report.history = report.history.prune_calls();
                report.send();
                report.shrink_history(context);
                report.replay_calls(context, REPLAY_COUNT, SHRINK_TIMEOUT);
                break;
            }
        }
        Ok(())
    })?;
    last_report.iter().for_each(HistoryReport::send);
    check_searches_completed(unchecked_count)
}

/// Repeatedly replays the calls of `history`, and fails if any replay is not linearizable.
pub fn replay_history(context: &SuiteContext, history: History) -> CheckResult {
    if history.calls.is_empty() {
        let message = "the history has no calls; use a file from --save";
        return Err(Failure::new(Verdict::Inconclusive, message));
    }
    let mut report = HistoryReport::new(history, None);
    let (example, unchecked_count) =
        report.replay_calls(context, MAX_PROGRAMS, context.settings.duration);
    let result = example.map_or(check_searches_completed(unchecked_count), |example| {
        report.history = example;
        report_linearizability_failure()
    });
    report.send();
    result
}
