//! Configuration flags, and linker options for this crate's own tests and examples.

use std::env;
use std::path::Path;

fn enables_branch_targets(flag: &str) -> bool {
    flag.ends_with("cf-protection=branch")
        || flag.ends_with("cf-protection=full")
        || flag.contains("branch-protection=") && flag.contains("bti")
}

fn main() {
    // Reduces every striped lock to one stripe. A cfg in `RUSTFLAGS` would rebuild every dependency.
    println!("cargo::rerun-if-env-changed=HOTSEND_ONE_STRIPE");
    if env::var_os("HOTSEND_ONE_STRIPE").is_some() {
        println!("cargo::rustc-cfg=hotsend_one_stripe");
    }

    // These flags make rustc mark its objects for IBT or BTI, and the assembly is in those objects.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if flags.split('\x1f').any(enables_branch_targets) {
        println!("cargo::rustc-cfg=hotsend_branch_targets");
    }

    // Tests and examples export the runtime to the plug-ins that they load, as any host must.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // The packaged crate has no tests, and Cargo rejects link arguments for missing targets.
        for targets in ["tests", "examples"]
            .into_iter()
            .filter(|directory| Path::new(directory).exists())
        {
            println!("cargo::rustc-link-arg-{targets}=-Wl,--export-dynamic,-soname,libobjc.so.4.6");
        }
    }
}
