// The deprecated functions return the same results as their replacements.
#include "support.h"

int main(void) {
  Class root = [Root class];
  CHECK(objc_get_class("Root") == root && objc_lookup_class("Root") == root);
  CHECK(objc_get_meta_class("Root") == object_getClass(root));
  CHECK(!objc_get_class(NULL) && !objc_lookup_class(NULL));
  CHECK(!objc_get_meta_class(NULL) && !objc_get_meta_class("Absent"));

  SEL init = @selector(init), absent = sel_registerName("absent");
  Method method = class_getInstanceMethod(root, init);
  CHECK(class_lookupMethod(root, init) == method_getImplementation(method));
  CHECK(class_lookupMethod(root, absent) == _objc_msgForward);
  CHECK(!class_lookupMethod(Nil, init));
  CHECK(class_respondsToMethod(root, init));
  CHECK(!class_respondsToMethod(root, absent) && !class_respondsToMethod(Nil, init));
}
