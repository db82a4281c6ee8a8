// The methods, tables and delegates that change how an object is archived.
// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
#include "serialization_support.h"

static NSMutableArray *events;
static long live_item_count;

static void check_events(NSString *expected) {
  CHECK_OBJECT([events componentsJoinedByString:@" "], expected);
  [events removeAllObjects];
}

@interface Item : HSModel
@property int number;
@property(weak) id link;
@property(unsafe_unretained) id unretained;
@end

@implementation Item
- (instancetype)init { return live_item_count++, [super init]; }
- (void)dealloc { live_item_count--; }
@end

static Item *create_item(Class class, int number) {
  Item *item = [class new];
  return item.number = number, item;
}

@interface Disguised : Item
@end
@implementation Disguised
- (Class)classForCoder { return [events addObject:@"class"], Item.class; }
@end

@interface Replaced : Item
@end
@implementation Replaced
- (id)replacementObjectForCoder:(NSCoder *)coder {
  [events addObject:@"replace"];
  return self.number ? create_item(Item.class, -self.number) : nil;
}
@end

@interface Awakened : Item
@end
@implementation Awakened
- (id)awakeAfterUsingCoder:(NSCoder *)coder { return [events addObject:@"awake"], create_item(Item.class, self.number + 1); }
@end

@interface Obsolete : Item
@end
@implementation Obsolete
+ (Class)classForKeyedUnarchiver { return Item.class; }
+ (NSArray *)classFallbacksForKeyedArchiver { return @[ @"AlsoMissing", @"Disguised" ]; }
@end

@interface TaggedData : NSMutableData
@property int tag;
@end
@implementation TaggedData
- (void)encodeWithCoder:(NSCoder *)coder {
  [super encodeWithCoder:coder];
  [coder encodeInt:_tag forKey:@"tag"];
}
- (instancetype)initWithCoder:(NSCoder *)coder {
  if ((self = [super initWithCoder:coder])) _tag = [coder decodeIntForKey:@"tag"];
  return self;
}
@end

@interface Colliding : Item
@property int other;
@end
@implementation Colliding
- (void)encodeWithCoder:(NSCoder *)coder {
  [super encodeWithCoder:coder];
  [coder encodeInt:_other forKey:@"number"];
}
@end

@interface Delegate : NSObject <NSKeyedArchiverDelegate, NSKeyedUnarchiverDelegate>
@end
@implementation Delegate
- (id)archiver:(NSKeyedArchiver *)archiver willEncodeObject:(id)object {
  [events addObject:@"will"];
  return [object class] == NSObject.class ? @"substitute" : object;
}
- (void)archiver:(NSKeyedArchiver *)archiver didEncodeObject:(id)object { [events addObject:@"did"]; }
- (void)archiver:(NSKeyedArchiver *)archiver willReplaceObject:(id)object withObject:(id)other { [events addObject:other]; }
- (void)archiverWillFinish:(NSKeyedArchiver *)archiver { [archiver encodeInt:8 forKey:@"late"]; }
- (void)archiverDidFinish:(NSKeyedArchiver *)archiver { [events addObject:@"finish"]; }
- (Class)unarchiver:(NSKeyedUnarchiver *)unarchiver cannotDecodeObjectOfClassName:(NSString *)name originalClasses:(NSArray *)names {
  return [events addObject:name], Item.class;
}
- (id)unarchiver:(NSKeyedUnarchiver *)unarchiver didDecodeObject:(id)object { return [object isEqual:@"substitute"] ? @"restored" : object; }
- (void)unarchiver:(NSKeyedUnarchiver *)unarchiver willReplaceObject:(id)object withObject:(id)other { [events addObject:other]; }
- (void)unarchiverDidFinish:(NSKeyedUnarchiver *)unarchiver { [events addObject:@"finish"]; }
@end

