//! Selects the clang to run.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use super::Error;

/// Set in the environment of each compiler, to detect one that runs the driver again.
const NESTING_VARIABLE: &str = "HOTSEND_CC_NESTED";

/// A command that runs clang, such as `clang-19` or `ccache clang`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clang {
    program: OsString,
    args: Vec<OsString>,
}

impl Clang {
    /// Returns `requested` if it is given, or else `CC` if that runs clang, or else the newest
    /// clang on the `PATH`.
    pub fn select(requested: Option<&OsStr>) -> Result<Self, Error> {
        if env::var_os(NESTING_VARIABLE).is_some() {
            return Err(Error::Recursion);
        }
        if let Some(command_line) = requested {
            return Ok(Self::parse(command_line));
        }
        // A build often sets `CC` to GCC, or to this driver.
        let from_environment = env::var_os("CC").map(|command_line| Self::parse(&command_line));
        from_environment
            .filter(Self::is_clang)
            .or_else(Self::find_newest)
            .ok_or(Error::NoClang)
    }

    /// Returns the command that runs `program`.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
        }
    }

    /// Returns this command with `args` appended.
    #[must_use]
    pub fn with_args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Returns a [`Command`] that runs this clang.
    pub fn create_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env(NESTING_VARIABLE, "1");
        command
    }

    /// Splits `command_line` at whitespace, unless all of it is the path of a file.
    fn parse(command_line: &OsStr) -> Self {
        let text = command_line.to_str().unwrap_or_default();
        let mut words = text.split_whitespace();
        match words.next() {
            Some(program) if !Path::new(command_line).is_file() => {
                Self::new(program).with_args(words)
            }
            _ => Self::new(command_line),
        }
    }

    fn is_clang(&self) -> bool {
        let name = Path::new(&self.program).file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b"clang") || self.query_major_version().is_some()
    }

    /// Returns `None` if the command fails or is another compiler.
    fn query_major_version(&self) -> Option<u32> {
        let output = self.create_command().arg("--version").output().ok()?;
        let text = String::from_utf8_lossy_owned(output.stdout);
        let (_, version) = text.split_once("clang version ")?;
        version.split('.').next()?.parse().ok()
    }

    fn find_newest() -> Option<Self> {
        let search_path = env::var_os("PATH")?;
        let entries = env::split_paths(&search_path)
            .filter_map(|directory| fs::read_dir(directory).ok())
            .flatten()
            .flatten();
        let (mut versioned, mut unversioned) = (Vec::<(u32, PathBuf)>::new(), None);
        for entry in entries {
            let name = entry.file_name();
            let Some(suffix) = name.to_str().and_then(|name| name.strip_prefix("clang")) else {
                continue;
            };
            let path = entry.path();
            let version = suffix.strip_prefix('-').and_then(|text| text.parse().ok());
            match version {
                Some(version) if is_executable(&path) => versioned.push((version, path)),
                None if suffix.is_empty() && is_executable(&path) => {
                    unversioned.get_or_insert(path);
                }
                _ => {}
            }
        }
        if let Some(path) = unversioned {
            // Starting clang is slow, so its version is queried only if that decides the result.
            let target = path.canonicalize().ok();
            let is_alias = |(_, other): &(u32, PathBuf)| other.canonicalize().ok() == target;
            if versioned.is_empty() {
                return Some(Self::new(path));
            } else if !versioned.iter().any(is_alias)
                && let Some(version) = Self::new(&path).query_major_version()
            {
                versioned.insert(0, (version, path));
            }
        }
        // Of equal versions, the first on the `PATH` is selected.
        let newest = versioned.into_iter().rev().max_by_key(|entry| entry.0);
        newest.map(|(_, path)| Self::new(path))
    }
}

impl fmt::Display for Clang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.program.display())?;
        let mut args = self.args.iter();
        args.try_for_each(|arg| write!(f, " {}", arg.display()))
    }
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
