// An atomic getter or a weak reference can send an object its first message,
// and the +initialize that follows may use the very same property or variable.
#include "constant_methods.h"
#include <objc/objc-arc.h>

@interface Holder : Root {
@public
  id _value;
}
@property(atomic, retain) id value;
@end
@implementation Holder
@end

static Holder *holder;
static id weak, other;
static void (*reenter)(void);
static long reentries;

// Overrides -retain, so the runtime has to send it.
@interface Counting : Root
@end
@implementation Counting
+ (void)initialize {
  if (self != objc_getClass("Counting")) {
    reenter();
    reentries++;
  }
}
- (id)retain {
  return [super retain];
}
@end

// Returns a +1 reference, in addition to the one that keeps the object until
// exit.
static id create_unmessaged_object(void) {
  Class cls = create_subclass(objc_getClass("Counting"));
  return objc_retain_fast_np(create_instance(cls));
}

static void use_property(void) {
  CHECK(holder.value == holder->_value);
  holder.value = other;
}

static void use_weak_variable(void) {
  objc_storeWeak(&weak, other);
  CHECK(objc_loadWeak(&weak) == other);
}

int main(void) {
  void *pool = objc_autoreleasePoolPush();
  holder = INSTANCE(Holder);
  other = INSTANCE(Root);

  reenter = use_property;
  id value = holder->_value = create_unmessaged_object();
  CHECK(holder.value == value);
  CHECK(reentries == 1 && holder.value == other);

  reenter = use_weak_variable;
  value = create_unmessaged_object();
  objc_storeWeak(&weak, value);
  id loaded = objc_loadWeak(&weak);
  CHECK(loaded == value || loaded == other);
  CHECK_EQ(reentries, 2);
  objc_destroyWeak(&weak);
  objc_autoreleasePoolPop(pool);
}
