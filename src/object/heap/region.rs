//! The address range from which chunks are mapped.
//!
//! The range is fixed, so that [`contains`] is one comparison, and lies where Linux places neither
//! images, stacks nor `malloc` memory. It is not reserved, so it does not count against `RLIMIT_AS`.

use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::AtomicU8;

use crate::abi::inline_layout::{HEAP_POINTER_MASK, HEAP_START};
use crate::class::Id;
use crate::sync::fork::HeldLocks;
use crate::sync::{Mutex, Relaxed, global, hash_address};

/// The size and alignment of a chunk. It is a multiple of every supported page size.
pub(super) const CHUNK_SIZE: usize = 64 << 10;
const REGION_SIZE: usize = (!HEAP_POINTER_MASK as usize).next_power_of_two();
/// The size of each mapping.
const MAPPING_SIZE: usize = 16 * CHUNK_SIZE;
/// The maximum number of unused chunks that keep their physical memory.
const MAX_RESIDENT_CHUNKS: usize = 128;

global! {
    static REGION: Mutex<Region> = Mutex::new(Region {
        next_address: 0,
        resident_chunks: Vec::new(),
        discarded_chunks: Vec::new(),
    });
}

/// Zero until it is detected, and then `ENABLED` or `DISABLED`. It publishes nothing.
static STATUS: AtomicU8 = AtomicU8::new(0);
const ENABLED: u8 = 1;
const DISABLED: u8 = 2;

struct Region {
    /// The address of the first chunk that has never been used, or zero before the first.
    next_address: usize,
    resident_chunks: Vec<usize>,
    /// The unused chunks whose physical memory was returned to the kernel.
    discarded_chunks: Vec<usize>,
}

/// Returns `true` if `object` is an untagged pointer into the region.
#[inline(always)]
pub fn contains(object: Id) -> bool {
    object.0.addr() as u64 & HEAP_POINTER_MASK == HEAP_START
}

#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(loom)))]
crate::arch::define_weak_functions! {
    /// Defined by each sanitizer that replaces `malloc`.
    struct Sanitizer as "hotsend_sanitizer" {
        get_allocated_size: unsafe extern "C" fn() = "__sanitizer_get_allocated_size",
    }
}

/// Returns `true` if a tool that checks or profiles `malloc` needs to see each object.
fn is_malloc_required() -> bool {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(loom)))]
    if LINKED.get_allocated_size.is_some() {
        return true;
    }
    let test_variable = |name: &CStr, predicate: fn(&str) -> bool| {
        // SAFETY: `getenv` returns null or a C string. Unlike `std::env`, it takes no lock.
        unsafe {
            let value = libc::getenv(name.as_ptr());
            !value.is_null() && predicate(&CStr::from_ptr(value).to_string_lossy())
        }
    };
    test_variable(c"HOTSEND_USE_MALLOC", |value| !matches!(value, "" | "0"))
        || test_variable(c"LD_PRELOAD", |libraries| {
            // Valgrind preloads a second library only for the tools that replace `malloc`.
            libraries.matches("/vgpreload_").count() > 1
        })
}

/// Returns `false` if all objects come from `malloc`.
pub(super) fn is_enabled() -> bool {
    if STATUS.load(Relaxed) == 0 {
        let is_disabled = cfg!(any(loom, miri)) || is_malloc_required();
        STATUS.store(if is_disabled { DISABLED } else { ENABLED }, Relaxed);
    }
    STATUS.load(Relaxed) == ENABLED
}

impl Region {
    /// Maps memory at `next_address`. Returns `false` if that fails.
    fn map_next(&self) -> bool {
        let hint = ptr::without_provenance_mut(self.next_address);
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: without `MAP_FIXED` no mapping is replaced, and only the new one is unmapped.
        unsafe {
            let mapping = libc::mmap(hint, MAPPING_SIZE, protection, flags, -1, 0);
            if mapping.expose_provenance() == self.next_address && contains(Id(mapping)) {
                return true;
            } else if mapping != libc::MAP_FAILED {
                // The address is in use, or beyond this system's address space.
                libc::munmap(mapping, MAPPING_SIZE);
                STATUS.store(DISABLED, Relaxed);
            }
        }
        false
    }
}

/// Returns the address of an unused chunk, or `None` if none can be mapped.
pub(super) fn take_chunk() -> Option<usize> {
    let mut region = REGION.lock();
    if let Some(chunk) = (region.resident_chunks.pop()).or_else(|| region.discarded_chunks.pop()) {
        return Some(chunk);
    }
    if region.next_address == 0 {
        // The address of a static is randomized, so the start is too.
        let random_bits = hash_address(ptr::from_ref(&STATUS).addr()) as usize;
        let offset = random_bits % (REGION_SIZE / 2) / MAPPING_SIZE * MAPPING_SIZE;
        region.next_address = HEAP_START as usize + offset;
    }
    let chunk = region.next_address;
    if chunk.is_multiple_of(MAPPING_SIZE) && !region.map_next() {
        return None;
    }
    region.next_address += CHUNK_SIZE;
    Some(chunk)
}

/// # Safety
///
/// `chunk` came from [`take_chunk`], and is not used again.
pub(super) unsafe fn return_chunk(chunk: usize) {
    let mut region = REGION.lock();
    if region.resident_chunks.len() < MAX_RESIDENT_CHUNKS {
        return region.resident_chunks.push(chunk);
    }
    let memory = ptr::with_exposed_provenance_mut(chunk);
    // SAFETY: `chunk` is mapped, and its contents are no longer needed.
    unsafe { libc::madvise(memory, CHUNK_SIZE, libc::MADV_DONTNEED) };
    region.discarded_chunks.push(chunk);
}

pub(super) fn acquire_for_fork(locks: &mut HeldLocks) {
    let region: &'static Mutex<Region> = &REGION;
    locks.acquire(region);
}
