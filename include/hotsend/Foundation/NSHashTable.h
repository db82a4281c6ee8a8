/* A set of weak references. */
#pragma once
#import <Foundation/NSArray.h>

/** `for…in` iterates over a snapshot of the members that were live when the loop started. */
@interface NSHashTable<ObjectType> : NSObject <NSFastEnumeration, NSSecureCoding>
+ (NSHashTable<ObjectType> *)weakObjectsHashTable;

/** Above 64 members, the count includes a member until its `-dealloc` has finished. */
@property(readonly) NSUInteger count;
@property(readonly, copy) NSArray<ObjectType> *allObjects;
- (BOOL)containsObject:(ObjectType)object;
- (void)addObject:(ObjectType)object;
- (void)removeObject:(ObjectType)object;
- (void)removeAllObjects;
@end
