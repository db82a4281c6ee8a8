// Methods that return a constant, so that a test can identify which one ran,
// and helpers that create many classes and selectors. For non-ARC programs.
#pragma once

#include "support.h"
#include <objc/message.h>

#define CONSTANT_METHOD_TYPES "q16@0:8"

// clang-format off
#define EACH_CONSTANT(X)                                                       \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13)    \
  X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25)      \
  X(26) X(27) X(28) X(29) X(30)
// clang-format on
#define DEFINE_CONSTANT_IMP(n)                                                 \
  static inline long return_constant_##n(id self, SEL _cmd) { return n; }
#define LIST_CONSTANT_IMP(n) (IMP) return_constant_##n,
EACH_CONSTANT(DEFINE_CONSTANT_IMP)

// Prime, so that no table stride maps every selector to its expected result.
enum { CONSTANT_COUNT = 31 };

// Returns the implementation that returns `n % CONSTANT_COUNT`.
static inline IMP get_constant_imp(long n) {
  static const IMP imps[CONSTANT_COUNT] = {EACH_CONSTANT(LIST_CONSTANT_IMP)};
  return imps[n % CONSTANT_COUNT];
}

static inline long call_imp(IMP imp, id receiver, SEL selector) {
  return ((long (*)(id, SEL))imp)(receiver, selector);
}

static inline long send_message(id receiver, SEL selector) {
  return call_imp((IMP)objc_msgSend, receiver, selector);
}

// The first send after a change misses the cache and the later ones hit it.
#define CHECK_RETURNS(receiver, selector, expected)                            \
  for (int send_ = 0; send_ < 3; send_++)                                      \
  CHECK_EQ(send_message(receiver, selector), expected)

static inline BOOL add_constant_method(Class cls, SEL selector, long n) {
  return class_addMethod(cls, selector, get_constant_imp(n), CONSTANT_METHOD_TYPES);
}

static inline IMP replace_constant_method(Class cls, SEL selector, long n) {
  return class_replaceMethod(cls, selector, get_constant_imp(n), CONSTANT_METHOD_TYPES);
}

static inline Class get_metaclass(Class cls) { return object_getClass((id)cls); }

static inline void exchange_methods(Class cls, SEL first, SEL second) {
  method_exchangeImplementations(class_getInstanceMethod(cls, first),
                                 class_getInstanceMethod(cls, second));
}

// `prefix` followed by `n`, valid until the end of the enclosing block.
#define NUMBERED_NAME(prefix, n) format_numbered_name((char[64]){0}, prefix, n)

static inline char *format_numbered_name(char name[64], const char *prefix, long n) {
  snprintf(name, 64, "%s%ld", prefix, n);
  return name;
}

static inline SEL intern_numbered_selector(const char *prefix, long n) {
  return sel_registerName(NUMBERED_NAME(prefix, n));
}

static inline Class create_class(Class superclass, const char *name) {
  Class cls = objc_allocateClassPair(superclass, name, 0);
  CHECK(cls);
  objc_registerClassPair(cls);
  return cls;
}

// Creates and registers a uniquely named subclass of `superclass`.
static inline Class create_subclass(Class superclass) {
  static long created_count;
  return create_class(superclass, NUMBERED_NAME("Subclass", INCREMENT(created_count)));
}

// Creates an instance of `cls` that lives until exit, without sending a
// message.
static inline id create_instance(Class cls) {
  static volatile id reachable[1 << 14];
  static long created_count;
  long index = INCREMENT(created_count);
  CHECK(index < (long)COUNT(reachable));
  id object = class_createInstance(cls, 0);
  CHECK(object);
  reachable[index] = object;
  return object;
}

#define INSTANCE(Name) ((Name *)create_instance(objc_getClass(#Name)))

// The dispatch path depends on how often a method has been replaced: never, a
// few times, or many times.
static const int REPLACEMENT_COUNTS[] = {0, 3, 20};

// Replaces a method `times` times, sending it in between. The last replacement
// restores the original implementation.
static inline void replace_repeatedly(id receiver, SEL selector, int times) {
  Method method = class_getInstanceMethod(object_getClass(receiver), selector);
  IMP original = method_getImplementation(method);
  for (int remaining = times - 1; remaining > 0; remaining--) {
    method_setImplementation(method, get_constant_imp(remaining));
    CHECK_RETURNS(receiver, selector, remaining % CONSTANT_COUNT);
  }
  if (times > 0)
    method_setImplementation(method, original);
}
