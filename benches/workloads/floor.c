#include "floor.h"

static FloorMethod target;

void floor_set_target(FloorMethod method) { target = method; }

long floor_send(void *self, void *selector, long n) { return target(self, selector, n); }

long floor_add(long *counter, long amount) {
  return __atomic_fetch_add(counter, amount, __ATOMIC_ACQ_REL);
}
