// A thread that exits or is cancelled inside Foundation runs its cleanups and ends.
// test: foundation
// test: warns logged while cancelled
#import <Foundation/Foundation.h>
#include "support.h"

static void cancel_current_thread(void) { pthread_cancel(pthread_self()); }

static void exit_thread(void) { [NSThread exit]; }

static void exit_by_cancellation(void) {
  cancel_current_thread();
  pthread_testcancel();
}

static void exit_in_sleep(void) {
  cancel_current_thread();
  [NSThread sleepForTimeInterval:1000];
}

static void (*terminate)(void);

@interface Terminator : NSObject
@end
@implementation Terminator
- (id)value {
  terminate();
  return nil;
}
- (void)receive:(id)notification {
  terminate();
}
- (NSString *)description {
  terminate();
  return nil;
}
@end

@interface TerminatorInDealloc : NSObject
@end
@implementation TerminatorInDealloc
- (void)dealloc {
  [super dealloc];
  terminate();
}
@end

static id terminator;
static NSMutableArray *numbers;
static long finally_count;

static void terminate_in_nested_enumerations(void) {
  [numbers enumerateObjectsUsingBlock:^(id number, NSUInteger index, BOOL *stop) {
    @try {
      [numbers sortedArrayUsingComparator:^NSComparisonResult(id left, id right) {
        terminate();
        return NSOrderedSame;
      }];
    } @finally {
      finally_count++;
    }
  }];
}

static void terminate_in_getter(void) { [terminator valueForKey:@"value"]; }

static void terminate_in_description(void) { [NSString stringWithFormat:@"%@", @[ terminator ]]; }

static void terminate_in_observer(void) {
  [NSNotificationCenter.defaultCenter postNotificationName:@"Exit" object:nil];
}

static void terminate_in_dispatch_sync(void) {
  dispatch_sync(dispatch_get_global_queue(0, 0), ^{
    terminate();
  });
}

static void terminate_in_dealloc(void) {
  id element = [TerminatorInDealloc new];
  [numbers addObject:element];
  [element release];
  [numbers removeLastObject];
}

static void *run_body(void *body) {
  @try {
    @autoreleasepool {
      ((void (*)(void))body)();
    }
  } @finally {
    finally_count++;
  }
  return &finally_count;
}

static void check_thread_exit(void (*body)(void), void *expected_result, long expected_count) {
  pthread_t thread;
  void *result;
  finally_count = 0;
  CHECK_EQ(pthread_create(&thread, NULL, run_body, body), 0);
  CHECK_EQ(pthread_join(thread, &result), 0);
  CHECK(result == expected_result);
  CHECK_EQ(finally_count, expected_count);
}

static bool has_finished_io;

static void perform_io_while_cancelled(void) {
  cancel_current_thread();
  NSLog(@"logged while cancelled");
  NSData *data = [NSData dataWithBytes:"abc" length:3];
  CHECK([data writeToFile:@"cancelled.data" atomically:YES]);
  CHECK([[NSData dataWithContentsOfFile:@"cancelled.data"] isEqual:data]);
  CHECK([NSFileManager.defaultManager removeItemAtPath:@"cancelled.data" error:NULL]);
  CHECK(![NSKeyedUnarchiver unarchiveObjectWithFile:@"cancelled.data"]);
  CHECK([NSTimeZone timeZoneWithName:@"America/New_York"]);
  CHECK([NSUUID UUID]);
  has_finished_io = true;
  pthread_testcancel();
}

int main(void) {
  @autoreleasepool {
    terminator = [[Terminator new] autorelease];
    numbers = [NSMutableArray arrayWithObjects:@1, @2, nil];
    [NSNotificationCenter.defaultCenter addObserver:terminator
                                           selector:@selector(receive:)
                                               name:@"Exit"
                                             object:nil];
    void (*const exits[])(void) = {exit_thread, exit_by_cancellation, exit_in_sleep};
    for (size_t i = 0; i < COUNT(exits); i++) {
      terminate = exits[i];
      void *expected = terminate == exit_thread ? NULL : PTHREAD_CANCELED;
      check_thread_exit(terminate_in_nested_enumerations, expected, 2);
      check_thread_exit(terminate_in_getter, expected, 1);
      check_thread_exit(terminate_in_description, expected, 1);
      check_thread_exit(terminate_in_observer, expected, 1);
      check_thread_exit(terminate_in_dispatch_sync, expected, 1);
      check_thread_exit(terminate_in_dealloc, expected, 1);
      CHECK_EQ(numbers.count, 2);
    }
    check_thread_exit(perform_io_while_cancelled, PTHREAD_CANCELED, 1);
    CHECK(has_finished_io);

    terminate = exit_thread;
    NSThread *thread = [[[NSThread alloc] initWithBlock:^{
      terminate_in_getter();
      FAIL("the thread continued after +exit");
    }] autorelease];
    [thread start];
    WAIT_UNTIL(thread.isFinished);
    [NSNotificationCenter.defaultCenter removeObserver:terminator];
  }
}
