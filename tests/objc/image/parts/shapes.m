#include "support.h"

@protocol Round
@end

@interface Shape : Root
@end
@implementation Shape
@end

@interface ShapeCircle : Shape <Round>
@end
@implementation ShapeCircle
@end

@interface Ring : ShapeCircle
@end
@implementation Ring
@end

// The call is in tail position, where an optimiser could turn it into a jump.
void enumerate_own_image(void (^block)(Class, BOOL *)) {
  objc_enumerateClasses(NULL, NULL, NULL, Nil, block);
}
