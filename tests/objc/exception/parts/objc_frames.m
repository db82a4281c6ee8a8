#include "frames.h"
#include "support.h"
#include <objc/hooks.h>
#include <unwind.h>

void objc_run_finally(Body body, Logger logger) {
  @try {
    body();
  } @finally {
    logger('f');
  }
}

void objc_catch_object(Body body, Logger logger) {
  @try {
    body();
  } @catch (Root *caught) {
    logger(object_getClassName(caught)[0]);
  }
}

void objc_catch_all(Body body, Logger logger) {
  @try {
    body();
  } @catch (...) {
    logger('o');
  }
}

void objc_catch_all_and_rethrow(Body body, Logger logger) {
  @try {
    body();
  } @catch (...) {
    logger('r');
    @throw;
  }
}

static struct _Unwind_Exception *wrapped;

@interface Box : Root
@end
@implementation Box
+ (id)exceptionWithForeignException:(struct _Unwind_Exception *)exception {
  wrapped = exception;
  return self;
}
+ (void)rethrow {
  _Unwind_Resume_or_Rethrow(wrapped);
}
@end

static Class get_box_class(int64_t exception_class) { return [Box class]; }

void objc_box_and_rethrow(Body body, Logger logger) {
  _objc_class_for_boxing_foreign_exception = get_box_class;
  @try {
    body();
  } @catch (Box *box) {
    logger('b');
    [(Class)box rethrow];
  } @finally {
    _objc_class_for_boxing_foreign_exception = NULL;
  }
}
