//! Non-executable stub chunks, for platforms where only Rust code calls methods.

use std::mem::MaybeUninit;

use super::RecordRegister;

pub const EXECUTABLE: bool = false;
pub const STRIDE: usize = 1;

pub fn get_entry_offset(_: RecordRegister) -> usize {
    0
}

/// Allocates `capacity` records. Returns the base of a range of placeholder stub addresses,
/// which no function has, and the address of the records.
pub fn allocate_chunk<T>(capacity: usize) -> (usize, usize) {
    let records: *mut [MaybeUninit<T>] = Box::into_raw(Box::new_uninit_slice(capacity));
    (records.expose_provenance(), records.addr())
}
