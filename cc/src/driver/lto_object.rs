//! The object files of `-flto`, which hold a source's bitcode from before and after the optimizer.
//!
//! LLVM's bitcode wrapper header stores the offset and size of the optimized module, so any linker
//! and archiver reads the file as an ordinary LTO object. The driver links the unoptimized modules.
//!
//! ```text
//! wrapper header | optimized module | MARKER | optimization level | unoptimized module
//! ```

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::OptLevel;

const WRAPPER_MAGIC: u32 = 0x0b17_c0de;
/// Five little-endian words: the magic, a version, the offset, the size and a CPU type.
const HEADER_SIZE: usize = 20;
/// With the level, its length keeps the file size a multiple of 4, which LLVM requires.
const MARKER: &[u8; 15] = b"hotsend-lto-v1\0";
const LEVELS: [OptLevel; 5] = [
    OptLevel::O1,
    OptLevel::O2,
    OptLevel::O3,
    OptLevel::Os,
    OptLevel::Oz,
];

/// A module that has not been optimized, and the level to optimize it at.
#[derive(Clone, Debug)]
pub struct Unit {
    pub bitcode: Vec<u8>,
    pub opt_level: OptLevel,
}

/// Returns the contents of an object file, or `None` if the format cannot represent the inputs.
pub fn encode_object(optimized: &[u8], unit: &Unit) -> Option<Vec<u8>> {
    let level_index = LEVELS.iter().position(|&level| level == unit.opt_level)?;
    let size = optimized.len().try_into().ok()?;
    let header = [WRAPPER_MAGIC, 0, HEADER_SIZE as u32, size, 0].map(u32::to_le_bytes);
    let level = [level_index as u8];
    let parts = [
        header.as_flattened(),
        optimized,
        MARKER,
        &level,
        &unit.bitcode,
    ];
    Some(parts.concat())
}

/// Returns the unoptimized module in the file at `path`, or `None` for any other kind of file.
pub fn read_unit(path: &Path) -> Option<Unit> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let (mut file, mut header) = (File::open(path).ok()?, [[0; 4]; HEADER_SIZE / 4]);
    file.read_exact(header.as_flattened_mut()).ok()?;
    let [WRAPPER_MAGIC, _, _, size, _] = header.map(u32::from_le_bytes) else {
        return None;
    };
    let mut body = Vec::new();
    file.read_to_end(&mut body).ok()?;
    let trailer = body.get(size as usize..)?.strip_prefix(MARKER)?;
    let (&level_index, bitcode) = trailer.split_first()?;
    Some(Unit {
        bitcode: bitcode.into(),
        opt_level: *LEVELS.get(usize::from(level_index))?,
    })
}
