// Helpers shared by the exception tests.
#pragma once
#include "support.h"
#include <objc/hooks.h>
#include <objc/objc-exception.h>

// This thread's events, one letter each.
static __thread char event_log[64];

static inline void log_event(char letter) { event_log[strlen(event_log)] = letter; }

#define CHECK_EVENTS(expected)                                                 \
  do {                                                                         \
    CHECK_STR(event_log, expected);                                            \
    memset(event_log, 0, sizeof event_log);                                    \
  } while (0)

static inline void log_event_on_exit(char *letter) { log_event(*letter); }

// Logs `letter` when the scope exits, normally or by unwinding.
#define LOG_ON_EXIT(letter)                                                    \
  __attribute__((cleanup(log_event_on_exit), unused)) char on_exit_ = letter

@interface Failure : Root
@end
@implementation Failure
@end

@interface Timeout : Failure
@end
@implementation Timeout
@end

@interface Unrelated : Root
@end
@implementation Unrelated
@end

static __attribute__((noinline, unused)) void throw_exception(id object) {
  @throw object;
}

static inline void *run_test_case(void *body) {
  ((void (*)(void))body)();
  return NULL;
}

// A thread's first throw tries single-phase unwinding, and throws that follow a
// throw through a cleanup use two-phase unwinding. Runs `body` in both states.
static inline void run_with_both_unwind_paths(void (*body)(void)) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, run_test_case, (void *)body), 0);
  join_thread(thread);
  @try {
    LOG_ON_EXIT('x');
    throw_exception(nil);
  } @catch (id ignored) {
    CHECK_EVENTS("x");
  }
  body();
}
