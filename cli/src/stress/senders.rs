//! Compiles the library of the `optimized-sends` suite, as `hotsend cc` does.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hotsend_sdk::{Abi, Clang, Sdk, TemporaryDirectory};
use hotsend_stress::{GUARD_SYMBOL, SENDER_SOURCE};

/// The compiled library, which is removed on drop.
pub struct SenderLibrary {
    pub path: PathBuf,
    _directory: TemporaryDirectory,
}

impl SenderLibrary {
    pub fn compile() -> Result<Self> {
        let (clang, directory) = (Clang::select(None)?, TemporaryDirectory::new()?);
        let [source, path] = ["senders.m", "senders.so"].map(|name| directory.path().join(name));
        fs::write(&source, SENDER_SOURCE)?;
        let sdk = Sdk::unpack()?;
        let build = sdk.new_build().clang(clang.clone()).abi(Abi::Gnustep2_2);
        let build = build.optimizer(true).opt_level(2).source(source);
        build.link_shared_library(&path)?;
        // If the optimizer cannot use `clang`, the driver compiles without it.
        let is_optimized = fs::read(&path)?
            .windows(GUARD_SYMBOL.len())
            .any(|bytes| bytes == GUARD_SYMBOL.as_bytes());
        ensure!(
            is_optimized,
            "the optimizer cannot use {clang}; install clang 19 or later"
        );
        Ok(Self {
            path,
            _directory: directory,
        })
    }
}
