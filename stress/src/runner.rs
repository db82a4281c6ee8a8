//! The crate's entry point: runs each suite against a runtime in a separate process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::Error;
use crate::history::History;
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::suites::Suite;
use crate::watchdog::Watchdog;
use crate::worker::{Job, Task};

/// Runs suites with one set of [`Settings`].
#[derive(Debug)]
pub struct StressRunner {
    /// A program that passes its last argument to [`run_worker`](crate::run_worker). It must not
    /// export any libobjc symbol, or the runtime under test would bind to it.
    pub worker: PathBuf,
    /// The worker's other arguments.
    pub worker_args: Vec<OsString>,
    /// The settings for every suite.
    pub settings: Settings,
    /// The path of the shared library that `hotsend cc -O2` compiled from
    /// [`SENDER_SOURCE`](crate::SENDER_SOURCE), or the reason why there is none.
    pub sender_library: Result<PathBuf, String>,
}

/// A library that has been verified to load and to export the functions that every suite needs.
#[derive(Debug)]
pub struct Runtime(PathBuf);

impl StressRunner {
    /// Verifies, in a separate process, that the library at `path` is an Objective-C runtime.
    pub fn probe_runtime(&self, path: &Path) -> Result<Runtime, Error> {
        let create_error = |reason| Error::NotARuntime {
            path: path.into(),
            reason,
        };
        let runtime =
            Runtime(fs::canonicalize(path).map_err(|error| create_error(error.to_string()))?);
        if !runtime.0.is_file() {
            return Err(create_error("not a regular file".into()));
        }
        let mut watchdog = Watchdog::new(self.settings);
        watchdog.supervise_worker(
            self.create_worker_command(&runtime, Task::Probe, self.settings)?,
            &mut |_| {},
        )?;
        let failure = watchdog
            .outcome
            .message
            .map(|message| format!("failed to load: {message}"));
        watchdog
            .load_error
            .or(failure)
            .map_or(Ok(runtime), |reason| Err(create_error(reason)))
    }

    /// Runs `suite` on `runtime` until the duration elapses or a check fails. Calls `progress` on
    /// each watchdog poll.
    pub fn run_suite(
        &self,
        runtime: &Runtime,
        suite: &Suite,
        mut progress: impl FnMut(&Outcome),
    ) -> Result<Outcome, Error> {
        let (mut watchdog, mut settings) = (Watchdog::new(self.settings), self.settings);
        loop {
            let task = Task::Suite(suite.name.into());
            watchdog.supervise_worker(
                self.create_worker_command(runtime, task, settings)?,
                &mut progress,
            )?;
            // A suite that leaks classes exits early, and continues in a new process.
            settings.duration = self
                .settings
                .duration
                .saturating_sub(watchdog.outcome.elapsed());
            settings.seed = settings.seed.wrapping_add(1 << 32);
            let is_expired = settings.duration < self.settings.duration / 20;
            if is_expired || watchdog.outcome.verdict.is_final() {
                return Ok(watchdog.outcome);
            }
        }
    }

    /// Repeats the calls of `history` on `runtime` up to 1,000 times, and checks each new history.
    pub fn replay_history(&self, runtime: &Runtime, history: &History) -> Result<Outcome, Error> {
        let mut watchdog = Watchdog::new(self.settings);
        let task = Task::Replay(history.clone());
        watchdog.supervise_worker(
            self.create_worker_command(runtime, task, self.settings)?,
            &mut |_| {},
        )?;
        Ok(watchdog.outcome)
    }

    fn create_worker_command(
        &self,
        runtime: &Runtime,
        task: Task,
        settings: Settings,
    ) -> io::Result<Command> {
        let runtime = runtime.0.clone().into();
        let job = serde_json::to_string(&Job {
            runtime,
            task,
            settings,
            sender_library: self.sender_library.clone().map(OsString::from),
        })?;
        let mut command = Command::new(&self.worker);
        command.args(&self.worker_args).arg(job);
        Ok(command)
    }
}
