/* Locks. Unlocking one that is not locked raises NSInternalInconsistencyException. */
#pragma once
#import <Foundation/NSDate.h>

@protocol NSLocking
- (void)lock;
- (void)unlock;
@end

@interface NSLock : NSObject <NSLocking>
- (BOOL)tryLock;
- (BOOL)lockBeforeDate:(NSDate *)deadline;
@end

/** A lock that its owning thread may acquire recursively. */
@interface NSRecursiveLock : NSObject <NSLocking>
- (BOOL)tryLock;
- (BOOL)lockBeforeDate:(NSDate *)deadline;
@end

/**
 * A lock with a condition variable. Waiting releases the lock. -signal may wake more than one
 * thread.
 */
@interface NSCondition : NSObject <NSLocking>
- (void)wait;
- (BOOL)waitUntilDate:(NSDate *)deadline;
- (void)signal;
- (void)broadcast;
@end
