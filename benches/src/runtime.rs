//! A `libobjc` to measure.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use anyhow::{Context, Result, bail, ensure};
use elf::ElfBytes;
use elf::endian::AnyEndian;
use elf::note::Note;
use hotsend_sdk::{Abi, Sdk, TemporaryDirectory};

use crate::results::{Benchmark, Section};

const MAX_LIBRARY_MIB: u64 = 1024;

/// A runtime's shared library.
#[derive(Debug)]
pub struct Runtime {
    /// The name displayed in reports.
    pub name: String,
    /// The version string that identifies this build.
    pub version: String,
    /// The canonical path of the library.
    pub path: PathBuf,
    /// The ABI that the library implements.
    pub abi: Abi,
    /// A build of the runtime that includes the Rust send workloads. Only built-in hotsend has one.
    rust_host: Option<Box<Runtime>>,
    /// The runtime with Foundation, for the growth workloads. Only built-in hotsend has one.
    foundation_host: Option<Box<Runtime>>,
    /// Contains a symbolic link to the library, named after the ABI's soname.
    symlink_directory: TemporaryDirectory,
}

impl Runtime {
    /// Reads the metadata of the library at `path` without running any of its code.
    pub fn open(name: &str, path: &Path) -> Result<Self> {
        Self::parse_library(name, path)
            .with_context(|| format!("cannot use {} as a runtime", path.display()))
    }

    /// Opens the hotsend library bundled in `sdk`.
    pub fn from_sdk(sdk: &Sdk) -> Result<Self> {
        let mut runtime = Self::open("hotsend", &sdk.library_path())?;
        let profile = if cfg!(debug_assertions) {
            " (debug)"
        } else {
            ""
        };
        runtime.version = format!(
            "{}{profile}, {}",
            env!("CARGO_PKG_VERSION"),
            runtime.version
        );
        runtime.rust_host = Some(Self::open("hotsend", &sdk.bench_host_path())?.into());
        let foundation_host = Self::open("hotsend", &sdk.foundation_library_path())?;
        runtime.foundation_host = Some(foundation_host.into());
        Ok(runtime)
    }

    /// Returns `true` if this is the hotsend library that [`Runtime::from_sdk`] opened.
    pub(crate) fn is_built_in(&self) -> bool {
        self.rust_host.is_some()
    }

    /// Opens GCC's runtime. Returns `None` if GCC cannot compile Objective-C.
    pub fn find_gcc_runtime() -> Option<Self> {
        // GCC prints a relative name if the file is not installed.
        let locate = |option: &str| {
            let stdout = Command::new("gcc").arg(option).output().ok()?.stdout;
            Some(PathBuf::from(String::from_utf8_lossy(&stdout).trim()))
                .filter(|path| path.is_absolute())
        };
        locate("-print-prog-name=cc1obj")?;
        Self::open("GCC", &locate("-print-file-name=libobjc.so")?).ok()
    }

    /// Returns the library and workload to use when this runtime is the subject of `benchmark`.
    pub fn select_subject_workload<'a>(
        &'a self,
        benchmark: &'a Benchmark,
    ) -> Option<(&'a Self, &'a str)> {
        match &benchmark.rust_workload {
            Some(workload) => Some((self.rust_host.as_deref()?, workload)),
            None if benchmark.section == Section::Growth => {
                Some((self.foundation_host.as_deref()?, &benchmark.workload))
            }
            None => Some((self, &benchmark.workload)),
        }
    }

    /// Returns a command that runs `executable` on this runtime. The dynamic loader also searches
    /// the directory of `executable`.
    pub(crate) fn create_command(&self, executable: &Path) -> Result<Command> {
        let inherited = env::var_os("LD_LIBRARY_PATH");
        let directories = iter::once(self.symlink_directory.path())
            .chain(executable.parent())
            .map(PathBuf::from)
            .chain(inherited.iter().flat_map(env::split_paths));
        let mut command = Command::new(executable);
        command.env("LD_LIBRARY_PATH", env::join_paths(directories)?);
        Ok(command)
    }

    fn parse_library(name: &str, path: &Path) -> Result<Self> {
        let path = path.canonicalize()?;
        ensure!(
            path.is_file(),
            "not a regular file; specify the path of libobjc.so"
        );
        ensure!(
            path.metadata()?.len() <= MAX_LIBRARY_MIB << 20,
            "the file is larger than {MAX_LIBRARY_MIB} MiB"
        );
        let bytes = fs::read(&path)?;
        let file = ElfBytes::<AnyEndian>::minimal_parse(&bytes).context("not an ELF library")?;
        let (symbols, names) = file
            .dynamic_symbol_table()?
            .context("not a shared library")?;
        let exports_symbol = |expected_name: &str| {
            let mut defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
            defined.any(|symbol| {
                names
                    .get(symbol.st_name as usize)
                    .is_ok_and(|name| name == expected_name)
            })
        };
        // hotsend implements both ABIs; the file name selects one.
        let order = if path.ends_with(Abi::Gcc.soname()) {
            [Abi::Gcc, Abi::Gnustep2_0]
        } else {
            [Abi::Gnustep2_0, Abi::Gcc]
        };
        let Some(abi) = order
            .into_iter()
            .find(|abi| exports_symbol(abi.loader_symbol()))
        else {
            bail!(
                "the library exports neither {} nor {}",
                Abi::Gnustep2_0.loader_symbol(),
                Abi::Gcc.loader_symbol()
            );
        };

        let mut version = path.file_name().unwrap_or_default().display().to_string();
        if let Some(section) = file.section_header_by_name(".note.gnu.build-id")?
            && let Some(Note::GnuBuildId(id)) = file.section_data_as_notes(&section)?.next()
        {
            version += ", build ";
            version.extend(id.0.iter().take(6).map(|byte| format!("{byte:02x}")));
        }

        let symlink_directory = TemporaryDirectory::new()?;
        symlink(&path, symlink_directory.path().join(abi.soname()))?;
        Ok(Self {
            name: name.into(),
            version,
            path,
            abi,
            rust_host: None,
            foundation_host: None,
            symlink_directory,
        })
    }
}
