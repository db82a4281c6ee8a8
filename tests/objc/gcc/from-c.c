// In a program with no Objective-C code, the library's name selects GCC's
// semantics.
// test: runtime gcc
#include "support.h"

int main(void) {
  CHECK(objc_getClass("NXConstantString"));
  CHECK_STR(object_getClassName(nil), "Nil");
  free(class_createInstance(objc_getClass("Object"), 0));
  return 0;
}
