// hotsend_patch_wait() waits for running calls, and tracking them changes no argument or result.
#include "support.h"
#include <objc/hotsend.h>

typedef struct { long words[5]; } Big;
typedef struct { double real; long whole; } Mixed;

@interface Target : Root @end
@implementation Target
- (long)run { return 1; }
- (long)sum:(int)count, ... { return 0; }
- (Big)shift:(Big)big by:(long)amount { return big; }
- (Mixed)mix:(double)real { return (Mixed){0, 0}; }
- (long double)halve:(long double)number { return 0; }
- (long)descend:(long)depth { return 0; }
@end

static Target *target;
static hotsend_patch *patch;
static long has_entered, may_leave, has_left, has_waited;
static IMP next_imp;

static void commit_replacement(SEL selector, IMP imp) {
  patch = hotsend_patch_create();
  hotsend_patch_replace(patch, [Target class], selector, imp, NULL);
  CHECK(hotsend_patch_commit(patch));
}

static void revert_and_wait(void) {
  CHECK(hotsend_patch_revert(patch));
  hotsend_patch_wait(patch);
  hotsend_patch_destroy(patch);
}

static long block_until_released(id self, SEL _cmd) {
  STORE(has_entered, 1);
  WAIT_UNTIL(LOAD(may_leave));
  STORE(has_left, 1);
  return 2;
}

static void send_run(long unused) { CHECK_EQ([target run], 2); }

static void wait_for_patch(long unused) {
  hotsend_patch_wait(patch);
  CHECK(LOAD(has_left));
  STORE(has_waited, 1);
}

static void test_wait_blocks_until_call_returns(bool is_cached) {
  commit_replacement(@selector(run), (IMP)block_until_released);
  may_leave = 1;
  if (is_cached)
    send_run(0);
  has_entered = may_leave = has_left = has_waited = 0;
  pthread_t caller = spawn_thread(send_run, 0);
  WAIT_UNTIL(LOAD(has_entered));
  CHECK(hotsend_patch_revert(patch));
  CHECK_EQ([target run], 1);
  // A later commit and revert must not hide the call from the first commit.
  CHECK(hotsend_patch_commit(patch) && hotsend_patch_revert(patch));
  pthread_t waiter = spawn_thread(wait_for_patch, 0);
  usleep(20000);
  CHECK(!LOAD(has_waited));
  STORE(may_leave, 1);
  join_thread(waiter), join_thread(caller);
  hotsend_patch_destroy(patch);
}

static long sum_arguments(id self, SEL _cmd, int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  long sum = 0;
  for (int i = 0; i < count; i++)
    sum += i % 2 ? (long)va_arg(arguments, double) : va_arg(arguments, long);
  va_end(arguments);
  return sum;
}

static Big shift_words(id self, SEL _cmd, Big big, long amount) {
  return (Big){{big.words[0] + amount, 0, 0, 0, big.words[4] + amount}};
}

static Mixed mix_parts(id self, SEL _cmd, double real) { return (Mixed){real / 2, real * 2}; }
static long double halve_number(id self, SEL _cmd, long double number) { return number / 2; }
static long descend(id self, SEL _cmd, long depth) { return depth ? [self descend:depth - 1] + 1 : 0; }

// The first send misses, and the second finds the thunk resolved.
#define CHECK_REPLACEMENT(selector_name, imp, ...)                             \
  do {                                                                         \
    commit_replacement(@selector(selector_name), (IMP)imp);                    \
    CHECK(__VA_ARGS__);                                                        \
    CHECK(__VA_ARGS__);                                                        \
    revert_and_wait();                                                         \
  } while (0)

static void test_arguments_and_results_are_preserved(void) {
#define PAIRS 1L, 2.0, 3L, 4.0, 5L, 6.0, 7L, 8.0, 9L, 10.0
  CHECK_REPLACEMENT(sum:, sum_arguments, [target sum:30, PAIRS, PAIRS, PAIRS] == 165);
  CHECK_REPLACEMENT(shift:by:, shift_words, [target shift:(Big){{1, 2, 3, 4, 5}} by:10].words[4] == 15);
  CHECK_REPLACEMENT(mix:, mix_parts, [target mix:3].real == 1.5 && [target mix:3].whole == 6);
  CHECK_REPLACEMENT(halve:, halve_number, [target halve:5] == 2.5L);
  CHECK_REPLACEMENT(descend:, descend, [target descend:5000] == 5000);
}

static long throw_self(id self, SEL _cmd) { @throw self; }
static long exit_thread(id self, SEL _cmd) { pthread_exit(NULL); }
static long call_next(id self, SEL _cmd) { return ((long (*)(id, SEL))next_imp)(self, _cmd); }

static void test_unwinding_finishes_call(void) {
  commit_replacement(@selector(run), (IMP)throw_self);
  hotsend_patch *wrapper = hotsend_patch_create();
  hotsend_patch_wrap(wrapper, [Target class], @selector(run), (IMP)call_next, NULL, &next_imp);
  CHECK(hotsend_patch_commit(wrapper));
  long caught_count = 0;
  for (long round = 0; round < 40; round++) {
    @try {
      [target run];
    } @catch (id thrown) {
      caught_count += thrown == target;
    }
  }
  CHECK_EQ(caught_count, 40);
  revert_and_wait();
  patch = wrapper;
  revert_and_wait();

  commit_replacement(@selector(run), (IMP)exit_thread);
  join_thread(spawn_thread(send_run, 0));
  revert_and_wait();
}

static long revert_own_patch(id self, SEL _cmd) { return hotsend_patch_revert(patch) + 4; }

static void test_method_reverts_own_patch(void) {
  commit_replacement(@selector(run), (IMP)revert_own_patch);
  CHECK_EQ([target run], 5);
  hotsend_patch_wait(patch);
  hotsend_patch_destroy(patch);
}

static void test_permanent_patch_is_called_directly(void) {
  commit_replacement(@selector(descend:), (IMP)descend);
  hotsend_patch_destroy(patch);
  CHECK(class_getMethodImplementation([Target class], @selector(descend:)) == (IMP)descend);
}

int main(void) {
  target = [Target new];
  test_wait_blocks_until_call_returns(false);
  test_wait_blocks_until_call_returns(true);
  test_arguments_and_results_are_preserved();
  test_unwinding_finishes_call();
  test_method_reverts_own_patch();
  test_permanent_patch_is_called_directly();
  hotsend_patch_wait(NULL);
  [target release];
}
