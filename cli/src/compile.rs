//! Compiles the user's sources for `hotsend run` and `hotsend inspect`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hotsend_sdk::{Abi, Build, Clang, Error, Language, Sdk};

use crate::arc_detection::{self, MemoryModel};
use crate::input_file;

#[derive(clap::Args)]
pub struct Options {
    /// Compile with ARC. By default, each file uses ARC unless it was written for manual reference counting
    #[arg(long, conflicts_with = "no_arc")]
    arc: bool,
    /// Compile without ARC
    #[arg(long)]
    no_arc: bool,
    /// Link the runtime without Foundation, for a program that defines its own NSObject
    #[arg(long)]
    bare: bool,
    /// The optimisation level
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=3))]
    optimize: u8,
    /// Pass an argument to clang, as in `-X -Iinclude -X -lz`
    #[arg(short = 'X', value_name = "ARG", allow_hyphen_values = true)]
    clang_args: Vec<OsString>,
    /// The clang to run [default: CC if it is a clang, or the newest on PATH]
    #[arg(long, value_name = "COMMAND")]
    compiler: Option<OsString>,
}

impl Options {
    /// Returns a build with these options and no inputs.
    pub fn create_build<'a>(&self, sdk: &'a Sdk) -> Result<Build<'a>> {
        let colour = io::stderr().is_terminal().then_some("-fcolor-diagnostics");
        Ok(sdk
            .new_build()
            .clang(Clang::select(self.compiler.as_deref())?)
            .abi(Abi::Gnustep2_2)
            .opt_level(self.optimize)
            .foundation(!self.bare)
            // Without this error, clang truncates a string literal that is not valid UTF-8.
            .arg("-Werror=CFString-literal")
            .args(&self.clang_args)
            .args(colour))
    }

    /// Checks the sources among `files`, or compiles them into `dir`, with `base_build`. Returns
    /// the build that links all of `files`.
    pub fn compile_sources<'a>(
        &self,
        base_build: Build<'a>,
        files: &[PathBuf],
        dir: &Path,
    ) -> Result<Build<'a>> {
        // The optimizer inlines across the sources of one command, which has one ARC setting.
        let objc_count = files.iter().filter(|file| is_objective_c(file)).count();
        let merges_sources = self.optimize > 0 && objc_count > 1;
        let (mut link, mut link_arc) = (base_build.clone(), None);
        for (index, file) in files.iter().enumerate() {
            input_file::check_regular_file(file)?;
            let Some(language) = Language::from_path(file) else {
                if is_linkable(file) {
                    link = link.source(file);
                // Ignore headers, so that `hotsend run *` works.
                } else if file.extension() != Some("h".as_ref()) {
                    bail!(
                        "{} is neither a source (.m, .mm, .c, .cpp) nor a library; \
                        a program's own arguments go after `--`",
                        file.display()
                    );
                }
                continue;
            };
            let build = base_build.clone().source(file);
            let object = dir.join(format!("{index}.o"));
            let compile = |build: Build| build.compile_object(&object);
            if merges_sources && is_objective_c(file) {
                // The warnings are printed when the file is compiled.
                let check = |build: Build| build.check_syntax().map(|_| String::new());
                let arc = self.compile_file(build.clone(), file, check)?;
                if arc == *link_arc.get_or_insert(arc) {
                    link = link.arc(arc).source(file);
                    continue;
                }
                report_diagnostics(compile(build.arc(arc)), &describe_failure(file))?;
            } else {
                self.compile_file(build, file, compile)?;
            }
            let cxx = language.needs_cxx_library().then_some("-lstdc++");
            link = link.source(object).args(cxx);
        }
        Ok(link)
    }

    /// Calls `compile` on `build` with the ARC setting for `file`, and returns that setting.
    fn compile_file(
        &self,
        build: Build,
        file: &Path,
        compile: impl Fn(Build) -> Result<String, Error>,
    ) -> Result<bool> {
        let (arc, result) = if self.arc || self.no_arc {
            (self.arc, compile(build.arc(self.arc)))
        } else {
            let (model, result) = arc_detection::detect_and_compile(&build, file, compile);
            if model == MemoryModel::Unannotated {
                let name = file.display();
                eprintln!("note: {name} compiles only without ARC; `--arc` shows why");
            }
            (model == MemoryModel::Arc, result)
        };
        report_diagnostics(result, &describe_failure(file))?;
        Ok(arc)
    }
}

fn describe_failure(file: &Path) -> String {
    format!("{} does not compile", file.display())
}

fn is_objective_c(file: &Path) -> bool {
    let language = Language::from_path(file);
    matches!(language, Some(Language::ObjC | Language::ObjCxx))
}

fn is_linkable(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut extensions = name.split('.').skip(1);
    extensions.any(|extension| matches!(extension, "o" | "a" | "so"))
}

/// Prints clang's diagnostics to stderr. Returns `failure_message` as the error if clang failed.
pub fn report_diagnostics(result: Result<String, Error>, failure_message: &str) -> Result<()> {
    match result {
        Ok(warnings) => eprint!("{warnings}"),
        Err(Error::Compile { diagnostics, .. }) => {
            eprint!("{diagnostics}");
            bail!("{failure_message}");
        }
        Err(other) => bail!(other),
    }
    Ok(())
}
