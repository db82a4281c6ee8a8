// Each kind of class change ends a loop that sends on other threads and contains nothing else.
// Under `hotsend cc` the method is inlined into that loop, behind a guard.
// test: plugin parts/category.m
#include "support.h"
#include <objc/hotsend.h>

enum { THREAD_COUNT = 2, WARMUP_SEND_COUNT = 100, OLD_VALUE = 1, NEW_VALUE = 2 };

static long return_new_value(id self, SEL _cmd) { return NEW_VALUE; }

@interface Replacement : Root @end
@implementation Replacement
- (long)valueForSetSuperclass { return NEW_VALUE; }
- (long)valueForSetClass { return NEW_VALUE; }
@end

// Defines `NAME`, which implements `-valueForNAME`, and a loop that sends it to `receiver`.
#define DEFINE_CASE(NAME)                                                      \
  @interface NAME : Root @end                                                  \
  @implementation NAME                                                         \
  - (long)valueFor##NAME { return OLD_VALUE; }                                 \
  - (long)otherValueFor##NAME { return NEW_VALUE; }                            \
  @end                                                                         \
  DEFINE_LOOP(NAME, [object valueFor##NAME])

#define DEFINE_LOOP(NAME, SEND)                                                \
  static void send_in_loop_##NAME(long argument) {                             \
    id object = (id)argument;                                                  \
    long value;                                                                \
    for (long count = 0; (value = SEND) == OLD_VALUE; count++)                 \
      if (count == WARMUP_SEND_COUNT)                                          \
        INCREMENT(ready_count);                                                \
    CHECK_EQ(value, NEW_VALUE);                                                \
  }

#define DEFINE_SUBCLASS(NAME)                                                  \
  @interface NAME##Subclass : NAME @end                                        \
  @implementation NAME##Subclass @end

// Runs the statement while other threads are in the loop of `NAME`, and waits for them to leave it.
#define CHECK_ENDS_LOOP(NAME, receiver, ...)                                   \
  do {                                                                         \
    pthread_t threads[THREAD_COUNT];                                           \
    id object = receiver;                                                      \
    STORE(ready_count, 0);                                                     \
    for (int index = 0; index < THREAD_COUNT; index++)                         \
      threads[index] = spawn_thread(send_in_loop_##NAME, (long)object);        \
    WAIT_UNTIL(LOAD(ready_count) == THREAD_COUNT);                             \
    __VA_ARGS__;                                                               \
    for (int index = 0; index < THREAD_COUNT; index++)                         \
      join_thread(threads[index]);                                             \
    [object release];                                                          \
  } while (0)

static long ready_count;

DEFINE_CASE(SetImplementation)
DEFINE_CASE(Exchange)
DEFINE_CASE(Patch)
DEFINE_CASE(Extended)
DEFINE_CASE(SetClass)
DEFINE_CASE(ObjectMethod)
DEFINE_CASE(Indirect)
DEFINE_CASE(Override) DEFINE_SUBCLASS(Override)
DEFINE_CASE(Inherited) DEFINE_SUBCLASS(Inherited)
DEFINE_CASE(SetSuperclass) DEFINE_SUBCLASS(SetSuperclass)

@interface Parent : Root @end
@implementation Parent
+ (long)classValue { return OLD_VALUE; }
- (long)value { return OLD_VALUE; }
@end

@interface Child : Parent @end
@implementation Child
- (long)superValue { return [super value]; }
@end

DEFINE_LOOP(ClassMethod, [Parent classValue])
DEFINE_LOOP(Super, [object superValue])

static void replace_method(Class cls, SEL selector) {
  class_replaceMethod(cls, selector, (IMP)return_new_value, "q@:");
}

static void patch_method(Class cls, SEL selector) {
  hotsend_patch *patch = hotsend_patch_create();
  hotsend_patch_replace(patch, cls, selector, (IMP)return_new_value, "q@:");
  CHECK(hotsend_patch_commit(patch));
  hotsend_patch_destroy(patch);
}

int main(void) {
#define METHOD(NAME, prefix) class_getInstanceMethod([NAME class], @selector(prefix##NAME))
  CHECK_ENDS_LOOP(SetImplementation, [SetImplementation new],
                  method_setImplementation(METHOD(SetImplementation, valueFor), (IMP)return_new_value));
  CHECK_ENDS_LOOP(Exchange, [Exchange new],
                  method_exchangeImplementations(METHOD(Exchange, valueFor), METHOD(Exchange, otherValueFor)));
  CHECK_ENDS_LOOP(Patch, [Patch new], patch_method([Patch class], @selector(valueForPatch)));
  CHECK_ENDS_LOOP(Extended, [Extended new], load_plugin("category"));
  CHECK_ENDS_LOOP(SetClass, [SetClass new], object_setClass(object, [Replacement class]));
  CHECK_ENDS_LOOP(ObjectMethod, [ObjectMethod new],
                  object_addMethod_np(object, @selector(valueForObjectMethod), (IMP)return_new_value, "q@:"));
  CHECK_ENDS_LOOP(Override, [OverrideSubclass new],
                  replace_method([OverrideSubclass class], @selector(valueForOverride)));
  CHECK_ENDS_LOOP(Inherited, [InheritedSubclass new],
                  replace_method([Inherited class], @selector(valueForInherited)));
  CHECK_ENDS_LOOP(SetSuperclass, [SetSuperclassSubclass new],
                  class_setSuperclass([SetSuperclassSubclass class], [Replacement class]));
  CHECK_ENDS_LOOP(ClassMethod, nil, replace_method(object_getClass([Parent class]), @selector(classValue)));
  CHECK_ENDS_LOOP(Super, [Child new], replace_method([Parent class], @selector(value)));

  // After a few replacements, a method is replaced without visiting any cache.
  Method method = METHOD(Indirect, valueFor);
  IMP original = method_getImplementation(method);
  for (int round = 0; round < 6; round++) {
    CHECK_ENDS_LOOP(Indirect, [Indirect new], method_setImplementation(method, (IMP)return_new_value));
    method_setImplementation(method, original);
  }
}
