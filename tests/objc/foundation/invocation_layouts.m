// NSInvocation with types whose encoding misstates their size, and the lifetime of signatures.
// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
#include "raises.h"

typedef struct __attribute__((packed)) { char tag; double amount; } Misaligned;
typedef struct __attribute__((packed)) { double amount; char tag; } Unpadded;
typedef struct __attribute__((packed)) { char tag; long first, second; } Large;
#pragma pack(push, 2)
typedef struct { char tag; int amount; } HalfPacked;
#pragma pack(pop)
typedef struct __attribute__((aligned(16))) { double amount; } OverAligned;
typedef enum { WideValue = -(3L << 40) } Wide;
typedef struct { Wide wide; int narrow; } WideMember;

@interface Calculator : NSObject
@property Wide wide;
@property Misaligned misaligned;
@end

@implementation Calculator
- (double)add:(Misaligned)a to:(long)b and:(HalfPacked)c { return a.tag + a.amount + b + c.amount; }
- (double)add:(Unpadded)a to:(double)b large:(Large)c { return a.amount + a.tag + b + c.first * c.second; }
- (double)addAligned:(OverAligned)a to:(double)b and:(long)c { return a.amount + b + c; }
- (Wide)offset:(Wide)a by:(int)b { return a + b; }
- (long)sum:(WideMember)a { return a.wide + a.narrow; }
- (void)observeValueForKeyPath:(NSString *)path ofObject:(id)object change:(NSDictionary *)change context:(void *)context {}
@end

static void (^handler)(NSInvocation *);

@interface Relay : NSProxy
@end

@implementation Relay
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
  return [NSMethodSignature signatureWithObjCTypes:method_getTypeEncoding(class_getInstanceMethod(Calculator.class, sel))];
}
- (void)forwardInvocation:(NSInvocation *)invocation { handler(invocation); }
@end

static void test_forwarding_preserves_arguments(Calculator *relay) {
  handler = ^(NSInvocation *call) { [call invokeWithTarget:[Calculator new]]; };
  CHECK([relay add:(Misaligned){1, 0.5} to:20 and:(HalfPacked){0, 300}] == 321.5);
  CHECK([relay add:(Unpadded){0.5, 1} to:20 large:(Large){0, 30, 10}] == 321.5);
  CHECK([relay addAligned:(OverAligned){1.5} to:20 and:300] == 321.5);
  CHECK_EQ([relay offset:WideValue by:-1], WideValue - 1);
  CHECK_RAISES(NSInvalidArgumentException, "argument 2 of the signature", [relay sum:(WideMember){WideValue, 1}]);
  // Neither a lookup nor the type encoding reveals that the result is returned in memory.
#if defined(__x86_64__) && !defined(SENDS_BY_LOOKUP)
  CHECK_RAISES(NSInvalidArgumentException, "cannot forward misaligned", (void)relay.misaligned);
#endif
}

static void test_arguments_are_copied_with_declared_size(Calculator *relay) {
  handler = ^(NSInvocation *call) {
    struct __attribute__((packed)) { Misaligned value; char guard; } buffer = {.guard = 9};
    [call getArgument:&buffer atIndex:2];
    CHECK(buffer.value.amount == 2.5 && buffer.guard == 9);
  };
  relay.misaligned = (Misaligned){1, 2.5};

  handler = ^(NSInvocation *call) {
    Wide wide;
    CHECK_RAISES(NSInvalidArgumentException, "has 8 bytes", [call getArgument:&wide atIndex:2]);
    [call setReturnValue:&(int){-4}];
  };
  CHECK_EQ([relay offset:WideValue by:0], -4);
}

static void test_observed_setters_preserve_arguments(void) {
  Calculator *calculator = [Calculator new];
  for (NSString *key in @[ @"wide", @"misaligned" ]) [calculator addObserver:calculator forKeyPath:key options:0 context:NULL];
  calculator.wide = WideValue, calculator.misaligned = (Misaligned){1, 2.5};
  CHECK(calculator.wide == WideValue && calculator.misaligned.amount == 2.5);
  for (NSString *key in @[ @"wide", @"misaligned" ]) [calculator removeObserver:calculator forKeyPath:key];
}

static void invoke_with_unique_signature(long round) {
  @autoreleasepool {
    NSString *types = [NSString stringWithFormat:@"Q@:{Unused%ld=ii}", round];
    NSInvocation *call = [NSInvocation invocationWithMethodSignature:[NSMethodSignature signatureWithObjCTypes:types.UTF8String]];
    NSUInteger length;
    call.selector = @selector(length);
    [call invokeWithTarget:types];
    [call getReturnValue:&length];
    CHECK_EQ(length, types.length);
  }
}

int main(void) {
  @autoreleasepool {
    test_forwarding_preserves_arguments((id)[Relay alloc]);
    test_arguments_are_copied_with_declared_size((id)[Relay alloc]);
    test_observed_setters_preserve_arguments();
  }
  CHECK_FLAT_MEMORY(invoke_with_unique_signature, 5000);
}
