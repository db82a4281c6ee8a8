/* Conversion between JSON and dictionaries, arrays, strings, numbers and NSNull. */
#pragma once
#import <Foundation/NSObject.h>

@class NSData, NSError;

typedef NS_OPTIONS(NSUInteger, NSJSONReadingOptions) {
  NSJSONReadingMutableContainers = 1,
  NSJSONReadingMutableLeaves = 2,
  NSJSONReadingFragmentsAllowed = 4,
  NSJSONReadingAllowFragments = NSJSONReadingFragmentsAllowed
};

typedef NS_OPTIONS(NSUInteger, NSJSONWritingOptions) {
  NSJSONWritingPrettyPrinted = 1,
  NSJSONWritingSortedKeys = 2,
  NSJSONWritingFragmentsAllowed = 4,
  /** Slashes are never escaped, with or without this option. */
  NSJSONWritingWithoutEscapingSlashes = 8
};

#ifndef kNilOptions
#define kNilOptions 0
#endif

/**
 * On failure, these methods return nil and set `*error`, which names the cause and the key path.
 */
@interface NSJSONSerialization : NSObject
/** `data` is UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. */
+ (id)JSONObjectWithData:(NSData *)data options:(NSJSONReadingOptions)options error:(NSError **)error;
+ (NSData *)dataWithJSONObject:(id)object options:(NSJSONWritingOptions)options error:(NSError **)error;
+ (BOOL)isValidJSONObject:(id)object;
@end
