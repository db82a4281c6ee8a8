//! A table of distinct IMPs, each of which returns its own index.

use std::arch::naked_asm;

use super::Imp;

/// The number of IMPs in the table.
pub const CONSTANT_IMP_COUNT: usize = 8192;

const STRIDE: usize = 8;

#[unsafe(naked)]
extern "C" fn constant_imp_table() {
    naked_asm!(
        ".set .Lreturn_value, 0",
        ".rept {count}",
        cfg_select! {
            target_arch = "x86_64" => { "mov eax, offset .Lreturn_value; ret; int3; int3" }
            target_arch = "aarch64" => { "mov x0, #.Lreturn_value; ret" }
        },
        ".set .Lreturn_value, .Lreturn_value + 1",
        ".endr",
        count = const CONSTANT_IMP_COUNT,
    )
}

/// Returns the IMP that returns `number`, which must be less than [`CONSTANT_IMP_COUNT`].
pub fn get_constant_imp(number: usize) -> Imp {
    assert!(number < CONSTANT_IMP_COUNT);
    // SAFETY: an entry starts every `STRIDE` bytes; it reads no argument and returns a word.
    unsafe { Imp::from_ptr((constant_imp_table as *const ()).wrapping_byte_add(number * STRIDE)) }
}

impl Imp {
    /// Returns the number that this IMP returns, or `None` if it is not from [`get_constant_imp`].
    pub fn to_constant(self) -> Option<usize> {
        let offset = self
            .address()
            .wrapping_sub((constant_imp_table as *const ()).addr());
        (offset < CONSTANT_IMP_COUNT * STRIDE).then_some(offset / STRIDE)
    }
}
