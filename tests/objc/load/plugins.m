// Libraries that are opened, and closed, while the program runs.
// test: with parts/base.m
// test: plugin parts/extension.m
// test: plugin parts/nesting.m
// test: plugin parts/absent.m
#include "parts/base.h"
#include <objc/hooks.h>

static int loaded_class_count, loaded_category_count;

static void count_load_callback(Class cls, struct objc_category *category) {
  CHECK(objc_getClass(class_getName(cls)) == cls);
  ++*(category ? &loaded_category_count : &loaded_class_count);
}

int main(void) {
  CHECK_EVENTS("Base");
  _objc_load_callback = count_load_callback;
  Class subclass = create_subclass([Base class]);
  id object = create_instance(subclass);
  Method value = class_getInstanceMethod(subclass, @selector(value));
  CHECK_RETURNS(object, @selector(value), 1);
  CHECK(!class_respondsToSelector(get_metaclass(subclass), @selector(extended)));
  uint64_t version = objc_method_cache_version;

  // Closing a library must not unmap its code and names.
  dlclose(load_plugin("extension"));
  CHECK_EVENTS("Base(Extension)");
  CHECK(objc_method_cache_version > version);
  CHECK_RETURNS(object, @selector(value), 2);
  CHECK_RETURNS(subclass, @selector(extended), 3);
  CHECK(class_getInstanceMethod(subclass, @selector(value)) == value);
  CHECK(class_conformsToProtocol([Base class], objc_getProtocol("Extended")));
  CHECK(!objc_getClass("Absent"));

  dlclose(load_plugin("nesting"));
  CHECK_EVENTS("open Absent Absent(Early) opened");
  id late_object = create_instance(objc_getClass("Absent"));
  CHECK_RETURNS(late_object, @selector(value), 12);
  CHECK_RETURNS(late_object, @selector(early), 4);

  load_plugin("extension");
  load_plugin("absent");
  CHECK_EVENTS("");
  CHECK(loaded_class_count == 2 && loaded_category_count == 2);
}
