//! `<objc/objc-exception.h>`, and the calls that compilers emit for exceptions.

use std::ffi::c_int;

use crate::abi::is_gcc;
use crate::class::{Class, Id};
use crate::exception::native::hooks::{self, Matcher, Preprocessor, UncaughtHandler};
use crate::exception::native::unwinder::Header;
use crate::exception::native::{handler, type_info};

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_exception_throw(exception: Id) {
    // SAFETY: `exception` is a live object, nil, or the value that a catch-all handler received.
    unsafe { handler::throw(exception) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_exception_rethrow(unwind_header: Header) -> ! {
    handler::rethrow(unwind_header)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_begin_catch(unwind_header: Header) -> Id {
    handler::begin_catch(unwind_header)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_end_catch() {
    handler::end_catch();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_setUncaughtExceptionHandler(
    handler: Option<UncaughtHandler>,
) -> Option<UncaughtHandler> {
    hooks::UNCAUGHT.replace(handler)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_setExceptionPreprocessor(hook: Option<Preprocessor>) -> Preprocessor {
    extern "C-unwind" fn return_exception_unchanged(exception: Id) -> Id {
        exception
    }
    hooks::PREPROCESSOR
        .replace(hook)
        .unwrap_or(return_exception_unchanged)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_setExceptionMatcher(hook: Option<Matcher>) -> Matcher {
    unsafe extern "C-unwind" fn is_kind_of(class: Option<Class>, exception: Id) -> c_int {
        class
            .map_or(is_gcc(), |class| hooks::is_kind_of(exception, class.name()))
            .into()
    }
    hooks::MATCHER.replace(hook).unwrap_or(is_kind_of)
}

#[unsafe(no_mangle)]
extern "C" fn objc_set_apple_compatible_objcxx_exceptions(compatible: c_int) -> c_int {
    type_info::set_match_dynamic_class(compatible != 0).into()
}
