// The benchmarks of workloads.m for notifications, dates, locks, errors and predicates.
static long notification_count;

@interface Listener : NSObject
@end
@implementation Listener
- (void)handleNotification:(NSNotification *)notification {
  notification_count++;
}
@end

static NSNotificationCenter *center;
static Listener *listener;
static NSLock *lock;
static NSRecursiveLock *recursive_lock;
static NSPredicate *predicate;
static NSArray *descriptors;

static void set_up_services(void) {
  center = [NSNotificationCenter defaultCenter], listener = [Listener new];
  [center addObserver:listener selector:@selector(handleNotification:) name:@"DidChange" object:nil];
  lock = [NSLock new], recursive_lock = [NSRecursiveLock new];
  predicate = [[NSPredicate predicateWithFormat:@"uid >= 50"] retain];
  descriptors = [@[ [NSSortDescriptor sortDescriptorWithKey:@"email" ascending:YES] ] retain];
}

static BOOL post_notification(NSString *name) {
  long previous_count = notification_count;
  [center postNotificationName:name object:listener];
  return notification_count == previous_count + 1;
}

static BOOL observe_one_notification(void) {
  [center addObserver:listener selector:@selector(handleNotification:) name:@"DidFinish" object:nil];
  BOOL is_delivered = post_notification(@"DidFinish");
  [center removeObserver:listener name:@"DidFinish" object:nil];
  return is_delivered;
}

static BOOL raise_and_catch(void) {
  @try {
    [NSException raise:NSGenericException format:@"failed"];
  } @catch (NSException *exception) {
    return YES;
  }
  return NO;
}

#define SERVICE_BENCHMARKS(ROW) \
  ROW(notification_post, post_notification(@"DidChange")) \
  ROW(notification_observe, observe_one_notification()) \
  ROW(date_create, [NSDate dateWithTimeIntervalSince1970:n].timeIntervalSince1970 == n) \
  ROW(date_now, [NSDate date].timeIntervalSince1970 > 0) \
  ROW(lock_unlock, [lock tryLock] && ([lock unlock], YES)) \
  ROW(recursive_lock_unlock, [recursive_lock tryLock] && ([recursive_lock unlock], YES)) \
  ROW(error_create, [NSError errorWithDomain:@"benchmark" code:n userInfo:nil].code == n) \
  ROW(exception_raise, raise_and_catch()) \
  ROW(url_parse, [NSURL URLWithString:@"https://example.org/docs/index.html"].host.length == 11) \
  ROW(predicate_filter, [users filteredArrayUsingPredicate:predicate].count == RECORDS - 50) \
  ROW(descriptor_sort, [users sortedArrayUsingDescriptors:descriptors].count == RECORDS) \
  ROW(json_write, [NSJSONSerialization dataWithJSONObject:names options:0 error:NULL].length > ELEMENTS) \
  ROW(object_create, [[NSObject new] autorelease] != nil) \
  ROW(responds_to_selector, [listener respondsToSelector:@selector(handleNotification:)]) \
  ROW(perform_selector, [listener performSelector:@selector(self)] == listener) \
  ROW(class_from_string, NSClassFromString(@"Listener") == [Listener class])
