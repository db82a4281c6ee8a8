// Memory use is bounded by live data, regardless of the number of mutations.
#include "constant_methods.h"

@protocol Marked
@end

static Class parent, other_parent, child;
static id descendant;

static void create_and_dispose_class(long n) {
  Class cls = objc_allocateClassPair(parent, NUMBERED_NAME("Temporary", n), 0);
  class_addIvar(cls, "weight", sizeof(long), 3, "q");
  class_addProtocol(cls, @protocol(Marked));
  class_addProperty(cls, "weight", &(objc_property_attribute_t){"T", "q"}, 1);
  add_constant_method(cls, @selector(own), n);
  objc_registerClassPair(cls);

  id object = class_createInstance(cls, 0);
  if (n % 4 == 0)
    replace_repeatedly(object, @selector(own), 12);
  CHECK_EQ(send_message(object, @selector(own)), n % CONSTANT_COUNT);
  CHECK_EQ(send_message(object, @selector(inherited)), 1);
  CHECK(objc_msg_lookup_sender(&object, @selector(own), nil));
  CHECK([cls class] == cls);
  object_dispose(object);
  objc_disposeClassPair(cls);
}

static void swap_methods(long n) {
  replace_constant_method(parent, @selector(left), n);
  exchange_methods(parent, @selector(left), @selector(right));
  CHECK_EQ(send_message(descendant, @selector(right)), n % CONSTANT_COUNT);
  IMP imp = objc_msg_lookup_sender(&descendant, @selector(right), nil)->method;
  CHECK_EQ(call_imp(imp, descendant, @selector(right)), n % CONSTANT_COUNT);
}

static void switch_superclass(long n) {
  class_setSuperclass(child, n % 2 ? parent : other_parent);
  CHECK_EQ(send_message(descendant, @selector(inherited)), n % 2);
}

static void exchange_method_pair(long n) {
  exchange_methods(parent, @selector(left), @selector(right));
}

static void exchange_on_new_thread(long n) { join_thread(spawn_thread(exchange_method_pair, n)); }

int main(void) {
  parent = create_subclass([Root class]);
  other_parent = create_subclass([Root class]);
  child = create_subclass(parent);
  descendant = create_instance(create_subclass(child));
  add_constant_method(other_parent, @selector(inherited), 0);
  add_constant_method(parent, @selector(inherited), 1);
  add_constant_method(parent, @selector(right), 0);

  // A leak of a few words per round would exceed the 1 MiB limit.
  CHECK_FLAT_MEMORY(create_and_dispose_class, 30000);
  CHECK_FLAT_MEMORY(swap_methods, 70000);
  CHECK_FLAT_MEMORY(switch_superclass, 40000);
  CHECK_FLAT_MEMORY(exchange_on_new_thread, 3000);
}
