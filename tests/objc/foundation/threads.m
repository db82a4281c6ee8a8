// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
// Queues, groups, threads and locks, and the services that threads share.
#include "raises.h"

#define GLOBAL_QUEUE dispatch_get_global_queue(DISPATCH_QUEUE_PRIORITY_DEFAULT, 0)
#define IN_ONE_MILLISECOND dispatch_time(DISPATCH_TIME_NOW, NSEC_PER_MSEC)
#define MISUSE_EXCEPTION NSInternalInconsistencyException

// Runs `body` on `count` threads concurrently, and waits for them.
static void run_concurrently(long count, void (^body)(long thread)) {
  dispatch_semaphore_t done = dispatch_semaphore_create(0);
  __block long arrival_count = 0;
  for (long thread = 0; thread < count; thread++)
    [NSThread detachNewThreadWithBlock:^{
      barrier_wait(&arrival_count, count);
      body(thread);
      dispatch_semaphore_signal(done);
    }];
  for (long thread = 0; thread < count; thread++)
    CHECK_EQ(dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER), 0);
}

static void test_dispatch_once_retries_after_exception(void) {
  static dispatch_once_t token;
  __block long runs = 0, failures = 0;
  CHECK_RAISES(MISUSE_EXCEPTION, "called recursively", dispatch_once(&token, ^{ dispatch_once(&token, ^{}); }));
  run_concurrently(4, ^(long thread) {
    @try {
      dispatch_once(&token, ^{
        sched_yield();
        if (++runs == 1) @throw @"the first fails";
      });
      CHECK_EQ(runs, 2);
    } @catch (NSString *thrown) {
      INCREMENT(failures);
    }
  });
  CHECK(runs == 2 && failures == 1);
}

static void check_mutual_exclusion(void (^run_exclusively)(dispatch_block_t)) {
  __block long total = 0;
  long rounds = scale_iterations(300);
  run_concurrently(3, ^(long thread) {
    for (long round = 0; round < rounds; round++)
      run_exclusively(^{
        long previous = total;
        if (round % 32 == 0) sched_yield();
        total = previous + 1;
      });
  });
  CHECK_EQ(total, 3 * rounds);
}

static void test_locks_exclude_and_check_owner(void) {
  for (id<NSLocking> lock in @[ [NSLock new], [NSRecursiveLock new], [NSCondition new] ]) {
    check_mutual_exclusion(^(dispatch_block_t work) { [lock lock], work(), [lock unlock]; });
    CHECK_RAISES(MISUSE_EXCEPTION, "does not hold", [lock unlock]);
  }
  NSLock *plain = [NSLock new];
  NSRecursiveLock *recursive = [NSRecursiveLock new];
  CHECK([plain tryLock] && ![plain tryLock] && [recursive tryLock] && [recursive tryLock]);
  [recursive unlock];
  run_concurrently(1, ^(long thread) {
    CHECK(![recursive lockBeforeDate:[NSDate dateWithTimeIntervalSinceNow:0.001]]);
    CHECK_RAISES(MISUSE_EXCEPTION, "does not hold", [recursive unlock]);
  });

  NSCondition *condition = [NSCondition new];
  __block long turn = 0;
  run_concurrently(3, ^(long thread) {
    for (long own_turn = thread; own_turn < 30; own_turn += 3) {
      [condition lock];
      while (turn != own_turn) [condition wait];
      turn++;
      [condition broadcast];
      [condition unlock];
    }
  });
  [condition lock];
  CHECK(turn == 30 && ![condition waitUntilDate:NSDate.date]);
  [condition unlock];

  dispatch_semaphore_t semaphore = dispatch_semaphore_create(1);
  check_mutual_exclusion(^(dispatch_block_t work) {
    dispatch_semaphore_wait(semaphore, DISPATCH_TIME_FOREVER), work(), dispatch_semaphore_signal(semaphore);
  });
  CHECK(dispatch_semaphore_wait(semaphore, DISPATCH_TIME_NOW) == 0 && dispatch_semaphore_wait(semaphore, IN_ONE_MILLISECOND) != 0);
  CHECK(dispatch_semaphore_create(-1) == nil);
}

static void test_serial_queue_runs_in_order(void) {
  dispatch_queue_t queue = dispatch_queue_create("line", DISPATCH_QUEUE_SERIAL);
  check_mutual_exclusion(^(dispatch_block_t work) { dispatch_sync(queue, work); });
  __block long next = 0;
  for (long index = 0; index < 100; index++) dispatch_async(queue, ^{ CHECK_EQ(next++, index); });
  dispatch_apply(10, queue, ^(size_t index) {
    CHECK_EQ(next++, 100 + index);
    CHECK_STR(dispatch_queue_get_label(DISPATCH_CURRENT_QUEUE_LABEL), "line");
  });
  CHECK_RAISES(MISUSE_EXCEPTION, "line", dispatch_sync(queue, ^{ dispatch_sync(queue, ^{}); }));
  CHECK_RAISES(NSInvalidArgumentException, "block", dispatch_async(queue, nil));

  // All of the global queue's threads may be blocked on this serial queue.
  dispatch_group_t group = dispatch_group_create();
  long task_count = scale_iterations(80);
  dispatch_sync(queue, ^{
    __block long arrived = 0;
    dispatch_async(queue, ^{ next = 0; });
    for (long index = 0; index < task_count; index++)
      dispatch_group_async(group, GLOBAL_QUEUE, ^{
        INCREMENT(arrived);
        dispatch_sync(queue, ^{ next++; });
      });
    WAIT_UNTIL(LOAD(arrived) >= MIN(task_count, 64));
  });
  dispatch_group_wait(group, DISPATCH_TIME_FOREVER);
  CHECK_EQ(next, task_count);
}

