// Keyed archives.
// test: foundation
// test: arc
// test: flags -Wno-objc-circular-container -fobjc-arc-exceptions
#include "serialization_support.h"

static long live_node_count;

@interface Node : HSModel
@property(copy) NSString *name;
@property Node *next;
@property(copy) NSArray *group;
@property(weak) Node *parent;
@property(unsafe_unretained) Node *boss;
@property NSRange span;
@property id extra;
@property(copy) NSSet *circle;
@end

@implementation Node
+ (NSDictionary *)hs_classes { return @{@"circle" : Node.class}; }
+ (instancetype)alloc { return live_node_count++, [super alloc]; }
+ (instancetype)new { return [[self alloc] init]; }
- (instancetype)init { return _name = @"unnamed", [super init]; }
- (void)dealloc { live_node_count--; }
@end

// Implements NSCoding manually, and decodes to the shared instance if `isShared` is set.
@interface Manual : NSObject <NSSecureCoding>
@property id payload;
@property BOOL isShared;
@end

static Manual *shared;

@implementation Manual
+ (BOOL)supportsSecureCoding { return YES; }
- (void)encodeWithCoder:(NSCoder *)coder {
  [coder encodeBool:_isShared forKey:@"shared"];
  [coder encodeObject:_payload forKey:@"payload"];
}
- (instancetype)initWithCoder:(NSCoder *)coder {
  _payload = [coder decodeObjectOfClass:NSArray.class forKey:@"payload"];
  CHECK(![coder containsValueForKey:@"root"]);
  return [coder decodeBoolForKey:@"shared"] ? shared : self;
}
@end

static void test_values_round_trip(void) {
  NSArray *immutable = @[ @"", @"a longer string 中文", [@"🌍" substringToIndex:1], @YES, @(LONG_MIN), @(ULONG_MAX), @0.1f, @1e300,
    NSNull.null, encode_utf8(@"bytes"), [NSValue valueWithRange:NSMakeRange(1, 2)], @{@1 : @[]}, [NSSet setWithObject:@"x"] ];
  CHECK_OBJECT(copy_via_archive(immutable), immutable);
  for (id value in @[ immutable[1], immutable[9], immutable[11], immutable[12], immutable ]) {
    id mutable = [value mutableCopy];
    CHECK_OBJECT(copy_via_archive(mutable), value);
    CHECK([copy_via_archive(mutable) class] == [mutable class] && [copy_via_archive([value copy]) class] != [mutable class]);
    CHECK([value conformsToProtocol:@protocol(NSSecureCoding)]);
  }
  CHECK(copy_via_archive(nil) == nil);
}

static void test_keyed_values_round_trip(void) {
  NSMutableData *data = [NSMutableData data];
  NSKeyedArchiver *archiver = [[NSKeyedArchiver alloc] initForWritingWithMutableData:data];
  [archiver encodeInt:1 forKey:@"twice"];
  [archiver encodeInt:-2 forKey:@"twice"];
  [archiver encodeInt64:1L << 40 forKey:@"wide"];
  [archiver encodeFloat:0.5 forKey:@"float"];
  [archiver encodeBytes:(const uint8_t *)"abc" length:4 forKey:@"bytes"];
  [archiver encodeObject:@"first"];
  [archiver encodeObject:[Node new]];
  [@"a value" encodeWithCoder:archiver];
  [archiver finishEncoding];
  CHECK_OBJECT(archiver.encodedData, data);
  CHECK_RAISES(NSInvalidArchiveOperationException, "finished", [archiver encodeInt:1 forKey:@"late"]);

  NSKeyedUnarchiver *reader = [[NSKeyedUnarchiver alloc] initForReadingWithData:data];
  [reader setClass:Manual.class forClassName:@"Node"];
  NSUInteger length;
  CHECK([reader decodeIntForKey:@"twice"] == -2 && [reader decodeDoubleForKey:@"float"] == 0.5);
  CHECK([reader decodeIntegerForKey:@"absent"] == 0 && ![reader decodeObjectForKey:@"absent"]);
  CHECK_STR((const char *)[reader decodeBytesForKey:@"bytes" returnedLength:&length], "abc");
  CHECK_OBJECT([reader decodeObject], @"first");
  CHECK([[reader decodeObject] class] == Manual.class && length == 4);
  CHECK_OBJECT([[NSString alloc] initWithCoder:reader], @"a value");
  CHECK_RAISES(NSInvalidUnarchiveOperationException, "wide: expected an integer from", [reader decodeIntForKey:@"wide"]);

  reader = [[NSKeyedUnarchiver alloc] initForReadingFromData:data error:NULL];
  CHECK([reader decodeInt64ForKey:@"wide"] == 1L << 40 && !reader.error);
  CHECK([reader decodeIntForKey:@"float"] == 0 && reader.error.code == 4864);
}

