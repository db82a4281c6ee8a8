//! Loads `plugin.m` from the path in its first argument, and prints the result of sending it each
//! of the other arguments.

use std::env;

use hotsend::{Class, Error, Message, Plugin, Result, autoreleasepool};

static FAIL: Message = Message::new("fail");

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let receiver = Class::define::<()>("Receiver")
        .method(&FAIL, |_, ()| Err(Error::other("failure in Rust")))
        .register()?
        .create(())?;
    // SAFETY: the plug-in is built from `plugin.m`, which is sound.
    unsafe { Plugin::load(arguments.next().unwrap_or_default()) }?;
    for selector in arguments {
        // SAFETY: each method of the plug-in has this signature.
        let message: Message<(), i32> = unsafe { Message::foreign(selector.leak()) };
        match autoreleasepool(|| receiver.send(&message, ())) {
            Ok(result) => println!("{result}"),
            Err(error) => println!("has exception: {}", error.exception().is_some()),
        }
    }
    Ok(())
}
