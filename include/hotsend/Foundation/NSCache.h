/* A thread-safe key-value cache. */
#pragma once
#import <Foundation/NSObject.h>

/** Keys are retained, not copied. */
@interface NSCache<KeyType, ObjectType> : NSObject
@property(copy) NSString *name;
/**
 * The maximum entry count, or 0 for no limit. When it is exceeded, the least recently set keys are
 * evicted. There is no other eviction.
 */
@property NSUInteger countLimit;

- (ObjectType)objectForKey:(KeyType)key;
- (void)setObject:(ObjectType)object forKey:(KeyType)key;
- (void)removeObjectForKey:(KeyType)key;
- (void)removeAllObjects;
@end
