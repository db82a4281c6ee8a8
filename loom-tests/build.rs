//! Sets `cfg(loom)` for this crate alone, so that a plain `cargo test` runs the models.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg=loom");
    // The runtime's source tests `hotsend` features, all of which are disabled here.
    println!("cargo::rustc-check-cfg=cfg(feature, values(any()))");
}
