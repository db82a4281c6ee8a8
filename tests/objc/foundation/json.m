// NSJSONSerialization.
// test: foundation
// test: arc
// test: flags -Wno-objc-circular-container
#include "serialization_support.h"

static id parse_json_data(NSData *data, NSError **error) {
  return [NSJSONSerialization JSONObjectWithData:data options:0 error:error];
}

static id parse_json_string(NSString *text, NSError **error) { return parse_json_data(encode_utf8(text), error); }

static NSString *serialize_json(id value, NSJSONWritingOptions options, NSError **error) {
  NSData *data = [NSJSONSerialization dataWithJSONObject:value options:options error:error];
  return data ? decode_utf8(data) : nil;
}

static void test_json_values_round_trip(void) {
  NSString *json = @"[null,true,false,-0.0,0.1,1e-300,9007199254740993,-9223372036854775808,"
                    "18446744073709551615,\"你好\\n\\u0000\\\"\",{\"\":[]}]";
  NSArray *array = parse_json_string(json, NULL);
  CHECK(array[0] == NSNull.null && [array[6] longLongValue] == 9007199254740993);
  CHECK_OBJECT(serialize_json(array, 0, NULL), json);
  CHECK_OBJECT(parse_json_string(@"[\"\\ud83c\\udf0d\\/\"]", NULL), @[ @"🌍/" ]);
  CHECK_OBJECT(parse_json_string(JSON({"a": 1, "a": 2}), NULL), @{@"a" : @2});
}

static void test_parse_accepts_bom_crlf_and_utf16(void) {
  CHECK_OBJECT(parse_json_string(@"\uFEFF{\r\n\t\"é\": 1\r\n}\r\n", NULL), @{@"é" : @1});
  CHECK_OBJECT(parse_json_data([NSData dataWithBytes:"\xff\xfe[\0007\0]\0" length:8], NULL), @[ @7 ]);
}

static void test_parse_detects_encoding_without_bom(void) {
  const unichar text[] = {'[', '"', 0x4e2d, '"', ']'};
  for (int width = 2; width <= 4; width += 2)
    for (int is_big_endian = 0; is_big_endian < 2; is_big_endian++)
      for (int has_bom = 0; has_bom < 2; has_bom++) {
        NSMutableData *data = [NSMutableData data];
        for (int index = -has_bom; index < 5; index++)
          for (int byte = 0; byte < width; byte++) {
            uint8_t value = (index < 0 ? 0xfeffu : text[index]) >> 8 * (is_big_endian ? width - 1 - byte : byte);
            [data appendBytes:&value length:1];
          }
        CHECK_OBJECT(parse_json_data(data, NULL), @[ @"中" ]);
      }
  CHECK_ERROR("not valid UTF-32LE", parse_json_data([NSData dataWithBytes:"[\0\0\0]" length:5], &error));
}

static void test_numbers_are_exact_or_rejected(void) {
  CHECK_OBJECT(serialize_json(@[ @1.0, @-2.f, @0.5, @1e20 ], 0, NULL), @"[1,-2,0.5,1e+20]");
  CHECK_OBJECT(serialize_json(parse_json_string(@"[\"-0\\\"1\", -0, 7, -0.0, -0]", NULL), 0, NULL), @"[\"-0\\\"1\",0,7,-0.0,0]");
  CHECK_OBJECT(parse_json_string(@"[18446744073709551616, 1230000000000000000000000]", NULL), @[ @0x1p64, @1.23e24 ]);
  CHECK_ERROR("[2]: the integer 18446744073709551617 fits neither", parse_json_string(@"[1e30, 5, 18446744073709551617]", &error));
  CHECK_ERROR("the integer -9223372036854775809", parse_json_string(@"[-9223372036854775809]", &error));
}

static void test_validation_visits_shared_collection_once(void) {
  id shared = @[];
  for (int level = 1; level < 512; level++) shared = @[ shared, shared ];
  CHECK([NSJSONSerialization isValidJSONObject:shared]);
  CHECK(![NSJSONSerialization isValidJSONObject:(@[ shared[0], shared ])]);
  for (id invalid in @[ @[ @(NAN) ], @{@1 : @2}, @[ [NSSet set] ], @[ [@"🌍" substringToIndex:1] ], @7 ])
    CHECK(![NSJSONSerialization isValidJSONObject:invalid]);
}

