// <objc/encoding.h>, and signatures and attributes that are hard to split.
#include "support.h"
#include <objc/encoding.h>

typedef float Vector __attribute__((vector_size(16)));

@interface Shape : Root
@end
@implementation Shape
- (Vector)scale:(Vector)vector by:(int)factor {
  return vector * (float)factor;
}
@end

static void test_skip_functions_advance_past_type(void) {
  CHECK_STR(objc_skip_type_qualifiers("rnNoORVA^ri"), "^ri");
  CHECK_STR(objc_skip_typespec("r^{S=i@\"A\"}16@"), "16@");
  CHECK_STR(objc_skip_typespec("@?<v@?@?<v@?>>i"), "i");
  CHECK_STR(objc_skip_typespec("\"x\"f\"y\"f}"), "\"y\"f}");
  CHECK_STR(objc_skip_typespec(""), "");
  CHECK_STR(objc_skip_argspec("@0:8"), ":8");
  CHECK_STR(objc_skip_argspec("@+8:-4"), ":-4");
  CHECK_STR(objc_skip_argspec("16@0:8"), "@0:8");
  CHECK_EQ(objc_get_type_qualifiers("i"), 0);
  CHECK_EQ(objc_get_type_qualifiers("oO@"), _F_OUT | _F_BYCOPY);
  CHECK_EQ(objc_get_type_qualifiers("NR@"), _F_INOUT | _F_BYREF);
  CHECK_EQ(objc_get_type_qualifiers("AVr|v"),
           _F_ONEWAY | _F_CONST | _F_GCINVISIBLE);
}

static void test_size_functions_return_size_and_alignment(void) {
  CHECK_EQ(objc_sizeof_type("{S=dc}24@0:8"), 16);
  CHECK_EQ(objc_aligned_size("{S=sc}"), 4);
  CHECK_EQ(objc_promoted_size("c"), 8);
  CHECK_EQ(objc_promoted_size("[9c]"), 16);
  const char *sizeless[] = {"v", "?", "{Opaque}", ""};
  for (size_t i = 0; i < COUNT(sizeless); i++) {
    CHECK_EQ(objc_sizeof_type(sizeless[i]), 0);
    CHECK_EQ(objc_alignof_type(sizeless[i]), 1);
  }
}

static void test_struct_layout_iterates_members(void) {
  struct objc_struct_layout layout;
  objc_layout_structure("r{S=\"c\"c\"o\"@\"d\"d}", &layout);
  for (unsigned i = 0; i < 3; i++) {
    unsigned offset;
    const char *type;
    CHECK(objc_layout_structure_next_member(&layout));
    objc_layout_structure_get_info(&layout, &offset, NULL, &type);
    CHECK_EQ(offset, 8 * i);
    CHECK_EQ(*type, "c@d"[i]);
  }
  CHECK(!objc_layout_structure_next_member(&layout));
  CHECK(!objc_layout_structure_next_member(&layout));

  const char *memberless[] = {"{Empty=}", "{Opaque}", "i", NULL};
  for (size_t i = 0; i < COUNT(memberless); i++) {
    objc_layout_structure(memberless[i], &layout);
    CHECK(!objc_layout_structure_next_member(&layout));
  }
}

static void test_malformed_encoding_aborts(void) {
  CHECK(!objc_sizeof_type(NULL) && !objc_alignof_type(NULL));
  CHECK(!objc_skip_typespec(NULL) && !objc_layout_structure_next_member(NULL));
  CHECK_ABORTS(objc_sizeof_type("{S=iz}"), "{S=iz}", "`z` at byte 4");
  CHECK_ABORTS(objc_skip_typespec("{S=i"), "{S=i", "ends in the middle");
  CHECK_ABORTS(objc_sizeof_type("[9223372036854775807q]"), "too large");
}

static void test_argument_count_includes_vectors(void) {
  Method method = class_getInstanceMethod([Shape class], @selector(scale:by:));
  CHECK_EQ(method_get_number_of_arguments(method), 4);
  char type[8];
  method_getReturnType(method, type, sizeof type);
  CHECK_STR(type, "");
  method_getArgumentType(method, 3, type, sizeof type);
  CHECK_STR(type, "i");
}

static void test_property_type_keeps_commas(void) {
  objc_property_attribute_t expected[] = {{"N", ""}, {"T", "{pair<int, N>=ic}"}};
  CHECK(class_addProperty([Shape class], "pair", expected, COUNT(expected)));
  unsigned count;
  objc_property_attribute_t *actual = property_copyAttributeList(
      class_getProperty([Shape class], "pair"), &count);
  CHECK_EQ(count, 2);
  CHECK_STR(actual[0].value, expected[1].value);
  CHECK_STR(actual[1].name, "N");
  CHECK(!actual[2].name);
  free(actual);
}

int main(void) {
  test_skip_functions_advance_past_type();
  test_size_functions_return_size_and_alignment();
  test_struct_layout_iterates_members();
  test_malformed_encoding_aborts();
  test_argument_count_includes_vectors();
  test_property_type_keeps_commas();
}
