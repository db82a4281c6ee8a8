#import <Foundation/Foundation.h>

@interface Greeter : NSObject
@property(copy) NSString *word;
@end

@implementation Greeter
- (void)observeValueForKeyPath:(NSString *)path
                      ofObject:(id)object
                        change:(NSDictionary *)change
                       context:(void *)context {
  puts([change[NSKeyValueChangeNewKey] UTF8String]);
}
@end

int main(void) {
  @autoreleasepool {
    Greeter *greeter = [Greeter new];
    [greeter addObserver:greeter forKeyPath:@"word" options:NSKeyValueObservingOptionNew context:NULL];
    greeter.word = @"hello";
    [greeter setValue:@"goodbye" forKey:@"word"];
  }
}
