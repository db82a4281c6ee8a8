//! The commands that `clang -###` prints, and the edits that split one around the optimizer.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::OptLevel;

/// The `-cc1` options that select an output which is generated from IR.
const CODE_GENERATION_ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// Prefixes of the `-cc1` options that add passes to clang's pipeline, or report on its passes.
const PIPELINE_OPTIONS: [&str; 16] = [
    "-fsanitize",
    "-fprofile-",
    "-fmemory-profile",
    "-fpseudo-probe",
    "-fcoverage-mapping",
    "-coverage-",
    "-ftest-coverage",
    "-finstrument-function",
    "-pg",
    "-fpass-plugin",
    "-fembed-bitcode",
    "-ffat-lto-objects",
    "-funique-internal-linkage-names",
    "-fmerge-functions",
    "-Rpass",
    "-opt-record-",
];

/// Prefixes of the `-cc1` options that write another file for each source.
const PER_SOURCE_OUTPUT_OPTIONS: [&str; 4] = [
    "-split-dwarf",
    "-save-temps",
    "-stack-usage-file",
    "-ftime-trace",
];

/// Prefixes of the lines that `-###` prints and a compilation does not, except under `-v`.
const BANNER_LINES: [&str; 6] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    " (in-process)",
];

/// The output of `clang -###`.
#[derive(Debug, Default)]
pub struct JobListing {
    pub jobs: Vec<Job>,
    /// The other lines, with their line breaks.
    messages: Vec<Vec<u8>>,
}

impl JobListing {
    /// Returns `None` if `text` ends within an argument.
    pub fn parse(mut text: &[u8]) -> Option<Self> {
        let mut listing = Self::default();
        while !text.is_empty() {
            let mut words = Vec::new();
            while let Some(rest) = text.strip_prefix(b" \"") {
                text = rest;
                words.push(take_quoted_word(&mut text)?);
            }
            let line = text.split_inclusive(|&byte| byte == b'\n').next()?;
            text = &text[line.len()..];
            if words.is_empty() {
                listing.messages.push(line.into());
            } else {
                let program = words.remove(0);
                listing.jobs.push(Job {
                    program,
                    args: words,
                });
            }
        }
        Some(listing)
    }

    /// Returns the warnings about the command line, and with `is_verbose` the version banner too.
    pub fn format_messages(&self, is_verbose: bool) -> Vec<u8> {
        let is_banner = |line: &&Vec<u8>| {
            let line = String::from_utf8_lossy(line);
            line.contains("clang version ")
                || BANNER_LINES.iter().any(|prefix| line.starts_with(prefix))
        };
        let lines = self.messages.iter();
        let lines = lines.filter(|line| is_verbose || !is_banner(line));
        lines.flatten().copied().collect()
    }
}

/// Removes and unescapes the start of `text`, up to and including the closing quote.
fn take_quoted_word(text: &mut &[u8]) -> Option<OsString> {
    let mut word = Vec::new();
    loop {
        match *text.split_off_first()? {
            b'"' => return Some(OsString::from_vec(word)),
            b'\\' => word.push(*text.split_off_first()?),
            byte => word.push(byte),
        }
    }
}

/// One command: a compiler (`clang -cc1`), an assembler or a linker.
#[derive(Clone, Debug)]
pub struct Job {
    pub program: OsString,
    pub args: Vec<OsString>,
}

impl Job {
    pub fn is_link(&self) -> bool {
        // Clang always passes an emulation to a GNU linker.
        !self.is_compilation() && self.has_arg("-m")
    }

    pub fn is_cxx(&self) -> bool {
        self.get_language().is_some_and(|name| name.contains("c++"))
    }

    /// Returns `true` if this job generates code from Objective-C for the gnustep-2 ABI.
    pub fn is_optimizable(&self) -> bool {
        let language = self.get_language().unwrap_or_default();
        language.starts_with("objective-c")
            && self.has_any_prefix(&["-fobjc-runtime=gnustep-2"])
            && CODE_GENERATION_ACTIONS.iter().any(|arg| self.has_arg(arg))
    }

    /// Returns `true` if the code of this job can be optimized as one module with other jobs'.
    pub fn is_mergeable(&self) -> bool {
        self.get_opt_level() != OptLevel::O0
            && !self.has_any_prefix(&PIPELINE_OPTIONS)
            && !self.has_any_prefix(&PER_SOURCE_OUTPUT_OPTIONS)
    }

    pub fn emits_object(&self) -> bool {
        self.has_arg("-emit-obj")
    }

    pub fn emits_lto_bitcode(&self) -> bool {
        self.has_arg("-emit-llvm-bc") && self.has_any_prefix(&["-flto="])
    }

