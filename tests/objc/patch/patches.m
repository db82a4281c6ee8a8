// The C patch API: stacking, inherited methods, errors, and interaction with swizzling.
// test: flags -fblocks
#include "support.h"
#include <objc/hotsend.h>

typedef struct { long words[4]; } Big;

@interface Base : Root @end
@implementation Base
- (long)value { return 1; }
- (long)other { return 9; }
- (Big)big:(double)scale { return (Big){{1, 2, 3, 4 * scale}}; }
+ (long)value { return 5; }
@end

@interface Sub : Base @end
@implementation Sub @end

@interface Leaf : Sub @end
@implementation Leaf
- (long)value { return -[super value]; }
@end

static Base *base;
static Sub *sub;
static Leaf *leaf;
static IMP next_imps[10];

// Wrappers that append their digit to the result of the next implementation.
#define DIGIT(n)                                                               \
  static long append_digit##n(id self, SEL _cmd) {                             \
    CHECK(sel_isEqual(_cmd, @selector(value)));                                \
    return ((long (*)(id, SEL))next_imps[n])(self, _cmd) * 10 + n;             \
  }
DIGIT(2) DIGIT(3) DIGIT(4)
static const IMP digit_wrappers[] = {[2] = (IMP)append_digit2, (IMP)append_digit3, (IMP)append_digit4};

static long return_seven(id self, SEL _cmd) { return 7; }

static hotsend_patch *commit_patch(hotsend_patch *patch) {
  if (!hotsend_patch_commit(patch))
    FAIL("%s", hotsend_patch_error(patch));
  CHECK(!hotsend_patch_error(patch));
  return patch;
}

static hotsend_patch *wrap_value_method(Class cls, int n) {
  hotsend_patch *patch = hotsend_patch_create();
  hotsend_patch_wrap(patch, cls, @selector(value), digit_wrappers[n], "q@:", &next_imps[n]);
  return commit_patch(patch);
}

static void revert_and_destroy(hotsend_patch *patch) {
  CHECK(hotsend_patch_revert(patch));
  CHECK(!hotsend_patch_revert(patch));
  hotsend_patch_destroy(patch);
}

static void test_patches_revert_in_any_order(void) {
  hotsend_patch *two = wrap_value_method([Base class], 2), *three = wrap_value_method([Base class], 3),
                *four = wrap_value_method([Base class], 4);
  CHECK_EQ([sub value], 1234);
  CHECK_EQ([leaf value], -1234);
  revert_and_destroy(three);
  CHECK_EQ([sub value], 124);
  revert_and_destroy(two);
  CHECK_EQ([sub value], 14);
  revert_and_destroy(four);
  CHECK_EQ([leaf value], -1);
}

static void test_patch_does_not_affect_superclass(void) {
  hotsend_patch *hook = wrap_value_method([Sub class], 2), *meta = wrap_value_method(object_getClass([Sub class]), 3);
  CHECK([base value] == 1 && [sub value] == 12 && [Base value] == 5 && [Leaf value] == 53);
  Method inherited = class_getInstanceMethod([Base class], @selector(value));
  IMP original = method_setImplementation(inherited, (IMP)return_seven);
  CHECK_EQ([sub value], 72);
  method_setImplementation(inherited, original);
  revert_and_destroy(hook);
  revert_and_destroy(meta);
  CHECK(class_getInstanceMethod([Sub class], @selector(value)) == inherited);
  CHECK(!class_copyMethodList([Sub class], NULL));
}

static IMP next_big_imp;
static Big double_scale_argument(id self, SEL _cmd, double scale) {
  return ((Big (*)(id, SEL, double))next_big_imp)(self, _cmd, scale * 2);
}

static void test_wrapper_preserves_struct_signature(void) {
  hotsend_patch *patch = hotsend_patch_create();
  hotsend_patch_wrap(patch, [Sub class], @selector(big:), (IMP)double_scale_argument, NULL, &next_big_imp);
  commit_patch(patch);
  for (int warm = 0; warm < 2; warm++)
    CHECK_EQ([sub big:1.5].words[3], 12);
  CHECK_STR(method_getTypeEncoding(class_getInstanceMethod([Sub class], @selector(big:))),
            method_getTypeEncoding(class_getInstanceMethod([Base class], @selector(big:))));
  revert_and_destroy(patch);
}

