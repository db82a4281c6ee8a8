// NSProxy three ways: a logger, a multicast delegate, and a weak timer target. (ARC)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface LoggingProxy : NSProxy
@property (nonatomic, strong) id target;
@end

@implementation LoggingProxy
+ (id)proxyWithTarget:(id)target {
    LoggingProxy *proxy = [LoggingProxy alloc];
    proxy.target = target;
    return proxy;
}
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
    return [self.target methodSignatureForSelector:sel];
}
- (void)forwardInvocation:(NSInvocation *)invocation {
    NSLog(@"-> %@", NSStringFromSelector(invocation.selector));
    [invocation invokeWithTarget:self.target];
    if (strcmp(invocation.methodSignature.methodReturnType, @encode(id)) == 0) {
        __unsafe_unretained id result = nil;
        [invocation getReturnValue:&result];
        NSLog(@"<- %@", result);
    }
}
@end

@protocol DownloadDelegate <NSObject>
@optional
- (void)downloadDidProgress:(double)fraction;
@end

@interface Multicast : NSProxy
@end

@implementation Multicast {
    NSHashTable *_delegates;
}
- (instancetype)init {
    _delegates = [NSHashTable weakObjectsHashTable];
    return self;
}
- (void)addDelegate:(id)delegate { [_delegates addObject:delegate]; }
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
    struct objc_method_description d = protocol_getMethodDescription(@protocol(DownloadDelegate), sel, NO, YES);
    return [NSMethodSignature signatureWithObjCTypes:d.types];
}
- (void)forwardInvocation:(NSInvocation *)invocation {
    for (id delegate in _delegates) {
        if ([delegate respondsToSelector:invocation.selector]) [invocation invokeWithTarget:delegate];
    }
}
@end

@interface ProgressBar : NSObject <DownloadDelegate>
@end
@implementation ProgressBar
- (void)downloadDidProgress:(double)fraction { NSLog(@"progress %.1f%%", fraction * 100); }
@end

@interface WeakProxy : NSProxy
@property (nonatomic, weak) id target;
@end
@implementation WeakProxy
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel { return [_target methodSignatureForSelector:sel]; }
- (void)forwardInvocation:(NSInvocation *)invocation { [invocation invokeWithTarget:_target]; }
@end

@interface Clock : NSObject
@property (nonatomic, strong) NSTimer *timer;
@property (nonatomic) int ticks;
@end
@implementation Clock
- (void)start {
    WeakProxy *proxy = [WeakProxy alloc];
    proxy.target = self;
    self.timer = [NSTimer scheduledTimerWithTimeInterval:0.01 target:proxy selector:@selector(tick:) userInfo:nil repeats:YES];
}
- (void)tick:(NSTimer *)timer {
    if (self.ticks < 3) NSLog(@"tick %d", ++self.ticks);
}
- (void)dealloc {
    [_timer invalidate];
    NSLog(@"Clock dealloc");
}
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        NSMutableString *text = [LoggingProxy proxyWithTarget:[NSMutableString stringWithString:@"hello"]];
        [text appendString:@" proxy world"];
        NSLog(@"length %lu", (unsigned long)[text length]);
        [text capitalizedString];
        NSLog(@"kind of string: %d, proxy: %d", [text isKindOfClass:[NSString class]], [text isProxy]);

        Multicast *multicast = [[Multicast alloc] init];
        ProgressBar *kept = [ProgressBar new];
        [multicast addDelegate:kept];
        @autoreleasepool {
            ProgressBar *temporary = [ProgressBar new];
            [multicast addDelegate:temporary];
            [(id<DownloadDelegate>)multicast downloadDidProgress:0.25];
        }
        [(id<DownloadDelegate>)multicast downloadDidProgress:1];

        @autoreleasepool {
            Clock *clock = [Clock new];
            [clock start];
            while (clock.ticks < 3) {
                [[NSRunLoop currentRunLoop] runUntilDate:[NSDate dateWithTimeIntervalSinceNow:0.02]];
            }
        }
        NSLog(@"end");
    }
    return 0;
}
