// Method structs, method lists, and the slots that callers cache.
#include "constant_methods.h"

typedef struct Point {
  double x, y;
} Point;

@interface Person : Root
@end
@implementation Person
- (long)hello {
  return 1;
}
+ (long)happy {
  return 2;
}
@end

@interface Shape : Person
@end
@implementation Shape
- (Point)moveBy:(Point)delta times:(int)times name:(const char *)name {
  return delta;
}
@end

static void check_only_method(Class cls, const char *name) {
  unsigned count = 0;
  Method *methods = class_copyMethodList(cls, &count);
  CHECK(count == 1 && !methods[1]);
  CHECK_STR(sel_getName(method_getName(methods[0])), name);
  CHECK(methods[0] == class_getInstanceMethod(cls, sel_registerName(name)));
  free(methods);
  free(class_copyMethodList(cls, NULL));
}

static void test_method_list_excludes_inherited(void) {
  check_only_method([Person class], "hello");
  check_only_method(get_metaclass([Person class]), "happy");
  unsigned count = 9;
  CHECK(!class_copyMethodList(get_metaclass([Shape class]), &count) && count == 0);
  CHECK(class_getInstanceMethod([Shape class], @selector(hello)) ==
        class_getInstanceMethod([Person class], @selector(hello)));
}

static void test_type_encoding_splits_into_arguments(void) {
  Method move =
      class_getInstanceMethod([Shape class], @selector(moveBy:times:name:));
  CHECK_STR(method_getTypeEncoding(move),
            "{Point=dd}44@0:8{Point=dd}16i32r*36");
  const char *arguments[] = {"@", ":", "{Point=dd}", "i", "r*"};
  CHECK_EQ(method_getNumberOfArguments(move), COUNT(arguments));
  char buffer[16];
  for (size_t i = 0; i < COUNT(arguments); i++) {
    char *copy = method_copyArgumentType(move, i);
    CHECK_STR(copy, arguments[i]);
    free(copy);
    method_getArgumentType(move, i, buffer, sizeof buffer);
    CHECK_STR(buffer, arguments[i]);
  }
  CHECK(!method_copyArgumentType(move, COUNT(arguments)));
  method_getArgumentType(move, COUNT(arguments), buffer, sizeof buffer);
  CHECK_STR(buffer, "");

  char *result = method_copyReturnType(move);
  CHECK_STR(result, "{Point=dd}");
  free(result);
  strcpy(buffer, "..........");
  method_getReturnType(move, buffer, 4);
  CHECK_STR(buffer, "{Poi......");
}

static void test_method_pointer_is_stable_across_adds(void) {
  Class cls = create_subclass([Root class]);
  char types[] = CONSTANT_METHOD_TYPES;
  class_addMethod(cls, @selector(first), get_constant_imp(1), types);
  types[0] = 'v';
  Method first = class_getInstanceMethod(cls, @selector(first));
  for (long n = 0; n < 1000; n++) {
    CHECK(add_constant_method(cls, intern_numbered_selector("more", n), n));
    replace_constant_method(cls, @selector(first), n);
    CHECK(class_getInstanceMethod(cls, @selector(first)) == first);
    CHECK(method_getImplementation(first) == get_constant_imp(n));
  }
  CHECK_STR(method_getTypeEncoding(first), CONSTANT_METHOD_TYPES);
  unsigned count = 0;
  free(class_copyMethodList(cls, &count));
  CHECK_EQ(count, 1001);
}

static void check_all_lookup_functions(id object, long expected) {
  SEL hello = @selector(hello);
  Class cls = object_getClass(object);
  uint64_t version = 0;
  struct objc_super super = {object, class_getSuperclass(cls)};
  IMP imps[] = {objc_msg_lookup(object, hello),
                objc_msg_lookup2(&object, hello),
                objc_msg_lookup_super(&super, hello),
                objc_msg_lookup_sender(&object, hello, nil)->method,
                objc_slot_lookup_version(&object, hello, &version)->method,
                objc_get_slot(cls, hello)->method,
                objc_get_slot2(cls, hello, NULL)->method,
                class_getMethodImplementation(cls, hello),
                class_getMethodImplementation_stret(cls, hello)};
  for (size_t i = 0; i < COUNT(imps); i++)
    CHECK_EQ(call_imp(imps[i], object, hello), expected);
  CHECK(version && version == objc_method_cache_version);
}

static void test_slots_reflect_replacements(void) {
  id shape = INSTANCE(Shape);
  check_all_lookup_functions(shape, 1);
  for (long n = 2; n < 20; n++) {
    replace_constant_method([Person class], @selector(hello), n);
    check_all_lookup_functions(shape, n);
  }

  // GNUstep's key-value coding casts a slot to a Method.
  Method hello = class_getInstanceMethod([Shape class], @selector(hello));
  CHECK((Method)objc_get_slot2([Shape class], @selector(hello), NULL) == hello);
  CHECK_STR(objc_get_slot([Shape class], @selector(hello))->types,
            method_getTypeEncoding(hello));
  CHECK(!objc_get_slot2([Shape class], @selector(missing), NULL));
  CHECK(!objc_get_slot([Shape class], @selector(missing)));
}

#define CHECK_BUMPS_VERSION(change)                                            \
  do {                                                                         \
    uint64_t before = objc_method_cache_version;                               \
    change;                                                                    \
    CHECK(objc_method_cache_version > before);                                 \
  } while (0)

static void test_every_mutation_increments_cache_version(void) {
  Class cls = create_subclass([Person class]);
  SEL hello = @selector(hello), other = @selector(other);
  add_constant_method(cls, other, 3);
  CHECK(objc_get_slot2(cls, hello, NULL));
  CHECK_BUMPS_VERSION(add_constant_method(cls, hello, 4));
  Method method = class_getInstanceMethod(cls, hello);
  for (int round = 0; round < 10; round++) {
    CHECK_BUMPS_VERSION(replace_constant_method(cls, hello, 5));
    CHECK_BUMPS_VERSION(method_setImplementation(method, get_constant_imp(6)));
    CHECK_BUMPS_VERSION(exchange_methods(cls, hello, other));
  }
  CHECK_BUMPS_VERSION(class_setSuperclass(cls, [Shape class]));
  CHECK_BUMPS_VERSION(objc_disposeClassPair(cls));
}

int main(void) {
  test_method_list_excludes_inherited();
  test_type_encoding_splits_into_arguments();
  test_method_pointer_is_stable_across_adds();
  test_slots_reflect_replacements();
  test_every_mutation_increments_cache_version();
}
