// test: foundation
// Strings behave identically in every representation: tagged, constant, heap-allocated and mutable.
#include "values.h"

#define CHECK_RANGE(range, location, length) CHECK(NSEqualRanges(range, NSMakeRange(location, length)))

static void test_string_representations_are_equal(NSString *literal, const char *utf8, NSUInteger length) {
  NSMutableString *widened = [NSMutableString stringWithString:@"é"];
  [widened appendString:literal];
  [widened deleteCharactersInRange:NSMakeRange(0, 1)];
  for (NSString *string in @[ literal, @(utf8), widened, [[widened copy] autorelease] ]) {
    CHECK([string isKindOfClass:[NSString class]]);
    CHECK_EQ(string.length, length);
    CHECK_STR(string.UTF8String, utf8);
    CHECK_EQUAL(string, literal);
    CHECK_EQUAL(literal, string);
    CHECK_EQUAL(@{literal : @1}[string], @1);
    CHECK(![string isEqual:[literal stringByAppendingString:@" "]] && ![string isEqual:@1]);
    CHECK_EQUAL([[[[string class] alloc] initWithString:literal] autorelease], literal);
  }
}

static void test_search_returns_utf16_ranges(void) {
  NSString *text = @"Ünï🌍 ünï";
  CHECK_EQ([text characterAtIndex:3], 0xd83c);
  CHECK_RANGE([text rangeOfString:@"🌍"], 3, 2);
  CHECK_RANGE([text rangeOfString:@"n" options:NSBackwardsSearch], 7, 1);
  CHECK_RANGE([text rangeOfString:@"ü" options:NSCaseInsensitiveSearch], 0, 1);
  CHECK_RANGE([text rangeOfString:@"n" options:0 range:NSMakeRange(2, 7)], 7, 1);
  CHECK_EQ([text rangeOfString:@"x"].location, NSNotFound);
  CHECK_EQ([@"abc" rangeOfString:@"é"].location, NSNotFound);
  // The needle's bytes also occur misaligned, across two UTF-16 code units.
  CHECK_RANGE([@"\u4e00\u5b57\u574e" rangeOfString:@"\u574e"], 2, 1);
  CHECK_RANGE([@"\u574e\u4e00\u5b57" rangeOfString:@"\u574e" options:NSBackwardsSearch], 0, 1);
  CHECK([@"setName:" hasPrefix:@"set"] && [@"setName:" hasSuffix:@":"] && ![@"se" hasPrefix:@"set"]);
  CHECK([text containsString:@" "] && ![text containsString:@""]);

  CHECK_EQ([@"apple" compare:@"banana"], NSOrderedAscending);
  CHECK_EQ([@"é" compare:@"a"], NSOrderedDescending);
  CHECK_EQ([@"ÉCOLE" caseInsensitiveCompare:@"école"], NSOrderedSame);
  CHECK_EQ([@"v1.10" compare:@"v1.9" options:NSNumericSearch], NSOrderedDescending);
}

