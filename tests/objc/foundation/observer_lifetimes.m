// Observers and key-value coding with deallocating objects, cycles, collections and disposed classes.
// test: foundation
// test: arc
#import <Foundation/Foundation.h>
#import <objc/runtime.h>
#include "raises.h"

static long dealloc_count, dependency_query_count;

@interface Node : NSObject
@property(unsafe_unretained) id delegate;
@property(strong) Node *owner;
@property(strong) id members;
@property unsigned mask;
@property Class kind;
@property(strong) NSMutableArray *log;
@end
@implementation Node
- (void)observeValueForKeyPath:(NSString *)path ofObject:(id)object change:(NSDictionary *)change context:(void *)context {
  CHECK(change[NSKeyValueChangeOldKey]);
  [_log addObject:@[ @((long)context), change[NSKeyValueChangeNewKey] ]];
}
- (NSUInteger)countOfSquares { return 3; }
- (id)objectInSquaresAtIndex:(NSUInteger)index { return @(index * index); }
- (NSUInteger)countOfLetters { return 1; }
- (NSEnumerator *)enumeratorOfLetters { return @[ @"a" ].objectEnumerator; }
- (id)memberOfLetters:(id)letter { return [letter isEqual:@"a"] ? letter : nil; }
@end

@interface Departing : Node @end
@implementation Departing
- (void)dealloc {
  dealloc_count++;
  NSNotificationCenter *center = NSNotificationCenter.defaultCenter;
  [center postNotificationName:@"Departed" object:self];
  __autoreleasing NSNotification *notification = [NSNotification notificationWithName:@"Departed" object:self];
  [center postNotification:notification];
  self.owner.delegate = nil;
}
@end

// Keys of level n depend on both keys of level n + 1, so there are 2^40 paths to the last level.
@interface Lattice : Node @end
@implementation Lattice
+ (NSSet *)keyPathsForValuesAffectingValueForKey:(NSString *)key {
  dependency_query_count++;
  int level = [key substringFromIndex:1].intValue + 1;
  if (level > 40) return nil;
  return [NSSet setWithObjects:[NSString stringWithFormat:@"a%d", level], [NSString stringWithFormat:@"b%d", level], nil];
}
@end

static const NSKeyValueObservingOptions OLD_AND_NEW = NSKeyValueObservingOptionOld | NSKeyValueObservingOptionNew;

static void test_deallocating_object_is_not_released_later(void) {
  __block long post_count = 0;
  [NSNotificationCenter.defaultCenter addObserverForName:@"Departed" object:nil queue:nil usingBlock:^(NSNotification *notification) {
    post_count += notification.object != nil;
  }];
  Node *owner = [Node new];
  Departing *survivor;
  @autoreleasepool {
    Departing *departing = [Departing new];
    departing.owner = owner;
    owner.delegate = departing;
    [owner addObserver:owner forKeyPath:@"delegate" options:OLD_AND_NEW context:NULL];
    departing = nil;
    // It usually gets the same address, and so any release that is still pending.
    survivor = [Departing new];
  }
  CHECK(dealloc_count == 1 && post_count == 2 && survivor.owner == nil);
}

static void test_cycles_raise(void) {
  NSMutableArray *array = [NSMutableArray array];
  [array addObjectsFromArray:@[ array ]];
  CHECK_RAISES(NSInvalidArgumentException, "nested", [array valueForKey:@"name"]);
  CHECK_RAISES(NSInvalidArgumentException, "nested", [array valueForKeyPath:@"@sum.name"]);
  CHECK_RAISES(NSInvalidArgumentException, "nested", [array setValue:@1 forKey:@"name"]);
  [array removeAllObjects];
  Node *node = [Node new];
  node.members = [node mutableArrayValueForKey:@"members"];
  CHECK_RAISES(NSInvalidArgumentException, "nested", [@[] arrayByAddingObjectsFromArray:node.members]);
  node.members = nil;
}

static void test_each_dependent_key_is_visited_once(void) {
  Lattice *lattice = [Lattice new];
  [lattice addObserver:lattice forKeyPath:@"a0" options:0 context:NULL];
  CHECK_EQ(dependency_query_count, 81);
}

static void test_collection_accessors_and_conversions(void) {
  Node *node = [Node new];
  CHECK_OBJECT([node valueForKey:@"squares"], @[ @0, @1, @4 ]);
  CHECK_OBJECT([node valueForKey:@"letters"], [NSSet setWithObject:@"a"]);
  NSSet *words = [NSSet setWithObjects:@"x", @"y", @"zz", nil];
  CHECK_OBJECT([words valueForKey:@"length"], [NSSet setWithObjects:@1, @2, nil]);
  CHECK_OBJECT([words valueForKeyPath:@"@sum.length"], @4);
  CHECK_OBJECT([(@[ words, words ]) valueForKeyPath:@"@distinctUnionOfSets.self"], words);
  [node setValue:@-1 forKey:@"mask"];
  CHECK_EQ(node.mask, 0xffffffff);
  [node setValue:@"7 eggs" forKey:@"mask"];
  CHECK_EQ(node.mask, 7);
  [node setValue:Node.class forKey:@"kind"];
  CHECK(node.kind == Node.class);
  CHECK_RAISES(NSInvalidArgumentException, "kind", [node setValue:@"Node" forKey:@"kind"]);
}

static void test_dictionary_reports_each_change_once(void) {
  Node *observer = [Node new];
  observer.log = [NSMutableArray array];
  NSMutableDictionary *dictionary = [NSMutableDictionary dictionary];
  for (long context = 1; context <= 3; context++)
    [dictionary addObserver:observer forKeyPath:@"key" options:OLD_AND_NEW context:(void *)context];
  [dictionary removeObserver:observer forKeyPath:@"key" context:(void *)1];
  [dictionary removeObserver:observer forKeyPath:@"key"];
  [dictionary setValue:@1 forKey:@"key"];
  [dictionary setObject:@2 forKey:@"key"];
  dictionary[@"key"] = @3;
  dictionary[@"other"] = dictionary[@0] = @0;
  [dictionary removeObjectForKey:@"key"];
  CHECK_OBJECT(observer.log, @[ @[ @2, @1 ], @[ @2, @2 ], @[ @2, @3 ], @[ @2, NSNull.null ] ]);
  CHECK_OBJECT(dictionary, @{@"other" : @0, @0 : @0});
}

static void observe_and_dispose_class(long round) {
  Class class = objc_allocateClassPair(Node.class, "Transient", 0);
  objc_registerClassPair(class);
  @autoreleasepool {
    Node *node = [class new];
    node.log = [NSMutableArray array];
    [node addObserver:node forKeyPath:@"mask" options:OLD_AND_NEW context:NULL];
    node.mask = 1;
    CHECK(node.log.count == 1 && node.class == class);
  }
  objc_disposeClassPair(class);
  CHECK(!objc_lookUpClass("Transient") && !objc_lookUpClass("NSKVONotifying_Transient"));
}

int main(void) {
  @autoreleasepool {
    test_deallocating_object_is_not_released_later();
    test_cycles_raise();
    test_each_dependent_key_is_visited_once();
    test_collection_accessors_and_conversions();
    test_dictionary_reports_each_change_once();
  }
  CHECK_FLAT_MEMORY(observe_and_dispose_class, 6000);
}
