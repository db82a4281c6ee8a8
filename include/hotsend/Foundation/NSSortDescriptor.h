/* Sorting by key paths. */
#pragma once
#import <Foundation/NSArray.h>

/** Compares with -compare: unless a selector is specified. nil is less than any other value. */
@interface NSSortDescriptor : NSObject <NSSecureCoding>
+ (instancetype)sortDescriptorWithKey:(NSString *)keyPath ascending:(BOOL)ascending;
+ (instancetype)sortDescriptorWithKey:(NSString *)keyPath ascending:(BOOL)ascending selector:(SEL)comparator;
- (instancetype)initWithKey:(NSString *)keyPath ascending:(BOOL)ascending;
@property(readonly, copy) NSString *key;
@property(readonly) BOOL ascending;
@end

@interface NSArray<ObjectType> (NSSortDescriptorSorting)
- (NSArray<ObjectType> *)sortedArrayUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors;
@end

@interface NSMutableArray (NSSortDescriptorSorting)
- (void)sortUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors;
@end
