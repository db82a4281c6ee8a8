//! A call tracer built from method wrappers, which are removed by reverting their patch.
//!
//! Run it with `cargo run --example tracer`.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::fmt::Debug;
use std::sync::mpsc::{self, Sender};

use hotsend::{Arguments, Class, Message, Patch, Result, Returned};

static FIBONACCI: Message<u32, u64> = Message::new("fibonacci:");
static ADD: Message<(u64, u64), u64> = Message::new("add:to:");

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Adds to `patch` a wrapper that logs each call of one method, whatever its signature.
fn add_tracing_wrapper<A, R>(
    patch: Patch,
    class: Class,
    message: &Message<A, R>,
    log: Sender<String>,
) -> Patch
where
    A: for<'a> Arguments<Refs<'a>: Debug>,
    R: Returned + Debug,
{
    let sel = message.sel();
    patch.wrap(class, message, move |this, next, arguments| {
        let depth = DEPTH.replace(DEPTH.get() + 1);
        let indent = "  ".repeat(depth);
        let _ = log.send(format!("{indent}-[{} {sel}] {arguments:?}", this.class()));
        let result: Result<R> = next.call(arguments);
        let _ = log.send(format!("{indent}= {result:?}"));
        DEPTH.set(depth);
        result
    })
}

fn main() -> Result<()> {
    let maths = Class::define::<()>("Maths")
        .method(&ADD, |_, (left, right)| left + right)
        .method(&FIBONACCI, |this, n| match n {
            0 | 1 => Ok(n.into()),
            _ => this.send(
                &ADD,
                (this.send(&FIBONACCI, n - 1)?, this.send(&FIBONACCI, n - 2)?),
            ),
        })
        .register()?;
    let object = maths.create(())?;

    let (log, lines) = mpsc::channel();
    let tracing = add_tracing_wrapper(Patch::new(), *maths, &FIBONACCI, log.clone());
    let tracing = add_tracing_wrapper(tracing, *maths, &ADD, log).commit()?;
    object.send(&FIBONACCI, 3)?;
    tracing.revert();
    object.send(&FIBONACCI, 20)?;

    // The channel closes because reverting dropped the wrappers.
    let calls = lines.iter().inspect(|line| println!("{line}")).count() / 2;
    assert_eq!(calls, 7);
    Ok(())
}
