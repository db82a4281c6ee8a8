// @try, @catch and @finally, which mean the same in Objective-C and Objective-C++.
#include "exception_support.h"

static id failure, timeout;

static char get_matching_handler(id object) {
  @try {
    throw_exception(object);
  } @catch (Unrelated *caught) {
    CHECK(caught == object);
    return 'U';
  } @catch (Timeout *caught) {
    CHECK(caught == object);
    return 'T';
  } @catch (Failure *caught) {
    CHECK(caught == object);
    return 'F';
  } @catch (Root *caught) {
    CHECK(caught == object);
    return 'R';
  } @catch (id caught) {
    CHECK(caught == object);
    return 'i';
  }
  return '-';
}

static void test_first_matching_handler_runs(void) {
  CHECK_EQ(get_matching_handler(timeout), 'T');
  CHECK_EQ(get_matching_handler(failure), 'F');
  CHECK_EQ(get_matching_handler([Timeout class]), 'R');
  CHECK_EQ(get_matching_handler(nil), 'i');
}

static __attribute__((noinline)) void throw_at_depth(int depth) {
  @try {
    depth ? throw_at_depth(depth - 1) : throw_exception(failure);
  } @catch (Unrelated *caught) {
    log_event('!');
  }
}

static void test_deep_unwind_restores_registers(void) {
  volatile long seed = 3;
  long a = seed * 5, b = seed * 7, c = seed * 11;
  @try {
    throw_at_depth(200);
  } @catch (Failure *caught) {
    log_event('c');
  }
  CHECK(a == 15 && b == 21 && c == 33);
  CHECK_EVENTS("c");
}

static __attribute__((noinline)) void throw_through_finally(void) {
  LOG_ON_EXIT('b');
  @try {
    throw_exception(failure);
  } @catch (Timeout *caught) {
    log_event('!');
  } @finally {
    log_event('a');
  }
  log_event('!');
}

static void test_finally_and_cleanups_run_in_order(void) {
  @try {
    @try {
      throw_through_finally();
    } @finally {
      log_event('c');
    }
  } @catch (id caught) {
    CHECK(caught == failure);
    log_event('d');
  } @finally {
    log_event('e');
  }
  CHECK_EVENTS("abcde");
}

static void test_handler_catches_own_rethrow(void) {
  @try {
    throw_exception(failure);
  } @catch (id outer) {
    for (int i = 0; i < 2; i++) {
      @try {
        @throw;
      } @catch (id inner) {
        CHECK(inner == outer);
        log_event('a');
      }
    }
    log_event('b');
  }
  CHECK_EVENTS("aab");
}

static void test_catch_all_rethrows_object(void) {
  @try {
    @try {
      throw_exception(timeout);
    } @catch (...) {
      log_event('a');
      CHECK_EQ(get_matching_handler(failure), 'F');
      @throw;
    } @finally {
      log_event('b');
    }
  } @catch (Timeout *caught) {
    CHECK(caught == timeout);
    log_event('c');
  }
  CHECK_EVENTS("abc");
}

static void test_throw_in_finally_replaces_exception(void) {
  @try {
    @try {
      throw_exception(failure);
    } @finally {
      CHECK_EQ(get_matching_handler(nil), 'i');
      throw_exception(timeout);
    }
  } @catch (id caught) {
    log_event(caught == timeout ? 'a' : '!');
  }
  CHECK_EVENTS("a");
}

static void catch_during_cleanup(char *unused) { log_event(get_matching_handler(timeout)); }

static void test_throw_in_cleanup_keeps_outer_exception(void) {
  @try {
    __attribute__((cleanup(catch_during_cleanup), unused)) char scope;
    throw_exception(failure);
  } @catch (id caught) {
    log_event(caught == failure ? 'a' : '!');
  }
  CHECK_EVENTS("Ta");
}

static void test_handler_can_free_exception(void) {
  @try {
    throw_exception([Failure new]);
  } @catch (id caught) {
    [caught dealloc];
    log_event('a');
  }
  CHECK_EVENTS("a");
}

static void (*const cases[])(void) = {
    test_first_matching_handler_runs,
    test_deep_unwind_restores_registers,
    test_finally_and_cleanups_run_in_order,
    test_handler_catches_own_rethrow,
    test_catch_all_rethrows_object,
    test_throw_in_finally_replaces_exception,
    test_throw_in_cleanup_keeps_outer_exception,
    test_handler_can_free_exception,
};

static void run_case_for_round(long round) { cases[2 + round % (COUNT(cases) - 2)](); }

static pthread_key_t exit_key;
static long exited;

static void run_cases_at_thread_exit(void *unused) {
  for (size_t i = 0; i < COUNT(cases); i++)
    cases[i]();
  INCREMENT(exited);
}

static void throw_now_and_at_exit(long thread) {
  for (long round = 0; round < scale_iterations(500); round++)
    run_case_for_round(round);
  pthread_setspecific(exit_key, &exit_key);
}

static void report_uncaught_exception(id exception) {
  fprintf(stderr, "handler received %s after \"%s\"\n", object_getClassName(exception), event_log);
}

static void throw_through_cleanup(void) {
  LOG_ON_EXIT('!');
  throw_exception(timeout);
}

static void test_uncaught_exception_aborts(void) {
  CHECK_ABORTS(throw_exception(failure), "uncaught exception of class Failure");
  CHECK_ABORTS(throw_exception(nil), "uncaught exception");
  CHECK(objc_setUncaughtExceptionHandler(report_uncaught_exception) == NULL);
  CHECK(_objc_unexpected_exception == report_uncaught_exception);
  CHECK_ABORTS(throw_through_cleanup(), "handler received Timeout after \"\"", "uncaught exception");
  CHECK_ABORTS(throw_through_finally(), "handler received Failure after \"a\"");
  CHECK(objc_setUncaughtExceptionHandler(NULL) == report_uncaught_exception);
}

int main(void) {
  failure = [Failure new];
  timeout = [Timeout new];
  test_uncaught_exception_aborts();
  for (size_t i = 0; i < COUNT(cases); i++)
    run_with_both_unwind_paths(cases[i]);
  pthread_key_create(&exit_key, run_cases_at_thread_exit);
  run_threads(4, throw_now_and_at_exit);
  CHECK_EQ(exited, 4);
  CHECK_FLAT_MEMORY(run_case_for_round, 30000);
  [failure dealloc];
  [timeout dealloc];
}
