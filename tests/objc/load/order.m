// +load runs once for each class and category: superclass, class, category.
// test: link parts/base.m
#include "parts/base.h"

@interface Parent : Base
@end
// Has no +load, and does not run the one it inherits.
@interface Silent : Parent
@end
@interface Child : Silent
@end

// The definitions come in the opposite order to their +load.
@implementation Child (Swizzling)
+ (void)load {
  log_event("Child(Swizzling)");
  CHECK_RETURNS(create_instance(self), @selector(value), 1);
  exchange_methods(self, @selector(value), @selector(doubled));
}
- (long)doubled {
  return 2 * [self doubled];
}
@end

@implementation Child
+ (void)load {
  log_event("Child");
  CHECK(self == objc_getClass("Child") && sel_isEqual(_cmd, @selector(load)));
}
- (long)value {
  return [super value];
}
@end

@implementation Silent
@end

@implementation Parent
+ (void)load {
  log_event("Parent");
  // The whole image is linked before its first +load.
  CHECK(class_respondsToSelector(objc_getClass("Child"), @selector(doubled)));
}
+ (void)initialize {
  if (self == objc_getClass("Parent"))
    log_event("initialize");
}
@end

int main(void) {
  CHECK_EVENTS("Base Parent Child Child(Swizzling) initialize");
  CHECK_RETURNS(INSTANCE(Child), @selector(value), 2);
  CHECK_RETURNS(INSTANCE(Parent), @selector(value), 1);
}