static void test_concurrent_queue_honours_barriers(void) {
  dispatch_queue_t queue = dispatch_queue_create(NULL, DISPATCH_QUEUE_CONCURRENT);
  check_mutual_exclusion(^(dispatch_block_t work) { dispatch_barrier_sync(queue, work); });
  __block long arrival_count = 0, stage = 0;
  for (long round = 0; round < 3; round++) {
    for (int reader = 0; reader < 2; reader++)
      dispatch_async(queue, ^{
        barrier_wait(&arrival_count, 2);
        CHECK_EQ(stage, round);
      });
    dispatch_barrier_async(queue, ^{ CHECK_EQ(arrival_count, 2 * ++stage); });
  }
  dispatch_sync(queue, ^{ dispatch_sync(queue, ^{ CHECK_EQ(stage, 3); }); });

  static long calls[20][20];
  dispatch_apply(20, queue, ^(size_t row) {
    dispatch_apply(20, DISPATCH_APPLY_AUTO, ^(size_t column) { INCREMENT(calls[row][column]); });
  });
  for (int index = 0; index < 400; index++) CHECK_EQ(calls[index / 20][index % 20], 1);
}

@interface Worker : NSThread
@property(strong) NSMutableArray *log;
@end
@implementation Worker
- (void)main {
  CHECK(NSThread.currentThread == self && self.executing && !NSThread.isMainThread);
  [self performSelectorOnMainThread:@selector(logEvent:) withObject:self.name waitUntilDone:YES];
  CHECK_EQ(self.log.count, 1);
  [self.log performSelector:@selector(addObject:) withObject:@"delayed" afterDelay:0];
  [NSRunLoop.currentRunLoop run];
  [NSThread exit];
  FAIL("+[NSThread exit] returned");
}
- (void)logEvent:(id)event {
  CHECK(NSThread.currentThread == NSThread.mainThread);
  [self.log addObject:event];
}
@end

static void test_main_run_loop_runs_queued_work(void) {
  Worker *worker = [Worker new];
  worker.name = @"worker", worker.log = [NSMutableArray array];
  CHECK(!worker.executing && strstr(NSThread.currentThread.description.UTF8String, "{number = 1, name = main}"));
  [worker start];
  CHECK_RAISES(NSInvalidArgumentException, "started already", [worker start]);
  [NSRunLoop.mainRunLoop run];
  CHECK(worker.finished);
  NSThread *cancelled = [[NSThread alloc] initWithBlock:^{ FAIL("the cancelled thread ran"); }];
  [cancelled cancel], [cancelled start];

  dispatch_queue_t main = dispatch_get_main_queue();
  CHECK_RAISES(MISUSE_EXCEPTION, "main", dispatch_sync(main, ^{}));
  dispatch_group_t group = dispatch_group_create();
  CHECK_RAISES(MISUSE_EXCEPTION, "more often", dispatch_group_leave(group));
  dispatch_group_enter(group);
  dispatch_group_notify(group, main, ^{ [worker logEvent:@"notified"]; });
  CHECK(dispatch_group_wait(group, IN_ONE_MILLISECOND) != 0);
  dispatch_time_t deadline = IN_ONE_MILLISECOND;
  dispatch_after(deadline, GLOBAL_QUEUE, ^{
    CHECK(dispatch_time(DISPATCH_TIME_NOW, 0) >= deadline);
    dispatch_sync(main, ^{ [worker logEvent:@"after"]; });
    dispatch_group_leave(group);
  });
  [NSRunLoop.mainRunLoop run];
  CHECK_OBJECT(worker.log, @[ @"worker", @"delayed", @"after", @"notified" ]);

  // An empty group notifies immediately, and a past deadline still runs all pending blocks.
  for (int index = 0; index < 3; index++) dispatch_group_notify(group, main, ^{ [worker logEvent:@(index)]; });
  [NSRunLoop.mainRunLoop runUntilDate:NSDate.distantPast];
  CHECK_EQ(worker.log.count, 7);

  NSTimer *timer = [NSTimer scheduledTimerWithTimeInterval:1e9 repeats:YES block:^(NSTimer *timer) { FAIL("the invalidated timer fired"); }];
  [timer performSelectorInBackground:@selector(invalidate) withObject:nil];
  [NSRunLoop.mainRunLoop run];
  CHECK(!timer.valid);
}

static void test_concurrent_notifications_are_delivered(void) {
  NSNotificationCenter *center = [NSNotificationCenter new];
  __block long received_count = 0;
  long rounds = scale_iterations(300);
  [center addObserverForName:@"A" object:nil queue:nil usingBlock:^(NSNotification *note) { INCREMENT(received_count); }];
  run_concurrently(3, ^(long thread) {
    for (long round = 0; round < rounds; round++) {
      NSMutableArray *own = [NSMutableArray array];
      [center addObserver:own selector:@selector(addObject:) name:nil object:@(thread)];
      [center postNotificationName:@"A" object:@(thread)];
      CHECK_EQ(own.count, 1);
      if (round % 2) [center removeObserver:own];
    }
  });
  CHECK_EQ(received_count, 3 * rounds);
}

static void throw_on_global_queue(void) {
  dispatch_async(GLOBAL_QUEUE, ^{ [NSException raise:@"Lost" format:@"on a queue"]; });
  dispatch_main();
}

int main(void) {
  @autoreleasepool {
    CHECK_ABORTS(throw_on_global_queue(), "uncaught exception 'Lost'");
    test_dispatch_once_retries_after_exception();
    test_locks_exclude_and_check_owner();
    test_serial_queue_runs_in_order();
    test_concurrent_queue_honours_barriers();
    test_main_run_loop_runs_queued_work();
    test_concurrent_notifications_are_delivered();
  }
}
