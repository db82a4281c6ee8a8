// Edge cases of dates, timers, notifications, predicates and the other small classes.
// test: foundation
// test: arc
#import <Foundation/Foundation.h>
#include "raises.h"

@interface Shelf : NSObject
@property(copy) NSArray *books;
@property(strong) NSDictionary *change;
@end
@implementation Shelf
- (void)observeValueForKeyPath:(NSString *)path ofObject:(id)object change:(NSDictionary *)change context:(void *)context {
  self.change = change;
}
@end

static void test_dates_format_and_timers_fire(void) {
  NSDateFormatter *formatter = [NSDateFormatter new];
  formatter.dateFormat = @"yyyy-MM-dd'T'HH:mm:ss.SSSZ";
  formatter.timeZone = [NSTimeZone timeZoneForSecondsFromGMT:-12600];
  NSDate *date = [formatter dateFromString:@"1970-01-01T01:00:00.250+01:00"];
  CHECK(date.timeIntervalSince1970 == 0.25);
  CHECK_STR([formatter stringFromDate:date].UTF8String, "1969-12-31T20:30:00.250-0330");
  CHECK([formatter dateFromString:@"2023-02-30T00:00:00.000Z"] == nil);
  CHECK([NSTimeZone timeZoneWithName:@"Nowhere/Land"] == nil);
  CHECK([NSTimeZone timeZoneWithName:@"../zoneinfo/Asia/Tokyo"] == nil);
  CHECK([NSTimeZone timeZoneWithName:@"/usr/share/zoneinfo/Asia/Tokyo"] == nil);
  formatter.timeZone = [NSTimeZone timeZoneWithName:@"America/New_York"];
  CHECK_OBJECT([formatter stringFromDate:date], @"1969-12-31T19:00:00.250-0500");
  formatter.dateFormat = @"yyyy-MM-dd HH";
  CHECK_OBJECT([formatter dateFromString:@"2024-07-01 12"].description, @"2024-07-01 16:00:00 +0000");
  formatter.dateFormat = @"MMM";
  CHECK_RAISES(NSInvalidArgumentException, "MMM", [formatter stringFromDate:date]);

  __block int ticks = 0;
  [NSTimer scheduledTimerWithTimeInterval:0 repeats:YES block:^(NSTimer *timer) {
    int before = ++ticks;
    [NSRunLoop.mainRunLoop runUntilDate:[NSDate dateWithTimeIntervalSinceNow:0.001]];
    CHECK_EQ(ticks, before);
    if (ticks == 3) [timer invalidate];
  }];
  [NSRunLoop.mainRunLoop run];
  CHECK_EQ(ticks, 3);
}

static void test_notifications_match_name_and_object(void) {
  NSNotificationCenter *center = [NSNotificationCenter new];
  NSMutableArray *received = [NSMutableArray array];
  [center addObserver:received selector:@selector(addObject:) name:@"A" object:center];
  [center addObserver:received selector:@selector(addObject:) name:@"B" object:nil];
  [center postNotificationName:@"A" object:nil];
  [center postNotificationName:@"A" object:center];
  [center removeObserver:received name:@"A" object:nil];
  [center postNotificationName:@"A" object:center];
  [center postNotificationName:@"B" object:center];
  CHECK([[received valueForKey:@"name"] isEqual:(@[ @"A", @"B" ])]);
}

// The observer is never removed, and the timer never fires.
static void abandon_observer_and_timer(long round) {
  static Shelf *shelf;
  shelf = shelf ?: [Shelf new];
  __weak NSTimer *timer;
  @autoreleasepool {
    Shelf *observer = [Shelf new];
    [shelf addObserver:observer forKeyPath:@"books" options:0 context:NULL];
    [NSNotificationCenter.defaultCenter addObserver:observer selector:@selector(self) name:@"A" object:observer];
    timer = [NSTimer scheduledTimerWithTimeInterval:1e6 target:observer selector:@selector(self) userInfo:nil repeats:NO];
    [timer invalidate];
  }
  CHECK(!timer);
}

static void test_predicates_parse_and_filter(void) {
  NSPredicate *predicate = [NSPredicate predicateWithFormat:@"NOT (%K < %f or SELF IN %@) && SELF ENDSWITH 'b'", @"length", 1.5, @[ @"ab" ]];
  CHECK([[(@[ @"b", @"ab", @"cb", @"cd" ]) filteredArrayUsingPredicate:predicate] isEqual:@[ @"cb" ]]);
  CHECK([[NSPredicate predicateWithFormat:@"name == nil"] evaluateWithObject:@{}]);
  CHECK_RAISES(NSInvalidArgumentException, "LIKE", [NSPredicate predicateWithFormat:@"a LIKE 'b'"]);
  NSString *deep = [@"" stringByPaddingToLength:100000 withString:@"(" startingAtIndex:0];
  CHECK_RAISES(NSInvalidArgumentException, "levels", [NSPredicate predicateWithFormat:deep, nil]);
}

