// A NULL argument produces a default result and has no side effects.
#include "constant_methods.h"

// A function that copies a list must return NULL and set `count` to zero.
#define CHECK_NO_LIST(call)                                                    \
  do {                                                                         \
    unsigned count = 9;                                                        \
    CHECK(!call && count == 0);                                                \
  } while (0)

@protocol Empty
@end

static void test_class_functions_accept_null(Class cls, SEL value) {
  CHECK_STR(class_getName(Nil), "nil");
  CHECK(!class_getSuperclass(Nil) && !class_isMetaClass(Nil));
  CHECK(!class_getInstanceSize(Nil) && !class_getVersion(Nil));
  class_setVersion(Nil, 1);
  CHECK(!class_setSuperclass(Nil, cls));
  CHECK(!class_createInstance(Nil, 0));
  CHECK(!objc_getClass(NULL) && !objc_lookUpClass(NULL));
  CHECK(!objc_getMetaClass(NULL));
  CHECK(!objc_allocateClassPair(cls, NULL, 0));
  objc_registerClassPair(Nil);
  objc_disposeClassPair(Nil);
  CHECK(!class_registerAlias_np(Nil, "Alias") && !objc_getClass("Alias"));
  CHECK(!class_registerAlias_np(cls, NULL));
  CHECK(!objc_registerSmallObjectClass_np(Nil, 1));
  free(objc_copyClassList(NULL));
}

static void test_method_functions_accept_null(Class cls, SEL value) {
  CHECK(!class_getInstanceMethod(Nil, value));
  CHECK(!class_getInstanceMethod(cls, NULL));
  CHECK(!class_getClassMethod(Nil, value) && !class_getClassMethod(cls, NULL));
  CHECK(!class_getMethodImplementation(Nil, value));
  CHECK(!class_getMethodImplementation(cls, NULL));
  CHECK(!class_getMethodImplementation_stret(Nil, value));
  CHECK(!class_respondsToSelector(Nil, value));
  CHECK(!class_respondsToSelector(cls, NULL));
  CHECK(!objc_get_slot2(Nil, value, NULL) && !objc_get_slot(Nil, value));
  CHECK_NO_LIST(class_copyMethodList(Nil, &count));

  CHECK(!add_constant_method(Nil, value, 2) && !add_constant_method(cls, NULL, 2));
  CHECK(!class_addMethod(cls, @selector(other), NULL, CONSTANT_METHOD_TYPES));
  CHECK(!class_respondsToSelector(cls, @selector(other)));
  CHECK(!replace_constant_method(Nil, value, 2) && !replace_constant_method(cls, NULL, 2));
  CHECK(!class_replaceMethod(cls, value, NULL, CONSTANT_METHOD_TYPES));

  Method method = class_getInstanceMethod(cls, value);
  CHECK(!method_setImplementation(NULL, get_constant_imp(2)));
  CHECK(!method_setImplementation(method, NULL));
  method_exchangeImplementations(method, NULL);
  method_exchangeImplementations(NULL, method);
  CHECK(!method_getName(NULL) && !method_getImplementation(NULL));
  CHECK(!method_getTypeEncoding(NULL) && !method_getNumberOfArguments(NULL));
  CHECK(!method_copyReturnType(NULL) && !method_copyArgumentType(NULL, 0));
  char result[] = "old", argument[] = "old";
  method_getReturnType(NULL, result, sizeof result);
  method_getArgumentType(NULL, 0, argument, sizeof argument);
  CHECK(!result[0] && !argument[0]);
  method_getReturnType(method, NULL, 0);
}

static void test_selector_functions_accept_null(Class cls, SEL value) {
  CHECK_STR(sel_getName(NULL), "<null selector>");
  CHECK(!sel_registerName(NULL) && !sel_getUid(NULL));
  CHECK(!sel_registerTypedName_np(NULL, CONSTANT_METHOD_TYPES) && !sel_getType_np(NULL));
  CHECK(sel_isEqual(NULL, NULL));
  CHECK(!sel_isEqual(value, NULL) && !sel_isEqual(NULL, value));
  CHECK(!sel_copyTypes_np(NULL, NULL, 0));
  CHECK(!sel_copyTypedSelectors_np(NULL, NULL, 0));
}

