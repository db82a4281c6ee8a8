// Tests date formatting and parsing at zone transitions and at the ends of the supported range.
#include <stdlib.h>

// test: foundation
// test: arc
#import <Foundation/Foundation.h>
#include "raises.h"

static NSString *format_seconds(NSDateFormatter *formatter, double seconds_since_1970) {
  return [formatter stringFromDate:[NSDate dateWithTimeIntervalSince1970:seconds_since_1970]];
}

static NSDateFormatter *create_formatter(NSString *zone_name) {
  NSDateFormatter *formatter = [NSDateFormatter new];
  formatter.dateFormat = @"yyyy-MM-dd HH:mm:ss";
  if (zone_name) formatter.timeZone = [NSTimeZone timeZoneWithName:zone_name];
  return formatter;
}

static void test_distant_years(void) {
  NSDateFormatter *utc = create_formatter(@"UTC"), *new_york = create_formatter(@"America/New_York");
  CHECK_OBJECT(format_seconds(utc, 1.7e12), @"55840-11-08 22:13:20");
  CHECK_OBJECT(format_seconds(utc, -1e12), @"-29719-04-05 22:13:20");
  CHECK_OBJECT(format_seconds(new_york, 1e12), @"33658-09-26 21:46:40");
  CHECK([utc dateFromString:@"9999-12-31 23:59:59"].timeIntervalSince1970 == 253402300799);
  CHECK([new_york dateFromString:@"9999-12-31 23:59:59"].timeIntervalSince1970 == 253402318799);
}

static void test_offset_with_seconds_round_trips(void) {
  NSDateFormatter *formatter = create_formatter(@"America/New_York");
  formatter.dateFormat = @"yyyy-MM-dd HH:mm:ss Z";
  CHECK_OBJECT(format_seconds(formatter, -4e9), @"1843-03-31 11:57:18 -045602");
  CHECK([formatter dateFromString:format_seconds(formatter, -4e9)].timeIntervalSince1970 == -4e9);
  CHECK([formatter dateFromString:@"2024-01-01 00:00:00 +0075"] == nil);
}

static void test_fixed_offset_range(void) {
  CHECK([NSTimeZone timeZoneForSecondsFromGMT:26 * 3600 - 1] != nil);
  CHECK([NSTimeZone timeZoneForSecondsFromGMT:26 * 3600] == nil);
}

static void test_transitions_and_leap_seconds(void) {
  NSDateFormatter *formatter = create_formatter(@"America/New_York");
  // A repeated time is its second occurrence, and a skipped time is the transition.
  CHECK_OBJECT([formatter dateFromString:@"2024-11-03 01:30:00"].description, @"2024-11-03 06:30:00 +0000");
  CHECK_OBJECT([formatter dateFromString:@"2024-03-10 02:30:00"].description, @"2024-03-10 07:00:00 +0000");
  CHECK_OBJECT([formatter dateFromString:@"2016-12-31 18:59:60"].description, @"2017-01-01 00:00:00 +0000");
  CHECK([formatter dateFromString:@"2016-12-31 18:59:61"] == nil);
}

static void test_local_zone_follows_tz_variable(void) {
  const char *tokyo[] = {"Asia/Tokyo", ":Asia/Tokyo", ":/usr/share/zoneinfo/Asia/Tokyo", "JST-9"};
  for (int index = 0; index < 4; index++) {
    setenv("TZ", tokyo[index], 1);
    CHECK_OBJECT(format_seconds(create_formatter(nil), 0), @"1970-01-01 09:00:00");
  }
  setenv("TZ", "Nowhere/Land", 1);
  CHECK_OBJECT(format_seconds(create_formatter(nil), 0), @"1970-01-01 00:00:00");
}

int main(void) {
  @autoreleasepool {
    test_distant_years();
    test_offset_with_seconds_round_trips();
    test_fixed_offset_range();
    test_transitions_and_leap_seconds();
    test_local_zone_follows_tz_variable();
  }
}
