//! An asymmetric fence: an [`issue_light_fence`] and a successful [`try_heavy_fence`] order memory
//! like two `SeqCst` fences. Two light fences order nothing.
//!
//! On Linux the light fence is only a compiler fence, and the heavy fence calls `membarrier`, which
//! executes a fence on every running thread of the process.

use std::sync::atomic::{AtomicBool, compiler_fence, fence};
use std::thread;
use std::time::Duration;

use super::{Relaxed, SeqCst};
use crate::cancellation::without_cancellation;

const HAS_MEMBARRIER: bool = cfg!(all(target_os = "linux", not(miri)));

/// Whether the last `membarrier` call succeeded. ORDERING: Relaxed, as it publishes nothing.
static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

/// `MEMBARRIER_CMD_PRIVATE_EXPEDITED`, and the registration for it, which a child of `fork`
/// inherits.
enum Command {
    Fence = 1 << 3,
    Register = 1 << 4,
}

/// Registers the process for heavy fences. Returns `false` if they are unavailable, for example in
/// a sandbox.
pub fn register_process() -> bool {
    call_membarrier(Command::Register)
}

/// Returns `false` if the process is not registered, or a heavy fence has failed since.
#[inline]
pub fn is_available() -> bool {
    !HAS_MEMBARRIER || IS_AVAILABLE.load(Relaxed)
}

#[inline]
pub fn issue_light_fence() {
    if HAS_MEMBARRIER {
        compiler_fence(SeqCst)
    } else {
        fence(SeqCst)
    }
}

/// Returns `false` if it executed only a `SeqCst` fence on the calling thread.
pub fn try_heavy_fence() -> bool {
    fence(SeqCst);
    is_available() && call_membarrier(Command::Fence)
}

/// Substitutes for a heavy fence that a sandbox denies after threads have relied on light fences:
/// waits until the stores that other threads have already executed are visible.
#[cold]
pub fn wait_for_store_buffers() {
    /// Far longer than a store stays in a CPU's store buffer, which a context switch also drains.
    const DRAIN_TIME: Duration = Duration::from_millis(1);
    without_cancellation(|| thread::sleep(DRAIN_TIME));
    fence(SeqCst);
}

fn call_membarrier(command: Command) -> bool {
    let has_succeeded = cfg_select! {
        all(target_os = "linux", not(miri)) => {
            // SAFETY: `membarrier` takes no pointer arguments.
            unsafe { libc::syscall(libc::SYS_membarrier, command as libc::c_int, 0, 0) == 0 }
        }
        _ => matches!(command, Command::Fence | Command::Register),
    };
    if IS_AVAILABLE.load(Relaxed) != has_succeeded {
        IS_AVAILABLE.store(has_succeeded, Relaxed);
    }
    has_succeeded
}
