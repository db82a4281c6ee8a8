// Ownership of block captures under ARC.
// test: arc
// test: flags -fblocks
#include "tracked_object.h"

static bool (^escaped)(void);

int main(void) {
  __weak id weak_reference;
  {
    id strong = [TrackedObject new];
    __block id variable = [TrackedObject new];
    __block __weak id weak_variable = strong;
    __weak id weak = weak_reference = variable;
    escaped = ^{
      CHECK(weak_variable == strong);
      variable = nil;
      return (bool)weak;
    };
  }
  CHECK(live_count == 2 && weak_reference);
  CHECK_EQ(escaped(), 0);
  CHECK(live_count == 1 && !weak_reference);
  weak_reference = escaped;
  escaped = nil;
  CHECK(live_count == 0 && !weak_reference);
}
