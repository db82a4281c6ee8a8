//! The allocator of GCC's `runtime.h`: libc's, except that allocation failure aborts.

use std::ffi::c_void;

use crate::diagnostics::abort_with_message;

fn check_allocation(memory: *mut c_void, size: usize) -> *mut c_void {
    if memory.is_null() && size != 0 {
        abort_with_message(format_args!("out of memory: cannot allocate {size} bytes"));
    }
    memory
}

#[unsafe(no_mangle)]
extern "C" fn objc_malloc(size: usize) -> *mut c_void {
    // SAFETY: `malloc` has no preconditions.
    check_allocation(unsafe { libc::malloc(size) }, size)
}

/// Equivalent to [`objc_malloc`], because there is no garbage collector.
#[unsafe(no_mangle)]
extern "C" fn objc_atomic_malloc(size: usize) -> *mut c_void {
    objc_malloc(size)
}

#[unsafe(no_mangle)]
extern "C" fn objc_calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: `calloc` has no preconditions.
    check_allocation(
        unsafe { libc::calloc(count, size) },
        count.saturating_mul(size),
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_realloc(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller passes NULL or memory from `malloc`.
    check_allocation(unsafe { libc::realloc(memory, size) }, size)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_free(memory: *mut c_void) {
    // SAFETY: the caller passes NULL or memory from `malloc`.
    unsafe { libc::free(memory) }
}
