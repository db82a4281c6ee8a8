/* Fast enumeration (`for…in`) and enumerators. */
#pragma once
#import <Foundation/NSObject.h>

@class NSArray<ObjectType>;

typedef struct {
  unsigned long state;
  id __unsafe_unretained *itemsPtr;
  unsigned long *mutationsPtr;
  unsigned long extra[5];
} NSFastEnumerationState;

/**
 * The protocol that `for…in` requires. Mutating the collection in the loop raises
 * NSGenericException.
 */
@protocol NSFastEnumeration
- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState *)state
                                  objects:(id __unsafe_unretained[])buffer
                                    count:(NSUInteger)capacity;
@end

/** A concurrent enumeration runs on the calling thread. */
typedef NS_OPTIONS(NSUInteger, NSEnumerationOptions) {
  NSEnumerationConcurrent = 1,
  NSEnumerationReverse = 2
};

/**
 * Enumerators and block enumeration iterate over a snapshot of the collection, taken when they
 * start. A subclass implements `-nextObject`.
 */
@interface NSEnumerator<ObjectType> : NSObject <NSFastEnumeration>
- (ObjectType)nextObject;
@property(readonly, copy) NSArray<ObjectType> *allObjects;
@end
