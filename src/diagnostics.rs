//! Diagnostics for errors that the C interface cannot return.

use std::fmt::Display;
use std::process;

use crate::cancellation::without_cancellation;

/// Writes a line to standard error.
///
/// It bypasses the lock of `std::io::stderr`, which a `fork` can leave held.
#[cold]
pub fn log_warning(message: impl Display) {
    let line = format!("hotsend: {message}\n");
    // SAFETY: the pointer and the length are those of `line`.
    without_cancellation(|| unsafe {
        libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len())
    });
}

/// Writes `message` to standard error and aborts the process.
#[cold]
pub fn abort_with_message(message: impl Display) -> ! {
    log_warning(message);
    process::abort()
}
