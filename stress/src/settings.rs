//! Configuration of a stress run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The maximum number of worker threads in a suite.
pub const MAX_THREADS: usize = 256;

/// The load, duration and resource limits of a suite.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The number of racing threads, from 1 to [`MAX_THREADS`]. A scripted suite uses one per role.
    pub threads: usize,
    /// The running time of each suite.
    pub duration: Duration,
    /// The seed of every random choice. It does not determine thread scheduling.
    pub seed: u64,
    /// The percentage of steps that write, in suites whose threads both read and write.
    pub write_percent: u8,
    /// A hang is reported if no thread calls the runtime for this long. A thread that waits for
    /// another thread times out after half of it.
    #[serde(rename = "patience")]
    pub hang_timeout: Duration,
    /// The resident size, in bytes, at which a suite is stopped.
    pub memory_limit: u64,
    /// The maximum sustained growth of the resident size, in bytes, that is not reported as a leak.
    pub leak_allowance: u64,
}

impl Settings {
    /// Returns the default settings for `threads` threads.
    pub fn with_threads(threads: usize) -> Self {
        Self {
            threads,
            duration: Duration::from_secs(1),
            seed: 0,
            write_percent: 20,
            hang_timeout: Duration::from_secs(6),
            memory_limit: 4096 << 20,
            // Each thread has a stack, an allocator cache and retired objects awaiting reclamation.
            leak_allowance: (4 << 20) + threads as u64 * (256 << 10),
        }
    }
}
