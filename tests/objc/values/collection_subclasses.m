// test: foundation
// test: arc
// Subclasses of the collections that implement only the primitive methods work with every
// inherited method, and as arguments.
#include "values.h"

static long primitive_count;

// The integers from 1 to `limit`.
@interface Sequence : NSArray
@property NSUInteger limit;
@end

@implementation Sequence
- (NSUInteger)count {
  return _limit;
}
- (id)objectAtIndex:(NSUInteger)index {
  primitive_count++;
  if (index >= _limit)
    [NSException raise:NSRangeException format:@"past the limit"];
  return @(index + 1);
}
@end

static Sequence *create_sequence(NSUInteger limit) {
  Sequence *sequence = [Sequence new];
  sequence.limit = limit;
  return sequence;
}

@interface WrappedArray : NSArray {
  NSArray *backing;
}
@end

@implementation WrappedArray
- (instancetype)initWithObjects:(const id[])objects count:(NSUInteger)count {
  if ((self = [super init]))
    backing = [NSArray arrayWithObjects:objects count:count];
  return self;
}
- (NSUInteger)count {
  return backing.count;
}
- (id)objectAtIndex:(NSUInteger)index {
  return backing[index];
}
@end

@interface WrappedMutableArray : NSMutableArray {
  NSMutableArray *backing;
}
@end

@implementation WrappedMutableArray
- (instancetype)init {
  CHECK(!backing);
  if ((self = [super init]))
    backing = [NSMutableArray array];
  return self;
}
- (NSUInteger)count {
  return backing.count;
}
- (id)objectAtIndex:(NSUInteger)index {
  return backing[index];
}
- (void)insertObject:(id)object atIndex:(NSUInteger)index {
  [backing insertObject:object atIndex:index];
}
- (void)removeObjectAtIndex:(NSUInteger)index {
  [backing removeObjectAtIndex:index];
}
@end

// Uses the inherited storage.
@interface CountingArray : NSMutableArray
@end

@implementation CountingArray
- (void)addObject:(id)object {
  primitive_count++;
  [super addObject:object];
}
- (void)insertObject:(id)object atIndex:(NSUInteger)index {
  primitive_count++;
  [super insertObject:object atIndex:index];
}
@end

// A dictionary that enumerates its keys in sorted order.
@interface SortedDictionary : NSMutableDictionary {
  NSMutableDictionary *backing;
}
@end

@implementation SortedDictionary
- (instancetype)init {
  return [self initWithCapacity:0];
}
- (instancetype)initWithCapacity:(NSUInteger)capacity {
  CHECK(!backing);
  if ((self = [super initWithCapacity:capacity]))
    backing = [NSMutableDictionary dictionary];
  return self;
}
- (NSUInteger)count {
  return backing.count;
}
- (id)objectForKey:(id)key {
  return backing[key];
}
- (NSEnumerator *)keyEnumerator {
  return [backing.allKeys sortedArrayUsingSelector:@selector(compare:)].objectEnumerator;
}
- (void)setObject:(id)object forKey:(id<NSCopying>)key {
  backing[key] = object;
}
- (void)removeObjectForKey:(id)key {
  [backing removeObjectForKey:key];
}
@end

@interface WrappedDictionary : NSDictionary {
  NSDictionary *backing;
}
@end

@implementation WrappedDictionary
- (instancetype)initWithObjects:(const id[])objects forKeys:(const id<NSCopying>[])keys count:(NSUInteger)count {
  backing = [NSDictionary dictionaryWithObjects:objects forKeys:keys count:count];
  return self;
}
- (NSUInteger)count {
  return backing.count;
}
- (id)objectForKey:(id)key {
  return backing[key];
}
- (NSEnumerator *)keyEnumerator {
  return backing.keyEnumerator;
}
@end

@interface ListSet : NSMutableSet {
  NSMutableArray *backing;
}
@end

