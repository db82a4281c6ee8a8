//! Exports the program's runtime to its plug-in.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic,-soname,libobjc.so.4.6");
}
