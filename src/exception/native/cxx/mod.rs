//! Access to the exceptions of libstdc++ and libc++abi without linking to either.

mod runtime;

use std::ffi::{c_int, c_void};
use std::mem::offset_of;

pub use runtime::{Runtime, UncaughtCountGuard, abort_on_unsupported_runtime};

use super::type_info::{ID_TYPE_INFO, TypeInfo};
use super::unwinder::{Header, UnwindException};
use crate::class::Id;
use runtime::require_function;

/// The bit in the exception class of a reference to a thrown value (`std::rethrow_exception`).
const DEPENDENT_BIT: u64 = 1;

/// An implementation of the C++ ABI, whose discriminant is the class of its exceptions.
#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
pub enum Library {
    Libstdcxx = u64::from_be_bytes(*b"GNUCC++\0"),
    Libcxx = u64::from_be_bytes(*b"CLNGC++\0"),
}

impl Library {
    #[inline]
    fn from_header(header: Header) -> Option<Library> {
        [Library::Libstdcxx, Library::Libcxx]
            .into_iter()
            .find(|&library| library as u64 == header.class() & !DEPENDENT_BIT)
    }

    /// Returns the offset of the unwinder's header in the library's `__cxa_exception`.
    fn header_offset(self) -> usize {
        match self {
            Library::Libstdcxx => HEADER_OFFSET - offset_of!(CxaException, type_or_primary),
            Library::Libcxx => HEADER_OFFSET,
        }
    }
}

/// libc++abi's `__cxa_exception`. libstdc++'s starts at `type_or_primary`. The value follows it.
#[derive(Default)]
#[repr(C)]
struct CxaException {
    _padding: usize,
    /// The reference count or, in a dependent exception, the primary one's value.
    libcxx_count_or_primary: *const c_void,
    /// The value's `TypeInfo` or, in a dependent exception of libstdc++, the primary one's value.
    type_or_primary: *const c_void,
    _destructor_handlers_and_next: [usize; 4],
    /// The number of active handlers for the exception, negated while it is being rethrown.
    handler_count: c_int,
    _search_results: [c_int; 9],
    common: UnwindException,
}

const HEADER_OFFSET: usize = offset_of!(CxaException, common);
const _: () = assert!(offset_of!(CxaException, handler_count) == 56 && HEADER_OFFSET == 96);

impl CxaException {
    fn for_object(library: Library) -> CxaException {
        CxaException {
            type_or_primary: (&raw const ID_TYPE_INFO).cast(),
            common: UnwindException::new(library as u64, None),
            ..CxaException::default()
        }
    }
}

/// A C++ exception.
#[derive(Clone, Copy)]
pub struct Exception {
    header: Header,
    runtime: &'static Runtime,
}

impl Exception {
    #[inline]
    pub fn from_header(header: Header) -> Option<Exception> {
        let runtime = Runtime::find_thrower(Library::from_header(header)?, header)?;
        Some(Exception { header, runtime })
    }

    /// Returns the struct that contains the header. Only the library's own fields are allocated.
    fn record_ptr(self) -> *mut CxaException {
        self.header.as_ptr().wrapping_byte_sub(HEADER_OFFSET).cast()
    }

    /// Returns the address of the thrown value.
    fn value_ptr(self) -> *mut c_void {
        let record = self.record_ptr();
        // SAFETY: the exception is live, and each field that is read exists in its library.
        unsafe {
            match self.runtime.library {
                _ if self.header.class() & DEPENDENT_BIT == 0 => self.header.payload_ptr(),
                Library::Libstdcxx => (*record).type_or_primary.cast_mut(),
                Library::Libcxx => (*record).libcxx_count_or_primary.cast_mut(),
            }
        }
    }

    /// Returns the thrown value, if it is an Objective-C object.
    pub fn as_object(self) -> Option<Id> {
        let value = self.value_ptr();
        // SAFETY: a primary `CxaException` precedes the value, and points to its `TypeInfo`.
        unsafe {
            let thrown = &*(*value.cast::<CxaException>().sub(1))
                .type_or_primary
                .cast::<TypeInfo>();
            thrown.class_name().map(|_| value.cast::<Id>().read())
        }
    }

    pub fn begin_catch(self) {
        // SAFETY: the exception is live, and unwinding has stopped at its handler.
        unsafe { require_function(self.runtime.functions.begin_catch)(self.header) };
    }

    /// # Safety
    ///
    /// [`Self::begin_catch`] began the innermost C++ handler, which this call ends.
    pub unsafe fn end_catch(self) {
        // SAFETY: `begin_catch` began the innermost C++ handler.
        unsafe { require_function(self.runtime.functions.end_catch)() }
    }

    /// Prevents the active handlers from freeing the exception. Returns `false` if already marked.
    pub fn mark_rethrown(self) -> bool {
        // SAFETY: the header is in a `CxaException`, which only this thread accesses.
        let handler_count = unsafe { &mut (*self.record_ptr()).handler_count };
        let has_handlers = *handler_count > 0;
        if has_handlers {
            *handler_count = -*handler_count;
            self.runtime.add_uncaught(1);
        }
        has_handlers
    }

    /// Removes the exception from `std::uncaught_exceptions()`, when a box takes ownership of it.
    pub fn decrement_uncaught(self) {
        self.runtime.add_uncaught(-1);
    }

    /// Reverses [`Self::decrement_uncaught`].
    pub fn increment_uncaught(self) {
        self.runtime.add_uncaught(1);
    }

    /// Raises `std::uncaught_exceptions()` to at least one, because a box rethrows without updating
    /// it.
    pub fn ensure_counted_as_uncaught(self) {
        self.runtime
            .with_globals(|globals| globals.uncaught = globals.uncaught.max(1));
    }

    /// Calls `std::terminate`, as C++ does when it finds no handler.
    pub fn terminate(self) -> ! {
        self.begin_catch();
        // SAFETY: `std::terminate` has no preconditions.
        unsafe { require_function(self.runtime.functions.terminate)() }
    }
}
