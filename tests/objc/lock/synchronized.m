// @synchronized is exclusive, recursive and exception-safe on every kind of object.
#include "tracked_object.h"

static id lock;
static long total;

static void increment_under_lock(long thread) {
  for (long i = 0; i < scale_iterations(20000); i++) {
    @synchronized(lock) {
      long previous = total;
      @synchronized(lock) {
        // Occasionally holds the lock long enough for the waiters to block.
        if (i % 1000 == 0)
          usleep(200);
      }
      total = previous + 1;
    }
  }
}

static void check_lock_state(long is_free) {
  CHECK_EQ(objc_sync_exit(lock), OBJC_SYNC_NOT_OWNING_THREAD_ERROR);
  CHECK_EQ(objc_sync_try_enter(lock), is_free);
  if (is_free)
    CHECK_EQ(objc_sync_exit(lock), OBJC_SYNC_SUCCESS);
}

static void lock_other_objects(long count) {
  for (long i = 0; i < count; i++) {
    @synchronized(make_tagged_pointer(1000 + i)) {
    }
  }
}

int main(void) {
  id locks[] = {[TrackedObject new], [TrackedObject class], make_tagged_pointer(1)};
  for (size_t i = 0; i < COUNT(locks); i++) {
    lock = locks[i];
    check_lock_state(true);
    total = 0;
    run_threads(4, increment_under_lock);
    CHECK_EQ(total, 4 * scale_iterations(20000));

    @try {
      @synchronized(lock) {
        CHECK(objc_sync_try_enter(lock));
        CHECK_EQ(objc_sync_exit(lock), OBJC_SYNC_SUCCESS);
        join_thread(spawn_thread(check_lock_state, false));
        join_thread(spawn_thread(lock_other_objects, 500));
        @throw [Root class];
      }
    } @catch (id thrown) {
    }
    join_thread(spawn_thread(check_lock_state, true));
    objc_release(lock);
  }
  CHECK(objc_sync_try_enter(nil));
  CHECK(objc_sync_enter(nil) == OBJC_SYNC_SUCCESS && objc_sync_exit(nil) == OBJC_SYNC_SUCCESS);
}
