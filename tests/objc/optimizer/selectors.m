// Under `hotsend cc`, selectors with one name are one pointer, across images and signatures.
// test: link parts/selector_library.m
#include "support.h"
#include <objc/hooks.h>

#ifdef UNIQUE_SELECTORS
#define CHECK_SAME(actual, name)                                               \
  do {                                                                         \
    SEL volatile stored = (actual);                                            \
    CHECK(stored == sel_registerName(name));                                   \
  } while (0)
#define IS_SAME(first, second) ((first) == (second))
#else
#define CHECK_SAME(actual, name) CHECK(sel_isEqual(actual, sel_registerName(name)))
#define IS_SAME(first, second) sel_isEqual(first, second)
#endif

SEL get_library_selector(void);

typedef struct { SEL selector; long padding[4]; } Big;

@protocol Measurable
- (int)measure;
@end

static const char *forwarded_types;
static bool is_resolved;

static long return_zero(id self, SEL _cmd) { return 0; }

static IMP record_forwarded_types(id receiver, SEL selector) {
  forwarded_types = sel_getType_np(selector);
  return (IMP)return_zero;
}

@interface Base : Root @end
@implementation Base
- (SEL)command { return _cmd; }
- (Big)commandInStruct { return (Big){_cmd}; }
- (bool)isCommand:(SEL)selector { return IS_SAME(selector, _cmd); }
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  is_resolved |= IS_SAME(selector, @selector(measure));
  return NO;
}
@end

@interface Derived : Base @end
@implementation Derived
- (SEL)command { return [super command]; }
@end

static SEL early_selector;

// This runs before the runtime has loaded the image.
__attribute__((constructor(101))) static void store_early_selector(void) {
  early_selector = @selector(evaluatedEarly);
}

int main(void) {
  Base *base = [Base new], *derived = [Derived new];
  for (int round = 0; round < 4; round++) {
    CHECK_SAME([base command], "command");
    CHECK_SAME([derived command], "command");
    CHECK_SAME([base commandInStruct].selector, "commandInStruct");
    CHECK([base isCommand:@selector(isCommand:)] && ![base isCommand:@selector(command)]);
    CHECK_SAME(round % 2 ? @selector(command) : @selector(measure), round % 2 ? "command" : "measure");
  }
  CHECK_SAME(get_library_selector(), "command");
  CHECK_SAME(early_selector, "evaluatedEarly");
  CHECK_SAME(method_getName(class_getInstanceMethod([Base class], @selector(init))), "init");
  CHECK(IS_SAME(protocol_getMethodDescription(@protocol(Measurable), @selector(measure), YES, YES).name,
                @selector(measure)));

  // A caller of an IMP may pass no selector.
  SEL (*command)(id, SEL) = (SEL (*)(id, SEL))class_getMethodImplementation([Base class], @selector(command));
  CHECK(!command(base, NULL));

  // A send still passes the types of its selector.
  __objc_msg_forward2 = record_forwarded_types;
  CHECK_EQ([(id<Measurable>)base measure], 0);
  CHECK_STR(forwarded_types, "i16@0:8");
  CHECK(is_resolved);
  [base release];
  [derived release];
}
