// Reflection gets, sets and copies ivars by their ownership.
// test: arc
#include "tracked_object.h"

@interface Holder : Root {
@public
  id strong, several[2];
  __weak id weak;
  __unsafe_unretained id unretained;
  short small, neighbour;
  struct {
    double x, y;
  } point;
}
@end
@implementation Holder
@end

static Ivar get_ivar(const char *name) { return class_getInstanceVariable([Holder class], name); }

static void test_set_ivar_respects_ownership(void) {
  Holder *holder = [Holder new];
  @autoreleasepool {
    id value = [TrackedObject new];
    object_setIvar(holder, get_ivar("strong"), value);
    object_setIvar(holder, get_ivar("weak"), value);
    object_setIvar(holder, get_ivar("unretained"), value);
    CHECK(holder->weak == value && object_getIvar(holder, get_ivar("weak")) == value);
    CHECK(object_getIvar(holder, get_ivar("unretained")) == value);
  }
  CHECK_EQ(live_count, 1);
  object_setIvar(holder, get_ivar("strong"), nil);
  CHECK_EQ(live_count, 0);
  CHECK(!object_getIvar(holder, get_ivar("weak")));
  CHECK(!object_getIvar(nil, get_ivar("weak")) && !object_getIvar(holder, NULL));

  void *read;
  holder->neighbour = 9;
  CHECK(object_setInstanceVariable(holder, "small", (void *)7) == get_ivar("small"));
  CHECK(object_getInstanceVariable(holder, "small", &read) == get_ivar("small"));
  CHECK(read == (void *)7 && holder->neighbour == 9);
  CHECK(!object_getInstanceVariable(holder, "absent", &read) && !read);
}

static void test_added_ivar_defaults_to_unretained(void) {
  Class created = objc_allocateClassPair([Root class], "Created", 0);
  class_addIvar(created, "slot", sizeof(id), 3, "@");
  objc_registerClassPair(created);
  id object = [created new];
  Ivar slot = class_getInstanceVariable(created, "slot");
  object_setIvar(object, slot, [TrackedObject new]);
  CHECK_EQ(live_count, 0);
  object_setIvar(object, slot, nil);
  object_setIvarWithStrongDefault(object, slot, [TrackedObject new]);
  CHECK_EQ(live_count, 1);
  object_setInstanceVariableWithStrongDefault(object, "slot", NULL);
  CHECK_EQ(live_count, 0);
}

static void test_object_copy_respects_ownership(void) {
  Holder *original = class_createInstance([Holder class], 4);
  original->weak = original->strong = [TrackedObject new];
  original->several[1] = [TrackedObject new];
  original->point.y = 2.5;
  strcpy(object_getIndexedIvars(original), "abc");
  Holder *copy = object_copy(original, 4);
  original = nil;
  CHECK_EQ(live_count, 2);
  CHECK(copy->weak == copy->strong && copy->point.y == 2.5);
  CHECK_ALIVE(copy->several[1]);
  CHECK_STR(object_getIndexedIvars(copy), "abc");
  copy = nil;
  CHECK_EQ(live_count, 0);
  CHECK(!object_copy(nil, 0));
}

int main(void) {
  test_set_ivar_respects_ownership();
  test_added_ivar_defaults_to_unretained();
  test_object_copy_respects_ownership();
}
