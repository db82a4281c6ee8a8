// Objects and C++ values, thrown through frames of all three languages.
// test: with parts/cxx_frames.cc
// test: with parts/objc_frames.m
// test: flags -std=c++17
#include "parts/frames.h"
#include "parts/exception_support.h"
#include <cxxabi.h>
#include <exception>
#include <initializer_list>
#include <stdexcept>

static id timeout;

static void throw_object(Body, Logger) { throw timeout; }

static void mixed_run_finally(Body body, Logger logger) {
  @try {
    body();
  } @finally {
    logger('F');
  }
}

static void mixed_run_destructor(Body body, Logger logger) {
  struct Counter {
    ~Counter() { log_event('0' + std::uncaught_exceptions()); }
  } counter;
  body();
}

static void mixed_catch(Body body, Logger logger) {
  try {
    body();
  } catch (void *) {
    logger('!');
  } catch (const std::exception &) {
    logger('!');
  } catch (Unrelated *) {
    logger('!');
  } catch (Failure *caught) {
    logger(caught == timeout ? 'M' : '!');
  } catch (const LogOnDestroy &) {
    logger('n');
  }
}

static void mixed_rethrow(Body body, Logger logger) {
  try {
    body();
  } catch (...) {
    logger('t');
    throw;
  }
}

static void mixed_bare_throw(Body body, Logger logger) {
  @try {
    body();
  } @catch (...) {
    logger('@');
    @throw;
  }
}

static void mixed_save_and_rethrow(Body body, Logger logger) {
  std::exception_ptr saved;
  try {
    body();
  } catch (...) {
    saved = std::current_exception();
  }
  logger('s');
  std::rethrow_exception(saved);
}

typedef void (*Frame)(Body, Logger);

static __thread const Frame *frames;

static void enter_frame(void) { (*frames++)(enter_frame, log_event); }

// Calls each frame function from the preceding one.
static void call_nested_frames(std::initializer_list<Frame> outermost_first) {
  frames = outermost_first.begin();
  enter_frame();
  CHECK_EQ(std::uncaught_exceptions(), 0);
  CHECK(!std::current_exception());
}

struct FrameCase {
  Frame frame;
  const char *for_object, *for_value;
};

static const FrameCase propagating[] = {
    {cxx_run_destructor, "~", "~"},
    {cxx_save_and_rethrow, "S", "S"},
    {objc_run_finally, "f", "f"},
    {mixed_run_finally, "F", "F"},
    {objc_catch_all_and_rethrow, "r", "r"},
    {mixed_run_destructor, "1", "1"},
    {mixed_rethrow, "t", "t"},
    {mixed_bare_throw, "@", "@"},
    {mixed_save_and_rethrow, "s", "s"},
};

static const FrameCase catching[] = {
    {cxx_catch_all, "C", "ND"},
    {cxx_catch_all_inside_handler, "C", "ND"},
    {objc_catch_all, "o", "oD"},
    {mixed_catch, "M", "nD"},
    {objc_catch_object, "T", NULL},
};

static const FrameCase *inner, *outer, *handler;

static void test_each_frame_logs_once(void) {
  char expected[8];
  call_nested_frames({handler->frame, outer->frame, inner->frame, throw_object});
  snprintf(expected, sizeof expected, "%s%s%s", inner->for_object, outer->for_object,
           handler->for_object);
  CHECK_EVENTS(expected);
  if (!handler->for_value)
    return;
  call_nested_frames({handler->frame, outer->frame, inner->frame, cxx_throw});
  snprintf(expected, sizeof expected, "%s%s%s", inner->for_value, outer->for_value,
           handler->for_value);
  CHECK_EVENTS(expected);
}

static void select_frames(long number) {
  inner = &propagating[number % COUNT(propagating)];
  outer = &propagating[number / COUNT(propagating) % COUNT(propagating)];
  handler = &catching[number / COUNT(propagating) / COUNT(propagating) % COUNT(catching)];
}

static void run_frame_combination(long round) {
  select_frames(round);
  test_each_frame_logs_once();
}

static void test_boxed_cxx_exception_is_rethrown(void) {
  call_nested_frames({mixed_catch, mixed_run_destructor, objc_box_and_rethrow, cxx_throw});
  CHECK_EVENTS("b1nD");
}

// Clang throws every object as `id`, so only a direct call can give it a static type.
static char throw_with_static_type(void) {
  extern std::type_info failure_type __asm__("__objc_eh_typeinfo_Failure");
  id *value = (id *)abi::__cxa_allocate_exception(sizeof(id));
  *value = timeout;
  try {
    abi::__cxa_throw(value, &failure_type, NULL);
  } catch (Timeout *) {
    return 'T';
  } catch (Failure *) {
    return 'F';
  }
}

static void test_matching_can_use_static_type(void) {
  CHECK_EQ(throw_with_static_type(), 'T');
  CHECK_EQ(objc_set_apple_compatible_objcxx_exceptions(0), 1);
  CHECK_EQ(throw_with_static_type(), 'F');
  CHECK_EQ(objc_set_apple_compatible_objcxx_exceptions(1), 0);
}

static void throw_error(Body, Logger) { throw std::runtime_error("out of cheese"); }

#ifdef _LIBCPP_VERSION
#define TERMINATE_MESSAGE "terminating due to uncaught exception"
#else
#define TERMINATE_MESSAGE "terminate called"
#endif

static void call_noexcept(Body body, Logger) noexcept { body(); }

static void test_uncaught_exception_aborts(void) {
  CHECK_ABORTS(call_nested_frames({objc_run_finally, throw_error}), "out of cheese");
  CHECK_ABORTS(call_nested_frames({mixed_run_finally, throw_error}), "out of cheese");
  CHECK_ABORTS(call_nested_frames({objc_run_finally, mixed_run_finally, throw_object}), "of class Timeout");
  CHECK_ABORTS(call_nested_frames({objc_catch_all, call_noexcept, throw_object}), TERMINATE_MESSAGE);
}

int main(void) {
  timeout = [Timeout new];
  test_uncaught_exception_aborts();
  for (size_t i = 0; i < COUNT(propagating) * COUNT(propagating) * COUNT(catching); i++) {
    select_frames(i);
    run_with_both_unwind_paths(test_each_frame_logs_once);
  }
  test_boxed_cxx_exception_is_rethrown();
  test_matching_can_use_static_type();
  CHECK_FLAT_MEMORY(run_frame_combination, 10000);
  [timeout dealloc];
}
