// Models, to and from JSON and dictionaries.
// test: foundation
// test: arc
#include "serialization_support.h"

static long pets;

@interface Pet : HSModel
@property(copy) NSString *name;
@property uint8_t legs;
@property(weak) id owner;
@end

@implementation Pet
+ (NSDictionary *)hs_classes { return @{@"legs" : NSNumber.class}; }
+ (BOOL)hs_rejectsUnknownKeys { return YES; }
- (instancetype)init { return pets++, _legs = 4, [super init]; }
- (void)dealloc { pets--; }
@end

@interface Person : HSModel {
@public
  double _height;
  unsigned _low : 3, _high : 3;
}
@property long uid;
@property(copy) NSString *name;
@property(nonatomic) short age;
@property(getter=isActive) BOOL active;
@property(readonly) NSNumber *score;
@property(readonly) int computed;
@property Pet *favourite;
@property(copy) NSArray<Pet *> *pets;
@property NSMutableDictionary<NSString *, Pet *> *rooms;
@property NSSet<NSString *> *tags;
@property NSMutableString *notes;
@property NSData *photo;
@property NSRange span;
@property id extra;
@property(copy) void (^callback)(void);
@property(copy) NSString *password;
@end

@implementation Person
+ (NSDictionary *)hs_keys { return @{@"uid" : @"id"}; }
+ (NSDictionary *)hs_classes { return @{@"pets" : Pet.class, @"rooms" : @"Pet", @"tags" : NSString.class}; }
+ (NSArray *)hs_ignoredNames { return @[ @"password" ]; }
- (int)computed { return 1; }
- (void)setAge:(short)age {
  if (age < 0)
    [NSException raise:NSRangeException format:@"nobody is %d", age];
  _age = age;
}
@end

@interface Student : Person
@property float grade;
@property Student *partner;
@end

@implementation Student
+ (NSDictionary *)hs_keys { return @{@"grade" : @"gpa"}; }
@end

@interface Muddle : NSObject
@end
@implementation Muddle
+ (NSDictionary *)hs_keys { return @{@"absent" : @"key"}; }
@end

static id parse_json(NSString *json) {
  return [NSJSONSerialization JSONObjectWithData:encode_utf8(json) options:0 error:NULL];
}

// The JSON text and the equivalent dictionary must be rejected with the same error.
#define CHECK_INVALID(text, ...)                                                                   \
  do {                                                                                             \
    CHECK_ERROR(text, [Student hs_modelWithJSON:JSON(__VA_ARGS__) error:&error]);                  \
    CHECK_ERROR(text, [Student hs_modelWithDictionary:parse_json(JSON(__VA_ARGS__)) error:&error]); \
  } while (0)

static void test_all_field_types_round_trip(void) {
  NSString *json = JSON({"gpa": "0.1", "id": 9007199254740993, "name": 42, "age": "18", "active": "true",
    "height": 1.5, "score": "7", "favourite": {"name": "旺财", "legs": null}, "pets": [{"legs": 1.0}, null],
    "rooms": {"hall": {}}, "tags": [5], "notes": "n", "photo": "AAE=", "span": [2, 3], "extra": {"a": [1]},
    "password": "secret", "computed": 9, "owner": 1, "unheard": {"of": []}, "partner": null});
  id expected = parse_json(JSON({"height": 1.5, "id": 9007199254740993, "name": "42", "age": 18, "active": true,
    "score": 7, "favourite": {"name": "旺财", "legs": 4}, "pets": [{"legs": 1}, null], "rooms": {"hall": {"legs": 4}},
    "tags": ["5"], "notes": "n", "photo": "AAE=", "span": [2, 3], "extra": {"a": [1]}, "gpa": 0.1}));
  Student *from_text = [Student hs_modelWithJSON:encode_utf8(json) error:NULL];
  Student *from_objects = [Student hs_modelsWithArray:@[ parse_json(json) ] error:NULL][0];
  for (Student *student in @[ from_text, from_objects ]) {
    CHECK(student.uid == 9007199254740993 && student.age == 18 && student.active && student.grade == 0.1f);
    CHECK(student->_height == 1.5 && student.span.length == 3 && !student.password && !student.partner);
    CHECK([student.rooms isKindOfClass:NSMutableDictionary.class] && [student.notes isKindOfClass:NSMutableString.class]);
    CHECK_OBJECT(student.tags, [NSSet setWithObject:@"5"]);
    student.favourite.owner = student;
    NSString *written = decode_utf8([student hs_JSONDataWithError:NULL]);
    CHECK_OBJECT(parse_json(written), expected);
    CHECK(strstr(written.UTF8String, "\"active\":true") && strstr(written.UTF8String, "{\"legs\":1}"));
  }
}

