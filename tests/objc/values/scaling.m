// test: foundation
// The work per collection operation does not grow with the size of the collection. It is measured
// in messages to the elements.
#include "values.h"

enum { SIZE = 1000 };
static long message_count;

@interface Probe : NSObject <NSCopying> {
@public
  long number;
}
@end

@implementation Probe
- (NSUInteger)hash {
  return number;
}
- (BOOL)isEqual:(id)other {
  message_count++;
  return [other isKindOfClass:[Probe class]] && ((Probe *)other)->number == number;
}
- (instancetype)retain {
  message_count++;
  return [super retain];
}
- (id)copyWithZone:(NSZone *)zone {
  return [self retain];
}
@end

static Probe *create_probe(long number) {
  Probe *probe = [[Probe new] autorelease];
  probe->number = number;
  return probe;
}

// Overrides -isEqual: but not -hash.
@interface Unhashed : NSObject
@end

@implementation Unhashed
- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:[Unhashed class]];
}
@end

@interface Node : NSObject
@property(assign) NSArray *neighbors;
@end

@implementation Node
- (NSUInteger)hash {
  return _neighbors.hash;
}
- (BOOL)isEqual:(id)other {
  return self == other;
}
@end

// Runs the statement for each `index` below SIZE, and limits the mean number of messages.
#define CHECK_CONSTANT_COST(...)                                               \
  do {                                                                         \
    message_count = 0;                                                         \
    for (long index = 0; index < SIZE; index++)                                \
      @autoreleasepool {                                                       \
        __VA_ARGS__;                                                           \
      }                                                                        \
    if (message_count > 30 * SIZE)                                             \
      FAIL("%ld messages each: %s", message_count / SIZE, #__VA_ARGS__);       \
  } while (0)

static id create_key(int shape, long number) {
  // Comparing two keys of one shape reaches a probe.
  Probe *constant = create_probe(-1), *variable = create_probe(number);
  switch (shape) {
  case 0:
    return @[ constant, @(number) ];
  case 1:
    return @[ @[ @[ variable ] ] ];
  case 2:
    return @{constant : [NSMutableString stringWithFormat:@"%ld", number]};
  case 3:
    return [NSSet setWithObjects:constant, @[ variable ], nil];
  default:
    return @[ constant, @(number / 32), @(number % 32) ];
  }
}

static void test_collection_keys_do_not_collide(void) {
  for (int shape = 0; shape < 5; shape++) {
    NSMutableSet *set = [NSMutableSet set];
    NSCache *cache = [[NSCache new] autorelease];
    CHECK_CONSTANT_COST([set addObject:create_key(shape, index)]);
    CHECK_CONSTANT_COST([cache setObject:@(index) forKey:create_key(shape, index)]);
    CHECK_CONSTANT_COST(CHECK([set containsObject:create_key(shape, index)]));
    CHECK_CONSTANT_COST(CHECK_OBJECT([cache objectForKey:create_key(shape, index)], @(index)));
    CHECK_EQ(set.count, SIZE);
  }
}

static void test_equal_collections_have_equal_hashes(void) {
  CHECK_EQUAL(([NSSet setWithObjects:@1, @"two", @[ @3 ], nil]), [NSMutableSet setWithObjects:@[ @3.0 ], @"two", @YES, nil]);
  CHECK_EQUAL((@{@"a" : @1, @"b" : @2}), @{@"b" : @2, @"a" : @1});
  CHECK_EQUAL(@[ [[Unhashed new] autorelease] ], @[ [[Unhashed new] autorelease] ]);
  Node *node = [[Node new] autorelease];
  node.neighbors = @[ node, node ];
  CHECK_EQUAL(node.neighbors, @[ node, node ]);
}

static void test_enumerator_does_not_copy_collection(void) {
  NSMutableArray *array = [NSMutableArray array];
  NSMutableSet *set = [NSMutableSet set];
  for (long index = 0; index < SIZE; index++)
    [array addObject:create_probe(index)], [set addObject:array.lastObject];
  CHECK_CONSTANT_COST(CHECK(array.reverseObjectEnumerator.nextObject == array.lastObject));
  CHECK_CONSTANT_COST({
    id member;
    @autoreleasepool {
      member = set.objectEnumerator.nextObject;
    }
    [set removeObject:member];
  });
  CHECK_EQ(set.count, 0);
}

static void test_weak_set_counts_without_visiting_members(void) {
  NSHashTable *table = [NSHashTable weakObjectsHashTable];
  NSMutableArray *owners = [NSMutableArray array];
  CHECK_CONSTANT_COST({
    [owners addObject:create_probe(index)];
    [table addObject:owners.lastObject];
    CHECK_EQ(table.count, index + 1);
  });
  CHECK_CONSTANT_COST({
    @autoreleasepool {
      [table addObject:create_probe(-1)];
      CHECK_EQ(table.count, SIZE + 1);
    }
    CHECK_EQ(table.count, SIZE);
  });
  objc_removeAssociatedObjects(owners[0]);
  [table removeObject:owners[1]];
  [table addObject:owners[1]];
  CHECK_CONSTANT_COST({
    [owners removeObjectAtIndex:0];
    CHECK_EQ(table.count, SIZE - 1 - index);
  });
}

int main(void) {
  @autoreleasepool {
    test_collection_keys_do_not_collide();
    test_equal_collections_have_equal_hashes();
    test_enumerator_does_not_copy_collection();
    test_weak_set_counts_without_visiting_members();
  }
}
