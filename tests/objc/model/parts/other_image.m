// Declares the methods of selectors.m with types that differ in name only.
#include "support.h"

struct Hidden;

@interface Counter : Root
- (unsigned long)count;
- (int)peek:(struct Hidden *)hidden;
@end

SEL get_library_count_selector(void) { return @selector(count); }

long get_count_from_library(Counter *counter, struct Hidden *hidden) {
  return [counter count] + [counter peek:hidden];
}
