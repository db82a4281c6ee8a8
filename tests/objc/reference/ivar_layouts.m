// Ivar layouts report the ownership of compiled ivars, and set that of added ivars.
// test: arc
#include "support.h"

@interface Mixed : Root {
  id strong, also_strong;
  __weak id weak;
  char small;
  __unsafe_unretained id unretained;
  id several[3];
}
@end
@implementation Mixed
@end

@interface Subclass : Mixed {
  long number;
  __weak id own;
}
@end
@implementation Subclass
@end

#define CHECK_LAYOUT(layout, expected) CHECK_STR((const char *)layout, expected)

int main(void) {
  CHECK_LAYOUT(class_getIvarLayout([Mixed class]), "\x02\x33");
  CHECK_LAYOUT(class_getWeakIvarLayout([Mixed class]), "\x21");
  CHECK(class_getIvarLayout([Mixed class]) == class_getIvarLayout([Mixed class]));
  CHECK(!class_getIvarLayout([Subclass class]));
  CHECK_LAYOUT(class_getWeakIvarLayout([Subclass class]), "\x11");
  CHECK(!class_getIvarLayout(Nil) && !class_getWeakIvarLayout(Nil));
  class_setIvarLayout(Nil, NULL);
  class_setWeakIvarLayout(Nil, NULL);

  Class created = objc_allocateClassPair([Root class], "Created", 0);
  CHECK(class_addIvar(created, "strong", sizeof(id), 3, "@"));
  CHECK(class_addIvar(created, "weak", sizeof(id), 3, "@"));
  class_setIvarLayout(created, (const uint8_t *)"\x02");
  class_setIvarLayout(created, (const uint8_t *)"\x01");
  class_setWeakIvarLayout(created, (const uint8_t *)"\x11");
  objc_registerClassPair(created);
  class_setIvarLayout(created, NULL);
  CHECK_LAYOUT(class_getIvarLayout(created), "\x01");
  CHECK_LAYOUT(class_getWeakIvarLayout(created), "\x11");

  id holder = [created new];
  Ivar strong = class_getInstanceVariable(created, "strong");
  Ivar weak = class_getInstanceVariable(created, "weak");
  @autoreleasepool {
    object_setIvar(holder, strong, [Root new]);
    object_setIvar(holder, weak, object_getIvar(holder, strong));
  }
  @autoreleasepool {
    CHECK(object_getIvar(holder, weak));
    object_setIvar(holder, strong, nil);
  }
  CHECK(!object_getIvar(holder, weak));
  object_setIvar(holder, weak, nil);
}