@implementation ListSet
- (NSUInteger)count {
  return backing.count;
}
- (id)member:(id)object {
  return [backing containsObject:object] ? backing[[backing indexOfObject:object]] : nil;
}
- (NSEnumerator *)objectEnumerator {
  return backing.objectEnumerator;
}
- (void)addObject:(id)object {
  backing = backing ?: [NSMutableArray array];
  if (![self member:object])
    [backing addObject:object];
}
- (void)removeObject:(id)object {
  [backing removeObject:object];
}
@end

@interface Countdown : NSEnumerator
@property int remaining;
@end

@implementation Countdown
- (id)nextObject {
  return _remaining ? @(_remaining--) : nil;
}
@end

// The numbers 1, 2 and 3.
@interface SmallNumberSet : NSSet
@end

@implementation SmallNumberSet
- (NSUInteger)count {
  return 3;
}
- (id)member:(id)object {
  return [create_sequence(3) containsObject:object] ? object : nil;
}
- (NSEnumerator *)objectEnumerator {
  Countdown *countdown = [Countdown new];
  countdown.remaining = 3;
  return countdown;
}
@end

static NSArray *collect_elements(id<NSFastEnumeration> collection) {
  NSMutableArray *elements = [NSMutableArray array];
  for (id element in collection)
    [elements addObject:element];
  return elements;
}

// Checks equality in both directions, copying, archiving and the description.
static void check_equivalent(id actual, id expected) {
  CHECK_EQUAL(actual, expected);
  CHECK_EQUAL(expected, actual);
  CHECK_EQUAL(@[ actual ], @[ expected ]);
  CHECK_EQUAL([actual copy], expected);
  CHECK_EQUAL([actual mutableCopy], expected);
  CHECK_EQUAL([NSKeyedUnarchiver unarchiveObjectWithData:[NSKeyedArchiver archivedDataWithRootObject:actual]], expected);
  CHECK_EQ([actual description].length, [expected description].length);
}

static void test_array_methods_use_primitives(void) {
  NSArray *array = create_sequence(3), *expected = @[ @1, @2, @3 ];
  check_equivalent(array, expected);
  CHECK_EQUAL(expected, @[ array.firstObject, array[1], array.lastObject ]);
  CHECK(!create_sequence(0).firstObject && !create_sequence(0).lastObject);
  CHECK_EQUAL(collect_elements(create_sequence(50)), create_sequence(50));
  CHECK_EQUAL(array.reverseObjectEnumerator.allObjects, @[ @3, @2, @1 ]);
  CHECK([array indexOfObject:@2] == 1 && [array indexOfObjectIdenticalTo:array[2]] == 2);
  CHECK_EQUAL([array arrayByAddingObjectsFromArray:array], @[ @1, @2, @3, @1, @2, @3 ]);
  CHECK_EQUAL([array valueForKeyPath:@"@sum.self"], @6);
  CHECK_EQUAL([NSSet setWithArray:array], [SmallNumberSet new]);
  CHECK_EQ([NSJSONSerialization dataWithJSONObject:array options:0 error:NULL].length, strlen("[1,2,3]"));
  CHECK_RAISES(NSRangeException, "past the limit", (void)array[3]);

  primitive_count = 0;
  CHECK_EQUAL([create_sequence(1000) subarrayWithRange:NSMakeRange(7, 2)], @[ @8, @9 ]);
  CHECK_EQUAL(create_sequence(1000).lastObject, @1000);
  CHECK_EQ(primitive_count, 3);

  check_equivalent([WrappedArray arrayWithObjects:@1, @2, @3, nil], expected);
  check_equivalent([[WrappedArray alloc] initWithArray:array], expected);
}

