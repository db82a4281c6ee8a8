// test: foundation
// test: arc
// Data, and reading and writing files.
#include <sys/stat.h>

#include "values.h"

static void test_data_mutations_and_base64_round_trip(void) {
  NSMutableData *data = [NSMutableData dataWithLength:2];
  [data appendBytes:"\1\2\3" length:3];
  NSData *before = [data copy];
  ((char *)data.mutableBytes)[0] = 9;
  [data appendBytes:data.bytes length:data.length];
  [data replaceBytesInRange:NSMakeRange(1, 4) withBytes:"\xff" length:1];
  data.length += 1;
  CHECK_TEXT(data, "<09ff0900 01020300>");
  CHECK_TEXT(before, "<00000102 03>");
  CHECK_EQUAL([data subdataWithRange:NSMakeRange(3, 4)], [NSData dataWithBytes:"\0\1\2\3" length:4]);

  char two[2];
  [data getBytes:two length:2];
  CHECK(memcmp(two, "\x09\xff", 2) == 0);
  CHECK_TEXT([before base64EncodedStringWithOptions:0], "AAABAgM=");
  CHECK_EQUAL([[NSData alloc] initWithBase64EncodedString:@"AAAB\r\nAgM=" options:NSDataBase64DecodingIgnoreUnknownCharacters], before);
  CHECK([[NSData alloc] initWithBase64EncodedString:@"A!" options:0] == nil);
}

static void test_file_io_round_trips_and_reports_errors(void) {
  NSError *error = nil;
  CHECK([@"old" writeToFile:@"文.txt" atomically:NO encoding:NSUTF8StringEncoding error:&error]);
  CHECK_EQ(chmod("文.txt", 0600), 0);
  CHECK_EQ(symlink("文.txt", "link"), 0);
  CHECK([[NSData dataWithBytes:"\xef\xbb\xbf\xc3\xa9" length:5] writeToFile:@"link" atomically:YES]);
  CHECK_EQUAL([NSString stringWithContentsOfFile:@"文.txt" encoding:NSUTF8StringEncoding error:&error], @"é");
  CHECK_EQ([NSData dataWithContentsOfFile:@"文.txt"].length, 5);
  struct stat status;
  CHECK(stat("文.txt", &status) == 0 && (status.st_mode & 0777) == 0600);
  CHECK(error == nil);

  CHECK(![NSString stringWithContentsOfFile:@"文.txt" encoding:NSASCIIStringEncoding error:&error]);
  CHECK_EQ(error.code, 261);
  CHECK(![NSData dataWithContentsOfFile:@"missing" options:0 error:&error]);
  CHECK_EQ(error.code, 260);
  CHECK([error.localizedDescription containsString:@"missing"]);
  CHECK(![[NSData data] writeToFile:@"missing/file" options:NSDataWritingAtomic error:&error]);
  CHECK_EQ(error.code, 4);
  CHECK(![NSData dataWithContentsOfFile:nil] && ![[NSData data] writeToFile:nil atomically:YES]);
}

static void test_remove_does_not_follow_links(void) {
  NSFileManager *manager = NSFileManager.defaultManager;
  CHECK(mkdir("kept", 0700) == 0 && mkdir("kept/inner", 0700) == 0 && symlink("kept/inner", "alias") == 0);
  CHECK([[NSData data] writeToFile:@"kept/inner/file" atomically:NO]);
  for (NSString *path in @[ @"alias/.", @"alias/..", @"alias/./" ]) {
    NSError *error = nil;
    CHECK(![manager removeItemAtPath:path error:&error] && error.code == 514);
  }
  CHECK([manager removeItemAtPath:@"alias//" error:NULL]);
  CHECK(![manager fileExistsAtPath:@"alias"] && [manager fileExistsAtPath:@"kept/inner/file"]);
  CHECK([manager removeItemAtPath:@"kept/" error:NULL] && ![manager fileExistsAtPath:@"kept"]);
}

static char synchronized_items[8];

// Records the type of each synchronized item, in upper case if "durable" exists by then.
int fsync(int descriptor) {
  struct stat status;
  CHECK_EQ(fstat(descriptor, &status), 0);
  if (strlen(synchronized_items) < 7)
    synchronized_items[strlen(synchronized_items)] = "fdFD"[!!S_ISDIR(status.st_mode) + 2 * !access("durable", F_OK)];
  return 0;
}

static void test_write_preserves_existing_items(void) {
  NSData *data = [NSData dataWithBytes:"new" length:3];
  memset(synchronized_items, 0, sizeof synchronized_items);
  CHECK_EQ(symlink("durable", "dangling"), 0);
  CHECK([data writeToFile:@"dangling" atomically:YES]);
  CHECK_STR(synchronized_items, "fD");
  CHECK_EQUAL([NSData dataWithContentsOfFile:@"durable"], data);

  NSError *error = nil;
  CHECK(![[NSData data] writeToFile:@"durable" options:NSDataWritingWithoutOverwriting error:&error] && error.code == 516);
  CHECK_EQUAL([NSData dataWithContentsOfFile:@"durable"], data);
  CHECK([data writeToFile:@"created" options:NSDataWritingWithoutOverwriting error:NULL]);
}

int main(void) {
  @autoreleasepool {
    test_data_mutations_and_base64_round_trip();
    test_file_io_round_trips_and_reports_errors();
    test_remove_does_not_follow_links();
    test_write_preserves_existing_items();
  }
}
