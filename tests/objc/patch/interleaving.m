// Every interleaving of swizzles and patches returns the right values and uses bounded memory.
#include "support.h"
#include <objc/hotsend.h>

@interface Target : Root @end
@implementation Target
- (long)value { return 1; }
- (long)other { return 9; }
@end

static Target *target;
static Method method;
static hotsend_patch *patches[2];
static IMP next_imps[2], saved_imp;

static long call_imp(IMP imp) { return ((long (*)(id, SEL))imp)(target, @selector(value)); }
static long append_two(id self, SEL _cmd) { return call_imp(next_imps[0]) * 10 + 2; }
static long append_three(id self, SEL _cmd) { return call_imp(next_imps[1]) * 10 + 3; }
static long append_seven(id self, SEL _cmd) { return call_imp(saved_imp) * 10 + 7; }
static long return_five(id self, SEL _cmd) { return 5; }
static long return_six(id self, SEL _cmd) { return 6; }

// Each macro performs one operation, and checks what a send then returns.
#define STEP(operation, expected) ((void)(operation), ({ CHECK_EQ([target value], expected); }))
#define COMMIT(index, expected) STEP(hotsend_patch_commit(patches[index]), expected)
#define REVERT(index, expected) STEP(hotsend_patch_revert(patches[index]), expected)
#define SET(imp, expected) STEP(method_setImplementation(method, (IMP)imp), expected)
#define HOOK(expected) STEP(saved_imp = method_setImplementation(method, (IMP)append_seven), expected)

static void restore_under_patch(long round) {
  HOOK(17), COMMIT(0, 172), SET(saved_imp, 1), REVERT(0, 1);
}

static void restore_after_revert(long round) {
  COMMIT(0, 12), HOOK(127), REVERT(0, 17), SET(saved_imp, 1);
}

static void restore_between_patches(long round) {
  COMMIT(0, 12), HOOK(127), COMMIT(1, 1273), SET(saved_imp, 12);
  if (round % 2)
    REVERT(0, 1), REVERT(1, 1);
  else
    REVERT(1, 12), REVERT(0, 1);
}

static void patch_over_hook(long round) {
  COMMIT(0, 12), HOOK(127), COMMIT(1, 1273);
  method_getImplementation(method);
  REVERT(1, 127), SET(saved_imp, 12), REVERT(0, 1);
}

static void exchange_across_revert(long round) {
  Method other = class_getInstanceMethod([Target class], @selector(other));
  COMMIT(0, 12), STEP(method_exchangeImplementations(method, other), 9), REVERT(0, 9);
  CHECK_EQ([target other], 1);
  STEP(method_exchangeImplementations(method, other), 1);
}

static void override_without_restoring(long round) {
  SET(return_five, 5), COMMIT(0, 52), REVERT(0, 5), SET(return_six, 6), COMMIT(0, 62);
  STEP(saved_imp = method_setImplementation(method, (IMP)return_five), 5);
  CHECK_EQ(call_imp(saved_imp), 62);
  REVERT(0, 5);
  CHECK_EQ(call_imp(saved_imp), 6);
}

int main(void) {
  target = [Target new];
  method = class_getInstanceMethod([Target class], @selector(value));
  const IMP wrappers[] = {(IMP)append_two, (IMP)append_three};
  for (int i = 0; i < 2; i++) {
    patches[i] = hotsend_patch_create();
    hotsend_patch_wrap(patches[i], [Target class], @selector(value), wrappers[i], NULL, &next_imps[i]);
  }
  restore_after_revert(0);
  restore_between_patches(0);
  IMP first_saved_imp = saved_imp;

  CHECK_FLAT_MEMORY(restore_under_patch, 6000);
  CHECK_FLAT_MEMORY(restore_after_revert, 6000);
  CHECK_FLAT_MEMORY(restore_between_patches, 6000);
  CHECK_FLAT_MEMORY(patch_over_hook, 6000);
  CHECK_FLAT_MEMORY(exchange_across_revert, 6000);
  CHECK_FLAT_MEMORY(override_without_restoring, 6000);

  CHECK_EQ(call_imp(first_saved_imp), 1);
  hotsend_patch_destroy(patches[0]), hotsend_patch_destroy(patches[1]);
  [target release];
}
