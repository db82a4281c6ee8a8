// A forked child can use objects that other threads were accessing during the fork.
#include "tracked_object.h"

typedef struct {
  long words[4];
} Wide;

@interface Holder : Root
@property(atomic, retain) id value;
@property(atomic) Wide wide;
@end
@implementation Holder
@end

static Holder *holder;
static id weak, locked_object;
static long finished;

static void run_object_operations(long round) {
  @autoreleasepool {
    id value = [create_tracked_object(round) autorelease];
    objc_storeWeak(&weak, value);
    holder.value = value;
    holder.wide = (Wide){{round, round, round, round}};
    objc_setAssociatedObject(holder, (void *)(round % 50), value, OBJC_ASSOCIATION_RETAIN);
    if (round % 200 == 0)
      objc_removeAssociatedObjects(holder);
    id loaded[] = {objc_loadWeak(&weak), holder.value,
                   objc_getAssociatedObject(holder, (void *)(round % 49))};
    for (size_t i = 0; i < COUNT(loaded); i++)
      CHECK(!loaded[i] || ((TrackedObject *)loaded[i])->is_alive);
    @synchronized(holder) {
      @synchronized(make_tagged_pointer(1)) {
        Wide wide = holder.wide;
        CHECK_EQ(wide.words[0], wide.words[3]);
      }
    }
  }
}

static void run_until_finished(long round) {
  while (!LOAD(finished)) {
    run_object_operations(round++);
    if (is_under_valgrind())
      sched_yield();
  }
}

static void check_monitors_are_held(long unused) {
  CHECK(!objc_sync_try_enter(locked_object) && !objc_sync_try_enter(make_tagged_pointer(2)));
  run_object_operations(0);
}

static void run_child(void) {
  alarm(20);
  // The new thread may reuse the pthread_t of a thread that was lost in the fork.
  join_thread(spawn_thread(check_monitors_are_held, 0));
  for (long round = 0; round < 300; round++)
    run_object_operations(round);
  CHECK_EQ(objc_sync_exit(locked_object), OBJC_SYNC_SUCCESS);
  // Memory owned by the parent's other threads is leaked, so exec to skip the leak check.
  execl("/bin/true", "true", NULL);
}

int main(void) {
  holder = [Holder new];
  locked_object = [Root new];
  pthread_t workers[] = {spawn_thread(run_until_finished, 0), spawn_thread(run_until_finished, 1)};
  @synchronized(locked_object) {
    @synchronized(make_tagged_pointer(2)) {
      for (long i = 0; i < scale_iterations(50); i++)
        CHECK_IN_CHILD(run_child());
    }
  }
  STORE(finished, true);
  join_thread(workers[0]);
  join_thread(workers[1]);
}
