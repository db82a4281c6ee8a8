// Extends a class of the program, and one that is not loaded yet.
#include "base.h"

@interface Absent : Root
@end

@protocol Extended
@end

@interface Base (Extension) <Extended>
@end
@implementation Base (Extension)
+ (void)load {
  log_event("Base(Extension)");
}
- (long)value {
  return 2;
}
+ (long)extended {
  return 3;
}
@end

@implementation Absent (Early)
+ (void)load {
  log_event("Absent(Early)");
}
- (long)early {
  return 4;
}
@end
