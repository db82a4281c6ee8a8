//! Runs a worker process, and converts its events, exit status or hang into an outcome.

use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use crate::event::{Event, Failure, Verdict};
use crate::objc::NAMES;
use crate::outcome::{LastCalls, Latency, MemorySample, Outcome};
use crate::settings::{MAX_THREADS, Settings};
use crate::shared_trace::{SharedTrace, ThreadTrace};
use crate::system::{read_resident_bytes, set_parent_death_signal};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The approximate number of RSS samples per run.
const MEMORY_SAMPLE_COUNT: u32 = 60;

/// The maximum number of stderr bytes to retain, enough for a sanitizer report.
const MAX_STDERR_BYTES: u64 = 16 << 10;

/// Monitors the successive worker processes of one suite.
pub struct Watchdog {
    settings: Settings,
    start: Instant,
    timings: Histogram<u64>,
    pub outcome: Outcome,
    /// The error message, if the library could not be loaded.
    pub load_error: Option<String>,
}

impl Watchdog {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            start: Instant::now(),
            timings: Histogram::new_with_max(u32::MAX.into(), 2).expect("the bounds are valid"),
            outcome: Outcome::new(),
            load_error: None,
        }
    }

    /// Runs `worker` until it exits or is killed, with the shared trace file as its standard input.
    pub fn supervise_worker(
        &mut self,
        mut worker: Command,
        progress: &mut dyn FnMut(&Outcome),
    ) -> io::Result<()> {
        let file = SharedTrace::create_file()?;
        let shared_trace = SharedTrace::map_file(file.as_fd())?;
        worker
            .stdin(file)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let parent_pid = process::id();
        // SAFETY: `set_parent_death_signal` is async-signal-safe.
        unsafe {
            worker.pre_exec(move || {
                set_parent_death_signal(parent_pid);
                Ok(())
            })
        };
        let mut child = worker.spawn()?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());

        let (kill_reason, status, events, stderr) = thread::scope(|scope| {
            let events = scope.spawn(|| stdout.map(read_events).unwrap_or_default());
            let stderr = scope.spawn(|| stderr.map(read_truncated).unwrap_or_default());
            let kill_reason = self.poll_child(&mut child, shared_trace.thread_traces(), progress);
            // This also closes the pipes of both reader threads. An exited process is unaffected.
            let status = child.kill().and_then(|()| child.wait());
            (
                kill_reason,
                status,
                events.join().unwrap(),
                stderr.join().unwrap(),
            )
        });
        let (kill_reason, status) = (kill_reason?, status?);

        let mut finished = false;
        for event in events {
            match event {
                Event::NotARuntime(reason) => self.load_error = Some(reason),
                Event::Found(failure) => self.outcome.record_failure(failure),
                Event::Recorded(evidence) => self.outcome.evidence = Some(*evidence),
                Event::Measured(measurement) => {
                    let measurements = &mut self.outcome.measurements;
                    measurements.retain(|earlier| earlier.name != measurement.name);
                    measurements.push(measurement);
                }
                Event::Done => finished = status.success(),
            }
        }
        if !finished && !self.outcome.verdict.is_final() {
            let crash = || {
                Failure::new(
                    Verdict::Crash,
                    format!("the worker process exited with {status}"),
                )
            };
            self.outcome
                .record_failure(kill_reason.unwrap_or_else(crash));
            self.outcome.threads = collect_last_calls(shared_trace.thread_traces());
        }
        if self.outcome.stderr.is_empty() || self.outcome.verdict.is_failure() {
            self.outcome.stderr = stderr;
        }
        self.outcome.processes += 1;
        self.outcome.latency_ns = Latency::from_histogram(&self.timings);
        Ok(())
    }

    /// Polls `child`. Returns `None` when it exits, or the failure for which it must be killed.
    fn poll_child(
        &mut self,
        child: &mut Child,
        traces: &[ThreadTrace],
        progress: &mut dyn FnMut(&Outcome),
    ) -> io::Result<Option<Failure>> {
        let Settings {
            hang_timeout,
            memory_limit,
            ..
        } = self.settings;
        let (earlier_calls, mut cursors) = (self.outcome.calls, vec![0; traces.len()]);
        // Count polls, not wall-clock time, so that suspending the process group is not a hang.
        let mut idle_time = Duration::ZERO;
        loop {
            thread::sleep(POLL_INTERVAL);
            let exited = child.try_wait()?.is_some();
            let mut call_count = earlier_calls;
            for (trace, cursor) in traces.iter().zip(&mut cursors) {
                call_count += trace.call_count();
                trace.drain_timings(cursor, |timing, weight| {
                    self.timings.saturating_record_n(timing.into(), weight);
                });
            }
            idle_time = if call_count == self.outcome.calls {
                idle_time + POLL_INTERVAL
            } else {
                Duration::ZERO
            };
            (self.outcome.calls, self.outcome.seconds) =
                (call_count, self.start.elapsed().as_secs_f64());
            if exited {
                return Ok(None);
            }
            read_resident_bytes(child.id())
                .into_iter()
                .for_each(|bytes| self.record_memory_sample(bytes));
            progress(&self.outcome);

            if idle_time >= hang_timeout {
                let message = format!("no thread entered the runtime for {hang_timeout:?}");
                return Ok(Some(Failure::new(Verdict::Hang, message)));
            }
            if self.outcome.peak_bytes > memory_limit {
                let message = format!("RSS exceeded the limit of {} MiB", memory_limit >> 20);
                return Ok(Some(Failure::new(Verdict::Runaway, message)));
            }
        }
    }

    fn record_memory_sample(&mut self, bytes: u64) {
        let Outcome {
            seconds,
            memory,
            peak_bytes,
            ..
        } = &mut self.outcome;
        *peak_bytes = bytes.max(*peak_bytes);
        let interval = (self.settings.duration / MEMORY_SAMPLE_COUNT)
            .max(10 * POLL_INTERVAL)
            .as_secs_f64();
        if *seconds >= memory.last().map_or(0.0, |sample| sample.seconds) + interval {
            let seconds = *seconds;
            memory.push(MemorySample { seconds, bytes });
        }
    }
}

