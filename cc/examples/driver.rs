//! Runs `driver CLANG ARGS...` through the optimizer, with intermediate files in `TMPDIR`.
//!
//! Tests under an emulator use this program, because they cannot load the host's `libLLVM`.

use std::env;
use std::error::Error;
use std::process::ExitCode;

use hotsend_cc::driver::{Clang, Driver};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut args = env::args_os().skip(1);
    let driver = Driver {
        clang: &Clang::new(args.next().ok_or("usage: driver CLANG ARGS...")?),
        temp_directory: &env::temp_dir(),
        diagnostics: None,
    };
    let status = driver.create_plan(args.collect())?.execute()?;
    Ok(u8::from(!status.success()).into())
}
