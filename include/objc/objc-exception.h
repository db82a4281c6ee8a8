/* Exceptions. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/** Throws `exception`, as @throw does. It is retained until its last handler ends. */
void objc_exception_throw(id exception) __attribute__((noreturn));

/** Called with an uncaught exception before the process aborts. */
typedef void (*objc_uncaught_exception_handler)(id exception);

/** Sets the uncaught exception handler, and returns the previous one. NULL removes it. */
objc_uncaught_exception_handler
objc_setUncaughtExceptionHandler(objc_uncaught_exception_handler handler);

/** Called with each thrown object. Returns the object to throw instead. */
typedef id (*objc_exception_preprocessor)(id exception);

/** Sets the preprocessor, and returns the previous one, never NULL. NULL restores the default. */
objc_exception_preprocessor objc_setExceptionPreprocessor(objc_exception_preprocessor preprocessor);

/**
 * Returns nonzero if a @catch clause for the class `type` matches `exception`. It may be called
 * more than once per exception.
 */
typedef int (*objc_exception_matcher)(Class type, id exception);

/** Sets the matcher, and returns the previous one, never NULL. NULL restores the default. */
objc_exception_matcher objc_setExceptionMatcher(objc_exception_matcher matcher);

/* The compiler calls these for @catch and @finally, with the landing pad's `_Unwind_Exception`. */

/** Enters a catch handler, and returns the thrown object. */
id objc_begin_catch(void *unwindException);

/** Exits the innermost catch handler. */
void objc_end_catch(void);

/** Rethrows the exception of an active catch handler. */
void objc_exception_rethrow(void *unwindException) __attribute__((noreturn));

OBJC_END_DECLS
