// The calls that ARC emits, associations and blocks. GCC's runtime has none of them.
#ifdef __clang__
#include "bench.h"

#include <Block.h>
#include <objc/objc-arc.h>
#include <stdlib.h>

// Number of operations per autorelease pool.
enum { POOL_SIZE = 100 };

@interface Holder : BenchObject
@property(atomic, retain) id value;
@end
@implementation Holder
@end

static char key;

// Releases `object` and checks that it is deallocated.
static void release_last(id object) {
  long before = bench_deallocations;
  objc_release(object);
  CHECK(bench_deallocations == before + 1);
}

static void allocate_objects(long count) {
  for (long i = 0; i < count; i++) release_last([BenchObject alloc]);
}
WORKLOAD("alloc", .run = allocate_objects)

static void retain_and_release(long count) {
  id object = [BenchObject alloc];
  for (long i = 0; i < count; i++) objc_release(objc_retain(object));
  release_last(object);
}
WORKLOAD("retain", .run = retain_and_release)

// One thread allocates these consecutively, and then each thread uses its own.
static id *adjacent_objects;

static void allocate_adjacent_objects(void) {
  long count = bench_parameter("threads");
  adjacent_objects = calloc(count, sizeof(id));
  for (long i = 0; i < count; i++) adjacent_objects[i] = [BenchObject alloc];
}

static void retain_adjacent_object(long count) {
  static long claimed_count;
  static __thread id object;
  if (!object) object = adjacent_objects[__atomic_fetch_add(&claimed_count, 1, __ATOMIC_RELAXED)];
  long deallocation_count = bench_deallocations;
  for (long i = 0; i < count; i++) objc_release(objc_retain(object));
  CHECK(bench_deallocations == deallocation_count);
}
WORKLOAD("retain.adjacent", .setup = allocate_adjacent_objects, .run = retain_adjacent_object)

static void autorelease_object(long count) {
  id object = [BenchObject alloc];
  for (long i = 0; i < count;) {
    @autoreleasepool {
      do objc_autorelease(objc_retain(object));
      while (++i % POOL_SIZE && i < count);
    }
  }
  release_last(object);
}
WORKLOAD("autorelease", .run = autorelease_object)

static void load_weak(long count) {
  id object = [BenchObject alloc], weak;
  objc_initWeak(&weak, object);
  for (long i = 0; i < count; i++) {
    id strong = objc_loadWeakRetained(&weak);
    CHECK(strong == object);
    objc_release(strong);
  }
  objc_destroyWeak(&weak);
  release_last(object);
}
WORKLOAD("weak.load", .run = load_weak)

static void run_weak_lifecycle(long count) {
  for (long i = 0; i < count; i++) {
    id object = [BenchObject alloc], weak;
    objc_initWeak(&weak, object);
    release_last(object);
    CHECK(objc_loadWeakRetained(&weak) == nil);
    objc_destroyWeak(&weak);
  }
}
WORKLOAD("weak.life", .run = run_weak_lifecycle)

static id create_with_association(id value) {
  id object = [BenchObject alloc];
  objc_setAssociatedObject(object, &key, value, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  return object;
}

static void get_association(long count) {
  id value = [BenchObject alloc], object = create_with_association(value);
  // A runtime may autorelease what it returns.
  for (long i = 0; i < count;) {
    @autoreleasepool {
      do CHECK(objc_getAssociatedObject(object, &key) == value);
      while (++i % POOL_SIZE && i < count);
    }
  }
  release_last(object);
  release_last(value);
}
WORKLOAD("association.get", .run = get_association)

static void run_association_lifecycle(long count) {
  id value = [BenchObject alloc];
  for (long i = 0; i < count; i++) release_last(create_with_association(value));
  release_last(value);
}
WORKLOAD("association.life", .run = run_association_lifecycle)

static void run_monitor_lifecycle(long count) {
  for (long i = 0; i < count; i++) {
    id object = [BenchObject alloc];
    @synchronized(object) {}
    release_last(object);
  }
}
WORKLOAD("synchronized.life", .run = run_monitor_lifecycle)

static void access_atomic_property(long count) {
  Holder *holder = [Holder alloc];
  id values[] = {[BenchObject alloc], [BenchObject alloc]};
  for (long i = 0; i < count;) {
    @autoreleasepool {
      do {
        holder.value = values[i & 1];
        CHECK(holder.value == values[i & 1]);
      } while (++i % POOL_SIZE && i < count);
    }
  }
  holder.value = nil;
  release_last(holder);
  release_last(values[0]);
  release_last(values[1]);
}
WORKLOAD("property", .run = access_atomic_property)

static void copy_block(long count) {
  id object = [BenchObject alloc];
  for (long i = 0; i < count; i++) {
    long (^copy)(id) = Block_copy(^long(id same) { return same == object ? i : -1; });
    CHECK(copy(object) == i);
    Block_release(copy);
  }
  release_last(object);
}
WORKLOAD("block", .run = copy_block)
#endif
