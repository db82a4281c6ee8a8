// Model fields whose type is not a plain number or object: each round-trips, or is an error.
// test: foundation
// test: arc
#include "serialization_support.h"

typedef struct { unsigned low : 3; int high : 11; } Bits;
typedef struct __attribute__((packed)) { char tag; int amount; } Packed;
typedef union { int integer; float ratio; } Variant;
typedef enum { WideValue = 5L << 40 } Wide;

@interface Assorted : HSModel {
@public
  Wide direct;
  __int128 huge;
}
@property SEL action;
@property Class kind;
@property Bits bits;
@property Packed packed;
@property Variant variant;
@property Wide wide;
@property(nonatomic) long double precise;
@property(nonatomic) NSRange derived;
@property NSNumber *boxed;
@property NSString *text;
@end

static NSRange derived_range;

@implementation Assorted
+ (NSDictionary *)hs_classes { return @{@"kind" : HSModel.class}; }
- (NSRange)derived { return derived_range; }
- (void)setDerived:(NSRange)range { derived_range = range; }
@end

@interface Unsupported : HSModel {
@public
  struct { const char *start; long length; } slice;
}
@property void *context;
@property(copy) void (^callback)(void);
@property(weak) NSString *label;
@property uint8_t level;
@end

@implementation Unsupported
@end

@interface Flags : HSModel {
@public
  unsigned first : 3, second : 9;
  int third : 5;
  double separator;
  unsigned lone : 2;
}
@property signed char after;
@end

@implementation Flags
@end

@interface OtherFlags : HSModel {
  unsigned first : 3, renamed : 9;
}
@end

@implementation OtherFlags
@end

static id copy_via_json(NSObject *model) { return [model.class hs_modelWithJSON:[model hs_JSONDataWithError:NULL] error:NULL]; }

static void test_c_types_round_trip(void) {
  Assorted *model = [Assorted new];
  model->direct = model.wide = WideValue, model->huge = (__int128)3 << 100;
  model.action = @selector(setWide:), model.kind = Flags.class, model.precise = 1 + 0x1p-60L;
  model.bits = (Bits){5, -1000}, model.packed = (Packed){1, 70000}, model.variant = (Variant){.ratio = 0.5};
  model.derived = NSMakeRange(2, 3);
  NSData *json = [model hs_JSONDataWithError:NULL], *archive = archive_object(model);
  CHECK(strstr(decode_utf8(json).UTF8String, "\"action\":\"setWide:\",\"kind\":\"Flags\",\"bits\":[5,-1000]"));
  for (int is_json = 0; is_json < 2; is_json++) {
    derived_range.length = 0;
    Assorted *copy = is_json ? [Assorted hs_modelWithJSON:json error:NULL] : unarchive_securely(Assorted.class, archive, NULL);
    CHECK(copy->direct == WideValue && copy.wide == WideValue && copy->huge == model->huge);
    CHECK(sel_isEqual(copy.action, model.action) && copy.kind == Flags.class && copy.precise == model.precise);
    CHECK(copy.bits.low == 5 && copy.bits.high == -1000 && copy.packed.amount == 70000 && copy.variant.ratio == 0.5);
    CHECK_EQ(derived_range.length, 3);
  }
  CHECK_ERROR("bits[0]: expected an integer from 0 to 7", [Assorted hs_modelWithJSON:JSON({"bits": [8, 0]}) error:&error]);
  CHECK_ERROR("kind: expected the name of HSModel or", [Assorted hs_modelWithJSON:JSON({"kind": "NSThread"}) error:&error]);
}

static void test_large_integers_are_exact_or_rejected(void) {
  Assorted *model = [Assorted hs_modelWithJSON:JSON({"skipped": [1e30, 2], "text": 36893488147419103233}) error:NULL];
  CHECK_OBJECT(model.text, @"36893488147419103233");
  CHECK_ERROR("boxed: the integer", [Assorted hs_modelWithJSON:JSON({"boxed": 36893488147419103233}) error:&error]);
  CHECK_ERROR("boxed: the integer", [Assorted hs_modelWithJSON:JSON({"boxed": "36893488147419103233"}) error:&error]);
}

static void check_unserializable(const char *message, NSObject *model) {
  CHECK_ERROR(message, [model hs_JSONDataWithError:&error]);
  CHECK_ERROR(message, [NSKeyedArchiver archivedDataWithRootObject:model requiringSecureCoding:YES error:&error]);
  CHECK([model.description containsString:@"context = ?;"]);
}

static void test_unserializable_values_are_errors(void) {
  Unsupported *model = [Unsupported new];
  CHECK_OBJECT([copy_via_archive(model) hs_JSONObjectWithError:NULL], @{@"level" : @NO});
  model.callback = ^{};
  check_unserializable("callback: cannot serialize", model);
  model.context = &derived_range;
  check_unserializable("context: cannot serialize", model);
  model->slice.length = 1;
  check_unserializable("slice: cannot serialize", model);

  model = [Unsupported new];
  model.level = 2;
  CHECK_ERROR("level: expected YES or NO, found 2", [model hs_JSONDataWithError:&error]);
  CHECK_EQ([(Unsupported *)copy_via_archive(model) level], 2);
  model.label = @"a string that nothing owns";
  CHECK_ERROR("label: cannot serialize a weak", [model hs_JSONDataWithError:&error]);
  CHECK_ERROR("label: cannot serialize a weak", [Unsupported hs_modelWithJSON:JSON({"label": "x"}) error:&error]);
}

static void test_bit_field_ivars_round_trip_or_fail(void) {
  Flags *flags = [Flags new];
  flags->lone = 1, flags.after = 7;
  CHECK_OBJECT([copy_via_json(flags) hs_JSONObjectWithError:NULL], @{@"separator" : @0, @"lone" : @1, @"after" : @7});
  CHECK_ERROR("lone: expected 0 or 1", [Flags hs_modelWithJSON:JSON({"lone": 4}) error:&error]);

  flags->first = 6, flags->second = 300, flags->third = -9, flags->lone = 3;
  Flags *copy = copy_via_archive(flags);
  CHECK(copy->first == 6 && copy->second == 300 && copy->third == -9 && copy->lone == 3 && copy.after == 7);
  CHECK_ERROR("first: cannot serialize a bit-field", [flags hs_JSONDataWithError:&error]);

  NSKeyedUnarchiver *reader = [[NSKeyedUnarchiver alloc] initForReadingWithData:archive_object(flags)];
  [reader setClass:OtherFlags.class forClassName:@"Flags"];
  CHECK_RAISES(NSInvalidUnarchiveOperationException, "root.first: the archive has the bit-fields", [reader decodeObjectForKey:@"root"]);
}

static long getter_call_count;

@interface Ring : NSObject
@property(nonatomic) Ring *next;
@end

@implementation Ring
- (Ring *)next { return getter_call_count++, _next; }
@end

static void test_cycle_is_detected_within_three_passes(void) {
  Ring *first = [Ring new], *last = first;
  for (int index = 1; index < 5; index++) last = last.next = [Ring new];
  last.next = first, getter_call_count = 0;
  CHECK_ERROR("contains itself", [first hs_JSONDataWithError:&error]);
  CHECK(getter_call_count <= 15);
  last.next = nil;
}

int main(void) {
  @autoreleasepool {
    test_c_types_round_trip();
    test_large_integers_are_exact_or_rejected();
    test_unserializable_values_are_errors();
    test_bit_field_ivars_round_trip_or_fail();
    test_cycle_is_detected_within_three_passes();
  }
}
