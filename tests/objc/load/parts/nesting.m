#include "base.h"

@interface Nesting : Base
@end
@implementation Nesting
+ (void)load {
  log_event("open");
  dlclose(load_plugin("absent"));
  CHECK(objc_getClass("Absent"));
  log_event("opened");
}
@end
