//! `NSLog`.

use std::ffi::VaList;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::time::{SystemTime, UNIX_EPOCH};

use super::{NSString, format_string, require_non_nil};
use crate::ext::thread::without_cancellation;
use crate::foundation::lock;
use crate::{Result, Retained};

/// Returns the line prefix, for example `2027-01-02 17:22:54.120 program[4012:4013]`.
fn format_log_prefix() -> String {
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    let mut date = [0_u8; 64];
    // `localtime_r` takes the C library's time zone lock, which `fork` must not leave held.
    let _fork_guard = lock::block_fork();
    // SAFETY: an all-zero `tm` is valid, and `strftime` receives the size of `date`.
    let (length, thread) = unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&(now.as_secs() as _), &mut time);
        (
            libc::strftime(
                date.as_mut_ptr().cast(),
                date.len(),
                c"%F %T".as_ptr(),
                &time,
            ),
            libc::gettid(),
        )
    };
    let program = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    format!(
        "{}.{:03} {}[{}:{thread}]",
        date[..length].escape_ascii(),
        now.subsec_millis(),
        program.file_name().unwrap_or_default().display(),
        std::process::id(),
    )
}

/// # Safety
///
/// `arguments` match the conversions in `template`.
unsafe fn write_log_line(template: Option<&NSString>, arguments: &mut VaList) -> Result<()> {
    let Some(template) = template else {
        return Ok(());
    };
    // SAFETY: the caller guarantees that `arguments` match `template`.
    let text = unsafe { format_string(template, arguments) }?.to_string();
    let line = format!(
        "{} {}\n",
        format_log_prefix(),
        text.strip_suffix('\n').unwrap_or(&text)
    );
    // `std::io::stderr` has a lock too, which a `fork` can leave held.
    // SAFETY: `ManuallyDrop` prevents the descriptor from being closed.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    // A single write prevents threads from interleaving lines. A failure cannot be reported.
    _ = without_cancellation(|| stderr.write_all(line.as_bytes()));
    Ok(())
}

functions! {
    fn NSLog(template: Option<Retained<NSString>>, ..arguments) {
        // SAFETY: the caller passes `arguments` that match `template`.
        unsafe { write_log_line(template, arguments) }?
    }

    fn NSLogv(template: Option<Retained<NSString>>, arguments: *mut VaList<'static>) {
        // SAFETY: the caller passes null or a `va_list` that matches `template`.
        unsafe { write_log_line(template, require_non_nil(arguments.as_mut(), "the va_list")?) }?
    }
}
