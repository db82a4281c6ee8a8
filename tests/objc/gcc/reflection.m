// Functions that are specific to GCC's runtime.h, or have different semantics
// there.
// test: runtime gcc
#include "support.h"
#include <objc/NXConstStr.h>
#include <objc/Protocol.h>

@protocol Base
- (void)base;
@end
@protocol Derived <Base>
- (bycopy id)derived:(in int)number;
+ (void)shared;
@end

@interface Thing : Object <Derived> {
@public
  id value;
  int low : 3, high : 9;
  struct __attribute__((packed)) {
    char tag;
    long number;
  } packed;
}
@end
@implementation Thing
- (void)base {
}
- (bycopy id)derived:(in int)number {
  return nil;
}
+ (void)shared {
}
@end

@interface Subclass : Thing
@end
@implementation Subclass
@end

static void test_typed_selectors_keep_encodings(void) {
  Method method =
      class_getInstanceMethod(objc_getClass("Thing"), @selector(derived:));
  const char *types = method_getTypeEncoding(method);
  CHECK_STR(sel_getTypeEncoding(method_getName(method)), types);
  CHECK_STR(sel_getTypeEncoding(method_getDescription(method)->name), types);
  CHECK(!sel_getTypeEncoding(sel_registerName("derived:")));

  SEL typed = sel_registerTypedName("fresh", "i16@0:8");
  CHECK(sel_isEqual(typed, sel_registerName("fresh")));
  sel_registerTypedName("fresh", "i@:");
  CHECK(sel_getTypedSelector("fresh") == typed);
  sel_registerTypedName("fresh", "d16@0:8");
  CHECK(!sel_getTypedSelector("fresh") && !sel_getTypedSelector("unheard"));
  unsigned count;
  SEL *all = sel_copyTypedSelectorList("fresh", &count);
  CHECK_EQ(count, 3);
  CHECK(!all[3]);
  free(all);

  char *none = method_copyArgumentType(method, 9);
  CHECK_STR(none, "");
  free(none);
}

static void test_protocol_queries_follow_gcc_semantics(void) {
  Protocol *derived = @protocol(Derived);
  CHECK(objc_getProtocol("Derived") == derived);
  CHECK_STR(object_getClassName(derived), "Protocol");
  CHECK([derived isEqual:derived] && ![derived isEqual:@protocol(Base)]);
  CHECK(protocol_conformsToProtocol(derived, @protocol(Base)));
  CHECK(!protocol_getName(nil) && !protocol_getName((Protocol *)@"text"));

  Protocol **adopted = class_copyProtocolList(objc_getClass("Thing"), NULL);
  CHECK(adopted[0] == derived && !adopted[1]);
  free(adopted);
  // These two functions do not search superclasses and inherited protocols,
  // respectively.
  CHECK(class_conformsToProtocol(objc_getClass("Thing"), @protocol(Base)));
  CHECK(!class_conformsToProtocol(objc_getClass("Subclass"), derived));
  CHECK(protocol_getMethodDescription(derived, @selector(shared), 1, 0).types);
  CHECK(!protocol_getMethodDescription(derived, @selector(base), 1, 1).types);
}

static void test_objects_have_no_header(void) {
  Thing *thing = class_createInstance(objc_getClass("Thing"), 0);
  CHECK([thing class] == objc_getClass("Thing") && [thing isEqual:thing]);
  CHECK_STR(object_getClassName(nil), "Nil");
  void *value = NULL;
  object_setInstanceVariable(thing, "value", @"text");
  object_getInstanceVariable(thing, "value", &value);
  CHECK(thing->value == value);
  CHECK_STR([thing->value cString], "text");

  thing->high = 200;
  thing->packed.number = -1;
  Thing *copy = object_copy(thing, 0);
  CHECK(!memcmp(copy, thing, class_getInstanceSize([thing class])));
  // An object starts at the beginning of its allocation, with no header.
  objc_free(copy);
  object_dispose(thing);
  id own = objc_calloc(1, class_getInstanceSize(objc_getClass("Subclass")));
  object_setClass(own, objc_getClass("Subclass"));
  object_dispose(own);
}

static void test_dispose_ignores_registered_class(void) {
  Class two[2];
  CHECK(objc_getClassList(NULL, 0) > 2);
  CHECK_EQ(objc_getClassList(two, 2), 2);

  objc_disposeClassPair(objc_allocateClassPair(Nil, "Created", 0));
  Class created = objc_allocateClassPair(Nil, "Created", 0);
  CHECK(class_addIvar(created, "isa", sizeof(Class), 3, "#"));
  objc_registerClassPair(created);
  objc_disposeClassPair(created);
  CHECK(objc_getClass("Created") == created);
  free(class_createInstance(created, 0));
}

static void test_struct_layout_matches_compiler(void) {
  typedef struct {
    char tag;
    double number;
    short rest[3];
  } Record;
  struct objc_struct_layout layout;
  unsigned offset, size, align;
  objc_layout_structure(@encode(Record), &layout);
  while (objc_layout_structure_next_member(&layout))
    objc_layout_structure_get_info(&layout, &offset, NULL, NULL);
  objc_layout_finish_structure(&layout, &size, &align);
  CHECK_EQ(offset, offsetof(Record, rest));
  CHECK_EQ(size, sizeof(Record));
  CHECK_EQ(align, __alignof__(Record));
  CHECK_STR(objc_skip_offset("16@0:8"), "@0:8");

  char *memory = objc_realloc(strcpy(objc_atomic_malloc(2), "x"), 4096);
  CHECK_STR(memory, "x");
  objc_free(memory);
  CHECK_ABORTS(objc_malloc(PTRDIFF_MAX), "memory");
}

int main(void) {
  test_typed_selectors_keep_encodings();
  test_protocol_queries_follow_gcc_semantics();
  test_objects_have_no_header();
  test_dispose_ignores_registered_class();
  test_struct_layout_matches_compiler();
  return 0;
}
