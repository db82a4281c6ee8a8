// Sending, forwarding, and associated objects.
#import <objc/message.h>

#include "foundation/raises.h"

typedef struct { double x, y; } Pair;
typedef struct { long words[5]; } Large;

static char event_log[256];
static void log_event(const char *event) { strcat(strcat(event_log, event), " "); }
#define CHECK_EVENTS(expected) do { CHECK_STR(event_log, expected); *event_log = 0; } while (0)

@protocol Work
@optional
- (Pair)scale:(Pair)pair by:(float)factor;
- (Large)sum:(Large)large a:(long)a b:(long)b c:(long)c d:(long)d e:(long)e;
- (Large)other:(Large)large a:(long)a b:(long)b c:(long)c d:(long)d e:(long)e;
- (long double)precise;
- (int)resolved;
- (int)redirected;
+ (int)redirected;
- (void)unknown;
@end

@interface Parent : NSObject <Work>
@end
@implementation Parent
+ (void)load { log_event("load-parent"); }
+ (void)initialize { log_event(class_getName(self)); }
- (Pair)scale:(Pair)pair by:(float)factor { log_event("scale"); return (Pair){pair.x * factor, pair.y * factor}; }
- (Large)sum:(Large)large a:(long)a b:(long)b c:(long)c d:(long)d e:(long)e {
  large.words[4] += a + b + c + d + e;
  return large;
}
- (int)redirected { return 2; }
- (id)join:(id)first with:(id)second { return [first stringByAppendingString:second]; }
@end

@interface Child : Parent
@end
@implementation Child
+ (void)load { log_event("load-child"); }
- (instancetype)init {
  CHECK([self class] == Child.class && [super class] == Child.class);
  return [super init];
}
@end

static Parent *worker;
static int return_one(id self, SEL _cmd) { return 1; }

@interface Relay : NSObject <Work>
@end
@implementation Relay
+ (BOOL)resolveInstanceMethod:(SEL)sel {
  if (sel == @selector(resolved) || sel == @selector(unknown)) log_event("resolve");
  return sel == @selector(resolved) && class_addMethod(self, sel, (IMP)return_one, "i@:");
}
+ (id)forwardingTargetForSelector:(SEL)sel { return worker; }
- (id)forwardingTargetForSelector:(SEL)sel {
  if (sel == @selector(unknown)) log_event("target");
  return sel == @selector(redirected) ? worker : self;
}
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
  if (sel == @selector(unknown)) return log_event("signature"), [NSMethodSignature signatureWithObjCTypes:"v@:"];
  return [worker methodSignatureForSelector:sel == @selector(scale:by:) ? sel : @selector(sum:a:b:c:d:e:)];
}
- (void)forwardInvocation:(NSInvocation *)call {
  if (sel_isEqual(call.selector, @selector(unknown))) {
    log_event("invocation");
    return [super forwardInvocation:call];
  }
  if (sel_isEqual(call.selector, @selector(scale:by:))) {
    [call invokeWithTarget:[Parent new]];
    return [call invokeWithTarget:worker];
  }
  long last = 50;
  Large result;
  call.selector = @selector(sum:a:b:c:d:e:);
  [call setArgument:&last atIndex:7];
  [call invokeWithTarget:worker];
  [call getReturnValue:&result];
  result.words[0] = -1;
  [call setReturnValue:&result];
}
@end

@interface IgnoresUnrecognized : NSObject <Work>
@end
@implementation IgnoresUnrecognized
- (void)doesNotRecognizeSelector:(SEL)sel {}
@end

static void test_send_to_nil_returns_zero(void) {
  Parent *nil_receiver = nil;
  CHECK([nil_receiver redirected] == 0 && [nil_receiver description] == nil && [nil_receiver precise] == 0);
  CHECK([nil_receiver scale:(Pair){1, 2} by:3].y == 0 && [nil_receiver sum:(Large){{1, 1, 1, 1, 1}} a:1 b:1 c:1 d:1 e:1].words[4] == 0);
}

static void test_forwarding_runs_steps_in_order(void) {
  Relay *relay = [Relay new];
  CHECK_EQ([relay resolved] + [relay resolved], 2);
  CHECK_EVENTS("resolve ");
  CHECK_EQ([relay redirected] + [Relay redirected], 4);
  CHECK_RAISES(NSInvalidArgumentException, "-[Relay unknown]", [relay unknown]);
  CHECK_EVENTS("resolve target signature invocation ");
  CHECK_ABORTS([[IgnoresUnrecognized new] unknown], "unknown");

  CHECK([relay scale:(Pair){1, 2} by:1.5].y == 3);
  CHECK_EVENTS("scale scale ");
  Large large = [relay other:(Large){{0, 0, 0, 0, 100}} a:1 b:2 c:3 d:4 e:5];
  CHECK(large.words[0] == -1 && large.words[4] == 160);
}

static void test_introspection_finds_methods_and_protocols(void) {
  int (*redirected)(id, SEL) = (void *)[worker methodForSelector:@selector(redirected)];
  CHECK_EQ(redirected(worker, @selector(redirected)), 2);
  CHECK([worker respondsToSelector:@selector(redirected)] && ![Child respondsToSelector:@selector(redirected)]);
  CHECK([worker conformsToProtocol:@protocol(Work)] && [Child conformsToProtocol:@protocol(Work)]);
  CHECK_OBJECT([worker performSelector:@selector(join:with:) withObject:@"a" withObject:@"b"], @"ab");
  CHECK_OBJECT([Child performSelector:@selector(description)], @"Child");
}

static void test_associations_follow_policy(void) {
  const objc_AssociationPolicy policies[] = {OBJC_ASSOCIATION_ASSIGN, OBJC_ASSOCIATION_RETAIN,
    OBJC_ASSOCIATION_RETAIN_NONATOMIC, OBJC_ASSOCIATION_COPY, OBJC_ASSOCIATION_COPY_NONATOMIC};
  NS_VALID_UNTIL_END_OF_SCOPE NSMutableString *text = [NSMutableString stringWithString:@"old"];
  for (int i = 0; i < 5; i++)
    objc_setAssociatedObject(worker, &policies[i], text, policies[i]);
  [text setString:@"new"];
  for (int i = 0; i < 5; i++)
    CHECK_OBJECT(objc_getAssociatedObject(worker, &policies[i]), i < 3 ? @"new" : @"old");
  objc_removeAssociatedObjects(worker);
  CHECK(!objc_getAssociatedObject(worker, &policies[1]));
}

int main(void) {
  @autoreleasepool {
    CHECK_EVENTS("load-parent load-child ");
    worker = [Child new];
    CHECK_EVENTS("Parent Child ");
    test_send_to_nil_returns_zero();
    test_forwarding_runs_steps_in_order();
    test_introspection_finds_methods_and_protocols();
    test_associations_follow_policy();
  }
}
