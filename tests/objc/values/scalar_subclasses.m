// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
// Subclasses of strings, data and numbers that implement only the primitive methods work with every
// inherited method, and as arguments.
#include "values.h"

static NSMutableSet *shared_set;
static long read_count;

// The first `limit` lowercase letters, repeated after z.
@interface Alphabet : NSString
@property NSUInteger limit;
@property BOOL isBroken;
@end

@implementation Alphabet
- (NSUInteger)length {
  return _limit;
}
- (unichar)characterAtIndex:(NSUInteger)index {
  // This would deadlock under the set's lock.
  [shared_set removeObject:@0];
  read_count++;
  if (_isBroken)
    [NSException raise:@"BrokenAlphabet" format:@"no letters"];
  return 'a' + index % 26;
}
@end

static Alphabet *create_alphabet(NSUInteger limit) {
  Alphabet *alphabet = [Alphabet new];
  alphabet.limit = limit;
  return alphabet;
}

@interface WrappedString : NSString {
  NSString *backing;
}
@end

@implementation WrappedString
- (instancetype)initWithCharacters:(const unichar *)characters length:(NSUInteger)length {
  if ((self = [super init]))
    backing = [NSString stringWithCharacters:characters length:length];
  return self;
}
- (NSUInteger)length {
  return backing.length;
}
- (unichar)characterAtIndex:(NSUInteger)index {
  return [backing characterAtIndex:index];
}
- (void)getCharacters:(unichar *)buffer range:(NSRange)range {
  [backing getCharacters:buffer range:range];
}
@end

@interface WrappedMutableString : NSMutableString {
  NSMutableString *backing;
}
@end

@implementation WrappedMutableString
- (instancetype)init {
  if ((self = [super init]))
    backing = [NSMutableString string];
  return self;
}
- (NSUInteger)length {
  return backing.length;
}
- (unichar)characterAtIndex:(NSUInteger)index {
  return [backing characterAtIndex:index];
}
- (void)replaceCharactersInRange:(NSRange)range withString:(NSString *)string {
  [backing replaceCharactersInRange:range withString:string];
}
@end

@interface ConstantData : NSData
@end

@implementation ConstantData
- (NSUInteger)length {
  return 5;
}
- (const void *)bytes {
  return "[1,2]";
}
@end

@interface InlineData : NSMutableData {
  char buffer[32];
  NSUInteger used_length;
}
@end

@implementation InlineData
- (NSUInteger)length {
  return used_length;
}
- (void)setLength:(NSUInteger)length {
  CHECK(length <= sizeof buffer);
  memset(buffer + length, 0, sizeof buffer - length);
  used_length = length;
}
- (const void *)bytes {
  return buffer;
}
- (void *)mutableBytes {
  return buffer;
}
@end

@interface Dozen : NSNumber
@end

@implementation Dozen
- (const char *)objCType {
  return @encode(short);
}
- (void)getValue:(void *)value {
  *(short *)value = 12;
}
@end

@interface Half : NSNumber
@end

@implementation Half
- (const char *)objCType {
  return @encode(double);
}
- (double)doubleValue {
  return 0.5;
}
@end

@interface IncompleteNumber : NSNumber
@end

@implementation IncompleteNumber
- (const char *)objCType {
  return @encode(int);
}
@end

@interface LabelledNumber : NSNumber
@end

@implementation LabelledNumber
@end

static NSData *encode_text(NSString *text) { return [text dataUsingEncoding:NSUTF8StringEncoding]; }

static void check_equivalent(id actual, id expected) {
  CHECK_EQUAL(actual, expected);
  CHECK_EQUAL(expected, actual);
  CHECK_EQUAL(@[ actual ], @[ expected ]);
  CHECK_EQUAL([actual copy], expected);
  CHECK_EQUAL([actual description], [expected description]);
  CHECK_EQUAL(@{actual : @1}[expected], @1);
  CHECK_EQUAL(@{expected : @1}[actual], @1);
  CHECK_EQUAL([NSKeyedUnarchiver unarchiveObjectWithData:[NSKeyedArchiver archivedDataWithRootObject:actual]], expected);
}

