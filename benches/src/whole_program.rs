//! Builds and times whole programs: those in `programs/`, or the user's own.
//!
//! The built-in hotsend runs what `hotsend cc -O2` builds. Every other runtime runs what the same
//! clang builds from the same source at `-O2`.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, slice};

use anyhow::{Context, Result, anyhow, ensure};
use hotsend_sdk::{Abi, Clang, Sdk, TemporaryDirectory};
use include_dir::{Dir, include_dir};

use crate::Runtime;
use crate::program::capture_stdout;
use crate::results::ProgramVariant;

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/programs");

/// The name under which the user's program is measured.
pub const USER_PROGRAM: &str = "own";

/// The programs that build the executables.
#[derive(Clone, Debug)]
pub struct Compilers {
    /// The `hotsend` command.
    pub hotsend: PathBuf,
    /// The clang that builds every executable, directly or through `hotsend cc`. `None` selects
    /// the default of `hotsend cc`.
    pub clang_command: Option<OsString>,
    /// The `gnustep-config` of a GNUstep Base, which serves as the peers' Foundation.
    pub gnustep_config: Option<PathBuf>,
}

/// How an executable is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum BuildKind {
    /// By `hotsend cc`, for hotsend only.
    Driver,
    /// By clang, for any runtime of the gnustep-2 ABI.
    Portable,
    /// From the C++ version of the program.
    Cxx,
}

/// A program's source files and its arguments.
#[derive(Debug)]
struct ProgramSource {
    arc_files: Vec<PathBuf>,
    /// The files that are compiled without ARC and separately, as a library would be.
    library_files: Vec<PathBuf>,
    cxx_files: Vec<PathBuf>,
    uses_foundation: bool,
    arguments: Vec<OsString>,
    expected_stdout: Option<&'static str>,
}

/// A set of programs, and the executables built from them so far.
#[derive(Debug)]
pub struct WholePrograms<'sdk> {
    sdk: &'sdk Sdk,
    compilers: Compilers,
    clang: Clang,
    directory: TemporaryDirectory,
    sources: HashMap<String, ProgramSource>,
    /// `None` if the build needs a GNUstep Base and there is none.
    executables: HashMap<(String, BuildKind), Option<PathBuf>>,
}

impl<'sdk> WholePrograms<'sdk> {
    /// Extracts the built-in programs. With `use_smallest_size` they finish in milliseconds.
    pub fn new(sdk: &'sdk Sdk, compilers: Compilers, use_smallest_size: bool) -> Result<Self> {
        let clang = Clang::select(compilers.clang_command.as_deref())?;
        let directory = TemporaryDirectory::new()?;
        SOURCES.extract(directory.path())?;
        let list_files = |subdirectory: &Path, extension: &str| {
            let files = SOURCES
                .get_dir(subdirectory)
                .into_iter()
                .flat_map(Dir::files);
            files
                .filter(|file| file.path().extension() == Some(extension.as_ref()))
                .map(|file| directory.path().join(file.path()))
                .collect()
        };
        let (arguments, expected_file) = match use_smallest_size {
            true => (vec!["1".into()], "expected-1.txt"),
            false => (Vec::new(), "expected.txt"),
        };
        let mut sources = HashMap::new();
        for name in SOURCES.dirs().map(Dir::path) {
            let Some(expected_stdout) = SOURCES.get_file(name.join(expected_file)) else {
                continue;
            };
            let arc_files: Vec<_> = list_files(name, "m");
            let mut source = ProgramSource::from_files(arc_files, arguments.clone());
            source.uses_foundation = imports_foundation(&clang, sdk, &source.arc_files)?;
            if !source.uses_foundation {
                source.library_files = list_files("support".as_ref(), "m");
            }
            source.cxx_files = list_files(&name.join("cxx"), "cc");
            source.expected_stdout = expected_stdout.contents_utf8();
            sources.insert(name.display().to_string(), source);
        }
        Ok(Self {
            sdk,
            compilers,
            clang,
            directory,
            sources,
            executables: HashMap::new(),
        })
    }

    /// Adds the ARC program in `files` as the user's program. Fails unless it builds.
    pub fn add_user_program(&mut self, files: &[PathBuf], arguments: &[OsString]) -> Result<()> {
        // `./` keeps a file name such as `-o.m` from being parsed as an option.
        let files = files.iter().map(|file| Path::new(".").join(file));
        let mut source = ProgramSource::from_files(files.collect(), arguments.into());
        source.uses_foundation = imports_foundation(&self.clang, self.sdk, &source.arc_files)?;
        self.sources.insert(USER_PROGRAM.into(), source);
        self.get_or_build(USER_PROGRAM, BuildKind::Driver).map(drop)
    }

    /// Returns the first line of clang's `--version`.
    pub fn query_compiler_version(&self) -> Result<String> {
        let version = capture_stdout(self.clang.create_command().arg("--version"))?;
        Ok(version.lines().next().unwrap_or_default().into())
    }

