//! A Rust host that loads a fix written in Objective-C while another thread sends.
//!
//! Your project needs the linker flags from `Plugin`'s documentation in its `build.rs`.
//! Run this with `cargo run --example plugin_host`; it needs clang.

use std::ffi::CString;
use std::process::Command;
use std::{env, fs, thread};

use hotsend::{Class, Message, Plugin, autoreleasepool};

static NAME: Message<(), CString> = Message::new("name");
// SAFETY: `fix.m` has the only compiled method of this name, and it is safe on any thread.
static GREETING: Message<(), CString> = unsafe { Message::foreign("greeting") };

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let greeter = Class::define::<CString>("Greeter")
        .method(&NAME, |name, ()| (**name).clone())
        .method(&GREETING, |_, ()| CString::from(c"Helo"))
        .register()?
        .create(c"world".into())?;
    let greeting = || autoreleasepool(|| greeter.send(&GREETING, ()));

    let library = env::temp_dir().join(format!("hotsend-fix-{}.so", std::process::id()));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/plugin_host/fix.m");
    let flags = [
        "-fobjc-runtime=gnustep-2.0",
        "-fPIC",
        "-shared",
        source,
        "-o",
    ];
    assert!(
        Command::new("clang")
            .args(flags)
            .arg(&library)
            .status()?
            .success()
    );

    println!("before:   {:?}", greeting()?);
    let plugin = thread::scope(|scope| {
        let loader = scope.spawn(|| {
            // SAFETY: the library was compiled from `fix.m`.
            unsafe { Plugin::load(&library) }
        });
        while !loader.is_finished() {
            assert!([c"Helo", c"Hello, world"].contains(&&*greeting()?));
        }
        loader.join().expect("loading does not panic")
    })?;
    fs::remove_file(library)?;

    println!("fixed:    {:?}", greeting()?);
    assert_eq!(&*greeting()?, c"Hello, world");
    plugin.patch.revert();
    println!("reverted: {:?}", greeting()?);
    assert_eq!(&*greeting()?, c"Helo");
    Ok(())
}
