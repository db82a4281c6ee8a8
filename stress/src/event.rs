//! Events from a worker process to its watchdog: one JSON line per event, on standard output.
//!
//! Each event is sent immediately, because a runtime that has just failed a check often crashes.

use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use crate::history::HistoryReport;
use crate::outcome::Measurement;

/// The status of a finished suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every check passed.
    Pass,
    /// The runtime lacks a function or feature that the suite needs.
    NotApplicable,
    /// No check failed, but the run lacks the evidence for a pass.
    Inconclusive,
    /// Incorrect result: a call returned a value that no sequential order of the calls produces.
    Wrong,
    /// A call waited for a thread that it should not wait for.
    Blocked,
    /// A cost of contention exceeded its limit.
    Slow,
    /// The RSS grew continuously while the set of live objects did not.
    Leak,
    /// The process terminated abnormally.
    Crash,
    /// No thread made progress.
    Hang,
    /// The process exceeded its memory limit.
    Runaway,
}

impl Verdict {
    /// Returns `true` if this verdict indicates a bug in the runtime.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Pass | Self::NotApplicable | Self::Inconclusive)
    }

    /// Returns `true` if running the suite for longer cannot change this verdict.
    pub(crate) fn is_final(self) -> bool {
        !matches!(self, Self::Pass | Self::Inconclusive)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Pass => "pass",
            Self::NotApplicable => "n/a",
            Self::Inconclusive => "inconclusive",
            Self::Slow => "SLOW",
            Self::Wrong => "WRONG",
            Self::Blocked => "BLOCKED",
            Self::Leak => "LEAK",
            Self::Crash => "CRASH",
            Self::Hang => "HANG",
            Self::Runaway => "RUNAWAY",
        })
    }
}

/// The reason why a suite did not pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The failure category.
    pub verdict: Verdict,
    /// A description of the observed behavior.
    pub message: String,
}

impl Failure {
    #[cold]
    pub(crate) fn new(verdict: Verdict, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { verdict, message }
    }
}

/// The result of a step of a suite.
pub type CheckResult<T = ()> = Result<T, Failure>;

/// Returns a [`Verdict::Wrong`] failure with `$message` from the caller if `$condition` is false.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            let wrong = $crate::event::Verdict::Wrong;
            return Err($crate::event::Failure::new(wrong, format_args!($($message)+)));
        }
    };
}
pub(crate) use ensure;

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// The library could not be loaded as a runtime. Contains the reason.
    NotARuntime(String),
    /// A failure. The first one determines the verdict.
    Found(Failure),
    /// A recorded history. The watchdog retains the last one.
    Recorded(Box<HistoryReport>),
    /// A measured cost. The watchdog retains the last one of each name.
    Measured(Measurement),
    /// The suite ran to completion.
    Done,
}

impl Event {
    pub fn send(&self) {
        let line = serde_json::to_string(self).expect("serializing an Event cannot fail");
        // The leading newline terminates any partial line that the runtime has printed. Write
        // errors are ignored: if the watchdog has exited, this process is about to be killed.
        let _ = writeln!(io::stdout().lock(), "\n{line}");
    }

    /// Sends the event and exits the process without joining threads or running exit handlers.
    pub fn send_and_exit(&self) -> ! {
        self.send();
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(0) }
    }
}

/// Only signals threads to stop and publishes no data, so every access is `Relaxed`.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// If `result` is the first failure in this process, sends it and signals the suite to stop.
pub fn report_failure(result: CheckResult) {
    if let Err(failure) = result
        && !HAS_FAILED.swap(true, Relaxed)
    {
        Event::Found(failure).send();
    }
}

/// Returns `true` if a failure has been reported.
pub fn has_failed() -> bool {
    HAS_FAILED.load(Relaxed)
}

/// Reports `message` as a [`Verdict::Wrong`] failure and exits. Used when the runtime misbehaves
/// during a suite's setup.
pub fn abort_suite(message: &str) -> ! {
    Event::Found(Failure::new(Verdict::Wrong, message)).send_and_exit()
}

/// Reports that the suite cannot run on this runtime because of `reason`, and exits.
pub fn skip_suite(reason: impl fmt::Display) -> ! {
    Event::Found(Failure::new(Verdict::NotApplicable, reason)).send_and_exit()
}
