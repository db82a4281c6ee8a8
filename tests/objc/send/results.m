// Arguments and results of every type, in uncached, cached, nil and super
// sends.
#include "constant_methods.h"

typedef struct {
  long first, second;
} Pair;
typedef struct {
  double real;
  int integer;
} Mixed;
typedef struct {
  long values[6];
} Large;

@interface Parent : Root
@end
@implementation Parent
- (void)store:(int *)destination {
  *destination = 1;
}
- (id)object {
  return self;
}
- (char)byte {
  return -2;
}
- (__int128)wide {
  return (__int128)3 << 64 | 4;
}
- (float)single:(float)value {
  return value * 2;
}
- (long double)extended:(long double)value {
  return value * 2;
}
- (_Complex double)complex {
  return __builtin_complex(5.0, 6.0);
}
- (Pair)pair {
  return (Pair){7, 8};
}
- (Mixed)mixed {
  return (Mixed){9.5, 10};
}
- (Large)large:(Large)value plus:(long)extra {
  value.values[5] += extra;
  return value;
}
// Sums `count` pairs of a long and a double, each weighted by its position.
- (double)weightedSum:(int)count, ... {
  va_list arguments;
  va_start(arguments, count);
  double total = 0;
  for (int position = 1; position <= count; position++) {
    long integer = va_arg(arguments, long);
    total += position * (integer + va_arg(arguments, double));
  }
  va_end(arguments);
  return total;
}
- (long)depth {
  return 1;
}
+ (long)depth {
  return 10;
}
@end

@interface Child : Parent
@end
@implementation Child
- (id)init {
  CHECK([self class] == [Child class] && [super class] == [Child class]);
  return [super init];
}
- (id)object {
  return [super object];
}
- (Large)large:(Large)value plus:(long)extra {
  return [super large:value plus:extra];
}
- (long double)extended:(long double)value {
  return [super extended:value];
}
- (long)depth {
  return [super depth] + 1;
}
+ (long)depth {
  return [super depth] + 10;
}
- (long)depthWithoutSelf {
  self = nil;
  return [super depth];
}
@end

@interface Grandchild : Child
@end
@implementation Grandchild
@end
@implementation Grandchild (Deeper)
- (long)depth {
  return [super depth] + 1;
}
+ (long)depth {
  return [super depth] + 10;
}
@end

// `send` must return `expected` for an object, and zero for nil.
#define CHECK_RESULT(send, expected)                                           \
  for (int pass = 0; pass < 2; pass++) {                                       \
    Parent *volatile target = class_createInstance(create_subclass(cls), 0);   \
    CHECK(send == (expected) && send == (expected));                           \
    object_dispose(target);                                                    \
    target = nil;                                                              \
    CHECK(send == 0);                                                          \
  }

static void test_send_returns_every_value_type(Class cls) {
  Large large = {{1, 2, 3, 4, 5, 6}};
  CHECK_RESULT([target object], target);
  CHECK_RESULT([target byte], (char)-2);
  CHECK_RESULT([target wide], (__int128)3 << 64 | 4);
  CHECK_RESULT([target single:1.5f], 3);
  CHECK_RESULT([target extended:0x1.000000000000001p0L],
               0x1.000000000000001p1L);
  CHECK_RESULT([target complex], __builtin_complex(5.0, 6.0));
  CHECK_RESULT([target pair].first, 7);
  CHECK_RESULT([target pair].second, 8);
  CHECK_RESULT([target mixed].real, 9.5);
  CHECK_RESULT([target mixed].integer, 10);
  CHECK_RESULT([target large:large plus:5].values[5], 11);
  CHECK_RESULT(([target weightedSum:10, 1L, .5, 2L, .5, 3L, .5, 4L, .5, 5L, .5, 6L,
                              .5, 7L, .5, 8L, .5, 9L, .5, 10L, .5]),
               412.5);
}

// Replaces each method of Parent, then restores its implementation.
static void replace_every_method(void) {
  Method *methods = class_copyMethodList([Parent class], NULL);
  for (Method *method = methods; *method; method++)
    method_setImplementation(*method,
                             method_setImplementation(*method, get_constant_imp(0)));
  free(methods);
}

// Clang emits its own nil check before some sends; a cast call relies on the
// runtime's check.
static void test_send_to_nil_returns_zero(void) {
  int untouched = 0;
  [(Parent *)nil store:&untouched];
  CHECK_EQ(untouched, 0);
  SEL any = @selector(neverImplemented);
  Pair pair = ((Pair(*)(id, SEL, long))objc_msgSend)(nil, any, -1);
  CHECK(!pair.first && !pair.second);
  _Complex double complex =
      ((_Complex double (*)(id, SEL, double, double))objc_msgSend)(nil, any, 1,
                                                                   2);
  CHECK(complex == 0);
  // More sends than the x87 stack has registers.
  for (int send = 0; send < 20; send++) {
    CHECK_EQ(send_message(nil, any), 0);
    CHECK(((long double (*)(id, SEL))objc_msgSend_fpret)(nil, any) == 0);
  }
  CHECK_EQ(call_imp(objc_msg_lookup(nil, any), nil, any), 0);
}

static void test_super_lookup_starts_at_superclass(void) {
  Child *child = [[Child alloc] init];
  CHECK_EQ([child depthWithoutSelf], 0);
  object_dispose(child);
  CHECK_RETURNS(INSTANCE(Grandchild), @selector(depth), 3);
  CHECK_RETURNS([Grandchild class], @selector(depth), 30);
  for (long n = 2; n < 20; n++) {
    replace_constant_method([Parent class], @selector(depth), n);
    CHECK_RETURNS(INSTANCE(Grandchild), @selector(depth), n + 2);
  }
}

int main(void) {
  for (int round = 0; round < 10; round++) {
    test_send_returns_every_value_type([Parent class]);
    test_send_returns_every_value_type([Child class]);
    replace_every_method();
  }
  test_send_to_nil_returns_zero();
  test_super_lookup_starts_at_superclass();
}
