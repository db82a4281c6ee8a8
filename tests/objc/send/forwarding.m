// Handling of an unimplemented selector: resolvers, the forwarding target, then
// abort.
// test: link parts/resolving.m
#include "constant_methods.h"

long resolve_in_library(void);

typedef struct {
  long values[5];
} Large;

@protocol Unimplemented
@optional
- (long)lazy;
- (long)promised;
- (long)delegated;
- (long)relayed;
- (long)lost;
- (long)circular;
- (Large)spread:(long)integer by:(double)factor;
- (long double)third:(long double)value;
+ (long)lazy;
+ (long)delegated;
+ (long)lost;
@end
@interface Root (Unimplemented) <Unimplemented>
@end

static int resolutions, redirections;
static id delegate;

@interface Delegate : Root
@end
@implementation Delegate
- (long)delegated {
  CHECK(self == delegate && sel_isEqual(_cmd, @selector(delegated)));
  return 3;
}
- (long)promised {
  return 4;
}
- (Large)spread:(long)integer by:(double)factor {
  CHECK(self == delegate);
  return (Large){{integer, 0, 0, 0, integer * factor}};
}
- (long double)third:(long double)value {
  return value / 3;
}
@end

@interface Front : Root
@end
@implementation Front
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  resolutions++;
  if (selector == @selector(lazy))
    return add_constant_method(self, selector, 1);
  return selector == @selector(promised);
}
+ (BOOL)resolveClassMethod:(SEL)selector {
  resolutions++;
  CHECK(!class_isMetaClass(self));
  return selector == @selector(lazy) && add_constant_method(get_metaclass(self), selector, 2);
}
- (id)forwardingTargetForSelector:(SEL)selector {
  redirections++;
  // Overwrites the registers that carried floating-point arguments.
  snprintf(NULL, 0, "%f %f", 1.5, 2.5);
  if (selector == @selector(circular))
    return self;
  return selector == @selector(lost) ? nil : delegate;
}
+ (id)forwardingTargetForSelector:(SEL)selector {
  return selector == @selector(delegated) ? delegate : nil;
}
@end

@interface FrontSubclass : Front
@end
@implementation FrontSubclass
- (long)delegated {
  return [super delegated] + 10;
}
- (Large)spread:(long)integer by:(double)factor {
  return [super spread:integer + 1 by:factor];
}
- (long)lost {
  return [super lost];
}
@end

@interface Relay : Root
@end
@implementation Relay
- (id)forwardingTargetForSelector:(SEL)selector {
  return INSTANCE(Front);
}
@end

@interface LogsUnrecognized : Root
@end
@implementation LogsUnrecognized
- (void)doesNotRecognizeSelector:(SEL)selector {
  fprintf(stderr, "instance declines %s\n", sel_getName(selector));
}
+ (void)doesNotRecognizeSelector:(SEL)selector {
  fprintf(stderr, "class declines %s\n", sel_getName(selector));
}
@end

static void test_resolver_runs_once_per_method(void) {
  Front *front = INSTANCE(Front);
  CHECK(!class_respondsToSelector([Front class], @selector(lazy)));
  CHECK(!class_getInstanceMethod([Front class], @selector(lazy)));
  CHECK_EQ(resolutions, 0);
  for (int send = 0; send < 3; send++) {
    CHECK_EQ([front lazy], 1);
    CHECK_EQ([Front lazy], 2);
  }
  CHECK(resolutions == 2 && redirections == 0);
  CHECK_EQ(resolve_in_library(), 7);
}

static void test_get_implementation_calls_resolver(void) {
  Class cls = create_subclass([Front class]);
  CHECK(class_getMethodImplementation(cls, @selector(lazy)) == get_constant_imp(1));
  CHECK(class_getMethodImplementation(get_metaclass(cls), @selector(lazy)) == get_constant_imp(2));
  CHECK(class_getMethodImplementation(cls, @selector(lost)) ==
        (IMP)_objc_msgForward);
}

static void test_forwarding_target_receives_message(void) {
  Front *front = INSTANCE(Front);
  for (int send = 1; send <= 3; send++) {
    // The forwarding target is not cached between sends.
    delegate = INSTANCE(Delegate);
    redirections = 0;
    CHECK_EQ([front delegated], 3);
    CHECK_EQ(redirections, 1);
    CHECK_EQ([Front delegated], 3);
    CHECK_EQ([front promised], 4);
    CHECK_EQ([front spread:6 by:1.5].values[4], 9);
    CHECK([front third:4.5L] == 1.5L);
    CHECK_EQ([INSTANCE(Relay) delegated], 3);
  }
}

static void test_super_send_is_forwarded(void) {
  for (int send = 0; send < 3; send++) {
    CHECK_EQ([INSTANCE(FrontSubclass) delegated], 13);
    CHECK_EQ([INSTANCE(FrontSubclass) spread:5 by:1.5].values[4], 9);
  }
  CHECK_ABORTS([INSTANCE(FrontSubclass) lost], "FrontSubclass", "lost");
}

static void test_add_method_stops_forwarding(void) {
  Class cls = create_subclass([Front class]);
  id object = create_instance(create_subclass(cls));
  CHECK_RETURNS(object, @selector(delegated), 3);
  add_constant_method(cls, @selector(delegated), 5);
  CHECK_RETURNS(object, @selector(delegated), 5);
}

static void test_forwarding_imp_works_as_method(void) {
  SEL delegated = @selector(delegated), spread = @selector(spread:by:);
  for (size_t i = 0; i < COUNT(REPLACEMENT_COUNTS); i++) {
    Class cls = create_subclass([Front class]);
    Front *object = create_instance(cls);
    add_constant_method(cls, delegated, 6);
    replace_repeatedly(object, delegated, REPLACEMENT_COUNTS[i]);
    CHECK_EQ(call_imp((IMP)_objc_msgForward, object, delegated), 3);
    CHECK_RETURNS(object, delegated, 6);

    class_replaceMethod(cls, delegated, (IMP)_objc_msgForward, CONSTANT_METHOD_TYPES);
    IMP forwarder = class_getMethodImplementation_stret(cls, spread);
    class_addMethod(cls, spread, forwarder, NULL);
    resolutions = 0;
    CHECK_RETURNS(object, delegated, 3);
    CHECK_EQ([object spread:6 by:1.5].values[4], 9);
    CHECK_EQ(resolutions, 0);
  }
}

static void test_unrecognized_selector_aborts_with_names(void) {
  CHECK_ABORTS([INSTANCE(Delegate) lost], "Delegate", "lost");
  CHECK_ABORTS([Delegate lost], "Delegate", "lost");
  CHECK_ABORTS([INSTANCE(Front) lost], "Front", "lost");
  CHECK_ABORTS([INSTANCE(Front) circular], "Front", "circular");
  CHECK_ABORTS([INSTANCE(Front) relayed], "Delegate", "relayed");
  CHECK_ABORTS([INSTANCE(Root) spread:1 by:2], "Root", "spread:by:");
  CHECK_ABORTS([INSTANCE(LogsUnrecognized) lost], "instance declines lost", "LogsUnrecognized");
  CHECK_ABORTS([LogsUnrecognized lost], "class declines lost", "LogsUnrecognized");
}

int main(void) {
  test_get_implementation_calls_resolver();
  resolutions = 0;
  test_resolver_runs_once_per_method();
  test_forwarding_target_receives_message();
  test_super_send_is_forwarded();
  test_add_method_stops_forwarding();
  test_forwarding_imp_works_as_method();
  test_unrecognized_selector_aborts_with_names();
}