static void test_array_proxy_notifies_mutations(void) {
  Shelf *shelf = [Shelf new];
  shelf.books = @[ @1, @2 ];
  [shelf addObserver:shelf forKeyPath:@"books" options:NSKeyValueObservingOptionNew | NSKeyValueObservingOptionOld context:NULL];
  NSMutableArray *books = [shelf mutableArrayValueForKey:@"books"];
  [books replaceObjectAtIndex:1 withObject:@3];
  CHECK([shelf.change isEqual:(@{@"kind" : @4, @"old" : @[ @2 ], @"new" : @[ @3 ]})]);
  [books removeObject:@1];
  CHECK([shelf.change isEqual:(@{@"kind" : @3, @"old" : @[ @1 ]})]);
  CHECK_RAISES(NSRangeException, "bounds", [books removeObjectAtIndex:1]);
  CHECK(books.count == 1 && [shelf.books isEqual:@[ @3 ]]);

  // The proxy is accepted wherever an array is expected, and reflects the property's current value.
  shelf.books = @[ @1, @3, @2, @4 ];
  CHECK([books isKindOfClass:NSMutableArray.class] && [shelf.books isEqual:books]);
  CHECK_OBJECT([@[] arrayByAddingObjectsFromArray:books], shelf.books);
  CHECK_OBJECT([NSJSONSerialization dataWithJSONObject:@[ books ] options:0 error:NULL], [NSData dataWithBytes:"[[1,3,2,4]]" length:11]);
  int sum = 0;
  for (NSNumber *book in books) sum += book.intValue;
  CHECK(sum == 10 && [books[1] isEqual:@3]);
  [books sortUsingSelector:@selector(compare:)];
  CHECK_OBJECT(shelf.change, @{@"kind" : @4, @"old" : @[ @3, @2 ], @"new" : @[ @2, @3 ]});
  [books removeAllObjects];
  CHECK_OBJECT(shelf.change, @{@"kind" : @3, @"old" : @[ @1, @2, @3, @4 ]});
}

static void test_collection_operators_aggregate(void) {
  NSArray *rows = @[ @{@"n" : @"4", @"tags" : @[ @1, @2 ]}, @{@"n" : @"4", @"tags" : @[ @2 ]}, @{@"n" : @1}, @{} ];
  CHECK_OBJECT([rows valueForKeyPath:@"@avg.n"], @2.25);
  CHECK_OBJECT([rows valueForKeyPath:@"@distinctUnionOfObjects.n"], @[ @"4", @1 ]);
  CHECK_OBJECT([rows valueForKeyPath:@"@unionOfArrays.tags"], @[ @1, @2, @2 ]);
  CHECK_OBJECT([rows valueForKeyPath:@"@distinctUnionOfArrays.tags"], @[ @1, @2 ]);
}

static void test_url_uuid_value_and_cache_accessors(void) {
  NSURL *url = [NSURL URLWithString:@"http://me@[::1]:80/a%20b/?q#f"];
  CHECK([(@[ url.host, url.port, url.path, url.query ]) isEqual:(@[ @"::1", @80, @"/a b", @"q" ])]);
  CHECK(![[NSUUID UUID] isEqual:[NSUUID UUID]]);
  CHECK_STR([NSValue valueWithRect:NSMakeRect(1, 2, 3, 4.5)].description.UTF8String, "NSRect: {{1, 2}, {3, 4.5}}");
  NSCache *cache = [NSCache new];
  cache.countLimit = 1;
  [cache setObject:@1 forKey:@"a"];
  [cache setObject:@2 forKey:@"b"];
  CHECK([cache objectForKey:@"a"] == nil && [[cache objectForKey:@"b"] isEqual:@2]);
}

int main(void) {
  @autoreleasepool {
    test_dates_format_and_timers_fire();
    test_notifications_match_name_and_object();
    test_predicates_parse_and_filter();
    test_array_proxy_notifies_mutations();
    test_collection_operators_aggregate();
    test_url_uuid_value_and_cache_accessors();
  }
  CHECK_FLAT_MEMORY(abandon_observer_and_timer, 6000);
}
