/* Exceptions and assertions. */
#pragma once
#import <Foundation/NSObject.h>

@class NSDictionary;

typedef NSString *NSExceptionName;

FOUNDATION_EXPORT NSExceptionName const NSGenericException;
FOUNDATION_EXPORT NSExceptionName const NSInternalInconsistencyException;
FOUNDATION_EXPORT NSExceptionName const NSInvalidArgumentException;
FOUNDATION_EXPORT NSExceptionName const NSRangeException;

@interface NSException : NSObject <NSCopying, NSSecureCoding>
+ (NSException *)exceptionWithName:(NSExceptionName)name
                            reason:(NSString *)reason
                          userInfo:(NSDictionary *)userInfo;
- (instancetype)initWithName:(NSExceptionName)aName
                      reason:(NSString *)aReason
                    userInfo:(NSDictionary *)aUserInfo;

@property(readonly, copy) NSExceptionName name;
@property(readonly, copy) NSString *reason;
@property(readonly, copy) NSDictionary *userInfo;

- (void)raise;
+ (void)raise:(NSExceptionName)name format:(NSString *)format, ... NS_FORMAT_FUNCTION(2, 3);
+ (void)raise:(NSExceptionName)name
       format:(NSString *)format
    arguments:(va_list)argList NS_FORMAT_FUNCTION(2, 0);
@end

/** Called before an uncaught exception is reported and the process aborts. */
typedef void NSUncaughtExceptionHandler(NSException *exception);
FOUNDATION_EXPORT NSUncaughtExceptionHandler *NSGetUncaughtExceptionHandler(void);
FOUNDATION_EXPORT void NSSetUncaughtExceptionHandler(NSUncaughtExceptionHandler *handler);

/**
 * Raises NSInternalInconsistencyException if `condition` is false. The remaining arguments are the
 * format string and arguments of the reason.
 */
#ifdef NS_BLOCK_ASSERTIONS
#define NSAssert(condition, ...) ((void)0)
#else
#define NSAssert(condition, ...) \
  ((condition) ? (void)0 : [NSException raise:NSInternalInconsistencyException format:__VA_ARGS__])
#endif
#define NSCAssert NSAssert
#define NSAssert1 NSAssert
#define NSAssert2 NSAssert
#define NSParameterAssert(condition) \
  NSAssert(condition, @"Invalid parameter not satisfying: %s", #condition)
#define NSCParameterAssert NSParameterAssert
