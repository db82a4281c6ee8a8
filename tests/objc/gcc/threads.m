// GCC's thr.h.
// test: runtime gcc
#include "support.h"
#include <objc/thr.h>

static objc_mutex_t mutex;
static objc_condition_t condition;
static long finished, callbacks;

static void count_thread_callback(void) { INCREMENT(callbacks); }

@interface Worker : Root
@end
@implementation Worker
+ (void)work:(id)argument {
  CHECK(argument == self && !objc_thread_get_data());
  CHECK_EQ(objc_mutex_unlock(mutex), -1);
  CHECK_EQ(objc_mutex_lock(mutex), 1);
  finished++;
  CHECK_EQ(objc_condition_signal(condition), 0);
  CHECK_EQ(objc_mutex_unlock(mutex), 0);
  if (LOAD(finished) % 2)
    objc_thread_exit();
}
@end

static void try_lock(long unused) {
  objc_thread_add();
  CHECK_EQ(objc_mutex_trylock(mutex), -1);
  objc_thread_remove();
}

static void *exit_thread(void *unused) {
  objc_thread_exit();
  return NULL;
}

int main(void) {
  mutex = objc_mutex_allocate();
  condition = objc_condition_allocate();
  CHECK_EQ(objc_mutex_lock(NULL), -1);
  CHECK_EQ(objc_condition_wait(condition, mutex), -1);
  CHECK_EQ(objc_mutex_lock(mutex), 1);
  CHECK_EQ(objc_mutex_trylock(mutex), 2);
  CHECK(mutex->owner == objc_thread_id() && mutex->depth == 2);
  CHECK_EQ(objc_condition_wait(condition, mutex), -1);
  CHECK_EQ(objc_mutex_unlock(mutex), 1);

  CHECK_EQ(objc_thread_set_data(&finished), 0);
  CHECK(!objc_set_thread_callback(count_thread_callback));
  for (long started = 1; started <= 4; started++) {
    CHECK(objc_thread_detach(@selector(work:), [Worker class], [Worker class]));
    while (finished < started)
      CHECK_EQ(objc_condition_wait(condition, mutex), 0);
  }
  CHECK_EQ(callbacks, 1);
  CHECK(objc_thread_get_data() == &finished);
  join_thread(spawn_thread(try_lock, 0));

  pthread_t thread;
  void *result;
  CHECK(!pthread_create(&thread, NULL, exit_thread, NULL));
  CHECK(!pthread_join(thread, &result) && result == &__objc_thread_exit_status);

  CHECK_EQ(objc_thread_set_priority(OBJC_THREAD_INTERACTIVE_PRIORITY), 0);
  CHECK_EQ(objc_thread_get_priority(), 0); // The default policy's only priority.
  CHECK_EQ(objc_mutex_unlock(mutex), 0);
  CHECK_EQ(objc_mutex_deallocate(mutex), 1);
  CHECK_EQ(objc_condition_deallocate(condition), 0);
  return 0;
}
