//! Parses the compiler's unwind tables: the CIE for a function's personality, and the LSDA for its
//! action when one of its calls throws.

use std::ffi::{CStr, c_char};
use std::{io, ptr};

use super::unwinder::Frame;
use crate::diagnostics::abort_with_message;

// Pointer encodings (`DW_EH_PE_*`): a format in the low four bits, then modifiers.
const OMIT: u8 = 0xff;
const FORMAT: u8 = 0x0f;
const BASE: u8 = 0x70;
const PC_RELATIVE: u8 = 0x10;
const INDIRECT: u8 = 0x80;

/// A position in the unwind tables of a function on the stack. The tables have no declared length,
/// and are trusted like the function's code.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Cursor(*const u8);

impl Cursor {
    fn offset_by(self, bytes: isize) -> Cursor {
        Cursor(self.0.wrapping_offset(bytes))
    }

    /// Reads an integer.
    fn read_value<T: Copy>(&mut self) -> T {
        // SAFETY: callers read only fields that the table format specifies at this position.
        let value = unsafe { self.0.cast::<T>().read_unaligned() };
        *self = self.offset_by(size_of::<T>() as isize);
        value
    }

    fn read_uleb128(&mut self) -> usize {
        leb128::read::unsigned(self).unwrap_or_else(|_| abort_on_unknown_encoding()) as usize
    }

    fn read_sleb128(&mut self) -> isize {
        leb128::read::signed(self).unwrap_or_else(|_| abort_on_unknown_encoding()) as isize
    }

    fn read_encoded_integer(&mut self, encoding: u8) -> usize {
        match encoding & FORMAT {
            0x1 => self.read_uleb128(),
            0x3 => self.read_value::<u32>() as usize,
            0xb => self.read_value::<i32>() as usize,
            0x0 | 0x4 | 0xc => self.read_value(),
            _ => abort_on_unknown_encoding(),
        }
    }

    fn read_encoded_pointer(&mut self, encoding: u8) -> usize {
        let position = self.0.addr();
        let address = match (self.read_encoded_integer(encoding), encoding & BASE) {
            (0, _) => return 0,
            (address, 0) => address,
            (offset, PC_RELATIVE) => position.wrapping_add(offset),
            _ => abort_on_unknown_encoding(),
        };
        match encoding & INDIRECT {
            0 => address,
            _ => Cursor(ptr::with_exposed_provenance(address)).read_value(),
        }
    }
}

impl io::Read for Cursor {
    #[inline]
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.read_exact(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn read_exact(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        bytes.fill_with(|| self.read_value());
        Ok(())
    }
}

#[cold]
fn abort_on_unknown_encoding() -> ! {
    abort_with_message(
        "cannot unwind: an unwind table has an unknown pointer encoding or invalid LEB128",
    )
}

/// Returns the address of the personality routine of `frame`, zero if it has none, or `None` if its
/// tables are not in the format that GCC and LLVM emit.
pub fn find_personality(frame: Frame) -> Option<usize> {
    let fde = frame.find_fde();
    if fde.is_null() {
        return None;
    }
    // An FDE and a CIE both begin with a length and an offset or ID, of four bytes each.
    let cie_pointer = Cursor(fde).offset_by(4);
    let mut cie = cie_pointer.offset_by(8 - { cie_pointer }.read_value::<u32>() as isize);
    let version: u8 = cie.read_value();
    // SAFETY: the augmentation string follows the version.
    let augmentation = unsafe { CStr::from_ptr(cie.0.cast()) }.to_bytes();
    if !augmentation.contains(&b'P') {
        return Some(0);
    }
    if version != 1 || !augmentation.starts_with(b"zP") {
        return None;
    }
    cie = cie.offset_by(augmentation.len() as isize + 1);
    let (_code_alignment, _data_alignment) = (cie.read_uleb128(), cie.read_sleb128());
    let (_return_register, _length) = (cie.read_value::<u8>(), cie.read_uleb128());
    let encoding = cie.read_value();
    Some(cie.read_encoded_pointer(encoding))
}

/// The action that a frame takes for an exception.
pub enum Action<T> {
    Pass,
    Cleanup {
        landing_pad: usize,
    },
    Catch {
        landing_pad: usize,
        selector: usize,
        matched: T,
    },
}

/// Finds the first handler enclosing the frame's call site for which `matches` returns `Some`.
/// `matches` receives the handler's class name, or `None` for a catch-all.
///
/// # Safety
///
/// The type table of `frame` contains only C strings and null, as an Objective-C frame's does.
pub unsafe fn find_action<T>(
    frame: Frame,
    matches: impl Fn(Option<&CStr>) -> Option<T>,
) -> Action<T> {
    let mut cursor = Cursor(frame.lsda());
    if cursor.0.is_null() {
        return Action::Pass;
    }
    let landing_pad_base = match cursor.read_value() {
        OMIT => frame.function_start(),
        encoding => cursor.read_encoded_pointer(encoding),
    };
    let type_encoding = cursor.read_value();
    let distance = if type_encoding == OMIT {
        0
    } else {
        cursor.read_uleb128()
    };
    let types_end = cursor.offset_by(distance as isize);
    let type_size = if matches!(type_encoding & FORMAT, 0x3 | 0xb) {
        4
    } else {
        8
    };
    let (site_encoding, sites_length) = (cursor.read_value(), cursor.read_uleb128());
    let action_table = cursor.offset_by(sites_length as isize);

    // The compiler omits call sites that it assumes cannot throw, such as `super` lookups.
    let offset = frame
        .instruction_address()
        .wrapping_sub(frame.function_start());
    let (landing_pad, first_record) = loop {
        if cursor >= action_table {
            return Action::Pass;
        }
        let [start, length, landing_pad] =
            [(); 3].map(|()| cursor.read_encoded_integer(site_encoding));
        let first_record = cursor.read_uleb128();
        match landing_pad {
            _ if !(start..start + length).contains(&offset) => {}
            0 => return Action::Pass,
            _ => break (landing_pad_base + landing_pad, first_record),
        }
    };

    let mut has_cleanup = first_record == 0;
    let mut next = (!has_cleanup).then(|| action_table.offset_by(first_record as isize - 1));
    while let Some(mut record) = next {
        let selector = record.read_sleb128();
        let step = { record }.read_sleb128();
        next = (step != 0).then(|| record.offset_by(step));
        if selector <= 0 {
            has_cleanup = true;
            continue;
        }
        let name = types_end
            .offset_by(-selector * type_size)
            .read_encoded_pointer(type_encoding);
        let name = ptr::with_exposed_provenance::<c_char>(name);
        // SAFETY: the entries of the type table are C strings or null.
        if let Some(matched) = matches((!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })) {
            return Action::Catch {
                landing_pad,
                selector: selector as usize,
                matched,
            };
        }
    }
    if has_cleanup {
        Action::Cleanup { landing_pad }
    } else {
        Action::Pass
    }
}
