// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
// Key-value observing on one thread.
#include "observed.h"

static void test_add_observer_swizzles_isa(void) {
  Person *person = [Person new], *other = [Person new];
  Observer *ages = add_observer(person, @"age"), *names = add_observer(person, @"first");
  CHECK_STR(object_getClassName(person), "NSKVONotifying_Person");
  CHECK(class_getSuperclass(object_getClass(person)) == [Person class]);
  CHECK([person class] == [Person class] && [person isMemberOfClass:[Person class]]);
  CHECK([person superclass] == [NSObject class] && object_getClass(other) == [Person class]);

  person.age = 18, other.age = 19;
  CHECK_NOTIFIED(ages, 1, @0, @18);
  [person setValue:@20 forKey:@"age"];
  CHECK_NOTIFIED(ages, 2, @18, @20);
  [person removeObserver:ages forKeyPath:@"age"];
  person.age = 21, person.first = @"Ann";
  CHECK_EQ(ages->count, 2);
  CHECK_NOTIFIED(names, 1, [NSNull null], @"Ann");
  [person removeObserver:names forKeyPath:@"first"];
  CHECK(object_getClass(person) == [Person class]);
  CHECK_RAISES(NSRangeException, "first", [person removeObserver:names forKeyPath:@"first"]);
}

static void test_all_key_types_notify(void) {
  Person *person = [Person new];
  Observer *weights = add_observer(person, @"weight"), *points = add_observer(person, @"point");
  Observer *ivars = add_observer(person, @"hidden"), *manuals = add_observer(person, @"manual");
  Point3 point = {1, 2, 3};
  person.weight = 1.5f, person.point = point;
  CHECK_NOTIFIED(weights, 1, @0, @1.5f);
  CHECK_OBJECT(points.change[NSKeyValueChangeNewKey],
               [NSValue valueWithBytes:&point objCType:@encode(Point3)]);
  [person setValue:@4 forKey:@"hidden"];
  CHECK_RAISES(NSInvalidArgumentException, "hidden", [person setValue:@"x" forKey:@"hidden"]);
  CHECK_NOTIFIED(ivars, 1, @0, @4);
  person.manual = 5, person.manual = 5;
  [person didChangeValueForKey:@"manual"];
  CHECK_NOTIFIED(manuals, 1, @0, @5);

  NSMutableDictionary *table = [NSMutableDictionary dictionary];
  Observer *entries = add_observer(table, @"key");
  [table setValue:@1 forKey:@"key"];
  CHECK_NOTIFIED(entries, 1, [NSNull null], @1);
}

static void test_notification_honours_options_and_context(void) {
  static char one, two;
  Person *person = [Person new];
  Observer *observer = [Observer new];
  NSKeyValueObservingOptions initial = NSKeyValueObservingOptionInitial;
  [person addObserver:observer forKeyPath:@"age"
              options:initial | NSKeyValueObservingOptionNew context:&one];
  CHECK_OBJECT(observer.change, @{@"kind" : @(NSKeyValueChangeSetting), @"new" : @0});
  [person addObserver:observer forKeyPath:@"age"
              options:NSKeyValueObservingOptionPrior context:&two];
  [person removeObserver:observer forKeyPath:@"age" context:&one];
  __weak Observer *weak = observer;
  observer.onChange = ^(NSString *path, Person *object) {
    CHECK([path isEqual:@"age"] && weak.context == &two);
    CHECK_EQ(object.age, weak.change[NSKeyValueChangeNotificationIsPriorKey] ? 0 : 1);
  };
  person.age = 1;
  CHECK_EQ(observer->count, 3);
  CHECK_OBJECT(observer.change, @{@"kind" : @1});
}

static void test_key_paths_and_dependent_keys_notify(void) {
  Person *person = [Person new], *first = [Person new], *second = [Person new];
  first.age = 1, second.age = 2;
  Observer *ages = add_observer(person, @"partner.age");
  person.partner = first;
  CHECK_NOTIFIED(ages, 1, [NSNull null], @1);
  first.age = 10;
  CHECK_NOTIFIED(ages, 2, @1, @10);
  person.partner = second;
  first.age = 11, second.age = 20;
  CHECK_NOTIFIED(ages, 4, @2, @20);
  CHECK(object_getClass(first) == [Person class]);

  person.first = @"Ann", second.last = @"Lee", first.last = @"Wu";
  Observer *names = add_observer(person, @"name");
  person.first = @"Bea";
  CHECK_NOTIFIED(names, 1, @"Ann Lee", @"Bea Lee");
  person.partner = first;
  first.last = @"Xu", second.last = @"Ng";
  CHECK_NOTIFIED(names, 3, @"Bea Wu", @"Bea Xu");

  // A key path that visits one object twice still produces one notification.
  second.partner = second;
  Observer *cycle_observer = add_observer(second, @"partner.partner.age");
  second.partner = nil;
  CHECK_NOTIFIED(cycle_observer, 1, @20, [NSNull null]);
}

static void test_invalid_observation_raises(void) {
  Person *person = [Person new];
  person.partner = [Person new];
  CHECK_RAISES(NSUndefinedKeyException, "partner.wrong.age", add_observer(person, @"partner.wrong.age"));
  CHECK(object_getClass(person) == [Person class]);
  CHECK_RAISES(NSInvalidArgumentException, "nil",
               [person addObserver:nil forKeyPath:@"age" options:0 context:NULL]);
  NSObject *non_observer = [NSObject new];
  [person addObserver:non_observer forKeyPath:@"age" options:0 context:NULL];
  CHECK_RAISES(NSInternalInconsistencyException, "age", person.age = 1);
  [person removeObserver:non_observer forKeyPath:@"age"];
}

@interface SelfObserver : Observer
@property int mood;
@end
@implementation SelfObserver
- (void)dealloc {
  self.mood = 1;
  [self removeObserver:self forKeyPath:@"mood"];
}
@end

// The observer or the observed object may be deallocated or unregistered at any point.
static void remove_and_deallocate_observers(long round) {
  Person *partner = [Person new];
  @autoreleasepool {
    Person *person = [Person new];
    person.partner = partner;
    add_observer(person, @"age");
    Observer *earlier = add_observer(person, @"partner.age"), *later = add_observer(person, @"partner.age");
    later.onChange = ^(NSString *path, id object) { [object removeObserver:earlier forKeyPath:path]; };
    partner.age = person.age = 1;
    CHECK(later->count == 1 && earlier->count == 0);
    SelfObserver *self_observer = [SelfObserver new];
    [self_observer addObserver:self_observer forKeyPath:@"mood" options:0 context:NULL];
  }
  CHECK(object_getClass(partner) == [Person class]);
}

int main(void) {
  @autoreleasepool {
    test_add_observer_swizzles_isa();
    test_all_key_types_notify();
    test_notification_honours_options_and_context();
    test_key_paths_and_dependent_keys_notify();
    test_invalid_observation_raises();
  }
  CHECK_FLAT_MEMORY(remove_and_deallocate_observers, 2000);
}
