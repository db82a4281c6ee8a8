// A thread that exits or is cancelled runs its cleanups and @finally blocks, and then ends.
#include "exception_support.h"

static __attribute__((noinline)) void call_with_cleanups(void (*terminate)(void)) {
  LOG_ON_EXIT('c');
  @try {
    LOG_ON_EXIT('a');
    terminate();
  } @catch (id caught) {
    log_event('!');
  } @finally {
    log_event('b');
  }
  log_event('!');
}

static char published_events[sizeof event_log];

static void publish_event_log(char *unused) { strcpy(published_events, event_log); }

static bool should_rethrow;

static void *run_exiting_thread(void *terminate) {
  __attribute__((cleanup(publish_event_log), unused)) char scope;
  @try {
    call_with_cleanups((void (*)(void))terminate);
  } @catch (...) {
    log_event('d');
    if (should_rethrow)
      @throw;
  }
  log_event('!');
  return NULL;
}

static void exit_thread(void) { pthread_exit(published_events); }

static void cancel_current_thread(void) {
  pthread_cancel(pthread_self());
  pthread_testcancel();
}

static void test_thread_exit_runs_cleanups(void (*terminate)(void), void *expected) {
  pthread_t thread;
  void *result;
  published_events[0] = 0;
  CHECK_EQ(pthread_create(&thread, NULL, run_exiting_thread, (void *)terminate), 0);
  CHECK_EQ(pthread_join(thread, &result), 0);
  CHECK(result == expected);
  CHECK_STR(published_events, "abcd");
}

int main(void) {
  for (int round = 0; round < 2; round++) {
    should_rethrow = round;
    test_thread_exit_runs_cleanups(exit_thread, published_events);
    test_thread_exit_runs_cleanups(cancel_current_thread, PTHREAD_CANCELED);
  }
}
