// @autoreleasepool uses an NSAutoreleasePool class that has its own storage.
#include "tracked_object.h"

@interface NSAutoreleasePool : Root {
@public
  NSAutoreleasePool *parent;
  id objects[8];
  int count;
}
@end

// Volatile, because clang assumes that pushing and popping a pool runs no user code.
static NSAutoreleasePool *volatile current;

@implementation NSAutoreleasePool
- (instancetype)init {
  parent = current;
  return current = self;
}
+ (void)addObject:(id)object {
  current->objects[current->count++] = object;
}
- (void)dealloc {
  while (count)
    [objects[--count] release];
  current = parent;
  [super dealloc];
}
@end

int main(void) {
  NSAutoreleasePool *outer = [NSAutoreleasePool new];
  objc_autorelease([TrackedObject new]);
  @autoreleasepool {
    CHECK(current != outer);
    objc_release(objc_retainAutoreleasedReturnValue(objc_autoreleaseReturnValue([TrackedObject new])));
    CHECK(current->count == 1 && outer->count == 1);
  }
  CHECK(current == outer && LOAD(live_count) == 1);
  [outer release];
  CHECK_EQ(live_count, 0);
}
