//! An ELF file's memory as it would be after loading at address zero.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::CStr;

use anyhow::{Context, Result, bail, ensure};
use elf::endian::LittleEndian;
use elf::segment::ProgramHeader;
use elf::{ElfBytes, abi};

/// The limit on bytes read, as a multiple of the file size. Overlapping or cyclic lists exceed it.
const READ_LIMIT_FACTOR: usize = 64;

pub struct Image<'a> {
    bytes: &'a [u8],
    elf: ElfBytes<'a, LittleEndian>,
    segments: Vec<ProgramHeader>,
    /// The words that the dynamic linker would write, by address.
    relocated: HashMap<u64, Pointer<'a>>,
    read_budget: Cell<usize>,
}

#[derive(Clone, Copy)]
pub enum Pointer<'a> {
    Local(u64),
    /// A pointer to a symbol defined in another file.
    Import(&'a str),
}

impl<'a> Image<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        ensure!(
            bytes.starts_with(&abi::ELFMAGIC),
            "the file is neither a source (.m or .mm) nor an ELF library or program"
        );
        let elf = ElfBytes::<LittleEndian>::minimal_parse(bytes);
        let elf = elf.context("the ELF file is malformed or truncated")?;
        ensure!(
            elf.ehdr.class == elf::file::Class::ELF64,
            "not a 64-bit ELF file"
        );
        let segments = elf.segments().into_iter().flatten();
        Ok(Self {
            bytes,
            segments: segments
                .filter(|segment| segment.p_type == abi::PT_LOAD)
                .collect(),
            relocated: read_relocations(&elf)?,
            read_budget: Cell::new(READ_LIMIT_FACTOR * bytes.len()),
            elf,
        })
    }

    /// Returns the address of each element of `section`, an array of `size`-byte structs.
    pub fn iter_section_entries(
        &self,
        section: &str,
        size: usize,
    ) -> Result<impl Iterator<Item = u64> + use<>> {
        let header = self.elf.section_header_by_name(section)?;
        let (start, length) = header.map_or((0, 0), |header| (header.sh_addr, header.sh_size));
        Ok((start..start.saturating_add(length)).step_by(size))
    }

    /// Returns the bytes from `address` to the end of its segment.
    fn read_segment_tail(&self, address: u64) -> Result<&'a [u8]> {
        let segment_tail = |segment: &ProgramHeader| {
            let contents = self.bytes.get(segment.p_offset as usize..)?;
            let contents = contents.get(..segment.p_filesz as usize)?;
            let offset = address.checked_sub(segment.p_vaddr)?;
            // The segment is zero-filled beyond `p_filesz`; empty lists are stored there.
            let rest = contents
                .get(offset as usize..)
                .filter(|tail| !tail.is_empty());
            (offset < segment.p_memsz).then(|| rest.unwrap_or(&[0; 8]))
        };
        let rest = self.segments.iter().find_map(segment_tail);
        rest.with_context(|| format!("malformed image: no segment contains address {address:#x}"))
    }

    fn consume_read_budget(&self, byte_count: usize) -> Result<()> {
        let remaining = self.read_budget.get().checked_sub(byte_count);
        let remaining = remaining
            .context("malformed image: cyclic or overlapping lists exceed the read limit")?;
        self.read_budget.set(remaining);
        Ok(())
    }

    fn read_array<const N: usize>(&self, address: u64) -> Result<[u8; N]> {
        self.consume_read_budget(N)?;
        let bytes = self.read_segment_tail(address)?.first_chunk().copied();
        bytes.context("malformed image: a metadata struct is truncated")
    }

    /// Reads the integer at byte `offset` of the struct at `base_address`.
    pub fn read_u32(&self, base_address: u64, offset: usize) -> Result<u32> {
        let address = base_address.wrapping_add(offset as u64);
        self.read_array(address).map(u32::from_le_bytes)
    }

    /// Reads the relocated pointer at byte `offset` of the struct at `base_address`.
    pub fn read_pointer(&self, base_address: u64, offset: usize) -> Result<Pointer<'a>> {
        let address = base_address.wrapping_add(offset as u64);
        let stored = Pointer::Local(u64::from_le_bytes(self.read_array(address)?));
        Ok(self.relocated.get(&address).copied().unwrap_or(stored))
    }

    /// Like [`Self::read_pointer`], but rejects imports. Returns `None` for a null pointer.
    pub fn read_local_pointer(&self, base_address: u64, offset: usize) -> Result<Option<u64>> {
        match self.read_pointer(base_address, offset)? {
            Pointer::Local(address) => Ok(Some(address).filter(|&address| address != 0)),
            Pointer::Import(name) => bail!("the image imports {name:?} from another file"),
        }
    }

    /// Returns the name of the imported symbol if `address` is the target of a copy relocation.
    pub fn find_copy_relocation(&self, address: u64) -> Option<&'a str> {
        match self.relocated.get(&address)? {
            Pointer::Import(name) => Some(name),
            Pointer::Local(_) => None,
        }
    }

    /// Reads the string that the field at `offset` points to. A null pointer reads as empty.
    pub fn read_string(&self, base_address: u64, offset: usize) -> Result<String> {
        let Some(address) = self.read_local_pointer(base_address, offset)? else {
            return Ok(String::new());
        };
        let string = CStr::from_bytes_until_nul(self.read_segment_tail(address)?);
        let string = string.context("malformed image: a string is not null-terminated")?;
        self.consume_read_budget(string.count_bytes())?;
        Ok(string.to_string_lossy().into_owned())
    }
}

fn read_relocations<'a>(elf: &ElfBytes<'a, LittleEndian>) -> Result<HashMap<u64, Pointer<'a>>> {
    let sections = elf
        .section_headers()
        .context("the ELF file has no section header table")?;
    let mut relocated = HashMap::new();
    let Some((symbols, names)) = elf.dynamic_symbol_table()? else {
        return Ok(relocated);
    };
    let is_dynamic = |flags| flags & u64::from(abi::SHF_ALLOC) != 0;
    for section in sections {
        if section.sh_type != abi::SHT_RELA || !is_dynamic(section.sh_flags) {
            continue;
        }
        for relocation in elf.section_data_as_relas(&section)? {
            let symbol = symbols.get(relocation.r_sym as usize)?;
            let name = names.get(symbol.st_name as usize)?;
            ensure!(
                name != "__objc_exec_class" || !symbol.is_undefined(),
                "the image was built for GCC's ABI; inspect its sources instead"
            );
            let is_copy = matches!(relocation.r_type, abi::R_X86_64_COPY | abi::R_AARCH64_COPY);
            let pointer = if is_copy || relocation.r_sym != 0 && symbol.is_undefined() {
                Pointer::Import(name)
            } else {
                Pointer::Local(symbol.st_value.wrapping_add_signed(relocation.r_addend))
            };
            relocated.insert(relocation.r_offset, pointer);
        }
    }
    Ok(relocated)
}
