//! Executable stub chunks: pages of code followed by pages of records.

use std::ffi::c_void;
use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{env, io, ptr, slice};

use super::cpu;
pub use super::cpu::{STRIDE, get_entry_offset};
use crate::cancellation::without_cancellation;
use crate::diagnostics::abort_with_message;

pub const EXECUTABLE: bool = true;

const CODE_PROTECTION: i32 = libc::PROT_READ | libc::PROT_EXEC;

/// Maps `capacity` stubs and as many uninitialized records, and returns the two base addresses.
pub fn allocate_chunk<T>(capacity: usize) -> (usize, usize) {
    // SAFETY: the mapping is new and not yet shared, and all accesses are within its bounds.
    unsafe {
        let code_size =
            (capacity * STRIDE).next_multiple_of(libc::sysconf(libc::_SC_PAGESIZE) as usize);
        let (writable, private) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
        );
        let start = libc::mmap(
            ptr::null_mut(),
            code_size + capacity * size_of::<T>(),
            writable,
            private,
            -1,
            0,
        );
        if start == libc::MAP_FAILED {
            abort_with_message(format_args!(
                "cannot map code for a block or closure: {}",
                io::Error::last_os_error()
            ));
        }
        let records = start.addr() + code_size;
        let stubs = slice::from_raw_parts_mut(start.cast::<[u8; STRIDE]>(), capacity);
        for (index, stub) in stubs.iter_mut().enumerate() {
            *stub = cpu::encode_stub(
                start.addr() + index * STRIDE,
                records + index * size_of::<T>(),
            );
        }
        if libc::mprotect(start, code_size, CODE_PROTECTION) != 0 {
            let denial = io::Error::last_os_error();
            if let Err(error) = without_cancellation(|| remap_from_file(start, code_size)) {
                abort_with_message(format_args!(
                    "cannot map code for a block or closure: the system denies making memory \
                     executable ({denial}), and mapping a memfd or a temporary file as \
                     executable ({error})"
                ));
            }
        }
        cpu::flush_instruction_cache(start.cast()..start.byte_add(code_size).cast());
        (start.expose_provenance(), records)
    }
}

/// Replaces the pages at `start` with an executable mapping of an unnamed file that has the same
/// contents. Policies such as `PR_SET_MDWE` allow this, because that mapping is never writable.
///
/// # Safety
///
/// The caller owns the `size` readable bytes at `start`, which are whole pages.
#[cold]
unsafe fn remap_from_file(start: *mut c_void, size: usize) -> io::Result<()> {
    // SAFETY: the bytes are readable. They are copied because a failed `mmap` may unmap them.
    let code = unsafe { slice::from_raw_parts(start.cast::<u8>(), size) }.to_vec();
    let map_file = |mut file: File| {
        file.write_all(&code)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED;
        // SAFETY: the caller owns the pages that this replaces.
        match unsafe { libc::mmap(start, size, CODE_PROTECTION, flags, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    };
    let map_file_in = |directory: &Path| {
        let mut options = File::options();
        options.read(true).write(true).mode(0o600);
        map_file(options.custom_flags(libc::O_TMPFILE).open(directory)?)
    };
    (create_memory_file().and_then(map_file))
        .or_else(|_| map_file_in("/dev/shm".as_ref()))
        .or_else(|_| map_file_in(&env::temp_dir()))
}

fn create_memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns a new descriptor.
    unsafe {
        match libc::memfd_create(c"hotsend-stubs".as_ptr(), libc::MFD_CLOEXEC) {
            ..0 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{mem, ptr};

    use super::super::{MAX_CHUNK_CAPACITY, RecordRegister, Stubs};

    /// In the largest chunks a record is several megabytes from its stub.
    #[test]
    fn stub_passes_record_address_for_every_chunk_size() {
        extern "C" fn return_second_argument(_: usize, record: usize) -> usize {
            record
        }
        let stubs = Stubs::<[usize; 7]>::new();
        let target = (return_second_argument as *const ()).expose_provenance();
        for index in 0..2 * MAX_CHUNK_CAPACITY {
            let record = stubs.allocate_stub(RecordRegister::Selector, |stub| {
                [target, stub, 0, 0, 0, 0, 0]
            });
            if index % 61 == 0 {
                // SAFETY: the stub jumps to `return_second_argument`, which has this signature.
                let stub: extern "C" fn(usize, usize) -> usize =
                    unsafe { mem::transmute(ptr::with_exposed_provenance::<()>(record[1])) };
                assert_eq!(stub(0, 0), record.as_ptr().addr());
            }
        }
    }
}
