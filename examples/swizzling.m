// Method swizzling: exchanges implementations, including one in a library without source.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@implementation NSMutableArray (Forgiving)
+ (void)load {
  method_exchangeImplementations(class_getInstanceMethod(self, @selector(addObject:)),
                                 class_getInstanceMethod(self, @selector(forgiving_addObject:)));
}

- (void)forgiving_addObject:(id)object {
  // After the exchange, this selector resolves to the original implementation.
  if (object)
    [self forgiving_addObject:object];
  else
    puts("nil was not added");
}
@end

@interface Coin : NSObject
@end

@implementation Coin
+ (const char *)heads {
  return "heads";
}
+ (const char *)tails {
  return "tails";
}
@end

int main(void) {
  @autoreleasepool {
    NSMutableArray *names = [NSMutableArray array];
    NSString *nobody = nil;
    [names addObject:@"Ada"];
    [names addObject:nobody];
    printf("count: %lu\n", names.count);

    method_exchangeImplementations(class_getClassMethod(Coin.class, @selector(heads)),
                                   class_getClassMethod(Coin.class, @selector(tails)));
    printf("heads: %s\n", [Coin heads]);
  }
}

// Output:
// nil was not added
// count: 1
// heads: tails
