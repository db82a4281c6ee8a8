//! The stack of active Objective-C handlers on this thread.
//!
//! - *handler-nesting*: handlers end in the reverse of the order in which they began.
//! - *shared-exception*: several handlers may reference one exception, when it is rethrown and
//!   caught again inside a handler. The last to end deletes it, unless it is in flight.

use std::cell::Cell;
use std::{iter, ptr};

use super::throw::{self, Exception};
use super::unwinder::{self, Header};
use super::{cxx, hooks};
use crate::class::Id;
use crate::diagnostics::abort_with_message;

struct Handler {
    header: Header,
    /// Cached here because another runtime may catch and free a rethrown exception.
    cxx: Option<cxx::Exception>,
    /// Set if the exception has no object, so the handler received the payload's address.
    is_foreign: bool,
    is_rethrown: Cell<bool>,
    outer: *const Handler,
}

thread_local! {
    static INNERMOST: Cell<*const Handler> = const { Cell::new(ptr::null()) };
}

/// Iterates over the active handlers, innermost first. No item may be kept across [`end_catch`].
fn iter_active_handlers<'a>() -> impl Iterator<Item = &'a Handler> {
    // SAFETY: `begin_catch` boxed each handler, and `end_catch` unlinks one before it frees it.
    let as_handler = |handler: *const Handler| unsafe { handler.as_ref() };
    iter::successors(as_handler(INNERMOST.get()), move |handler| {
        as_handler(handler.outer)
    })
}

fn iter_handlers_for<'a>(header: Header) -> impl Iterator<Item = &'a Handler> {
    iter_active_handlers().filter(move |handler| handler.header == header)
}

/// Begins a handler. Returns the thrown object or, for a foreign exception, a token that
/// [`throw()`] recognizes as a rethrow: clang compiles `@throw;` as a throw of this result.
pub fn begin_catch(header: Header) -> Id {
    let object = throw::get_thrown_object(header);
    let cxx = cxx::Exception::from_header(header);
    if let Some(exception) = cxx {
        exception.begin_catch();
    }
    Exception::with_native(header, |exception| exception.uncaught_guard = None);
    if object.is_none() {
        iter_handlers_for(header).for_each(|handler| handler.is_rethrown.set(false));
    }
    let (is_foreign, is_rethrown) = (object.is_none(), Cell::new(false));
    let handler = Handler {
        header,
        cxx,
        is_foreign,
        is_rethrown,
        outer: INNERMOST.get(),
    };
    INNERMOST.set(Box::into_raw(Box::new(handler)));
    object.unwrap_or_else(|| to_rethrow_token(header))
}

fn to_rethrow_token(header: Header) -> Id {
    Id(header.payload_ptr())
}

/// Ends the innermost handler.
pub fn end_catch() {
    let innermost = INNERMOST.get();
    if innermost.is_null() {
        abort_with_message("objc_end_catch was called outside a handler");
    }
    // SAFETY: `begin_catch` boxed `innermost`, and the next statement unlinks it.
    let Handler {
        header,
        cxx,
        is_foreign,
        is_rethrown,
        outer,
    } = *unsafe { Box::from_raw(innermost.cast_mut()) };
    INNERMOST.set(outer);
    if let Some(exception) = cxx {
        // SAFETY: `begin_catch` began this C++ handler, and it is the innermost
        // (*handler-nesting*).
        unsafe { exception.end_catch() };
    } else if is_rethrown.get() || is_foreign && iter_handlers_for(header).next().is_some() {
        // The exception is in flight, or an outer handler will delete it (*shared-exception*).
    } else if is_foreign && header.is_forced() {
        // A handler cannot stop thread termination, and glibc aborts if one tries.
        throw::resume_foreign_exception(header);
    } else {
        // SAFETY: the exception is not in flight, and no other handler references it.
        unsafe { unwinder::_Unwind_DeleteException(header) };
    }
}

/// Rethrows an active handler's exception. Ending that handler is a cleanup, so a single-phase
/// unwind is never possible.
#[inline(always)]
pub fn rethrow(header: Header) -> ! {
    if let Some(object) = Exception::with_native(header, |exception| exception.thrown.object) {
        // Raising may replace a native exception, so a handler keeps its own and deletes it.
        throw::raise_two_phase(match iter_handlers_for(header).next() {
            // SAFETY: the handler's exception keeps `object` allocated.
            Some(_) => unsafe { Exception::allocate(object) },
            None => header,
        });
    }
    iter_handlers_for(header).for_each(|handler| handler.is_rethrown.set(true));
    if let Some(exception) = cxx::Exception::from_header(header) {
        exception.mark_rethrown();
    }
    throw::resume_foreign_exception(header)
}

/// Throws the operand of `@throw`. Like [`throw::throw`], it never returns.
///
/// # Safety
///
/// `value` is nil, tagged, a live object, or the token that an active catch-all received.
#[inline(always)]
pub unsafe fn throw(value: Id) {
    rethrow_unless_object(value);
    // SAFETY: `value` is not a rethrow token, so it is nil, tagged or a live object.
    unsafe { throw::throw(value) }
}

#[inline(never)]
fn rethrow_unless_object(value: Id) {
    if let Some(handler) = iter_active_handlers()
        .find(|handler| handler.is_foreign && to_rethrow_token(handler.header) == value)
    {
        rethrow(handler.header);
    }
    if let Some(runtime) = cxx::Runtime::get_loaded()
        && let Some(header) = runtime.find_caught_exception(value.0)
    {
        runtime.mark_rethrown(header);
        throw::resume_foreign_exception(header);
    }
    hooks::rethrow_if_boxed(value);
}
