/* The types of a method's arguments and result. */
#pragma once
#import <Foundation/NSObject.h>

@interface NSMethodSignature : NSObject
/** Raises NSInvalidArgumentException if `types` is malformed. */
+ (NSMethodSignature *)signatureWithObjCTypes:(const char *)types;

/** `self` and `_cmd` are arguments 0 and 1. */
@property(readonly) NSUInteger numberOfArguments;
- (const char *)getArgumentTypeAtIndex:(NSUInteger)idx NS_RETURNS_INNER_POINTER;
@property(readonly) const char *methodReturnType NS_RETURNS_INNER_POINTER;
@property(readonly) NSUInteger methodReturnLength;
@property(readonly) NSUInteger frameLength;
- (BOOL)isOneway;
@end
