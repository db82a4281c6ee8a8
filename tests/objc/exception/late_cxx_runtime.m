// The runtime does not link libstdc++, and uses the copy that a plug-in loads.
// test: plugin parts/late.mm
// test: plugin parts/cxx_frames.cc
#include "parts/frames.h"
#include "parts/exception_support.h"

static void throw_class(void) { throw_exception([Timeout class]); }

static void catch_object_in_plugin(void *plugin) {
  ((void (*)(Body, Logger))dlsym(plugin, "mixed_catch"))(throw_class, log_event);
  CHECK_EVENTS("~T");
}

static void catch_value_from_plugin(void *plugin) {
  @try {
    @try {
      ((void (*)(Body, Logger))dlsym(plugin, "cxx_throw"))(NULL, log_event);
    } @finally {
      log_event('a');
    }
  } @catch (...) {
    log_event('b');
  }
  CHECK_EVENTS("abD");
}

static void catch_object_in_plain_cxx(void) {
  void *function = dlsym(load_plugin("cxx_frames"), "cxx_catch_all_inside_handler");
  ((void (*)(Body, Logger))function)(throw_class, log_event);
  CHECK_EVENTS("C");
}

int main(void) {
  CHECK(!dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD));
  void *plugin = load_plugin("late");
  // Any of these calls may be the first to resolve libstdc++.
  CHECK_ABORTS((catch_object_in_plain_cxx(), fputs("caught", stderr), abort()), "caught");
  CHECK_ABORTS((catch_object_in_plugin(plugin), fputs("caught", stderr), abort()), "caught");
  catch_value_from_plugin(plugin);
  catch_object_in_plugin(plugin);
}
