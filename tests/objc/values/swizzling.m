// test: foundation
// test: arc
// Swizzling a value class affects every instance, by its public name or by Apple's private one.
#include "values.h"

@implementation NSString (Suffixed)
- (NSString *)suffixed_lowercaseString {
  return [[self suffixed_lowercaseString] stringByAppendingString:@"!"];
}
@end

@implementation NSArray (Safe)
- (id)safe_objectAtIndex:(NSUInteger)index {
  return index < self.count ? [self safe_objectAtIndex:index] : nil;
}
@end

@implementation NSMutableArray (Safe)
- (id)safe_objectAtIndex:(NSUInteger)index {
  return index < self.count ? [self safe_objectAtIndex:index] : @"mutable";
}
@end

@implementation NSArray (Counted)
static int reads;
- (id)counted_objectAtIndex:(NSUInteger)index {
  reads++;
  return [self counted_objectAtIndex:index];
}
@end

@implementation NSMutableDictionary (Safe)
- (void)safe_setObject:(id)object forKey:(id)key {
  if (object && key)
    [self safe_setObject:object forKey:key];
}
@end

@interface Stack : NSMutableArray
@property(copy) NSString *name;
@end

@implementation Stack
- (instancetype)init {
  if ((self = [super init]))
    _name = @"stack";
  return self;
}
@end

static void exchange_methods(Class class, SEL one, SEL other) {
  method_exchangeImplementations(class_getInstanceMethod(class, one), class_getInstanceMethod(class, other));
}

int main(void) {
  @autoreleasepool {
    exchange_methods([NSString class], @selector(lowercaseString), @selector(suffixed_lowercaseString));
    for (NSString *string in @[ @"AB", @"LONGER THAN A POINTER", [@"É" mutableCopy], @"é".uppercaseString ])
      CHECK([string.lowercaseString hasSuffix:@"!"]);

    exchange_methods(NSClassFromString(@"__NSArrayI"), @selector(objectAtIndex:), @selector(safe_objectAtIndex:));
    exchange_methods(NSClassFromString(@"__NSArrayM"), @selector(objectAtIndex:), @selector(safe_objectAtIndex:));
    exchange_methods([NSArray class], @selector(objectAtIndex:), @selector(counted_objectAtIndex:));
    NSArray *immutable = [[NSArray alloc] initWithObjects:@1, nil], *mutable = [immutable mutableCopy];
    CHECK([immutable objectAtIndex:1] == nil && @[][3] == nil);
    CHECK_EQUAL(mutable[1], @"mutable");
    CHECK_EQUAL(immutable[0], mutable[0]);
    CHECK_EQ(reads, 2);

    exchange_methods(objc_getClass("__NSDictionaryM"), @selector(setObject:forKey:), @selector(safe_setObject:forKey:));
    NSMutableDictionary *table = [NSMutableDictionary new];
    id nil_object = nil;
    [table setObject:nil_object forKey:@"a"];
    table[nil_object] = @1;
    table[@"b"] = @2;
    CHECK_EQUAL(table, @{@"b" : @2});

    Stack *stack = [Stack arrayWithObject:@1];
    [stack addObject:@2];
    CHECK_EQUAL(stack, @[ @1, @2 ]);
    CHECK_EQUAL(stack.name, @"stack");
  }
}
