// The less common ways to send and to forward, and the hook for a caller whose
// types are not the method's.
#include "constant_methods.h"
#include <objc/hooks.h>

typedef struct {
  long values[4];
} Large;

@interface Parent : Root
@end
@implementation Parent
- (double)scale:(double)value by:(long)factor {
  CHECK(sel_isEqual(_cmd, @selector(scale:by:)));
  return value * factor;
}
- (Large)last:(long)value {
  return (Large){{(long)self, 0, 0, value}};
}
- (long)count {
  return 1;
}
@end

@interface Child : Parent
@end
@implementation Child
- (double)scale:(double)value by:(long)factor {
  return 0;
}
- (Large)last:(long)value {
  return (Large){{0}};
}
@end

static void test_super_send_and_invoke_skip_override(void) {
  id child = INSTANCE(Child);
  SEL scale = @selector(scale:by:), last = @selector(last:);
  struct objc_super target = {child, [Parent class]};
  typedef double (*Scale)(void *, void *, double, long);
  typedef Large (*Last)(void *, void *, long);
  for (int send = 0; send < 3; send++) {
    CHECK(((Scale)objc_msgSendSuper)(&target, scale, 1.5, 4) == 6);
    Large large = ((Last)objc_msgSendSuper_stret)(&target, last, 7);
    CHECK(large.values[0] == (long)child && large.values[3] == 7);
  }
  Method method = class_getInstanceMethod([Parent class], scale);
  CHECK(((Scale)method_invoke)(child, method, 1.5, 4) == 6);
  method = class_getInstanceMethod([Parent class], last);
  CHECK_EQ(((Last)method_invoke_stret)(child, method, 8).values[3], 8);
}

static double handle_scale(id self, SEL _cmd, double value, long factor) {
  CHECK(sel_isEqual(_cmd, @selector(scale:by:)));
  return value + factor;
}

static Large handle_last(id self, SEL _cmd, long value) {
  return (Large){{(long)self, 0, 0, -value}};
}

static void test_forward_handlers_receive_arguments(void) {
  Parent *receiver = create_instance([Root class]);
  objc_setForwardHandler(handle_scale, handle_last);
  CHECK([receiver scale:1.5 by:4] == 5.5);
#ifdef __aarch64__
  objc_setForwardHandler(handle_last, NULL);
#endif
  Large large = [receiver last:7];
  CHECK(large.values[0] == (long)receiver && large.values[3] == -7);
  objc_setForwardHandler(NULL, NULL);
  CHECK_ABORTS([receiver last:7], "Root", "last:");
}

static IMP handle_type_mismatch(Class cls, SEL selector, struct objc_slot2 *slot) {
  CHECK_STR(sel_getType_np(selector), "i16@0:8");
  CHECK_EQ(call_imp(slot->method, nil, selector), 1);
  return get_constant_imp(2);
}

static void test_only_incompatible_types_call_hook(void) {
  _objc_selector_type_mismatch2 = handle_type_mismatch;
  id parent = INSTANCE(Parent);
  SEL narrower = sel_registerTypedName_np("count", "i16@0:8");
  SEL equivalent = sel_registerTypedName_np("count", "Q16@0:8");
  for (int round = 0; round < 2; round++) {
    CHECK_RETURNS(parent, equivalent, 1);
    CHECK_RETURNS(parent, narrower, 2);
    CHECK_RETURNS(parent, @selector(count), 1);
  }
}

static void test_duplicate_class_copies_methods(void) {
  Class copy = objc_duplicateClass([Parent class], "ParentCopy", 0);
  CHECK(objc_getClass("ParentCopy") == copy);
  CHECK(!objc_duplicateClass([Parent class], "ParentCopy", 0));
  CHECK(class_getSuperclass(copy) == [Root class]);
  CHECK([create_instance(copy) scale:1.5 by:2] == 3);
  replace_constant_method(copy, @selector(count), 3);
  CHECK_RETURNS(create_instance(copy), @selector(count), 3);
  CHECK_RETURNS(INSTANCE(Parent), @selector(count), 1);
}

int main(void) {
  test_super_send_and_invoke_skip_override();
  test_forward_handlers_receive_arguments();
  test_only_incompatible_types_call_hook();
  test_duplicate_class_copies_methods();
}