/// Parses the events in `stdout`, and ignores any other output of the runtime.
fn read_events(stdout: impl Read) -> Vec<Event> {
    let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
    lines
        .filter_map(|line| serde_json::from_slice(&line).ok())
        .collect()
}

/// Returns the first `MAX_STDERR_BYTES` of `stream`. Drains the rest, so the writer never blocks.
fn read_truncated(mut stream: impl Read) -> String {
    let mut bytes = Vec::new();
    // On a read error, return the bytes read so far.
    let _ = stream
        .by_ref()
        .take(MAX_STDERR_BYTES)
        .read_to_end(&mut bytes);
    let _ = io::copy(&mut stream, &mut io::sink());
    String::from_utf8_lossy_owned(bytes)
}

fn collect_last_calls(traces: &[ThreadTrace]) -> Vec<LastCalls> {
    // The runtime may have corrupted the shared trace, so `function` may be out of range.
    let name = |function: usize| NAMES.get(function).copied().unwrap_or("?");
    let used_traces = traces
        .iter()
        .enumerate()
        .filter(|(_, trace)| trace.call_count() > 0);
    used_traces
        .map(|(index, trace)| LastCalls {
            thread: if index == MAX_THREADS {
                "main".into()
            } else {
                index.to_string()
            },
            recent: trace.recent_functions().map(name).collect(),
            inside: trace.active_function().map(name),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn supervise_script(script: &str, hang_timeout: Duration) -> Outcome {
        let mut watchdog = Watchdog::new(Settings {
            hang_timeout,
            memory_limit: 16 << 20,
            ..Settings::with_threads(1)
        });
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        watchdog.supervise_worker(shell, &mut |_| {}).unwrap();
        watchdog.outcome
    }

    const LONG_TIMEOUT: Duration = Duration::from_secs(60);

    #[test]
    fn worker_passes_only_after_done_event() {
        assert_eq!(
            supervise_script(r#"echo noise; echo '"Done"'"#, LONG_TIMEOUT).verdict,
            Verdict::Pass
        );
        assert_eq!(
            supervise_script("exit 0", LONG_TIMEOUT).verdict,
            Verdict::Crash
        );
    }

    #[test]
    fn crash_outcome_includes_signal_and_stderr() {
        let outcome = supervise_script("echo fatal >&2; kill -SEGV $$", LONG_TIMEOUT);
        assert_eq!(
            (outcome.verdict, &*outcome.stderr),
            (Verdict::Crash, "fatal\n")
        );
        assert!(outcome.message.unwrap().contains("SIGSEGV"));
    }

    #[test]
    fn reported_failure_takes_precedence_over_later_crash() {
        let script = r#"echo '{"Found":{"verdict":"wrong","message":"stale"}}'; kill -SEGV $$"#;
        assert_eq!(
            supervise_script(script, LONG_TIMEOUT).message.as_deref(),
            Some("stale")
        );
    }

    #[test]
    fn crash_takes_precedence_over_inconclusive_verdict() {
        let script = r#"echo '{"Found":{"verdict":"inconclusive","message":""}}'; kill -SEGV $$"#;
        assert_eq!(
            supervise_script(script, LONG_TIMEOUT).verdict,
            Verdict::Crash
        );
    }

    #[test]
    fn watchdog_kills_worker_on_hang_or_memory_limit() {
        assert_eq!(
            supervise_script("exec sleep 600", 5 * POLL_INTERVAL).verdict,
            Verdict::Hang
        );
        let allocating_script = "a=x; for i in $(seq 26); do a=$a$a; done; while :; do :; done";
        assert_eq!(
            supervise_script(allocating_script, LONG_TIMEOUT).verdict,
            Verdict::Runaway
        );
    }
}
