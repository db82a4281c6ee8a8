// Getters race with setters, and an object's first setters race with each other.
#include "tracked_object.h"

static id owner;
static long arrival_count;

static void associate_and_release(const void *key, id value) {
  objc_setAssociatedObject(owner, key, value, OBJC_ASSOCIATION_RETAIN);
  [value release];
}

static void get_and_set_associations(long thread) {
  for (long round = 0; round < scale_iterations(50000); round++) {
    @autoreleasepool {
      associate_and_release((void *)(round % 7), create_tracked_object(round));
      id value = objc_getAssociatedObject(owner, (void *)((round + thread) % 7));
      if (round % 64 == 0)
        objc_removeAssociatedObjects(owner);
      if (value)
        CHECK_ALIVE(value);
    }
  }
}

static void race_first_association(long thread) {
  for (long round = 0; round < scale_iterations(5000); round++) {
    if (thread == 0)
      owner = [Root new];
    barrier_wait(&arrival_count, 2);
    associate_and_release(&owner, [TrackedObject new]);
    associate_and_release((void *)thread, [TrackedObject new]);
    barrier_wait(&arrival_count, 2);
    if (thread == 0) {
      CHECK_EQ(LOAD(live_count), 3);
      [owner release];
    }
  }
}

int main(void) {
  owner = [Root new];
  run_threads(3, get_and_set_associations);
  [owner release];
  run_threads(2, race_first_association);
  CHECK_EQ(live_count, 0);
}
