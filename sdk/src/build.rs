//! Builder for one compiler invocation against an unpacked prefix.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use hotsend_cc::driver::{self, Driver};

use crate::emulator::detect_cross_target;
use crate::{Abi, Clang, Compiler, Error, Language, Sdk, TemporaryDirectory, Toolchain};

/// Includes the class names of a block's parameters in its signature, as on Darwin.
pub(crate) const EXTENDED_BLOCK_SIGNATURE_FLAGS: [&str; 2] =
    ["-Xclang", "-fencode-extended-block-signature"];

/// A builder for a compiler invocation, created by [`Sdk::new_build`].
///
/// The defaults are `clang`, gnustep-2.0, `-O0`, position-independent code, blocks and exceptions,
/// and no ARC, Foundation or optimizer. Each method that runs the compiler returns the compiler's warnings.
#[derive(Clone, Debug)]
#[must_use = "nothing is compiled until a `check_*`, `compile_*` or `link_*` method is called"]
pub struct Build<'sdk> {
    sdk: &'sdk Sdk,
    toolchain: Toolchain,
    clang: Option<Clang>,
    optimizer: bool,
    opt_level: u8,
    pie: bool,
    arc: bool,
    blocks: bool,
    foundation: bool,
    sources: Vec<(PathBuf, Option<Language>)>,
    args: Vec<OsString>,
}

impl Sdk {
    /// Returns a builder for a compilation against this prefix.
    pub fn new_build(&self) -> Build<'_> {
        Build {
            sdk: self,
            toolchain: Toolchain::default(),
            clang: None,
            optimizer: false,
            opt_level: 0,
            pie: true,
            arc: false,
            blocks: true,
            foundation: false,
            sources: Vec::new(),
            args: Vec::new(),
        }
    }
}

