// +alloc and -init are skipped only while the class uses the methods that _TrivialAllocInit covers.
#include "tracked_object.h"

id objc_alloc(Class), objc_allocWithZone(Class), objc_alloc_init(Class);

static long sent, initialized;

__attribute__((objc_root_class))
@interface Trivial {
  Class isa;
}
@end
@implementation Trivial
+ (void)initialize {
  initialized++;
}
+ (void)_TrivialAllocInit {
}
+ (id)alloc {
  sent++;
  return class_createInstance(self, 0);
}
+ (id)allocWithZone:(void *)zone {
  CHECK(!zone);
  sent += 10;
  return class_createInstance(self, 0);
}
- (id)init {
  sent += 100;
  return self;
}
@end

@interface Inheriting : Trivial
@end
@implementation Inheriting
@end

@interface OwnInit : Trivial
@end
@implementation OwnInit
- (id)init {
  return [super init];
}
@end

@interface OwnZone : Trivial
@end
@implementation OwnZone
+ (id)allocWithZone:(void *)zone {
  return [super allocWithZone:zone];
}
@end

static long measure_sends(id (*allocate)(Class), const char *name) {
  sent = 0;
  id object = allocate(objc_getClass(name));
  CHECK_STR(object_getClassName(object), name);
  object_dispose(object);
  return sent;
}

static id count_swizzled_init(id self, SEL _cmd) {
  sent += 1000;
  return self;
}

static id count_swizzled_alloc(Class self, SEL _cmd) {
  sent += 10000;
  return class_createInstance(self, 0);
}

int main(void) {
  CHECK(!objc_alloc(Nil) && !objc_allocWithZone(Nil) && !objc_alloc_init(Nil));
  CHECK_EQ(measure_sends(objc_alloc_init, "Inheriting"), 0);
  CHECK_EQ(initialized, 2);
  CHECK_EQ(measure_sends(objc_allocWithZone, "Inheriting"), 0);
  CHECK_EQ(measure_sends(objc_alloc_init, "OwnInit"), 100);
  CHECK_EQ(measure_sends(objc_alloc, "OwnZone"), 1);
  CHECK_EQ(measure_sends(objc_allocWithZone, "OwnZone"), 10);

  Class root = objc_getClass("Trivial");
  method_setImplementation(class_getInstanceMethod(root, @selector(init)), (IMP)count_swizzled_init);
  CHECK_EQ(measure_sends(objc_alloc_init, "Inheriting"), 1000);
  method_setImplementation(class_getClassMethod(root, @selector(alloc)), (IMP)count_swizzled_alloc);
  CHECK_EQ(measure_sends(objc_alloc_init, "Inheriting"), 11000);

  // A class that does not opt in receives every message.
  id tracked = objc_alloc_init([TrackedObject class]);
  CHECK_EQ(live_count, 1);
  objc_release(tracked);
}
