// A complex long double is returned correctly from uncached, cached and nil
// sends.
#include "support.h"

@interface Plane : Root
@end
@implementation Plane
+ (_Complex long double)diagonal:(long double)x {
  return __builtin_complex(x, -x);
}
@end

int main(void) {
#ifdef __x86_64__
  void *routine = objc_msgSend_fp2ret;
#else
  void *routine = objc_msgSend;
#endif
  _Complex long double (*send)(id, SEL, long double) = routine;
  // Enough rounds to overflow the x87 stack if each call leaks one value.
  for (int round = 1; round < 20; round++) {
    _Complex long double z = send([Plane class], @selector(diagonal:), round);
    CHECK(__real__ z == round && __imag__ z == -round);
    CHECK(send(nil, @selector(diagonal:), round) == 0);
  }
}
