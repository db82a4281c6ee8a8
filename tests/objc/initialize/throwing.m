// An exception from +initialize or a resolver reaches the sender, and leaves
// the class usable.
#include "constant_methods.h"
#include "parts/late_thread.h"

static id exception;
static long attempts;

@interface Faulty : Root
@end
@interface Subclass : Faulty
@end

static void send_to_faulty_class(void) {
  CHECK_RETURNS(objc_getClass("Faulty"), @selector(value), 1);
}

@implementation Faulty
+ (void)initialize {
  INCREMENT(attempts);
  start_late_thread(send_to_faulty_class);
  @throw exception;
}
+ (long)value {
  return 1;
}
+ (BOOL)resolveClassMethod:(SEL)selector {
  @throw exception;
}
@end

@implementation Subclass
+ (void)initialize {
  add_constant_method(get_metaclass(self), @selector(value), 2);
}
@end

static id send_and_catch(Class cls, SEL selector) {
  @try {
    send_message(cls, selector);
  } @catch (id thrown) {
    return thrown;
  }
  return nil;
}

int main(void) {
  exception = INSTANCE(Root);
  Class subclass = objc_getClass("Subclass");
  CHECK(send_and_catch(subclass, @selector(value)) == exception);
  join_thread(late_thread);
  send_to_faulty_class();
  CHECK_RETURNS(subclass, @selector(value), 2);
  CHECK_EQ(attempts, 1);

  CHECK(send_and_catch(subclass, @selector(missing)) == exception);
  add_constant_method(get_metaclass(subclass), @selector(missing), 3);
  CHECK_RETURNS(subclass, @selector(missing), 3);
}
