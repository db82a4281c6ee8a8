#import "Root.h"

// A growable array of strong references, with the interface of NSMutableArray.
@interface List<ObjectType> : Root
@property(nonatomic, readonly) long count;
+ (instancetype)list;
- (ObjectType)objectAtIndexedSubscript:(long)index;
- (ObjectType)lastObject;
- (void)addObject:(ObjectType)object;
- (void)removeObjectAtIndex:(long)index;
- (void)removeObjectIdenticalTo:(ObjectType)object;
- (void)removeLastObject;
@end