static void test_object_and_ivar_functions_accept_null(Class cls, SEL value) {
  id object = create_instance(cls);
  Ivar isa = class_getInstanceVariable(cls, "isa");
  CHECK(!object_getClass(nil) && !object_setClass(nil, cls));
  CHECK_STR(object_getClassName(nil), "nil");
  CHECK(!object_dispose(nil) && !object_getIndexedIvars(nil));
  CHECK(!object_getIvar(nil, isa) && !object_getIvar(object, NULL));
  object_setIvar(nil, isa, object);
  object_setIvar(object, NULL, object);
  CHECK(!object_setInstanceVariable(nil, "isa", NULL));
  CHECK(!object_getInstanceVariable(object, NULL, NULL));
  CHECK(object_getInstanceVariable(object, "isa", NULL) == isa);
  CHECK(object_getClass(object) == cls);

  CHECK(!class_getInstanceVariable(Nil, "isa"));
  CHECK(!class_getInstanceVariable(cls, NULL));
  CHECK(!class_getClassVariable(Nil, "isa"));
  CHECK(!class_addIvar(Nil, "ivar", 8, 3, "q"));
  CHECK(!ivar_getName(NULL) && !ivar_getTypeEncoding(NULL));
  CHECK(!ivar_getOffset(NULL));
  CHECK_NO_LIST(class_copyIvarList(Nil, &count));
}

static void test_property_functions_accept_null(Class cls, SEL value) {
  CHECK(!class_getProperty(Nil, "name") && !class_getProperty(cls, NULL));
  CHECK(!class_addProperty(Nil, "name", NULL, 0));
  CHECK(!class_addProperty(cls, NULL, NULL, 0));
  class_replaceProperty(Nil, "name", NULL, 0);
  CHECK(!property_getName(NULL) && !property_getAttributes(NULL));
  CHECK(!property_copyAttributeValue(NULL, "T"));
  CHECK_NO_LIST(property_copyAttributeList(NULL, &count));
  CHECK_NO_LIST(class_copyPropertyList(Nil, &count));
  CHECK_NO_LIST(class_copyPropertyList(cls, &count));
}

static void test_protocol_functions_accept_null(Class cls, SEL value) {
  Protocol *empty = @protocol(Empty);
  CHECK(!objc_getProtocol(NULL) && !objc_allocateProtocol(NULL));
  objc_registerProtocol(NULL);
  protocol_addProtocol(NULL, empty);
  protocol_addMethodDescription(NULL, value, CONSTANT_METHOD_TYPES, YES, YES);
  protocol_addProperty(NULL, "name", NULL, 0, YES, YES);
  CHECK(!class_addProtocol(Nil, empty) && !class_addProtocol(cls, NULL));
  CHECK(!class_conformsToProtocol(Nil, empty));
  CHECK(!class_conformsToProtocol(cls, NULL));
  CHECK(!protocol_conformsToProtocol(NULL, empty));
  CHECK(!protocol_conformsToProtocol(empty, NULL));
  CHECK(!protocol_isEqual(empty, NULL) && !protocol_isEqual(NULL, empty));
  CHECK(!protocol_getMethodDescription(NULL, value, YES, YES).name);
  CHECK(!protocol_getMethodDescription(empty, NULL, YES, YES).name);
  CHECK(!_protocol_getMethodTypeEncoding(NULL, value, YES, YES));
  CHECK(!protocol_getProperty(NULL, "name", YES, YES));
  CHECK(!protocol_getProperty(empty, NULL, YES, YES));
  CHECK_NO_LIST(class_copyProtocolList(Nil, &count));
  CHECK_NO_LIST(protocol_copyProtocolList(NULL, &count));
  CHECK_NO_LIST(protocol_copyPropertyList(NULL, &count));
  CHECK_NO_LIST(protocol_copyMethodDescriptionList(NULL, YES, YES, &count));
}

int main(void) {
  Class cls = create_subclass([Root class]);
  add_constant_method(cls, @selector(value), 1);
  void (*groups[])(Class, SEL) = {test_class_functions_accept_null,
                                  test_method_functions_accept_null,
                                  test_selector_functions_accept_null,
                                  test_object_and_ivar_functions_accept_null,
                                  test_property_functions_accept_null,
                                  test_protocol_functions_accept_null};
  for (size_t i = 0; i < COUNT(groups); i++) {
    groups[i](cls, @selector(value));
    CHECK_RETURNS(create_instance(cls), @selector(value), 1);
  }
}
