//! The machine code of a stub on aarch64.
//!
//! Stubs are mapped without `PROT_BTI`, so they need no `bti`. They branch through `x17`, which a
//! `bti c` at the target accepts.

use std::ffi::c_char;
use std::ops::Range;

use super::RecordRegister;

pub const STRIDE: usize = 2 * ENTRY_SIZE;

const ENTRY_SIZE: usize = 16;
/// The page size that `adrp` uses, regardless of the system's page size.
const GRANULE: usize = 4096;

/// Returns the offset in a stub of the entry point for `register`.
pub fn get_entry_offset(register: RecordRegister) -> usize {
    match register {
        RecordRegister::Scratch => 0,
        // The result buffer is passed in `x8`, so it does not shift the other arguments.
        RecordRegister::Selector | RecordRegister::SelectorStret => ENTRY_SIZE,
    }
}

/// Returns the code of the stub at address `start` for the higher address `record`.
pub fn encode_stub(start: usize, record: usize) -> [u8; STRIDE] {
    let (granules, rest) = (record / GRANULE - start / GRANULE, record % GRANULE);
    assert!(
        granules < 1 << 20,
        "record offset of {granules} pages exceeds the range of `adrp`"
    );
    let (granules, rest) = (granules as u32, rest as u32);
    let entries = [9, 1].map(|x| {
        [
            0x9000_0000 | (granules & 3) << 29 | (granules >> 2) << 5 | x, // adrp X, record
            0x9100_0000 | rest << 10 | x << 5 | x,                         // add X, X, :lo12:record
            // ORDERING: `ldar` loads the target with Acquire, as the thunk's Rust code does.
            0xc8df_fc11 | x << 5, // ldar x17, [X]
            0xd61f_0220,          // br x17
        ]
        .map(u32::to_le_bytes)
    });
    let bytes = entries.as_flattened().as_flattened();
    bytes
        .try_into()
        .expect("two entry points total `STRIDE` bytes")
}

/// Synchronizes the instruction cache with the stores to `code`.
///
/// No core can have fetched instructions from `code` before, so none needs its own barrier.
///
/// # Safety
///
/// `code` must be mapped and readable.
pub unsafe fn flush_instruction_cache(code: Range<*mut u8>) {
    unsafe extern "C" {
        /// From libgcc or compiler-rt.
        fn __clear_cache(start: *mut c_char, end: *mut c_char);
    }
    // SAFETY: the caller guarantees that `code` is mapped and readable.
    unsafe { __clear_cache(code.start.cast(), code.end.cast()) }
}
