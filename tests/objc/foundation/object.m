// test: foundation
// NSObject's lifecycle and introspection methods.
#include "raises.h"

static int deallocs;

@protocol Greeting <NSObject>
@optional
- (double)wave:(int)times;
@end

@interface Person : NSObject <Greeting, NSCopying>
@property int age;
@end

@implementation Person
+ (id)happy {
  return @"happy";
}
- (id)first:(id)first second:(id)second {
  return second ?: first;
}
- (id)copyWithZone:(NSZone *)zone {
  Person *copy = [[[self class] allocWithZone:zone] init];
  copy.age = self.age;
  return copy;
}
- (void)dealloc {
  deallocs++;
  [super dealloc];
}
@end

@interface Child : Person
@end
@implementation Child
- (instancetype)init {
  self = [super init];
  CHECK([self class] == [Child class] && [super class] == [Child class]);
  CHECK([super superclass] == [Person class]);
  return self;
}
@end

@implementation NSObject (Everyone)
- (int)foo {
  return 7;
}
@end

static void test_retain_release_and_copy_update_counts(void) {
  @autoreleasepool {
    Person *person = [[Child new] autorelease];
    person.age = 18;
    CHECK_EQ([[person retain] retainCount], 2);
    [person release];
    Person *copy = [person copy];
    CHECK(copy != person && copy.age == 18 && [copy retainCount] == 1);
    [copy release];
    CHECK_EQ(deallocs, 1);
    CHECK_RAISES(NSInvalidArgumentException, "-[Child mutableCopyWithZone:]",
                 [person mutableCopy]);
  }
  CHECK_EQ(deallocs, 2);
}

static void test_kind_checks_follow_hierarchy(Person *person) {
  Class root = [NSObject class], cls = [Person class];
  id plain = [[NSObject new] autorelease];
  CHECK([root isKindOfClass:root] && ![root isMemberOfClass:root]);
  CHECK(![cls isKindOfClass:cls] && ![cls isMemberOfClass:cls]);
  CHECK([cls isMemberOfClass:object_getClass(cls)]);
  CHECK([plain isKindOfClass:root] && [plain isMemberOfClass:root]);
  CHECK([person isKindOfClass:cls] && [person isMemberOfClass:cls]);
  CHECK([person isKindOfClass:root] && ![person isMemberOfClass:root]);
  CHECK(![person isKindOfClass:Nil] && ![person isKindOfClass:[Child class]]);
  CHECK([cls isSubclassOfClass:cls] && [cls isSubclassOfClass:root]);
  CHECK(![root isSubclassOfClass:cls]);
  CHECK([cls superclass] == root && [root superclass] == Nil);
  CHECK([cls class] == cls && [cls self] == cls && ![person isProxy]);
  CHECK_EQ(class_getInstanceSize(root), sizeof(Class));
  CHECK([(id)root foo] == 7 && [plain foo] == 7);
}

static void test_introspection_finds_methods(Person *person) {
  SEL pick = @selector(first:second:), happy = @selector(happy);
  CHECK([person respondsToSelector:pick] && ![person respondsToSelector:happy]);
  CHECK([Person respondsToSelector:happy] && ![Person respondsToSelector:pick]);
  CHECK([Person instancesRespondToSelector:pick]);
  CHECK(![person respondsToSelector:NULL]);
  CHECK([person conformsToProtocol:@protocol(Greeting)]);
  CHECK([Child conformsToProtocol:@protocol(Greeting)]);
  CHECK([NSObject conformsToProtocol:@protocol(NSObject)]);
  CHECK(![NSObject conformsToProtocol:@protocol(Greeting)]);
  CHECK(![person conformsToProtocol:nil]);

  CHECK_OBJECT([Person performSelector:happy], @"happy");
  CHECK_OBJECT([person performSelector:pick withObject:@"a"], @"a");
  CHECK_OBJECT([person performSelector:pick withObject:@"a" withObject:@"b"], @"b");
  [person performSelector:@selector(setAge:) withObject:(id)8];
  int (*age)(id, SEL) = (int (*)(id, SEL))[person methodForSelector:@selector(age)];
  CHECK_EQ(age(person, @selector(age)), 8);
  CHECK((IMP)age == [Person instanceMethodForSelector:@selector(age)]);
  CHECK_RAISES(NSInvalidArgumentException, "(null)", [person performSelector:NULL]);

  // A protocol's declaration supplies the signature of an unimplemented method.
  CHECK_STR([person methodSignatureForSelector:@selector(wave:)].methodReturnType, "d");
  CHECK([person methodSignatureForSelector:happy] == nil);
  CHECK([Person methodSignatureForSelector:happy] != nil);
}

static void test_description_names_class_and_address(Person *person) {
  char expected[64];
  snprintf(expected, sizeof expected, "<Person: %p>", person);
  CHECK_STR(person.description.UTF8String, expected);
  CHECK_STR(person.debugDescription.UTF8String, expected);
  CHECK_OBJECT([Person description], @"Person");
  CHECK([person isEqual:person] && ![person isEqual:nil]);
  CHECK(person.hash != [[Person new] autorelease].hash);
}

// Blocks, classes and protocols are objects like any other.
static void test_blocks_classes_protocols_are_objects(void) {
  int captured = 3;
  int (^block)(void) = [[^{ return captured; } copy] autorelease];
  NSDictionary *all = @{(id)[Person class] : block, @"p" : @protocol(Greeting)};
  CHECK_EQ(((int (^)(void))all[(id)[Person class]])(), 3);
  CHECK([all[@"p"] isEqual:@protocol(Greeting)]);
  CHECK([(id)block isKindOfClass:[NSObject class]]);
}

static void test_pool_drain_releases_objects(void) {
  deallocs = 0;
  NSAutoreleasePool *outer = [[NSAutoreleasePool alloc] init];
  [[Person new] autorelease];
  NSAutoreleasePool *inner = [NSAutoreleasePool new];
  [[Person new] autorelease];
  [inner drain];
  CHECK_EQ(deallocs, 1);
  CHECK_RAISES(NSGenericException, "cannot retain", [outer retain]);
  [NSAutoreleasePool new]; // Deliberately left open.
  [NSAutoreleasePool addObject:[Person new]];
  [outer release];
  CHECK_EQ(deallocs, 3);
}

static void leave_inner_pool_open(long round) {
  @autoreleasepool {
    [NSAutoreleasePool new];
  }
}

int main(void) {
  test_retain_release_and_copy_update_counts();
  @autoreleasepool {
    Person *person = [[Person new] autorelease];
    test_kind_checks_follow_hierarchy(person);
    test_introspection_finds_methods(person);
    test_description_names_class_and_address(person);
    test_blocks_classes_protocols_are_objects();
  }
  test_pool_drain_releases_objects();
  CHECK_FLAT_MEMORY(leave_inner_pool_open, 50000);
}
