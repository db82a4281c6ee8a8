// Subclasses of classes that end in a bit-field, whose width the metadata does
// not record.
// test: with parts/hidden_bit_fields.m
#include "support.h"

@interface Flags : Root {
  int bits : 3;
}
@end
@implementation Flags
@end

@interface Tail : Flags {
  char byte;
}
@end
@implementation Tail
@end

@interface Between : Flags
@end
@implementation Between
@end

@interface Hiding : Root {
  char shown;
}
@end
@interface Hiding (Elsewhere)
- (void)fill;
@end

@interface Unaware : Hiding {
@public
  char byte;
}
@end
@implementation Unaware
@end

int main(void) {
  Ivar byte = class_getInstanceVariable([Tail class], "byte");
  CHECK_EQ(ivar_getOffset(byte), sizeof(Class) + 1);
  class_setSuperclass([Tail class], [Between class]);
  CHECK(class_getSuperclass([Tail class]) == [Between class]);

  Unaware *object = class_createInstance([Unaware class], 0);
  [object fill];
  CHECK_EQ(object->byte, 0);
  object_dispose(object);
}
