/*
 * The coder interface for -encodeWithCoder: and -initWithCoder:. NSKeyedArchiver.h declares the two
 * concrete coders.
 */
#pragma once
#import <Foundation/NSObject.h>

@class NSError, NSSet<ObjectType>;

/** How the outermost call reports a failure. After a failure, nested calls return nil or zero. */
typedef NS_ENUM(NSInteger, NSDecodingFailurePolicy) {
  NSDecodingFailurePolicyRaiseException,
  NSDecodingFailurePolicySetErrorAndReturn
};

@interface NSCoder : NSObject
@property(readonly) BOOL allowsKeyedCoding;
@property(readonly) BOOL requiresSecureCoding;
/** Fails the entire archiving or unarchiving operation with `error`. */
- (void)failWithError:(NSError *)error;

- (void)encodeObject:(id)object forKey:(NSString *)key;
/** The object is decoded as nil unless it is also encoded unconditionally. */
- (void)encodeConditionalObject:(id)object forKey:(NSString *)key;
- (void)encodeBool:(BOOL)value forKey:(NSString *)key;
- (void)encodeInt:(int)value forKey:(NSString *)key;
- (void)encodeInt32:(int32_t)value forKey:(NSString *)key;
- (void)encodeInt64:(int64_t)value forKey:(NSString *)key;
- (void)encodeInteger:(NSInteger)value forKey:(NSString *)key;
- (void)encodeFloat:(float)value forKey:(NSString *)key;
- (void)encodeDouble:(double)value forKey:(NSString *)key;
- (void)encodeBytes:(const uint8_t *)bytes length:(NSUInteger)length forKey:(NSString *)key;
/* These assign sequential keys, and -decodeObject returns the objects in the same order. */
- (void)encodeObject:(id)object;
- (void)encodeRootObject:(id)object;

/* For a missing key, these return nil or zero. A number out of the type's range is a failure. */
- (BOOL)containsValueForKey:(NSString *)key;
- (id)decodeObjectForKey:(NSString *)key;
/**
 * A secure coder returns an instance of the specified classes, and instantiates only those classes
 * and Foundation's value classes.
 */
- (id)decodeObjectOfClass:(Class)aClass forKey:(NSString *)key;
- (id)decodeObjectOfClasses:(NSSet *)classes forKey:(NSString *)key;
- (BOOL)decodeBoolForKey:(NSString *)key;
- (int)decodeIntForKey:(NSString *)key;
- (int32_t)decodeInt32ForKey:(NSString *)key;
- (int64_t)decodeInt64ForKey:(NSString *)key;
- (NSInteger)decodeIntegerForKey:(NSString *)key;
- (float)decodeFloatForKey:(NSString *)key;
- (double)decodeDoubleForKey:(NSString *)key;
/** The returned bytes are valid for the lifetime of the coder. */
- (const uint8_t *)decodeBytesForKey:(NSString *)key
                      returnedLength:(NSUInteger *)length NS_RETURNS_INNER_POINTER;
- (id)decodeObject;

@property(readonly) NSDecodingFailurePolicy decodingFailurePolicy;
/** The first error that occurred during unarchiving. */
@property(readonly, copy) NSError *error;
@end
