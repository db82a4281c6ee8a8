// Any entry point may be the first, even before the runtime's own constructors
// have run, in a program with no Objective-C in it.
#include "constant_methods.h"

static bool is_protocol_class_listed(void) {
  unsigned count = 0, match_count = 0;
  Class *all = objc_copyClassList(&count);
  for (unsigned i = 0; i < count; i++)
    match_count += !strcmp(class_getName(all[i]), "Protocol");
  free(all);
  return match_count == 1;
}

static void create_class_and_send(void) {
  Class cls = create_subclass(Nil);
  add_constant_method(cls, sel_registerName("value"), 1);
  CHECK_RETURNS((id)cls, sel_registerName("value"), 1);
}

static void race_first_use(long thread) {
  static long arrival_count;
  barrier_wait(&arrival_count, 4);
  CHECK(objc_getClass("Protocol"));
  create_class_and_send();
}

static bool ran_early;

static void try_each_entry_point(void) {
  CHECK_IN_CHILD(CHECK(objc_getClass("Protocol")));
  CHECK_IN_CHILD(CHECK(objc_lookUpClass("Object")));
  CHECK_IN_CHILD(CHECK(objc_getMetaClass("Protocol")));
  CHECK_IN_CHILD(CHECK(objc_getClassList(NULL, 0) > 0));
  CHECK_IN_CHILD(CHECK(is_protocol_class_listed()));
  CHECK_IN_CHILD(CHECK(!objc_allocateClassPair(Nil, "Protocol", 0)));
  CHECK_IN_CHILD(CHECK(!objc_getProtocol("Missing")));
  CHECK_IN_CHILD(CHECK_STR(
      object_getClassName((id)objc_allocateProtocol("Early")), "Protocol"));
  CHECK_IN_CHILD(CHECK_STR(sel_getName(sel_registerName("early")), "early"));
  CHECK_IN_CHILD(create_class_and_send());
  ran_early = true;
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(
    void) = try_each_entry_point;

int main(void) {
  CHECK(ran_early);
  try_each_entry_point();
  run_threads(4, race_first_use);
}
