// Compiled protocols, and those created at run time.
// test: link parts/drawing.m
#include "constant_methods.h"
#include "parts/drawing.h"

@protocol Unrelated
@end

static void test_protocol_is_unique_across_images(void) {
  Protocol *drawing = @protocol(Drawing);
  CHECK(drawing == get_library_drawing_protocol());
  CHECK(drawing == objc_getProtocol("Drawing"));
  CHECK(!objc_getProtocol("Missing"));
  CHECK_STR(protocol_getName(drawing), "Drawing");
  CHECK(protocol_isEqual(drawing, get_library_drawing_protocol()));
  CHECK(!protocol_isEqual(drawing, @protocol(Named)));

  Class protocol_class = objc_getClass("Protocol");
  CHECK(protocol_class && object_getClass(drawing) == protocol_class);
  add_constant_method(protocol_class, @selector(value), 8);
  CHECK_RETURNS(drawing, @selector(value), 8);
}

static void check_only_protocol(Protocol **list, const unsigned *count,
                                Protocol *expected) {
  CHECK_EQ(*count, 1);
  CHECK(list[0] == expected && !list[1]);
  free(list);
}

static void test_conformance_includes_adopted_protocols(void) {
  Protocol *drawing = @protocol(Drawing), *named = @protocol(Named);
  CHECK(protocol_conformsToProtocol(drawing, drawing));
  CHECK(protocol_conformsToProtocol(drawing, named));
  CHECK(!protocol_conformsToProtocol(named, drawing));
  unsigned count = 0;
  check_only_protocol(protocol_copyProtocolList(drawing, &count), &count,
                      named);
  CHECK(!protocol_copyProtocolList(named, &count) && count == 0);

  Class painter = objc_getClass("Painter");
  CHECK(class_conformsToProtocol(painter, drawing));
  CHECK(class_conformsToProtocol(painter, named));
  CHECK(!class_conformsToProtocol(painter, @protocol(Unrelated)));
  check_only_protocol(class_copyProtocolList(painter, &count), &count, drawing);

  Class cls = create_subclass([Root class]);
  CHECK(!class_copyProtocolList(cls, &count) && count == 0);
  CHECK(class_addProtocol(cls, drawing) && !class_addProtocol(cls, drawing));
  CHECK(class_conformsToProtocol(cls, named));
  check_only_protocol(class_copyProtocolList(cls, &count), &count, drawing);
}

// The method is in the list that the two flags select, and in no other.
static void check_method_description(Protocol *protocol, const char *name, BOOL required,
                                     BOOL instance, const char *types) {
  SEL selector = sel_registerName(name);
  struct objc_method_description description =
      protocol_getMethodDescription(protocol, selector, required, instance);
  CHECK(sel_isEqual(description.name, selector));
  CHECK_STR(description.types, types);
  description = protocol_getMethodDescription(protocol, selector, !required, instance);
  CHECK(!description.name && !description.types);
  description = protocol_getMethodDescription(protocol, selector, required, !instance);
  CHECK(!description.name && !description.types);

  unsigned count = 0, match_count = 0;
  struct objc_method_description *all =
      protocol_copyMethodDescriptionList(protocol, required, instance, &count);
  CHECK(!all[count].name);
  for (unsigned i = 0; i < count; i++)
    match_count += sel_isEqual(all[i].name, selector) && !strcmp(all[i].types, types);
  CHECK_EQ(match_count, 1);
  free(all);
}

static void test_protocol_lists_method_descriptions(void) {
  Protocol *drawing = @protocol(Drawing);
  check_method_description(drawing, "drawIn:", YES, YES, "v24@0:8@16");
  check_method_description(drawing, "layers", YES, NO, "i16@0:8");
  check_method_description(drawing, "opacity", NO, YES, "d16@0:8");
  check_method_description(drawing, "prepare", NO, NO, "v16@0:8");
  CHECK_STR(
      protocol_getMethodDescription(drawing, @selector(name), YES, YES).types,
      "@16@0:8");
  CHECK_STR(
      _protocol_getMethodTypeEncoding(drawing, @selector(drawIn:), YES, YES),
      "v24@0:8@\"Root\"16");
}

static void check_only_property(Protocol *protocol, const char *name,
                                BOOL required, BOOL instance) {
  objc_property_t property =
      protocol_getProperty(protocol, name, required, instance);
  CHECK_STR(property_getName(property), name);
  CHECK(!protocol_getProperty(protocol, name, required, !instance));
  unsigned count = 0;
  objc_property_t *all =
      protocol_copyPropertyList2(protocol, &count, required, instance);
  CHECK(count == 1 && all[0] == property && !all[1]);
  free(all);
}

static void test_protocol_lists_properties(void) {
  Protocol *drawing = @protocol(Drawing);
  check_only_property(drawing, "width", YES, YES);
  check_only_property(drawing, "depth", YES, NO);
  check_only_property(drawing, "scale", NO, YES);
  unsigned count = 0;
  objc_property_t *required = protocol_copyPropertyList(drawing, &count);
  CHECK_EQ(count, 1);
  CHECK_STR(property_getAttributes(required[0]), "Ti,R");
  free(required);
}

static void test_runtime_protocol_is_registered(void) {
  CHECK(!objc_allocateProtocol("Drawing"));
  Protocol *created = objc_allocateProtocol("Created");
  objc_property_attribute_t attributes[] = {{"T", "q"}, {"R", ""}};
  for (int list = 0; list < 4; list++)
    protocol_addMethodDescription(created, intern_numbered_selector("listed", list),
                                  CONSTANT_METHOD_TYPES, list / 2, list % 2);
  protocol_addProperty(created, "size", attributes, COUNT(attributes), YES, YES);
  protocol_addProtocol(created, @protocol(Drawing));
  CHECK(!objc_getProtocol("Created"));
  objc_registerProtocol(created);

  CHECK(objc_getProtocol("Created") == created && !objc_allocateProtocol("Created"));
  CHECK(object_getClass(created) == objc_getClass("Protocol"));
  CHECK(protocol_conformsToProtocol(created, @protocol(Named)));
  for (int list = 0; list < 4; list++)
    check_method_description(created, NUMBERED_NAME("listed", list), list / 2, list % 2,
                             CONSTANT_METHOD_TYPES);
  check_only_property(created, "size", YES, YES);
  CHECK(protocol_getProperty(created, "width", YES, YES));

  unsigned count = 0, match_count = 0;
  Protocol **all = objc_copyProtocolList(&count);
  CHECK(!all[count]);
  for (unsigned i = 0; i < count; i++) {
    CHECK(objc_getProtocol(protocol_getName(all[i])) == all[i]);
    match_count += all[i] == created || all[i] == @protocol(Drawing);
  }
  CHECK_EQ(match_count, 2);
  free(all);
}

int main(void) {
  test_protocol_is_unique_across_images();
  test_conformance_includes_adopted_protocols();
  test_protocol_lists_method_descriptions();
  test_protocol_lists_properties();
  test_runtime_protocol_is_registered();
}
