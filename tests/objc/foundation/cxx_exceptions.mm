// test: foundation
// test: warns deallocating object was ignored
// A C++ exception propagates through Foundation to its caller.
#include "raises.h"
#include <exception>

// Counts its live instances.
struct Counted {
  static long live_count;
  Counted() { live_count++; }
  Counted(const Counted &) { live_count++; }
  ~Counted() { live_count--; }
};
long Counted::live_count;

@interface Thrower : NSObject
@end
@implementation Thrower
- (void)setLevel:(int)level {
  throw level;
}
- (int)level {
  return 0;
}
- (void)fail {
  throw 1;
}
- (id)broken {
  throw 4;
}
- (void)observeValueForKeyPath:(NSString *)path ofObject:(id)object change:(NSDictionary *)change context:(void *)context {
  throw 5;
}
@end

@interface ThrowsInDealloc : NSObject
@end
@implementation ThrowsInDealloc
- (void)dealloc {
  [super dealloc];
  throw Counted();
}
@end

@interface Relay : NSProxy
@property(assign) id target;
@end
@implementation Relay
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
  return [_target methodSignatureForSelector:sel];
}
- (void)forwardInvocation:(NSInvocation *)invocation {
  [invocation invokeWithTarget:_target];
}
@end

template <class Body> static int catch_thrown_int(Body body) {
  try {
    body();
  } catch (int thrown) {
    CHECK(!std::uncaught_exception());
    return thrown;
  }
  return 0;
}

int main() {
  @autoreleasepool {
    Thrower *thrower = [[Thrower new] autorelease];
    Relay *relay = [[Relay alloc] autorelease];
    relay.target = thrower;
    CHECK_EQ(catch_thrown_int([&] { [thrower performSelector:@selector(fail)]; }), 1);
    CHECK_EQ(catch_thrown_int([&] { [(id)relay setLevel:2]; }), 2);
    [thrower addObserver:thrower forKeyPath:@"level" options:0 context:NULL];
    CHECK_EQ(catch_thrown_int([&] { [thrower setLevel:3]; }), 3);
    CHECK_EQ(catch_thrown_int([&] { [thrower setValue:@3 forKey:@"level"]; }), 3);
    CHECK_EQ(catch_thrown_int([&] { [@[ thrower ] valueForKeyPath:@"broken.length"]; }), 4);

    NSMutableDictionary *table = [NSMutableDictionary dictionary];
    [table addObserver:thrower forKeyPath:@"key" options:0 context:NULL];
    CHECK_EQ(catch_thrown_int([&] { [table setValue:@1 forKey:@"key"]; }), 5);

    NSNotificationCenter *center = [[NSNotificationCenter new] autorelease];
    [center addObserverForName:nil object:nil queue:nil usingBlock:^(NSNotification *) { throw 6; }];
    CHECK_EQ(catch_thrown_int([&] { [center postNotificationName:@"A" object:nil]; }), 6);

    static dispatch_once_t token;
    CHECK_EQ(catch_thrown_int([&] { dispatch_once(&token, ^{ throw 7; }); }), 7);
    try {
      throw 8;
    } catch (int) {
      CHECK_EQ(catch_thrown_int([&] { dispatch_once(&token, ^{ throw; }); }), 8);
    }

    // The exception unlocks the queue.
    dispatch_queue_t queue = dispatch_queue_create(NULL, DISPATCH_QUEUE_SERIAL);
    for (int code = 9; code < 11; code++) CHECK_EQ(catch_thrown_int([&] { dispatch_sync(queue, ^{ throw code; }); }), code);
    dispatch_release(queue);
    dispatch_release(dispatch_get_main_queue());
    CHECK_STR(dispatch_queue_get_label(DISPATCH_CURRENT_QUEUE_LABEL), "main");

    // An exception that cannot propagate to a caller is destroyed.
    ThrowsInDealloc *element = [ThrowsInDealloc new];
    NSMutableArray *holder = [NSMutableArray arrayWithObject:element];
    [element release];
    [holder removeLastObject];
    CHECK(Counted::live_count == 0 && !std::uncaught_exception());
  }
}
