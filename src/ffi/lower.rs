//! Lowers encoded types to libffi types.
//!
//! libffi does not support unions, arrays, bit-fields or 128-bit integers. A calling convention
//! depends only on which bytes of an aggregate are floating-point, so each aggregate is described
//! as a sequence of scalars with the aggregate's alignment.

use std::ops::Range;
use std::ptr;

use bumpalo::Bump;

use super::library::{Cif, FfiType, TypeCode, load_library};
use super::{CallInterface, Error, SizeMismatch, Slot};
use crate::encoding::{Float, Kind, Type};

const IS_X86: bool = cfg!(target_arch = "x86_64");
/// No convention passes a larger record in registers.
const MAX_IN_REGISTERS: usize = if IS_X86 { 16 } else { 64 };

/// A signature lowered to libffi types.
pub struct LoweredSignature {
    pub cif: Cif,
    /// The location of each libffi argument in a frame.
    pub parts: Box<[ArgumentPart]>,
    pub returns_in_memory: bool,
    /// Owns the types that `cif` points to.
    _arena: Bump,
}

// SAFETY: `_arena` is not accessed after construction, and libffi only reads the types in it.
unsafe impl Sync for LoweredSignature {}

pub struct ArgumentPart {
    pub offset: usize,
    pub size: usize,
}

/// A libffi scalar type, or a struct of such types.
#[derive(Clone)]
struct LoweredType {
    code: TypeCode,
    size: usize,
    align: usize,
    elements: Vec<LoweredType>,
}

impl LoweredSignature {
    pub fn new(interface: &CallInterface) -> Result<LoweredSignature, Error> {
        let library = load_library()?;
        let result = LoweredType::from_slot(&interface.result, true)?;
        let returns_in_memory = IS_X86 && result.code == TypeCode::Struct && result.size > 16;
        let mut registers = RegisterUsage {
            integer: returns_in_memory.into(),
            float: 0,
        };
        let (arena, mut parts, mut types) = (Bump::new(), Vec::new(), Vec::new());
        // An empty struct has size zero in C, and is not passed.
        let slots = interface.arguments.iter().enumerate();
        for (index, slot) in slots.filter(|(_, slot)| slot.size > 0) {
            if slot.mismatch == Some(SizeMismatch::Ambiguous) {
                return Err(Error::AmbiguousLayout {
                    types: interface.types.into(),
                    index,
                    encoding: slot.encoding.clone(),
                    size: slot.size,
                });
            }
            let mut offset = slot.offset;
            let argument_type = LoweredType::from_slot(slot, false)?;
            if !IS_X86 && registers.allocate_aarch64(&argument_type) {
                parts.push(ArgumentPart { offset, size: 0 });
                types.push(LoweredType::new_integer(8, false).allocate_in(&arena));
            }
            for lowered_type in registers.allocate_and_split(argument_type) {
                let size = lowered_type.size.min(slot.offset + slot.size - offset);
                parts.push(ArgumentPart { offset, size });
                types.push(lowered_type.allocate_in(&arena));
                offset += size;
            }
        }
        let (result, types) = (result.allocate_in(&arena), arena.alloc_slice_copy(&types));
        Ok(LoweredSignature {
            // SAFETY: the types are in `arena`, which is stored with the result.
            cif: unsafe { library.prepare_cif(result, types) }?,
            parts: parts.into(),
            returns_in_memory,
            _arena: arena,
        })
    }
}

/// The numbers of argument registers in use.
struct RegisterUsage {
    integer: usize,
    float: usize,
}

impl RegisterUsage {
    /// Allocates aarch64 registers for an argument. Returns `true` if a padding argument must
    /// precede it: a 16-byte-aligned value starts in an even register, which libffi 3.4 ignores.
    fn allocate_aarch64(&mut self, lowered_type: &LoweredType) -> bool {
        let is_floating =
            |member: &LoweredType| member.is_float() || member.code == TypeCode::LongDouble;
        let members = &lowered_type.elements;
        if is_floating(lowered_type)
            || (1..=4).contains(&members.len()) && members.iter().all(is_floating)
        {
            return false;
        }
        // An argument larger than 16 bytes is passed by address.
        let words = if lowered_type.size <= 16 {
            lowered_type.size.div_ceil(8)
        } else {
            1
        };
        let needs_padding =
            words == 2 && lowered_type.align == 16 && self.integer < 8 && self.integer % 2 == 1;
        self.integer += words + usize::from(needs_padding);
        needs_padding
    }

