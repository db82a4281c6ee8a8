//! The temporary-directory fixture. The tests of other crates include this file by path.

#![allow(dead_code, reason = "each test program uses a subset of these helpers")]

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A directory that is removed on drop. Its name contains spaces and a comma, to test quoting.
pub struct TestDirectory(TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("a directory, with spaces").unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join_path(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.join_path(name), contents).unwrap();
        self
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.join_path(name)).unwrap()
    }
}
