// Per-object methods and prototypes.
#include "tracked_object.h"

static long initializations;

@interface Base : TrackedObject
- (int)value;
@end
@implementation Base
+ (void)initialize {
  initializations++;
}
- (int)value {
  return 1;
}
@end

@interface Larger : Base {
  long more[4];
}
@end
@implementation Larger
- (int)value {
  return 2;
}
@end

static Class read_raw_isa(id object) { return *(Class *)object; }

static int add_ten_to_inherited(id self, SEL _cmd) {
  IMP inherited = class_getMethodImplementation(object_getClass(self), _cmd);
  return 10 + ((int (*)(id, SEL))inherited)(self, _cmd);
}

static int return_seven(id self, SEL _cmd) { return 7; }

static void test_per_object_method_affects_one_object(void) {
  Base *special = [class_createInstance([Base class], 32) init], *ordinary = [Base new];
  int classes = objc_getClassList(NULL, 0);
  CHECK(object_addMethod_np(special, @selector(value), (IMP)add_ten_to_inherited, "i@:"));
  CHECK(!object_addMethod_np(special, @selector(value), (IMP)return_seven, "i@:"));
  CHECK([special value] == 11 && [ordinary value] == 1);
  CHECK(object_getClass(special) == [Base class]);
  CHECK(class_getSuperclass(read_raw_isa(special)) == [Base class]);
  CHECK_EQ(objc_getClassList(NULL, 0), classes);
  CHECK_EQ(initializations, 1);

  CHECK(object_setClass(special, [Larger class]) == [Base class]);
  CHECK_EQ([special value], 12);
  CHECK(object_setClass(special, [Base class]) == [Larger class]);
  CHECK(object_replaceMethod_np(special, @selector(value), (IMP)return_seven, "i@:") == (IMP)add_ten_to_inherited);
  CHECK_EQ([special value], 7);
  [special release];
  [ordinary release];

  CHECK(object_addMethod_np([Base class], @selector(value), (IMP)return_seven, "i@:"));
  CHECK(class_getClassMethod([Base class], @selector(value)));
  CHECK(!object_addMethod_np(nil, @selector(value), (IMP)return_seven, "i@:"));
  CHECK(!object_addMethod_np(make_tagged_pointer(1), @selector(value), (IMP)return_seven, "i@:"));
}

static void test_clone_inherits_from_prototype(void) {
  Base *prototype = [Base new], *clone = [object_clone_np(prototype) init];
  CHECK(object_getPrototype_np(clone) == prototype && !object_getPrototype_np(prototype));
  CHECK(object_getClass(clone) == [Base class]);
  object_addMethod_np(prototype, @selector(value), (IMP)return_seven, "i@:");
  objc_setAssociatedObject(prototype, &live_count, make_tagged_pointer(1), OBJC_ASSOCIATION_RETAIN);
  objc_removeAssociatedObjects(clone);
  [prototype release];
  CHECK([clone value] == 7 && objc_getAssociatedObject(clone, &live_count) == make_tagged_pointer(1));
  object_addMethod_np(clone, @selector(value), (IMP)add_ten_to_inherited, "i@:");
  CHECK([clone value] == 11 && [prototype value] == 7);
  [clone release];
}

static void create_and_release_object(long round) {
  Base *object = [Base new];
  object_addMethod_np(object, @selector(value), (IMP)return_seven, "i@:");
  CHECK_EQ([object value], 7);
  [object release];
}

static id contended_object;
static long arrival_count, success_count;
static void race_add_method(long thread) {
  for (long round = 0; round < scale_iterations(2000); round++) {
    if (thread == 0)
      contended_object = [Base new];
    barrier_wait(&arrival_count, 2);
    if (object_addMethod_np(contended_object, @selector(value), (IMP)return_seven, "i@:"))
      INCREMENT(success_count);
    barrier_wait(&arrival_count, 2);
    if (thread == 0)
      [contended_object release];
  }
}

int main(void) {
  test_per_object_method_affects_one_object();
  test_clone_inherits_from_prototype();
  CHECK_FLAT_MEMORY(create_and_release_object, 5000);
  run_threads(2, race_add_method);
  CHECK_EQ(success_count, scale_iterations(2000));
  CHECK_EQ(live_count, 0);
}
