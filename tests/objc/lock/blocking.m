// test: foundation
// Waiters block instead of polling, and are all woken: after a fork too, and without membarrier.
#include "support.h"
#import <Foundation/Foundation.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <objc/objc-sync.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { WAITER_COUNT = 4, HOLD_MICROSECONDS = 100000 };
// A waiter that polled would be descheduled about a thousand times while the lock is held.
enum { MAX_CONTEXT_SWITCHES = 100 };

// Runs `body` with a lock held.
typedef void (^CriticalSection)(dispatch_block_t body);

static CriticalSection critical_section;
static long started_count, finished_count;

static long get_context_switch_count(void) {
  struct rusage usage;
  CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
  return usage.ru_nvcsw;
}

static void run_waiter(long index) {
  INCREMENT(started_count);
  long initial_count = get_context_switch_count();
  critical_section(^{});
  CHECK(get_context_switch_count() - initial_count < MAX_CONTEXT_SWITCHES);
  INCREMENT(finished_count);
}

// Holds the lock while other threads wait for it, and then runs `while_blocked`.
static void check_waiters_block(CriticalSection section, dispatch_block_t while_blocked) {
  pthread_t thread_storage[WAITER_COUNT], *threads = thread_storage;
  critical_section = section;
  started_count = finished_count = 0;
  section(^{
    for (long index = 0; index < WAITER_COUNT; index++)
      threads[index] = spawn_thread(run_waiter, index);
    WAIT_UNTIL(LOAD(started_count) == WAITER_COUNT);
    usleep(HOLD_MICROSECONDS);
    CHECK_EQ(LOAD(finished_count), 0);
    while_blocked();
  });
  for (long index = 0; index < WAITER_COUNT; index++)
    join_thread(threads[index]);
}

static void check_monitor_waiters_block(id object, dispatch_block_t while_blocked) {
  check_waiters_block(^(dispatch_block_t body) { @synchronized(object) { body(); } }, while_blocked);
}

static void test_waiters_block(void) {
  __block dispatch_once_t token = 0;
  check_waiters_block(^(dispatch_block_t body) { dispatch_once(&token, body); }, ^{});
  check_monitor_waiters_block([[NSObject new] autorelease], ^{});
  check_monitor_waiters_block(@"a constant string, which is locked by address", ^{});
  for (Class class in @[ NSLock.class, NSRecursiveLock.class ]) {
    NSLock *lock = [[class new] autorelease];
    check_waiters_block(^(dispatch_block_t body) { [lock lock], body(), [lock unlock]; }, ^{});
  }
}

// The child's unlock must wake its own waiters, not those that stayed in the parent.
static void test_fork_discards_waiters(void) {
  id object = [[NSObject new] autorelease];
  check_monitor_waiters_block(object, ^{
    CHECK_IN_CHILD(objc_sync_exit(object); check_monitor_waiters_block(object, ^{}));
  });
}

static NSLock *shared_lock;

// Waiter 1 has a timeout, which expires while waiter 0 holds the lock.
static void run_queued_waiter(long index) {
  @autoreleasepool {
    if (index != 1)
      [shared_lock lock];
    else if (![shared_lock lockBeforeDate:[NSDate dateWithTimeIntervalSinceNow:3e-6 * HOLD_MICROSECONDS]])
      return;
    if (index == 0)
      usleep(3 * HOLD_MICROSECONDS);
    [shared_lock unlock];
  }
}

static void test_waiter_is_woken_after_earlier_waiter_times_out(void) {
  pthread_t threads[3];
  shared_lock = [[NSLock new] autorelease];
  [shared_lock lock];
  for (size_t index = 0; index < COUNT(threads); index++) {
    threads[index] = spawn_thread(run_queued_waiter, index);
    usleep(HOLD_MICROSECONDS / 2);
  }
  [shared_lock unlock];
  for (size_t index = 0; index < COUNT(threads); index++)
    join_thread(threads[index]);
}

static void deny_membarrier(void) {
  struct sock_filter instructions[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {COUNT(instructions), instructions};
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

int main(int argument_count, char **arguments) {
  bool is_reexecuted = argument_count > 1;
  @autoreleasepool {
    // Neither valgrind nor the emulator implements seccomp.
    if (!is_reexecuted && !is_under_valgrind() && !is_under_emulator()) {
      CHECK_IN_CHILD(deny_membarrier(); test_waiters_block());
      CHECK_IN_CHILD(deny_membarrier(); execl("/proc/self/exe", arguments[0], "denied", NULL); _exit(1));
    }
    test_waiters_block();
    test_waiter_is_woken_after_earlier_waiter_times_out();
    // The emulator cannot start threads in the child of a multithreaded process.
    if (!is_under_emulator())
      test_fork_discards_waiters();
  }
}
