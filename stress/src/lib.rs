//! Finds concurrency bugs in any Objective-C runtime. This library implements `hotsend stress` and
//! `hotsend demo`, which `docs/stress.md` documents.
//!
//! A [`StressRunner`] starts and monitors a worker process for each of the [`SUITES`]. The worker
//! loads the runtime with `dlopen`, calls its C interface from racing threads, and reports
//! failures. The result, including a crash or a hang, is an [`Outcome`].

mod context;
pub mod demo;
mod event;
mod evidence;
pub mod history;
mod objc;
mod outcome;
mod runner;
mod settings;
mod shared_trace;
mod suites;
mod system;
mod watchdog;
mod worker;

use std::io;
use std::path::PathBuf;

pub use event::Verdict;
pub use outcome::{LastCalls, Latency, Measurement, MemorySample, Outcome};
pub use runner::{Runtime, StressRunner};
pub use settings::{MAX_THREADS, Settings};
pub use suites::optimized::{GUARD_SYMBOL, SENDER_SOURCE};
pub use suites::{SUITES, Suite};
pub use worker::run_worker;

/// An error that prevents a suite from running. A bug in the runtime under test is reported as an
/// [`Outcome`], not as an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The library cannot be loaded, or lacks a function that every suite needs.
    #[error("{} is not an Objective-C runtime: {reason}", path.display())]
    NotARuntime {
        /// The path of the library.
        path: PathBuf,
        /// The loader's error message, or the missing function.
        reason: String,
    },
    /// The operating system failed to create a thread, a process or a memory mapping.
    #[error(transparent)]
    System(#[from] io::Error),
}
