//! Exceptions on the system unwinder, interoperable with compiled code.
//!
//! An in-flight exception is one of:
//!
//! - *native*: an [`Exception`](throw::Exception) thrown by this runtime;
//! - a *C++ wrapper*: the C++ exception that replaces a native one before it reaches a C++ or
//!   Objective-C++ handler, because such handlers call the C++ runtime directly;
//! - *foreign*: any other C++ exception, a Rust panic, or the forced unwinding that terminates a
//!   thread.
//!
//! The first two contain an object, and every frame handles them identically.
//!
//! This module takes no lock and has no thread-local destructor (P5, P7).

#![cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
))]

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod cpu;
mod cxx;
pub mod handler;
pub mod hooks;
mod lsda;
mod panic_abort;
mod personality;
pub mod thread_exit;
pub mod throw;
mod thrown;
pub mod type_info;
pub mod unwinder;

use std::mem::{ManuallyDrop, MaybeUninit};

use crate::class::{Id, Imp};
use unwinder::Header;

/// Throws `object` to the nearest [`catch`] or compiled handler. If there is
/// none, calls the uncaught-exception handler and aborts.
///
/// Destructors run during unwinding, but `std::thread::panicking` is false in them. Unwinding into
/// `catch_unwind` or an `extern "C"` function aborts the process.
///
/// # Safety
///
/// `object` is nil, tagged or a live object.
#[inline]
pub unsafe fn throw(object: Id) -> ! {
    // SAFETY: `object` is nil, tagged or a live object.
    unsafe { throw::throw(object) };
    unreachable!("`throw::throw` returned")
}

/// An exception that [`catch`] has caught. Dropping it completes its handling.
pub struct Caught(Header);

impl Caught {
    #[cold]
    #[inline(never)]
    fn new(header: Header) -> Caught {
        if !throw::is_native(header) && header.is_forced() {
            thread_exit::resume_thread_exit(header);
        }
        cxx::Exception::from_header(header).inspect(|exception| exception.decrement_uncaught());
        Caught(header)
    }

    /// Counts the exception as in flight again in this thread's C++ runtime state.
    fn restore_in_flight(&self) -> Header {
        cxx::Exception::from_header(self.0).inspect(|exception| exception.increment_uncaught());
        self.0
    }

    /// Returns the thrown object, which `self` keeps allocated, or `None` for a foreign exception.
    pub fn get_object(&self) -> Option<Id> {
        throw::get_thrown_object(self.0)
    }

    /// Returns `true` if the exception was thrown by a C++ runtime.
    pub fn is_cxx(&self) -> bool {
        cxx::Exception::from_header(self.0).is_some()
    }

    /// Rethrows the exception.
    pub fn rethrow(self) -> ! {
        throw::resume_foreign_exception(ManuallyDrop::new(self).restore_in_flight())
    }
}

impl Drop for Caught {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        handler::begin_catch(self.restore_in_flight());
        handler::end_catch();
    }
}

/// Calls `body`, and returns any exception as an error.
///
/// Panics and thread exits propagate. If nothing is thrown, the overhead is two calls.
#[inline]
pub fn catch<T, F: FnOnce() -> T>(body: F) -> Result<T, Caught> {
    catch_header(body).map_err(Caught::new)
}

/// Like [`catch`], but the exception remains in flight, and may be a thread exit.
#[inline]
fn catch_header<T, F: FnOnce() -> T>(body: F) -> Result<T, Header> {
    struct Call<T, F> {
        body: ManuallyDrop<F>,
        result: MaybeUninit<T>,
    }

    unsafe extern "C-unwind" fn call_body<T, F: FnOnce() -> T>(call: *mut Call<T, F>, _: usize) {
        // SAFETY: `catch` passes its own `Call`, once, and nothing else takes or drops the closure.
        unsafe {
            (*call)
                .result
                .write(ManuallyDrop::take(&mut (*call).body)())
        };
    }

    let mut call = Call::<T, F> {
        body: ManuallyDrop::new(body),
        result: MaybeUninit::uninit(),
    };
    // SAFETY: `call_body` receives a `Call<T, F>`, and initializes the result unless it throws.
    unsafe {
        catch_header_of_call(
            Imp::from_function(call_body::<T, F> as *const ()),
            0,
            |imp, second_argument| {
                imp.cast::<unsafe extern "C-unwind" fn(*mut Call<T, F>, usize)>()(
                    &raw mut call,
                    second_argument,
                );
                MaybeUninit::new(())
            },
        )?;
        Ok(call.result.assume_init())
    }
}

/// The function that the catching frame calls, and the exception that it caught.
struct CatchContext {
    imp: Imp,
    /// The second argument of that call.
    argument: usize,
    caught: Option<Header>,
}

/// Like [`catch`], around one call of `imp`, with an overhead of one call instead of two.
///
/// # Safety
///
/// `call` calls the IMP that it receives as if it were `imp`, and passes the integer that it
/// receives instead of `second_argument`. All arguments and the result are passed in registers.
#[inline]
pub unsafe fn catch_call<T, F: FnOnce(Imp, usize) -> MaybeUninit<T>>(
    imp: Imp,
    second_argument: usize,
    call: F,
) -> Result<T, Caught> {
    // SAFETY: `call` passes on the IMP and the integer that it receives, in registers.
    unsafe { catch_header_of_call(imp, second_argument, call) }.map_err(Caught::new)
}

/// # Safety
///
/// As for [`catch_call`].
#[inline]
unsafe fn catch_header_of_call<T, F: FnOnce(Imp, usize) -> MaybeUninit<T>>(
    imp: Imp,
    second_argument: usize,
    call: F,
) -> Result<T, Header> {
    let mut context = CatchContext {
        imp,
        argument: second_argument,
        caught: None,
    };
    let result = call(
        Imp::from_function(cpu::call_with_landing_pad::<F> as *const ()),
        (&raw mut context).expose_provenance(),
    );
    match context.caught {
        // SAFETY: nothing was caught, so `imp` returned and initialized the result.
        None => Ok(unsafe { result.assume_init() }),
        Some(header) => Err(header),
    }
}
