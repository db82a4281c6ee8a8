// class_setSuperclass moves a class, its metaclass and its descendants.
#include "constant_methods.h"

static Class initialized;

static void record_initialize(Class self, SEL _cmd) { initialized = self; }

// Creates a class whose -side returns `n` and whose +side returns `n + 1`.
static Class create_parent(Class superclass, long n) {
  Class cls = create_subclass(superclass);
  add_constant_method(cls, @selector(side), n);
  add_constant_method(get_metaclass(cls), @selector(side), n + 1);
  add_constant_method(cls, intern_numbered_selector("only", n), n);
  return cls;
}

static void check_descends_from(Class cls, long n, long former) {
  CHECK_RETURNS(create_instance(cls), @selector(side), n);
  CHECK_RETURNS(cls, @selector(side), n + 1);
  CHECK_RETURNS(create_instance(cls), intern_numbered_selector("only", n), n);
  CHECK(!class_respondsToSelector(cls, intern_numbered_selector("only", former)));
}

static void test_set_superclass_updates_descendants(Class other_root, int replacement_count) {
  Class old = create_parent([Root class], 2), new = create_parent(other_root, 4);
  Class moved = create_subclass(old), leaf = create_subclass(moved);
  Class sibling = create_subclass(old);
  add_constant_method(moved, @selector(own), 9);
  replace_repeatedly(create_instance(leaf), @selector(side), replacement_count);
  check_descends_from(moved, 2, 4);
  check_descends_from(leaf, 2, 4);

  CHECK(class_setSuperclass(moved, new) == old);
  CHECK(class_getSuperclass(moved) == new);
  CHECK(class_getSuperclass(get_metaclass(moved)) == get_metaclass(new));
  CHECK(get_metaclass(get_metaclass(moved)) == get_metaclass(other_root));
  CHECK(get_metaclass(get_metaclass(leaf)) == get_metaclass(other_root));
  check_descends_from(moved, 4, 2);
  check_descends_from(leaf, 4, 2);
  check_descends_from(sibling, 2, 4);
  CHECK_RETURNS(create_instance(leaf), @selector(own), 9);

  replace_constant_method(old, @selector(side), 6);
  CHECK_RETURNS(create_instance(leaf), @selector(side), 4);
  replace_constant_method(new, @selector(side), 7);
  CHECK_RETURNS(create_instance(leaf), @selector(side), 7);
}

static void test_new_superclass_initializes_before_dispatch(bool messaged) {
  Class old = create_parent([Root class], 2), new = create_parent([Root class], 4);
  class_addMethod(get_metaclass(new), @selector(initialize), (IMP)record_initialize,
                  "v@:");
  Class moved = create_subclass(old);
  add_constant_method(get_metaclass(moved), @selector(initialize), 0);
  if (messaged)
    check_descends_from(moved, 2, 4);
  class_setSuperclass(moved, new);
  CHECK_EQ(send_message(create_instance(moved), @selector(side)), 4);
  CHECK(initialized == new);

  objc_disposeClassPair(old);
  check_descends_from(moved, 4, 2);
}

@interface Compiled : Root
@end
@implementation Compiled
@end

int main(void) {
  for (size_t i = 0; i < COUNT(REPLACEMENT_COUNTS); i++) {
    test_set_superclass_updates_descendants([Root class], REPLACEMENT_COUNTS[i]);
    test_set_superclass_updates_descendants(create_subclass(Nil), REPLACEMENT_COUNTS[i]);
  }
  test_new_superclass_initializes_before_dispatch(false);
  test_new_superclass_initializes_before_dispatch(true);

  class_setSuperclass([Compiled class], create_parent([Root class], 2));
  check_descends_from([Compiled class], 2, 4);
}
