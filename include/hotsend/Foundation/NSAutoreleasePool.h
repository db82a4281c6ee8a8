/* The legacy equivalent of @autoreleasepool. The two can be nested in any order. */
#pragma once
#import <Foundation/NSObject.h>

NS_AUTOMATED_REFCOUNT_UNAVAILABLE
@interface NSAutoreleasePool : NSObject
/** Transfers one reference to `anObject` to the calling thread's innermost pool. */
+ (void)addObject:(id)anObject;
- (void)addObject:(id)anObject;
/** Equivalent to -release: pops this pool and any pools nested in it. */
- (void)drain;
@end
