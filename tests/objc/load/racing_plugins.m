// Threads open the same libraries while others register selectors and send.
// test: plugin parts/racer.m racer1 -DNUMBER=1
// test: plugin parts/racer.m racer2 -DNUMBER=2
// test: plugin parts/racer.m racer3 -DNUMBER=3
// test: plugin parts/racer.m racer4 -DNUMBER=4
#include "constant_methods.h"

enum { PLUGINS = 4 };
long loads[1 + PLUGINS];
static long arrival_count, opened;
static id host;

@interface Host : Root
@end
@implementation Host
@end

static void open_all_plugins(long start) {
  for (long i = 0; i < PLUGINS; i++) {
    long n = 1 + (start + i) % PLUGINS;
    load_plugin(NUMBERED_NAME("racer", n));
    CHECK_EQ(LOAD(loads[n]), 2);
    CHECK_RETURNS(objc_getClass(NUMBERED_NAME("Racer", n)), @selector(number), n);
    CHECK_RETURNS(host, intern_numbered_selector("first", n), 1);
  }
  INCREMENT(opened);
}

// A category's instance and class methods are added atomically.
static void check_categories_are_atomic(void) {
  for (long n = 1; n <= PLUGINS; n++) {
    SEL first = intern_numbered_selector("first", n);
    SEL second = intern_numbered_selector("second", n);
    long before = send_message(host, first), between = send_message([Host class], second);
    CHECK(before <= between && between <= send_message(host, first));
  }
}

static void run_thread_role(long thread) {
  barrier_wait(&arrival_count, PLUGINS + 2);
  if (thread < PLUGINS)
    open_all_plugins(thread);
  else
    for (long n = 0; LOAD(opened) < PLUGINS; n++)
      if (thread % 2)
        check_categories_are_atomic();
      else
        CHECK(add_constant_method([Host class], intern_numbered_selector("noise", n), n));
}

static void test_concurrent_dlopen_loads_once(void) {
  host = INSTANCE(Host);
  for (long n = 1; n <= PLUGINS; n++) {
    add_constant_method([Root class], intern_numbered_selector("first", n), 0);
    add_constant_method([Root class], intern_numbered_selector("second", n), 0);
  }
  run_threads(PLUGINS + 2, run_thread_role);
}

int main(void) {
  // A library loads once in a process.
  for (long round = 0; round < scale_iterations(20); round++)
    CHECK_IN_CHILD(test_concurrent_dlopen_loads_once());
}
