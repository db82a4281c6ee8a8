//! Compiles the workloads, with the same options for every runtime.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hotsend_sdk::{Abi, Build, Sdk, TemporaryDirectory, Toolchain};

use crate::{Runtime, startup};

/// A source file's name and contents.
pub(crate) type Source<'a> = (&'a str, &'a str);

macro_rules! include_sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../workloads/", $name)))),*] };
}

const ROOT: &[Source] = include_sources!["bench.h", "root.m"];
const WORKER: &[Source] = include_sources!["worker.m"];
const GROWTH: &[Source] = include_sources!["growth.m"];
/// Sources in link order: a library follows the objects that depend on it.
const WORKLOADS: &[Source] = include_sources![
    "application.h",
    "application.m",
    "changes.m",
    "floors.m",
    "language.m",
    "objects.m",
    "reflection.m",
    "traffic.m",
    "floor.h",
    "floor.c"
];

/// Without the alignment flags, a short loop's start address changes its time by up to 25%.
const OPTIMIZATION_FLAGS: &[&str] = &["-O2", "-falign-functions=64", "-falign-loops=64"];

const EXECUTABLE: &str = "program";

/// Builds and caches the programs for one ABI.
#[derive(Debug)]
pub struct ProgramBuilder<'sdk> {
    sdk: &'sdk Sdk,
    toolchain: Toolchain,
    cache_directory: PathBuf,
    /// The first line of the compiler's `--version`.
    pub compiler_version: String,
}

/// A compiled program, which runs on any runtime that implements its ABI.
#[derive(Debug)]
pub struct Program {
    dir: PathBuf,
    _temp_directory: Option<TemporaryDirectory>,
}

impl Program {
    /// Returns a command that runs the program on `runtime`.
    pub(crate) fn create_command(&self, runtime: &Runtime) -> Result<Command> {
        runtime.create_command(&self.dir.join(EXECUTABLE))
    }
}

/// Runs `command` to completion and returns its stdout. A non-zero exit status is an error.
pub(crate) fn capture_stdout(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {name}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{name} failed ({}): {}",
        output.status,
        stderr.trim()
    );
    Ok(String::from_utf8_lossy_owned(output.stdout))
}

impl<'sdk> ProgramBuilder<'sdk> {
    /// Selects the system compiler for `abi`. Programs are cached next to the prefix of `sdk`.
    pub fn new(sdk: &'sdk Sdk, abi: Abi) -> Result<Self> {
        let toolchain = Toolchain::from_abi(abi);
        let compiler = toolchain.compiler;
        let version = capture_stdout(Command::new(compiler.name()).arg("--version"))
            .with_context(|| format!("the benchmarks require {compiler}"))?;
        let cache_directory = sdk.prefix().with_file_name("benchmarks");
        // If the cache is read-only, programs are built in `TMPDIR` instead.
        _ = fs::create_dir_all(&cache_directory);
        let compiler_version = version.lines().next().unwrap_or_default().into();
        Ok(Self {
            sdk,
            toolchain,
            cache_directory,
            compiler_version,
        })
    }

    /// Builds the built-in workloads.
    pub fn build_workloads(&self) -> Result<Program> {
        self.build_cached_program(&[ROOT, WORKER, WORKLOADS].concat(), OPTIMIZATION_FLAGS)
    }

    /// Builds the growth workloads, which need hotsend's Foundation.
    pub fn build_growth_workloads(&self) -> Result<Program> {
        let temp_directory = TemporaryDirectory::new_in(&self.cache_directory)?;
        let sources = [ROOT, WORKER, GROWTH].concat();
        let objects = self.compile_sources(temp_directory.path(), &sources, OPTIMIZATION_FLAGS)?;
        let build = self.create_build().foundation(true).args(objects);
        build.link_executable(temp_directory.path().join(EXECUTABLE))?;
        Ok(Program {
            dir: temp_directory.path().into(),
            _temp_directory: Some(temp_directory),
        })
    }

    /// Builds the start-up benchmark's program. Optimization would only increase compile time.
    pub(crate) fn build_startup_program(&self) -> Result<Program> {
        let generated = startup::generate_sources();
        let generated = generated
            .iter()
            .map(|(name, contents)| (&**name, &**contents));
        self.build_cached_program(
            &ROOT.iter().copied().chain(generated).collect::<Vec<_>>(),
            &["-O0"],
        )
    }

