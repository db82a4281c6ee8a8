// The preprocessor is called for each throw, and the matcher for each typed @catch clause.
#include "parts/exception_support.h"

static id failure, timeout;
static objc_exception_preprocessor next_preprocessor;
static objc_exception_matcher next_matcher;

static id replace_failure_with_timeout(id exception) {
  log_event('p');
  return next_preprocessor(exception == failure ? timeout : exception);
}

static void test_preprocessor_replaces_exception(void) {
  next_preprocessor = objc_setExceptionPreprocessor(replace_failure_with_timeout);
  @try {
    @try {
      throw_exception(failure);
    } @finally {
      log_event('a');
    }
  } @catch (Timeout *caught) {
    log_event('b');
  }
  CHECK(objc_setExceptionPreprocessor(NULL) == replace_failure_with_timeout);
  CHECK_EVENTS("pab");
}

static int match_timeout_as_unrelated(Class type, id exception) {
  return exception == timeout ? type == [Unrelated class] : next_matcher(type, exception);
}

static void throw_and_log_handler(id object) {
  @try {
    throw_exception(object);
  } @catch (Failure *caught) {
    log_event('F');
  } @catch (Unrelated *caught) {
    log_event('U');
  }
}

static void test_matcher_selects_handler(void) {
  next_matcher = objc_setExceptionMatcher(match_timeout_as_unrelated);
  throw_and_log_handler(timeout);
  throw_and_log_handler(failure);
  CHECK(objc_setExceptionMatcher(NULL) == match_timeout_as_unrelated);
  throw_and_log_handler(timeout);
  CHECK_EVENTS("UFF");
}

int main(void) {
  failure = [Failure new];
  timeout = [Timeout new];
  run_with_both_unwind_paths(test_preprocessor_replaces_exception);
  run_with_both_unwind_paths(test_matcher_selects_handler);
  CHECK_ABORTS(objc_end_catch(), "outside a handler");
  [failure dealloc];
  [timeout dealloc];
}
