// Lower bounds for a runtime in a shared library. `floor.c` is built as a shared library.
#pragma once

typedef long (*FloorMethod)(void *self, void *selector, long n);

// Sets the function that `floor_send` jumps to.
void floor_set_target(FloorMethod method);
// Calls the target function, like a send without a method lookup.
long floor_send(void *self, void *selector, long n);
// Atomically adds `amount` to `*counter` and returns the previous value.
long floor_add(long *counter, long amount);