static void test_options_control_parsing_and_output(void) {
  NSData *data = encode_utf8(JSON({"b": ["x"], "a": {}}));
  NSJSONReadingOptions mutable = NSJSONReadingMutableContainers | NSJSONReadingMutableLeaves;
  NSMutableDictionary *value = [NSJSONSerialization JSONObjectWithData:data options:mutable error:NULL];
  [value[@"b"][0] appendString:@"y"];
  [value[@"b"] addObject:@1];
  value[@"a"] = @2;
  CHECK_OBJECT(serialize_json(value, NSJSONWritingSortedKeys | NSJSONWritingPrettyPrinted, NULL),
               @"{\n  \"a\" : 2,\n  \"b\" : [\n    \"xy\",\n    1\n  ]\n}");
  CHECK(![parse_json_data(data, NULL) isKindOfClass:NSMutableDictionary.class]);

  CHECK_OBJECT([NSJSONSerialization JSONObjectWithData:encode_utf8(@"7") options:NSJSONReadingAllowFragments error:NULL], @7);
  CHECK_OBJECT(serialize_json(@7, NSJSONWritingFragmentsAllowed, NULL), @"7");
  CHECK_ERROR("fragments are not allowed", parse_json_string(@"7", &error));
}

static void test_parse_rejects_invalid_json(void) {
  CHECK_ERROR("a[1].b: the JSON is malformed: expected value at line 2 column 7", parse_json_string(@"{\"a\": [0,\n{\"b\": ?}]}", &error));
  CHECK_ERROR("trailing characters", parse_json_string(@"{} {}", &error));
  CHECK_ERROR("number out of range", parse_json_string(@"[1e999]", &error));
  CHECK_ERROR("not valid UTF-8", parse_json_data([NSData dataWithBytes:"[\"\xff\"]" length:5], &error));
  CHECK_ERROR("expected data, found nil", parse_json_data(nil, &error));
  NSString *complete = JSON({"a": [10, "text", {"b": null}], "c": true});
  for (NSUInteger length = 0; length < complete.length; length++)
    CHECK_ERROR("truncated", parse_json_string([complete substringToIndex:length], &error));

  CHECK(parse_json_string([repeat_string(@"[", 512) stringByAppendingString:repeat_string(@"]", 512)], NULL));
  CHECK_ERROR("nesting exceeds 512 levels", parse_json_string(repeat_string(@"[{\"a\":", 20000), &error));
}

static void test_serialize_rejects_invalid_objects(void) {
  CHECK_ERROR("a[0]: expected a finite number", serialize_json(@{@"a" : @[ @(NAN) ]}, 0, &error));
  CHECK_ERROR("[0]: expected a string key", serialize_json(@[ @{@1 : @2} ], 0, &error));
  CHECK_ERROR("found an instance of NSObject", serialize_json(@[ [NSObject new] ], 0, &error));
  CHECK_ERROR("unpaired surrogate", serialize_json(@[ [@"🌍" substringToIndex:1] ], 0, &error));
  NSMutableArray *cycle = [NSMutableArray array];
  [cycle addObject:cycle];
  CHECK_ERROR("nesting exceeds 512 levels", serialize_json(cycle, 0, &error));
  CHECK(![NSJSONSerialization isValidJSONObject:cycle]);
  [cycle removeAllObjects];
  CHECK([NSJSONSerialization isValidJSONObject:cycle]);
}

int main(void) {
  @autoreleasepool {
    test_json_values_round_trip();
    test_parse_accepts_bom_crlf_and_utf16();
    test_parse_detects_encoding_without_bom();
    test_numbers_are_exact_or_rejected();
    test_validation_visits_shared_collection_once();
    test_options_control_parsing_and_output();
    test_parse_rejects_invalid_json();
    test_serialize_rejects_invalid_objects();
  }
}
