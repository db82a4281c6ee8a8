/* Timers, and a run loop that processes timers, delayed messages and the main queue. */
#pragma once
#import <Foundation/NSDate.h>

/**
 * A timer is scheduled on the run loop of the thread that created it, and retains its target while
 * it is valid.
 */
@interface NSTimer : NSObject
+ (NSTimer *)scheduledTimerWithTimeInterval:(NSTimeInterval)seconds
                                     target:(id)target
                                   selector:(SEL)selector
                                   userInfo:(id)userInfo
                                    repeats:(BOOL)repeats;
#if __has_extension(blocks)
+ (NSTimer *)scheduledTimerWithTimeInterval:(NSTimeInterval)seconds
                                    repeats:(BOOL)repeats
                                      block:(void (^)(NSTimer *timer))block;
#endif
- (void)fire;
- (void)invalidate;
@property(readonly, getter=isValid) BOOL valid;
@property(readonly, strong) id userInfo;
@end

@interface NSRunLoop : NSObject
@property(class, readonly, strong) NSRunLoop *currentRunLoop;
@property(class, readonly, strong) NSRunLoop *mainRunLoop;
/**
 * Returns when there is no pending work. The main run loop also waits for every queue and NSThread.
 */
- (void)run;
/** Returns before `deadline` if there is no pending work, unless this is the main run loop. */
- (void)runUntilDate:(NSDate *)deadline;
@end
