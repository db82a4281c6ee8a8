// test: foundation
// The forwarding steps for an unimplemented selector, and NSInvocation.
#include "raises.h"
#include <objc/message.h>

typedef struct {
  long a, b, c;
} Big;

typedef struct {
  long integer;
  double fraction;
} Mixed;

static char event_log[64];
static int deallocs;

@interface Target : NSObject
@property long total;
@end

@implementation Target
+ (long)twice:(long)n {
  return 2 * n;
}
- (long)add:(long)n {
  return _total += n;
}
- (long)subtract:(long)n {
  return _total -= n;
}
- (Big)scale:(Big)big by:(float)factor {
  return (Big){big.a * factor, big.b * factor, big.c * factor};
}
// The struct starts in the last integer register.
- (double)mix:(double)x a:(long)a b:(long)b c:(long)c last:(Mixed)last {
  return x + a + b + c + last.integer + last.fraction;
}
- (signed char)negative {
  return -3;
}
- (id)echo:(id)object text:(const char *)text block:(int (^)(void))block {
  return [NSString stringWithFormat:@"%s%d", text, block()];
}
- (void)fail {
  [NSException raise:@"Failure" format:@"on %s", "purpose"];
}
- (void)dealloc {
  deallocs++;
  [super dealloc];
}
@end

static Target *target;
static void (^handler)(NSInvocation *);

@interface Front : NSObject
@end

@implementation Front
+ (BOOL)resolveInstanceMethod:(SEL)sel {
  strcat(event_log, "r");
  return [super resolveInstanceMethod:sel];
}
+ (id)forwardingTargetForSelector:(SEL)sel {
  return [Target class];
}
- (id)forwardingTargetForSelector:(SEL)sel {
  strcat(event_log, "t");
  return self;
}
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
  strcat(event_log, "s");
  return [target methodSignatureForSelector:sel];
}
- (void)forwardInvocation:(NSInvocation *)invocation {
  strcat(event_log, "f");
  handler ? handler(invocation) : [super forwardInvocation:invocation];
}
- (void)doesNotRecognizeSelector:(SEL)sel {
  strcat(event_log, "d");
  [super doesNotRecognizeSelector:sel];
}
@end

@interface Front (Missing)
- (Big)scale:(Big)big by:(float)factor;
@end

@interface FrontSubclass : Front
@end
@implementation FrontSubclass
- (Big)scale:(Big)big by:(float)factor {
  return [super scale:big by:factor + 1];
}
@end

@interface IgnoresUnrecognized : NSObject
@end
@implementation IgnoresUnrecognized
- (void)doesNotRecognizeSelector:(SEL)sel {
}
@end

@interface Proxy : NSProxy
@end
@implementation Proxy
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
  return [target methodSignatureForSelector:sel];
}
- (void)forwardInvocation:(NSInvocation *)invocation {
  [invocation invokeWithTarget:target];
}
@end

static void test_forwarding_steps_run_in_order(id front) {
  CHECK_RAISES(NSInvalidArgumentException,
               "-[Front add:]: unrecognized selector sent to instance", [front add:1]);
  CHECK_STR(event_log, "rtsfd");
  *event_log = 0;
  CHECK_RAISES(NSInvalidArgumentException, "-[Front twice:]", [front twice:1]);
#if defined(SENDS_BY_LOOKUP) || (defined(__aarch64__) && __clang_major__ < 18)
  // A lookup must not throw, so it returns a forwarding IMP, which repeats the steps when called.
  CHECK_STR(event_log, "rtstsd");
#else
  CHECK_STR(event_log, "rtsd");
#endif
  CHECK_EQ([(id)[Front class] twice:4], 8);
  CHECK_RAISES(NSInvalidArgumentException,
               "+[Target add:]: unrecognized selector sent to class",
               [(id)[Target class] add:1]);
  CHECK_ABORTS([(id)[IgnoresUnrecognized new] add:1], "-[IgnoresUnrecognized add:]", "returned");
}

static void test_forwarder_can_modify_invocation(id front) {
  Target *other = [[Target new] autorelease];
  handler = ^(NSInvocation *call) {
    CHECK(call.selector == @selector(add:) && call.target == front);
    long n;
    [call getArgument:&n atIndex:2];
    n *= 10;
    [call setArgument:&n atIndex:2];
    [call invokeWithTarget:other];
    call.selector = @selector(subtract:);
    [call invokeWithTarget:target];
    [call getReturnValue:&n];
    n--;
    [call setReturnValue:&n];
  };
  CHECK_EQ([front add:2], -21);
  CHECK(other.total == 20 && target.total == -20);

  handler = ^(NSInvocation *call) { [call invokeWithTarget:nil]; };
  CHECK([front scale:(Big){1, 2, 3} by:2].c == 0);
  handler = ^(NSInvocation *call) { *event_log = 0, [call invokeWithTarget:target]; };
  CHECK_EQ([front negative], -3);
  CHECK([front mix:0.5 a:1 b:2 c:3 last:(Mixed){4, 0.25}] == 10.75);
  CHECK([[[FrontSubclass new] autorelease] scale:(Big){1, 2, 3} by:2].c == 9);
  CHECK_RAISES(@"Failure", "on purpose", [front fail]);

  // A hot fix: the method's IMP is the forwarding IMP, so the resolver is not called.
  class_addMethod([Front class], @selector(scale:by:), (IMP)_objc_msgForward_stret, "");
  class_addMethod([Front class], @selector(add:), (IMP)_objc_msgForward, "q@:q");
  handler = ^(NSInvocation *call) {
    CHECK_STR(event_log, "tsf");
    *event_log = 0, [call invokeWithTarget:other];
  };
  CHECK_EQ([front add:1], 21);
  CHECK([front scale:(Big){1, 2, 3} by:2].b == 4);
}

