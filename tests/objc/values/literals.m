// test: foundation
// test: arc
// Literals, boxed expressions and subscripts.
#include "values.h"

typedef struct __attribute__((objc_boxable)) {
  double x, y;
} Point2;

int main(void) {
  @autoreleasepool {
    CHECK_TEXT(@"short", "short");
    CHECK_TEXT(@"too long for a pointer", "too long for a pointer");
    CHECK_TEXT(@"你好 🌍", "你好 🌍");
    const char *name = "made at run time";
    CHECK_EQUAL(@(name), @"made at run time");
    id yes = @YES, one = @1;
    CHECK(yes == [NSNumber numberWithBool:YES] && yes != one);
    CHECK_EQUAL(@(6 * 7), @42.0);

    Point2 point = {1, 2}, copy;
    [@(point) getValue:&copy];
    CHECK(copy.x == 1 && copy.y == 2);

    NSMutableArray *array = [@[ @1, @"two", [NSNull null] ] mutableCopy];
    array[0] = @'a';
    array[3] = @[];
    CHECK_EQUAL(array, @[ @97, @"two", [NSNull null], @[] ]);

    NSMutableDictionary *dictionary = [@{@"one" : @1, @2 : @"two"} mutableCopy];
    dictionary[@"one"] = nil;
    dictionary[@"three"] = array[1];
    CHECK_EQUAL(dictionary, @{@2.0 : @"two", @"three" : @"two"});
    CHECK(dictionary[@"one"] == nil);
  }
}
