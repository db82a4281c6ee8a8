// Allocating and freeing objects with weak references, associations and monitors does not leak.
// `argv[1]` overrides the object count.
#include "tracked_object.h"

static void run_object_lifecycle(long round) {
  id object = [TrackedObject new], value = [TrackedObject new], weak;
  objc_initWeak(&weak, object);
  objc_setAssociatedObject(object, &live_count, value, OBJC_ASSOCIATION_RETAIN);
  objc_setAssociatedObject(object, &weak, value, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  [value release];
  @synchronized(object) {
    @synchronized(make_tagged_pointer(round)) {
      CHECK(peek_weak(&weak) == object);
    }
  }
  [object release];
  CHECK_EQ(live_count, 0);
  objc_destroyWeak(&weak);
}

int main(int argc, char **argv) {
  CHECK_FLAT_MEMORY(run_object_lifecycle, argc > 1 ? atol(argv[1]) : 100000);
  printf("%ld KiB resident\n", get_resident_kib());
}
