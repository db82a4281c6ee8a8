#include "base.h"

@implementation Base
+ (void)load {
  log_event("Base");
}
- (long)value {
  return 1;
}
@end