static void test_unarchive_preserves_sharing_and_cycles(void) {
  Node *one = [Node new], *two = [Node new], *unarchived_parent = [Node new];
  NSArray *group = @[ one, two ];
  one.group = two.group = group;
  one.name = nil, one.next = two, one.parent = unarchived_parent, one.span = NSMakeRange(3, 4);
  two.parent = two.boss = one;
  NSArray *copy = copy_via_archive(group);
  Node *first = copy[0], *second = copy[1];
  CHECK(first != one && first.group == copy && second.group == copy && first.next == second);
  CHECK(!first.name && !first.parent && second.parent == first && second.boss == first && first.span.length == 4);
  one.group = two.group = first.group = second.group = nil;

  NSMutableDictionary *cycle = [NSMutableDictionary dictionary];
  cycle[@"self"] = cycle;
  NSMutableDictionary *other = copy_via_archive(cycle);
  CHECK(other[@"self"] == other);
  [cycle removeAllObjects], [other removeAllObjects];

  shared = [Manual new], shared.isShared = YES;
  CHECK_OBJECT(copy_via_archive(@[ @[ shared, shared ], [@{@1 : shared} mutableCopy] ]), @[ @[ shared, shared ], @{@1 : shared} ]);
}

// A copying setter must not receive a collection that is still being decoded.
static void test_copy_setters_receive_complete_cycles(void) {
  Node *one = [Node new], *two = [Node new];
  one.circle = two.circle = [NSSet setWithObjects:one, two, nil];
  NSSet *circle = copy_via_archive(one.circle);
  CHECK_EQ(circle.count, 2);
  for (Node *node in circle) {
    CHECK_OBJECT(node.circle, circle);
    node.circle = nil;
  }
  one.circle = two.circle = nil;

  one.group = @[ @[ one ] ];
  Node *inner = ((NSArray<NSArray *> *)copy_via_archive(one.group))[0][0];
  CHECK(inner.group.count == 1 && [inner.group[0] firstObject] == inner);
  one.group = inner.group = nil;

  one.circle = [NSSet setWithObjects:one, @[ @"no node" ], nil];
  CHECK_ERROR("expected a Node, found the string", unarchive_securely(Node.class, archive_object(one), &error));
  CHECK_ERROR("expected a Node, found the string", [NSKeyedUnarchiver unarchiveTopLevelObjectWithData:archive_object(one.circle) error:&error]);
  one.circle = nil;
}