static void test_invocation_retains_arguments(void) {
  SEL sel = @selector(echo:text:block:);
  NSInvocation *call =
      [NSInvocation invocationWithMethodSignature:[target methodSignatureForSelector:sel]];
  call.selector = sel;
  [call retain];
  deallocs = 0;
  @autoreleasepool {
    char buffer[] = "kept", *text = buffer;
    int n = 4, (^block)(void) = ^{ return n; };
    id object = [[Target new] autorelease];
    call.target = [[Target new] autorelease];
    [call setArgument:&text atIndex:3];
    [call retainArguments];
    [call setArgument:&object atIndex:2];
    [call setArgument:&block atIndex:4];
    buffer[0] = 'l';
  }
  CHECK(call.argumentsRetained && deallocs == 0);
  @autoreleasepool {
    [call invoke];
  }
  id result;
  [call getReturnValue:&result];
  CHECK_OBJECT(result, @"kept4");
  call.target = nil;
  CHECK_EQ(deallocs, 1);
  [call release];
}

static void test_signature_parses_and_validates_types(void) {
  NSMethodSignature *signature = [NSMethodSignature signatureWithObjCTypes:"Vv24@0:8{P=dd}16"];
  CHECK(signature.numberOfArguments == 3 && signature.methodReturnLength == 0 && signature.isOneway);
  CHECK_STR([signature getArgumentTypeAtIndex:2], "{P=dd}");
  CHECK_OBJECT(signature, [NSMethodSignature signatureWithObjCTypes:"Vv@:{P=dd}"]);

  NSString *invalid = NSInvalidArgumentException;
  NSInvocation *call = [NSInvocation invocationWithMethodSignature:signature];
  long word;
  CHECK_RAISES(invalid, "argument index 3 is out of bounds", [signature getArgumentTypeAtIndex:3]);
  CHECK_RAISES(invalid, "argument index -2 is out of bounds", [call getArgument:&word atIndex:-2]);
  CHECK_RAISES(invalid, "NULL", [call setArgument:NULL atIndex:2]);
  CHECK_RAISES(invalid, "no selector", [call invokeWithTarget:target]);
  CHECK_RAISES(invalid, "nil", [NSInvocation invocationWithMethodSignature:nil]);
  CHECK_RAISES(invalid, "{P=", [NSMethodSignature signatureWithObjCTypes:"v@:{P="]);
  CHECK_RAISES(invalid, "empty", [NSMethodSignature signatureWithObjCTypes:NULL]);
  CHECK_RAISES(invalid, "more than",
               [NSMethodSignature signatureWithObjCTypes:"{B=[99999999999c]}@:"]);
  signature = [NSMethodSignature signatureWithObjCTypes:"v"];
  CHECK_RAISES(invalid, "receiver and a selector",
               [[NSInvocation invocationWithMethodSignature:signature] invoke]);
}

static id proxy;

static void test_proxy_forwards_introspection(void) {
  CHECK([proxy isProxy] && [proxy class] == [Proxy class]);
  CHECK([proxy isKindOfClass:[Target class]] && [proxy isMemberOfClass:[Target class]]);
  CHECK([proxy respondsToSelector:@selector(add:)]);
  CHECK([Proxy respondsToSelector:@selector(alloc)]);
  CHECK_RAISES(NSInvalidArgumentException, "-[Proxy twice:]", [proxy twice:1]);
  CHECK_RAISES(NSInvalidArgumentException, "-[NSProxy add:]",
               [(id)[[NSProxy alloc] autorelease] add:1]);
}

static void forward_message(long round) {
  CHECK([proxy scale:(Big){1, 2, round} by:1].c == round);
}

static void forward_repeatedly(long thread) {
  for (long round = 0; round < scale_iterations(10000); round++)
    forward_message(round);
}

int main(void) {
  @autoreleasepool {
    target = [[Target new] autorelease];
    proxy = [[Proxy alloc] autorelease];
    run_threads(3, forward_repeatedly);
    id front = [[Front new] autorelease];
    test_forwarding_steps_run_in_order(front);
    test_forwarder_can_modify_invocation(front);
    test_invocation_retains_arguments();
    test_signature_parses_and_validates_types();
    test_proxy_forwards_introspection();
    CHECK_FLAT_MEMORY(forward_message, 30000);
  }
}