static void test_string_methods_use_primitives(void) {
  NSString *letters = create_alphabet(3);
  check_equivalent(letters, @"abc");
  check_equivalent(create_alphabet(12), @"abcdefghijkl");
  CHECK_STR(letters.UTF8String, "abc");
  CHECK_TEXT(([NSString stringWithFormat:@"%@-%@", letters.uppercaseString, letters]), "ABC-abc");
  CHECK_TEXT([@"xabcx" stringByReplacingOccurrencesOfString:letters withString:create_alphabet(1)], "xax");
  CHECK([letters hasSuffix:@"bc"] && [letters compare:@"abd"] == NSOrderedAscending);
  unichar buffer[2];
  [letters getCharacters:buffer range:NSMakeRange(1, 2)];
  CHECK(buffer[0] == 'b' && buffer[1] == 'c');
  check_equivalent([WrappedString stringWithFormat:@"é%d", 1], @"é1");
  CHECK_RAISES(NSInvalidArgumentException, "Alphabet has no character storage", [Alphabet stringWithString:@"a"]);

  read_count = 0;
  CHECK_TEXT([create_alphabet(1000) substringWithRange:NSMakeRange(26, 2)], "ab");
  CHECK_EQ(read_count, 2);

  Alphabet *broken = create_alphabet(1);
  broken.isBroken = YES;
  CHECK_RAISES(@"BrokenAlphabet", "no letters", [@"a" stringByAppendingString:broken]);
}

static void do_nothing(long unused) {}

static void test_set_member_primitives_run_outside_lock(void) {
  // Locks are skipped until a second thread has started.
  join_thread(spawn_thread(do_nothing, 0));
  NSMutableSet *set = [NSMutableSet setWithObject:create_alphabet(3)];
  shared_set = set;
  CHECK([set containsObject:@"abc"] && [[set member:@"abc"] isKindOfClass:Alphabet.class]);
  shared_set = nil;
  [set removeObject:@"abc"];
  CHECK_EQ(set.count, 0);
}

static void test_string_mutations_use_primitives(void) {
  NSMutableString *text = [WrappedMutableString stringWithString:@"é"];
  [text appendString:text];
  [text appendFormat:@"%d", 12];
  [text insertString:create_alphabet(2) atIndex:1];
  [text deleteCharactersInRange:NSMakeRange(5, 1)];
  CHECK_EQ([text replaceOccurrencesOfString:@"é" withString:@"--" options:0 range:NSMakeRange(1, 4)], 1);
  check_equivalent(text, @"éab--1");
  [text setString:@"new"];
  check_equivalent(text, [[WrappedMutableString alloc] initWithUTF8String:"new"]);
}

static void test_data_methods_use_primitives(void) {
  NSData *data = [ConstantData data];
  check_equivalent(data, encode_text(@"[1,2]"));
  CHECK_EQUAL([data subdataWithRange:NSMakeRange(1, 3)], encode_text(@"1,2"));
  CHECK_EQUAL([NSJSONSerialization JSONObjectWithData:data options:0 error:NULL], @[ @1, @2 ]);
  CHECK_TEXT([[NSString alloc] initWithData:data encoding:NSUTF8StringEncoding], "[1,2]");

  NSMutableData *buffer = [InlineData dataWithBytes:"ab" length:2];
  [buffer appendData:data];
  [buffer appendBytes:buffer.bytes length:2];
  [buffer replaceBytesInRange:NSMakeRange(2, 5) withBytes:"-" length:1];
  [buffer replaceBytesInRange:NSMakeRange(0, 1) withBytes:"xyz" length:3];
  [buffer replaceBytesInRange:NSMakeRange(6, 2) withBytes:"cd"];
  [buffer increaseLengthBy:1];
  check_equivalent(buffer, encode_text(@"xyzb-acd\0"));
  [buffer setData:data];
  CHECK_EQUAL(buffer, data);
}

static void test_number_methods_use_primitives(void) {
  check_equivalent([Dozen new], @12);
  check_equivalent([Half new], @0.5);
  check_equivalent([LabelledNumber numberWithInt:7], @7);
  CHECK([Dozen new].doubleValue == 12 && [Half new].boolValue && [Half new].intValue == 0);
  CHECK_EQ([@1 compare:[Dozen new]], NSOrderedAscending);
  CHECK_EQUAL([NSJSONSerialization dataWithJSONObject:@[ [Half new] ] options:0 error:NULL], encode_text(@"[0.5]"));
  CHECK_RAISES(NSInvalidArgumentException, "override -getValue:", (void)[IncompleteNumber new].intValue);
  CHECK_RAISES(NSInvalidArgumentException, "own initializer", [Dozen numberWithInt:1]);
}

int main(void) {
  @autoreleasepool {
    test_string_methods_use_primitives();
    test_set_member_primitives_run_outside_lock();
    test_string_mutations_use_primitives();
    test_data_methods_use_primitives();
    test_number_methods_use_primitives();
  }
}
