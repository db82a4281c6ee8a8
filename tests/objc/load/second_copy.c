// A second copy of the runtime is reported, and the first copy remains active.
// test: warns this process has two Objective-C runtimes
#include "support.h"

int main(void) {
  Dl_info first;
  CHECK(dladdr(dlsym(RTLD_NEXT, "objc_getClass"), &first));
  char *command;
  CHECK(asprintf(&command, "cp '%s' second.so", first.dli_fname) > 0 && system(command) == 0);
  free(command);

  Class object = objc_lookUpClass("Object");
  load_plugin("second");
  Class subclass = objc_allocateClassPair(object, "Afterwards", 0);
  objc_registerClassPair(subclass);
  CHECK(objc_lookUpClass("Object") == object && class_getSuperclass(subclass) == object);
  CHECK(class_getInstanceVariable(subclass, "isa"));
}
