// A C host applies, reverts and reapplies a library's categories.
// test: plugin parts/fix.m
#include "support.h"
#include <objc/hotsend.h>

int loads;

@interface Broken : Root @end
@implementation Broken
+ (int)value { return 41; }
@end

int main(void) {
  hotsend_patch *fix = hotsend_patch_create_from_plugin("fix.so");
  for (int round = 0; round < 2; round++) {
    CHECK_EQ([Broken value], 41);
    if (!hotsend_patch_commit(fix))
      FAIL("%s", hotsend_patch_error(fix));
    CHECK_EQ([Broken value], 42);
    CHECK(class_conformsToProtocol([Broken class], objc_getProtocol("Fixed")));
    CHECK(hotsend_patch_revert(fix));
    CHECK(!class_conformsToProtocol([Broken class], objc_getProtocol("Fixed")));
    CHECK(objc_getClass("Helper") && loads == 1);
  }
  hotsend_patch_destroy(fix);

  hotsend_patch *absent = hotsend_patch_create_from_plugin("absent.so");
  CHECK(!hotsend_patch_commit(absent));
  CHECK(strstr(hotsend_patch_error(absent), "cannot load the plug-in absent.so: No such file"));
  hotsend_patch_destroy(absent);
}
