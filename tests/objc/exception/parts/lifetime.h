// An exception retains its object until its last handler ends.
#include "exception_support.h"
#include <objc/objc-arc.h>
#ifdef __cplusplus
#include <exception>
#endif

@interface Logged : Failure
@end
@implementation Logged
- (void)dealloc {
  log_event('D');
  [super dealloc];
}
@end

static __attribute__((noinline)) void throw_and_drain_pool(void) {
  void *pool = objc_autoreleasePoolPush();
  @try {
    throw_exception([[Logged new] autorelease]);
  } @finally {
    objc_autoreleasePoolPop(pool);
    log_event('p');
  }
}

static void test_object_outlives_its_pool(void) {
  @try {
    throw_and_drain_pool();
  } @catch (Logged *caught) {
    log_event('a');
  }
  CHECK_EVENTS("paD");
}

static void test_rethrown_object_is_released_once(void) {
  @try {
    @try {
      throw_and_drain_pool();
    } @catch (...) {
      log_event('a');
      @throw;
    }
  } @catch (id caught) {
    log_event('b');
  }
  CHECK_EVENTS("pabD");
}

static void test_handler_can_release_thrower_reference(void) {
  @try {
    throw_exception([Logged new]);
  } @catch (id caught) {
    [caught release];
    log_event('a');
  }
  CHECK_EVENTS("aD");
}

static void test_exception_ptr_retains_object(void) {
#ifdef __cplusplus
  std::exception_ptr saved;
  try {
    throw_and_drain_pool();
  } catch (...) {
    saved = std::current_exception();
  }
  try {
    std::rethrow_exception(saved);
  } catch (Logged *caught) {
    log_event('a');
  }
  CHECK_EVENTS("pa");
  saved = nullptr;
  CHECK_EVENTS("D");
#endif
}

int main(void) {
  run_with_both_unwind_paths(test_object_outlives_its_pool);
  run_with_both_unwind_paths(test_rethrown_object_is_released_once);
  run_with_both_unwind_paths(test_handler_can_release_thrower_reference);
  run_with_both_unwind_paths(test_exception_ptr_retains_object);
}
