//! Builds the C libraries with a nested Cargo, and lists the files of a prefix for embedding.
//!
//! Stable Cargo cannot depend on a `cdylib`, and `cargo install` installs none.

use std::error::Error;
use std::ffi::OsString;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use walkdir::WalkDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// For each library: its package, its Cargo artifact, and its path relative to the prefix.
const LIBRARIES: &[(&str, &str, &str)] = &[
    ("hotsend-objc", "libobjc.so", "lib/libobjc.so.4.6"),
    (
        "hotsend-foundation",
        "libfoundation.so",
        "lib/libhotsend.so",
    ),
    (
        "hotsend-bench-host",
        "libbench_host.so",
        "libexec/bench-host.so",
    ),
];

fn main() -> Result<()> {
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let workspace = package.parent().ok_or("sdk/ is outside its workspace")?;
    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    for input in [
        "src",
        "lib",
        "benches/host",
        "include",
        "build.rs",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    println!("cargo::rerun-if-env-changed=HOTSEND_ONE_STRIPE");

    let mut files = Vec::new();
    for &(package, artifact, relative_path) in LIBRARIES {
        // Copy the artifact, because a build with other flags overwrites it.
        let copy = output_directory.join(package);
        fs::copy(
            build_package(workspace, &output_directory, package)?.join(artifact),
            &copy,
        )?;
        files.push((PathBuf::from(relative_path), copy));
    }
    for entry in WalkDir::new(workspace.join("include")).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            files.push((path.strip_prefix(workspace)?.to_owned(), path));
        }
    }
    Ok(fs::write(
        output_directory.join("files.rs"),
        generate_embedded_source(&files)?,
    )?)
}

/// Builds `package_name` with the outer build's target, profile and `RUSTFLAGS`, and returns the
/// directory of its artifacts.
fn build_package(workspace: &Path, output_directory: &Path, package: &str) -> Result<PathBuf> {
    // The outer Cargo has locked its target directory. `check`, `clippy` and `test` each have their
    // own `OUT_DIR`, so they share a sibling of `build/`. The Makefile builds there too.
    let build_directory = output_directory
        .ancestors()
        .find(|dir| dir.ends_with("build"));
    let target_dir = build_directory
        .unwrap_or(output_directory)
        .with_file_name("runtime");
    // `PROFILE` names only the built-in ancestor of a custom profile, whose own name is that of
    // its directory.
    let profile_directory = build_directory
        .and_then(Path::parent)
        .and_then(Path::file_name);
    let profile = profile_directory.map_or(env::var("PROFILE")?.into(), OsString::from);
    let target = env::var("TARGET")?;

    let status = Command::new(env::var("CARGO")?)
        .current_dir(workspace)
        .args(["build", "--locked", "--package", package])
        .args(["--target", &target])
        .arg("--profile")
        .arg(if profile == "debug" {
            "dev".as_ref()
        } else {
            &*profile
        })
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        // Under `cargo clippy` this is clippy-driver, which would force a rebuild.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    if !status.success() {
        return Err(format!("building {package} failed ({status})").into());
    }
    Ok(target_dir.join(target).join(profile))
}

/// Returns Rust source that defines `FILES` and `DIGEST`. Each entry of `files` is a path relative
/// to the prefix and the path of the file to embed.
fn generate_embedded_source(files: &[(PathBuf, PathBuf)]) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    let mut source = String::from("static FILES: &[(&str, &[u8])] = &[\n");
    for (relative_path, path) in files {
        (relative_path, fs::read(path)?).hash(&mut hasher);
        writeln!(source, "    ({relative_path:?}, include_bytes!({path:?})),")?;
    }
    writeln!(source, "];\nconst DIGEST: u64 = {};", hasher.finish())?;
    Ok(source)
}
