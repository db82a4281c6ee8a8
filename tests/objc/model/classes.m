// Classes, metaclasses, categories, and finding classes by name.
#include "constant_methods.h"
#include <objc/hooks.h>

@protocol Greeting
@end

@interface Person : Root
@end
@implementation Person
- (long)hello {
  return 1;
}
+ (long)happy {
  return 2;
}
+ (id)receiver {
  return self;
}
- (long)overridden {
  return 3;
}
@end

@interface Student : Person
@end
@implementation Student
@end
@compatibility_alias Pupil Student;

@implementation Root (Everywhere)
- (long)everywhere {
  return 4;
}
@end

@interface Person (Extras) <Greeting>
@property(readonly) long age;
@end
@implementation Person (Extras)
- (long)age {
  return 5;
}
+ (long)population {
  return 6;
}
- (long)overridden {
  return 7;
}
@end

static void test_isa_and_superclass_chains_reach_root(void) {
  Class root = [Root class], person = [Person class], student = [Student class];
  id object = create_instance(student);
  CHECK(*(Class *)object == student);
  CHECK(object_getClass(object) == student && [object class] == student);
  CHECK([Student receiver] == student);
  CHECK_STR(object_getClassName(object), "Student");

  Class all[] = {root, person, student};
  for (size_t i = 0; i < COUNT(all); i++) {
    Class cls = all[i];
    CHECK(*(Class *)cls == get_metaclass(cls));
    CHECK(!class_isMetaClass(cls) && class_isMetaClass(get_metaclass(cls)));
    CHECK(get_metaclass(get_metaclass(cls)) == get_metaclass(root));
    CHECK_STR(class_getName(get_metaclass(cls)), class_getName(cls));
    CHECK(class_getSuperclass(cls) == (i ? all[i - 1] : Nil));
    CHECK(class_getSuperclass(get_metaclass(cls)) == (i ? get_metaclass(all[i - 1]) : root));
  }
  CHECK(get_metaclass(person) != get_metaclass(student) && get_metaclass(person) != get_metaclass(root));
}

static void test_class_and_instance_methods_are_separate(void) {
  Class person = [Person class];
  SEL hello = @selector(hello), happy = @selector(happy);
  CHECK_RETURNS(create_instance(person), hello, 1);
  CHECK_RETURNS(person, happy, 2);

  CHECK(class_getInstanceMethod(person, hello));
  CHECK(!class_getInstanceMethod(get_metaclass(person), hello));
  CHECK(!class_getInstanceMethod(person, happy));
  Method class_method = class_getInstanceMethod(get_metaclass(person), happy);
  CHECK(class_method);

  CHECK(!class_getClassMethod(person, hello));
  CHECK(!class_getClassMethod(get_metaclass(person), hello));
  CHECK(class_getClassMethod(person, happy) == class_method);
  CHECK(class_getClassMethod(get_metaclass(person), happy) == class_method);

  IMP forwarder = (IMP)_objc_msgForward;
  CHECK_EQ(call_imp(class_getMethodImplementation(person, hello), nil, hello), 1);
  CHECK(class_getMethodImplementation(get_metaclass(person), hello) == forwarder);
  CHECK(class_getMethodImplementation(person, happy) == forwarder);
  CHECK(class_getMethodImplementation(get_metaclass(person), happy) ==
        method_getImplementation(class_method));

  CHECK(class_respondsToSelector(person, hello));
  CHECK(!class_respondsToSelector(person, happy));
  CHECK(class_respondsToSelector(get_metaclass(person), happy));
  CHECK(!class_respondsToSelector(get_metaclass(person), hello));
}

static void test_classes_respond_to_root_instance_methods(void) {
  id receivers[] = {[Root class], INSTANCE(Root), [Student class],
                    INSTANCE(Student), get_metaclass([Student class])};
  for (size_t i = 0; i < COUNT(receivers); i++)
    CHECK_RETURNS(receivers[i], @selector(everywhere), 4);
  CHECK(class_getClassMethod([Student class], @selector(everywhere)) ==
        class_getInstanceMethod([Root class], @selector(everywhere)));
}