static void test_object_overrides_run_once(void) {
  Item *disguised = create_item(Disguised.class, 1), *replaced = create_item(Replaced.class, 2), *awakened = create_item(Awakened.class, 3);
  disguised.unretained = awakened.link = replaced;
  NSArray<Item *> *copy = copy_via_archive(@[ disguised, replaced, awakened, @[ disguised, replaced, awakened ] ]);
  check_events(@"class replace awake");
  CHECK_OBJECT(copy[3], [copy subarrayWithRange:NSMakeRange(0, 3)]);
  CHECK(copy[0].class == Item.class && copy[0].number == 1 && copy[1].number == -2 && copy[2].number == 4);
  CHECK(copy[0].unretained == copy[1]);

  CHECK(copy_via_archive([Replaced new]) == nil);
  CHECK_RAISES(NSInvalidArchiveOperationException, "root[0]: a member of a collection is replaced with nil", archive_object(@[ [Replaced new] ]));
  awakened.link = awakened;
  CHECK_RAISES(NSInvalidUnarchiveOperationException, "a cycle already refers to the original", copy_via_archive(awakened));
  [events removeAllObjects];
}

static void test_class_names_are_mapped(void) {
  CHECK([copy_via_archive([Obsolete new]) class] == Item.class);
  CHECK([unarchive_securely(Item.class, archive_object([Obsolete new]), NULL) class] == Item.class);
  [NSKeyedArchiver setClassName:@"Missing" forClass:Obsolete.class];
  CHECK_OBJECT([NSKeyedArchiver classNameForClass:Obsolete.class], @"Missing");
  CHECK([copy_via_archive([Obsolete new]) class] == Disguised.class);
  [NSKeyedUnarchiver setClass:Obsolete.class forClassName:@"Missing"];
  CHECK([copy_via_archive([Obsolete new]) class] == Obsolete.class);
  [NSKeyedUnarchiver setClass:Nil forClassName:@"Missing"];
  CHECK([NSKeyedUnarchiver classForClassName:@"Missing"] == Nil);
}

static void test_delegates_are_consulted(void) {
  NS_VALID_UNTIL_END_OF_SCOPE Delegate *delegate = [Delegate new];
  NSKeyedArchiver *archiver = [NSKeyedArchiver new];
  id plain = [NSObject new];
  [archiver setClassName:@"Unknown" forClass:Item.class];
  [archiver encodeObject:create_item(Item.class, 5) forKey:@"item"];
  archiver.delegate = delegate;
  [archiver encodeObject:@[ plain, plain ] forKey:@"list"];
  [archiver finishEncoding];
  NSKeyedUnarchiver *reader = [[NSKeyedUnarchiver alloc] initForReadingWithData:archiver.encodedData];
  check_events(@"will will substitute did did finish");

  reader.delegate = delegate;
  CHECK_OBJECT([reader decodeObjectForKey:@"list"], @[ @"restored", @"restored" ]);
  CHECK([(Item *)[reader decodeObjectForKey:@"item"] number] == 5 && [reader decodeIntForKey:@"late"] == 8);
  [reader finishDecoding];
  check_events(@"restored Unknown finish");
}

static void test_value_subclass_encodes_itself(void) {
  TaggedData *data = [[TaggedData alloc] initWithData:encode_utf8(@"bytes")];
  data.tag = 6;
  TaggedData *copy = unarchive_securely(TaggedData.class, archive_object(data), NULL);
  CHECK(copy.class == TaggedData.class && copy.tag == 6 && [copy isEqual:data]);
  CHECK_ERROR("TaggedData is not allowed", unarchive_securely(NSData.class, archive_object(data), &error));
}

static void test_conflicting_key_is_rejected(void) {
  Colliding *item = (id)create_item(Colliding.class, 3);
  CHECK_RAISES(NSInvalidArchiveOperationException, "root.number: the object encodes this key twice", archive_object(item));
  item.other = 3;
  CHECK_EQ([(Item *)copy_via_archive(item) number], 3);
}

int main(void) {
  events = [NSMutableArray new];
  @autoreleasepool {
    test_object_overrides_run_once();
    test_class_names_are_mapped();
    test_delegates_are_consulted();
    test_value_subclass_encodes_itself();
    test_conflicting_key_is_rejected();
  }
  CHECK_EQ(live_item_count, 0);
}
