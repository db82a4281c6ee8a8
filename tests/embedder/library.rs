//! A library whose thread-locals exceed glibc's static reserve.

use std::cell::Cell;
use std::hint::black_box;

use hotsend::{Class, Message, Patch, autoreleasepool};

thread_local!(static BUFFER: Cell<[u8; 65536]> = const { Cell::new([0; _]) });

/// Returns the result of a patched method, 42.
#[unsafe(no_mangle)]
pub extern "C" fn send_patched_message() -> i64 {
    static VALUE: Message<(), i64> = Message::new("value");
    black_box(BUFFER.with(Cell::as_ptr));
    let send = || {
        let class = Class::define::<()>("Embedded")
            .method(&VALUE, |_, ()| 40)
            .register()?;
        let addend = black_box(2);
        Patch::new()
            .wrap(
                class,
                &VALUE,
                move |_, next, ()| Ok(next.call(())? + addend),
            )
            .commit()?;
        class.create(())?.send(&VALUE, ())
    };
    autoreleasepool(send).unwrap()
}
