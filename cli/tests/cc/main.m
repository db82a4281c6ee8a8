// Prints the sum of ten areas, with a swizzle after the fifth, and whether selectors are unique.
#import "shape.h"

static int get_constant_area(id self, SEL _cmd) { return 100; }

int main(void) {
  Square *square = [Square new];
  square.side = get_default_side();
  Method method = class_getInstanceMethod([Square class], @selector(computeArea));
  int sum = 0;
  for (int index = 0; index < 10; index++) {
    if (index == 5) method_setImplementation(method, (IMP)get_constant_area);
    sum += [square computeArea];
  }
  SEL registered = sel_registerName("computeArea");
  printf("%d %d", sum, @selector(computeArea) == registered && get_area_selector() == registered);
}
