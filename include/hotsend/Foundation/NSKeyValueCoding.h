/* Key-value coding: access to an object's properties by name. */
#pragma once
#import <Foundation/NSException.h>

@class NSArray, NSDictionary, NSMutableArray;

FOUNDATION_EXPORT NSExceptionName const NSUndefinedKeyException;

/**
 * Numbers are boxed in NSNumber, and other C values in NSValue. A string that starts with a number
 * is accepted where a number is expected. A value of the wrong type, or out of range, raises
 * NSInvalidArgumentException, but a negative number is reinterpreted for an unsigned int or long.
 *
 * On a dictionary, a key selects an entry; on an array or a set, it applies to each member. A key
 * path may end in @count, or apply one of these operators to an array or a set: @sum, @avg, @max,
 * @min, @unionOfObjects, @unionOfArrays, @distinctUnionOfObjects, @distinctUnionOfArrays or
 * @distinctUnionOfSets.
 */
@interface NSObject (NSKeyValueCoding)
/**
 * Tries -getKey, -key, -isKey and -_key; then -countOfKey with -objectInKeyAtIndex:, or with
 * -enumeratorOfKey and -memberOfKey:, whose members it copies into an array or a set; then the
 * ivars _key, _isKey, key and isKey.
 */
- (id)valueForKey:(NSString *)key;
/** Tries -setKey: and -_setKey:, then the same ivars as -valueForKey:. */
- (void)setValue:(id)value forKey:(NSString *)key;
- (id)valueForKeyPath:(NSString *)keyPath;
- (void)setValue:(id)value forKeyPath:(NSString *)keyPath;
/**
 * Returns a proxy array whose mutations notify observers. It passes a modified copy to the setter,
 * or else mutates the array in place.
 */
- (NSMutableArray *)mutableArrayValueForKey:(NSString *)key;

/* In these methods, NSNull represents nil. */
- (NSDictionary *)dictionaryWithValuesForKeys:(NSArray *)keys;
- (void)setValuesForKeysWithDictionary:(NSDictionary *)keyedValues;

/* For subclasses to override. The last three raise an exception. */
@property(class, readonly) BOOL accessInstanceVariablesDirectly;
- (id)valueForUndefinedKey:(NSString *)key;
- (void)setValue:(id)value forUndefinedKey:(NSString *)key;
- (void)setNilValueForKey:(NSString *)key;
@end
