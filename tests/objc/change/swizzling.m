// Adding, replacing and exchanging methods that are already cached.
// test: link parts/vendor.m
#include "constant_methods.h"

@interface Vendor : Root
@end
long get_price_from_library(id vendor);

@implementation Vendor (Discount)
- (long)discountedPrice {
  CHECK(sel_isEqual(_cmd, @selector(price)));
  return [self discountedPrice] - 1;
}
+ (long)discountedPrice {
  return [self discountedPrice] - 2;
}
@end

static void test_exchange_affects_library_sends(void) {
  Class vendor = [Vendor class], subclass = create_subclass(vendor);
  for (int round = 0; round < 24; round++) {
    int swizzled = round % 2;
    CHECK_EQ(get_price_from_library(create_instance(vendor)), 10 - swizzled);
    CHECK_EQ(get_price_from_library(create_instance(subclass)), 10 - swizzled);
    CHECK_EQ(get_price_from_library(vendor), 20 - 2 * swizzled);
    CHECK_EQ(get_price_from_library(subclass), 20 - 2 * swizzled);
    exchange_methods(vendor, @selector(price), @selector(discountedPrice));
    exchange_methods(get_metaclass(vendor), @selector(price), @selector(discountedPrice));
  }
}

// A root class and a chain of three subclasses (or their metaclasses). In BASE,
// the selectors `one` and `two` return 1 and 2.
enum { BASE, MIDDLE, LEAF, LEVEL_COUNT };
static Class root, owners[LEVEL_COUNT];
static id receivers[LEVEL_COUNT];
static SEL one, two;

static void check_chain_results(SEL selector, long base, long middle, long leaf) {
  long expected[] = {base, middle, leaf};
  for (int i = 0; i < LEVEL_COUNT; i++) {
    CHECK_RETURNS(receivers[i], selector, expected[i]);
    Method method = class_getInstanceMethod(owners[i], selector);
    CHECK(method_getImplementation(method) == get_constant_imp(expected[i]));
  }
}

static void create_class_chain(bool class_side, int replacement_count) {
  Class cls = root = create_subclass(Nil);
  for (int i = 0; i < LEVEL_COUNT; i++) {
    cls = create_subclass(cls);
    owners[i] = class_side ? get_metaclass(cls) : cls;
    receivers[i] = class_side ? (id)cls : create_instance(cls);
  }
  static long chain_count;
  one = intern_numbered_selector("one", ++chain_count);
  two = intern_numbered_selector("two", chain_count);
  add_constant_method(owners[BASE], one, 1);
  add_constant_method(owners[BASE], two, 2);
  replace_repeatedly(receivers[LEAF], one, replacement_count);
  check_chain_results(one, 1, 1, 1);
  check_chain_results(two, 2, 2, 2);
}

static void test_add_method_overrides_but_never_replaces(void) {
  CHECK(!add_constant_method(owners[BASE], one, 3));
  check_chain_results(one, 1, 1, 1);
  CHECK(add_constant_method(owners[MIDDLE], one, 3));
  check_chain_results(one, 1, 3, 3);
  CHECK(add_constant_method(root, one, 4));
  check_chain_results(one, 1, 3, 3);
}

static void test_replace_inherited_method_adds_override(void) {
  CHECK(replace_constant_method(owners[BASE], one, 3) == get_constant_imp(1));
  check_chain_results(one, 3, 3, 3);
  CHECK(!replace_constant_method(owners[LEAF], one, 4));
  check_chain_results(one, 3, 3, 4);
  CHECK(replace_constant_method(owners[BASE], one, 5) == get_constant_imp(3));
  check_chain_results(one, 5, 5, 4);
}

static void test_set_inherited_imp_changes_superclass(void) {
  IMP saved_imp = class_getMethodImplementation(owners[LEAF], one);
  Method method = class_getInstanceMethod(owners[LEAF], one);
  CHECK(method_setImplementation(method, get_constant_imp(3)) == get_constant_imp(1));
  check_chain_results(one, 3, 3, 3);
  CHECK_EQ(call_imp(saved_imp, receivers[LEAF], one), 1);
}

static void test_exchange_inherited_changes_superclass(void) {
  exchange_methods(owners[LEAF], one, two);
  check_chain_results(one, 2, 2, 2);
  check_chain_results(two, 1, 1, 1);
  exchange_methods(owners[LEAF], one, one);
  check_chain_results(one, 2, 2, 2);
}

static void test_exchange_across_classes_swaps_imps(void) {
  add_constant_method(owners[LEAF], one, 3);
  for (int round = 0; round < 12; round++) {
    method_exchangeImplementations(class_getInstanceMethod(owners[BASE], one),
                                   class_getInstanceMethod(owners[LEAF], one));
    long base = round % 2 ? 1 : 3;
    check_chain_results(one, base, base, 4 - base);
  }
}

// Every class object also responds to the root class's instance methods.
static void test_root_change_affects_classes_and_instances(void) {
  SEL late = @selector(late);
  CHECK(!class_respondsToSelector(owners[LEAF], late));
  for (long n = 0; n < 12; n++) {
    replace_constant_method(root, late, n);
    CHECK(class_respondsToSelector(owners[LEAF], late));
    check_chain_results(late, n, n, n);
  }
}

static void test_repeated_replacement_keeps_results(void) {
  Class cls = create_subclass([Root class]);
  id object = create_instance(create_subclass(cls));
  long count = scale_iterations(3000);
  for (long n = 0; n < count; n++) {
    add_constant_method(cls, intern_numbered_selector("busy", n), n);
    replace_repeatedly(object, intern_numbered_selector("busy", n), 12);
  }
  for (long n = 0; n < count; n++)
    CHECK_RETURNS(object, intern_numbered_selector("busy", n), n % CONSTANT_COUNT);
}

int main(void) {
  test_exchange_affects_library_sends();
  void (*cases[])(void) = {test_add_method_overrides_but_never_replaces,
                           test_replace_inherited_method_adds_override,
                           test_set_inherited_imp_changes_superclass,
                           test_exchange_inherited_changes_superclass,
                           test_exchange_across_classes_swaps_imps,
                           test_root_change_affects_classes_and_instances};
  for (size_t i = 0; i < COUNT(cases); i++)
    for (size_t replacement_count = 0; replacement_count < COUNT(REPLACEMENT_COUNTS); replacement_count++)
      for (int class_side = 0; class_side < 2; class_side++) {
        create_class_chain(class_side, REPLACEMENT_COUNTS[replacement_count]);
        cases[i]();
      }
  test_repeated_replacement_keeps_results();
}
