//! The machine code of a stub on x86-64.

use std::ops::Range;

use super::RecordRegister;

pub const STRIDE: usize = (ENTRIES.len() * ENTRY_SIZE).next_multiple_of(16);

/// The encoding of `branch_target!()`.
const BRANCH_TARGET: &[u8] = if cfg!(hotsend_branch_targets) {
    &[0xf3, 0x0f, 0x1e, 0xfa]
} else {
    &[]
};

/// For each [`RecordRegister`]: `lea REGISTER, [rip + ...]` without its displacement, and
/// `jmp [REGISTER]`.
const ENTRIES: [([u8; 3], &[u8]); 3] = [
    ([0x4c, 0x8d, 0x15], &[0x41, 0xff, 0x22]), // r10
    ([0x48, 0x8d, 0x35], &[0xff, 0x26]),       // rsi
    ([0x48, 0x8d, 0x15], &[0xff, 0x22]),       // rdx
];
const ENTRY_SIZE: usize = LEA_END + 3;
/// The offset in an entry of the end of its `lea`.
const LEA_END: usize = BRANCH_TARGET.len() + 7;
const INT3: u8 = 0xcc;

/// Returns the offset in a stub of the entry point for `register`.
pub fn get_entry_offset(register: RecordRegister) -> usize {
    register as usize * ENTRY_SIZE
}

/// Returns the code of the stub at address `start` for the higher address `record`.
pub fn encode_stub(start: usize, record: usize) -> [u8; STRIDE] {
    let distance = record - start;
    let mut code = [INT3; STRIDE];
    for (index, (lea, jump)) in ENTRIES.into_iter().enumerate() {
        let start = index * ENTRY_SIZE;
        let distance =
            u32::try_from(distance - start - LEA_END).expect("the record offset fits in 32 bits");
        let bytes = (BRANCH_TARGET.iter().copied())
            .chain(lea)
            .chain(distance.to_le_bytes())
            .chain(jump.iter().copied());
        code[start..]
            .iter_mut()
            .zip(bytes)
            .for_each(|(destination, byte)| *destination = byte);
    }
    code
}

/// Does nothing: on x86-64 the instruction cache is coherent with stores.
pub unsafe fn flush_instruction_cache(_: Range<*mut u8>) {}
