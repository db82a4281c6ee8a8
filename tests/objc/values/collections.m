// test: foundation
// Arrays, dictionaries and sets: their contents, and when they release elements.
#include "values.h"

static int live_count;

// A key with a poor hash.
@interface Token : NSObject <NSCopying>
@property int number;
@end

@implementation Token
- (instancetype)init {
  live_count++;
  return [super init];
}
- (void)dealloc {
  live_count--;
  [super dealloc];
}
- (NSUInteger)hash {
  return _number % 2;
}
- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:[Token class]] && [other number] == _number;
}
- (id)copyWithZone:(NSZone *)zone {
  Token *copy = [Token new];
  copy.number = _number;
  return copy;
}
@end

static Token *create_token(int number) {
  Token *token = [[Token new] autorelease];
  token.number = number;
  return token;
}

static void test_array_mutations_preserve_order(void) {
  NSMutableArray *array = [NSMutableArray arrayWithObjects:@1, @2, @3, @4, @5, @6, @7, @2, nil];
  NSArray *before = [[array copy] autorelease];
  [array removeObject:@2];
  [array removeObjectAtIndex:0];
  [array insertObject:@0 atIndex:0];
  [array insertObject:@8 atIndex:1];
  [array exchangeObjectAtIndex:0 withObjectAtIndex:2];
  [array removeObjectsInRange:NSMakeRange(3, 2)];
  [array removeLastObject];
  [array addObjectsFromArray:array];
  CHECK_TEXT([array componentsJoinedByString:@" "], "3 8 0 6 3 8 0 6");
  [array removeObjectsInArray:@[ @8, @6.0 ]];
  CHECK_EQUAL(array, @[ @3, @0, @3, @0 ]);

  CHECK_EQ(before.count, 8);
  CHECK_EQ([before indexOfObject:@2], 1);
  CHECK_EQ([before indexOfObject:@"2"], NSNotFound);
  CHECK([@[ create_token(1) ] containsObject:create_token(1)] && ![before isKindOfClass:[NSMutableArray class]]);
  CHECK_EQ([@[ create_token(1) ] indexOfObjectIdenticalTo:create_token(1)], NSNotFound);
  CHECK_EQUAL([[before subarrayWithRange:NSMakeRange(6, 2)] arrayByAddingObject:@9], @[ @7, @2, @9 ]);
  CHECK(@[].firstObject == nil && [NSMutableArray array].lastObject == nil);
}

static void test_array_works_as_queue(void) {
  NSMutableArray *queue = [NSMutableArray array];
  long count = scale_iterations(5000);
  for (long i = 0; i < count; i++)
    [queue insertObject:@(i) atIndex:0];
  for (long i = count; i--;) {
    CHECK_EQUAL(queue.firstObject, @(i));
    [queue removeObjectAtIndex:0];
    [queue addObject:@"back"];
  }
  CHECK_EQ(queue.count, count);
  CHECK_EQUAL([NSSet setWithArray:queue], [NSSet setWithObject:@"back"]);
}

static void test_removal_near_either_end_preserves_order(void) {
  NSMutableArray *array = [NSMutableArray array];
  for (int i = 0; i < 40; i++)
    [array addObject:@(i)];
  [array removeObjectsInRange:NSMakeRange(2, 3)];
  [array removeObjectsInRange:NSMakeRange(33, 3)];
  [array removeObjectsInRange:NSMakeRange(3, 28)];
  CHECK_TEXT([array componentsJoinedByString:@" "], "0 1 5 34 35 39");
}

static void test_predicate_in_searches_dictionary_values(void) {
  NSPredicate *predicate = [NSPredicate predicateWithFormat:@"SELF IN %@", @{@"name" : @"Ada"}];
  CHECK([predicate evaluateWithObject:@"Ada"] && ![predicate evaluateWithObject:@"name"]);
}