    /// Allocates x86-64 registers for an argument, and returns the libffi arguments to pass for it.
    /// A struct in registers is split into words, because libffi 3.4 overwrites `xmm0` for one that
    /// starts in the last integer register.
    fn allocate_and_split(&mut self, lowered_type: LoweredType) -> Vec<LoweredType> {
        let is_large = |candidate: &LoweredType| candidate.size > 16;
        let is_in_memory = is_large(&lowered_type) || lowered_type.elements.iter().any(is_large);
        if !IS_X86 || is_in_memory || lowered_type.code == TypeCode::LongDouble {
            return vec![lowered_type];
        }
        let words = match &lowered_type.elements[..] {
            [] => vec![lowered_type.clone()],
            elements => (elements.chunks(8 / elements[0].size))
                .map(|word| match word.iter().all(LoweredType::is_float) {
                    true => LoweredType::new_scalar(TypeCode::Double, 8),
                    false => LoweredType::new_integer(8, false),
                })
                .collect(),
        };
        let floats = words.iter().filter(|word| word.is_float()).count();
        let (integer, float) = (self.integer + words.len() - floats, self.float + floats);
        if integer > 6 || float > 8 {
            return vec![lowered_type];
        }
        *self = RegisterUsage { integer, float };
        words
    }
}

impl LoweredType {
    fn new_scalar(code: TypeCode, size: usize) -> LoweredType {
        LoweredType {
            code,
            size,
            align: size,
            elements: Vec::new(),
        }
    }

    fn new_integer(size: usize, signed: bool) -> LoweredType {
        let (unsigned_code, signed_code) = match size {
            1 => (TypeCode::U8, TypeCode::I8),
            2 => (TypeCode::U16, TypeCode::I16),
            4 => (TypeCode::U32, TypeCode::I32),
            _ => (TypeCode::U64, TypeCode::U64),
        };
        LoweredType::new_scalar(if signed { signed_code } else { unsigned_code }, size)
    }

    /// Returns a struct that x86-64 passes and returns in memory.
    fn new_large_struct() -> LoweredType {
        LoweredType {
            code: TypeCode::Struct,
            size: 64,
            align: 8,
            elements: vec![LoweredType::new_integer(8, false); 8],
        }
    }

    /// Lowers a record argument whose size differs from that of its encoding. Returns `None` if it
    /// is passed like the encoded type.
    fn from_resized_record(slot: &Slot) -> Option<LoweredType> {
        let (size, align, elements) = match slot.mismatch? {
            // libffi passes a struct of any size in memory if it has such a member.
            SizeMismatch::Unclassified if IS_X86 => (slot.size, 8, vec![Self::new_large_struct()]),
            // The padding takes no register.
            SizeMismatch::OverAligned if IS_X86 => {
                (16, 16, Self::classify_aggregate(slot.ty, 8, 8).ok()?)
            }
            SizeMismatch::Unclassified | SizeMismatch::OverAligned => {
                (slot.size, 8, vec![Self::new_integer(8, false)])
            }
            _ => return None,
        };
        Some(LoweredType {
            code: TypeCode::Struct,
            size,
            align,
            elements,
        })
    }

    fn from_float(float: Float) -> LoweredType {
        match float {
            Float::Single => LoweredType::new_scalar(TypeCode::Float, 4),
            Float::Double => LoweredType::new_scalar(TypeCode::Double, 8),
            Float::LongDouble => LoweredType::new_scalar(TypeCode::LongDouble, 16),
        }
    }

    fn is_float(&self) -> bool {
        matches!(self.code, TypeCode::Float | TypeCode::Double)
    }

    fn from_slot(slot: &Slot, is_result: bool) -> Result<LoweredType, Error> {
        if let Some(lowered_type) = LoweredType::from_resized_record(slot) {
            return Ok(lowered_type);
        }
        let layout = slot.ty.layout().expect("the type of a slot has a layout");
        let (size, align) = (layout.size(), layout.align());
        let aggregate = |code, elements| LoweredType {
            code,
            size,
            align,
            elements,
        };
        Ok(match slot.kind {
            _ if size == 0 => LoweredType::new_scalar(TypeCode::Void, 1),
            _ if is_result && slot.may_be_wide_enum() => LoweredType::new_integer(8, true),
            Kind::Integer(integer) if size <= 8 => LoweredType::new_integer(size, integer.signed),
            Kind::Float(float) => LoweredType::from_float(float),
            Kind::Complex(part) if part.kind() == Kind::Float(Float::LongDouble) => aggregate(
                TypeCode::Complex,
                vec![LoweredType::from_float(Float::LongDouble)],
            ),
            Kind::Integer(_) | Kind::Record(_) | Kind::Array { .. } | Kind::Complex(_) => {
                match &LoweredType::classify_aggregate(slot.ty, size, align)?[..] {
                    // libffi passes the types in the next two arms in memory.
                    [] if is_result => LoweredType::new_large_struct(),
                    [] => LoweredType::from_float(Float::LongDouble),
                    // It is returned like a plain `long double`, which libffi mishandles for a
                    // struct.
                    [only] if only.code == TypeCode::LongDouble => only.clone(),
                    scalars => aggregate(TypeCode::Struct, scalars.into()),
                }
            }
            Kind::Vector(_) | Kind::Unknown => return Err(Error::Unsupported(slot.ty.to_string())),
            _ => LoweredType::new_integer(size, false),
        })
    }

