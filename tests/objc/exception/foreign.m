// Foreign exceptions whose exception class is unknown to the runtime.
#include "parts/exception_support.h"
#include <unwind.h>

enum { FOREIGN_EXCEPTION_CLASS = 0x4d415253 };

static void delete_foreign_exception(_Unwind_Reason_Code reason, struct _Unwind_Exception *exception) {
  log_event('D');
  free(exception);
}

static __attribute__((noinline)) void raise_foreign_exception(void) {
  struct _Unwind_Exception *exception = calloc(1, sizeof *exception);
  exception->exception_class = FOREIGN_EXCEPTION_CLASS;
  exception->exception_cleanup = delete_foreign_exception;
  _Unwind_RaiseException(exception);
  FAIL("_Unwind_RaiseException found no handler");
}

static void raise_with_finally(void) {
  @try {
    raise_foreign_exception();
  } @catch (id caught) {
    log_event('!');
  } @finally {
    log_event('a');
  }
}

static void test_only_catch_all_catches_foreign(void) {
  @try {
    raise_with_finally();
  } @catch (Root *caught) {
    log_event('!');
  } @catch (...) {
    log_event('b');
  }
  CHECK_EVENTS("abD");
}

static void test_rethrown_foreign_is_deleted_once(void) {
  @try {
    @try {
      raise_foreign_exception();
    } @catch (...) {
      @try {
        @throw;
      } @catch (...) {
        log_event('a');
      }
      @throw;
    }
  } @catch (...) {
    log_event('b');
  }
  CHECK_EVENTS("abD");
}

static void test_foreign_nests_with_objc_exceptions(void) {
  @try {
    throw_exception([Failure class]);
  } @catch (id outer) {
    @try {
      raise_foreign_exception();
    } @catch (...) {
      @try {
        throw_exception(outer);
      } @catch (id inner) {
        log_event('a');
      }
    }
    log_event('b');
  }
  CHECK_EVENTS("aDb");
}

@interface Box : Root {
  struct _Unwind_Exception *wrapped;
}
@end
@implementation Box
+ (id)exceptionWithForeignException:(struct _Unwind_Exception *)exception {
  Box *box = [self new];
  box->wrapped = exception;
  log_event('B');
  return box;
}
- (void)rethrow {
  struct _Unwind_Exception *exception = wrapped;
  object_dispose(self);
  _Unwind_Resume_or_Rethrow(exception);
}
- (void)dealloc {
  _Unwind_DeleteException(wrapped);
  [super dealloc];
}
@end

static Class get_box_class(int64_t exception_class) {
  return exception_class == FOREIGN_EXCEPTION_CLASS ? [Box class] : Nil;
}

static void test_box_takes_ownership_of_foreign(void) {
  _objc_class_for_boxing_foreign_exception = get_box_class;
  test_only_catch_all_catches_foreign();
  @try {
    @try {
      raise_with_finally();
    } @catch (Box *box) {
      log_event('b');
      @throw;
    }
  } @catch (Box *box) {
    log_event('c');
    [box dealloc];
  }
  CHECK_EVENTS("aBbBcD");
}

int main(void) {
  CHECK_ABORTS(raise_with_finally(), "uncaught foreign exception", "4d415253");
  test_only_catch_all_catches_foreign();
  test_rethrown_foreign_is_deleted_once();
  test_foreign_nests_with_objc_exceptions();
  test_box_takes_ownership_of_foreign();
}
