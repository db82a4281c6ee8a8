#import "shape.h"

@implementation Square
- (int)computeArea {
  return self.side * self.side;
}
@end

SEL get_area_selector(void) { return @selector(computeArea); }
