//! Infers the alignment of ivars that are declared with `_Alignas` or the `aligned` attribute.
//!
//! clang records only the alignment of an ivar's type, but its layout bounds the declared one. The
//! class's compile-time size is a multiple of it, and so is the ivar's distance from that end.
//! An ivar is given the largest alignment within those bounds if it may need one:
//!
//! - its type does not explain the padding before it, or no type explains the class's tail padding;
//! - or it is an array that can be the operand of a vector instruction. Such an ivar may have been
//!   aligned without padding, which leaves no other trace.

use super::layout::{CompiledIvar, CompiledLayout};
use crate::class::Class;

const MAX_ALIGN: usize = 4096;
/// The sizes of the narrowest and widest vector registers.
const MIN_VECTOR_SIZE: usize = 16;
const MAX_VECTOR_SIZE: usize = 64;
const MIN_VECTOR_LANES: usize = 4;

impl CompiledIvar {
    /// Returns an upper bound on the relative offset of the ivar's end.
    fn compute_end(&self) -> isize {
        self.relative_offset + self.ivar.size as isize
    }

    /// Returns the largest vector size that divides the ivar's size, if it is a suitable array.
    fn find_vector_size(&self) -> Option<usize> {
        let vector_size = self.ivar.size.isolate_lowest_one().min(MAX_VECTOR_SIZE);
        let is_array = self.ivar.types.to_bytes().starts_with(b"[");
        let digits = self.ivar.types.to_bytes().iter().skip(1);
        let length = (digits.take_while(|digit| digit.is_ascii_digit()))
            .fold(0, |length, digit| length * 10 + usize::from(digit - b'0'));
        (is_array && length >= MIN_VECTOR_LANES && vector_size >= MIN_VECTOR_SIZE)
            .then_some(vector_size)
    }
}

impl CompiledLayout {
    /// Raises the alignment of each ivar that may have been declared with a larger one.
    pub(super) fn infer_declared_alignments(&mut self, superclass: Option<Class>) {
        let size_delta = self.size_delta;
        let type_align = (self.ivars.iter().map(|compiled| compiled.ivar.align))
            .fold(superclass.map_or(1, Class::instance_align), usize::max);
        let data_end = self.ivars.iter().map(CompiledIvar::compute_end).max();
        let has_tail_padding =
            data_end.is_some_and(|end| size_delta as isize - end >= type_align as isize);
        // The superclass had at least an `isa` at compile time, and has not shrunk since.
        let (min_size, max_size) = superclass.map_or((size_delta, size_delta), |superclass| {
            (
                size_delta + size_of::<Class>(),
                size_delta + superclass.instance_size(),
            )
        });

        let mut previous_end = 0;
        for (index, compiled) in self.ivars.iter_mut().enumerate() {
            let padding = compiled.relative_offset - previous_end;
            previous_end = match index {
                0 => compiled.compute_end(),
                _ => compiled.compute_end().max(previous_end),
            };
            let is_padded = has_tail_padding || padding >= compiled.ivar.align as isize;
            let limit = is_padded
                .then_some(MAX_ALIGN)
                .or_else(|| compiled.find_vector_size());
            let Some(limit) = limit.filter(|_| !compiled.ivar.name.is_empty()) else {
                continue;
            };
            let distance_to_end = size_delta.wrapping_sub_signed(compiled.relative_offset);
            let mut align = distance_to_end.isolate_lowest_one().min(limit);
            while align > 1 && min_size.next_multiple_of(align) > max_size {
                align /= 2;
            }
            compiled.ivar.align = compiled.ivar.align.max(align);
        }
    }
}
