// A mutation that would corrupt a class is rejected with a warning.
// test: warns Parent cannot be disposed of
// test: warns Compiled cannot be disposed of
// test: warns Elder cannot inherit from Younger
// test: warns Narrow cannot inherit from Wide
// test: warns Middleman cannot inherit from Wide
#include "constant_methods.h"

@interface Compiled : Root
@end
@implementation Compiled
+ (long)value {
  return 2;
}
@end

static Class create_class_with_ivar(Class superclass, const char *name, size_t size) {
  Class cls = objc_allocateClassPair(superclass, name, 0);
  CHECK(class_addIvar(cls, name, size, 0, "c"));
  objc_registerClassPair(cls);
  return cls;
}

static void test_dispose_rejects_class_with_subclasses(void) {
  Class parent = create_class([Root class], "Parent");
  Class child = create_class(parent, "Child");
  add_constant_method(get_metaclass(parent), @selector(value), 1);
  objc_disposeClassPair(parent);
  CHECK(objc_getClass("Parent") == parent);
  CHECK_RETURNS(child, @selector(value), 1);

  objc_disposeClassPair(child);
  Class unregistered = objc_allocateClassPair(parent, "Unregistered", 0);
  objc_disposeClassPair(parent);
  CHECK(objc_getClass("Parent") == parent);

  objc_disposeClassPair(unregistered);
  objc_disposeClassPair(parent);
  CHECK(!objc_getClass("Parent"));
}

static void test_dispose_rejects_compiled_class(void) {
  objc_disposeClassPair([Compiled class]);
  CHECK(objc_getClass("Compiled") == [Compiled class]);
  CHECK_EQ([Compiled value], 2);
}

static void check_superclass_is_rejected(Class cls, Class superclass) {
  Class old = class_getSuperclass(cls);
  CHECK(!class_setSuperclass(cls, superclass));
  CHECK(class_getSuperclass(cls) == old);
  CHECK(class_getSuperclass(get_metaclass(cls)) == get_metaclass(old));
}

static void test_set_superclass_rejects_cycle(void) {
  Class ancestor = create_class([Root class], "Elder");
  check_superclass_is_rejected(ancestor, create_class(ancestor, "Younger"));
  check_superclass_is_rejected(ancestor, ancestor);
}

static void test_set_superclass_rejects_overlapping_ivars(void) {
  Class wide = create_class_with_ivar([Root class], "Wide", 8);
  check_superclass_is_rejected(create_class_with_ivar([Root class], "Narrow", 1), wide);

  // Padded and Wide have the same size, but a subclass uses the padding.
  Class padded = create_class_with_ivar([Root class], "Padded", 1);
  Class intermediate = create_class(padded, "Middleman");
  create_class_with_ivar(intermediate, "PaddingUser", 1);
  check_superclass_is_rejected(intermediate, wide);

  // Here the padding is unused, and the new superclass's ivar then occupies it.
  Class moved = create_subclass(padded), leaf = create_subclass(moved);
  CHECK(class_setSuperclass(moved, wide) == padded);
  Class late = create_class_with_ivar(leaf, "Late", 1);
  CHECK_EQ(ivar_getOffset(class_getInstanceVariable(late, "Late")), 16);
}

static void test_add_ivar_rejects_oversize_or_subclassed(void) {
  Class cls = objc_allocateClassPair([Root class], "Unfinished", 0);
  CHECK(!class_addIvar(cls, "huge", SIZE_MAX, 0, "c"));
  CHECK(!class_addIvar(cls, "strict", 1, 255, "c"));
  create_subclass(cls);
  CHECK(!class_addIvar(cls, "late", 8, 3, "q"));
  CHECK_EQ(class_getInstanceSize(cls), sizeof(Class));
  CHECK(!objc_allocateClassPair([Root class], "Huge", SIZE_MAX));
  create_class([Root class], "Huge");
}

int main(void) {
  test_dispose_rejects_class_with_subclasses();
  test_dispose_rejects_compiled_class();
  test_set_superclass_rejects_cycle();
  test_set_superclass_rejects_overlapping_ivars();
  test_add_ivar_rejects_oversize_or_subclassed();
}
