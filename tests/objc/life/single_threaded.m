// Counts and locks stay exact under signal handlers, and when the second thread starts.
#include "tracked_object.h"
#include <sys/time.h>

static id shared;
static volatile sig_atomic_t signal_count;
static long counter;

static void retain_in_handler(int signal_number) {
  objc_retain(shared);
  signal_count++;
}

static void test_signal_handler_loses_no_retain(void) {
  signal(SIGALRM, retain_in_handler);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  while (signal_count < scale_iterations(500))
    objc_release(objc_retain(shared));
  signal(SIGALRM, SIG_IGN);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  CHECK_EQ(object_getRetainCount_np(shared), 1 + signal_count);
  while (signal_count--)
    objc_release(shared);
}

static void increment_under_lock(long rounds) {
  for (long round = 0; round < rounds; round++) {
    objc_release(objc_retain(shared));
    @synchronized(shared) {
      counter++;
    }
  }
}

static void test_lock_is_held_across_first_thread_creation(void) {
  long rounds = scale_iterations(200000);
  pthread_t thread;
  @synchronized(shared) {
    thread = spawn_thread(increment_under_lock, rounds);
    increment_under_lock(rounds);
    CHECK_EQ(counter, rounds);
  }
  increment_under_lock(rounds);
  join_thread(thread);
  CHECK_EQ(counter, 3 * rounds);
  CHECK_EQ(object_getRetainCount_np(shared), 1);
}

int main(void) {
  shared = [TrackedObject new];
  test_signal_handler_loses_no_retain();
  test_lock_is_held_across_first_thread_creation();
  objc_release(shared);
  CHECK_EQ(live_count, 0);
}
