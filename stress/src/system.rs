//! Linux system calls that the standard library does not expose.

use std::ffi::c_void;
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::FromRawFd;
use std::time::Duration;
use std::{io, ptr};

/// Creates an empty, anonymous in-memory file.
pub fn create_memory_file() -> io::Result<File> {
    // SAFETY: the name is NUL-terminated, and the returned descriptor has no other owner.
    unsafe {
        match libc::memfd_create(c"hotsend-stress".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

/// Returns the resident size of process `pid` in bytes, or `None` if it has exited.
pub fn read_resident_bytes(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    let kibibytes: u64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

/// Returns the CPU time that the calling thread has used.
pub fn read_thread_cpu_time() -> Duration {
    let time = ThreadCpuClock(libc::CLOCK_THREAD_CPUTIME_ID).read_time();
    time.expect("clock_gettime rejected CLOCK_THREAD_CPUTIME_ID")
}

/// The CPU-time clock of one thread, which any thread can read.
pub struct ThreadCpuClock(libc::clockid_t);

impl ThreadCpuClock {
    /// Returns the calling thread's clock.
    pub fn current() -> Self {
        let mut clock_id = 0;
        // SAFETY: the calling thread is alive, and `clock_id` is writable.
        let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock_id) };
        assert!(error == 0, "{}", io::Error::from_raw_os_error(error));
        Self(clock_id)
    }

    /// Returns the CPU time that the thread has used, or `None` if it has exited.
    pub fn read_time(&self) -> Option<Duration> {
        let mut time = MaybeUninit::uninit();
        // SAFETY: `time` is writable, and is read only if the call has initialized it.
        let time = unsafe {
            (libc::clock_gettime(self.0, time.as_mut_ptr()) == 0).then(|| time.assume_init())
        }?;
        Some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

/// In the child of a `fork` by process `parent_pid`: requests `SIGKILL` when the forking thread
/// exits, and disables core dumps. Async-signal-safe; both settings persist across `exec`.
pub fn set_parent_death_signal(parent_pid: u32) {
    let core_limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `core_limit` is a valid `rlimit`, and the other calls take no pointers.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &core_limit);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        if libc::getppid() as u32 != parent_pid {
            libc::_exit(1);
        }
    }
}

/// Runs `body` on a new pthread, and waits until that thread has exited and run its destructors.
///
/// A `std::thread` would register TLS destructors, and therefore block on any `dlopen` in progress.
pub fn run_on_pthread<F: Fn() + Sync>(body: F) {
    extern "C" fn run_thread_body<F: Fn()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: `body` points to the `F` of `run_on_pthread`, which outlives this thread.
        (unsafe { &*body.cast::<F>() })();
        ptr::null_mut()
    }
    let (mut thread, body) = (0, ptr::from_ref(&body).cast_mut().cast());
    // SAFETY: `body` points to an `F`, as `run_thread_body` requires, and the thread is joined
    // before that `F` is dropped.
    unsafe {
        let error = libc::pthread_create(&mut thread, ptr::null(), run_thread_body::<F>, body);
        assert!(error == 0, "{}", io::Error::from_raw_os_error(error));
        libc::pthread_join(thread, ptr::null_mut());
    }
}
