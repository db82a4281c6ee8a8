// A chain of any length is deallocated in order, whatever the size of the stack.
// test: arc
#include "support.h"

static long next_index;

@interface Link : Root {
@public
  id next;
  __unsafe_unretained Link *owner;
  long index;
}
@end
@implementation Link
- (void)dealloc {
  CHECK_EQ(index, next_index++);
  // The owner's memory is freed only after this returns.
  CHECK(!owner || owner->index == index - 1);
}
@end

static void release_chain(long length) {
  __attribute__((objc_precise_lifetime)) Link *head = nil;
  for (long index = length - 1; index >= 0; index--) {
    Link *link = [Link new];
    link->index = index;
    link->next = head;
    if (head)
      head->owner = link;
    head = link;
  }
  next_index = 0;
  head = nil;
  CHECK_EQ(next_index, length);
}

static void *release_block_chain(void *unused) {
  __attribute__((objc_precise_lifetime)) long (^block)(void) = ^{ return 0L; };
  for (long index = 0; index < scale_iterations(100000); index++) {
    long (^inner)(void) = block;
    block = ^{ return inner() + 1; };
  }
  block = nil;
  release_chain(scale_iterations(100000));
  return NULL;
}

int main(void) {
  release_chain(scale_iterations(400000));
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK_EQ(pthread_attr_setstacksize(&attributes, 128 << 10), 0);
  CHECK_EQ(pthread_create(&thread, &attributes, release_block_chain, NULL), 0);
  join_thread(thread);
}
