// A returned object bypasses the autorelease pool only if caller and callee both use ARC.
// test: arc
// test: with parts/manual.m
#include "tracked_object.h"

void store_unretained_object(void);
id get_stored_object(void);

__attribute__((noinline)) id create_with_arc(void) { return [TrackedObject new]; }

@interface Holder : Root
@property(atomic) id value;
@end
@implementation Holder
@end

__attribute__((noinline)) static void check_returned_object(id (*source)(void)) {
  __attribute__((objc_precise_lifetime)) id object = source();
  CHECK_ALIVE(object);
}

static void *return_argument(void *pointer) { return pointer; }

// The first result is not claimed, so the claim of the second must leave it in the pool.
__attribute__((noinline)) static void retain_alias(void *(*create)(void), id (*identity)(void *)) {
  __attribute__((objc_precise_lifetime)) id alias = identity(create());
}

int main(void) {
  void *volatile create = create_with_arc, *volatile identity = return_argument;
  @autoreleasepool {
    retain_alias(create, identity);
    CHECK_EQ(live_count, 1);
  }
  @autoreleasepool {
    check_returned_object(create_with_arc);
    CHECK_EQ(live_count, 0);

    Holder *holder = [Holder new];
    holder.value = [TrackedObject new];
    objc_setAssociatedObject(holder, &live_count, holder.value, OBJC_ASSOCIATION_RETAIN);
    CHECK(objc_getAssociatedObject(holder, &live_count) == holder.value);
    CHECK_EQ(objc_arc_autorelease_count_np(), 0);
  }
  @autoreleasepool {
    store_unretained_object();
    check_returned_object(get_stored_object);
    CHECK_EQ(live_count, 1);
  }
  CHECK_EQ(live_count, 0);
}
