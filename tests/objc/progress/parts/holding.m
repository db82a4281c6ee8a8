#include "support.h"

void block_inside_dlopen(void);

@interface Middle : Root
@end
@implementation Middle (Holding)
+ (void)load {
  block_inside_dlopen();
}
- (long)overridden {
  return 2;
}
- (long)introduced {
  return 3;
}
@end