static void test_array_mutations_use_primitives(void) {
  NSMutableArray *array = [WrappedMutableArray arrayWithObjects:@5, @1, nil];
  [array addObject:@4];
  [array addObjectsFromArray:create_sequence(3)];
  array[6] = @7;
  array[0] = @6;
  [array exchangeObjectAtIndex:0 withObjectAtIndex:2];
  check_equivalent(array, @[ @4, @1, @6, @1, @2, @3, @7 ]);
  [array removeObject:@1];
  [array removeLastObject];
  [array sortUsingSelector:@selector(compare:)];
  [array removeObjectsInRange:NSMakeRange(1, 2)];
  CHECK_EQUAL(array, @[ @2, @6 ]);
  CHECK_RAISES(NSRangeException, "index 2", [array exchangeObjectAtIndex:0 withObjectAtIndex:2]);
  [array setArray:array];
  CHECK_EQUAL(array, [[WrappedMutableArray alloc] initWithArray:@[ @2, @6 ]]);
  [array removeAllObjects];
  CHECK_EQ(array.count, 0);
  array = [[WrappedMutableArray alloc] initWithCapacity:1];
  [array addObject:@1];
  CHECK_EQ(array.count, 1);
}

static void test_override_that_calls_super_runs_once(void) {
  NSMutableArray *array = [CountingArray arrayWithObject:@1];
  primitive_count = 0;
  [array addObject:@2];
  [array addObjectsFromArray:@[ @3, @4 ]];
  array[4] = @5;
  CHECK_EQ(primitive_count, 4);
  CHECK_EQUAL(array, create_sequence(5));
  CHECK_RAISES(NSGenericException, "mutated", for (id element in array) [array addObject:element]);
}

static void test_dictionary_methods_use_primitives(void) {
  NSDictionary *expected = @{@"c" : @3, @"a" : @1, @"b" : @2};
  NSDictionary *wrapped = [WrappedDictionary dictionaryWithDictionary:expected];
  check_equivalent(wrapped, expected);
  CHECK_EQUAL((@[ wrapped[@"a"], [wrapped valueForKey:@"b"] ]), @[ @1, @2 ]);

  NSMutableDictionary *sorted = [[SortedDictionary alloc] initWithDictionary:wrapped];
  check_equivalent(sorted, expected);
  CHECK_EQUAL(collect_elements(sorted), @[ @"a", @"b", @"c" ]);
  CHECK_EQUAL(sorted.objectEnumerator.allObjects, create_sequence(3));
  sorted[@"a"] = nil;
  sorted[@"d"] = @4;
  [sorted setValue:@5 forKey:@"e"];
  [sorted removeObjectsForKeys:@[ @"c" ]];
  [sorted addEntriesFromDictionary:@{@"0" : @0}];
  CHECK_EQUAL(sorted.allValues, @[ @0, @2, @4, @5 ]);
  [sorted setDictionary:wrapped];
  CHECK_EQUAL(sorted, expected);
  [sorted removeAllObjects];
  check_equivalent(sorted, [SortedDictionary dictionary]);
  check_equivalent([SortedDictionary new], [SortedDictionary dictionaryWithCapacity:2]);
}

static void test_set_methods_use_primitives(void) {
  NSSet *numbers = [SmallNumberSet set], *expected = [NSSet setWithObjects:@1, @2, @3, nil];
  check_equivalent(numbers, expected);
  CHECK_EQUAL(collect_elements(numbers), @[ @3, @2, @1 ]);
  CHECK([numbers containsObject:numbers.anyObject] && ![numbers containsObject:@4]);
  CHECK([numbers isSubsetOfSet:[numbers setByAddingObject:@4]]);

  NSMutableSet *set = [ListSet setWithObjects:@3, @4, nil];
  [set unionSet:numbers];
  [set minusSet:[NSSet setWithObject:@4]];
  [set addObjectsFromArray:create_sequence(2)];
  check_equivalent(set, expected);
  [set removeAllObjects];
  CHECK(set.count == 0 && !set.anyObject && ![ListSet new].anyObject);
}

int main(void) {
  @autoreleasepool {
    test_array_methods_use_primitives();
    test_array_mutations_use_primitives();
    test_override_that_calls_super_runs_once();
    test_dictionary_methods_use_primitives();
    test_set_methods_use_primitives();
    CHECK_EQUAL(collect_elements([SmallNumberSet set].objectEnumerator), [SmallNumberSet set].objectEnumerator.allObjects);
  }
}