static void test_swizzles_compose_with_patches(void) {
  Method value = class_getInstanceMethod([Base class], @selector(value));
  Method other = class_getInstanceMethod([Base class], @selector(other));
  hotsend_patch *hook = wrap_value_method([Base class], 2);
  IMP saved = method_getImplementation(value);
  CHECK_EQ(((long (*)(id, SEL))saved)(base, @selector(value)), 12);

  // The patch is reverted between saving the IMP and swizzling.
  revert_and_destroy(hook);
  IMP block = imp_implementationWithBlock(^long(id self) {
    return ((long (*)(id, SEL))saved)(self, @selector(value)) * 10 + 8;
  });
  method_setImplementation(value, block);
  CHECK_EQ([sub value], 18);
  hook = wrap_value_method([Base class], 3);
  CHECK_EQ([sub value], 183);
  revert_and_destroy(hook);
  method_setImplementation(value, saved);
  CHECK_EQ([sub value], 1);
  CHECK(imp_removeBlock(block));

  hotsend_patch *patch = hotsend_patch_create();
  hotsend_patch_replace(patch, [Base class], @selector(value), (IMP)return_seven, NULL);
  commit_patch(patch);
  method_exchangeImplementations(value, other);
  CHECK([sub value] == 9 && [sub other] == 7);
  revert_and_destroy(patch);
  CHECK([sub value] == 9 && [sub other] == 1);
  method_exchangeImplementations(value, other);
  CHECK([sub value] == 1 && [sub other] == 9);
}

// `change` follows a valid mutation, which must not take effect either.
#define CHECK_REJECTED(change, reason)                                         \
  do {                                                                         \
    hotsend_patch *patch = hotsend_patch_create();                             \
    hotsend_patch_replace(patch, [Base class], @selector(other), (IMP)return_seven, NULL); \
    change;                                                                    \
    CHECK(!hotsend_patch_commit(patch));                                       \
    CHECK_STR(hotsend_patch_error(patch), reason);                             \
    CHECK_EQ([base other], 9);                                                 \
    hotsend_patch_destroy(patch);                                              \
  } while (0)

static void test_rejected_commit_reports_cause(void) {
  Class cls = [Base class];
  CHECK_REJECTED(hotsend_patch_add(patch, cls, @selector(value), (IMP)return_seven, "q@:"),
                 "-[Base value] already exists");
  CHECK_REJECTED(hotsend_patch_replace(patch, cls, sel_registerName("absent"), (IMP)return_seven, NULL),
                 "-[Base absent] does not exist");
  CHECK_REJECTED(hotsend_patch_replace(patch, cls, @selector(value), (IMP)return_seven, "d@:"),
                 "-[Base value] has the signature q16@0:8, not d@:");
  CHECK_REJECTED(hotsend_patch_add(patch, Nil, @selector(value), (IMP)return_seven, NULL),
                 "change 2, to value, has no class");
  hotsend_patch *hook = wrap_value_method(cls, 2);
  CHECK_REJECTED(hotsend_patch_wrap(patch, cls, @selector(value), digit_wrappers[2], NULL, &next_imps[2]),
                 "-[Base value] is already wrapped by that function");
  CHECK(!hotsend_patch_commit(hook));
  revert_and_destroy(hook);

  hotsend_patch_add(NULL, cls, @selector(value), (IMP)return_seven, NULL);
  CHECK(!hotsend_patch_commit(NULL) && !hotsend_patch_revert(NULL) && hotsend_patch_error(NULL));
  hotsend_patch_destroy(NULL);
}

// Creates a class, patches it, sends it a message and disposes of it.
static void patch_temporary_class(long number) {
  Class cls = objc_allocateClassPair([Base class], "Temporary", 0);
  objc_registerClassPair(cls);
  hotsend_patch *hook = wrap_value_method(cls, 2 + number % 3);
  Base *object = [cls new];
  CHECK_EQ([object value], 12 + number % 3);
  [object release];
  revert_and_destroy(hook);
  objc_disposeClassPair(cls);
}

static void apply_and_revert_patch(long number) {
  hotsend_patch *hook = wrap_value_method([Sub class], 2);
  CHECK_EQ([leaf value], -12);
  revert_and_destroy(hook);
}

int main(void) {
  base = [Base new], sub = [Sub new], leaf = [Leaf new];
  test_patches_revert_in_any_order();
  test_patch_does_not_affect_superclass();
  test_wrapper_preserves_struct_signature();
  test_swizzles_compose_with_patches();
  test_rejected_commit_reports_cause();
  CHECK_FLAT_MEMORY(patch_temporary_class, 10000);
  CHECK_FLAT_MEMORY(apply_and_revert_patch, 20000);
  [base release], [sub release], [leaf release];
}
