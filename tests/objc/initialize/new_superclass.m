// Moving a class that is in use initialises its new superclass at once.
#include "support.h"

static Class initialized;

@interface Parent : Root
@end
@implementation Parent
+ (void)initialize {
  initialized = self;
}
@end

@interface Idle : Root
@end
@implementation Idle
@end

@interface Used : Root
@end
@implementation Used
@end

int main(void) {
  Class parent = objc_getClass("Parent");
  class_setSuperclass(objc_getClass("Idle"), parent);
  CHECK(initialized == Nil);
  class_setSuperclass([Used class], parent);
  CHECK(initialized == parent);
}
