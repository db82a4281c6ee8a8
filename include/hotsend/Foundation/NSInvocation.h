/* A message represented as an object. Only one thread at a time may use an instance. */
#pragma once
#import <Foundation/NSMethodSignature.h>

@interface NSInvocation : NSObject
+ (NSInvocation *)invocationWithMethodSignature:(NSMethodSignature *)sig;
@property(readonly, retain) NSMethodSignature *methodSignature;

/** Retains the current and future target, arguments and result, and copies blocks and C strings. */
- (void)retainArguments;
@property(readonly) BOOL argumentsRetained;

@property(assign) id target;
@property SEL selector;

/* These copy bytes without retaining or releasing. The first argument after `_cmd` has index 2. */
- (void)getArgument:(void *)argumentLocation atIndex:(NSInteger)idx;
- (void)setArgument:(void *)argumentLocation atIndex:(NSInteger)idx;
- (void)getReturnValue:(void *)retLoc;
- (void)setReturnValue:(void *)retLoc;

/** If `target` is nil, the return value is zero-filled. */
- (void)invoke;
- (void)invokeWithTarget:(id)target;
@end
