/* Dates, time zones and date formatting. */
#pragma once
#import <Foundation/NSObject.h>

/** Seconds since the reference date, which is the start of 2001 in UTC. */
typedef double CFAbsoluteTime;
FOUNDATION_EXPORT CFAbsoluteTime CFAbsoluteTimeGetCurrent(void);

@interface NSDate : NSObject <NSCopying, NSSecureCoding>
+ (instancetype)date;
+ (instancetype)dateWithTimeIntervalSinceNow:(NSTimeInterval)seconds;
+ (instancetype)dateWithTimeIntervalSince1970:(NSTimeInterval)seconds;
+ (instancetype)dateWithTimeIntervalSinceReferenceDate:(NSTimeInterval)seconds;
- (instancetype)initWithTimeIntervalSinceNow:(NSTimeInterval)seconds;
- (instancetype)initWithTimeIntervalSince1970:(NSTimeInterval)seconds;
- (instancetype)initWithTimeIntervalSinceReferenceDate:(NSTimeInterval)seconds;
@property(class, readonly, copy) NSDate *distantFuture;
@property(class, readonly, copy) NSDate *distantPast;
@property(class, readonly) NSTimeInterval timeIntervalSinceReferenceDate;

@property(readonly) NSTimeInterval timeIntervalSinceNow;
@property(readonly) NSTimeInterval timeIntervalSince1970;
@property(readonly) NSTimeInterval timeIntervalSinceReferenceDate;
- (NSTimeInterval)timeIntervalSinceDate:(NSDate *)other;
- (instancetype)dateByAddingTimeInterval:(NSTimeInterval)seconds;
- (NSComparisonResult)compare:(NSDate *)other;
- (BOOL)isEqualToDate:(NSDate *)other;
@end

@interface NSTimeZone : NSObject <NSCopying, NSSecureCoding>
@property(class, readonly, strong) NSTimeZone *localTimeZone;
@property(class, readonly, strong) NSTimeZone *systemTimeZone;
/**
 * `name` is UTC, GMT, or a name in the system's time zone database, such as Asia/Tokyo. Returns nil
 * for any other name.
 */
+ (instancetype)timeZoneWithName:(NSString *)name;
/** Returns nil if `seconds` is 26 hours or more from GMT. */
+ (instancetype)timeZoneForSecondsFromGMT:(NSInteger)seconds;
/** The name in the database, or one such as GMT+0530 for a fixed offset. */
@property(readonly, copy) NSString *name;
- (BOOL)isEqualToTimeZone:(NSTimeZone *)other;
@end

@interface NSDateFormatter : NSObject <NSSecureCoding>
/**
 * Supports yyyy, MM, dd, HH, mm, ss, SSS, Z and quoted 'text'. Using any other pattern letter
 * raises NSInvalidArgumentException.
 */
@property(copy) NSString *dateFormat;
@property(strong) NSTimeZone *timeZone;
- (NSString *)stringFromDate:(NSDate *)date;
/** Returns nil unless all of `string` matches `dateFormat` and represents a valid date. */
- (NSDate *)dateFromString:(NSString *)string;
@end
