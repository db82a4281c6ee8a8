// In developer mode, a second definition of a class supersedes the first.
// test: plugin parts/versioned.m first -DSTEP=1
// test: plugin parts/versioned.m same_layout -DSTEP=10
// test: plugin parts/versioned.m wider -DSTEP=100 -DWIDER
// test: plugin parts/versioned.m too_late -DSTEP=1000 -DWIDER
// test: warns Versioned is defined twice
#include "support.h"
#include <objc/developer.h>

@interface Root (Versioned)
- (long)step;
@end

static id create_versioned_instance(void) {
  return class_createInstance(objc_getClass("Versioned"), 0);
}

int main(void) {
  objc_setDeveloperMode_np(objc_developer_mode_developer);
  load_plugin("first");
  id old = create_versioned_instance();
  CHECK_EQ([old step], 1);

  load_plugin("same_layout");
  CHECK(objc_getClass("Versioned") == object_getClass(old));
  CHECK_EQ([old step], 11);

  load_plugin("wider");
  id wide = create_versioned_instance();
  CHECK(object_getClass(wide) != object_getClass(old));
  CHECK_EQ([wide step], 100);
  CHECK_EQ([old step], 21);

  objc_setDeveloperMode_np(objc_developer_mode_user);
  load_plugin("too_late");
  CHECK_EQ([wide step], 200);
  object_dispose(old);
  object_dispose(wide);
}
