// Crash protection: swizzle Foundation's own classes. (manual retain/release)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

static void Swizzle(Class cls, SEL original, SEL replacement) {
    Method a = class_getInstanceMethod(cls, original);
    Method b = class_getInstanceMethod(cls, replacement);
    if (class_addMethod(cls, original, method_getImplementation(b), method_getTypeEncoding(b))) {
        class_replaceMethod(cls, replacement, method_getImplementation(a), method_getTypeEncoding(a));
    } else {
        method_exchangeImplementations(a, b);
    }
}

@implementation NSArray (Safe)
+ (void)load {
    static dispatch_once_t onceToken;
    dispatch_once(&onceToken, ^{
        // NSArray is a class cluster, so the real class has to be named.
        Swizzle(objc_getClass("__NSArrayI"), @selector(objectAtIndex:), @selector(safe_objectAtIndex:));
    });
}

- (id)safe_objectAtIndex:(NSUInteger)index {
    @try {
        return [self safe_objectAtIndex:index];
    } @catch (NSException *exception) {
        NSLog(@"caught %@ for index %lu of %lu", exception.name, (unsigned long)index, (unsigned long)self.count);
        return nil;
    }
}
@end

@implementation NSMutableArray (Safe)
+ (void)load {
    static dispatch_once_t onceToken;
    dispatch_once(&onceToken, ^{
        Swizzle(NSClassFromString(@"__NSArrayM"), @selector(addObject:), @selector(safe_addObject:));
    });
}

- (void)safe_addObject:(id)object {
    if (object == nil) {
        NSLog(@"refused to add nil");
        return;
    }
    [self safe_addObject:object];
}
@end

@implementation NSMutableDictionary (Safe)
+ (void)load {
    static dispatch_once_t onceToken;
    dispatch_once(&onceToken, ^{
        Swizzle(NSClassFromString(@"__NSDictionaryM"), @selector(setObject:forKey:), @selector(safe_setObject:forKey:));
    });
}

- (void)safe_setObject:(id)object forKey:(id<NSCopying>)key {
    [self safe_setObject:object ?: [NSNull null] forKey:key];
}
@end

@implementation NSURL (Checked)
+ (void)load {
    method_exchangeImplementations(class_getClassMethod(self, @selector(URLWithString:)),
                                   class_getClassMethod(self, @selector(checked_URLWithString:)));
}

+ (instancetype)checked_URLWithString:(NSString *)string {
    NSURL *url = [self checked_URLWithString:string];
    if (!url) NSLog(@"bad URL: %@", string);
    return url;
}
@end

int main(int argc, const char *argv[]) {
    NSAutoreleasePool *pool = [[NSAutoreleasePool alloc] init];

    NSArray *fruit = [NSArray arrayWithObjects:@"apple", @"banana", @"cherry", nil];
    NSLog(@"%@", [fruit objectAtIndex:1]);
    NSLog(@"%@", [fruit objectAtIndex:7]);

    NSString *nothing = nil;
    NSMutableArray *list = [[NSMutableArray alloc] initWithCapacity:2];
    [list addObject:@"one"];
    [list addObject:nothing];
    [list addObject:@"two words"];
    NSLog(@"%@", list);
    [list release];

    NSMutableDictionary *params = [NSMutableDictionary dictionary];
    [params setObject:@"Tom" forKey:@"name"];
    [params setObject:nothing forKey:@"token"];
    NSLog(@"%@", params);

    NSLog(@"%@", [NSURL URLWithString:@"https://example.com/a/b?q=1"].host);
    NSLog(@"%@", [NSURL URLWithString:@"http://exa mple.com/"]);

    [pool drain];
    return 0;
}
