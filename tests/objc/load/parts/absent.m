#include "base.h"

@interface Absent : Base
@end
@implementation Absent
+ (void)load {
  log_event("Absent");
}
- (long)value {
  return [super value] + 10;
}
@end
