#include "late.h"

@interface Plugged : Late
@end
@implementation Plugged
+ (void)load {
  log_event('p');
}
@end

@implementation Late (Plugged)
+ (void)load {
  log_event('q');
}
+ (int)value {
  return 3;
}
@end
