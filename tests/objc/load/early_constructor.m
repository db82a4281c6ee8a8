// A constructor with a priority can use the classes of its own image.
#include "support.h"

static int load_count, early_value;

@interface Early : Root
@end
@implementation Early
+ (void)load {
  load_count++;
}
- (int)value {
  return 7;
}
@end

__attribute__((constructor(101))) static void send_before_main(void) {
  CHECK_EQ(load_count, 1);
  Early *object = [Early new];
  early_value = [object value];
  [object release];
}

int main(void) {
  CHECK_EQ(early_value, 7);
  CHECK_EQ(load_count, 1);
}
