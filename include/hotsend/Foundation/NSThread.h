/* Threads, and delayed and cross-thread message sends. */
#pragma once
#import <Foundation/NSDate.h>

@interface NSThread : NSObject
@property(class, readonly, strong) NSThread *currentThread;
@property(class, readonly, strong) NSThread *mainThread;
@property(class, readonly) BOOL isMainThread;
+ (void)sleepForTimeInterval:(NSTimeInterval)seconds;
+ (void)sleepUntilDate:(NSDate *)deadline;
/**
 * Exits the calling thread. Must not be called on a queue, or from a block or method that
 * Foundation called, other than the thread's entry point.
 */
+ (void)exit;

+ (void)detachNewThreadSelector:(SEL)selector toTarget:(id)target withObject:(id)argument;
- (instancetype)initWithTarget:(id)target selector:(SEL)selector object:(id)argument;
#if __has_extension(blocks)
+ (void)detachNewThreadWithBlock:(void (^)(void))block;
- (instancetype)initWithBlock:(void (^)(void))block;
#endif

- (void)start;
/** For subclasses to override. It runs inside an autorelease pool. */
- (void)main;
/**
 * Sets `cancelled`, which the thread can poll. A thread that has not started does not run -main.
 */
- (void)cancel;

@property(copy) NSString *name;
@property(readonly) BOOL isMainThread;
@property(readonly, getter=isCancelled) BOOL cancelled;
@property(readonly, getter=isExecuting) BOOL executing;
@property(readonly, getter=isFinished) BOOL finished;
@end

/** The receiver and the argument are retained until the message has been sent. */
@interface NSObject (NSThreadPerformAdditions)
/** Sends the message from the calling thread's run loop. */
- (void)performSelector:(SEL)selector withObject:(id)argument afterDelay:(NSTimeInterval)seconds;
- (void)performSelectorInBackground:(SEL)selector withObject:(id)argument;
/**
 * Sends the message from the main queue, or immediately if called on the main thread with
 * `waitUntilDone` set to YES.
 */
- (void)performSelectorOnMainThread:(SEL)selector withObject:(id)argument waitUntilDone:(BOOL)waitUntilDone;
@end
