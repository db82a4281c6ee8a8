#include "grown.h"

@implementation GrownFrom8 {
  long hidden;
}
@end

@implementation GrownFrom16 {
  char hidden[19];
}
@end
