// Archived cycles that pass through hand-written NSCoding methods.
// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
#include "serialization_support.h"

static long live_member_count;
static BOOL copies_mutably;

// Decodes `name` after `group`, which may contain the receiver.
@interface Member : NSObject <NSCoding, NSCopying>
@property id group, extra;
@property NSString *name;
@end

@implementation Member
+ (instancetype)alloc { return live_member_count++, [super alloc]; }
- (void)dealloc { live_member_count--; }
- (id)copyWithZone:(NSZone *)zone { return self; }
- (void)encodeWithCoder:(NSCoder *)coder {
  [coder encodeObject:_group forKey:@"group"];
  [coder encodeObject:_name forKey:@"name"];
  [coder encodeObject:_extra forKey:@"extra"];
}
- (instancetype)initWithCoder:(NSCoder *)coder {
  id group = [coder decodeObjectForKey:@"group"];
  _group = copies_mutably ? [group mutableCopy] : [group copy];
  _name = [coder decodeObjectForKey:@"name"];
  _extra = [coder decodeObjectForKey:@"extra"];
  if ([_name isEqual:@"invalid"]) [coder failWithError:[NSError errorWithDomain:@"rejected" code:1 userInfo:nil]];
  return self;
}
@end

@interface HashedMember : Member
@end

@implementation HashedMember
- (NSUInteger)hash { return self.name.hash; }
- (BOOL)isEqual:(Member *)other { return [other isKindOfClass:Member.class] && (self.name == other.name || [self.name isEqual:other.name]); }
@end

static Member *create_member(Class class, NSString *name) {
  Member *member = [[class alloc] init];
  return member.name = name, member;
}

static void test_member_receives_complete_collection(void) {
  Member *one = create_member(Member.class, @"one"), *two = create_member(Member.class, @"two");
  copies_mutably = YES;
  one.group = two.group = [NSSet setWithObjects:one, two, nil];
  for (Member *member in copy_via_archive(one.group)) {
    CHECK([member.group count] == 2 && [member.group containsObject:member]);
    member.group = nil;
  }
  two.group = nil, one.group = @[ @{@"key" : @[ one ]}, two ];
  Member *copy = copy_via_archive(one.group)[0][@"key"][0];
  CHECK([copy.group count] == 2 && copy.group[0][@"key"][0] == copy);
  one.group = copy.group = nil;
  copies_mutably = NO;
}

static void test_hashed_member_receives_placeholder(void) {
  Member *one = create_member(HashedMember.class, @"one"), *two = create_member(HashedMember.class, @"two");
  one.group = two.group = [NSSet setWithObjects:one, two, nil];
  for (Member *member in copy_via_archive(one.group)) {
    CHECK_OBJECT(member.group, one.group);
    member.group = nil;
  }
  copies_mutably = YES;
  CHECK_RAISES(NSInvalidUnarchiveOperationException, "before its members are decoded", copy_via_archive(one.group));
  copies_mutably = NO;
  one.group = two.group = nil;
}

@interface HashedModel : HSModel
@property(copy) NSSet *friends;
@property(copy) NSString *name;
@end

@implementation HashedModel
- (NSUInteger)hash { return _name.hash; }
- (BOOL)isEqual:(HashedModel *)other { return _name == other.name || [_name isEqual:other.name]; }
@end

static void test_collection_is_rehashed_after_member_is_decoded(void) {
  HashedModel *one = [HashedModel new], *two = [HashedModel new];
  one.name = @"one", two.name = @"two";
  one.friends = [NSSet setWithObject:two], two.friends = [NSSet setWithObjects:one, two, nil];
  HashedModel *copy = copy_via_archive(one), *friend = copy.friends.anyObject;
  CHECK(friend.friends.count == 2 && [friend.friends member:one] == copy && [friend.friends member:two] == friend);
  CHECK(![friend.friends isKindOfClass:NSMutableSet.class]);
  two.friends = friend.friends = nil;

  one.friends = [NSSet setWithObject:@[ one ]];
  copy = copy_via_archive(one);
  CHECK([copy.friends containsObject:@[ one ]]);
  one.friends = copy.friends = nil;
}

static void test_keys_that_become_equal_are_rejected(void) {
  Member *one = create_member(HashedMember.class, @"one"), *two = create_member(HashedMember.class, @"two");
  NSDictionary *dictionary = @{one : @1, two : @2};
  two.name = @"one";
  CHECK_RAISES(NSInvalidUnarchiveOperationException, "only 1 of the dictionary's 2 keys", copy_via_archive(dictionary));
}

static void test_rejected_archive_frees_cycles(void) {
  Member *one = create_member(Member.class, @"one"), *two = create_member(Member.class, @"two");
  one.extra = two, two.extra = one, one.group = @[ one, two ];
  NSData *data = archive_object(@[ one, create_member(Member.class, @"invalid") ]);
  one.extra = one.group = nil;
  for (int round = 0; round < 2; round++) {
    copies_mutably = !round;
    CHECK_ERROR("rejected", [NSKeyedUnarchiver unarchiveTopLevelObjectWithData:data error:&error]);
  }
}

int main(void) {
  void (*tests[])(void) = {test_member_receives_complete_collection, test_hashed_member_receives_placeholder,
    test_collection_is_rehashed_after_member_is_decoded, test_keys_that_become_equal_are_rejected, test_rejected_archive_frees_cycles};
  for (size_t index = 0; index < sizeof tests / sizeof *tests; index++) {
    @autoreleasepool {
      tests[index]();
    }
    CHECK_EQ(live_member_count, 0);
  }
}
