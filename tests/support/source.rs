//! A source file and its directives.

use std::fs;
use std::path::{Path, PathBuf};

use hotsend_sdk::Abi;

use super::Result;

#[derive(Default)]
pub struct Source {
    pub path: PathBuf,
    /// The stem of the file built from it.
    pub name: String,
    pub arc: bool,
    pub foundation: bool,
    pub uses_libcxx: bool,
    pub flags: Vec<String>,
    pub linked_sources: Vec<Source>,
    pub libraries: Vec<Source>,
    pub plugins: Vec<Source>,
    pub abi: Option<Abi>,
    pub aborts: bool,
    /// What the program must write to stderr; if empty, it must write nothing.
    pub expected_messages: Vec<String>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let prefix_with_path =
            |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        let contents = fs::read_to_string(path).map_err(|cause| prefix_with_path(&cause))?;
        let mut source = Self {
            path: path.into(),
            name: path.file_stem().unwrap_or_default().display().to_string(),
            ..Self::default()
        };
        for directive in contents
            .lines()
            .filter_map(|line| line.strip_prefix("// test:"))
        {
            source
                .apply_directive(directive)
                .map_err(|cause| prefix_with_path(&cause))?;
        }
        for linked_source in &mut source.linked_sources {
            linked_source.uses_libcxx |= source.uses_libcxx;
        }
        Ok(source)
    }

    fn apply_directive(&mut self, directive: &str) -> Result<()> {
        let words: Vec<_> = directive.split_whitespace().collect();
        match words[..] {
            ["arc"] => self.arc = true,
            ["foundation"] => self.foundation = true,
            ["libc++"] => (self.uses_libcxx, self.abi) = (true, Some(Abi::Gnustep2_2)),
            ["flags", ref flags @ ..] => self.add_flags(flags),
            ["with", file] => self.linked_sources.push(self.read_relative_source(file)?),
            ["link", file] => self.libraries.push(self.read_relative_source(file)?),
            ["plugin", file] => self.plugins.push(self.read_relative_source(file)?),
            ["plugin", file, name, ref flags @ ..] => {
                let mut plugin = self.read_relative_source(file)?;
                plugin.name = name.into();
                plugin.add_flags(flags);
                self.plugins.push(plugin);
            }
            ["runtime", "2.2"] => self.abi = Some(Abi::Gnustep2_2),
            ["runtime", "gcc"] => self.abi = Some(Abi::Gcc),
            [verb @ ("aborts" | "warns"), _, ..] => {
                self.aborts |= verb == "aborts";
                self.expected_messages.push(words[1..].join(" "));
            }
            _ => return Err(format!("unknown directive `{}`", directive.trim()).into()),
        }
        Ok(())
    }

    fn add_flags(&mut self, flags: &[&str]) {
        self.flags.extend(flags.iter().map(|&flag| flag.into()));
    }

    fn read_relative_source(&self, file: &str) -> Result<Self> {
        Self::read(&self.path.with_file_name("").join(file))
    }
}
