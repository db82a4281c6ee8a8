//! Unpacks the embedded files to a prefix directory named after their digest.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::cache::{Cache, CacheEntry};
use crate::{Abi, Error};

include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The start of a prefix directory's name. The digest follows it.
const NAME_STEM: &str = "hotsend-sdk-";

/// The number of most recently used prefixes to retain for programs linked against them.
const RETAINED_PREFIX_COUNT: usize = 8;

/// The number of most recently stored programs to retain for debuggers and profilers.
const RETAINED_PROGRAM_COUNT: usize = 32;

/// A link to the runtime's headers, in a directory that has no other headers.
const RUNTIME_HEADERS_LINK: &str = "include/hotsend/runtime/objc";

const SONAME: &str = Abi::Gnustep2_0.soname();

/// The path of the library's alias, which programs built for GCC's runtime load.
const GCC_LIBRARY: &str = "lib/hotsend/gcc/libobjc.so.4";

/// The runtime and its headers on disk. The files are not removed until this value is dropped.
#[derive(Debug)]
pub struct Sdk {
    prefix: PathBuf,
    lock_file: File,
}

impl Sdk {
    /// Unpacks under `hotsend` in the user's cache directory.
    pub fn unpack() -> Result<Self, Error> {
        Self::unpack_in(dirs::cache_dir().ok_or(Error::NoCacheDir)?.join("hotsend"))
    }

    /// Unpacks under `dir`, reusing existing files and removing old, unused prefixes. Multiple
    /// threads and processes may call this concurrently.
    pub fn unpack_in(dir: impl AsRef<Path>) -> Result<Self, Error> {
        Self::acquire_prefix(dir.as_ref(), DIGEST, RETAINED_PREFIX_COUNT)
    }

    /// Returns a prefix that is never removed, for programs that outlive this process. It is the
    /// one into which `make install` put this executable, or else one that is unpacked under
    /// `hotsend` in the user's data directory.
    pub fn open_persistent() -> Result<Self, Error> {
        if let Some(sdk) = Self::open_installed() {
            return Ok(sdk);
        }
        let dir = dirs::data_dir().ok_or(Error::NoDataDir)?.join("hotsend");
        Self::acquire_prefix(&dir, DIGEST, usize::MAX)
    }

    /// Copies the executable `source` into the prefix as `name`. Returns its path, and a file that
    /// keeps it on disk while it is open. Older programs are removed.
    pub fn store_program(&self, source: &Path, name: &OsStr) -> io::Result<(PathBuf, File)> {
        let mut hasher = DefaultHasher::new();
        (name, fs::read(source)?).hash(&mut hasher);
        let cache = Cache {
            directory: &self.prefix.join("programs"),
            name_stem: "",
            retained_count: RETAINED_PROGRAM_COUNT,
        };
        let entry = cache.acquire_entry(hasher.finish(), |directory| {
            let path = directory.join(name);
            if !path.is_file() {
                fs::create_dir_all(directory)?;
                let partial = directory.with_file_name("partial");
                fs::copy(source, &partial)?;
                fs::rename(partial, path)?;
            }
            Ok(())
        })?;
        Ok((entry.path.join(name), entry.lock_file))
    }

    /// Returns the absolute path of the directory that contains `include` and `lib`.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// Returns the header search directories: the one for `objc/`, then the one for `Block.h` and
    /// `Foundation/`.
    pub fn include_dirs(&self) -> [PathBuf; 2] {
        ["include", "include/hotsend"].map(|dir| self.prefix.join(dir))
    }

    /// Returns the directory of the shared library and its `libobjc.so` symlink.
    pub fn lib_dir(&self) -> PathBuf {
        self.prefix.join("lib")
    }

    /// Returns the path of the runtime's shared library.
    pub fn library_path(&self) -> PathBuf {
        self.lib_dir().join(SONAME)
    }

    /// Returns the path of the shared library that contains both the runtime and Foundation.
    pub fn foundation_library_path(&self) -> PathBuf {
        self.lib_dir().join("libhotsend.so")
    }

    /// Returns the path of a hard link to the runtime that has GCC's library name. It is the only
    /// file in its directory.
    pub fn gcc_library_path(&self) -> PathBuf {
        self.prefix.join(GCC_LIBRARY)
    }

    /// Returns the `LD_LIBRARY_PATH` entries that make a program of either ABI load this runtime.
    pub fn search_path(&self) -> [PathBuf; 2] {
        [self.lib_dir(), self.gcc_library_path().with_file_name("")]
    }

    /// Returns the path of the runtime build that includes the benchmarks' Rust send loops.
    pub fn bench_host_path(&self) -> PathBuf {
        self.prefix.join("libexec/bench-host.so")
    }

