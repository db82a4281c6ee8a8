/* Filtering by key paths. */
#pragma once
#import <Foundation/NSDictionary.h>

@interface NSPredicate : NSObject
/**
 * `format` consists of comparisons (==, !=, <, <=, >, >=, BEGINSWITH, ENDSWITH, CONTAINS or IN),
 * combined with AND, OR, NOT and parentheses. Operands are key paths, SELF, numbers, 'strings',
 * YES, NO, nil, and the specifiers %@, %K, %d, %ld, %lu and %f. Any other syntax raises
 * NSInvalidArgumentException.
 */
+ (NSPredicate *)predicateWithFormat:(NSString *)format, ...;
#if __has_extension(blocks)
+ (NSPredicate *)predicateWithBlock:(BOOL (^)(id object, NSDictionary<NSString *, id> *bindings))block;
#endif
- (BOOL)evaluateWithObject:(id)object;
@end

@interface NSArray<ObjectType> (NSPredicateSupport)
- (NSArray<ObjectType> *)filteredArrayUsingPredicate:(NSPredicate *)predicate;
@end
