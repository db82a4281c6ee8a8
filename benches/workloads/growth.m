// Jobs of `count` elements, to show how the cost per element grows with the size of a job.
#import <Foundation/Foundation.h>
#include <objc/hotsend.h>

#include "bench.h"

@interface Node : NSObject <NSCoding>
@property(nonatomic) long value;
@property(nonatomic, retain) Node *shared;
@end

static long notification_count;

@implementation Node
- (void)dealloc {
  [_shared release];
  [super dealloc];
}
- (void)encodeWithCoder:(NSCoder *)coder {
  [coder encodeInteger:_value forKey:@"value"];
  [coder encodeObject:_shared forKey:@"shared"];
}
- (id)initWithCoder:(NSCoder *)coder {
  _value = [coder decodeIntegerForKey:@"value"];
  _shared = [[coder decodeObjectForKey:@"shared"] retain];
  return self;
}
- (void)observeValueForKeyPath:(NSString *)path ofObject:(id)object change:(NSDictionary *)change context:(void *)context {
  notification_count++;
}
- (void)handleNotification:(NSNotification *)notification { notification_count++; }
@end

static NSArray *create_nodes(long count) {
  NSMutableArray *nodes = [NSMutableArray array];
  for (long i = 0; i < count; i++) {
    Node *node = [[Node new] autorelease];
    node.value = i;
    [nodes addObject:node];
  }
  return nodes;
}

// Visits each index below `count`, a power of ten, once, in neither insertion nor reverse order.
static long permute_index(long index, long count) { return index * 7919 % count; }

static long get_patched_value(id self, SEL _cmd) { return -1; }

static void stack_and_revert_patches(long count) {
  Node *node = [Node new];
  hotsend_patch **patches = calloc(count, sizeof *patches);
  for (long i = 0; i < count; i++) {
    patches[i] = hotsend_patch_create();
    hotsend_patch_replace(patches[i], Node.class, @selector(value), (IMP)get_patched_value, NULL);
    CHECK(hotsend_patch_commit(patches[i]) && node.value == -1);
  }
  for (long i = 0; i < count; i++) {
    hotsend_patch *patch = patches[permute_index(i, count)];
    CHECK(node.value == -1 && hotsend_patch_revert(patch));
    hotsend_patch_destroy(patch);
  }
  CHECK(node.value == 0);
  free(patches);
  [node release];
}
WORKLOAD("growth.patches", .run = stack_and_revert_patches)

static void add_and_remove_observers(long count) {
  @autoreleasepool {
    NSArray *observers = create_nodes(count);
    Node *subject = [[Node new] autorelease];
    notification_count = 0;
    for (Node *observer in observers) [subject addObserver:observer forKeyPath:@"value" options:0 context:NULL];
    subject.value = 1;
    for (long i = 0; i < count; i++) [subject removeObserver:observers[permute_index(i, count)] forKeyPath:@"value"];
    subject.value = 2;
    CHECK(notification_count == count);
  }
}
WORKLOAD("growth.observers", .run = add_and_remove_observers)

static void post_notifications(long count) {
  @autoreleasepool {
    NSArray *observers = create_nodes(count);
    NSNotificationCenter *center = NSNotificationCenter.defaultCenter;
    notification_count = 0;
    for (Node *node in observers) [center addObserver:node selector:@selector(handleNotification:) name:@"Changed" object:node];
    for (Node *node in observers) [center postNotificationName:@"Changed" object:node];
    for (long i = 0; i < count; i++) [center removeObserver:observers[permute_index(i, count)]];
    CHECK(notification_count == count);
  }
}
WORKLOAD("growth.notifications", .run = post_notifications)

// Uses an array as a queue, and arrays as the keys of a dictionary and the members of a set.
static void fill_and_drain_collections(long count) {
  @autoreleasepool {
    NSMutableArray *queue = [NSMutableArray array];
    NSMutableDictionary *dictionary = [NSMutableDictionary dictionary];
    NSMutableSet *set = [NSMutableSet set];
    for (long i = 0; i < count; i++) {
      NSArray *key = @[ @(permute_index(i, count)), @"key" ];
      [queue addObject:key];
      [set addObject:key];
      dictionary[key] = @(i);
    }
    for (long i = 0; i < count; i++) {
      CHECK([dictionary[queue[0]] longValue] == i);
      [dictionary removeObjectForKey:queue[0]];
      [set removeObject:queue[0]];
      [queue removeObjectAtIndex:0];
    }
    CHECK(dictionary.count == 0 && set.count == 0);
  }
}
WORKLOAD("growth.collections", .run = fill_and_drain_collections)

static void round_trip_archive(long count) {
  @autoreleasepool {
    NSArray *nodes = create_nodes(count);
    for (long i = 1; i < count; i++) [nodes[i] setShared:nodes[i / 2]];
    NSArray *copy = [NSKeyedUnarchiver unarchiveObjectWithData:[NSKeyedArchiver archivedDataWithRootObject:nodes]];
    CHECK(copy.count == count && [copy.lastObject value] == count - 1);
  }
}
WORKLOAD("growth.archives", .run = round_trip_archive)
