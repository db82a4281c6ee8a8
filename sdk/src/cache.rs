//! Directories that are named after a digest, of which only the most recently used are retained.
//!
//! Processes synchronize with `flock` on the directories:
//!
//! - Writing or removing an entry requires an exclusive lock on the parent directory.
//! - A [`CacheEntry`] holds a shared lock on its directory. Only unlocked entries are removed.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

/// A set of entries in one parent directory.
pub(crate) struct Cache<'a> {
    pub directory: &'a Path,
    /// The start of an entry's name. The digest follows it.
    pub name_stem: &'a str,
    /// The number of most recently used entries that are never removed.
    pub retained_count: usize,
}

/// A directory that is not removed while `lock_file` is open.
#[derive(Debug)]
pub(crate) struct CacheEntry {
    pub path: PathBuf,
    pub lock_file: File,
}

impl Cache<'_> {
    /// Calls `populate` with the absolute path for `digest`, which may exist already. Then locks
    /// that entry, and removes stale ones.
    pub fn acquire_entry(
        &self,
        digest: u64,
        populate: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<CacheEntry> {
        fs::create_dir_all(self.directory)?;
        let parent = File::open(self.directory)?;
        parent.lock()?;

        let name = format!("{}{digest:016x}", self.name_stem);
        let path = path::absolute(self.directory)?.join(name);
        populate(&path)?;
        let lock_file = File::open(&path)?;
        lock_file.lock_shared()?;
        // A complete entry is usable without write access, so eviction is best-effort.
        _ = lock_file.set_modified(SystemTime::now());
        _ = self.remove_stale_entries();

        // Unlock explicitly: a child that another thread has just forked shares the descriptor.
        parent.unlock()?;
        Ok(CacheEntry { path, lock_file })
    }

    fn remove_stale_entries(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.directory)? {
            let entry = entry?;
            let name = entry.file_name();
            let digest = name.to_str();
            let digest = digest.and_then(|name| name.strip_prefix(self.name_stem));
            if digest.is_some_and(|hex| hex.len() == 16 && u64::from_str_radix(hex, 16).is_ok()) {
                entries.push((Reverse(entry.metadata()?.modified()?), entry.path()));
            }
        }
        entries.sort();
        for (_, path) in entries.iter().skip(self.retained_count) {
            if File::open(path)?.try_lock().is_ok() {
                fs::remove_dir_all(path)?;
            }
        }
        Ok(())
    }
}
