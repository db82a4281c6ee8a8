//! Reads the files that a command line names, with limits on their size and on waiting for a pipe.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// How long a named pipe may have no writer.
const PIPE_WRITER_TIMEOUT_MS: i32 = 1000;

/// Returns an error unless `path` is a readable regular file. A compiler would block on a pipe or
/// a device, and cannot read one twice.
pub fn check_regular_file(path: &Path) -> Result<()> {
    let name = path.display();
    let describe_failure = || format!("cannot read {name}");
    let metadata = fs::metadata(path).with_context(describe_failure)?;
    ensure!(!metadata.is_dir(), "{name} is a directory");
    ensure!(metadata.is_file(), "{name} is not a regular file");
    File::open(path).with_context(describe_failure)?;
    Ok(())
}

/// Reads the regular file or pipe at `path`, which must not be larger than `max_mib` MiB.
pub fn read_file(path: &Path, max_mib: u64) -> Result<Vec<u8>> {
    // Without `O_NONBLOCK`, opening a named pipe blocks until it has a writer.
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    let metadata = file.metadata()?;
    let is_pipe = metadata.file_type().is_fifo();
    ensure!(!metadata.is_dir(), "it is a directory");
    ensure!(
        metadata.is_file() || is_pipe,
        "it is neither a regular file nor a pipe"
    );
    let max_bytes = max_mib << 20;
    let check_size = |byte_count: u64| {
        ensure!(
            byte_count <= max_bytes,
            "the file is larger than {max_mib} MiB"
        );
        Ok(())
    };
    check_size(metadata.len())?;
    if is_pipe {
        wait_for_pipe_writer(&file);
    }
    let mut bytes = Vec::new();
    file.take(max_bytes + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64)?;
    ensure!(
        !is_pipe || !bytes.is_empty(),
        "the pipe is empty and has no writer"
    );
    Ok(bytes)
}

/// Waits for data or for the timeout, and sets blocking mode. A read then waits for a slow writer,
/// and returns end of file if there is none.
fn wait_for_pipe_writer(pipe: &File) {
    let mut request = libc::pollfd {
        fd: pipe.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: `request` is an array of length 1, and `pipe` keeps its descriptor open.
    unsafe {
        libc::poll(&mut request, 1, PIPE_WRITER_TIMEOUT_MS);
        libc::fcntl(request.fd, libc::F_SETFL, 0);
    }
}

/// Like [`read_file`], for text that an editor or a shell may have re-encoded.
pub fn read_text_file(path: &Path, max_mib: u64) -> Result<String> {
    Ok(decode_text(&read_file(path, max_mib)?))
}

/// Decodes `bytes` in the encoding that their byte order mark indicates, or else as UTF-8.
fn decode_text(bytes: &[u8]) -> String {
    match bytes {
        [0xff, 0xfe, text @ ..] => String::from_utf16le_lossy(text),
        [0xfe, 0xff, text @ ..] => String::from_utf16be_lossy(text),
        [0xef, 0xbb, 0xbf, text @ ..] | text => String::from_utf8_lossy(text).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decode_text_follows_byte_order_mark() {
        for bytes in [
            &b"\xc3\xa9"[..],
            b"\xef\xbb\xbf\xc3\xa9",
            b"\xff\xfe\xe9\0",
            b"\xfe\xff\0\xe9",
        ] {
            assert_eq!(decode_text(bytes), "é", "{bytes:x?}");
        }
    }
}
