//! Runs a clang command line with the optimizer between the front end and code generation.
//!
//! Clang parses the arguments: [`Driver::create_plan`] asks it for its jobs, and [`Plan::execute`]
//! runs them, splitting each Objective-C job. A command line that is invalid, or that has nothing
//! to optimize, is passed to clang unchanged.

mod clang;
mod execution;
mod job;
mod lto_object;
pub mod response_file;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

pub use clang::Clang;
use execution::Execution;
use job::{Job, JobListing};

/// A failure of the driver itself. A compiler's failure is an [`ExitStatus`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No clang is on the `PATH`.
    #[error("clang is not installed; on Debian or Ubuntu, run `sudo apt-get install clang-19`")]
    NoClang,
    /// The driver was started by a compiler that it had started.
    #[error("the selected compiler runs `hotsend cc` again; pass a clang to `--compiler`")]
    Recursion,
    /// A compiler or a linker could not be started.
    #[error("cannot run {}: {cause}", program.display())]
    Spawn {
        /// The name or path of the executable.
        program: OsString,
        /// The underlying I/O error.
        cause: io::Error,
    },
    /// A file could not be read or written.
    #[error("cannot access {path}: {cause}")]
    File {
        /// The path of the file.
        path: PathBuf,
        /// The underlying I/O error.
        cause: io::Error,
    },
    /// The output of `clang -###` is malformed.
    #[error("cannot parse the output of `{0} -###`")]
    JobListing(Clang),
    /// The optimizer failed.
    #[error("cannot optimize {path}: {cause}")]
    Optimize {
        /// The path of the source file.
        path: PathBuf,
        /// The optimizer's error.
        cause: crate::Error,
    },
}

impl Error {
    /// Returns a function that wraps an I/O error for the file at `path`.
    fn for_file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File {
            path: path.into(),
            cause,
        }
    }
}

/// A clang, and the files that one command line uses.
#[derive(Clone, Copy, Debug)]
pub struct Driver<'a> {
    /// The compiler.
    pub clang: &'a Clang,
    /// The directory for intermediate files. The caller creates and removes it.
    pub temp_directory: &'a Path,
    /// The file that receives diagnostics, or `None` for stderr.
    pub diagnostics: Option<&'a File>,
}

/// The jobs that clang would run for a command line.
#[derive(Debug)]
pub struct Plan<'a> {
    driver: Driver<'a>,
    args: Vec<OsString>,
    listing: JobListing,
}

impl<'a> Driver<'a> {
    /// Asks clang for the jobs of `args`. The plan has none if `args` is invalid, or evidently
    /// neither links nor compiles Objective-C.
    pub fn create_plan(self, args: Vec<OsString>) -> Result<Plan<'a>, Error> {
        let listing =
            if args.iter().any(|arg| arg == "-###") || only_compiles_other_languages(&args) {
                JobListing::default()
            } else {
                self.query_jobs(&args)?
            };
        Ok(Plan {
            driver: self,
            args,
            listing,
        })
    }

    /// Runs clang with `args`, without the optimizer.
    pub fn run_clang(self, args: &[OsString]) -> Result<ExitStatus, Error> {
        self.run_program(|| self.clang.create_command(), args)
    }

    fn query_jobs(self, args: &[impl AsRef<OsStr>]) -> Result<JobListing, Error> {
        let create_command = || {
            let mut command = self.clang.create_command();
            command.arg("-###").stdin(Stdio::null());
            command
        };
        let output = self.launch(create_command, args, Command::output)?;
        if !output.status.success() {
            return Ok(JobListing::default());
        }
        JobListing::parse(&output.stderr).ok_or_else(|| Error::JobListing(self.clang.clone()))
    }

    fn run_program(
        self,
        create_command: impl Fn() -> Command,
        args: &[OsString],
    ) -> Result<ExitStatus, Error> {
        self.launch(create_command, args, |command| {
            command.stderr(self.open_diagnostics()?).status()
        })
    }

    /// Calls `start` on a command with `args`, in a response file if the kernel rejects their size.
    fn launch<T>(
        self,
        create_command: impl Fn() -> Command,
        args: &[impl AsRef<OsStr>],
        start: impl Fn(&mut Command) -> io::Result<T>,
    ) -> Result<T, Error> {
        let create_command = || {
            let mut command = create_command();
            command.env("TMPDIR", self.temp_directory);
            command
        };
        let result = match start(create_command().args(args)) {
            Err(error) if error.kind() == io::ErrorKind::ArgumentListTooLong => {
                let path = self.temp_directory.join("arguments.rsp");
                let args = response_file::write_arguments(&path, args);
                start(create_command().arg(args.map_err(Error::for_file(&path))?))
            }
            result => result,
        };
        result.map_err(|cause| Error::Spawn {
            program: create_command().get_program().into(),
            cause,
        })
    }

    fn open_diagnostics(self) -> io::Result<File> {
        match self.diagnostics {
            Some(file) => file.try_clone(),
            None => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        }
    }
}

impl Plan<'_> {
    /// Returns `true` if the command line runs the linker.
    pub fn has_link_job(&self) -> bool {
        self.listing.jobs.iter().any(Job::is_link)
    }

    /// Returns `true` if the command line compiles C++ or Objective-C++.
    pub fn has_cxx_job(&self) -> bool {
        self.listing.jobs.iter().any(Job::is_cxx)
    }

    /// Runs the jobs, and returns the exit status that clang would.
    ///
    /// If the optimizer cannot use this clang, prints a note to stderr, once in each process, and
    /// compiles without it.
    pub fn execute(self) -> Result<ExitStatus, Error> {
        match Execution::prepare(&self)? {
            Some(execution) => execution.run(),
            None => self.driver.run_clang(&self.args),
        }
    }
}

/// Returns `true` if `args` stops before the linker and names no Objective-C source. Skipping the
/// query then saves one start of clang, which costs as much as compiling a small file.
fn only_compiles_other_languages(args: &[OsString]) -> bool {
    let may_select_objective_c = |arg: &OsString| {
        let arg = arg.to_string_lossy();
        let suffixes = [".m", ".mm", ".M", ".mi", ".mii", "-ObjC", "-ObjC++"];
        suffixes.iter().any(|suffix| arg.ends_with(suffix))
            || arg.starts_with('@')
            || arg.starts_with("-x")
            || arg.starts_with("--language")
    };
    let is_compile_only =
        |pair: &[OsString]| pair[1] == "-c" && !pair[0].as_encoded_bytes().starts_with(b"-X");
    args.windows(2).any(is_compile_only) && !args.iter().any(may_select_objective_c)
}
