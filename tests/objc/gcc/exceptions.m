// test: runtime gcc
#include "support.h"
#include <objc/objc-exception.h>
#include <objc/objc-sync.h>

@interface BaseError : Root
@end
@implementation BaseError
@end
@interface DerivedError : BaseError
@end
@implementation DerivedError
@end

static id plain, derived_error;
static int cleanups;

__attribute__((noinline)) static void throw_through_cleanups(id exception) {
  @try {
    @synchronized(plain) {
      @throw exception;
    }
  } @finally {
    cleanups++;
  }
}

static char get_matching_handler(id exception) {
  @try {
    @try {
      throw_through_cleanups(exception);
    } @catch (DerivedError *caught) {
      CHECK(caught == exception);
      @throw;
    }
  } @catch (BaseError *caught) {
    CHECK(caught == exception);
    return 't';
  } @catch (id caught) {
    CHECK(caught == exception);
    return 'i';
  }
  return 0;
}

static void throw_and_catch(long round) {
  @try {
    objc_exception_throw(derived_error);
  } @catch (BaseError *caught) {
    return;
  }
  FAIL("nothing was caught");
}

static objc_exception_matcher default_matcher;
static int match_only_id(Class class, id exception) {
  return class == Nil && default_matcher(class, exception);
}

static void exit_on_uncaught_exception(id exception) { _exit(exception == derived_error ? 0 : 1); }

#ifndef __clang__ // Its @finally is a handler, which pthread_exit does not run.
static void exit_thread(long unused) {
  @try {
    pthread_exit(NULL);
  } @catch (id caught) {
    FAIL("@catch caught pthread_exit");
  } @finally {
    cleanups = -1;
  }
}
#endif

int main(void) {
  plain = [Root new];
  derived_error = [DerivedError new];
  CHECK_FLAT_MEMORY(throw_and_catch, 40000);
  CHECK_EQ(get_matching_handler(derived_error), 't');
  CHECK_EQ(get_matching_handler(plain), 'i');
  CHECK_EQ(get_matching_handler(nil), 'i');
  CHECK_EQ(cleanups, 3);
  CHECK_EQ(objc_sync_exit(plain), OBJC_SYNC_NOT_OWNING_THREAD_ERROR);

  CHECK_ABORTS(@throw derived_error, "uncaught exception of class DerivedError");
  CHECK_IN_CHILD(objc_setUncaughtExceptionHandler(exit_on_uncaught_exception); @throw derived_error);
#ifndef __clang__
  join_thread(spawn_thread(exit_thread, 0));
  CHECK_EQ(cleanups, -1);
#endif
  default_matcher = objc_setExceptionMatcher(match_only_id);
  CHECK_EQ(get_matching_handler(derived_error), 'i');
  [plain release];
  [derived_error release];
  return 0;
}