static void test_canonically_equivalent_strings_compare_equal(void) {
  NSString *composed = @"caf\u00e9", *decomposed = @"cafe\u0301";
  CHECK_EQ([composed compare:decomposed], NSOrderedSame);
  CHECK_EQ([composed compare:decomposed options:NSLiteralSearch], NSOrderedDescending);
  CHECK(![composed isEqual:decomposed]);
  CHECK_EQ([@"\u00e9a" compare:@"e\u0301b"], NSOrderedAscending);
  CHECK_EQ([@"q\u0307\u0323" compare:@"q\u0323\u0307"], NSOrderedSame);
  CHECK_EQ([@"\ud55c" compare:@"\u1112\u1161\u11ab"], NSOrderedSame);
  CHECK_EQ([@"CAF\u00c9" caseInsensitiveCompare:decomposed], NSOrderedSame);
  CHECK_EQ([@"Ma\u00dfe" caseInsensitiveCompare:@"MASSE"], NSOrderedSame);
  CHECK_EQ([@"\u00e910" compare:@"e\u03019" options:NSNumericSearch], NSOrderedDescending);
  CHECK_EQ([[@"🌍" substringToIndex:1] compare:[@"🌍" substringFromIndex:1]], NSOrderedAscending);
  CHECK_EQ([@"\u00c9a" localizedCaseInsensitiveCompare:@"eb"], NSOrderedAscending);
  CHECK_EQ([@"\u00e9" localizedCaseInsensitiveCompare:@"E"], NSOrderedDescending);

  CHECK_RANGE([decomposed rangeOfString:@"f\u00e9"], 2, 3);
  CHECK_RANGE([composed rangeOfString:@"e\u0301" options:NSAnchoredSearch | NSBackwardsSearch], 3, 1);
  CHECK_RANGE([decomposed rangeOfString:@"e" options:NSLiteralSearch], 3, 1);
  CHECK_RANGE([@"0 \u212a" rangeOfString:@"K"], 2, 1);
  CHECK(![decomposed containsString:@"cafe"] && ![composed containsString:@"cafe"]);
  CHECK_TEXT([@"\u00e9 e e\u0301" stringByReplacingOccurrencesOfString:@"\u00e9" withString:@"E"], "E e E");
  for (int gap = 0; gap < 80; gap++) {
    NSString *padded = [NSString stringWithFormat:@"%*se\u0301e\u0301%*s", gap, "", gap, ""];
    CHECK_EQ([padded rangeOfString:@"e"].location, NSNotFound);
    CHECK_RANGE([padded rangeOfString:@"\u00e9"], gap, 2);
    CHECK_RANGE([padded rangeOfString:@"\u00e9" options:NSBackwardsSearch], gap + 2, 2);
  }
}

static void test_character_sets_follow_general_categories(void) {
  NSCharacterSet *digits = NSCharacterSet.decimalDigitCharacterSet;
  CHECK([digits characterIsMember:'7'] && [digits characterIsMember:u'७'] && ![digits characterIsMember:u'½']);
  CHECK([NSCharacterSet.letterCharacterSet characterIsMember:0x0308] && ![NSCharacterSet.letterCharacterSet characterIsMember:u'Ⅳ']);
  CHECK([NSCharacterSet.alphanumericCharacterSet characterIsMember:0x0308] && [NSCharacterSet.alphanumericCharacterSet characterIsMember:u'½']);
  CHECK([NSCharacterSet.uppercaseLetterCharacterSet characterIsMember:u'ǅ'] && ![NSCharacterSet.lowercaseLetterCharacterSet characterIsMember:u'ª']);
}

