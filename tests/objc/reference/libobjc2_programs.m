// Behaviour that GNUstep Base and other programs built against libobjc2 depend on.
#include "support.h"
#include <objc/encoding.h>
#include <objc/objc-arc.h>

struct Range {
  long start, length;
};

@interface Ship : Root {
@public
  id cargo;
  struct Range range;
  unsigned short crew;
  unsigned docked : 1, armed : 1;
  unsigned char tonnage[3];
  int listing : 2;
  id captain;
}
@end
@implementation Ship
- (int)speed {
  return 1;
}
@end

#pragma clang diagnostic ignored "-Wobjc-protocol-method-implementation"
@implementation Ship (Refitted)
- (int)speed {
  return 2;
}
@end

static int call_method(Method method, id object) {
  return ((int (*)(id, SEL))method_getImplementation(method))(object, method_getName(method));
}

static void test_overridden_method_is_listed_last(Ship *ship) {
  unsigned count;
  Method *methods = class_copyMethodList([Ship class], &count);
  CHECK_EQ(count, 2);
  CHECK(methods[0] == class_getInstanceMethod([Ship class], @selector(speed)));
  CHECK(sel_isEqual(method_getName(methods[1]), @selector(speed)));
  CHECK_EQ(call_method(methods[0], ship), 2);
  CHECK_EQ(call_method(methods[1], ship), 1);
  method_exchangeImplementations(methods[0], methods[1]);
  CHECK_EQ([ship speed], 1);
  CHECK_EQ(call_method(methods[1], ship), 2);
  free(methods);
}

static void test_equivalent_encodings_count_once(void) {
  sel_registerTypedName_np("steer:", "c20@0:8c16");
  sel_registerTypedName_np("steer:", "c24@0:8rc16");
  sel_registerTypedName_np("steer:", "c@:c");
  CHECK_EQ(sel_copyTypes_np("steer:", NULL, 0), 1);
  sel_registerTypedName_np("steer:", "c@:d");
  CHECK_EQ(sel_copyTypedSelectors_np("steer:", NULL, 0), 2);
}

static void test_weak_variable_stores_raw_class_pointer(void) {
  id variable = nil;
  objc_storeWeak(&variable, [Ship class]);
  CHECK(variable == [Ship class]);
  CHECK(objc_loadWeakRetained(&variable) == [Ship class]);
  objc_destroyWeak(&variable);
}

static void test_bit_field_encoding_excludes_next_ivar(void) {
  const char *expected[][2] = {{"crew", "S"}, {"docked", "C"}, {"armed", "C"}, {"listing", "s"}};
  for (size_t i = 0; i < COUNT(expected); i++) {
    Ivar ivar = class_getInstanceVariable([Ship class], expected[i][0]);
    CHECK_STR(ivar_getTypeEncoding(ivar), expected[i][1]);
  }
}

Ivar get_address(id, const char *, void **) __asm__("object_getInstanceVariable");
Ivar set_from_address(id, const char *, void *) __asm__("object_setInstanceVariable");

static void test_instance_variable_symbols_use_addresses(Ship *ship) {
  void *address;
  CHECK(set_from_address(ship, "range", &(struct Range){3, 4}));
  CHECK(ship->range.start == 3 && ship->range.length == 4);
  CHECK(set_from_address(ship, "cargo", &ship) && ship->cargo == ship);
  CHECK(get_address(ship, "range", &address) && address == &ship->range);
  CHECK(!get_address(ship, "missing", &address) && !address);
  CHECK(!set_from_address(ship, "range", NULL) && !set_from_address(nil, "range", &address));
}

static void test_release_frees_object_without_dealloc(void) {
  Class root_class = objc_allocateClassPair(Nil, "Bare", 0);
  objc_registerClassPair(root_class);
  id object = class_createInstance(root_class, 0), associated = [Root new], weak;
  objc_setAssociatedObject(object, &associated, associated, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  objc_initWeak(&weak, associated);
  objc_release(associated);
  objc_release(object);
  CHECK(!objc_loadWeakRetained(&weak));
  objc_destroyWeak(&weak);
}

int main(void) {
  test_release_frees_object_without_dealloc();
  Ship *ship = [Ship new];
  test_overridden_method_is_listed_last(ship);
  test_equivalent_encodings_count_once();
  test_weak_variable_stores_raw_class_pointer();
  test_bit_field_encoding_excludes_next_ivar();
  test_instance_variable_symbols_use_addresses(ship);
  [ship release];
}
