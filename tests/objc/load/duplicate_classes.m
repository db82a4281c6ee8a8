// When two images define one class name, the first keeps it and both work.
// test: plugin parts/twin.m first -DNUMBER=1
// test: plugin parts/twin.m second -DNUMBER=2
// test: warns Twin
// test: warns Merged
#include "constant_methods.h"
#include "parts/merged.h"

static Class load_duplicate_class(const char *plugin) {
  return ((Class(*)(void))dlsym(load_plugin(plugin), "get_own_class"))();
}

int main(void) {
  Class first = load_duplicate_class("first"), second = load_duplicate_class("second");
  CHECK(objc_getClass("Twin") == first);
  CHECK_EQ(send_message(create_instance(first), @selector(number)), 1);
  CHECK_EQ(send_message(create_instance(second), @selector(number)), 2);
  CHECK_EQ(send_message(create_instance(objc_getClass("TwinSubclass")), @selector(number)), 2);
  CHECK_EQ(merged_loads, 1);
  CHECK_RETURNS([Merged class], @selector(number), 3);
}
