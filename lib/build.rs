//! Linker options of the shared libraries.
//!
//! Do not add `-Bsymbolic`: a non-PIE executable has a copy relocation for each hook variable that
//! it sets, and the library would keep reading its own definition instead of that copy.

fn main() {
    let soname = match env!("CARGO_PKG_NAME") {
        // The `DT_NEEDED` name in programs linked against libobjc2.
        "hotsend-objc" => "-soname,libobjc.so.4.6",
        _ => "-soname,libhotsend.so",
    };
    for option in [
        soname,
        // Classes, selectors and thread-exit destructors outlive any `dlclose`.
        "-z,nodelete",
        // glibc registers a thread-local's destructor under the loader lock, so a new thread's
        // first message would wait for another thread's `dlopen`. std refers to the function
        // weakly; renamed, the reference is null and std uses a pthread key instead.
        "--wrap=__cxa_thread_atexit_impl",
    ] {
        println!("cargo::rustc-link-arg-cdylib=-Wl,{option}");
    }
    // Rust code and our assembly return only to their callers, but stable rustc does not say so. An
    // unmarked library disables the shadow stack of the whole process, or fails to load.
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,shstk");
    }
    println!("cargo::rerun-if-changed=../build.rs");
}
