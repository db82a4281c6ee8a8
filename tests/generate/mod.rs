//! Test programs generated from a seed. Their fixed parts are in `tests/objc/generated/`.

mod encodings;
mod invocations;
mod ivars;
mod signatures;
mod types;

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::Result;

/// Writes the programs and their parts in `dir`, and returns the programs.
pub fn write_programs(dir: &Path) -> Result<Vec<PathBuf>> {
    let seed = match env::var("HOTSEND_SEED") {
        Ok(value) => value
            .parse()
            .map_err(|cause| format!("HOTSEND_SEED: {cause}"))?,
        Err(_) => 1,
    };
    fs::create_dir_all(dir)?;
    let write = |name: &str, source: String| {
        let path = dir.join(name);
        fs::write(&path, source).map(|()| path)
    };

    let ivars = ivars::generate_sources(seed);
    write("ivars_library.m", ivars.library)?;
    write("ivars_oracle.m", ivars.oracle)?;
    let mut programs = vec![
        write("ivars.m", ivars.program)?,
        write("invocations.m", invocations::generate_program(seed))?,
        write("encodings.m", encodings::generate_program(seed))?,
    ];
    for size in signatures::detect_vector_sizes() {
        let program = signatures::generate_program(seed ^ (size as u64) << 32, size);
        programs.push(write(&format!("signatures_{}.m", size * 8), program)?);
    }
    Ok(programs)
}
