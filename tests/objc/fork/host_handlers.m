// A host's fork handlers can use the runtime, although they were registered before the runtime's.
// test: foundation
#import <Foundation/Foundation.h>
#include "support.h"
#include <objc/message.h>
#include <objc/objc-sync.h>

static NSMutableArray *phases;
static NSObject *monitor;
static bool is_stopped, is_initializing, is_preparing;

// Takes the runtime lock, and the locks of selectors, caches, shards and collections.
static void use_runtime(const char *prefix) {
  static long next_number;
  char name[64];
  snprintf(name, sizeof name, "%s%ld", prefix, INCREMENT(next_number));
  Class cls = objc_allocateClassPair([NSObject class], name, 0);
  SEL selector = sel_registerName(name);
  IMP imp = imp_implementationWithBlock(^(id receiver) {
    return 7;
  });
  CHECK(class_addMethod(cls, selector, imp, "i@:"));
  objc_registerClassPair(cls);
  id object = [cls new];
  CHECK_EQ(((int (*)(id, SEL))objc_msgSend)(object, selector), 7);
  @synchronized(@"constant") {
    [[NSMutableArray array] removeAllObjects];
  }
  [object release];
}

@interface SlowToInitialize : NSObject
@end
@implementation SlowToInitialize
+ (void)initialize {
  STORE(is_initializing, true);
  WAIT_UNTIL(LOAD(is_preparing));
  use_runtime("Initializing");
}
@end

static void record_phase(NSString *phase) {
  @autoreleasepool {
    use_runtime("Handler");
    [phases addObject:phase];
  }
}

// Waits for threads that need the runtime's locks in order to finish.
static void prepare_fork(void) {
  STORE(is_preparing, true);
  [SlowToInitialize class];
  objc_sync_enter(monitor);
  record_phase(@"prepare");
}

static void finish_in_parent(void) {
  record_phase(@"parent");
  objc_sync_exit(monitor);
}

static void finish_in_child(void) {
  record_phase(@"child");
  objc_sync_exit(monitor);
}

static void register_handlers(void) { pthread_atfork(prepare_fork, finish_in_parent, finish_in_child); }

// Runs before the constructor of any library.
__attribute__((section(".preinit_array"), used)) static void (*const registration)(void) = register_handlers;

static void use_runtime_until_stopped(long thread) {
  @autoreleasepool {
    [SlowToInitialize class];
  }
  while (!LOAD(is_stopped)) {
    @autoreleasepool {
      @synchronized(thread ? monitor : nil) {
        use_runtime("Worker");
      }
    }
    usleep(200);
  }
}

static void check_phases(NSString *last_phase) {
  CHECK_EQ(phases.count, 2);
  CHECK([phases[0] isEqual:@"prepare"] && [phases[1] isEqual:last_phase]);
  [phases removeAllObjects];
  @autoreleasepool {
    use_runtime("AfterFork");
  }
}

int main(void) {
  phases = [NSMutableArray new];
  monitor = [NSObject new];
  pthread_t threads[] = {spawn_thread(use_runtime_until_stopped, 0), spawn_thread(use_runtime_until_stopped, 1)};
  WAIT_UNTIL(LOAD(is_initializing));
  for (long round = 0; round < scale_iterations(100); round++) {
    // Memory owned by the parent's other threads is leaked, so exec to skip the leak check.
    CHECK_IN_CHILD(check_phases(@"child"); execl("/bin/true", "true", NULL));
    check_phases(@"parent");
  }
  STORE(is_stopped, true);
  for (size_t i = 0; i < COUNT(threads); i++)
    join_thread(threads[i]);
}
