// Forwards messages to the methods that tests/generate/invocations.rs generates.
#import <Foundation/Foundation.h>

#include "generated/values.h"

static long call_count;

@interface Target : NSObject
@end
@implementation Target
@end

static Target *target;

@interface InvocationProxy : NSProxy
@end
@implementation InvocationProxy
- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector {
  NSMethodSignature *signature = [target methodSignatureForSelector:selector];
  dispatch_path = method_getTypeEncoding(class_getInstanceMethod([Target class], selector));
  return signature;
}
- (void)forwardInvocation:(NSInvocation *)invocation {
  [invocation invokeWithTarget:target];
}
@end

static void check_forwarded_send(void (*send)(Target *)) {
  @autoreleasepool {
    target = [[Target new] autorelease];
    id proxy = [[InvocationProxy alloc] autorelease];
    call_count = 0;
    // Enough rounds to overflow the x87 stack if each call leaks one value.
    for (int round = 0; round < 9; round++)
      send(proxy);
    CHECK_EQ(call_count, 9);
  }
}
