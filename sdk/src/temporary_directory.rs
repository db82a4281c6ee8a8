//! Temporary directories that are also removed when a signal terminates the process.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fs, io, mem, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::Error;

/// A running compiler can create a file while its directory is being removed.
const REMOVAL_ATTEMPT_COUNT: usize = 10;

/// The paths of all live directories. `None` until the signal handlers are installed.
static LIVE_PATHS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

/// Set by the signal handlers. It publishes no data.
static IS_TERMINATING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A directory that is removed on drop, and on `SIGHUP`, `SIGINT`, `SIGQUIT` or `SIGTERM`.
///
/// Creating the first one installs handlers for these signals, which still terminate the process.
#[derive(Debug)]
pub struct TemporaryDirectory(PathBuf);

impl TemporaryDirectory {
    /// Creates a directory in `TMPDIR`.
    pub fn new() -> Result<Self, Error> {
        Self::new_in(env::temp_dir())
    }

    /// Creates a directory in `parent`.
    pub fn new_in(parent: impl AsRef<Path>) -> Result<Self, Error> {
        let parent = parent.as_ref();
        Self::create_and_register(parent).map_err(|cause| Error::TemporaryDirectory {
            parent: parent.into(),
            cause,
        })
    }

    /// Returns the absolute path of the directory.
    pub fn path(&self) -> &Path {
        &self.0
    }

    fn create_and_register(parent: &Path) -> io::Result<Self> {
        let mut live_paths = lock_live_paths();
        if live_paths.is_none() {
            install_signal_handlers()?;
        }
        let live_paths = live_paths.get_or_insert_default();
        let path = tempfile::TempDir::with_prefix_in("hotsend-", parent)?.keep();
        live_paths.push(path.clone());
        Ok(Self(path))
    }
}

impl Drop for TemporaryDirectory {
    fn drop(&mut self) {
        remove_directory(&self.0);
        if let Some(live_paths) = &mut *lock_live_paths() {
            live_paths.retain(|path| *path != self.0);
        }
        // The signal may have killed a child process too. Wait for it to terminate this process,
        // so that the caller does not exit first with the child's failure.
        while IS_TERMINATING.load(Ordering::Relaxed) {
            thread::park();
        }
    }
}

fn lock_live_paths() -> MutexGuard<'static, Option<Vec<PathBuf>>> {
    LIVE_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove_directory(path: &Path) {
    _ = (0..REMOVAL_ATTEMPT_COUNT).any(|_| fs::remove_dir_all(path).is_ok());
}

fn install_signal_handlers() -> io::Result<()> {
    let mut signal_numbers = vec![SIGHUP, SIGINT, SIGQUIT, SIGTERM];
    // An ignored signal, as under `nohup`, must stay ignored here and in child processes.
    signal_numbers.retain(|&signal| has_default_action(signal));
    let mut signals = Signals::new(&signal_numbers)?;
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // The lock is held until the process ends, so no directory is created afterwards.
            let live_paths = lock_live_paths();
            for path in live_paths.iter().flatten() {
                remove_directory(path);
            }
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    for signal in signal_numbers {
        signal_hook::flag::register(signal, IS_TERMINATING.clone())?;
    }
    Ok(())
}

#[allow(unsafe_code, reason = "no safe API reads a signal's action")]
fn has_default_action(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with a null new action the call only writes
    // the current one to `action`.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_DFL
    }
}
