//! Runs the jobs of a plan, with the optimizer in each Objective-C job and before the linker.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, PoisonError};
use std::{fs, mem, slice};

use super::job::Job;
use super::lto_object::{self, Unit};
use super::{Driver, Error, Plan, response_file};
use crate::{Llvm, Options};

/// A symbol that every object file with Objective-C metadata defines.
const LOAD_FUNCTION: &[u8] = b".objcv2_load_function";

/// An Objective-C input of the linker that can be merged with others.
struct LinkInput<'a> {
    /// Its index in the linker's arguments.
    arg_index: usize,
    unit: Unit,
    /// The job whose code generation was deferred, or `None` for an LTO object file.
    job: Option<&'a Job>,
}

pub struct Execution<'a> {
    driver: Driver<'a>,
    plan: &'a Plan<'a>,
    llvm: &'static Llvm,
    is_verbose: bool,
    temp_file_count: Cell<usize>,
}

/// Why a job has no output.
enum Failure {
    /// A child process failed, and has printed its diagnostics.
    Child(ExitStatus),
    Driver(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Driver(error)
    }
}

impl<'a> Execution<'a> {
    /// Returns `None` if `plan` has nothing to optimize, or the optimizer cannot use its clang.
    pub fn prepare(plan: &'a Plan<'a>) -> Result<Option<Self>, Error> {
        let (driver, jobs) = (plan.driver, &plan.listing.jobs);
        let is_lto_object = |arg: &OsString| lto_object::read_unit(arg.as_ref()).is_some();
        let links_lto_object = |job: &Job| job.is_link() && job.args.iter().any(is_lto_object);
        let compilation = match jobs.iter().find(|job| job.is_optimizable()) {
            Some(job) => Some(job.clone()),
            // A compilation's job names clang's executable, even if a wrapper started it.
            None if jobs.iter().any(links_lto_object) => {
                let args = ["-fsyntax-only", "-xc", "/dev/null"];
                driver.query_jobs(&args)?.jobs.pop()
            }
            None => None,
        };
        let llvm = compilation.and_then(|job| load_llvm(&job.program));
        Ok(llvm.map(|llvm| Self {
            driver,
            plan,
            llvm,
            is_verbose: plan.args.iter().any(|arg| arg == "-v"),
            temp_file_count: Cell::new(0),
        }))
    }

    /// As clang does, runs every job whose inputs exist, and returns the first failure's status.
    pub fn run(self) -> Result<ExitStatus, Error> {
        self.print_diagnostics(&self.plan.listing.format_messages(self.is_verbose));
        self.write_compilation_database()?;
        let (mut failed_outputs, mut first_failure) = (Vec::<&Path>::new(), None);
        let mut deferred_inputs = Vec::new();
        for job in &self.plan.listing.jobs {
            let is_failed_output = |arg: &OsString| failed_outputs.contains(&arg.as_ref());
            let result = if job.args.iter().any(is_failed_output) {
                failed_outputs.extend(job.get_output());
                continue;
            } else if job.is_link() {
                self.link(job, mem::take(&mut deferred_inputs))
            } else if job.is_optimizable() {
                self.compile(job).map(|input| deferred_inputs.extend(input))
            } else {
                self.run_job(job)
            };
            let Err(failure) = result else { continue };
            if let Some(output) = job.get_output() {
                failed_outputs.push(output);
                // A build system must not find a stale file. `-` is stdout.
                if output != "-" && output.is_file() {
                    _ = fs::remove_file(output);
                }
            }
            match failure {
                Failure::Child(status) => first_failure.get_or_insert(status),
                Failure::Driver(error) => return Err(error),
            };
        }
        Ok(first_failure.unwrap_or_default())
    }

