// The object heap: placement, reuse across threads and sizes, and detection of a second free.
#include "tracked_object.h"

enum { CACHE_LINE_SIZE = 64, HEADER_SIZE = 16, BATCH_COUNT = 2000, LARGE_BATCH_COUNT = 400000 };

static void test_consecutive_objects_share_no_cache_line(void) {
  for (size_t extra = 0; extra < 200; extra += 16) {
    uintptr_t previous = 0, size = class_getInstanceSize([Root class]) + extra;
    static id objects[BATCH_COUNT];
    for (long index = 0; index < BATCH_COUNT; index++) {
      uintptr_t current = (uintptr_t)(objects[index] = class_createInstance([Root class], extra));
      uintptr_t low = current < previous ? current : previous, high = current ^ previous ^ low;
      CHECK((low + size - 1) / CACHE_LINE_SIZE < (high - HEADER_SIZE) / CACHE_LINE_SIZE);
      previous = current;
    }
  }
}

static id batch[LARGE_BATCH_COUNT];

static void allocate_batch(long count, size_t extra) {
  for (long index = 0; index < count; index++) {
    batch[index] = class_createInstance([Root class], extra);
    long *words = object_getIndexedIvars(batch[index]);
    CHECK(!words[0] && !words[extra / sizeof(long) - 1]);
    words[0] = words[extra / sizeof(long) - 1] = index;
  }
}

static void free_batch(long count) {
  for (long index = 0; index < count; index++) {
    CHECK_EQ(*(long *)object_getIndexedIvars(batch[index]), index);
    objc_release(batch[index]);
  }
}

static void allocate_on_thread(long round) { allocate_batch(BATCH_COUNT, 8 + round % 2 * 64); }

static void transfer_between_threads(long round) {
  join_thread(spawn_thread(allocate_on_thread, round));
  join_thread(spawn_thread(free_batch, BATCH_COUNT));
}

static void test_freed_memory_returns_to_kernel(void) {
  long before_kib = get_resident_kib();
  allocate_batch(LARGE_BATCH_COUNT, 200);
  free_batch(LARGE_BATCH_COUNT);
  CHECK(get_resident_kib() - before_kib < 16 * 1024);
}

static bool should_stop;
static void allocate_until_stopped(long unused) {
  while (!LOAD(should_stop)) {
    id objects[BATCH_COUNT];
    class_createInstances([Root class], 8, objects, BATCH_COUNT);
    for (long index = 0; index < BATCH_COUNT; index++)
      objc_release(objects[index]);
  }
}

static void test_child_allocates_after_fork(void) {
  pthread_t thread = spawn_thread(allocate_until_stopped, 0);
  for (long round = 0; round < scale_iterations(20); round++)
    CHECK_IN_CHILD((allocate_batch(20 * BATCH_COUNT, 8), free_batch(20 * BATCH_COUNT)));
  STORE(should_stop, true);
  join_thread(thread);
}

int main(void) {
  // Under valgrind, every object comes from `malloc`.
  if (!is_under_valgrind()) {
    test_consecutive_objects_share_no_cache_line();
    test_freed_memory_returns_to_kernel();
    test_child_allocates_after_fork();
    id object = [Root new];
    CHECK_ABORTS((object_dispose(object), object_dispose(object)), "<Root 0x", "was already freed");
  }
  CHECK_FLAT_MEMORY(transfer_between_threads, 400);
}
