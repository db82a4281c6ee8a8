#include <objc/runtime.h>

__attribute__((objc_root_class))
@interface Receiver
- (void)fail;
@end

__attribute__((objc_root_class))
@interface ThrowsInInitialize
@end
@implementation ThrowsInInitialize
+ (void)initialize {
  @throw (id)self;
}
+ (int)value {
  return 0;
}
@end

@implementation Receiver (Exceptions)
- (int)throwToRust {
  @throw self;
}
- (int)catchOwnException {
  int finally_count = 0;
  @try {
    @try {
      [self throwToRust];
    } @finally {
      finally_count++;
    }
  } @catch (id exception) {
    return finally_count;
  }
  return 0;
}
- (int)catchRustError {
  @try {
    [self fail];
  } @catch (id exception) {
    return 2;
  }
  return 0;
}
- (int)throwThroughRuntime {
  return [ThrowsInInitialize value];
}
@end