    fn acquire_prefix(dir: &Path, digest: u64, retained_count: usize) -> Result<Self, Error> {
        let cache = Cache {
            directory: dir,
            name_stem: NAME_STEM,
            retained_count,
        };
        match cache.acquire_entry(digest, write_missing_files) {
            Ok(CacheEntry { path, lock_file }) => Ok(Self {
                prefix: path,
                lock_file,
            }),
            Err(cause) => Err(Error::Unpack {
                dir: dir.into(),
                cause,
            }),
        }
    }

    /// Returns `None` unless the parent of this executable's directory has this version's files.
    fn open_installed() -> Option<Self> {
        let prefix = env::current_exe().ok()?.parent()?.parent()?.to_owned();
        let package_file = fs::read_to_string(prefix.join("lib/pkgconfig/hotsend.pc")).ok()?;
        let version_line = concat!("Version: ", env!("CARGO_PKG_VERSION"));
        let paths = FILES
            .iter()
            .map(|file| file.0)
            .chain([RUNTIME_HEADERS_LINK]);
        let mut installed_paths = paths.filter(|path| !path.starts_with("libexec/"));
        let is_complete = package_file.lines().any(|line| line == version_line)
            && installed_paths.all(|path| prefix.join(path).exists());
        let lock_file = File::open(&prefix).ok()?;
        is_complete.then_some(Self { prefix, lock_file })
    }
}

/// Checks each file separately, to repair a prefix after an interrupted run or a cache cleanup.
fn write_missing_files(prefix: &Path) -> io::Result<()> {
    for (relative_path, contents) in FILES {
        let path = prefix.join(relative_path);
        if !fs::metadata(&path).is_ok_and(|file| file.len() == contents.len() as u64) {
            fs::create_dir_all(path.parent().unwrap_or(prefix))?;
            let partial = prefix.join("partial");
            fs::write(&partial, contents)?;
            fs::rename(partial, path)?;
        }
    }
    for (link, target) in [
        ("lib/libobjc.so", SONAME),
        (RUNTIME_HEADERS_LINK, "../../objc"),
    ] {
        let link = prefix.join(link);
        if !link.is_symlink() {
            fs::create_dir_all(link.with_file_name(""))?;
            symlink(target, link)?;
        }
    }
    // Use a hard link, so that canonicalizing the path preserves the file name.
    let (library, alias) = (prefix.join("lib").join(SONAME), prefix.join(GCC_LIBRARY));
    let inode = |path: &Path| fs::metadata(path).map(|file| file.ino());
    if inode(&alias).ok() != Some(inode(&library)?) {
        fs::create_dir_all(alias.with_file_name(""))?;
        let partial = prefix.join("partial");
        _ = fs::remove_file(&partial);
        fs::hard_link(library, &partial)?;
        fs::rename(partial, alias)?;
    }
    Ok(())
}

/// The descriptor whose lock keeps the prefix on disk.
impl AsFd for Sdk {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.lock_file.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn assert_prefix_complete(sdk: &Sdk) {
        for (relative_path, contents) in FILES {
            assert!(
                fs::read(sdk.prefix.join(relative_path)).unwrap() == *contents,
                "{relative_path}"
            );
        }
        assert!(sdk.lib_dir().join("libobjc.so").is_file());
        assert!(fs::read(sdk.gcc_library_path()).unwrap() == fs::read(sdk.library_path()).unwrap());
    }

    #[test]
    fn concurrent_unpack_yields_one_complete_prefix() {
        let dir = tempfile::tempdir().unwrap();
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_prefix_complete(&Sdk::unpack_in(&dir).unwrap()));
            }
        });
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }

    #[test]
    fn unpack_repairs_corrupt_prefix() {
        let dir = tempfile::tempdir().unwrap();
        let sdk = Sdk::unpack_in(&dir).unwrap();
        fs::write(sdk.library_path(), "truncated").unwrap();
        fs::remove_dir_all(sdk.prefix.join("include")).unwrap();
        assert_prefix_complete(&Sdk::unpack_in(&dir).unwrap());
    }

    #[test]
    fn unpack_removes_only_old_unused_prefixes() {
        let dir = tempfile::tempdir().unwrap();
        let unrelated_directory = dir.path().join(format!("{NAME_STEM}notes"));
        fs::create_dir(&unrelated_directory).unwrap();
        let acquire_prefix =
            |digest| Sdk::acquire_prefix(dir.path(), digest, RETAINED_PREFIX_COUNT).unwrap();
        let locked_sdk = acquire_prefix(0);
        let unused: Vec<_> = (1..=RETAINED_PREFIX_COUNT as u64 + 1)
            .map(|digest| acquire_prefix(digest).prefix)
            .collect();

        assert_prefix_complete(&locked_sdk);
        assert!(unrelated_directory.exists());
        assert!(!unused[0].exists());
        assert!(unused[1..].iter().all(|prefix| prefix.exists()));
    }
}