static void test_categories_add_and_override_methods(void) {
  CHECK_EQ(INSTANCE(Student).age, 5);
  CHECK_EQ([Student population], 6);
  CHECK_EQ([INSTANCE(Student) overridden], 7);
  CHECK(class_conformsToProtocol([Person class], @protocol(Greeting)));
  CHECK(class_getProperty([Person class], "age"));
  CHECK_EQ(class_getInstanceSize([Person class]), sizeof(Class));
}

static void test_class_version_is_not_inherited(void) {
  CHECK_EQ(class_getVersion([Person class]), 0);
  class_setVersion([Person class], 42);
  CHECK_EQ(class_getVersion([Person class]), 42);
  CHECK_EQ(class_getVersion([Student class]), 0);
}

static void test_set_class_changes_dispatch(void) {
  id object = INSTANCE(Student);
  Class other = create_subclass([Root class]);
  add_constant_method(other, @selector(hello), 9);
  CHECK_RETURNS(object, @selector(hello), 1);
  CHECK(object_setClass(object, other) == [Student class]);
  CHECK_RETURNS(object, @selector(hello), 9);
}

static Class supply_missing_class(const char *name) {
  return strcmp(name, "Lazy") ? Nil : create_class([Root class], name);
}

static void test_get_class_finds_class_by_name(void) {
  Class person = [Person class];
  CHECK(objc_getClass("Person") == person);
  CHECK(objc_lookUpClass("Person") == person);
  CHECK(objc_getRequiredClass("Person") == person);
  CHECK(objc_getMetaClass("Person") == get_metaclass(person));
  CHECK(!objc_getClass("Perso") && !objc_getClass("Persons"));
  CHECK(!objc_getClass("") && !objc_getMetaClass("Nobody"));
  CHECK_ABORTS(objc_getRequiredClass("Nobody"), "Nobody");

  _objc_lookup_class = supply_missing_class;
  CHECK(!objc_lookUpClass("Lazy"));
  CHECK_STR(class_getName(objc_getClass("Lazy")), "Lazy");
  CHECK(objc_lookUpClass("Lazy") && !objc_getClass("Nobody"));
  _objc_lookup_class = NULL;
}

static void test_get_class_compares_every_byte(void) {
  for (size_t length = 1; length < 26; length++)
    for (size_t index = 0; index < length; index++) {
      char name[32] = {0};
      memset(name, 'a', length);
      name[index] = 'b';
      CHECK(!objc_getClass(name));
      Class cls = create_class([Root class], name);
      CHECK(objc_getClass(name) == cls);
    }
}

static void test_alias_resolves_to_class(void) {
  CHECK(objc_getClass("Pupil") == [Student class]);
  char name[] = "Human";
  CHECK(class_registerAlias_np([Person class], name));
  name[0] = 'W';
  CHECK(objc_getClass("Human") == [Person class]);
  CHECK(!class_registerAlias_np([Student class], "Human"));
  CHECK(!class_registerAlias_np([Person class], "Student"));
  CHECK(objc_getClass("Student") == [Student class]);
}

static void test_class_list_has_no_duplicates(void) {
  unsigned count = 0, match_count = 0;
  Class *all = objc_copyClassList(&count);
  CHECK(all[count] == Nil);
  for (unsigned i = 0; i < count; i++) {
    CHECK(!class_isMetaClass(all[i]));
    CHECK(objc_getClass(class_getName(all[i])) == all[i]);
    match_count += all[i] == [Person class] || all[i] == [Student class];
  }
  CHECK_EQ(match_count, 2);
  free(all);

  Class short_list[3] = {Nil, Nil, Nil};
  CHECK_EQ(objc_getClassList(NULL, 0), count);
  CHECK_EQ(objc_getClassList(short_list, 2), count);
  CHECK(short_list[0] && short_list[1] && !short_list[2]);
}

int main(void) {
  test_isa_and_superclass_chains_reach_root();
  test_class_and_instance_methods_are_separate();
  test_classes_respond_to_root_instance_methods();
  test_categories_add_and_override_methods();
  test_class_version_is_not_inherited();
  test_set_class_changes_dispatch();
  test_get_class_finds_class_by_name();
  test_get_class_compares_every_byte();
  test_alias_resolves_to_class();
  test_class_list_has_no_duplicates();
}
