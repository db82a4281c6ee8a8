// Blocks as objects, without ARC.
// test: flags -fblocks
#include "tracked_object.h"
#include <Block.h>

BOOL objc_create_block_classes_as_subclasses_of(Class);

typedef id (^Getter)(void);

int main(void) {
  id object = [TrackedObject new];
  __block id unretained = object;
  Getter on_stack = ^{
    return unretained ? object : nil;
  };
  CHECK(objc_retain(on_stack) == on_stack);
  CHECK_EQ(object_getRetainCount_np(object), 1);

  id stack_weak, stack_weak_copy;
  objc_initWeak(&stack_weak, on_stack);
  objc_copyWeak(&stack_weak_copy, &stack_weak);
  CHECK(peek_weak(&stack_weak) == on_stack && peek_weak(&stack_weak_copy) == on_stack);

  // Copying needs no Foundation.
  id owner = [Root new], weak;
  objc_setAssociatedObject(owner, &weak, on_stack, OBJC_ASSOCIATION_COPY_NONATOMIC);
  Getter on_heap = objc_getAssociatedObject(owner, &weak);
  CHECK(on_heap != on_stack && on_heap() == object);
  CHECK_EQ(object_getRetainCount_np(object), 2);
  objc_initWeak(&weak, on_heap);
  objc_setAssociatedObject(on_heap, &weak, object, OBJC_ASSOCIATION_COPY);
  [object release];

  CHECK(objc_create_block_classes_as_subclasses_of([Root class]));
  CHECK(!objc_create_block_classes_as_subclasses_of([TrackedObject class]));
  CHECK(class_getSuperclass(objc_getClass("_NSBlock")) == [Root class]);
  CHECK_STR(class_getName([(id)on_heap class]), "_NSConcreteMallocBlock");
  CHECK_STR(class_getName([(id)on_stack class]), "_NSConcreteStackBlock");
  @autoreleasepool {
    [[(id)on_heap retain] autorelease];
    [owner release];
    CHECK(peek_weak(&weak) == on_heap && live_count == 2);
  }
  CHECK(!peek_weak(&weak) && live_count == 0);
}
