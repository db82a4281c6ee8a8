//! The runtime plus the Rust send loops that `benches/workloads/language.m` measures.
//!
//! A typed send is inlined into its caller, which must therefore be linked with the runtime. This
//! library replaces `libobjc`, so that the loops are timed like every other workload.

use std::ffi::c_void;
use std::hint::black_box;
use std::sync::LazyLock;

use hotsend::{Class, Defined, Message, Object, Patch, Result};

/// Sends `next` to `counter` `count` times. Returns the final value, or -1 if a send fails.
fn run_send_loop(counter: &Object, next: &Message<i64, i64>, count: i64) -> i64 {
    let result = (0..count).try_fold(0, |n, _| counter.send(next, n));
    result.unwrap_or(-1)
}

static NEXT: Message<i64, i64> = Message::new("next:");

/// Runs the send loop on a new instance of `class`, which is defined in Rust.
fn run_send_loop_on_new_instance(class: &Result<Defined<()>>, count: i64) -> i64 {
    let class = class
        .as_ref()
        .expect("the class name is not already registered");
    let counter = class.create(()).expect("the class has no initializer");
    run_send_loop(counter.object(), &NEXT, count)
}

fn define_function_class(name: &str) -> Result<Defined<()>> {
    Class::define(name).method(&NEXT, |_, n| n + 1).register()
}

/// Sends to a Rust method that captures nothing.
#[unsafe(no_mangle)]
pub extern "C" fn bench_send_to_function(count: i64) -> i64 {
    static CLASS: LazyLock<Result<Defined<()>>> =
        LazyLock::new(|| define_function_class("Function"));
    run_send_loop_on_new_instance(&CLASS, count)
}

/// Sends to a closure that captures a value.
#[unsafe(no_mangle)]
pub extern "C" fn bench_send_to_closure(count: i64) -> i64 {
    static CLASS: LazyLock<Result<Defined<()>>> = LazyLock::new(|| {
        let step: i64 = black_box(1);
        let class = Class::define("Closure").method(&NEXT, move |_, n| n + step);
        class.register()
    });
    run_send_loop_on_new_instance(&CLASS, count)
}

/// Sends to the method that captures nothing, through a wrapper.
#[unsafe(no_mangle)]
pub extern "C" fn bench_send_to_wrapper(count: i64) -> i64 {
    static CLASS: LazyLock<Result<Defined<()>>> = LazyLock::new(|| {
        let class = define_function_class("Wrapped")?;
        let patch = Patch::new().wrap(class, &NEXT, |_, next, n| next.call(n));
        patch.commit()?.keep();
        Ok(class)
    });
    run_send_loop_on_new_instance(&CLASS, count)
}

/// Sends to a compiled method.
///
/// # Safety
///
/// `counter` must point to a `Counter` instance that stays allocated during this call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bench_send_to_compiled(counter: *mut c_void, count: i64) -> i64 {
    // SAFETY: `-[Counter next:]` takes and returns an `i64`, and only adds one to its argument.
    static NEXT: Message<i64, i64> = unsafe { Message::foreign("next:") };
    // SAFETY: the caller guarantees that `counter` stays allocated during this call.
    let counter = unsafe { Object::from_ptr(counter) };
    counter.map_or(-1, |counter| run_send_loop(counter, &NEXT, count))
}
