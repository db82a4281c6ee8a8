// +initialize runs once, before a class's first message, superclass first.
#include "constant_methods.h"
#include "event_log.h"

@interface Top : Root
@end
@implementation Top
+ (void)initialize {
  log_event(class_getName(self));
}
+ (long)value {
  return 1;
}
- (long)value {
  return 2;
}
@end

// Inherits +initialize, which therefore runs again with a different `self`.
@interface Middle : Top
@end
@implementation Middle
@end

@interface Bottom : Middle
@end
@implementation Bottom
+ (void)initialize {
  CHECK_RETURNS(self, @selector(value), 1);
  CHECK_RETURNS(create_instance(self), @selector(value), 2);
  add_constant_method(get_metaclass(self), @selector(value), 3);
  log_event("own");
}
@end

@interface Patched : Top
@end
@implementation Patched
+ (void)initialize {
  log_event("class");
}
@end
@implementation Patched (Later)
+ (void)initialize {
  log_event("category");
}
@end

@interface Cluster : Root
@end
@interface Member : Cluster
@end
@implementation Cluster
+ (void)initialize {
  log_event("begin");
  [Member class];
  log_event("end");
}
@end
@implementation Member
+ (void)initialize {
  log_event("Member");
}
@end

static void test_reflection_does_not_initialize(Class cls) {
  CHECK(class_respondsToSelector(cls, @selector(value)));
  CHECK(class_getInstanceMethod(cls, @selector(value)));
  CHECK(class_getClassMethod(cls, @selector(value)));
  CHECK(add_constant_method(cls, @selector(added), 0));
  free(class_copyMethodList(cls, NULL));
  objc_disposeClassPair(create_subclass(cls));
  CHECK_EVENTS("");
}

static void test_every_lookup_function_initializes(void) {
  SEL value = @selector(value);
  CHECK_EQ(send_message(create_instance(create_class([Top class], "Instance")), value), 2);
  class_getMethodImplementation(create_class([Top class], "Implementation"),
                                value);
  class_getMethodImplementation(get_metaclass(create_class([Top class], "Meta")), value);
  objc_msg_lookup(create_class([Top class], "Lookup"), value);
  Class direct = create_class([Top class], "Direct");
  objc_send_initialize(direct);
  objc_send_initialize(direct);
  CHECK_EVENTS("Instance Implementation Meta Lookup Direct");
}

int main(void) {
  test_reflection_does_not_initialize(objc_getClass("Bottom"));
  CHECK_EQ([Bottom value], 3);
  CHECK_EVENTS("Top Middle own");
  CHECK([Bottom value] == 3 && [Middle value] == 1 && [Top value] == 1);
  CHECK_EQ([INSTANCE(Bottom) value], 2);
  CHECK_EVENTS("");

  [Patched value];
  CHECK_EVENTS("category");
  [Member class];
  CHECK_EVENTS("begin Member end");
  test_every_lookup_function_initializes();
}
