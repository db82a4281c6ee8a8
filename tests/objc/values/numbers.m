// test: foundation
// Numbers are exact at every size, tagged or not; values and null.
#include "values.h"

static void test_integers_round_trip(void) {
  for (int bit = 0; bit < 64; bit++)
    for (int step = -1; step <= 1; step++) {
      unsigned long long bits = (1ULL << bit) + step;
      CHECK(@(bits).unsignedLongLongValue == bits);
      CHECK(@((long long)-bits).longLongValue == (long long)-bits);
      CHECK_EQUAL(@(bits).stringValue, ([NSString stringWithFormat:@"%llu", bits]));
      CHECK_EQ([@(bits) compare:@(bits + 1)], NSOrderedAscending);
    }
  CHECK(![@(ULLONG_MAX) isEqual:@-1]);
  CHECK_EQ(@-1 .unsignedCharValue, 255);
  CHECK_EQUAL([[[NSNumber alloc] initWithShort:-3] autorelease], @-3);
}

static void test_floats_round_trip(void) {
  double values[] = {0.0, -0.0, 0.1, -1.5, 1e-38, 0x1p-127, 0x1p128, 0x1p129, DBL_MAX, DBL_MIN, 5e-324, INFINITY, NAN};
  for (size_t i = 0; i < COUNT(values); i++) {
    double unboxed = @(values[i]).doubleValue;
    CHECK(memcmp(&unboxed, &values[i], sizeof unboxed) == 0);
    CHECK_STR(@(values[i]).objCType, "d");
  }
  CHECK_EQ(@-2.9 .intValue, -2);
  CHECK(@0.5 .boolValue && !@0.0 .boolValue);
  CHECK_EQUAL(@0.5f, @0.5);
  CHECK_EQUAL(@-3.0, @-3);
  CHECK_TEXT(@0.1, "0.1");
  CHECK_TEXT(@0.1f, "0.1");
  CHECK_TEXT(@100.0, "100");
  CHECK_TEXT(@1e21, "1e+21");
}

// Cases that other Foundation implementations round.
static void test_mixed_comparison_is_exact(void) {
  CHECK_EQ([@9007199254740993 compare:@9007199254740992.0], NSOrderedDescending);
  CHECK_EQ([@(ULLONG_MAX) compare:@0x1p64], NSOrderedAscending);
  CHECK_EQUAL(@0x1p63, @(1ULL << 63));
  CHECK_EQUAL(@(NAN), @((double)NAN));
  CHECK_TEXT(@(0.1 + 0.2), "0.30000000000000004");
}

static void test_booleans_are_singletons(void) {
  CHECK([NSNumber numberWithBool:2] == [NSNumber numberWithBool:YES]);
  CHECK([@YES class] == [@NO class] && [@YES class] != [@1 class]);
  CHECK_EQUAL(@YES, @1);
  CHECK_TEXT(@NO, "0");
  CHECK_STR(@YES.objCType, @encode(BOOL));
}

static void test_nsvalue_round_trips(void) {
  int number = 7, unboxed = 0;
  [@(number) getValue:&unboxed];
  CHECK_EQ(unboxed, 7);
  CHECK_STR(@(number).objCType, "i");

  NSRange range = {1, 2};
  CHECK_EQUAL([NSValue valueWithRange:range], [NSValue valueWithBytes:&range objCType:@encode(NSRange)]);
  CHECK(NSEqualRanges([NSValue valueWithRange:range].rangeValue, range));
  CHECK([NSValue valueWithPointer:&range].pointerValue == &range);
  id object = [[NSObject new] autorelease];
  CHECK([NSValue valueWithNonretainedObject:object].nonretainedObjectValue == object);

  CHECK([[NSNull new] autorelease] == [NSNull null] && [[[NSNull null] copy] autorelease] == [NSNull null]);
  CHECK([[NSNull null] isKindOfClass:[NSNull class]]);
}

int main(void) {
  @autoreleasepool {
    test_integers_round_trip();
    test_floats_round_trip();
    test_booleans_are_singletons();
    test_nsvalue_round_trips();
    test_mixed_comparison_is_exact();
  }
}
