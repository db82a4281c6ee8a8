// Sends in loops, which `hotsend cc` guards, behave like any other send.
// test: flags -fobjc-exceptions
#include "support.h"

enum { ROUND_COUNT = 5, POINTER_TAG = 3 };

typedef struct { long words[5]; } Big;
typedef struct { float x, y; } Pair;

static long initialize_count;

@interface Shape : Root @end
@implementation Shape
- (long)sideCount { return 0; }
- (long)doubledSideCount { return 2 * [self sideCount]; }
- (Big)addToBig:(Big)big pair:(Pair)pair { return (Big){{big.words[4], pair.x, pair.y, 0, [self sideCount]}}; }
- (long double)scale:(long double)value by:(signed char)factor { return value * factor; }
- (long)throwIf:(bool)condition {
  if (condition)
    @throw self;
  return 7;
}
- (long)sum:(int)count, ... {
  va_list arguments;
  va_start(arguments, count);
  long sum = 0;
  while (count--)
    sum += va_arg(arguments, double);
  va_end(arguments);
  return sum;
}
@end

#define DEFINE_POLYGON(NAME, SUPERCLASS, added_count)                          \
  @interface NAME : SUPERCLASS @end                                            \
  @implementation NAME                                                         \
  - (long)sideCount { return [super sideCount] + added_count; }                \
  - (Big)addToBig:(Big)big pair:(Pair)pair { return [super addToBig:big pair:pair]; } \
  @end
DEFINE_POLYGON(Triangle, Shape, 3)
DEFINE_POLYGON(Square, Triangle, 1)
DEFINE_POLYGON(Pentagon, Shape, 5)

@interface Tagged : Shape @end
@implementation Tagged
- (long)sideCount { return (uintptr_t)self >> 3; }
@end

@interface Lazy : Root @end
@implementation Lazy
+ (void)initialize { initialize_count++; }
+ (long)initializeCount { return initialize_count; }
@end

static void test_receivers(void) {
  CHECK(objc_registerSmallObjectClass_np([Tagged class], POINTER_TAG));
  Shape *shapes[] = {nil, [Shape new], [Triangle new], [Square new], [Pentagon new], (id)(9 << 3 | POINTER_TAG)};
  const long side_counts[] = {0, 0, 3, 4, 5, 9};
  for (size_t step = 0; step < ROUND_COUNT * COUNT(shapes); step++) {
    Shape *shape = shapes[step % COUNT(shapes)];
    long side_count = side_counts[step % COUNT(shapes)], one = shape != nil;
    CHECK_EQ([shape sideCount], side_count);
    CHECK_EQ([shape doubledSideCount], 2 * side_count);
    CHECK([shape scale:1.5 by:-2] == -3 * one);
    CHECK_EQ(([shape sum:2, 4.0, 5.0]), 9 * one);
    Big big = [shape addToBig:(Big){{0, 0, 0, 0, 6}} pair:(Pair){7, 8}];
    CHECK(big.words[0] == 6 * one && big.words[1] == 7 * one && big.words[2] == 8 * one);
    CHECK_EQ(big.words[4], side_count);
  }
  for (size_t index = 0; index < COUNT(shapes); index++)
    [shapes[index] release];
}

static void test_exceptions(void) {
  Shape *shape = [Shape new];
  for (long round = 0; round < 2 * ROUND_COUNT; round++) {
    long result = 0;
    @try {
      result = [shape throwIf:round % 2];
    } @catch (Shape *caught) {
      result = caught == shape ? -1 : -2;
    }
    CHECK_EQ(result, round % 2 ? -1 : 7);
  }
  [shape release];
}

static void test_initialize_precedes_direct_call(void) {
  for (long round = 0; round < ROUND_COUNT; round++)
    CHECK_EQ([Lazy initializeCount], 1);
}

static long return_eleven(id self, SEL _cmd) { return 11; }

// There are more classes than guard table slots, and a class can get a disposed one's address.
static void test_disposed_classes(void) {
  for (long round = 0; round < 600; round++) {
    Class cls = objc_allocateClassPair([Triangle class], "Temporary", 0);
    bool has_override = round % 3 == 0;
    if (has_override)
      class_addMethod(cls, @selector(doubledSideCount), (IMP)return_eleven, "q@:");
    objc_registerClassPair(cls);
    Shape *shape = [cls new];
    for (long count = 0; count < ROUND_COUNT; count++)
      CHECK_EQ([shape doubledSideCount], has_override ? 11 : 6);
    [shape release];
    objc_disposeClassPair(cls);
  }
}

int main(void) {
  test_receivers();
  test_exceptions();
  test_initialize_precedes_direct_call();
  test_disposed_classes();
}
