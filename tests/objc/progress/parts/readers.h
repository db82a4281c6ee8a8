// Readers that must finish with correct results while a writer is suspended.
#pragma once

#include "constant_methods.h"
#include <objc/hooks.h>

// ABSENT is the result of sending an unimplemented selector.
enum { ABSENT = CONSTANT_COUNT - 1, READERS = 3 };

@interface Middle : Root
@end
@implementation Middle
+ (long)unchanged {
  return 7;
}
@end

// The effects of the suspended mutation on instances of Middle's subclasses.
// Unused entries have a NULL selector.
static struct Effect {
  SEL selector;
  long before, after;
} effects[2];
static bool took_effect;

static id warm_object;
static SEL known_selector;
// Subclasses of Middle that have not received a message yet, one per reader.
static Class cold_classes[READERS];

static IMP forward_to_absent(id receiver, SEL selector) {
  return get_constant_imp(ABSENT);
}

static void set_up_readers(void) {
  __objc_msg_forward2 = forward_to_absent;
  warm_object = create_instance(create_subclass([Middle class]));
  known_selector = sel_registerName("unchanged");
}

static void create_cold_classes(void) {
  for (int reader = 0; reader < READERS; reader++)
    cold_classes[reader] = create_subclass([Middle class]);
}

// Once any reader observes part of the mutation, all readers observe all of it.
#define CHECK_OBSERVES(observation, before, after)                             \
  do {                                                                         \
    bool was_visible = LOAD(took_effect);                                      \
    long observed = (observation);                                             \
    if (was_visible || observed != (before)) {                                 \
      CHECK_EQ(observed, after);                                               \
      if ((before) != (after))                                                 \
        STORE(took_effect, true);                                              \
    }                                                                          \
  } while (0)

static long call_via_reflection(id object, SEL selector) {
  Method method = class_getInstanceMethod(object_getClass(object), selector);
  return method ? call_imp(method_getImplementation(method), object, selector)
                : ABSENT;
}

static void check_effect(id object, struct Effect effect) {
  Class cls = object_getClass(object);
  SEL selector = effect.selector;
  CHECK_OBSERVES(send_message(object, selector), effect.before, effect.after);
  CHECK_OBSERVES(call_imp(objc_msg_lookup_sender(&object, selector, nil)->method,
                          object, selector),
                 effect.before, effect.after);
  CHECK_OBSERVES(call_via_reflection(object, selector), effect.before,
                 effect.after);
  CHECK_OBSERVES(class_respondsToSelector(cls, selector), effect.before != ABSENT,
                 effect.after != ABSENT);
  // A cacheable slot (nonzero `version`) must be current.
  uint64_t version = 0;
  bool in_effect = LOAD(took_effect);
  struct objc_slot2 *slot = objc_get_slot2(cls, selector, &version);
  if (version && in_effect)
    CHECK_EQ(call_imp(slot->method, object, selector), effect.after);
  CHECK(sel_isEqual(sel_registerName(sel_getName(selector)), selector));
}

static void run_all_reads(long reader) {
  id objects[] = {warm_object, class_createInstance(cold_classes[reader], 0)};
  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < COUNT(objects); i++) {
      Class cls = object_getClass(objects[i]);
      CHECK(objc_getClass(class_getName(cls)) == cls);
      CHECK(!objc_getClass("Missing"));
      CHECK(sel_registerName("unchanged") == known_selector);
      CHECK_EQ([cls unchanged], 7);
      CHECK(class_getClassMethod(cls, known_selector));
      CHECK(!class_respondsToSelector(cls, known_selector));
      for (size_t e = 0; e < COUNT(effects) && effects[e].selector; e++)
        check_effect(objects[i], effects[e]);
    }
  object_dispose(objects[1]);
}

// Reads on threads that have never used the runtime, and on this one.
static void run_readers(void) {
  took_effect = false;
  run_threads(READERS - 1, run_all_reads);
  run_all_reads(READERS - 1);
}
