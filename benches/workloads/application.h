// A class hierarchy that models an application, created at run time.
//
// The root class has ROOT_METHODS methods. Its `classes` descendants form inheritance chains of
// length `depth`. Each has `methods` methods: half are overrides and half have new selectors, much
// as in GNUstep Base. Each is sent `selectors` selectors: half from the root, half from its own
// chain.
#pragma once

#include "bench.h"

enum {
  ROOT_METHODS = 200,
  // The root's first two methods are sent to every class, and overridden by none.
  SWIZZLED = 2,
  BODIES = 16,
};

typedef long (*Body)(id self, SEL _cmd, long n);
#define BODY_TYPES "q24@0:8q16"

// Body k returns n + 1 + k.
extern const Body bodies[BODIES];

typedef struct {
  long classes, selectors;
  Class root;
  // Indexed by class.
  char (*class_names)[24];
  id *objects;
  // Indexed by selector name.
  char (*names)[24];
  SEL *sels;
  // `selectors` names for each class.
  int *sent;
} Application;

extern Application app;

// Computes the hierarchy and the selectors to send, without calling the runtime.
void plan_application(void);
// Creates the classes, and sends each class each of its selectors.
void build_application(void);
// Calls `plan_application`, then `build_application`.
void set_up_application(void);

// Returns the value that the method with index `name` adds to its argument.
long get_increment(int name);
// Returns a pseudorandom number below `limit`. The sequence is the same in every process.
long next_random_below(long limit);

// Registers `name` as a typed selector, which is what compiled sends use.
static inline SEL register_typed_selector(const char *name) {
#ifdef __clang__
  return sel_registerTypedName_np(name, BODY_TYPES);
#else
  return sel_registerTypedName(name, BODY_TYPES);
#endif
}

// Sends `sel` to `object` with the call sequence that the compiler emits.
static inline long send_message(id object, SEL sel, long n) {
#ifdef __clang__
  return ((Body)objc_msgSend)(object, sel, n);
#else
  return ((Body)objc_msg_lookup(object, sel))(object, sel, n);
#endif
}
