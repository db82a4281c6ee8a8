#include "support.h"

@interface Hiding : Root {
  char shown;
}
@end

// The padding's metadata equals that of the `char : 0` that ends an @interface.
@implementation Hiding {
  int bits : 12;
  signed char : 4;
}
- (void)fill {
  bits = -1;
}
@end
