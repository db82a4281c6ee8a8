//! Client for a process that runs one workload. `workloads/worker.m` implements that process.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Error, Result, anyhow, ensure};

use crate::program::capture_stdout;
use crate::{Program, Runtime, WorkloadParameters};

/// The measurement returned for one request.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Nanoseconds, or bytes.
    pub amount: u64,
    /// The number of writes that the writer thread performed during the sample.
    pub writes: u64,
}

/// A workload that a program declares.
#[derive(Clone, Debug)]
pub struct DeclaredWorkload {
    /// The name passed to `WORKLOAD`.
    pub name: String,
    /// Whether it has a `write` function.
    pub has_writer: bool,
}

/// A process with an initialized workload that waits for requests. Dropping it kills the process.
#[derive(Debug)]
pub struct Worker {
    process: Child,
    requests: ChildStdin,
    responses: BufReader<ChildStdout>,
    stderr_file: File,
}

impl Program {
    /// Returns the program's workloads.
    pub fn list_workloads(&self, runtime: &Runtime) -> Result<Vec<DeclaredWorkload>> {
        let listing = capture_stdout(&mut self.create_command(runtime)?)?;
        let lines = listing.lines().filter_map(|line| line.split_once(' '));
        let parse_line = |(role, name): (&str, &str)| DeclaredWorkload {
            name: name.into(),
            has_writer: role == "writes",
        };
        Ok(lines.map(parse_line).collect())
    }

    /// Starts `workload` on `runtime`. Returns `None` if this build of the program lacks it.
    pub fn start_worker(
        &self,
        runtime: &Runtime,
        workload: &str,
        parameters: &WorkloadParameters,
    ) -> Result<Option<Worker>> {
        let stderr_file = tempfile::tempfile()?;
        let mut process = self
            .create_command(runtime)?
            .arg(workload)
            .args(parameters.format_arguments())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr_file.try_clone()?)
            .spawn()?;
        let mut worker = Worker {
            requests: process.stdin.take().expect("stdin is piped"),
            responses: BufReader::new(process.stdout.take().expect("stdout is piped")),
            process,
            stderr_file,
        };
        let handshake = worker.read_response()?;
        if handshake == "absent" {
            return Ok(None);
        }
        let loaded_path = handshake.strip_prefix("ready ").unwrap_or(&handshake);
        ensure!(
            Path::new(loaded_path)
                .canonicalize()
                .is_ok_and(|path| path == runtime.path),
            "the program loaded {loaded_path} instead of the requested runtime"
        );
        Ok(Some(worker))
    }
}

impl Worker {
    /// Measures the nanoseconds that it takes for every thread to perform `count` operations.
    pub fn measure_time(&mut self, count: u64) -> Result<Sample> {
        self.send_request("time", count)
    }

    /// Measures the bytes by which `count` operations increase the process's memory usage.
    pub fn measure_memory(&mut self, count: u64) -> Result<Sample> {
        self.send_request("memory", count)
    }

    fn send_request(&mut self, command: &str, count: u64) -> Result<Sample> {
        if self
            .requests
            .write_all(format!("{command} {count}\n").as_bytes())
            .is_err()
        {
            return Err(self.collect_exit_error());
        }
        let response = self.read_response()?;
        let parse = || {
            let (amount, writes) = response.split_once(' ')?;
            Some(Sample {
                amount: amount.parse().ok()?,
                writes: writes.parse().ok()?,
            })
        };
        parse().with_context(|| format!("invalid worker response {response:?}"))
    }

    fn read_response(&mut self) -> Result<String> {
        let mut line = Vec::new();
        if self.responses.read_until(b'\n', &mut line)? == 0 {
            return Err(self.collect_exit_error());
        }
        Ok(String::from_utf8_lossy(&line).trim_end().into())
    }

    /// Waits for the process and returns an error with its exit status and last line of stderr.
    fn collect_exit_error(&mut self) -> Error {
        let mut build_error = || -> Result<Error> {
            let status = self.process.wait()?;
            let mut bytes = Vec::new();
            self.stderr_file.rewind()?;
            self.stderr_file.read_to_end(&mut bytes)?;
            Ok(
                match String::from_utf8_lossy(&bytes).trim().lines().last() {
                    Some(line) => anyhow!("{line} ({status})"),
                    None => anyhow!("{status}"),
                },
            )
        };
        build_error().unwrap_or_else(|error| error)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // These fail only if the process has been reaped already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
