// A second image, with its own copy of each protocol.
#include "drawing.h"

@interface Painter : Root <Drawing>
@end
@implementation Painter
@dynamic width;
+ (int)depth {
  return 0;
}
- (id)name {
  return nil;
}
- (void)drawIn:(Root *)canvas {
}
+ (int)layers {
  return 0;
}
@end

Protocol *get_library_drawing_protocol(void) { return @protocol(Drawing); }
