// Objects pass through C++ frames, and reach a C++ handler that is inside another handler.
// test: runtime gcc
// test: with ../exception/parts/cxx_frames.cc
#include "exception/parts/frames.h"
#include "support.h"

static id thrown;
static char events[8];

static void log_event(char letter) { events[strlen(events)] = letter; }

static void throw_object(void) { @throw thrown; }

static void throw_through_cxx(void) { cxx_run_destructor(throw_object, log_event); }

int main(void) {
  thrown = [Root new];
  cxx_catch_all_inside_handler(throw_object, log_event);
  @try {
    cxx_save_and_rethrow(throw_through_cxx, log_event);
  } @catch (Root *caught) {
    log_event(caught == thrown ? 'R' : '!');
  }
  CHECK_STR(events, "C~SR");
}