static void test_failed_unarchive_frees_cycles(void) {
  Node *node = [Node new];
  NSMutableArray *cycle = [NSMutableArray arrayWithObject:[Node new]];
  [cycle addObject:cycle];
  node.next = node, node.group = @[ node, cycle ], node.extra = [Manual new];
  NSSet *classes = [NSSet setWithObjects:Node.class, Manual.class, nil];
  long before = live_node_count;
  @autoreleasepool {
    CHECK_ERROR("Manual is not allowed", unarchive_securely(Node.class, archive_object(node), &error));
    node.extra = nil;
    CHECK_ERROR("root[1]: expected Node", [NSKeyedUnarchiver unarchivedArrayOfObjectsOfClass:Node.class fromData:archive_object(cycle) error:&error]);
    CHECK_ERROR("root: expected", [NSKeyedUnarchiver unarchivedObjectOfClasses:classes fromData:archive_object(cycle) error:&error]);
  }
  CHECK_EQ(live_node_count, before);

  // Objects that were already returned are not modified by a later error.
  NSKeyedArchiver *archiver = [NSKeyedArchiver new];
  [archiver encodeObject:cycle forKey:@"good"];
  [archiver encodeObject:node forKey:@"bad"];
  [archiver encodeObject:@"a string" forKey:@"next"];
  NSKeyedUnarchiver *reader = [[NSKeyedUnarchiver alloc] initForReadingFromData:archiver.encodedData error:NULL];
  NSMutableArray *good = [reader decodeObjectOfClasses:[classes setByAddingObject:NSArray.class] forKey:@"good"];
  CHECK([reader decodeIntForKey:@"bad"] == 0 && reader.error && good.count == 2);
  reader = [[NSKeyedUnarchiver alloc] initForReadingFromData:archiver.encodedData error:NULL];
  CHECK([[Node alloc] initWithCoder:reader] == nil && reader.error);
  node.next = nil, node.group = nil;
  [cycle removeAllObjects], [good removeAllObjects];
}

static void test_unowned_fields_are_encoded_conditionally(void) {
  Node *worker = [Node new], *boss = [Node new];
  worker.boss = boss;
  NSKeyedArchiver *archiver = [NSKeyedArchiver new];
  [archiver encodeObject:worker forKey:NSKeyedArchiveRootObjectKey];
  [archiver encodeObject:boss forKey:@"unread"];
  Node *copy = unarchive_securely(Node.class, archiver.encodedData, NULL);
  CHECK(copy && copy.boss == nil);

  // A short string is a tagged pointer, but is referenced like a heap-allocated string.
  for (id text in @[ @"short", @"a string of some length" ]) {
    archiver = [NSKeyedArchiver new];
    [archiver encodeObject:text forKey:@"owned"];
    [archiver encodeConditionalObject:text forKey:NSKeyedArchiveRootObjectKey];
    CHECK_OBJECT(unarchive_securely(NSString.class, archiver.encodedData, NULL), text);
  }
}

static void test_secure_coding_rejects_unlisted_classes(void) {
  Node *node = [Node new];
  node.next = [Node new];
  CHECK(unarchive_securely(Node.class, archive_object(node), NULL));
  CHECK_ERROR("root: expected NSString, found an array", unarchive_securely(NSString.class, archive_object(@[]), &error));
  node.next.extra = @[ [Manual new] ];
  CHECK_ERROR("root.next.extra[0]: the class Manual is not allowed", unarchive_securely(Node.class, archive_object(node), &error));
  NSSet *both = [NSSet setWithObjects:Node.class, Manual.class, nil];
  CHECK([NSKeyedUnarchiver unarchivedObjectOfClasses:both fromData:archive_object(node) error:NULL]);
  // The classes that an object allows replace those that its owner allowed.
  [node.next.extra[0] setPayload:@[ [Node new] ]];
  CHECK_ERROR("payload[0]: the class Node is not allowed", [NSKeyedUnarchiver unarchivedObjectOfClasses:both fromData:archive_object(node) error:&error]);
  CHECK_ERROR("root[1]: expected Node", [NSKeyedUnarchiver unarchivedArrayOfObjectsOfClass:Node.class fromData:archive_object(@[ [Node new], @1 ]) error:&error]);

  node.next = (id) @"a string";
  CHECK_ERROR("root.next: expected a Node, found the string", unarchive_securely(Node.class, archive_object(node), &error));
  node.next = nil, node.extra = @{@"key" : [NSObject new]};
  CHECK_RAISES(NSInvalidArchiveOperationException, "root.extra.key: NSObject has no -encodeWithCoder:", archive_object(node));
  CHECK_RAISES(NSInvalidArchiveOperationException, "non-numeric components", archive_object([NSValue valueWithPointer:&live_node_count]));
}