static void test_decode_rejects_invalid_input(void) {
  CHECK_INVALID("age: expected an integer from -32768 to 32767, found the number 40000", {"age": 40000});
  CHECK_INVALID("age: expected an integer from -32768 to 32767, found the number 1.5", {"age": 1.5});
  CHECK_INVALID("id: expected an integer", {"id": 9223372036854775808});
  CHECK_INVALID("id: expected an integer", {"id": "1e17"});
  CHECK_INVALID("gpa: expected a number in the range of float", {"gpa": 1e40});
  CHECK_INVALID("name: expected a string, found an array", {"name": []});
  CHECK_INVALID("name: expected a string", {"name": 1.2345678901234568e23});
  CHECK_INVALID("partner.pets[1].legs: expected an integer from 0 to 255", {"partner": {"pets": [{}, {"legs": -1}]}});
  CHECK_INVALID("rooms.hall: expected a Pet, found the string \"cat\"", {"favourite": {}, "rooms": {"hall": "cat"}});
  CHECK_INVALID("pets: expected an array, found a dictionary", {"pets": {}});
  CHECK_INVALID("favourite.wings: Pet has no such key", {"favourite": {"wings": 2}});
  CHECK_INVALID("span: expected an array of 2 numbers", {"span": [1]});
  CHECK_INVALID("photo: expected data, or a string in Base64", {"photo": "?"});
  CHECK_INVALID("low: expected nothing", {"low": 1});
  CHECK_INVALID("age: NSRangeException: nobody is -1", {"age": -1});
  CHECK_INVALID("expected a Student, found an array", []);
  CHECK_ERROR("expected a Student, found null", [Student hs_modelWithJSON:@"null" error:&error]);
  CHECK_ERROR("[1].name: the JSON is truncated", [Pet hs_modelsWithJSON:@"[{}, {\"name\": \"R" error:&error]);
  CHECK_ERROR("nesting exceeds 512", [Student hs_modelWithJSON:repeat_string(@"{\"partner\":", 600) error:&error]);
  CHECK_ERROR("Muddle names \"absent\"", [Muddle hs_modelWithJSON:@"{}" error:&error]);
  CHECK_ERROR("NSString is not a model", [NSString hs_modelWithJSON:@"{}" error:&error]);
}

static void test_encode_rejects_cycle(void) {
  Student *student = [Student new];
  student.partner = student;
  CHECK_ERROR("partner.partner", [student hs_JSONObjectWithError:&error]);
  NSString *line = [NSString stringWithFormat:@"\n    partner = <Student: %p>;\n}", student];
  CHECK([student.description hasSuffix:line]);
  student.partner = nil;
}

static void test_property_added_at_run_time_is_coded(void) {
  static int stored;
  objc_property_attribute_t type = {"T", "i"};
  class_addProperty(Pet.class, "tail", &type, 1);
  class_addMethod(Pet.class, @selector(tail), imp_implementationWithBlock(^(id self) { return stored; }), "i@:");
  class_addMethod(Pet.class, @selector(setTail:), imp_implementationWithBlock(^(id self, int tail) { stored = tail; }), "v@:i");
  CHECK_OBJECT([[Pet hs_modelWithJSON:JSON({"tail": -3}) error:NULL] hs_JSONObjectWithError:NULL], @{@"legs" : @4, @"tail" : @-3});
}

// Its -class returns a class whose ivars it lacks, as a proxy's may.
@interface ClassOverriding : NSObject
@property int own;
@end

@implementation ClassOverriding
- (Class)class { return Student.class; }
@end

static void test_encode_ignores_class_override(void) { CHECK_OBJECT([[ClassOverriding new] hs_JSONObjectWithError:NULL], @{@"own" : @0}); }

int main(void) {
  @autoreleasepool {
    test_all_field_types_round_trip();
    test_decode_rejects_invalid_input();
    test_encode_rejects_cycle();
    test_encode_ignores_class_override();
    test_property_added_at_run_time_is_coded();
  }
  CHECK_EQ(pets, 0);
}
