// test: foundation
// test: arc
// A forked child can use objects that other threads were accessing during the fork.
#include "observed.h"

static Person *person;
static NSNotificationCenter *center;
static NSDateFormatter *formatter;
static dispatch_semaphore_t semaphore;
static dispatch_queue_t queue;
static NSLock *lock;
static dispatch_once_t token;
static long is_blocked, finished;

static void run_foundation_operations(void) {
  @autoreleasepool {
    Observer *observer = add_observer(person, @"partner.age");
    person.partner.age = 1;
    CHECK(LOAD(observer->count) > 0);
    [person removeObserver:observer forKeyPath:@"partner.age"];
    [center addObserver:observer selector:@selector(self) name:@"A" object:nil];
    [center postNotificationName:@"A" object:nil];
    [center removeObserver:observer];
    formatter.dateFormat = @"yyyy";
    dispatch_semaphore_signal(semaphore);
    dispatch_semaphore_wait(semaphore, DISPATCH_TIME_FOREVER);
  }
}

static void run_until_finished(long unused) {
  while (!LOAD(finished)) {
    run_foundation_operations();
    if (is_under_valgrind()) sched_yield();
  }
}

static void run_child(void) {
  alarm(20);
  run_foundation_operations();
  __block int runs = 0;
  dispatch_once(&token, ^{ runs++; });
  CHECK([lock tryLock]);
  dispatch_async(queue, ^{ dispatch_async(dispatch_get_main_queue(), ^{ runs++; }); });
  [NSRunLoop.mainRunLoop run];
  CHECK_EQ(runs, 2);
  // Memory owned by the parent's other threads is leaked, so exec to skip the leak check.
  execl("/bin/true", "true", NULL);
}

int main(void) {
  person = [Person new], person.partner = [Person new];
  center = [NSNotificationCenter new], formatter = [NSDateFormatter new], lock = [NSLock new];
  semaphore = dispatch_semaphore_create(0), queue = dispatch_queue_create(NULL, NULL);
  dispatch_semaphore_t release = dispatch_semaphore_create(0);
  dispatch_async(queue, ^{
    [lock lock];
    dispatch_once(&token, ^{
      STORE(is_blocked, true);
      dispatch_semaphore_wait(release, DISPATCH_TIME_FOREVER);
    });
  });
  pid_t parent = getpid();
  dispatch_async(queue, ^{ CHECK_EQ(getpid(), parent); });
  WAIT_UNTIL(LOAD(is_blocked));

  pthread_t workers[] = {spawn_thread(run_until_finished, 0), spawn_thread(run_until_finished, 0)};
  for (long round = 0; round < scale_iterations(30); round++) CHECK_IN_CHILD(run_child());
  STORE(finished, true);
  dispatch_semaphore_signal(release);
  join_thread(workers[0]), join_thread(workers[1]);
  [NSRunLoop.mainRunLoop run];
}
