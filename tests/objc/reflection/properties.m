// Declared properties, and those added at run time.
#include "constant_methods.h"

@class NSString;

@interface Person : Root
@property(nonatomic, assign) NSString *name;
@property(nonatomic, readonly, getter=isAwake) int awake;
@property(class, readonly) long population;
@end
@implementation Person
+ (long)population {
  return 1;
}
@end

@interface Student : Person
@end
@implementation Student
@end

@interface Student (School)
@property(copy) id school;
@property(class, readonly) int term;
@end
@implementation Student (School)
@dynamic school;
@dynamic(class) term;
@end

static void test_property_synthesizes_ivar_and_accessors(void) {
  Class person = [Person class];
  CHECK_STR(ivar_getTypeEncoding(class_getInstanceVariable(person, "_name")),
            "@\"NSString\"");
  CHECK(class_getInstanceMethod(person, @selector(name)));
  CHECK(class_getInstanceMethod(person, @selector(setName:)));
  CHECK(class_getInstanceMethod(person, @selector(isAwake)));
  CHECK(!class_getInstanceMethod(person, @selector(setAwake:)));
}

static void check_property_is_listed(Class cls, unsigned expected, const char *name) {
  unsigned count = 0, match_count = 0;
  objc_property_t *all = class_copyPropertyList(cls, &count);
  CHECK_EQ(count, expected);
  CHECK(!all[count]);
  for (unsigned i = 0; i < count; i++)
    match_count += all[i] == class_getProperty(cls, name);
  CHECK_EQ(match_count, 1);
  CHECK_STR(property_getName(class_getProperty(cls, name)), name);
  free(all);
}

static void test_properties_are_listed_by_owner_and_inherited(void) {
  check_property_is_listed([Person class], 2, "name");
  check_property_is_listed(get_metaclass([Person class]), 1, "population");
  check_property_is_listed([Student class], 1, "school");
  check_property_is_listed(get_metaclass([Student class]), 1, "term");
  CHECK(class_getProperty([Student class], "name") ==
        class_getProperty([Person class], "name"));
  CHECK(!class_getProperty([Person class], "school"));
  CHECK(!class_getProperty([Person class], "population"));
  unsigned count = 9;
  CHECK(!class_copyPropertyList([Root class], &count) && count == 0);
}

static void check_attributes(objc_property_t property, const char *text,
                             const objc_property_attribute_t *expected,
                             unsigned expected_count) {
  CHECK_STR(property_getAttributes(property), text);
  unsigned count = 0;
  objc_property_attribute_t *all = property_copyAttributeList(property, &count);
  CHECK_EQ(count, expected_count);
  CHECK(!all[count].name);
  for (unsigned i = 0; i < count; i++) {
    CHECK_STR(all[i].name, expected[i].name);
    CHECK_STR(all[i].value, expected[i].value);
    char *value = property_copyAttributeValue(property, expected[i].name);
    CHECK_STR(value, expected[i].value);
    free(value);
  }
  free(all);
  CHECK(!property_copyAttributeValue(property, "W"));
}

static void test_attribute_string_is_parsed(void) {
  objc_property_attribute_t awake[] = {
      {"T", "i"}, {"R", ""}, {"N", ""}, {"G", "isAwake"}, {"V", "_awake"}};
  check_attributes(class_getProperty([Person class], "awake"),
                   "Ti,R,N,GisAwake,V_awake", awake, COUNT(awake));
  CHECK_STR(property_getAttributes(class_getProperty([Person class], "name")),
            "T@\"NSString\",N,V_name");
}

static void test_add_and_replace_property_update_attributes(void) {
  Class cls = create_subclass([Person class]);
  objc_property_attribute_t title[] = {
      {"T", "@\"NSString\""}, {"C", ""}, {"V", "_title"}};
  objc_property_attribute_t number[] = {{"T", "d"}, {"N", ""}};

  char name[] = "title";
  CHECK(class_addProperty(cls, name, title, COUNT(title)));
  name[0] = 'x';
  CHECK(!class_addProperty(cls, "title", number, COUNT(number)));
  check_attributes(class_getProperty(cls, "title"), "T@\"NSString\",C,V_title",
                   title, COUNT(title));

  class_replaceProperty(cls, "title", number, COUNT(number));
  check_attributes(class_getProperty(cls, "title"), "Td,N", number, 2);
  check_property_is_listed(cls, 1, "title");
  class_replaceProperty(cls, "height", number, COUNT(number));
  check_property_is_listed(cls, 2, "height");

  class_replaceProperty([Person class], "name", number, COUNT(number));
  check_attributes(class_getProperty(cls, "name"), "Td,N", number, 2);
  check_property_is_listed([Person class], 2, "name");
  objc_disposeClassPair(cls);
}

int main(void) {
  test_property_synthesizes_ivar_and_accessors();
  test_properties_are_listed_by_owner_and_inherited();
  test_attribute_string_is_parsed();
  test_add_and_replace_property_update_attributes();
}
