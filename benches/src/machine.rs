//! Description of the machine that ran the benchmarks.

use std::num::NonZero;
use std::{env, fmt, fs, thread};

use serde::{Deserialize, Serialize};

/// The hardware and kernel of a benchmark run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The processor's model.
    pub cpu: String,
    /// The number of CPUs available to the run.
    pub cores: u32,
    /// The kernel's release.
    pub kernel: String,
}

/// Returns the number of CPUs available to this process.
pub fn count_available_cores() -> u32 {
    thread::available_parallelism().map_or(1, NonZero::get) as u32
}

impl Machine {
    /// Reads the description of the current machine from `/proc`.
    pub fn from_procfs() -> Self {
        let read_file = |path| fs::read_to_string(path).unwrap_or_default();
        let cpu_info = read_file("/proc/cpuinfo");
        let find_field = |name: &str| {
            let mut fields = cpu_info.lines().filter_map(|line| line.split_once(':'));
            fields.find_map(|(key, value)| (key.trim() == name).then_some(value.trim()))
        };
        // Virtual machines report the same model name for several CPU generations.
        let cpu = match ["model name", "cpu family", "model"].map(find_field) {
            [Some(name), Some(family), Some(model)] => {
                format!("{name} (family {family}, model {model})")
            }
            _ => env::consts::ARCH.into(),
        };
        Self {
            cpu,
            cores: count_available_cores(),
            kernel: read_file("/proc/sys/kernel/osrelease").trim().into(),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, {} cores, Linux {}",
            self.cpu, self.cores, self.kernel
        )
    }
}
