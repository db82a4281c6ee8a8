// Built once for each value of NUMBER.
#include "support.h"

@interface Twin : Root {
  long stored[NUMBER];
}
@end
@implementation Twin
- (long)number {
  return stored[NUMBER - 1] += NUMBER;
}
@end

#if NUMBER == 2
#include "merged.h"

@interface TwinSubclass : Twin
@end
@implementation TwinSubclass
@end
#endif

Class get_own_class(void) { return [Twin class]; }
