//! The worker process, which runs one suite.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, stdin};
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};

use crate::context::SuiteContext;
use crate::event::{self, Event};
use crate::history::History;
use crate::settings::{MAX_THREADS, Settings};
use crate::shared_trace::SharedTrace;
use crate::suites::{Suite, random};
use crate::{Error, objc};

/// The worker's input, passed as a JSON argument.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Not a `PathBuf`, which serde requires to be UTF-8.
    pub runtime: OsString,
    pub task: Task,
    pub settings: Settings,
    pub sender_library: Result<OsString, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Task {
    /// Only load the runtime.
    Probe,
    Suite(String),
    Replay(History),
}

/// Runs `job`, which a [`StressRunner`](crate::StressRunner) passed as the last argument of its
/// worker command, and exits the process. Returns only if the job cannot start.
///
/// # Safety
///
/// The library that `job` names runs in this process, which must load no other runtime.
pub unsafe fn run_worker(job: &str) -> Result<Infallible, Error> {
    let job: Job = serde_json::from_str(job).map_err(io::Error::other)?;
    let traces = Box::leak(Box::new(SharedTrace::map_file(stdin().as_fd())?)).thread_traces();
    traces[MAX_THREADS].bind_to_current_thread();
    if let Err(Error::NotARuntime { reason, .. }) =
        // SAFETY: the caller guarantees that no other runtime is loaded. If the library crashes, only
        // this process is affected, and the watchdog reports it.
        unsafe { objc::load_runtime(job.runtime.as_ref()) }
    {
        Event::NotARuntime(reason).send_and_exit();
    }

    if matches!(job.task, Task::Probe) {
        Event::Done.send_and_exit();
    }
    let context = SuiteContext::new(job.settings, job.sender_library, traces)?;
    event::report_failure(match job.task {
        Task::Probe => Ok(()),
        Task::Suite(name) => {
            let suite = Suite::find_by_name(&name)
                .ok_or_else(|| io::Error::other(format!("unknown suite {name:?}")))?;
            (suite.run)(&context)
        }
        Task::Replay(history) => random::replay_history(&context, history),
    });
    event::report_failure(context.evidence.check_complete(&context.settings));
    Event::Done.send_and_exit()
}
