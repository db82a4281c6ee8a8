// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
// Key-value coding.
#include "raises.h"

typedef struct {
  double x, y, z;
} Point3;

static int deallocs;

@interface Person : NSObject {
  NSString *_nickName;
  __weak id _buddy;
  short height;
  BOOL _isTall;
  Point3 _home;
}
@property(copy) NSString *name;
@property int age;
@property unsigned char grade;
@property unsigned long long serial;
@property float weight;
@property double score;
@property bool flag;
@property Point3 point;
@property Person *partner;
@property NSArray *children;
@property(readonly) int calls;
@end

@implementation Person
- (BOOL)isAdult {
  return _age >= 18;
}
- (id)newFriend {
  return [Person new];
}
- (void)setHeight:(short)value {
  height = value;
  _calls++;
}
- (void)dealloc {
  deallocs++;
}
@end

@interface AccessorOnly : Person
@property NSMutableDictionary *extras;
@end

static id return_resolved_string(id self, SEL _cmd) {
  return @"resolved";
}

@implementation AccessorOnly
+ (BOOL)accessInstanceVariablesDirectly {
  return NO;
}
+ (BOOL)resolveInstanceMethod:(SEL)sel {
  return !strcmp(sel_getName(sel), "lazy") && class_addMethod(self, sel, (IMP)return_resolved_string, NULL);
}
- (id)valueForUndefinedKey:(NSString *)key {
  return _extras[key];
}
- (void)setValue:(id)value forUndefinedKey:(NSString *)key {
  _extras[key] = value;
}
- (void)setNilValueForKey:(NSString *)key {
  [self setValue:@-1 forKey:key];
}
@end

static Person *create_person_with_age(int age) {
  Person *person = [Person new];
  person.age = age;
  return person;
}

static void check_key_round_trips(Person *person, NSString *key, id value) {
  [person setValue:value forKey:key];
  CHECK_OBJECT([person valueForKey:key], value);
}

static void test_keys_resolve_to_accessors_and_ivars(void) {
  Person *person = create_person_with_age(0);
  Point3 point = {1, 2, 3};
  NSValue *boxed = [NSValue valueWithBytes:&point objCType:@encode(Point3)];
  NSDictionary *values = @{
    @"name" : @"张三", @"age" : @-18, @"grade" : @200, @"serial" : @ULLONG_MAX,
    @"weight" : @1.5f, @"score" : @0.1, @"flag" : @YES, @"point" : boxed,
    @"nickName" : @"a nickname", @"height" : @-180, @"tall" : @YES, @"home" : boxed
  };
  for (NSString *key in values)
    check_key_round_trips(person, key, values[key]);
  CHECK(person.age == -18 && person.weight == 1.5f && person.point.z == 3);
  CHECK_EQ(person.calls, 1);
  CHECK_OBJECT([person dictionaryWithValuesForKeys:values.allKeys], values);

  [person setValuesForKeysWithDictionary:@{@"age" : @"18", @"name" : [NSNull null]}];
  CHECK(person.age == 18 && !person.name);
  CHECK_OBJECT([person valueForKey:@"adult"], @YES);
  CHECK_OBJECT([person dictionaryWithValuesForKeys:@[ @"name" ]][@"name"], [NSNull null]);
  object_setIvar(person, class_getInstanceVariable([Person class], "_nickName"), @"private");
  CHECK_OBJECT([person valueForKey:@"nickName"], @"private");

  deallocs = 0;
  @autoreleasepool {
    check_key_round_trips(person, @"buddy", [person valueForKey:@"newFriend"]);
  }
  CHECK(deallocs == 1 && ![person valueForKey:@"buddy"]);
}

