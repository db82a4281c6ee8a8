// A category has no ivars, so its properties store their values in associated objects.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Badge : NSObject
@end

@implementation Badge
- (void)dealloc {
  puts("the badge went with its owner");
}
@end

@interface NSObject (Labels)
@property(copy) NSString *label;
@property(nonatomic) Badge *badge;
@end

@implementation NSObject (Labels)
- (NSString *)label {
  return objc_getAssociatedObject(self, _cmd);
}
- (void)setLabel:(NSString *)label {
  objc_setAssociatedObject(self, @selector(label), label, OBJC_ASSOCIATION_COPY);
}
- (Badge *)badge {
  return objc_getAssociatedObject(self, _cmd);
}
- (void)setBadge:(Badge *)badge {
  objc_setAssociatedObject(self, @selector(badge), badge, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
}
@end

int main(void) {
  @autoreleasepool {
    NSObject *object = [NSObject new];
    NSMutableString *text = [NSMutableString stringWithString:@"first"];
    object.label = text;
    [text setString:@"second"];
    printf("label: %s\n", object.label.UTF8String);

    object.label = nil;
    printf("removed: %s\n", object.label ? "no" : "yes");
    object.badge = [Badge new];
  }
}

// Output:
// label: first
// removed: yes
// the badge went with its owner
