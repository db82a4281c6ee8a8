// Compares selectors by address, though the program names the same ones.
#include "constant_methods.h"

@interface Resolving : Root
@end
@interface Resolving (Unimplemented)
- (long)lazy;
@end
@implementation Resolving
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  return selector == @selector(lazy) && add_constant_method(self, selector, 7);
}
@end

long resolve_in_library(void) { return [INSTANCE(Resolving) lazy]; }
