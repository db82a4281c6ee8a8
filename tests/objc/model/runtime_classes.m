// Creating and disposing of classes at run time.
#include "constant_methods.h"

@interface Failure : Root {
@public
  long code;
  char flag;
}
@end
@implementation Failure
- (id)initWithCode:(long)newCode {
  code = newCode;
  return self;
}
- (long)code {
  return code;
}
+ (long)domain {
  return 3;
}
@end

static void test_runtime_subclass_extends_compiled_class(void) {
  char name[] = "Reported";
  Class cls = objc_allocateClassPair([Failure class], name, 0);
  name[0] = 'D';
  CHECK_STR(class_getName(cls), "Reported");
  CHECK(!objc_getClass("Reported"));

  CHECK(class_addIvar(cls, "tiny", 1, 0, "c"));
  CHECK(class_addIvar(cls, "wide", sizeof(long double), 4, "D"));
  CHECK(class_addIvar(cls, "owner", sizeof(id), 3, "@"));
  CHECK(!class_addIvar(cls, "tiny", 4, 2, "i"));
  CHECK(!class_addIvar(get_metaclass(cls), "shared", 4, 2, "i"));
  CHECK(add_constant_method(cls, @selector(report), 1));
  CHECK(add_constant_method(get_metaclass(cls), @selector(report), 2));
  objc_registerClassPair(cls);

  size_t size = class_getInstanceSize(cls);
  CHECK(!class_addIvar(cls, "late", 4, 2, "i"));
  CHECK(!class_addIvar([Failure class], "late", 4, 2, "i"));
  CHECK_EQ(class_getInstanceSize(cls), size);
  CHECK(objc_getClass("Reported") == cls);
  CHECK(class_getSuperclass(get_metaclass(cls)) == get_metaclass([Failure class]));
  CHECK(get_metaclass(get_metaclass(cls)) == get_metaclass([Root class]));

  Failure *object = [[cls alloc] initWithCode:404];
  ptrdiff_t tiny = ivar_getOffset(class_getInstanceVariable(cls, "tiny"));
  ptrdiff_t wide = ivar_getOffset(class_getInstanceVariable(cls, "wide"));
  Ivar owner = class_getInstanceVariable(cls, "owner");
  CHECK(tiny > &object->flag - (char *)object && wide > tiny);
  CHECK_EQ(((uintptr_t)object + wide) % 16, 0);
  CHECK(ivar_getOffset(owner) >= wide + 16);
  CHECK(size >= ivar_getOffset(owner) + sizeof(id));
  CHECK(!object_getIvar(object, owner));
  object_setIvar(object, owner, cls);
  CHECK(object_getIvar(object, owner) == cls);

  CHECK_EQ([object code], 404);
  CHECK_EQ([cls domain], 3);
  CHECK_RETURNS(object, @selector(report), 1);
  CHECK_RETURNS(cls, @selector(report), 2);
  object_dispose(object);
}

static void test_runtime_root_class_dispatches(void) {
  Class root = objc_allocateClassPair(Nil, "OtherRoot", 0);
  add_constant_method(root, @selector(value), 5);
  objc_registerClassPair(root);
  CHECK(!class_getSuperclass(root) && class_getSuperclass(get_metaclass(root)) == root);
  CHECK(get_metaclass(get_metaclass(root)) == get_metaclass(root));
  CHECK(class_getInstanceSize(root) >= sizeof(Class));

  Class leaf = create_subclass(root);
  CHECK(get_metaclass(get_metaclass(leaf)) == get_metaclass(root));
  CHECK_RETURNS(create_instance(leaf), @selector(value), 5);
  CHECK_RETURNS(leaf, @selector(value), 5);
}

static void test_add_method_accepts_malformed_types(void) {
  Class cls = create_subclass([Root class]);
  const char *malformed[] = {"v@", "v@:", "", NULL, "{broken"};
  for (size_t i = 0; i < COUNT(malformed); i++) {
    SEL selector = intern_numbered_selector("malformed", i);
    CHECK(class_addMethod(cls, selector, get_constant_imp(i), malformed[i]));
    CHECK_RETURNS(create_instance(cls), selector, i);
    Method method = class_getInstanceMethod(cls, selector);
    if (malformed[i])
      CHECK_STR(method_getTypeEncoding(method), malformed[i]);
    CHECK(method_getNumberOfArguments(method) <= 2);
    free(method_copyReturnType(method));
    CHECK(!method_copyArgumentType(method, 2));
  }
}

static void test_class_name_is_reserved_until_disposal(void) {
  CHECK(!objc_allocateClassPair([Root class], "Failure", 0));
  Class first = objc_allocateClassPair([Root class], "Twice", 0);
  CHECK(first && !objc_allocateClassPair([Root class], "Twice", 0));
  class_addIvar(first, "unused", 8, 3, "q");
  add_constant_method(first, @selector(value), 1);
  objc_disposeClassPair(first);

  objc_disposeClassPair(create_class([Root class], "Twice"));
  CHECK(!objc_getClass("Twice"));
  create_class([Root class], "Twice");
}

static void check_zeroed_and_fill(unsigned char *bytes, size_t count) {
  for (size_t i = 0; i < count; i++)
    CHECK_EQ(bytes[i], 0);
  memset(bytes, 0xff, count);
}

static void test_extra_bytes_are_zeroed_and_writable(void) {
  Class cls = objc_allocateClassPair([Failure class], "WithExtraBytes", 100);
  objc_registerClassPair(cls);
  check_zeroed_and_fill(object_getIndexedIvars(cls), 100);
  check_zeroed_and_fill(object_getIndexedIvars(get_metaclass(cls)), 100);

  Failure *object = [class_createInstance(cls, 100) initWithCode:7];
  check_zeroed_and_fill(object_getIndexedIvars(object), 100);
  CHECK_EQ([object code], 7);
  CHECK_EQ(object->flag, 0);
  CHECK_EQ([cls domain], 3);
  CHECK(object_dispose(object) == nil);
}

// The allocator soon reuses a disposed class's address for a new class.
static void test_reused_class_address_has_no_stale_state(void) {
  Class parents[] = {create_subclass([Root class]),
                     create_subclass([Root class])};
  add_constant_method(parents[0], @selector(inherited), 0);
  add_constant_method(parents[1], @selector(inherited), 1);
  for (long round = 0; round < scale_iterations(2000); round++) {
    Class cls = create_class(parents[round % 2], "Recreated");
    CHECK(!class_respondsToSelector(cls, @selector(value)));
    add_constant_method(cls, @selector(value), round);
    add_constant_method(get_metaclass(cls), @selector(value), round + 1);
    id object = class_createInstance(cls, 0);
    replace_repeatedly(object, @selector(value), REPLACEMENT_COUNTS[round % COUNT(REPLACEMENT_COUNTS)]);
    CHECK_RETURNS(object, @selector(value), round % CONSTANT_COUNT);
    CHECK_RETURNS(cls, @selector(value), (round + 1) % CONSTANT_COUNT);
    CHECK_RETURNS(object, @selector(inherited), round % 2);
    object_dispose(object);
    objc_disposeClassPair(cls);
    // This mutation must not access the cache that was just freed.
    replace_constant_method(parents[round % 2], @selector(inherited), round % 2);
  }
}

int main(void) {
  test_runtime_subclass_extends_compiled_class();
  test_runtime_root_class_dispatches();
  test_add_method_accepts_malformed_types();
  test_class_name_is_reserved_until_disposal();
  test_extra_bytes_are_zeroed_and_writable();
  test_reused_class_address_has_no_stale_state();
}
