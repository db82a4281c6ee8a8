//! `hotsend cc`: adds the runtime's flags, headers and library to a clang command line.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitStatus;

use hotsend_cc::driver::{Clang, Driver};

use crate::build::EXTENDED_BLOCK_SIGNATURE_FLAGS;
use crate::{Abi, Error, Sdk, TemporaryDirectory};

/// The options with which a link does not get the default libraries.
const NO_LIBRARY_OPTIONS: [&str; 3] = ["-nostdlib", "-nodefaultlibs", "-r"];

impl Sdk {
    /// Runs `clang` with `args` through the optimizer, against this prefix. `args` has no response
    /// files, and its options override the defaults. Links `libhotsend` if `foundation` is `true`,
    /// and otherwise `libobjc`. If `args` selects another runtime, only runs `clang`.
    pub fn run_cc(
        &self,
        clang: &Clang,
        args: &[OsString],
        foundation: bool,
    ) -> Result<ExitStatus, Error> {
        let temp_directory = TemporaryDirectory::new()?;
        let driver = Driver {
            clang,
            temp_directory: temp_directory.path(),
            diagnostics: None,
        };
        if selects_other_runtime(args) {
            return Ok(driver.run_clang(args)?);
        }
        // Everything after `--` is an input file.
        let separator_index = args.iter().position(|arg| arg == "--");
        let (options, inputs) = args.split_at(separator_index.unwrap_or(args.len()));
        // The defaults come first: after an option that lacks its value, one would become that value.
        let mut command_line = vec![OsString::from("--start-no-unused-arguments")];
        command_line.extend(list_default_flags());
        command_line.extend(self.list_include_flags(foundation));
        command_line.push("--end-no-unused-arguments".into());
        command_line.extend_from_slice(options);

        let mut plan = driver.create_plan([&command_line, inputs].concat())?;
        // A library is an input, so adding it to any other command line would start the linker.
        if plan.has_link_job() {
            let arg_count = command_line.len();
            // `-lobjc` could add a second runtime to the program.
            command_line.retain(|arg| arg != "-lobjc");
            let is_requested = command_line.len() != arg_count;
            if is_requested || !has_any_option(options, &NO_LIBRARY_OPTIONS) {
                let is_static = has_any_option(options, &["-static", "--static", "-static-pie"]);
                command_line.extend(self.list_link_flags(foundation, is_static)?);
                if plan.has_cxx_job() && !has_any_option(options, &["-nostdlib++"]) {
                    // Clang replaces `-lstdc++` by the library that `-stdlib=` selects.
                    command_line.extend(["-lstdc++", "-lm"].map(OsString::from));
                }
            }
            plan = driver.create_plan([&command_line, inputs].concat())?;
        }
        Ok(plan.execute()?)
    }

    fn list_include_flags(&self, foundation: bool) -> Vec<OsString> {
        let directory = self.prefix().join("include/hotsend");
        // Without our Foundation, the headers of an installed one take precedence.
        let option = if foundation { "-isystem" } else { "-idirafter" };
        // Through `-Xclang`, these follow the user's `-isystem` and `-idirafter` directories.
        let args: [OsString; 4] = [
            "-isystem".into(),
            directory.join("runtime").into(),
            option.into(),
            directory.into(),
        ];
        Vec::from_iter(args.into_iter().flat_map(|arg| ["-Xclang".into(), arg]))
    }

    fn list_link_flags(&self, foundation: bool, is_static: bool) -> Result<Vec<OsString>, Error> {
        let directory = self.lib_dir();
        let linker_args = if is_static {
            let archive = directory.join("libobjc.a");
            if foundation || !archive.is_file() {
                return Err(Error::NoStaticLibrary);
            }
            vec![archive, "-lpthread".into(), "-ldl".into(), "-lm".into()]
        } else if (directory.as_os_str().as_bytes().iter()).any(|byte| b":$".contains(byte)) {
            return Err(Error::InvalidRunPath(directory));
        } else if foundation {
            vec![self.foundation_library_path(), "-rpath".into(), directory]
        } else {
            vec![self.library_path(), "-rpath".into(), directory]
        };
        // Unlike an input file, `-Xlinker` is not affected by an earlier `-x`.
        let args = linker_args.into_iter();
        Ok(Vec::from_iter(
            args.flat_map(|arg| ["-Xlinker".into(), arg.into()]),
        ))
    }
}

fn list_default_flags() -> Vec<OsString> {
    let runtime_flag = format!("-fobjc-runtime={}", Abi::Gnustep2_2);
    // Clang decides on colour when it lists its jobs, and its stderr is a pipe then.
    let has_colour = io::stderr().is_terminal()
        && env::var_os("TERM").is_some_and(|name| name != "dumb")
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    [&runtime_flag, "-fblocks", "-fexceptions"]
        .into_iter()
        .chain(EXTENDED_BLOCK_SIGNATURE_FLAGS)
        .chain(has_colour.then_some("-fcolor-diagnostics"))
        .map(OsString::from)
        .collect()
}

fn has_any_option(args: &[OsString], options: &[&str]) -> bool {
    args.iter()
        .any(|arg| options.iter().any(|option| arg == option))
}

fn selects_other_runtime(args: &[OsString]) -> bool {
    let is_other_runtime = |arg: &OsString| match arg.to_str()? {
        "-fgnu-runtime" | "-fnext-runtime" => Some(true),
        arg => Some(
            !arg.strip_prefix("-fobjc-runtime=")?
                .starts_with("gnustep-2"),
        ),
    };
    args.iter().rev().find_map(is_other_runtime) == Some(true)
}
