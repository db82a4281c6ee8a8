// Ivar offsets have 32 bits, so a class whose instances exceed them cannot be loaded.
// test: aborts an instance of Oversized would have
#include "support.h"

@interface Large : Root {
  char first[3ul << 29];
}
@end
@implementation Large
@end

@interface Oversized : Large {
  char second[3ul << 29];
  char last;
}
@end
@implementation Oversized
@end

int main(void) {}
