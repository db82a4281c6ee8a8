// An override that calls super runs once, although the root's methods call the ARC functions.
#include "support.h"
#include <objc/message.h>
#include <objc/objc-arc.h>

static long retain_count, release_count, autorelease_count, dealloc_count;

#define ROOT_METHODS                                                           \
  -(id)retain { return objc_retain(self); }                                    \
  -(void)release { objc_release(self); }                                       \
  -(id)autorelease { return objc_autorelease(self); }                          \
  -(void)dealloc { dealloc_count++, object_dispose(self); }

#define OVERRIDES                                                              \
  -(id)retain { return retain_count++, [super retain]; }                       \
  -(void)release { release_count++, [super release]; }                         \
  -(id)autorelease { return autorelease_count++, [super autorelease]; }

__attribute__((objc_root_class))
@interface Marked {
  Class isa;
  long unused;
}
@end
@implementation Marked
ROOT_METHODS
- (void)_ARCCompliantRetainRelease {
}
@end

__attribute__((objc_root_class))
@interface Unmarked {
  Class isa;
}
@end
@implementation Unmarked
ROOT_METHODS
@end

@interface MarkedChild : Marked
@end
@implementation MarkedChild
OVERRIDES
@end

@interface UnmarkedChild : Unmarked
@end
@implementation UnmarkedChild
OVERRIDES
@end

#define SEND(object, name) ((id (*)(id, SEL))objc_msg_lookup(object, @selector(name)))(object, @selector(name))

static void test_each_override_runs_once(const char *class_name) {
  retain_count = release_count = autorelease_count = dealloc_count = 0;
  id object = class_createInstance(objc_getClass(class_name), 0);
  @autoreleasepool {
    objc_retain(objc_retain(object));
    SEND(object, retain);
    CHECK(retain_count == 3 && object_getRetainCount_np(object) == 4);
    objc_release(object);
    SEND(object, release);
    CHECK(release_count == 2 && object_getRetainCount_np(object) == 2);
    objc_autorelease(object);
    SEND(object, autorelease);
    CHECK(autorelease_count == 2 && objc_arc_autorelease_count_np() == 2);
  }
  CHECK(release_count == 4 && dealloc_count == 1);
}

int main(void) {
  test_each_override_runs_once("MarkedChild");
  test_each_override_runs_once("UnmarkedChild");
}