static void test_sort_is_stable_and_keeps_elements(void) {
  CHECK_EQUAL(([@[ @3, @-1, @2.5 ] sortedArrayUsingSelector:@selector(compare:)]), @[ @-1, @2.5, @3 ]);
  NSMutableArray *words = [[[@"ccc b aa a bb" componentsSeparatedByString:@" "] mutableCopy] autorelease];
  [words sortUsingComparator:^(NSString *a, NSString *b) { return [@(a.length) compare:@(b.length)]; }];
  CHECK_TEXT([words componentsJoinedByString:@" "], "b a aa bb ccc");

  NSArray *descriptors = @[ [NSSortDescriptor sortDescriptorWithKey:@"length" ascending:NO], [NSSortDescriptor sortDescriptorWithKey:nil ascending:YES] ];
  CHECK_TEXT([[words sortedArrayUsingDescriptors:descriptors] componentsJoinedByString:@" "], "ccc aa bb a b");

  for (int i = 0; i < 200; i++)
    [words addObject:@(i)];
  NSArray *shuffled = [words sortedArrayUsingComparator:^(id a, id b) { return (NSComparisonResult)(rand() % 3 - 1); }];
  CHECK_EQUAL([NSSet setWithArray:shuffled], [NSSet setWithArray:words]);
}

static void test_dictionary_copies_and_compares_keys(void) {
  NSMutableDictionary *table = [NSMutableDictionary dictionaryWithObjectsAndKeys:@1, @"a", @2, @"b", nil];
  NSMutableString *name = [NSMutableString stringWithString:@"a key that changes"];
  table[name] = @3;
  [name setString:@"b"];
  CHECK_EQUAL(table[@"a key that changes"], @3);
  CHECK_EQUAL(table[name], @2);
  for (int i = 0; i < 40; i++)
    table[create_token(i % 20)] = @(i);
  [table removeObjectsForKeys:@[ @"a", create_token(0), @"absent" ]];
  [table addEntriesFromDictionary:@{@"b" : @39}];
  CHECK_EQ(table.count, 21);
  CHECK_EQUAL(table[create_token(7)], @27);
  CHECK_EQ([table allKeysForObject:@39].count, 2);
  CHECK_EQUAL([NSDictionary dictionaryWithObjects:table.allValues forKeys:table.allKeys], table);
  CHECK(![@{@"a" : @1} isEqual:@{@"a" : @2}] && ![@{} isEqual:@[]]);
  id nil_object = nil;
  CHECK(table[nil_object] == nil);
}

static void test_set_deduplicates_members(void) {
  Token *first = create_token(1);
  NSMutableSet *set = [NSMutableSet setWithObjects:first, create_token(1), @"a", nil];
  [set addObject:create_token(1)];
  CHECK([set member:create_token(1)] == first);
  [set unionSet:[NSSet setWithArray:@[ @1, @2 ]]];
  [set minusSet:[NSSet setWithObject:@1]];
  [set removeObject:create_token(1)];
  CHECK_EQUAL(set, [[NSSet set] setByAddingObjectsFromArray:@[ @2, @"a" ]]);
  CHECK([set containsObject:@2] && [[NSSet setWithObject:set.anyObject] isSubsetOfSet:set]);
}