    /// Clang's driver writes the file of `-MJ` itself, and not under `-###`.
    fn write_compilation_database(&self) -> Result<(), Error> {
        let args = &self.plan.args;
        if args.iter().any(|arg| arg.as_bytes().starts_with(b"-MJ")) {
            let args = [&["-fdriver-only".into(), "-w".into()], &args[..]].concat();
            self.driver.run_clang(&args)?;
        }
        Ok(())
    }

    /// Runs the Objective-C `job`. If its output is only an input of the linker, runs just the
    /// front end and returns that input.
    fn compile(&self, job: &'a Job) -> Result<Option<LinkInput<'a>>, Failure> {
        let bitcode_path = self.create_temp_path();
        self.run_job(&job.create_front_end(&bitcode_path))?;
        let unit = Unit {
            bitcode: read_file(&bitcode_path)?,
            opt_level: job.get_opt_level(),
        };
        let link_job = self.plan.listing.jobs.iter().find(|job| job.is_link());
        if job.is_mergeable()
            && job.emits_object()
            && let (Some(link_job), Some(output)) = (link_job, job.get_output())
            && let Some(arg_index) = link_job.args.iter().position(|arg| arg == output)
        {
            let job = Some(job);
            return Ok(Some(LinkInput {
                arg_index,
                unit,
                job,
            }));
        }
        self.finish_compilation(job, &unit)?;
        Ok(None)
    }

    /// Optimizes `unit` by itself, and writes the output of `job`.
    fn finish_compilation(&self, job: &Job, unit: &Unit) -> Result<(), Failure> {
        let bitcode = self.optimize(&[unit]).map_err(|cause| Error::Optimize {
            path: job.get_input().unwrap_or("-".as_ref()).into(),
            cause,
        })?;
        self.run_job(&job.create_back_end(&self.write_temp_file(&bitcode)?))?;
        if job.emits_lto_bitcode()
            && job.is_mergeable()
            && let Some(output) = job.get_output().filter(|output| output.is_file())
            && let Some(object) = lto_object::encode_object(&read_file(output)?, unit)
        {
            fs::write(output, object).map_err(Error::for_file(output))?;
        }
        Ok(())
    }

    fn link(&self, job: &Job, deferred_inputs: Vec<LinkInput>) -> Result<(), Failure> {
        let mut args = Vec::from_iter(job.args.iter().cloned().map(Some));
        self.merge_link_inputs(&deferred_inputs, &mut args)?;

        let read_lto_input = |(arg_index, arg): (usize, &Option<OsString>)| {
            let path = Path::new(arg.as_ref()?);
            let is_output = Some(path) == job.get_output();
            let unit = lto_object::read_unit(path).filter(|_| !is_output)?;
            Some(LinkInput {
                arg_index,
                unit,
                job: None,
            })
        };
        let lto_inputs = Vec::from_iter(args.iter().enumerate().filter_map(read_lto_input));
        self.merge_link_inputs(&lto_inputs, &mut args)?;

        let result = self.run_job(&Job {
            program: job.program.clone(),
            args: args.into_iter().flatten().collect(),
        });
        if let Err(Failure::Child(status)) = &result
            && let Some(code) = status.code()
        {
            let message = format!(
                "hotsend: error: linker command failed with exit code {code} (use -v to see invocation)\n"
            );
            self.print_diagnostics(message.as_bytes());
        }
        result
    }

    /// Optimizes each run of adjacent `inputs` as one module, which replaces them in `link_args`.
    fn merge_link_inputs(
        &self,
        inputs: &[LinkInput],
        link_args: &mut [Option<OsString>],
    ) -> Result<(), Failure> {
        // Link order is the order of `+load` and of categories, so no input moves across other
        // Objective-C code.
        let groups = Vec::from_iter(inputs.chunk_by(|first, second| {
            let between = link_args.get(first.arg_index + 1..second.arg_index);
            first.unit.opt_level == second.unit.opt_level
                && between.is_some_and(|args| !args.iter().flatten().any(may_contain_objective_c))
        }));
        for group in groups {
            let units = Vec::from_iter(group.iter().map(|input| &input.unit));
            // If the modules conflict, they stay separate, and the linker reports the conflict.
            let merged = match group.len() {
                1 => None,
                _ => match self.optimize(&units) {
                    Ok(bitcode) => Some(bitcode),
                    Err(crate::Error::Link(..) | crate::Error::InvalidBitcode(..)) => None,
                    Err(cause) => {
                        let path = link_args[group[0].arg_index].clone().unwrap_or_default();
                        let path = path.into();
                        return Err(Error::Optimize { path, cause }.into());
                    }
                },
            };
            let Some(bitcode) = merged else {
                for input in group {
                    if let Some(job) = input.job {
                        self.finish_compilation(job, &input.unit)?;
                    }
                }
                continue;
            };
            let bitcode_path = self.write_temp_file(&bitcode)?;
            match group[0].job {
                Some(job) => self.run_job(&job.create_back_end(&bitcode_path))?,
                None => link_args[group[0].arg_index] = Some(bitcode_path.into()),
            }
            for input in &group[1..] {
                link_args[input.arg_index] = None;
            }
        }
        Ok(())
    }

    fn optimize(&self, units: &[&Unit]) -> Result<Vec<u8>, crate::Error> {
        let options = Options {
            opt_level: units[0].opt_level,
            verify: cfg!(debug_assertions),
        };
        let inputs = Vec::from_iter(units.iter().map(|unit| &unit.bitcode));
        self.llvm.optimize(&inputs, options)
    }

    fn run_job(&self, job: &Job) -> Result<(), Failure> {
        if self.is_verbose {
            let words = [slice::from_ref(&job.program), &job.args].concat();
            self.print_diagnostics(&response_file::quote_arguments(&words));
            self.print_diagnostics(b"\n");
        }
        let create_command = || Command::new(&job.program);
        let status = self.driver.run_program(create_command, &job.args)?;
        // An interrupt reaches this process too, and needs no message.
        if status.signal().is_some_and(|signal| signal != libc::SIGINT) {
            let message = format!(
                "hotsend: error: {} ended with {status}\n",
                job.program.display()
            );
            self.print_diagnostics(message.as_bytes());
        }
        status.success().ok_or(Failure::Child(status))
    }

    fn print_diagnostics(&self, text: &[u8]) {
        // There is no other stream on which to report a failure.
        _ = (self.driver.open_diagnostics()).and_then(|mut file| file.write_all(text));
    }

    fn create_temp_path(&self) -> PathBuf {
        let index = self.temp_file_count.replace(self.temp_file_count.get() + 1);
        let name = format!("module-{index}.bc");
        self.driver.temp_directory.join(name)
    }

    fn write_temp_file(&self, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.create_temp_path();
        fs::write(&path, contents).map_err(Error::for_file(&path))?;
        Ok(path)
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(Error::for_file(path))
}

/// Returns `true` if the linker's argument `arg` is a library, or a file with Objective-C metadata.
fn may_contain_objective_c(arg: &OsString) -> bool {
    arg.as_bytes().starts_with(b"-l")
        || Path::new(arg).is_file()
            && fs::read(arg).is_ok_and(|contents| {
                let mut windows = contents.windows(LOAD_FUNCTION.len());
                windows.any(|window| window == LOAD_FUNCTION)
            })
}

/// Loads the LLVM of `clang_path` once. If it is unsupported, prints a note and returns `None`.
fn load_llvm(clang_path: &OsStr) -> Option<&'static Llvm> {
    static LOADED: Mutex<BTreeMap<OsString, Option<&'static Llvm>>> = Mutex::new(BTreeMap::new());
    let load = || match Llvm::load(clang_path) {
        Ok(llvm) => Some(&*Box::leak(Box::new(llvm))),
        Err(reason) => {
            eprintln!("hotsend: note: compiling without the optimizer: {reason}");
            None
        }
    };
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    *loaded.entry(clang_path.into()).or_insert_with(load)
}