impl Build<'_> {
    /// Sets the compiler and the ABI.
    pub fn toolchain(self, toolchain: Toolchain) -> Self {
        Self { toolchain, ..self }
    }

    /// Sets the compiler. [`Compiler::Gcc`] also sets the ABI to [`Abi::Gcc`].
    pub fn compiler(self, compiler: Compiler) -> Self {
        let abi = if compiler == Compiler::Gcc {
            Abi::Gcc
        } else {
            self.toolchain.abi
        };
        self.toolchain(Toolchain { compiler, abi })
    }

    /// Sets the Objective-C ABI.
    pub fn abi(self, abi: Abi) -> Self {
        let compiler = self.toolchain.compiler;
        self.toolchain(Toolchain { compiler, abi })
    }

    /// Runs `clang` instead of the toolchain's clang. See [`Clang::select`].
    pub fn clang(self, clang: Clang) -> Self {
        let clang = Some(clang);
        Self { clang, ..self }
    }

    /// Sets whether to compile as `hotsend cc` does. The optimizer requires clang 19 or later, and
    /// sees the Objective-C sources of one `link_*` call together.
    pub fn optimizer(self, optimizer: bool) -> Self {
        Self { optimizer, ..self }
    }

    /// Sets the optimization level (`-O<opt_level>`).
    pub fn opt_level(self, opt_level: u8) -> Self {
        Self { opt_level, ..self }
    }

    /// Sets whether an executable or an object file is position-independent.
    pub fn pie(self, pie: bool) -> Self {
        Self { pie, ..self }
    }

    /// Enables or disables automatic reference counting.
    pub fn arc(self, arc: bool) -> Self {
        Self { arc, ..self }
    }

    /// Enables or disables blocks.
    pub fn blocks(self, blocks: bool) -> Self {
        Self { blocks, ..self }
    }

    /// Sets whether to link `libhotsend`, which includes Foundation, instead of `libobjc`.
    pub fn foundation(self, foundation: bool) -> Self {
        Self { foundation, ..self }
    }

    /// Adds the source file, object file or library at `path`. The extension determines its type.
    pub fn source(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        self.sources.push((path.into(), Language::from_path(path)));
        self
    }

    /// Adds the source file at `path` as `language`, regardless of its extension.
    pub fn source_with_language(mut self, path: impl AsRef<Path>, language: Language) -> Self {
        self.sources.push((path.as_ref().into(), Some(language)));
        self
    }

    /// Adds an argument. It follows the options above and the sources, so it can override the
    /// former and name a library for the latter.
    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    /// Adds several arguments, as [`arg`](Self::arg) does.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Checks the sources with `-fsyntax-only`, and writes no output file.
    pub fn check_syntax(&self) -> Result<String, Error> {
        self.run_compiler(self.create_command(self.pie).arg("-fsyntax-only"))
    }

    /// Compiles a single source file to the object file `output`.
    pub fn compile_object(&self, output: impl AsRef<Path>) -> Result<String, Error> {
        let mut command = self.create_command(self.pie);
        self.run_compiler(command.args(["-c", "-o"]).arg(output.as_ref()))
    }

    /// Compiles and links the executable `output`. It loads the runtime from the prefix, unless
    /// `LD_LIBRARY_PATH` overrides that.
    pub fn link_executable(&self, output: impl AsRef<Path>) -> Result<String, Error> {
        let pie_flag = if self.pie { "-pie" } else { "-no-pie" };
        self.run_linker(self.create_command(self.pie).arg(pie_flag), output.as_ref())
    }

    /// Compiles and links the shared library `output`.
    pub fn link_shared_library(&self, output: impl AsRef<Path>) -> Result<String, Error> {
        self.run_linker(self.create_command(true).arg("-shared"), output.as_ref())
    }

    fn create_command(&self, position_independent: bool) -> Command {
        let mut command = match &self.clang {
            Some(clang) if self.toolchain.compiler != Compiler::Gcc => {
                let target_flag = detect_cross_target().map(|target| format!("--target={target}"));
                clang.clone().with_args(target_flag).create_command()
            }
            _ => self.toolchain.compiler.create_command(),
        };
        if self.toolchain.compiler != Compiler::Gcc {
            command
                // Objective-C options are unused when every source is C, and the last `-x` is
                // unused when nothing is linked.
                .arg("-Wno-unused-command-line-argument")
                .arg(format!("-fobjc-runtime={}", self.toolchain.abi))
                .args(self.blocks.then_some("-fblocks"))
                .args(EXTENDED_BLOCK_SIGNATURE_FLAGS);
        } else if self
            .sources
            .iter()
            .any(|source| source.1 == Some(Language::ObjC))
        {
            // GCC's defaults for Objective-C are C89 and no `@try`.
            command.args(["-std=gnu11", "-fobjc-exceptions"]);
        }
        command
            .args(["-fexceptions", "-pthread"])
            .arg(format!("-O{}", self.opt_level))
            .arg(if position_independent {
                "-fPIC"
            } else {
                "-fno-pic"
            })
            .args(self.arc.then_some("-fobjc-arc"));
        if self.toolchain.abi != Abi::Gcc {
            for dir in self.sdk.include_dirs() {
                command.arg("-I").arg(dir);
            }
        } else if self.toolchain.compiler != Compiler::Gcc {
            command.arg("-idirafter").arg(query_gcc_include_dir());
        }
        for (path, language) in &self.sources {
            command.args(["-x", language.map_or("none", Language::name)]);
            // `./` keeps a file name such as `-o.m` or `@list.m` from being parsed as an option.
            command.arg(Path::new(".").join(path));
        }
        command.args(["-x", "none"]).args(&self.args);
        command
    }

    fn run_linker(&self, command: &mut Command, output: &Path) -> Result<String, Error> {
        let mut languages = self.sources.iter().filter_map(|source| source.1);
        let needs_cxx_library = languages.any(Language::needs_cxx_library);
        let [lib_dir, gcc_dir] = self.sdk.search_path();
        let (library, dir) = match self.toolchain.abi {
            Abi::Gcc => ("-l:libobjc.so.4".into(), gcc_dir),
            _ if self.foundation => (self.sdk.foundation_library_path(), lib_dir),
            // Link by path, because `-lobjc` may resolve to GCC's library.
            _ => (self.sdk.library_path(), lib_dir),
        };
        command
            .arg(library)
            // `-Wl,` would split a path at its commas.
            .args([
                "-Xlinker",
                "--enable-new-dtags",
                "-Xlinker",
                "-rpath",
                "-Xlinker",
            ])
            .arg(dir)
            .args(needs_cxx_library.then_some("-lstdc++"))
            .args(["-lm", "-ldl", "-o"])
            .arg(output);
        self.run_compiler(command)
    }

    fn run_compiler(&self, command: &mut Command) -> Result<String, Error> {
        let temp_directory = TemporaryDirectory::new()?;
        let (status, stderr) = if !self.optimizer {
            self.capture_stderr(command.env("TMPDIR", temp_directory.path()))?
        } else if detect_cross_target().is_some() {
            // An emulated process cannot load the host's `libLLVM`.
            let host_driver = env::var_os("HOTSEND_HOST_DRIVER").ok_or(Error::NoHostDriver)?;
            let mut host_command = Command::new(host_driver);
            host_command.arg(command.get_program());
            host_command.args(command.get_args());
            self.capture_stderr(host_command.env("TMPDIR", temp_directory.path()))?
        } else {
            run_driver(command, temp_directory.path())?
        };
        let diagnostics = String::from_utf8_lossy_owned(stderr);
        if status.success() {
            return Ok(diagnostics);
        }
        Err(Error::Compile {
            command: format!("{command:?}"),
            status,
            diagnostics,
        })
    }

    fn capture_stderr(&self, command: &mut Command) -> Result<(ExitStatus, Vec<u8>), Error> {
        let compiler = self.toolchain.compiler;
        let output = command.output().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound if self.clang.is_none() => Error::MissingCompiler(compiler),
            _ => Error::Spawn {
                compiler: command.get_program().display().to_string(),
                cause,
            },
        })?;
        Ok((output.status, output.stderr))
    }
}

/// Runs the clang `command` through the optimizer, and returns its exit status and its stderr.
fn run_driver(command: &Command, temp_directory: &Path) -> Result<(ExitStatus, Vec<u8>), Error> {
    let path = temp_directory.join("diagnostics");
    let convert_error = |cause: io::Error| driver::Error::File {
        path: path.clone(),
        cause,
    };
    // A wrapper such as `ccache clang` requires its arguments to precede `-###`.
    let args = Vec::from_iter(command.get_args().map(OsStr::to_owned));
    let is_option = |arg: &OsString| arg.as_encoded_bytes().starts_with(b"-");
    let (leading_args, args) = args.split_at(args.iter().position(is_option).unwrap_or(0));
    let driver = Driver {
        clang: &Clang::new(command.get_program()).with_args(leading_args),
        temp_directory,
        diagnostics: Some(&File::create(&path).map_err(convert_error)?),
    };
    let status = driver.create_plan(args.into())?.execute()?;
    Ok((status, fs::read(&path).map_err(convert_error)?))
}

/// Returns GCC's include directory, which contains `objc/`. Without GCC, returns an empty string,
/// and the compiler reports the missing header.
fn query_gcc_include_dir() -> String {
    let result = Compiler::Gcc
        .create_command()
        .arg("-print-file-name=include")
        .output();
    let stdout = result.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&stdout).trim_end().into()
}
