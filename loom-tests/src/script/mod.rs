//! Models written as lists of calls, one list for each thread.
//!
//! The results of every execution must match those of a [`SequentialRuntime`] for some interleaving
//! of the calls that preserves each thread's program order. After the threads finish, all their
//! queries are repeated, which detects stale cache entries.

pub mod entries;
mod fixture;
mod guards;
mod sequential;

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use fixture::Fixture;
use sequential::SequentialRuntime;

use crate::execution::check_model;

/// The classes of a script. `Sub` starts under `Base`, and the other two as roots.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum ClassId {
    Base,
    Sub,
    Other,
}

pub type Name = &'static CStr;

/// The implementation that a patch installs for a method.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Implementation {
    Code(usize),
    Closure(usize),
    /// A closure that adds its number to the result of the next implementation.
    Wrapper(usize),
}

pub type PatchSteps = &'static [(ClassId, Name, Implementation)];

/// A call to the runtime. An IMP is represented by the number that it returns.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Call {
    /// Sends a message as compiled code does.
    Send(ClassId, Name),
    /// Sends a message through a Rust call site. There is one call site per selector name.
    SendFromRust(ClassId, Name),
    /// Sends a message as code from `hotsend cc` does. There is one set of guards per selector name.
    SendGuarded(ClassId, Name),
    /// Returns whether the class responds to the selector.
    Responds(ClassId, Name),
    /// Returns the class that owns the method found by reflection.
    Owner(ClassId, Name),
    /// Returns the number of the class's own methods.
    MethodCount(ClassId),
    /// Returns whether the class's flags include `.cxx_destruct`.
    HasCxxDestruct(ClassId),
    /// Returns the class that owns the property found by reflection.
    Property(ClassId, Name),
    /// Adds a method, and returns whether it was added.
    Add(ClassId, Name, usize),
    /// Replaces a method, and returns the class's own previous IMP.
    Replace(ClassId, Name, usize),
    Remove(ClassId, Name),
    Exchange(ClassId, Name, Name),
    /// Attaches a category with these methods.
    Attach(ClassId, &'static [(Name, usize)]),
    SetSuperclass(ClassId, ClassId),
    AddProperty(ClassId, Name),
    /// The script must not otherwise modify these methods while the patch is applied.
    Apply(PatchSteps),
    Revert(PatchSteps),
    /// Records a sampled send, which marks an indirectly cached method as idle.
    Sample(ClassId, Name),
    /// Registers the class, which publishes the first snapshot of its method list.
    Register(ClassId),
    /// The script does not use the class again.
    Dispose(ClassId),
}

impl Call {
    fn is_query(&self) -> bool {
        use Call::*;
        matches!(
            self,
            Send(..)
                | SendFromRust(..)
                | SendGuarded(..)
                | Responds(..)
                | Owner(..)
                | MethodCount(..)
                | HasCxxDestruct(..)
                | Property(..)
        )
    }
}

pub type CallResult = Option<usize>;

/// The results of each thread's calls, followed by those of the final calls.
type ExecutionResults = Vec<Vec<CallResult>>;

/// A model consisting of setup calls, concurrent calls for each thread, and final calls.
#[derive(Clone, Default)]
pub struct Script {
    setup_calls: Vec<Call>,
    threads: Vec<Vec<Call>>,
    final_calls: Vec<Call>,
}

impl Script {
    /// Adds `calls` to run before the threads start.
    pub fn with_setup(mut self, calls: impl IntoIterator<Item = Call>) -> Self {
        self.setup_calls.extend(calls);
        self
    }

    /// Adds a thread that runs `calls`. The first thread is the one that ran the setup calls.
    /// Add writers first: loom then misses fewer schedules.
    pub fn with_thread(mut self, calls: impl IntoIterator<Item = Call>) -> Self {
        let calls: Vec<Call> = calls.into_iter().collect();
        let queries = calls.iter().copied().filter(Call::is_query);
        self.final_calls.extend(queries);
        self.threads.push(calls);
        self
    }

    /// Adds `calls` to run after the threads finish.
    pub fn with_final_calls(mut self, calls: impl IntoIterator<Item = Call>) -> Self {
        self.final_calls.extend(calls);
        self
    }

    pub fn check_consistency(self, preemptions: usize) {
        self.check_consistency_with(preemptions, |_| || ());
    }

    /// Like `check_consistency`. `prepare` runs before the threads, and the closure that it returns
    /// runs after them.
    pub fn check_consistency_with<F>(self, preemptions: usize, prepare: fn(&'static Fixture) -> F)
    where
        F: FnOnce() + 'static,
    {
        let script: &Script = Box::leak(Box::new(self));
        let allowed = &*Vec::from_iter(SequentialRuntime::enumerate_results(script)).leak();
        let seen = &*Vec::from_iter(allowed.iter().map(|_| AtomicBool::new(false))).leak();
        check_model(preemptions, move || {
            let execution_results = script.run_threads(prepare);
            let Some(index) = allowed
                .iter()
                .position(|allowed| *allowed == execution_results)
            else {
                let calls = script.threads.iter().chain([&script.final_calls]);
                let history: Vec<Vec<_>> = calls
                    .zip(&execution_results)
                    .map(|(calls, results)| calls.iter().zip(results).collect())
                    .collect();
                panic!("the results match no sequential execution: {history:?}");
            };
            seen[index].store(true, Relaxed);
        });
        let seen = seen.iter().filter(|seen| seen.load(Relaxed)).count();
        assert!(
            seen >= allowed.len().min(2),
            "vacuous: the threads never overlap"
        );
    }

    fn run_threads<F: FnOnce()>(
        &'static self,
        prepare: fn(&'static Fixture) -> F,
    ) -> ExecutionResults {
        let calls = self.setup_calls.iter().chain(self.threads.iter().flatten());
        let fixture = Fixture::new(calls.chain(&self.final_calls));
        let run = move |calls: &[Call]| {
            calls
                .iter()
                .map(|&call| fixture.execute_call(call))
                .collect()
        };
        let _: Vec<CallResult> = run(&self.setup_calls);
        let finish = prepare(fixture);

        let spawn = |calls: &'static Vec<Call>| loom::thread::spawn(move || run(calls));
        let (first, others) = self
            .threads
            .split_first()
            .expect("a script needs at least one thread");
        let others = Vec::from_iter(others.iter().map(spawn));
        let mut execution_results = vec![run(first)];
        execution_results.extend(others.into_iter().map(|thread| thread.join().unwrap()));
        fixture.assert_only_reverted_closures_are_dropped();
        execution_results.push(run(&self.final_calls));
        finish();
        execution_results
    }
}
