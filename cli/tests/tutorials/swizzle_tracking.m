// Method swizzling: log every screen that appears, without touching the screens. (ARC)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

NS_ASSUME_NONNULL_BEGIN

@interface Screen : NSObject
@property (nonatomic, copy, nullable) NSString *title;
- (instancetype)initWithTitle:(NSString *)title NS_DESIGNATED_INITIALIZER;
- (instancetype)init NS_UNAVAILABLE;
- (void)viewWillAppear:(BOOL)animated NS_REQUIRES_SUPER;
@end

@interface SettingsScreen : Screen
@end

NS_ASSUME_NONNULL_END

@implementation Screen
- (instancetype)initWithTitle:(NSString *)title {
    NSParameterAssert(title);
    if (self = [super init]) {
        _title = [title copy];
    }
    return self;
}

- (void)viewWillAppear:(BOOL)animated {
    NSLog(@"%s %@ animated=%@", __PRETTY_FUNCTION__, self.title, animated ? @"YES" : @"NO");
}
@end

@implementation SettingsScreen
- (void)viewWillAppear:(BOOL)animated {
    [super viewWillAppear:animated];
    NSLog(@"%s", __func__);
}
@end

static NSMutableDictionary<NSString *, NSNumber *> *visits;

@implementation Screen (Tracking)

+ (void)load {
    static dispatch_once_t onceToken;
    dispatch_once(&onceToken, ^{
        visits = [NSMutableDictionary dictionary];
        Class class = [self class];

        SEL originalSelector = @selector(viewWillAppear:);
        SEL swizzledSelector = @selector(xxx_viewWillAppear:);

        Method originalMethod = class_getInstanceMethod(class, originalSelector);
        Method swizzledMethod = class_getInstanceMethod(class, swizzledSelector);

        BOOL didAddMethod = class_addMethod(class, originalSelector,
                                            method_getImplementation(swizzledMethod),
                                            method_getTypeEncoding(swizzledMethod));
        if (didAddMethod) {
            class_replaceMethod(class, swizzledSelector,
                                method_getImplementation(originalMethod),
                                method_getTypeEncoding(originalMethod));
        } else {
            method_exchangeImplementations(originalMethod, swizzledMethod);
        }
        NSLog(@"Swizzled %@ on %@", NSStringFromSelector(originalSelector), class);
    });
}

- (void)xxx_viewWillAppear:(BOOL)animated {
    [self xxx_viewWillAppear:animated];
    NSString *name = NSStringFromClass(self.class);
    visits[name] = @(visits[name].integerValue + 1);
    NSLog(@"tracked %@ (_cmd is %@)", name, NSStringFromSelector(_cmd));
}

@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        NSArray<Screen *> *screens = @[
            [[Screen alloc] initWithTitle:@"Home"],
            [[SettingsScreen alloc] initWithTitle:@"Settings"],
            [[Screen alloc] initWithTitle:@"About"],
        ];
        [screens enumerateObjectsUsingBlock:^(Screen *screen, NSUInteger idx, BOOL *stop) {
            [screen viewWillAppear:idx > 0];
        }];
        NSLog(@"%@", visits);
    }
    return 0;
}
