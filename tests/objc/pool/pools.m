// Pools nest, can grow while draining, and are drained at thread exit.
#include "tracked_object.h"

static void autorelease_objects(long count) {
  while (count--)
    [[TrackedObject new] autorelease];
}

static void test_pop_drains_nested_pools(void) {
  void *outer = objc_autoreleasePoolPush();
  id object = objc_retainAutorelease([[TrackedObject new] autorelease]);
  void *inner = objc_autoreleasePoolPush();
  autorelease_objects(3);
  CHECK_EQ(objc_arc_autorelease_count_np(), 5);
  CHECK_EQ(objc_arc_autorelease_count_for_object_np(object), 2);
  objc_autoreleasePoolPop(inner);
  CHECK_EQ(live_count, 1);
  autorelease_objects(2);
  objc_autoreleasePoolPop(inner);
  CHECK_EQ(live_count, 1);

  // Popping an outer pool also drains inner pools that are still open.
  inner = objc_autoreleasePoolPush();
  autorelease_objects(scale_iterations(200000));
  objc_autoreleasePoolPop(outer);
  CHECK_EQ(live_count, 0);
  objc_autoreleasePoolPop(inner);
}

static void autorelease_during_dealloc(id self) {
  @autoreleasepool {
    autorelease_objects(700);
  }
  autorelease_objects(5000);
}

static pthread_key_t late_key;
static void autorelease_at_thread_exit(void *rounds) {
  [create_with_dealloc_callback(autorelease_during_dealloc) autorelease];
  if ((long)rounds > 1)
    pthread_setspecific(late_key, (void *)((long)rounds - 1));
}

static void exit_with_pool_open(long uses_pool) {
  if (uses_pool) {
    objc_autoreleasePoolPush();
    [create_with_dealloc_callback(autorelease_during_dealloc) autorelease];
  }
  pthread_setspecific(late_key, (void *)2);
}

static long autorelease_count;

@interface AutoreleaseOverriding : TrackedObject
@end
@implementation AutoreleaseOverriding
- (instancetype)autorelease {
  autorelease_count++;
  return [super autorelease];
}
@end

int main(void) {
  test_pop_drains_nested_pools();
  @autoreleasepool {
    autorelease_objects(1);
    [create_with_dealloc_callback(autorelease_during_dealloc) autorelease];
    objc_autorelease([AutoreleaseOverriding new]);
    CHECK(autorelease_count == 1 && live_count == 3);
  }
  CHECK_EQ(live_count, 0);

  CHECK_EQ(pthread_key_create(&late_key, autorelease_at_thread_exit), 0);
  run_threads(2, exit_with_pool_open);
  CHECK_EQ(live_count, 0);
}
