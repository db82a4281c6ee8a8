#include "support.h"

@interface Versioned : Root {
#ifdef WIDER
  long padding;
#endif
  long count;
}
@end

@implementation Versioned
- (long)step { return count += STEP; }
@end
