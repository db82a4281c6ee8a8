//! `hotsend inspect`: lists the classes of a source file or a library without running its code.

mod diagram;
mod image;
#[path = "../../src/abi/layout.rs"]
mod layout;
mod metadata;
mod text;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use hotsend_sdk::{Language, Sdk, TemporaryDirectory};

use crate::{compile, input_file};
use image::Image;
use metadata::ImageMetadata;

const MAX_IMAGE_MIB: u64 = 1024;

#[derive(clap::Args)]
pub struct Args {
    /// Sources, or one library or program that clang built for gnustep-2 (at most 1024 MiB)
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    options: compile::Options,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Each class, category and protocol, with its members
    #[default]
    Text,
    /// The same information as JSON
    Json,
    /// A diagram of the isa and superclass pointers
    Svg,
}

pub fn run_inspect(args: &Args) -> Result<ExitCode> {
    let name = args.files[0].display();
    let bytes = read_or_build_image(args)?;
    let metadata = Image::new(&bytes).and_then(|image| ImageMetadata::from_image(&image));
    let metadata = metadata.with_context(|| format!("cannot inspect {name}"))?;
    let output = match args.format {
        Format::Text => text::render_text(&metadata),
        Format::Json => serde_json::to_string_pretty(&metadata)? + "\n",
        Format::Svg => diagram::render_svg(&metadata, &Sdk::unpack()?)?,
    };
    io::stdout().write_all(output.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the contents of the input if it is one linked file, or else of a shared library built
/// from the inputs.
fn read_or_build_image(args: &Args) -> Result<Vec<u8>> {
    if let [file] = &args.files[..]
        && Language::from_path(file).is_none()
        && file.extension() != Some("o".as_ref())
    {
        return input_file::read_file(file, MAX_IMAGE_MIB)
            .with_context(|| format!("cannot read {}", file.display()));
    }
    let (sdk, dir) = (Sdk::unpack()?, TemporaryDirectory::new()?);
    let library = dir.path().join("library.so");
    let build = args.options.create_build(&sdk)?;
    let link = args
        .options
        .compile_sources(build, &args.files, dir.path())?;
    compile::report_diagnostics(
        link.link_shared_library(&library),
        "the sources do not link",
    )?;
    Ok(fs::read(library)?)
}