    /// Builds the workloads in `file`, passing `flags` to the linker and when compiling `file`.
    pub fn build_user_workloads(&self, file: &Path, flags: &[OsString]) -> Result<Program> {
        let temp_directory = self.create_build_directory()?;
        let (dir, object) = (temp_directory.path(), temp_directory.path().join("user.o"));
        let mut inputs = self.compile_sources(dir, &[ROOT, WORKER].concat(), OPTIMIZATION_FLAGS)?;
        let mut options = Vec::from_iter(OPTIMIZATION_FLAGS.iter().map(OsString::from));
        options.extend(["-I".into(), dir.into()]);
        options.extend_from_slice(flags);
        self.compile_object(file, &options, &object)?;
        inputs.push(object);
        self.link_executable(&inputs, flags, &dir.join(EXECUTABLE))?;
        Ok(Program {
            dir: dir.into(),
            _temp_directory: Some(temp_directory),
        })
    }

    fn build_cached_program(
        &self,
        sources: &[Source],
        optimization_flags: &[&str],
    ) -> Result<Program> {
        let mut hasher = DefaultHasher::new();
        // These two files define the compiler options, so they are part of the cache key.
        let options = [
            include_str!("program.rs"),
            include_str!("../../sdk/src/build.rs"),
        ];
        (sources, &self.compiler_version, options).hash(&mut hasher);
        let dir = self
            .cache_directory
            .join(format!("{:016x}", hasher.finish()));
        if !dir.join(EXECUTABLE).is_file() {
            let temp_directory = self.create_build_directory()?;
            let inputs =
                self.compile_sources(temp_directory.path(), sources, optimization_flags)?;
            let executable = temp_directory.path().join(EXECUTABLE);
            self.link_executable(&inputs, &[], &executable)?;
            if !temp_directory.path().starts_with(&self.cache_directory) {
                return Ok(Program {
                    dir: temp_directory.path().into(),
                    _temp_directory: Some(temp_directory),
                });
            }
            // Move the executable last, so that a concurrent run never sees a partial program.
            fs::create_dir_all(&dir)?;
            let libraries = inputs.iter().filter(|input| is_library(input));
            for file in libraries.chain([&executable]) {
                fs::rename(file, dir.join(file.file_name().unwrap_or_default()))?;
            }
        }
        Ok(Program {
            dir,
            _temp_directory: None,
        })
    }

    fn create_build_directory(&self) -> Result<TemporaryDirectory> {
        let in_cache = TemporaryDirectory::new_in(&self.cache_directory);
        Ok(in_cache.or_else(|_| TemporaryDirectory::new())?)
    }

    /// Compiles each Objective-C file to an object file, and each C file to a shared library.
    fn compile_sources(
        &self,
        dir: &Path,
        sources: &[Source],
        optimization_flags: &[&str],
    ) -> Result<Vec<PathBuf>> {
        for (name, contents) in sources {
            fs::write(dir.join(name), contents)?;
        }
        let options = Vec::from_iter(optimization_flags.iter().map(OsString::from));
        let build = |(name, _): &Source| {
            let source = dir.join(name);
            let object = source.with_extension("o");
            self.compile_object(&source, &options, &object)?;
            match name.strip_suffix(".c") {
                Some(stem) => self.link_library(&object, &format!("lib{stem}.so")),
                None => Ok(object),
            }
        };
        let units = Vec::from_iter(sources.iter().filter(|(name, _)| !name.ends_with(".h")));
        let mut outputs = Vec::from_iter(units.iter().map(|_| None));
        rayon_core::scope(|scope| {
            for (unit, output) in units.into_iter().zip(&mut outputs) {
                scope.spawn(|_| *output = Some(build(unit)));
            }
        });
        outputs.into_iter().flatten().collect()
    }

    /// Returns a build configuration with the same options for either compiler.
    fn create_build(&self) -> Build<'_> {
        self.sdk.new_build().toolchain(self.toolchain)
    }

    fn compile_object(&self, source: &Path, options: &[OsString], object: &Path) -> Result<()> {
        self.create_build()
            .source(source)
            .args(options)
            .compile_object(object)?;
        Ok(())
    }

    fn link_library(&self, object: &Path, soname: &str) -> Result<PathBuf> {
        let library = object.with_file_name(soname);
        let build = self
            .create_build()
            .arg(object)
            .arg(format!("-Wl,-soname,{soname}"));
        build.link_shared_library(&library)?;
        Ok(library)
    }

    fn link_executable(
        &self,
        inputs: &[PathBuf],
        flags: &[OsString],
        executable: &Path,
    ) -> Result<()> {
        self.create_build()
            .args(inputs)
            .args(flags)
            .link_executable(executable)?;
        Ok(())
    }
}

fn is_library(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "so")
}
