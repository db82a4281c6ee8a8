// A send waits for another thread's +initialize of the receiver's class, and
// for nothing else.
#include "constant_methods.h"
#include "parts/late_thread.h"

static Class slow_class, slow_subclass, unrelated_class;
static long ready;

@interface Base : Root
@end
@implementation Base
+ (long)ready {
  return LOAD(ready);
}
- (long)ready {
  return LOAD(ready);
}
@end

static void send_to_class(void) { CHECK([slow_class ready]); }
static void send_to_instance(void) { CHECK([create_instance(slow_class) ready]); }
static void send_to_subclass(void) { CHECK([slow_subclass ready]); }
static void send_to_new_subclass(void) { CHECK([create_subclass(slow_class) ready]); }
static void look_up_implementation(void) {
  CHECK(class_getMethodImplementation(slow_class, @selector(ready)) && LOAD(ready));
}

static void (*late_message)(void);

static void use_unrelated_class(long unused) {
  Class cls = create_subclass([Base class]);
  add_constant_method(get_metaclass(cls), @selector(initialize), 0);
  CHECK(![cls ready]);
  CHECK(class_respondsToSelector(slow_class, @selector(ready)));
  CHECK(add_constant_method(slow_class, @selector(added), 1));
}

static void initialize_with_late_thread(Class self, SEL _cmd) {
  if (self != slow_class)
    return;
  // None of these sends may create a cache entry that the late thread could
  // hit.
  CHECK_RETURNS(slow_class, @selector(ready), 0);
  CHECK_RETURNS(create_instance(slow_class), @selector(ready), 0);
  CHECK_RETURNS(slow_subclass, @selector(ready), 0);
  start_late_thread(late_message);
  CHECK(![unrelated_class ready]);
  join_thread(spawn_thread(use_unrelated_class, 0));
  STORE(ready, 1);
}

static Class create_class_with_initializer(void (*initialize)(Class, SEL)) {
  Class cls = create_subclass([Base class]);
  class_addMethod(get_metaclass(cls), @selector(initialize), (IMP)initialize, "v@:");
  return cls;
}

static void test_send_waits_for_initialize(void (*message)(void)) {
  ready = 0;
  late_message = message;
  slow_class = create_class_with_initializer(initialize_with_late_thread);
  slow_subclass = create_subclass(slow_class);
  unrelated_class = create_subclass([Base class]);
  send_to_class();
  join_thread(late_thread);
}

// Each class's +initialize messages the next, once all of them have begun.
enum { MAX_RING_LENGTH = 4 };
static Class ring[MAX_RING_LENGTH];
static long ring_length, begun, finished;

static void send_to_next_in_ring(Class self, SEL _cmd) {
  barrier_wait(&begun, ring_length);
  for (long i = 0; i < ring_length; i++)
    if (ring[i] == self)
      [ring[(i + 1) % ring_length] ready];
  INCREMENT(finished);
}

static void enter_ring(long thread) { [ring[thread] ready]; }

static void test_initialize_cycle_does_not_deadlock(long length) {
  ring_length = length;
  begun = finished = 0;
  for (long i = 0; i < length; i++)
    ring[i] = create_class_with_initializer(send_to_next_in_ring);
  run_threads(length, enter_ring);
  CHECK_EQ(finished, length);
}

enum { CLASS_COUNT = 500, THREAD_COUNT = 4 };
static Class contended_classes[CLASS_COUNT];

static void increment_class_version(Class self, SEL _cmd) {
  sched_yield();
  class_setVersion(self, class_getVersion(self) + 1);
}

static void send_to_contended_classes(long thread) {
  for (long i = 0; i < scale_iterations(CLASS_COUNT); i++) {
    [contended_classes[i] ready];
    CHECK_EQ(class_getVersion(contended_classes[i]), 1);
    CHECK_EQ(class_getVersion(class_getSuperclass(contended_classes[i])), 1);
  }
}

static void test_racing_threads_initialize_once(void) {
  for (long i = 0; i < scale_iterations(CLASS_COUNT); i++)
    contended_classes[i] = create_subclass(create_class_with_initializer(increment_class_version));
  run_threads(THREAD_COUNT, send_to_contended_classes);
}

int main(void) {
  test_send_waits_for_initialize(send_to_class);
  test_send_waits_for_initialize(send_to_instance);
  test_send_waits_for_initialize(send_to_subclass);
  test_send_waits_for_initialize(send_to_new_subclass);
  test_send_waits_for_initialize(look_up_implementation);
  for (long round = 0; round < 30; round++)
    test_initialize_cycle_does_not_deadlock(2 + round % (MAX_RING_LENGTH - 1));
  test_racing_threads_initialize_once();
}