static void test_transformations_return_expected_strings(void) {
  NSString *key = @"nickName";
  CHECK_TEXT([[key substringToIndex:1].capitalizedString stringByAppendingString:[key substringFromIndex:1]], "NickName");
  CHECK_TEXT(@"hello wORLD élan".capitalizedString, "Hello World Élan");
  CHECK_TEXT(@"straße".uppercaseString, "STRASSE");
  CHECK_TEXT(@"ÀB".lowercaseString, "àb");
  CHECK_EQUAL([[@"🌍" substringToIndex:1] stringByAppendingString:[@"🌍" substringFromIndex:1]], @"🌍");

  CHECK_EQUAL([@",a,,é," componentsSeparatedByString:@","], @[ @"", @"a", @"", @"é", @"" ]);
  CHECK_EQUAL([@"" componentsSeparatedByString:@","], @[ @"" ]);
  CHECK_TEXT([@"@\"NSString\"" stringByReplacingOccurrencesOfString:@"\"" withString:@""], "@NSString");
  CHECK_TEXT([@"aaaaa" stringByReplacingOccurrencesOfString:@"aa" withString:@"é"], "ééa");
  CHECK_TEXT([@"name" stringByReplacingCharactersInRange:NSMakeRange(0, 1) withString:@"N"], "Name");
  CHECK_TEXT([@"ab" stringByPaddingToLength:6 withString:@".-" startingAtIndex:1], "ab-.-.");
  for (NSUInteger gap = 60; gap < 140; gap++) {
    NSString *padded = [NSString stringWithFormat:@"%*sÉa-éA%*s", (int)gap, "", (int)gap, ""];
    CHECK_RANGE([padded rangeOfString:@"éa" options:NSCaseInsensitiveSearch], gap, 2);
    CHECK_RANGE([padded rangeOfString:@"éa" options:NSCaseInsensitiveSearch | NSBackwardsSearch], gap + 3, 2);
  }
  CHECK_TEXT([@"abc" stringByPaddingToLength:2 withString:nil startingAtIndex:0], "ab");
  CHECK_TEXT([@"aaa aaa" stringByReplacingOccurrencesOfString:@"aa" withString:@"b" options:NSBackwardsSearch range:NSMakeRange(0, 7)], "ab ab");

  NSCharacterSet *blank = NSCharacterSet.whitespaceAndNewlineCharacterSet;
  NSCharacterSet *marks = [NSCharacterSet characterSetWithCharactersInString:@";,"];
  CHECK_TEXT([@" \t a b\r\n" stringByTrimmingCharactersInSet:blank], "a b");
  CHECK_TEXT([@"  " stringByTrimmingCharactersInSet:blank], "");
  CHECK_EQUAL([@"a,b;" componentsSeparatedByCharactersInSet:marks], @[ @"a", @"b", @"" ]);
  CHECK_RANGE([@"12x" rangeOfCharacterFromSet:NSCharacterSet.decimalDigitCharacterSet.invertedSet], 2, 1);

  CHECK_TEXT([@"/tmp/" stringByAppendingPathComponent:@"a.tar.gz"], "/tmp/a.tar.gz");
  CHECK_TEXT(@"/tmp/a.tar.gz".pathExtension, "gz");
  CHECK_TEXT(@"/tmp.d/a.m".stringByDeletingPathExtension, "/tmp.d/a");
  CHECK_TEXT(@"/tmp/a/".lastPathComponent, "a");
  CHECK_TEXT(@"/tmp".stringByDeletingLastPathComponent, "/");
}

static void test_fixed_point_format_matches_libc(void) {
  double values[] = {0.5, 1.5, 2.5, -0.125, -0.0, -0.001, 2.675, 1e22, 5e-324, 999.9999995};
  for (size_t index = 0; index < COUNT(values); index++)
    for (int precision = -1; precision < 20; precision++) {
      char expected[64];
      snprintf(expected, sizeof expected, "%*.*f", 2 - precision, precision, values[index]);
      CHECK_TEXT(([NSString stringWithFormat:@"%*.*f", 2 - precision, precision, values[index]]), expected);
    }
}

static void test_numeric_prefixes_are_parsed(void) {
  CHECK_EQ(@" -18 years".intValue, -18);
  CHECK_EQ(@"9007199254740993".longLongValue, 9007199254740993);
  CHECK_EQ(@"99999999999999999999".longLongValue, LLONG_MAX);
  CHECK_EQ(@"x1".integerValue, 0);
  CHECK(@"-1.5e2e".doubleValue == -150 && @".25".floatValue == 0.25f && @"1e".doubleValue == 1);
  CHECK(@"YES".boolValue && @"true".boolValue && @"2".boolValue && !@"no".boolValue && !@"0".boolValue);
}

static void test_mutation_does_not_affect_copy(void) {
  NSMutableString *text = [NSMutableString string];
  [text appendFormat:@"%d apples", 3];
  NSString *before = [[text copy] autorelease];
  [text insertString:@"≥" atIndex:0];
  [text appendString:text];
  CHECK_EQ([text replaceOccurrencesOfString:@"APPLE" withString:@"pear" options:NSCaseInsensitiveSearch range:NSMakeRange(0, text.length)], 2);
  CHECK_TEXT(text, "≥3 pears≥3 pears");
  CHECK_TEXT(before, "3 apples");
  [text setString:@""];
  CHECK_STR(text.UTF8String, "");
}