    pub fn get_opt_level(&self) -> OptLevel {
        let parse_level = |arg: &OsString| match arg.as_bytes() {
            b"-O0" => Some(OptLevel::O0),
            b"-O" | b"-O1" | b"-Og" => Some(OptLevel::O1),
            b"-O2" => Some(OptLevel::O2),
            b"-Ofast" | [b'-', b'O', b'3'..=b'9', ..] => Some(OptLevel::O3),
            b"-Os" => Some(OptLevel::Os),
            b"-Oz" => Some(OptLevel::Oz),
            _ => None,
        };
        let last_level = self.args.iter().rev().find_map(parse_level);
        last_level.unwrap_or(OptLevel::O0)
    }

    pub fn get_output(&self) -> Option<&Path> {
        let index = self.find_value_index("-o")?;
        Some(self.args[index].as_ref())
    }

    /// Returns the source file of a compilation, which clang passes after the language.
    pub fn get_input(&self) -> Option<&Path> {
        let index = self.find_value_index("-x")?;
        self.args.get(index + 1).map(Path::new)
    }

    /// Returns a job that stops before LLVM's passes, and writes bitcode to `bitcode_path`.
    pub fn create_front_end(&self, bitcode_path: &Path) -> Self {
        let mut job = self.clone();
        job.args.retain(|arg| {
            !CODE_GENERATION_ACTIONS.iter().any(|action| arg == action)
                && !arg.as_bytes().starts_with(b"-flto=")
        });
        job.replace_value("-o", 0, bitcode_path);
        job.insert_args(["-emit-llvm-bc", "-disable-llvm-passes"]);
        job
    }

    /// Returns a job that generates this job's output from the optimized `bitcode_path`.
    pub fn create_back_end(&self, bitcode_path: &Path) -> Self {
        let mut job = self.clone();
        job.replace_value("-x", 0, "ir");
        job.replace_value("-x", 1, bitcode_path);
        // The front end has written these files and reported unknown warning options.
        job.replace_value("-dependency-file", 0, "/dev/null");
        job.replace_value("-serialize-diagnostic-file", 0, "/dev/null");
        job.args.retain(|arg| arg != "-verify");
        job.args.push("-Wno-unknown-warning-option".into());
        if !self.has_any_prefix(&PIPELINE_OPTIONS) {
            job.insert_args(["-disable-llvm-passes"]);
        }
        job
    }

    fn is_compilation(&self) -> bool {
        self.args.first().is_some_and(|arg| arg == "-cc1")
    }

    fn get_language(&self) -> Option<&str> {
        let index = self.find_value_index("-x")?;
        self.args[index].to_str().filter(|_| self.is_compilation())
    }

    fn has_arg(&self, expected: &str) -> bool {
        self.args.iter().any(|arg| arg == expected)
    }

    fn has_any_prefix(&self, prefixes: &[&str]) -> bool {
        let has_prefix = |arg: &OsString, prefix: &str| arg.as_bytes().starts_with(prefix.as_ref());
        let mut args = self.args.iter();
        args.any(|arg| prefixes.iter().any(|prefix| has_prefix(arg, prefix)))
    }

    /// Returns the index of the argument that follows the last `option`.
    fn find_value_index(&self, option: &str) -> Option<usize> {
        let (_, options) = self.args.split_last()?;
        Some(options.iter().rposition(|arg| arg == option)? + 1)
    }

    /// Replaces the argument `offset` positions after the value of `option`, if there is one.
    fn replace_value(&mut self, option: &str, offset: usize, value: impl AsRef<OsStr>) {
        let index = self.find_value_index(option);
        if let Some(arg) = index.and_then(|index| self.args.get_mut(index + offset)) {
            *arg = value.as_ref().into();
        }
    }

    /// Inserts `args` after `-cc1`.
    fn insert_args<const N: usize>(&mut self, args: [&str; N]) {
        self.args.splice(1..1, args.map(OsString::from));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_separates_jobs_from_messages() {
        let text = b"Some clang version 19\nTarget: x\nclang: warning: unused\n (in-process)\n \
            \"clang\" \"-cc1\" \"\" \"a \\\"\\$\n\xff\"\n \"ld\" \"-m\" \"elf\"\n";
        let listing = JobListing::parse(text).unwrap();
        let [compile, link] = &listing.jobs[..] else {
            panic!("expected two jobs: {listing:?}");
        };
        assert_eq!(compile.args[1], "");
        assert_eq!(compile.args[2].as_bytes(), b"a \"$\n\xff");
        assert!(link.is_link() && !compile.is_link());
        assert_eq!(listing.format_messages(false), b"clang: warning: unused\n");
        assert!(JobListing::parse(b" \"clang\" \"-cc").is_none());
    }
}
