// Blocks that capture C++ objects, whose copies may throw.
// test: flags -fblocks
#include "support.h"
#include <Block.h>

static long instances, copies_left = -1;

struct Tracked {
  long value = 3;
  Tracked() { instances++; }
  Tracked(const Tracked &other) : value(other.value) {
    if (copies_left-- == 0)
      throw 42;
    instances++;
  }
  ~Tracked() { instances--; }
};

static long (^escaped)();

static void capture_cxx_objects(long allowed_copies) {
  Tracked constant;
  __block Tracked variable;
  copies_left = allowed_copies;
  escaped = Block_copy(^{
    return constant.value + variable.value++;
  });
  copies_left = -1;
  variable.value = 10;
}

int main() {
  capture_cxx_objects(-1);
  CHECK(instances == 2 && escaped() == 13 && escaped() == 14);
  Block_release(escaped);
  CHECK_EQ(instances, 0);

  // One copy initializes the block literal, and two more move it to the heap.
  for (long allowed = 0; allowed < 3; allowed++) {
    try {
      capture_cxx_objects(allowed);
      FAIL("copy %ld did not throw", allowed);
    } catch (int) {
    }
    CHECK_EQ(instances, 0);
  }
}
