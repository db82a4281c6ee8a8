// Archives of each of Foundation's value classes.
// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
#include "serialization_support.h"

static id copy_securely(id value) {
  NSData *data = [NSKeyedArchiver archivedDataWithRootObject:@[ value ] requiringSecureCoding:YES error:NULL];
  return [unarchive_securely(NSArray.class, data, NULL) firstObject];
}

static void test_equatable_values_round_trip(void) {
  NSURL *url = [NSURL URLWithString:@"https://example.invalid/a%20b?c#d"];
  NSError *cause = [NSError errorWithDomain:NSPOSIXErrorDomain code:-2 userInfo:nil];
  typedef struct { unsigned bits : 3; union { int integer; float ratio; } variant; } Mixed;
  static Mixed mixed = {5, {7}};
  setenv("TZ", "AAA3BBB,M3.2.0,M11.1.0", 1);
  NSArray *values = @[
    url, [NSUUID UUID], [NSDate date], [NSError errorWithDomain:@"domain" code:1L << 40 userInfo:@{NSUnderlyingErrorKey : cause, @"url" : url}],
    [NSTimeZone timeZoneWithName:@"Asia/Tokyo"], [NSTimeZone timeZoneWithName:@"UTC"], [NSTimeZone timeZoneForSecondsFromGMT:-12600],
    NSTimeZone.localTimeZone, NSCharacterSet.newlineCharacterSet, [NSCharacterSet characterSetWithCharactersInString:@"ba🌍ad"].invertedSet,
    [NSValue valueWithBytes:&mixed objCType:@encode(Mixed)], [NSValue valueWithRect:NSMakeRect(1, 2, 3, 4)]
  ];
  for (id value in values) {
    id copy = copy_securely(value);
    CHECK(copy != value && [copy hash] == [value hash] && [value conformsToProtocol:@protocol(NSSecureCoding)]);
    for (id other in values) CHECK([copy isEqual:other] == (other == value));
  }
  NSCharacterSet *set = copy_securely(values[9]);
  CHECK(![set characterIsMember:'a'] && ![set characterIsMember:'b'] && [set characterIsMember:'c'] && ![set characterIsMember:'d']);
  CHECK_OBJECT([copy_securely(values[6]) name], @"GMT-0330");
}

static void test_other_values_round_trip(void) {
  NSException *exception = copy_securely([NSException exceptionWithName:@"name" reason:@"reason" userInfo:@{@1 : @2}]);
  CHECK_OBJECT((@[ exception.name, exception.reason, exception.userInfo ]), @[ @"name", @"reason", @{@1 : @2} ]);

  NSDateFormatter *formatter = [NSDateFormatter new];
  formatter.dateFormat = @"HH:mm Z", formatter.timeZone = [NSTimeZone timeZoneWithName:@"Asia/Tokyo"];
  CHECK_OBJECT([copy_securely(formatter) stringFromDate:[NSDate dateWithTimeIntervalSince1970:0]], @"09:00 +0900");

  id descriptor = copy_securely([NSSortDescriptor sortDescriptorWithKey:@"k" ascending:NO selector:@selector(caseInsensitiveCompare:)]);
  CHECK_OBJECT([(@[ @{@"k" : @"a"}, @{@"k" : @"B"} ]) sortedArrayUsingDescriptors:@[ descriptor ]][0][@"k"], @"B");
  NSData *data = archive_object([NSSortDescriptor sortDescriptorWithKey:nil ascending:YES selector:@selector(addObject:)]);
  CHECK_ERROR("NSSelector is not a selector that ends", unarchive_securely(NSSortDescriptor.class, data, &error));

  NSHashTable *table = [NSHashTable weakObjectsHashTable];
  NS_VALID_UNTIL_END_OF_SCOPE NSUUID *owned = [NSUUID UUID], *unowned = [NSUUID UUID];
  [table addObject:unowned], [table addObject:owned];
  CHECK_OBJECT([copy_securely(@[ table, owned ])[0] allObjects], @[ owned ]);
}

int main(void) {
  @autoreleasepool {
    test_equatable_values_round_trip();
    test_other_values_round_trip();
  }
}
