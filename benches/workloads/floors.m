// Baseline benchmarks that use no runtime. They are lower bounds for the other benchmarks.
#include "bench.h"
#include "floor.h"

#include <stdlib.h>

static long increment_argument(void *self, void *selector, long n) { return n + 1; }

static void set_up_target(void) { floor_set_target(increment_argument); }

static void call_indirectly(long count) {
  FloorMethod volatile method = increment_argument;
  long n = 0;
  for (long i = 0; i < count; i++) n = method(NULL, NULL, n);
  CHECK(n == count);
}
WORKLOAD("floor.call", .run = call_indirectly)

static void send_without_lookup(long count) {
  long n = 0;
  for (long i = 0; i < count; i++) n = floor_send(NULL, NULL, n);
  CHECK(n == count);
}
WORKLOAD("floor.send", .setup = set_up_target, .run = send_without_lookup)

static void allocate_objects(long count) {
  long n = 0;
  for (long i = 0; i < count; i++) {
    // A reference count and an isa pointer.
    void *object = calloc(1, 2 * sizeof(void *));
    n = floor_send(object, NULL, floor_send(object, NULL, n));
    free(object);
  }
  CHECK(n == 2 * count);
}
WORKLOAD("floor.alloc", .setup = set_up_target, .run = allocate_objects)

static void add_atomically(long count) {
  long counter = 0;
  for (long i = 0; i < count; i++) {
    floor_add(&counter, 1);
    CHECK(floor_add(&counter, -1) == 1);
  }
}
WORKLOAD("floor.atomic", .run = add_atomically)
