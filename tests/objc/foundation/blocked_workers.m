// Blocks that wait for a later block do not starve the queues.
// test: foundation
// test: arc
#import <Foundation/Foundation.h>
#include "support.h"

// More blocks wait for the last one than the thread pool initially has threads.
static void test_blocked_workers_do_not_starve_queues(BOOL is_serial) {
  const int waiter_count = is_serial ? 260 : 100;
  dispatch_group_t group = dispatch_group_create(), latch = dispatch_group_create();
  dispatch_group_enter(latch);
  for (int index = 0; index <= waiter_count; index++)
    dispatch_group_async(group, is_serial ? dispatch_queue_create(NULL, NULL) : dispatch_get_global_queue(0, 0), ^{
      if (index == waiter_count) dispatch_group_leave(latch);
      else dispatch_group_wait(latch, DISPATCH_TIME_FOREVER);
    });
  CHECK_EQ(dispatch_group_wait(group, DISPATCH_TIME_FOREVER), 0);
}

int main(void) {
  test_blocked_workers_do_not_starve_queues(NO);
  test_blocked_workers_do_not_starve_queues(YES);
}
