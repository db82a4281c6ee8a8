// test: foundation
// test: arc
// Observing, with swizzles, per-object methods, associations and other threads.
#include "observed.h"
#include <objc/message.h>
#include <objc/objc-sync.h>

static long hook_call_count;

static void count_and_call_setter(Person *self, SEL _cmd, long age) {
  hook_call_count++;
  struct objc_super super_target = {self, object_getClass(self)};
  ((void (*)(id, SEL, long))objc_msg_lookup_super(&super_target, _cmd))(self, _cmd, age);
}

static void test_kvo_coexists_with_per_object_method(bool hook_first) {
  Person *person = [Person new];
  Observer *observer = hook_first ? nil : add_observer(person, @"age");
  object_addMethod_np(person, @selector(setAge:), (IMP)count_and_call_setter, "v@:q");
  observer = observer ?: add_observer(person, @"age");
  hook_call_count = 0;
  person.age = 1;
  CHECK_NOTIFIED(observer, 1, @0, @1);
  CHECK([person class] == [Person class]);
  [person removeObserver:observer forKeyPath:@"age"];
  person.age = 2;
  CHECK(hook_call_count == 2 && observer->count == 1 && person.age == 2);

  observer = add_observer(person, @"age");
  IMP plain = class_getMethodImplementation(object_getClass(person), @selector(setAge:));
  object_replaceMethod_np(person, @selector(setAge:), plain, "v@:q");
  person.age = 3;
  CHECK_NOTIFIED(observer, 1, @2, @3);
  CHECK_EQ(hook_call_count, 2);
}

@implementation Person (Swizzled)
- (void)doubling_setAge:(long)age {
  [self doubling_setAge:2 * age];
}
@end

static void test_kvo_calls_swizzled_setter(void) {
  Person *person = [Person new];
  Observer *observer = add_observer(person, @"age");
  Method one = class_getInstanceMethod([Person class], @selector(setAge:));
  Method other = class_getInstanceMethod([Person class], @selector(doubling_setAge:));
  method_exchangeImplementations(one, other);
  person.age = 4;
  CHECK_NOTIFIED(observer, 1, @0, @8);
  method_exchangeImplementations(one, other);
  person.age = 4;
  CHECK_NOTIFIED(observer, 2, @8, @4);
}

static void test_kvo_preserves_associations_and_monitor(void) {
  static char key;
  Person *person = [Person new];
  objc_setAssociatedObject(person, &key, @"kept", OBJC_ASSOCIATION_RETAIN);
  Observer *observer;
  CHECK_EQ(objc_sync_enter(person), 0);
  observer = add_observer(person, @"age");
  CHECK_EQ(objc_sync_exit(person), 0);
  CHECK_OBJECT(objc_getAssociatedObject(person, &key), @"kept");
  objc_removeAssociatedObjects(person);
  person.age = 1;
  CHECK_NOTIFIED(observer, 1, @0, @1);
}

static Person *shared;
static long rounds;

// Two threads call setters, while two add observers and then remove or deallocate them.
static void race_setters_and_observers(long thread) {
  for (long round = 0; round < rounds; round++)
    @autoreleasepool {
      if (thread < 2) {
        shared.age = round;
        shared.partner.age = round;
        if (round % 8 == 0)
          shared.partner = [Person new];
        continue;
      }
      NSString *path = thread == 2 ? @"weight" : @"partner.age";
      Observer *observer = add_observer(shared, path);
      if (thread == 2) {
        shared.weight = round;
        CHECK_EQ(observer->count, 1);
      }
      if (round % 512)
        [shared removeObserver:observer forKeyPath:path];
    }
}

static void test_kvo_counts_concurrent_changes(bool is_observed) {
  shared = [Person new];
  rounds = scale_iterations(2000);
  Observer *ages = is_observed ? add_observer(shared, @"age") : nil;
  Observer *paths = is_observed ? add_observer(shared, @"partner.age") : nil;
  run_threads(4, race_setters_and_observers);
  if (is_observed) {
    CHECK_EQ(ages->count, 2 * rounds);
    // The key path subscription has moved to the partner that was stored last.
    long before = paths->count;
    shared.partner.age = -1;
    CHECK(paths->count == before + 1 && [paths.change[@"new"] isEqual:@-1]);
  }
  shared = nil;
}

int main(void) {
  @autoreleasepool {
    test_kvo_counts_concurrent_changes(false);
    test_kvo_counts_concurrent_changes(true);
    test_kvo_coexists_with_per_object_method(false);
    test_kvo_coexists_with_per_object_method(true);
    test_kvo_calls_swizzled_setter();
    test_kvo_preserves_associations_and_monitor();
  }
}
