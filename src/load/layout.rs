//! Lays out a compiled class's ivars after the run-time end of its superclass.
//!
//! The compiler's spacing is preserved, because bit-field positions are compiled in.
//! The ivars move as one block, and only if the superclass has grown or an alignment requires it.
//!
//! The metadata does not identify bit-fields. One has the type, size and alignment of a plain
//! integer, and the offset of the byte that holds its first bit. So no individual ivar's offset
//! is known to be aligned, and a size is only an upper bound.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicI32;

use crate::class::{Class, Ivar, RuntimeLockGuard};
use crate::diagnostics::abort_with_message;
use crate::sync::Relaxed;

/// An ivar, and the variable from which compiled code reads its offset.
pub struct CompiledIvar {
    /// Its offset is not set yet.
    pub ivar: Ivar,
    /// The offset from the compile-time end of the superclass, padding included.
    /// It is negative for an ivar inside that padding.
    pub relative_offset: isize,
    pub offset_variable: &'static AtomicI32,
}

pub struct CompiledLayout {
    pub ivars: Vec<CompiledIvar>,
    /// The class's compile-time instance size minus that of its superclass.
    pub size_delta: usize,
}

/// The ivar layout that a compiler emitted for a class.
pub enum IvarLayout {
    Movable(CompiledLayout),
    /// The offsets are compiled in.
    Fixed {
        ivars: Vec<Ivar>,
        size: usize,
    },
}

impl IvarLayout {
    pub fn apply(self, writer: &mut RuntimeLockGuard, class: Class) {
        match self {
            Self::Movable(layout) => layout.apply(writer, class),
            Self::Fixed { ivars, size } => {
                ivars
                    .into_iter()
                    .for_each(|ivar| _ = writer.add_ivar_at_offset(class, ivar));
                writer.pad_instances(class, size);
            }
        }
    }
}

impl CompiledLayout {
    fn apply(mut self, writer: &mut RuntimeLockGuard, class: Class) {
        self.infer_declared_alignments(class.superclass());
        let base = class
            .superclass()
            .map_or(0, |superclass| self.compute_base_offset(superclass));
        let instance_size = base + self.size_delta;
        if i32::try_from(instance_size).is_err() {
            abort_with_message(format_args!(
                "an instance of {class} would have {instance_size} bytes, but ivar offsets must be \
                 below 2 GiB"
            ));
        }
        let end = base.wrapping_add_signed(self.compute_data_end());
        let named_ivars = self
            .ivars
            .iter()
            .filter(|compiled_ivar| !compiled_ivar.ivar.name.is_empty());
        let starts: Vec<isize> = named_ivars
            .map(|compiled_ivar| compiled_ivar.relative_offset)
            .collect();
        for CompiledIvar {
            mut ivar,
            relative_offset: relative,
            offset_variable: variable,
        } in self.ivars
        {
            let offset = base.wrapping_add_signed(relative);
            // ORDERING: Relaxed, because registering the class publishes the offset.
            variable.store(offset as i32, Relaxed);
            let size = ivar.size.min(end.saturating_sub(offset));
            let next = starts.get(starts.partition_point(|&start| start <= relative));
            let available_size = next.map_or(size, |next| next.abs_diff(relative));
            if let Some(types) = narrow_bit_field_type(&ivar, available_size) {
                ivar.types = types.into();
            }
            writer.add_ivar_at_offset(
                class,
                Ivar {
                    offset,
                    size,
                    ..ivar
                },
            );
        }
        writer.pad_instances(class, instance_size);
    }

    /// Returns an upper bound on the relative end offsets of the named ivars.
    fn compute_data_end(&self) -> isize {
        // The ivars are sorted by offset, so the last one bounds the rest.
        let mut end = self.size_delta as isize;
        for CompiledIvar {
            ivar,
            relative_offset: relative,
            ..
        } in self.ivars.iter().rev()
        {
            if !ivar.name.is_empty() {
                return end.min(relative + ivar.size as isize);
            }
            // Named bits can share the byte in which unnamed ones start.
            end = end.min(relative + 1);
        }
        self.ivars
            .first()
            .map_or(end, |compiled_ivar| compiled_ivar.relative_offset)
    }

    /// Returns the lowest base offset, at least the instance size of `superclass`, at which the
    /// ivars are aligned and do not overlap those of `superclass`.
    fn compute_base_offset(&self, superclass: Class) -> usize {
        let first = self
            .ivars
            .iter()
            .map(|compiled_ivar| compiled_ivar.relative_offset)
            .min()
            .unwrap_or(0);
        let size = superclass.instance_size();
        let min_base =
            if find_end_marker_offset(superclass) == Some(size.saturating_add_signed(first)) {
                size
            } else {
                size.max(superclass.ivars_end().saturating_add_signed(-first))
            };
        // The compiler padded the class to its largest alignment, so aligning its end aligns each ivar.
        let align = self
            .ivars
            .iter()
            .map(|compiled_ivar| compiled_ivar.ivar.align)
            .max()
            .unwrap_or(1);
        (min_base + self.size_delta).next_multiple_of(align) - self.size_delta
    }
}

/// Returns the widest integer type that fits in `available_size` bytes, if the type of `ivar` does
/// not. `ivar` is then a bit-field, and a write of its declared type would corrupt the next ivar.
fn narrow_bit_field_type(ivar: &Ivar, available_size: usize) -> Option<&'static CStr> {
    let by_size = match ivar.types.to_bytes() {
        _ if available_size >= ivar.size => return None,
        b"s" | b"i" | b"l" | b"q" | b"t" => [c"c", c"s", c"i", c"q"],
        b"S" | b"I" | b"L" | b"Q" | b"T" => [c"C", c"S", c"I", c"Q"],
        _ => return None,
    };
    by_size
        .get(available_size.checked_ilog2()? as usize)
        .copied()
}

/// Returns the exact end offset of an `@interface` that ends in a bit-field: clang adds a
/// `char : 0` marker there. An `@implementation` that ends in an unnamed `char` bit-field is
/// indistinguishable, so the caller uses the result only if the subclass was compiled to
/// start at that offset.
fn find_end_marker_offset(class: Class) -> Option<usize> {
    const CHAR: &CStr = if c_char::MIN != 0 { c"c" } else { c"C" };
    let ivars: Vec<_> = class.find_nearest_class_with_ivars()?.ivars().collect();
    let marker = ivars
        .last()
        .filter(|ivar| ivar.name.is_empty() && ivar.types() == CHAR)?;
    let precedes_marker = |ivar: &&Ivar| ivar.name.is_empty() || ivar.offset < marker.offset;
    ivars.iter().all(precedes_marker).then_some(marker.offset)
}