static void test_encodings_round_trip(void) {
  CHECK([NSString stringWithUTF8String:"\xff"] == nil);
  CHECK([@"é" dataUsingEncoding:NSASCIIStringEncoding] == nil);
  CHECK_STR([@"é" cStringUsingEncoding:NSISOLatin1StringEncoding], "\xe9");
  CHECK_EQ([@"é🌍" lengthOfBytesUsingEncoding:NSUTF8StringEncoding], 6);
  NSStringEncoding all[] = {NSUTF8StringEncoding, NSUnicodeStringEncoding, NSUTF16BigEndianStringEncoding, NSUTF16LittleEndianStringEncoding};
  for (size_t i = 0; i < COUNT(all); i++)
    CHECK_EQUAL([[[NSString alloc] initWithData:[@"a\0é🌍" dataUsingEncoding:all[i]] encoding:all[i]] autorelease], @"a\0é🌍");
  CHECK_EQUAL([[[NSString alloc] initWithBytes:"\xef\xbb\xbfhi" length:5 encoding:NSUTF8StringEncoding] autorelease], @"hi");
  char buffer[4];
  CHECK(![@"four" getCString:buffer maxLength:sizeof buffer encoding:NSUTF8StringEncoding]);
  CHECK([@"two" getCString:buffer maxLength:sizeof buffer encoding:NSUTF8StringEncoding]);
  CHECK_STR(buffer, "two");
}

static void test_runtime_names_round_trip(void) {
  CHECK(NSClassFromString(NSStringFromClass([NSMutableString class])) == [NSMutableString class]);
  CHECK(sel_isEqual(NSSelectorFromString(@"setName:"), @selector(setName:)));
  CHECK_TEXT(NSStringFromSelector(@selector(a:b:)), "a:b:");
  CHECK_TEXT(NSStringFromProtocol(@protocol(NSCopying)), "NSCopying");
  CHECK(protocol_isEqual(NSProtocolFromString(@"NSCopying"), @protocol(NSCopying)));
  CHECK(!NSClassFromString(@"Missing") && !NSClassFromString(nil) && !NSProtocolFromString(@"Missing"));
  CHECK(!NSStringFromClass(Nil) && !NSStringFromSelector(NULL) && !NSSelectorFromString(nil));
}

static void test_range_functions_compute_bounds(void) {
  CHECK_RANGE(NSUnionRange(NSMakeRange(5, 2), NSMakeRange(1, 2)), 1, 6);
  CHECK_RANGE(NSIntersectionRange(NSMakeRange(1, 5), NSMakeRange(4, 9)), 4, 2);
  CHECK_EQ(NSIntersectionRange(NSMakeRange(1, 2), NSMakeRange(4, 9)).length, 0);
  CHECK(NSLocationInRange(2, NSMakeRange(1, 2)) && !NSLocationInRange(3, NSMakeRange(1, 2)));
  CHECK_RANGE(NSRangeFromString(NSStringFromRange(NSMakeRange(3, 40))), 3, 40);
}

int main(void) {
  @autoreleasepool {
    test_string_representations_are_equal(@"", "", 0);
    test_string_representations_are_equal(@"eight ch", "eight ch", 8);
    test_string_representations_are_equal(@"nine char", "nine char", 9);
    test_string_representations_are_equal(@"é🌍", "é🌍", 3);
    test_search_returns_utf16_ranges();
    test_canonically_equivalent_strings_compare_equal();
    test_character_sets_follow_general_categories();
    test_transformations_return_expected_strings();
    test_fixed_point_format_matches_libc();
    test_numeric_prefixes_are_parsed();
    test_mutation_does_not_affect_copy();
    test_encodings_round_trip();
    test_runtime_names_round_trip();
    test_range_functions_compute_bounds();
  }
}
