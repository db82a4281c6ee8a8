//! Call trace in memory shared between a worker process and its watchdog, so that each thread's
//! last calls can be read after a crash.
//!
//! Each thread writes its own `ThreadTrace`, and the watchdog only reads. No field publishes other
//! data, so every access is `Relaxed`.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use crate::settings::MAX_THREADS;
use crate::system::create_memory_file;

/// One call in this many is timed. The value is prime, to avoid aliasing with a suite's loop.
const SAMPLE_INTERVAL: u64 = 127;

/// The capacity of each thread's ring buffer of timings.
const TIMING_CAPACITY: u64 = 512;

/// One trace for each worker thread, and one for the main thread.
type ThreadTraces = [ThreadTrace; MAX_THREADS + 1];

/// One thread's slot in the shared trace. A function is stored as its index plus one; 0 is none.
#[repr(C, align(128))]
pub struct ThreadTrace {
    call_count: AtomicU64,
    /// The last eight functions called, the latest in the low byte.
    recent_functions: AtomicU64,
    /// The innermost call that has not returned.
    active_function: AtomicU8,
    timing_count: AtomicU64,
    timings_ns: [AtomicU32; TIMING_CAPACITY as usize],
}

thread_local! {
    // No destructor, so that it stays accessible during thread exit.
    static CURRENT_TRACE: Cell<Option<&'static ThreadTrace>> = const { Cell::new(None) };
}

impl ThreadTrace {
    /// Records the calling thread's subsequent calls in this trace.
    pub fn bind_to_current_thread(&'static self) {
        CURRENT_TRACE.set(Some(self));
    }

    /// Returns the calling thread's trace, if it has one.
    pub fn current() -> Option<&'static Self> {
        CURRENT_TRACE.get()
    }

    /// Returns the number of calls that have started.
    pub fn call_count(&self) -> u64 {
        self.call_count.load(Relaxed)
    }

    /// Returns the indices of the last eight functions called, oldest first.
    pub fn recent_functions(&self) -> impl Iterator<Item = usize> {
        self.recent_functions
            .load(Relaxed)
            .to_be_bytes()
            .into_iter()
            .filter_map(decode_function_index)
    }

    /// Returns the index of the innermost function that has not returned, if any.
    pub fn active_function(&self) -> Option<usize> {
        decode_function_index(self.active_function.load(Relaxed))
    }

    /// Calls `record` with each timing written since `cursor` and its weight, then advances
    /// `cursor`. The weight exceeds one if timings were overwritten before they were read.
    pub fn drain_timings(&self, cursor: &mut u64, mut record: impl FnMut(u32, u64)) {
        let end = self.timing_count.load(Relaxed);
        let written_count = end.saturating_sub(*cursor);
        let readable_count = written_count.min(TIMING_CAPACITY);
        for index in end - readable_count..end {
            let timing = self.timings_ns[(index % TIMING_CAPACITY) as usize].load(Relaxed);
            record(
                timing,
                (written_count + readable_count / 2) / readable_count,
            );
        }
        *cursor = end;
    }

    #[cold]
    fn add_timing(&self, start_time: Instant) {
        let timing = u32::try_from(start_time.elapsed().as_nanos()).unwrap_or(u32::MAX);
        let timing_count = self.timing_count.load(Relaxed);
        self.timings_ns[(timing_count % TIMING_CAPACITY) as usize].store(timing, Relaxed);
        self.timing_count.store(timing_count + 1, Relaxed);
    }
}

fn decode_function_index(stored: u8) -> Option<usize> {
    usize::from(stored).checked_sub(1)
}

/// Guard for a call into the runtime. Dropping it records that the call has returned.
pub struct CallGuard {
    trace: &'static ThreadTrace,
    outer_function: u8,
    start_time: Option<Instant>,
}

/// Records that the calling thread is entering `function`. Returns `None` if it has no trace.
#[inline]
pub fn record_call(function: u8) -> Option<CallGuard> {
    let trace = CURRENT_TRACE.get()?;
    let (call_count, stored) = (trace.call_count() + 1, function + 1);
    let outer_function = trace.active_function.load(Relaxed);
    trace.call_count.store(call_count, Relaxed);
    trace.active_function.store(stored, Relaxed);
    trace.recent_functions.store(
        trace.recent_functions.load(Relaxed) << 8 | u64::from(stored),
        Relaxed,
    );
    Some(CallGuard {
        trace,
        outer_function,
        start_time: call_count
            .is_multiple_of(SAMPLE_INTERVAL)
            .then(Instant::now),
    })
}

impl Drop for CallGuard {
    #[inline]
    fn drop(&mut self) {
        if let Some(start_time) = self.start_time {
            self.trace.add_timing(start_time);
        }
        self.trace
            .active_function
            .store(self.outer_function, Relaxed);
    }
}

/// A memory mapping of all thread traces.
pub struct SharedTrace(NonNull<ThreadTraces>);

impl SharedTrace {
    /// Creates a zero-filled backing file, for the watchdog and the worker to map.
    pub fn create_file() -> io::Result<File> {
        let file = create_memory_file()?;
        file.set_len(size_of::<ThreadTraces>() as u64)?;
        Ok(file)
    }

    /// Maps `file`, which [`Self::create_file`] created.
    pub fn map_file(file: BorrowedFd) -> io::Result<Self> {
        let size = size_of::<ThreadTraces>();
        if File::from(file.try_clone_to_owned()?).metadata()?.len() != size as u64 {
            return Err(io::Error::other(
                "the file does not have the size of a shared call trace",
            ));
        }
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let file = file.as_raw_fd();
        // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
        let start =
            unsafe { libc::mmap(ptr::null_mut(), size, protection, libc::MAP_SHARED, file, 0) };
        NonNull::new(start.cast())
            .filter(|_| start != libc::MAP_FAILED)
            .map(Self)
            .ok_or_else(io::Error::last_os_error)
    }

    /// Returns the workers' traces in index order, followed by the main thread's.
    pub fn thread_traces(&self) -> &ThreadTraces {
        // SAFETY: the mapping has the size of `ThreadTraces`, which contains only atomic integers,
        // so any bit pattern is valid.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for SharedTrace {
    fn drop(&mut self) {
        // SAFETY: `self` owns the mapping, and `&mut self` excludes any borrow of it.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<ThreadTraces>()) };
    }
}