    /// Runs the program `name` once on `runtime`, checks its output and returns the time from spawn
    /// to exit. Returns `None` if `runtime` cannot run that `variant`.
    pub(crate) fn measure_run(
        &mut self,
        name: &str,
        variant: ProgramVariant,
        runtime: &Runtime,
        is_subject: bool,
    ) -> Result<Option<Duration>> {
        let kind = match variant {
            ProgramVariant::Cxx if is_subject => BuildKind::Cxx,
            ProgramVariant::Cxx => return Ok(None),
            _ if runtime.abi == Abi::Gcc => return Ok(None),
            ProgramVariant::Compiled | ProgramVariant::Multithreaded if runtime.is_built_in() => {
                BuildKind::Driver
            }
            _ => BuildKind::Portable,
        };
        let Some(executable) = self.get_or_build(name, kind)? else {
            return Ok(None);
        };
        let source = &self.sources[name];
        let mut command = runtime.create_command(&executable)?;
        command.args(&source.arguments);
        if variant == ProgramVariant::Multithreaded {
            command.env("LD_PRELOAD", self.get_or_build_thread_library()?);
        }
        let start = Instant::now();
        let stdout = capture_stdout(&mut command)?;
        let elapsed = start.elapsed();
        if let Some(expected) = source.expected_stdout {
            ensure!(stdout == expected, "printed {stdout:?}, not {expected:?}");
        }
        Ok(Some(elapsed))
    }

    fn get_or_build(&mut self, name: &str, kind: BuildKind) -> Result<Option<PathBuf>> {
        let key = (name.to_owned(), kind);
        if !self.executables.contains_key(&key) {
            let executable = self.build_executable(name, kind)?;
            self.executables.insert(key.clone(), executable);
        }
        Ok(self.executables[&key].clone())
    }

    fn build_executable(&self, name: &str, kind: BuildKind) -> Result<Option<PathBuf>> {
        let source = self.sources.get(name);
        let source = source.ok_or_else(|| anyhow!("there is no program named {name:?}"))?;
        let executable = self.directory.path().join(format!("{name}-{kind:?}"));
        let mut link_flags = vec![OsString::from("-lm")];
        let mut flags: Vec<OsString> = match kind {
            BuildKind::Cxx => {
                let mut command = self.clang.create_command();
                command.args(["--driver-mode=g++", "-std=c++17", "-O2", "-o"]);
                capture_stdout(command.arg(&executable).args(&source.cxx_files))?;
                return Ok(Some(executable));
            }
            BuildKind::Driver => {
                let mut flags = vec!["cc".into()];
                if let Some(clang_command) = &self.compilers.clang_command {
                    flags.extend(["--compiler".into(), clang_command.clone()]);
                }
                flags.extend((!source.uses_foundation).then(|| "--bare".into()));
                flags
            }
            BuildKind::Portable => {
                let mut flags = vec!["-fobjc-runtime=gnustep-2.2".into(), "-fblocks".into()];
                if source.uses_foundation {
                    let Some(config) = &self.compilers.gnustep_config else {
                        return Ok(None);
                    };
                    flags.extend(query_gnustep_flags(config, "--objc-flags")?);
                    link_flags.extend(query_gnustep_flags(config, "--base-libs")?);
                } else {
                    link_flags.push(self.sdk.library_path().into());
                }
                // After the Foundation's directories, so that its headers take precedence.
                for directory in self.sdk.include_dirs() {
                    flags.extend(["-isystem".into(), directory.into()]);
                }
                flags
            }
        };
        flags.push("-O2".into());

        let run_compiler = |mode: &str, inputs: &[PathBuf], output: &Path, last: &[OsString]| {
            let mut command = match kind {
                BuildKind::Driver => Command::new(&self.compilers.hotsend),
                _ => self.clang.create_command(),
            };
            command.args(&flags).arg(mode).args(inputs).args(last);
            capture_stdout(command.arg("-o").arg(output))
        };
        let mut inputs = source.arc_files.clone();
        for file in &source.library_files {
            let object = file.with_extension(format!("{kind:?}.o"));
            run_compiler("-c", slice::from_ref(file), &object, &[])?;
            inputs.push(object);
        }
        run_compiler("-fobjc-arc", &inputs, &executable, &link_flags)?;
        Ok(Some(executable))
    }

    fn get_or_build_thread_library(&self) -> Result<PathBuf> {
        let source = self.directory.path().join("support/second_thread.c");
        let library = source.with_extension("so");
        if !fs::exists(&library)? {
            let mut command = self.clang.create_command();
            command.args(["-shared", "-fPIC", "-pthread", "-o"]);
            capture_stdout(command.arg(&library).arg(source))?;
        }
        Ok(library)
    }
}

impl ProgramSource {
    fn from_files(arc_files: Vec<PathBuf>, arguments: Vec<OsString>) -> Self {
        Self {
            arc_files,
            library_files: Vec::new(),
            cxx_files: Vec::new(),
            uses_foundation: false,
            arguments,
            expected_stdout: None,
        }
    }
}

/// Returns `true` if one of `files` includes a Foundation header, directly or not.
fn imports_foundation(clang: &Clang, sdk: &Sdk, files: &[PathBuf]) -> Result<bool> {
    let mut command = clang.create_command();
    command.args(["-M", "-fobjc-runtime=gnustep-2.2", "-fblocks", "-fobjc-arc"]);
    for directory in sdk.include_dirs() {
        command.arg("-I").arg(directory);
    }
    Ok(capture_stdout(command.args(files))?.contains("hotsend/Foundation/"))
}

/// Returns the flags that `gnustep-config` prints for `option`, with a run path for each library
/// directory and without those that write dependency files.
fn query_gnustep_flags(config: &Path, option: &str) -> Result<Vec<OsString>> {
    let stdout = capture_stdout(Command::new(config).arg(option))
        .context("cannot query the GNUstep installation")?;
    let mut flags = Vec::new();
    for flag in stdout
        .split_whitespace()
        .filter(|flag| !flag.starts_with("-M"))
    {
        flags.push(OsStr::new(flag).into());
        let library_directory = flag.strip_prefix("-L");
        flags.extend(library_directory.map(|directory| format!("-Wl,-rpath,{directory}").into()));
    }
    Ok(flags)
}
