// This module's constructor runs after that of the module that depends on it.
#include "late.h"

@implementation Late
+ (void)load {
  log_event('L');
}
+ (int)value {
  return 1;
}
@end

@interface Text : NXConstantString
@end
@implementation Text
@end