    /// Returns scalars that the calling convention classifies like the aggregate `ty`. The result
    /// is empty for a 16-byte union that is passed in memory because it contains a `long double`.
    fn classify_aggregate(
        ty: Type<'_>,
        size: usize,
        align: usize,
    ) -> Result<Vec<LoweredType>, Error> {
        let unit = align.min(8);
        if size > MAX_IN_REGISTERS {
            // Above 32 bytes, libffi classifies by size alone.
            return Ok(vec![
                LoweredType::new_integer(unit, false);
                size.min(128) / unit
            ]);
        }
        let mut scalars = Vec::new();
        flatten_scalars(ty, 0, &mut scalars)?;
        let first = scalars.first().and_then(|(_, float)| *float);
        if let Some(lowered_type) = first.map(LoweredType::from_float)
            && scalars.iter().all(|(_, float)| *float == first)
        {
            return Ok(vec![lowered_type.clone(); size / lowered_type.size]);
        }
        let classify_unit = |start| {
            let overlaps = |bytes: &Range<usize>| bytes.start < start + unit && start < bytes.end;
            let is_float = scalars
                .iter()
                .all(|scalar| scalar.1.is_some() || !overlaps(&scalar.0));
            match unit {
                4 if IS_X86 && is_float => LoweredType::from_float(Float::Single),
                8 if IS_X86 && is_float => LoweredType::from_float(Float::Double),
                _ => LoweredType::new_integer(unit, false),
            }
        };
        let elements: Vec<_> = (0..size).step_by(unit).map(classify_unit).collect();
        let has_long_double = scalars
            .iter()
            .any(|scalar| scalar.1 == Some(Float::LongDouble));
        let is_in_memory = has_long_double && elements.iter().any(LoweredType::is_float);
        Ok(if is_in_memory { Vec::new() } else { elements })
    }

    fn allocate_in(self, arena: &Bump) -> &FfiType {
        let allocate = |element: LoweredType| ptr::from_ref(element.allocate_in(arena));
        let elements = Vec::from_iter(self.elements.into_iter().map(allocate).chain([ptr::null()]));
        arena.alloc(FfiType {
            size: self.size,
            align: self.align as u16,
            code: self.code,
            elements: arena.alloc_slice_copy(&elements).as_ptr(),
        })
    }
}

/// Appends the byte range and the float kind, if any, of each scalar in `ty` to `scalars`.
fn flatten_scalars(
    ty: Type<'_>,
    offset: usize,
    scalars: &mut Vec<(Range<usize>, Option<Float>)>,
) -> Result<(), Error> {
    let unsupported = || Error::Unsupported(ty.to_string());
    let size = |ty: Type<'_>| {
        ty.layout()
            .map(|layout| layout.size())
            .map_err(|_| unsupported())
    };
    let bytes = offset..offset + size(ty)?;
    match ty.kind() {
        _ if bytes.is_empty() => {}
        Kind::Array { element, .. } | Kind::Complex(element) => {
            for start in bytes.step_by(size(element)?) {
                flatten_scalars(element, start, scalars)?;
            }
        }
        Kind::Record(record) => {
            for field in record.fields().ok_or_else(unsupported)? {
                let start = offset + field.offset.ok_or_else(unsupported)?;
                match field.ty.kind() {
                    Kind::BitField(bits) if bits.width == 0 => {}
                    Kind::BitField(bits) => {
                        let end = (field.shift + bits.width).div_ceil(8);
                        scalars.push((start + field.shift / 8..start + end, None));
                    }
                    _ => flatten_scalars(field.ty, start, scalars)?,
                }
            }
        }
        Kind::Float(float) => scalars.push((bytes, Some(float))),
        Kind::Vector(_) => return Err(unsupported()),
        _ => scalars.push((bytes, None)),
    }
    Ok(())
}
