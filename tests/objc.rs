//! Builds each `tests/objc/TOPIC/NAME.{m,mm,c}` against the runtime, in every configuration, and
//! runs it. A program passes if it exits with 0 and writes nothing to stderr.
//! The `generated/` programs come from a seed instead: see `tests/generate/`.
//!
//! A source file may carry directives, one a line, as in `// test: arc`. Files that are not
//! programs go in `TOPIC/parts/`, and have directives of their own.
//!
//! | Directive | Effect |
//! |-|-|
//! | `arc` | Compiles this file with ARC. |
//! | `foundation` | Links this image against `libhotsend`, which has Foundation. |
//! | `libc++` | Builds this image with libc++ and clang 19. Skipped under an emulator. |
//! | `flags FLAG...` | Passes flags to the compiler. |
//! | `with FILE` | Links another source file into this image. |
//! | `link FILE` | Builds a shared library, and links this image against it. |
//! | `plugin FILE [NAME FLAG...]` | Builds a library for `load_plugin`, named after the file by default. |
//! | `runtime 2.2` | Skips the configurations for an older ABI. |
//! | `runtime gcc` | Builds for GCC's ABI instead, with GCC's headers. |
//! | `aborts TEXT` | The program must abort, with the text on stderr. |
//! | `warns TEXT` | The program must succeed, with the text on stderr. |
//!
//! | Variable | Effect |
//! |-|-|
//! | `HOTSEND_CONFIG=clang19-O2` | Runs one configuration only. |
//! | `CC=clang-19` | Selects the clang of `cc-O2`, which compiles as `hotsend cc` does. |
//! | `HOTSEND_VALGRIND=1` | Runs under valgrind; errors and definite leaks fail. |
//! | `HOTSEND_SEED=7` | Overrides the seed of the generated programs. |

mod generate;
mod support;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use hotsend_sdk::{Language, Sdk};
use libtest_mimic::{Arguments, Trial};

use support::{Config, ProgramBuilder, Result, Source};

fn main() -> Result<()> {
    let arguments = Arguments::from_args();
    let suite_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/objc");
    let temp_directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let sdk = Arc::new(Sdk::unpack_in(temp_directory)?);
    let builders: Vec<_> = Config::select_from_env()?
        .into_iter()
        .map(|config| Arc::new(ProgramBuilder::new(sdk.clone(), config, &suite_directory)))
        .collect();

    let mut trials = Vec::new();
    let checked_in = find_programs(&suite_directory)?
        .into_iter()
        .map(|path| (&*suite_directory, path));
    let generated = generate::write_programs(&temp_directory.join("generated"))?;
    for (root, path) in checked_in.chain(generated.into_iter().map(|path| (temp_directory, path))) {
        let name = path.strip_prefix(root)?.display().to_string();
        let program = Arc::new(Source::read(&path)?);
        for builder in builders
            .iter()
            .filter(|builder| builder.config.supports_program(&program))
        {
            let name = format!("{name}::{}", builder.config.name);
            let (program, builder) = (program.clone(), builder.clone());
            trials.push(Trial::test(name, move || {
                Ok(build_and_run(&program, &builder, temp_directory)?)
            }));
        }
    }
    libtest_mimic::run(&arguments, trials).exit()
}

fn find_programs(suite_directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut programs = Vec::new();
    for topic in fs::read_dir(suite_directory)? {
        let topic = topic?.path();
        if topic.is_dir() {
            for file in fs::read_dir(topic)? {
                programs.push(file?.path());
            }
        }
    }
    programs.retain(|path| Language::from_path(path).is_some());
    programs.sort();
    Ok(programs)
}

/// Builds and runs `program`. If it fails, its executable is kept on disk for debugging.
fn build_and_run(program: &Source, builder: &ProgramBuilder, temp_directory: &Path) -> Result<()> {
    let dir = tempfile::Builder::new()
        .prefix("objc-")
        .tempdir_in(temp_directory)?;
    let executable = builder.build_executable(program, dir.path())?;
    support::run_program(&executable, program).map_err(|failure| {
        let _ = dir.keep();
        format!("{} {failure}", executable.display()).into()
    })
}
