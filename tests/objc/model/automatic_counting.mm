// A class created at run time inherits the C++ members and strong ivars of a
// class compiled with ARC.
// test: arc
#include "event_log.h"

struct Member {
  Member() { log_event("construct"); }
  ~Member() { log_event("destruct"); }
};

@interface Owner : Root {
  Member member;
}
@property(nonatomic) id owned;
@end
@implementation Owner
- (void)dealloc {
  log_event(object_getClassName(self));
}
@end

@interface Owned : Root
@end
@implementation Owned
- (void)dealloc {
  log_event("Owned");
}
@end

int main() {
  Class created = objc_allocateClassPair([Owner class], "Created", 0);
  objc_registerClassPair(created);
  @autoreleasepool {
    __attribute__((objc_precise_lifetime)) Owner *owner = [created new];
    owner.owned = [Owned new];
    CHECK_EVENTS("construct");
  }
  CHECK_EVENTS("Created Owned destruct");
}
