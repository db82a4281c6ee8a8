// Helpers shared by the JSON, model and archive tests.
#pragma once
#include "raises.h"

// The expression must return nil and set `error` to an error that contains `text`.
#define CHECK_ERROR(text, ...)                                                 \
  do {                                                                         \
    NSError *error = nil;                                                      \
    CHECK((__VA_ARGS__) == nil);                                               \
    const char *message_ = error ? error.localizedDescription.UTF8String : ""; \
    if (!strstr(message_, text))                                               \
      FAIL("\"%s\" is missing from: %s", text, message_);                      \
  } while (0)

#define JSON(...) @ #__VA_ARGS__

static inline NSData *encode_utf8(NSString *text) {
  return [text dataUsingEncoding:NSUTF8StringEncoding];
}

static inline NSString *decode_utf8(NSData *data) {
  return [[NSString alloc] initWithData:data encoding:NSUTF8StringEncoding];
}

static inline NSData *archive_object(id root) { return [NSKeyedArchiver archivedDataWithRootObject:root]; }
static inline id copy_via_archive(id root) { return [NSKeyedUnarchiver unarchiveObjectWithData:archive_object(root)]; }

static inline id unarchive_securely(Class class, NSData *data, NSError **error) {
  return [NSKeyedUnarchiver unarchivedObjectOfClass:class fromData:data error:error];
}

static inline NSString *repeat_string(NSString *text, int times) {
  NSMutableString *all = [NSMutableString string];
  while (times--)
    [all appendString:text];
  return all;
}
