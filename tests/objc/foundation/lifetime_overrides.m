// NSObject runs an -autorelease override once, and object_copy rejects an object with Rust state.
// test: foundation
// test: warns object_copy: cannot copy the ivar _rustState
#include "support.h"
#import <Foundation/Foundation.h>

static long autorelease_count;

@interface Observed : NSObject
@end
@implementation Observed
- (id)autorelease {
  autorelease_count++;
  return [super autorelease];
}
@end

int main(void) {
  @autoreleasepool {
    [[Observed new] autorelease];
    id object = [Observed new];
    ((id (*)(id, SEL))[object methodForSelector:@selector(autorelease)])(object, @selector(autorelease));
    CHECK_EQ(autorelease_count, 2);

    NSMutableArray *array = [NSMutableArray arrayWithObject:object];
    CHECK(!object_copy(array, 0));
    CHECK(array.count == 1 && array[0] == object);
  }
}
