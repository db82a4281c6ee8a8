// A library whose source is not available to the program.
#include "support.h"

@interface Vendor : Root
@end
@implementation Vendor
- (long)price {
  return 10;
}
+ (long)price {
  return 20;
}
@end

long get_price_from_library(id vendor) { return [vendor price]; }
