// test: foundation
// test: flags -Wno-format
// Misuse raises an exception that names the cause, and changes nothing.
#include "values.h"

static id nil_object;

static void test_out_of_bounds_access_raises(void) {
  NSMutableArray *array = [NSMutableArray arrayWithObjects:@1, @2, nil];
  CHECK_RAISES(NSRangeException, "index 2 beyond bounds [0 .. 1]", (void)array[2]);
  CHECK_RAISES(NSRangeException, "empty", (void)@[][0]);
  CHECK_RAISES(NSRangeException, "index 3", array[3] = @0);
  CHECK_RAISES(NSRangeException, "index 3", [array insertObject:@0 atIndex:3]);
  CHECK_RAISES(NSRangeException, "index 18446744073709551615", [array removeObjectAtIndex:-1]);
  CHECK_RAISES(NSRangeException, "range {1, 18446744073709551615}", [array subarrayWithRange:NSMakeRange(1, -1)]);
  CHECK_EQUAL(array, @[ @1, @2 ]);
  CHECK_RAISES(NSRangeException, "index 3", [@"abc" characterAtIndex:3]);
  CHECK_RAISES(NSRangeException, "index 4", [@"abc" substringFromIndex:4]);
  CHECK_RAISES(NSRangeException, "range {0, 1}", [[NSMutableString string] deleteCharactersInRange:NSMakeRange(0, 1)]);
  CHECK_RAISES(NSRangeException, "range {0, 1}", [[NSData data] subdataWithRange:NSMakeRange(0, 1)]);
  CHECK_RAISES(@"NSMallocException", "cannot allocate", [NSMutableData dataWithLength:-1]);
}

static void test_invalid_argument_raises(void) {
  CHECK_RAISES(NSInvalidArgumentException, "object at index 1 is nil", (void)@[ @1, nil_object ]);
  CHECK_RAISES(NSInvalidArgumentException, "key at index 0 is nil", (void)@{nil_object : @1});
  CHECK_RAISES(NSInvalidArgumentException, "is nil", [[NSMutableArray array] addObject:nil_object]);
  CHECK_RAISES(NSInvalidArgumentException, "key age is nil", [[NSMutableDictionary dictionary] setObject:nil_object forKey:@"age"]);
  CHECK_RAISES(NSInvalidArgumentException, "key", [NSDictionary dictionaryWithObjectsAndKeys:@1, nil]);
  CHECK_RAISES(NSInvalidArgumentException, "copyWithZone:", (void)@{(id)[[NSObject new] autorelease] : @1});
  CHECK_RAISES(NSInvalidArgumentException, "addObject:", [(id) @[] addObject:@1]);
  CHECK_RAISES(NSInvalidArgumentException, "is nil", [@"a" stringByAppendingString:nil_object]);
  CHECK_RAISES(NSInvalidArgumentException, "NSString, found NSNumber", [@"a" stringByAppendingString:(id) @1]);
  CHECK_RAISES(NSInvalidArgumentException, "NSNumber, found NSNull", [@1 compare:(id)[NSNull null]]);
  CHECK_RAISES(NSInvalidArgumentException, "NULL", [NSString stringWithUTF8String:NULL]);
  CHECK_RAISES(NSInvalidArgumentException, "block is nil", [@[ @1 ] enumerateObjectsUsingBlock:nil_object]);
  CHECK_RAISES(NSInvalidArgumentException, "_NSRange", [[NSValue valueWithPointer:NULL] rangeValue]);
  CHECK_RAISES(NSInvalidArgumentException, "encoding 99", [@"a" dataUsingEncoding:99]);
  CHECK_RAISES(NSInvalidArgumentException, "argument 1", [NSString stringWithFormat:@"%2$@", @1, @2]);
  CHECK_RAISES(NSInvalidArgumentException, "width", [NSString stringWithFormat:@"%*d", INT_MAX, 1]);
  CHECK_RAISES(NSInternalInconsistencyException, "initialised", [[[NSMutableArray alloc] autorelease] addObject:@1]);
}

static void test_mutation_during_enumeration_raises(void) {
  NSMutableArray *array = [NSMutableArray arrayWithObjects:@"b", @1, @"a", nil];
  CHECK_RAISES(NSInvalidArgumentException, "NSString", [array sortUsingSelector:@selector(compare:)]);
  CHECK_EQUAL(array, @[ @"b", @1, @"a" ]);
  CHECK_RAISES(NSGenericException, "mutated while being enumerated", for (id object in array) [array removeObject:object]);
  NSMutableDictionary *table = [NSMutableDictionary dictionaryWithDictionary:@{@1 : @1, @2 : @2}];
  CHECK_RAISES(NSGenericException, "mutated while being enumerated", for (id key in table) table[@3] = key);
  CHECK_RAISES(NSGenericException, "mutated repeatedly", [array sortUsingComparator:^(id a, id b) {
    array[0] = a;
    return NSOrderedSame;
  }]);

  [array enumerateObjectsUsingBlock:^(id object, NSUInteger index, BOOL *stop) { [array removeLastObject]; }];
  CHECK_EQ(array.count, 0);
}

int main(void) {
  @autoreleasepool {
    test_out_of_bounds_access_raises();
    test_invalid_argument_raises();
    test_mutation_during_enumeration_raises();
  }
}
