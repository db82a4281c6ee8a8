// Hot-patches a running program: with a revertible patch, and from a script received at run time.
#import <Foundation/Foundation.h>
#import <objc/hotsend.h>
#import <objc/message.h>

@interface Till : NSObject
@end

@implementation Till
- (int)totalOf:(int)price count:(int)count {
  return price + count; // The bug.
}
@end

// Replaces a method's IMP with the forwarder, so that -forwardInvocation: can apply the script.
static void apply_script(NSString *json) {
  NSData *data = [json dataUsingEncoding:NSUTF8StringEncoding];
  NSDictionary *script = [NSJSONSerialization JSONObjectWithData:data options:0 error:NULL];
  Class class = NSClassFromString(script[@"class"]);
  Method method = class_getInstanceMethod(class, NSSelectorFromString(script[@"method"]));

  IMP answer = imp_implementationWithBlock(^(id self, NSInvocation *call) {
    int price, count;
    [call getArgument:&price atIndex:2];
    [call getArgument:&count atIndex:3];
    int total = price * count - [script[@"discount"] intValue];
    [call setReturnValue:&total];
  });
  class_addMethod(class, @selector(forwardInvocation:), answer, "v@:@");
  method_setImplementation(method, (IMP)_objc_msgForward);
}

int main(void) {
  @autoreleasepool {
    Till *till = [Till new];
    printf("as shipped: %d\n", [till totalOf:20 count:3]);

    hotsend_patch *patch = hotsend_patch_create();
    IMP product = imp_implementationWithBlock(^(id self, int price, int count) { return price * count; });
    hotsend_patch_replace(patch, Till.class, @selector(totalOf:count:), product, NULL);
    if (!hotsend_patch_commit(patch))
      puts(hotsend_patch_error(patch));
    printf("patched: %d\n", [till totalOf:20 count:3]);
    hotsend_patch_revert(patch);
    hotsend_patch_destroy(patch);
    printf("reverted: %d\n", [till totalOf:20 count:3]);

    apply_script(@"{\"class\": \"Till\", \"method\": \"totalOf:count:\", \"discount\": 5}");
    printf("scripted: %d\n", [till totalOf:20 count:3]);
  }
}

// Output:
// as shipped: 23
// patched: 60
// reverted: 23
// scripted: 55
