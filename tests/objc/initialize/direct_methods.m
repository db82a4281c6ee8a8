// A direct class method is called with no send, yet after +initialize.
// test: runtime 2.2
#include "parts/late_thread.h"

static long initializations;

@interface Direct : Root
+ (long)initializations __attribute__((objc_direct));
@end

static void call_directly(void) { CHECK_EQ([Direct initializations], 1); }

@implementation Direct
+ (void)initialize {
  CHECK_EQ([Direct initializations], 0);
  start_late_thread(call_directly);
  INCREMENT(initializations);
}
+ (long)initializations {
  return LOAD(initializations);
}
@end

int main(void) {
  call_directly();
  join_thread(late_thread);
  call_directly();
}
