/* Index ranges. */
#pragma once
#import <Foundation/NSObjCRuntime.h>

typedef struct _NSRange {
  NSUInteger location;
  NSUInteger length;
} NSRange, *NSRangePointer;

NS_INLINE NSRange NSMakeRange(NSUInteger location, NSUInteger length) {
  NSRange range = {location, length};
  return range;
}

/** Returns the exclusive end index of `range`. */
NS_INLINE NSUInteger NSMaxRange(NSRange range) { return range.location + range.length; }

NS_INLINE BOOL NSLocationInRange(NSUInteger location, NSRange range) {
  return location >= range.location && location - range.location < range.length;
}

NS_INLINE BOOL NSEqualRanges(NSRange a, NSRange b) {
  return a.location == b.location && a.length == b.length;
}

/** Returns the smallest range that contains both `a` and `b`. */
NS_INLINE NSRange NSUnionRange(NSRange a, NSRange b) {
  NSUInteger start = a.location < b.location ? a.location : b.location;
  return NSMakeRange(start, NSMaxRange(NSMaxRange(a) > NSMaxRange(b) ? a : b) - start);
}

/** Returns the intersection of `a` and `b`, or {0, 0} if it is empty. */
NS_INLINE NSRange NSIntersectionRange(NSRange a, NSRange b) {
  NSUInteger start = a.location > b.location ? a.location : b.location;
  NSUInteger end = NSMaxRange(NSMaxRange(a) < NSMaxRange(b) ? a : b);
  return start < end ? NSMakeRange(start, end - start) : NSMakeRange(0, 0);
}

/** Returns a string such as `{3, 2}`. */
FOUNDATION_EXPORT NSString *NSStringFromRange(NSRange range);
FOUNDATION_EXPORT NSRange NSRangeFromString(NSString *string);