static void test_invalid_keys_and_values_raise(void) {
  Person *person = create_person_with_age(7);
  NSString *invalid = NSInvalidArgumentException, *unknown = NSUndefinedKeyException;
  for (NSString *key in @[ @"nothing", @"", @"isa", @"dealloc", @"autorelease", @"init", @"a:" ])
    CHECK_RAISES(unknown, key.UTF8String, [person valueForKey:key]);
  CHECK_RAISES(unknown, "<Person 0x", [person setValue:@1 forKey:@"isa"]);
  CHECK_RAISES(invalid, "nil", [person valueForKey:nil]);
  CHECK_RAISES(invalid, "nil as the value for the key age", [person setValue:nil forKey:@"age"]);
  for (id value in @[ @"old", @[], @1e30, @(NAN), @5000000000 ])
    CHECK_RAISES(invalid, "the key age", [person setValue:value forKey:@"age"]);
  CHECK_RAISES(invalid, "grade", [person setValue:@-1 forKey:@"grade"]);
  CHECK_RAISES(invalid, "home", [person setValue:@1 forKey:@"home"]);
  CHECK_EQ(person.age, 7);

  AccessorOnly *accessor_only = [AccessorOnly new];
  accessor_only.extras = [NSMutableDictionary dictionary];
  check_key_round_trips(accessor_only, @"nickName", @"kept aside");
  CHECK_EQ(accessor_only.extras.count, 1);
  CHECK_OBJECT([accessor_only valueForKey:@"lazy"], @"resolved");
  [accessor_only setValue:nil forKey:@"age"];
  CHECK_EQ(accessor_only.age, -1);
}

static void test_key_paths_traverse_objects(void) {
  Person *person = create_person_with_age(40);
  CHECK(![person valueForKeyPath:@"partner.partner.age"]);
  [person setValue:@1 forKeyPath:@"partner.age"];
  person.partner = create_person_with_age(41);
  person.partner.children = @[ create_person_with_age(3), create_person_with_age(9), create_person_with_age(6) ];
  [person setValue:@42 forKeyPath:@"partner.age"];
  CHECK_EQ(person.partner.age, 42);

  NSDictionary *expected = @{
    @"age" : @[ @3, @9, @6 ], @"@count" : @3, @"@sum.age" : @18, @"@avg.age" : @6,
    @"@max.age" : @9, @"@min.age" : @3, @"@unionOfObjects.name" : @[]
  };
  for (NSString *path in expected)
    CHECK_OBJECT([person valueForKeyPath:[@"partner.children." stringByAppendingString:path]],
                 expected[path]);
  [person setValue:@"Li" forKeyPath:@"partner.children.name"];
  CHECK_OBJECT([person.partner.children[2] name], @"Li");

  NSMutableDictionary *table = [NSMutableDictionary dictionary];
  [table setValue:person forKey:@"owner"];
  CHECK_OBJECT([table valueForKeyPath:@"owner.partner.age"], @42);
  CHECK_RAISES(NSUndefinedKeyException, "key wrong (in the key path owner.partner.wrong.age)",
               [table valueForKeyPath:@"owner.partner.wrong.age"]);
  CHECK_RAISES(NSInvalidArgumentException, "(in the key path owner.partner.age)",
               [table setValue:@"old" forKeyPath:@"owner.partner.age"]);
  [table setValue:nil forKey:@"owner"];
  CHECK_OBJECT([table valueForKey:@"@count"], @0);

  NSMutableString *long_path = [NSMutableString string];
  for (long i = 0; i < scale_iterations(100000); i++)
    [long_path appendString:@"self."];
  CHECK_RAISES(NSInvalidArgumentException, "at most 256", [person valueForKeyPath:long_path]);
}

// A mutation of the class invalidates the cached accessor for a key.
static void test_add_method_invalidates_accessor_cache(void) {
  Person *person = create_person_with_age(7);
  for (int round = 0; round < 3; round++)
    CHECK_OBJECT([person valueForKey:@"age"], @7);
  class_addMethod([Person class], sel_registerName("getAge"), (IMP)return_resolved_string, "@@:");
  CHECK_OBJECT([person valueForKey:@"age"], @"resolved");
}

@interface Lenient : NSObject
@end
@implementation Lenient
- (void)setValue:(id)value forUndefinedKey:(NSString *)key {
}
@end

static void set_unknown_key(long round) {
  @autoreleasepool {
    [[Lenient new] setValue:@1 forKey:[NSString stringWithFormat:@"key%ld", round]];
  }
}

int main(void) {
  @autoreleasepool {
    test_keys_resolve_to_accessors_and_ivars();
    test_invalid_keys_and_values_raise();
    test_key_paths_traverse_objects();
    test_add_method_invalidates_accessor_cache();
  }
  CHECK_FLAT_MEMORY(set_unknown_key, 10000);
}