static void test_enumeration_visits_each_element(void) {
  NSMutableArray *array = [NSMutableArray array];
  NSMutableDictionary *table = [NSMutableDictionary dictionary];
  for (int i = 1; i <= 50; i++) {
    [array addObject:@(i)];
    table[@(i)] = @(-i);
  }
  for (id collection in @[ array, [[array copy] autorelease], table, [NSSet setWithArray:array], array.reverseObjectEnumerator, table.keyEnumerator ]) {
    int sum = 0;
    for (NSNumber *number in collection)
      sum += number.intValue;
    CHECK_EQ(sum, 50 * 51 / 2);
  }

  NSMutableString *visited = [NSMutableString string];
  [array enumerateObjectsWithOptions:NSEnumerationReverse usingBlock:^(id object, NSUInteger index, BOOL *stop) {
    [visited appendFormat:@"%lu=%@ ", index, object];
    *stop = index == 48;
  }];
  CHECK_TEXT(visited, "49=50 48=49 ");
  __block int visits = 0;
  [table enumerateKeysAndObjectsUsingBlock:^(id key, id object, BOOL *stop) {
    CHECK_EQ([key intValue], -[object intValue]);
    *stop = ++visits == 3;
  }];
  CHECK_EQ(visits, 3);
  CHECK_EQ([array indexOfObjectPassingTest:^BOOL(id object, NSUInteger index, BOOL *stop) { return [object intValue] > 9; }], 9);

  NSEnumerator *enumerator = @[ @1, @2, @3 ].objectEnumerator;
  CHECK_EQUAL(enumerator.nextObject, @1);
  CHECK_EQUAL(enumerator.allObjects, @[ @2, @3 ]);
  CHECK(enumerator.nextObject == nil);

  NSArray *strings = @[ [NSMutableString string], [NSMutableString stringWithString:@"a"] ];
  [strings makeObjectsPerformSelector:@selector(appendString:) withObject:@"!"];
  CHECK_EQUAL(strings, @[ @"!", @"a!" ]);
}

// Reading an element does not autorelease it.
static void test_removal_releases_element(void) {
  NSMutableArray *array = [NSMutableArray array];
  NSMutableDictionary *table = [NSMutableDictionary dictionary];
  Token *element = [Token new];
  [array addObject:element];
  table[@"key"] = element;
  [element release];
  for (id object in array)
    CHECK(object == array[0] && object == table[@"key"]);
  [array removeAllObjects];
  CHECK_EQ(live_count, 1);
  table[@"key"] = @1;
  CHECK_EQ(live_count, 0);
}

static void test_cache_evicts_over_count_limit(void) {
  NSCache *cache = [[NSCache new] autorelease];
  cache.countLimit = 3;
  for (id key in @[ @[ @1 ], @[ @2 ], @[ @3 ], @[ @1 ], @[ @4 ], @[ @5 ] ])
    [cache setObject:[key firstObject] forKey:key];
  CHECK(![cache objectForKey:@[ @2 ]] && ![cache objectForKey:@[ @3 ]]);
  for (id kept in @[ @1, @4, @5 ])
    CHECK_OBJECT([cache objectForKey:@[ kept ]], kept);
  [cache removeObjectForKey:@[ @5 ]];
  cache.countLimit = 1;
  CHECK(![cache objectForKey:@[ @5 ]] && ![cache objectForKey:@[ @1 ]] && [cache objectForKey:@[ @4 ]]);
}

static void test_description_formats_nested_collections(void) {
  float narrow[] = {0, 0};
  CHECK_TEXT([NSValue valueWithBytes:narrow objCType:"{CGPoint=ff}"], "<00000000 00000000>");
  id nested = @{@"list" : @[ @1, @"a \"b\"\n", @1.5 ], @"Name" : @"李", @"none" : [NSNull null], @"empty" : @{}};
  CHECK_TEXT(nested, "{\n"
                     "    Name = \"李\";\n"
                     "    empty =     {\n"
                     "    };\n"
                     "    list =     (\n"
                     "        1,\n"
                     "        \"a \\\"b\\\"\\n\",\n"
                     "        \"1.5\"\n"
                     "    );\n"
                     "    none = \"<null>\";\n"
                     "}");
  CHECK_TEXT([NSSet setWithObject:@""], "{(\n    \"\"\n)}");
}

int main(void) {
  void (*tests[])(void) = {test_array_mutations_preserve_order, test_array_works_as_queue, test_removal_near_either_end_preserves_order, test_predicate_in_searches_dictionary_values, test_sort_is_stable_and_keeps_elements, test_dictionary_copies_and_compares_keys, test_set_deduplicates_members, test_enumeration_visits_each_element, test_removal_releases_element, test_cache_evicts_over_count_limit, test_description_formats_nested_collections};
  for (size_t i = 0; i < COUNT(tests); i++) {
    @autoreleasepool {
      tests[i]();
    }
    CHECK_EQ(live_count, 0);
  }
}