static void test_unarchive_rejects_corrupt_data(void) {
  Node *node = [Node new];
  node.group = @[ [Node new], @"a string of some length", @{@"key" : @1.5} ];
  NSData *complete = archive_object(node);
  for (NSUInteger length = 0; length < complete.length; length++)
    CHECK_ERROR("truncated", unarchive_securely(Node.class, [NSData dataWithBytes:complete.bytes length:length], &error));
  CHECK_RAISES(NSInvalidUnarchiveOperationException, "not a hotsend archive", [NSKeyedUnarchiver unarchiveObjectWithData:encode_utf8(@"bplist00")]);
  NSMutableData *newer = [complete mutableCopy];
  ((uint8_t *)newer.mutableBytes)[6] = 2;
  CHECK_ERROR("archive version 2", unarchive_securely(Node.class, newer, &error));
}

static void test_archive_file_round_trips(void) {
  char name[] = "/tmp/archive XXXXXX";
  close(mkstemp(name));
  CHECK([NSKeyedArchiver archiveRootObject:@[ @1 ] toFile:@(name)]);
  CHECK_OBJECT([NSKeyedUnarchiver unarchiveObjectWithFile:@(name)], @[ @1 ]);
  unlink(name);
  CHECK(![NSKeyedUnarchiver unarchiveObjectWithFile:@(name)]);
}

static NSMutableArray *chain;
static NSData *long_chain;

static void *run_on_small_stack(void *unused) {
  @autoreleasepool {
    CHECK_ERROR("this thread's stack", unarchive_securely(Node.class, long_chain, &error));
    CHECK_ERROR("this thread's stack", [NSKeyedArchiver archivedDataWithRootObject:chain[0] requiringSecureCoding:YES error:&error]);
    // Each node references the previous one, so the chain is long but decoding is shallow.
    NSData *flat = archive_object([chain.reverseObjectEnumerator.allObjects arrayByAddingObject:@1]);
    CHECK_ERROR("root[1000]: expected Node", [NSKeyedUnarchiver unarchivedArrayOfObjectsOfClass:Node.class fromData:flat error:&error]);
    // Releasing a long chain must not overflow the stack either.
    Node *head = nil;
    for (long length = scale_iterations(20000); length--;) {
      Node *link = [Node new];
      link.next = head, head = link;
    }
  }
  return NULL;
}

static void test_deep_archive_respects_stack_limit(void) {
  chain = [NSMutableArray arrayWithObject:[Node new]];
  while (chain.count < 1000)
    [chain addObject:((Node *)chain.lastObject).next = [Node new]];
  long_chain = archive_object(chain[0]);
  long length = 0;
  for (Node *node = unarchive_securely(Node.class, long_chain, NULL); node; node = node.next)
    length++;
  CHECK_EQ(length, 1000);

  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  CHECK(pthread_create(&thread, &attributes, run_on_small_stack, NULL) == 0);
  join_thread(thread);
  chain = nil;
}

int main(void) {
  @autoreleasepool {
    test_values_round_trip();
    test_keyed_values_round_trip();
    test_unarchive_preserves_sharing_and_cycles();
    test_copy_setters_receive_complete_cycles();
    test_failed_unarchive_frees_cycles();
    test_unowned_fields_are_encoded_conditionally();
    test_secure_coding_rejects_unlisted_classes();
    test_unarchive_rejects_corrupt_data();
    test_archive_file_round_trips();
    test_deep_archive_respects_stack_limit();
  }
  CHECK_EQ(live_node_count, 0);
}
